"""What a short look ahead proves in k in a row, without any judgement of positions."""

import numpy as np

from .arrays import Array, Floats
from .bitboard import (
    EMPTY,
    Board,
    Geometry,
    count,
    defences,
    lowest,
    playable,
    safe_moves,
    threats,
)
from .jit import kernel
from .solver_bounds import ceiling

FORCING_POSITIONS = 16  # the most that one search through forcing moves looks at
LATER = 0.8  # a win that takes more moves, so that a sooner win and a later loss come first


@kernel
def _hopeful_moves(geometry: Geometry, own: Board, other: Board) -> Board:
    """The safe moves of a seat that can't win at once, or none if it will run out of them."""
    dangers = threats(geometry, other, own | other)
    safe = defences(geometry, own | other, dangers)
    return EMPTY if safe and ceiling(geometry, own, other, dangers) < 0 else safe


@kernel
def _wins_by_force(geometry: Geometry, own: Board, other: Board, queue: Array) -> bool:
    """Whether moves that each leave one reply lead to a move that leaves none."""
    queue[0, 0], queue[0, 1] = own, other
    seen, found = 0, 1
    while seen < found:
        own, other = queue[seen, 0], queue[seen, 1]
        seen += 1
        moves = safe_moves(geometry, own, other)
        while moves:
            move = lowest(moves)
            moves ^= move
            replies = _hopeful_moves(geometry, other, own | move)
            if not replies and (own | move | other) != geometry.cells:
                return True
            if count(replies) == 1 and found < len(queue):
                queue[found, 0], queue[found, 1] = own | move, other | replies
                found += 1
    return False


@kernel
def _result(geometry: Geometry, own: Board, other: Board, queue: Array) -> float:
    """The result for a mover who can't win at once, or NaN."""
    if (own | other) == geometry.cells:
        return 0.0
    moves = _hopeful_moves(geometry, own, other)
    if not moves:
        return -LATER
    if _wins_by_force(geometry, own, other, queue):
        return LATER
    if count(moves) == 1 and _wins_by_force(geometry, other, own | moves, queue):
        return -LATER
    return np.nan


@kernel
def proven(geometry: Geometry, action_cells: Array, states: Array) -> Floats:
    """The result `[N, actions]` of each legal move, and NaN where it isn't proved."""
    results = np.full((len(states), len(action_cells) + 1), np.nan, np.float32)
    queue = np.empty((FORCING_POSITIONS, 2), np.uint64)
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
                results[row, action] = -_result(geometry, other, own | move, queue)
            elif move:
                results[row, action] = -1.0
    return results
