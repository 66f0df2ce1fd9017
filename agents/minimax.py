"""An opponent that looks a fixed number of moves ahead, with alpha-beta pruning."""

from math import prod
from typing import Any

import numpy as np

from ..games.arrays import Array, Ints, Keys
from ..games.bitboard import EMPTY, Board, Geometry, playable, safe_moves, threats
from ..games.env import Env
from ..games.errors import InputError, whole_number
from ..games.game import Game
from ..games.in_a_row import InARow
from ..games.jit import kernel
from .baseline import Baseline, bit_index, threat_balance

WIN = 1 << 16  # above any estimate; the depth left is added, so that a sooner win is better
INFINITY = 2 * WIN
LARGEST_TREE = 10**14  # move sequences before pruning; a search that large takes seconds
NODES_A_CALL = 1_000_000  # Ctrl-C gets in between calls


class MinimaxAgent(Baseline):
    """Sees every win and loss within `depth` moves, counting both sides'.

    At the horizon it weighs threats and central stones, as `HeuristicAgent` does.
    """

    name = "minimax"

    def __init__(self, game: Game | Env, depth: int, *, seed: int = 0) -> None:
        super().__init__(game, seed=seed)
        self.depth = min(whole_number("minimax's depth", depth, 1), self.game.longest_game)
        if self.depth > (limit := deepest(self.game)):
            raise InputError(
                f"minimax's depth must be at most {limit} on this board, not {depth}. "
                "For exact play, use perfect."
            )
        # Central moves are tried first, since they cut off the most.
        cells = self.game.action_cells
        centrality = (cells[:, None] >> np.arange(64, dtype=np.uint64) & 1) @ self.lines_through
        self._order = np.argsort(-centrality, kind="stable")

    def scores(self, states: Array, keys: Keys) -> Ints:
        geometry, cells = self.game.geometry, self.game.action_cells[self._order]
        found = np.empty((len(states), len(cells)), np.int64)
        done = 0
        while done < found.size:
            done = _score_some(geometry, cells, self.lines_through, states, self.depth, found, done)
        scores = np.zeros((len(states), len(cells) + 1), np.int64)
        scores[:, self._order] = found
        return scores


def deepest(game: InARow) -> int:
    """The largest depth that is allowed on a board: 16 for Connect-4."""
    choices = [min(game.noop(), free) for free in range(game.longest_game, 0, -1)]
    return sum(prod(choices[: depth + 1]) <= LARGEST_TREE for depth in range(len(choices)))


@kernel
def _score_some(
    geometry: Geometry,
    action_cells: Array,
    lines_through: Ints,
    states: Array,
    depth: int,
    scores: Ints,
    done: int,
) -> int:
    """Fill `scores` from flat index `done` for a while, and return the index to go on from.

    A row's best scores are exact. The others are only known to be lower.
    """
    nodes = 0
    while done < scores.size and nodes < NODES_A_CALL:
        row, action = divmod(done, len(action_cells))
        own, other = states[row, 0], states[row, 1]
        move = playable(geometry, own | other) & action_cells[action]
        if not move:
            scores[row, action] = -INFINITY
        elif move & threats(geometry, own, own | other):
            scores[row, action] = WIN + depth
        else:
            best = scores[row, :action].max() if action else -INFINITY
            lead = lines_through[bit_index(move)]
            # The window starts just under the best so far, so that a tie is seen as one.
            window: tuple[Any, int] = np.int64(-INFINITY), 1 - best
            reply, searched = _negamax(
                geometry, action_cells, lines_through, other, own | move, -lead, depth - 1, window
            )
            scores[row, action] = -reply
            nodes += searched
        done += 1
    return done


@kernel
def _negamax(
    geometry: Geometry,
    action_cells: Array,
    lines_through: Ints,
    own: Board,
    other: Board,
    lead: int,
    depth: int,
    window: tuple[int, int],
) -> tuple[int, int]:
    """The mover's score, and the nodes searched. `lead` is its gain in central stones so far."""
    moves = playable(geometry, own | other)
    if moves == EMPTY:
        return 0, 1
    if depth == 0:
        return lead + threat_balance(geometry, own, other), 1
    if moves & threats(geometry, own, own | other):
        return WIN + depth, 1
    if depth > 1:
        moves = safe_moves(geometry, own, other)
    alpha, beta = window
    best, nodes = -(WIN + depth - 1), 1  # with no safe move, the opponent wins next
    for action in range(len(action_cells)):
        move = moves & action_cells[action]
        if move:
            gained, window = lead + lines_through[bit_index(move)], (-beta, -max(alpha, best))
            reply, searched = _negamax(
                geometry, action_cells, lines_through, other, own | move, -gained, depth - 1, window
            )
            best, nodes = max(best, -reply), nodes + searched
            if best >= beta:
                break
    return best, nodes
