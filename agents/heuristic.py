"""An opponent that plays by a beginner's rules of thumb."""

import numpy as np

from ..games.arrays import Array, Ints, Keys
from ..games.bitboard import Geometry, playable, safe_moves, threats
from ..games.jit import kernel
from .baseline import Baseline, bit_index, threat_balance

# Each rule outweighs all those after it.
WINS, IS_SAFE, BLOCKS = 1 << 16, 1 << 14, 1 << 12


class HeuristicAgent(Baseline):
    """Wins if it can, gives no win away, and otherwise makes threats and takes central cells."""

    name = "heuristic"

    def scores(self, states: Array, keys: Keys) -> Ints:
        return _scores(self.game.geometry, self.game.action_cells, self.lines_through, states)


@kernel
def _scores(geometry: Geometry, action_cells: Array, lines_through: Ints, states: Array) -> Ints:
    scores = np.zeros((len(states), len(action_cells) + 1), np.int64)
    for row in range(len(states)):
        own, other = states[row, 0], states[row, 1]
        moves = playable(geometry, own | other)
        wins, dangers = threats(geometry, own, own | other), threats(geometry, other, own | other)
        safe = safe_moves(geometry, own, other)
        for action in range(len(action_cells)):
            move = moves & action_cells[action]
            if move & wins:
                scores[row, action] = WINS
            elif move:
                scores[row, action] = (
                    IS_SAFE * bool(move & safe)
                    + BLOCKS * bool(move & dangers)
                    + threat_balance(geometry, own | move, other)
                    + lines_through[bit_index(move)]
                )
    return scores
