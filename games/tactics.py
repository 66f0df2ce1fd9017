"""What a glance ahead proves in k in a row, without any judgement of positions."""

import numpy as np

from .arrays import Array, Floats
from .bitboard import Board, Geometry, playable, safe_moves, threats
from .jit import kernel


@kernel
def _result(geometry: Geometry, own: Board, other: Board) -> float:
    """The result for a mover who can't win at once, or NaN."""
    if (own | other) == geometry.cells:
        return 0.0
    return np.nan if safe_moves(geometry, own, other) else -1.0


@kernel
def proven(geometry: Geometry, action_cells: Array, states: Array) -> Floats:
    """The result `[N, actions]` of each legal move: 1, 0 or -1, and NaN where it isn't proved."""
    results = np.full((len(states), len(action_cells) + 1), np.nan, np.float32)
    for row in range(len(states)):
        own, other = states[row, 0], states[row, 1]
        moves = playable(geometry, own | other)
        wins = threats(geometry, own, own | other)
        safe = safe_moves(geometry, own, other)
        for action in range(len(action_cells)):
            move = moves & action_cells[action]
            if move & wins:
                results[row, action] = 1.0
            elif move & safe:
                results[row, action] = -_result(geometry, other, own | move)
            elif move:
                results[row, action] = -1.0
    return results
