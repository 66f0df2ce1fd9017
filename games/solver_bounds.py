"""Bounds on a position's score that take no search."""

import numpy as np

from .bitboard import EMPTY, ONE, Board, Geometry, count, has_line, lowest, playable
from .jit import inlined, kernel


@kernel
def win_score(geometry: Geometry, move_number: int) -> int:
    """The score for winning with that move, counted from 1; 0 if the board is full before it."""
    cells = count(geometry.cells)
    return ((cells + 1) >> 1) + 1 - ((move_number + 1) >> 1) if move_number <= cells else 0


@inlined
def _column_of(geometry: Geometry, cell: Board) -> Board:
    foot = np.uint64(count(cell - ONE)) // geometry.height * geometry.height
    return (((ONE << geometry.height) - ONE) << foot) & geometry.cells


@inlined
def _up_to_first(geometry: Geometry, marks: Board) -> Board:
    """Each column as far as its lowest mark, or all of it if it has none."""
    marks |= geometry.floor << (geometry.height - ONE)
    # Subtracting one from a column flips its bits as far as the lowest that is set.
    return ((marks - geometry.floor) ^ marks) & geometry.cells


@inlined
def ceiling(geometry: Geometry, own: Board, other: Board, dangers: Board) -> int:
    """The most that a mover who can't win at once can score. `dangers` are the other's threats.

    With gravity, the opponent can answer each stone by playing on top of it, and so claim
    `paired_rows`: the top row and every second one below. Columns with an odd number of free cells
    pair up, one's first cell answering another's. If the cells that this leaves to the mover hold
    no line, the mover can't win; and if the claimed ones hold a line too, the mover loses.
    """
    filled = own | other
    free = geometry.cells & ~filled
    soonest_win = win_score(geometry, count(filled) + 3)
    if not geometry.floor:
        return soonest_win if has_line(geometry, own | free) else 0

    later = free & ~playable(geometry, filled)
    claimed = geometry.paired_rows
    if count(free) & 1:
        # One cell has no partner, unless a threat on an unpaired row cuts its column short.
        unpaired = dangers & later & ~geometry.paired_rows
        if not unpaired:
            return soonest_win
        claimed ^= _column_of(geometry, lowest(unpaired))
    claimed &= later
    reachable = _up_to_first(geometry, dangers & claimed)
    if has_line(geometry, reachable & ~(other | claimed)):
        return soonest_win
    if (dangers & claimed) != EMPTY or has_line(geometry, other | claimed):
        return -win_score(geometry, count(reachable))
    return 0
