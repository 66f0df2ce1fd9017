"""The rules of k in a row, as kernels on 64-bit boards.

A board has one bit a cell, column by column from the bottom, with a spare bit above each column so
that no line wraps around. For Connect-4:

     6 13 20 27 34 41 48    <- always empty
     5 12 19 26 33 40 47
     4 11 18 25 32 39 46
     3 10 17 24 31 38 45
     2  9 16 23 30 37 44
     1  8 15 22 29 36 43
     0  7 14 21 28 35 42

A state is two boards: the stones of the seat to move (`own`), then the opponent's (`other`).
Every operand is a uint64, because Numba turns uint64 mixed with int64 into a float.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba.extending import intrinsic

from .arrays import Array, Bools, Floats, Ints
from .batches import refuse_unknown
from .jit import kernel

Board: TypeAlias = np.uint64

EMPTY = np.uint64(0)
ONE = np.uint64(1)
FOUR = np.uint64(4)
BOARD_BITS = np.uint64(64)


class Geometry(NamedTuple):
    height: np.uint64  # bits a column: the rows and the spare
    connect: np.uint64  # stones in a winning line
    cells: Board  # every real cell
    floor: Board  # the bottom row where stones fall; empty where they don't
    paired_rows: Board  # the top row and every second one below


@intrinsic  # type: ignore[untyped-decorator]
def _population_count(_typing_context: Any, board: Any) -> Any:
    return board(board), lambda _context, builder, _signature, values: builder.ctpop(values[0])


@kernel
def count(board: Board) -> int:
    """How many bits are set."""
    return np.int64(_population_count(board))  # type: ignore[return-value]


@kernel
def lowest(board: Board) -> Board:
    """The lowest set bit alone."""
    return board & (~board + ONE)


@kernel
def playable(geometry: Geometry, filled: Board) -> Board:
    """The cells that a stone can go to next."""
    if geometry.floor:
        # Adding one to a column of stones carries into the first free cell.
        return (filled + geometry.floor) & geometry.cells
    return geometry.cells & ~filled


@kernel
def _line_starts(stones: Board, height: np.uint64, connect: np.uint64) -> Board:
    up = across = falling = rising = stones
    for _ in range(ONE, connect):
        up &= up >> ONE
        across &= across >> height
        falling &= falling >> (height - ONE)
        rising &= rising >> (height + ONE)
    return up | across | falling | rising


@kernel
def has_line(geometry: Geometry, stones: Board) -> bool:
    # The usual length is passed as a constant, which lets the compiler unroll the loop.
    if geometry.connect == FOUR:
        return bool(_line_starts(stones, geometry.height, FOUR))
    return bool(_line_starts(stones, geometry.height, geometry.connect))


@kernel
def _gaps(stones: Board, stride: np.uint64, connect: np.uint64) -> Board:
    """Cells with `connect - 1` stones next to them along one direction, on either side."""
    if (connect - ONE) * stride >= BOARD_BITS:
        return EMPTY
    # Horner's rule over the ways to split those stones between the two sides.
    ahead = gaps = ~EMPTY
    for distance in range(ONE, connect):
        ahead &= stones >> (np.uint64(distance) * stride)
        gaps = ahead | (gaps & (stones << ((connect - np.uint64(distance)) * stride)))
    return gaps


@kernel
def _all_gaps(stones: Board, height: np.uint64, connect: np.uint64) -> Board:
    return (
        _gaps(stones, ONE, connect)
        | _gaps(stones, height, connect)
        | _gaps(stones, height - ONE, connect)
        | _gaps(stones, height + ONE, connect)
    )


@kernel
def threats(geometry: Geometry, stones: Board, filled: Board) -> Board:
    """The free cells, playable or not, that would complete a line of `stones`."""
    free = geometry.cells & ~filled
    if geometry.connect == FOUR:
        return free & _all_gaps(stones, geometry.height, FOUR)
    return free & _all_gaps(stones, geometry.height, geometry.connect)


@kernel
def defences(geometry: Geometry, filled: Board, dangers: Board) -> Board:
    """The playable cells after which none of `dangers`, the opponent's threats, is playable."""
    moves = playable(geometry, filled)
    forced = moves & dangers
    if forced & (forced - ONE):
        return EMPTY
    if forced:
        moves = forced
    return moves & ~(dangers >> ONE) if geometry.floor else moves


@kernel
def safe_moves(geometry: Geometry, own: Board, other: Board) -> Board:
    """The playable cells after which the opponent can't win at once. Ignores the mover's wins."""
    return defences(geometry, own | other, threats(geometry, other, own | other))


@kernel
def _unpacked(packed: Array) -> Geometry:
    """From `np.array(geometry)`, which Python passes several times as fast as a named tuple."""
    return Geometry(packed[0], packed[1], packed[2], packed[3], packed[4])


@kernel
def legal(packed: Array, action_cells: Array, states: Array) -> Bools:
    """Masks `[N, actions]`. `action_cells` holds the cells that each action but NoOp can fill."""
    geometry, noop = _unpacked(packed), len(action_cells)
    masks = np.empty((len(states), noop + 1), np.bool_)
    open_cells = np.empty(len(states), np.uint64)
    for row in range(len(states)):
        own, other = states[row, 0], states[row, 1]
        open_cells[row] = EMPTY if has_line(geometry, other) else playable(geometry, own | other)
        masks[row, noop] = open_cells[row] == EMPTY
    for action in range(noop):
        cells = action_cells[action]
        for row in range(len(states)):
            masks[row, action] = (open_cells[row] & cells) != EMPTY
    return masks


@kernel
def movers(states: Array) -> Ints:
    seats = np.empty(len(states), np.int64)
    for row in range(len(states)):
        seats[row] = count(states[row, 0] | states[row, 1]) & 1
    return seats


@kernel
def play(
    packed: Array, action_cells: Array, states: Array, actions: Ints
) -> tuple[Array, Floats, Bools]:
    """New states, rewards `[N, 2]`, and whether each move ended its game."""
    refuse_unknown(actions, len(action_cells) + 1)
    geometry, after = _unpacked(packed), np.empty_like(states)
    rewards = np.zeros((len(states), 2), np.float32)
    ended = np.zeros(len(states), np.bool_)
    for row in range(len(states)):
        own, other = states[row, 0], states[row, 1]
        if actions[row] == len(action_cells):
            after[row, 0], after[row, 1] = own, other
            continue
        seat = count(own | other) & 1
        own |= playable(geometry, own | other) & action_cells[actions[row]]
        after[row, 0], after[row, 1] = other, own
        won = has_line(geometry, own)
        if won:
            rewards[row, seat], rewards[row, 1 - seat] = 1, -1
        ended[row] = won or (own | other) == geometry.cells
    return after, rewards, ended


@kernel
def observe(cell_bits: Array, states: Array, seat: int) -> Array:
    """Flat planes `[N, cells * 2]` as `seat` sees them, or as the mover does if it is -1."""
    planes = np.empty((len(states), len(cell_bits)), np.uint16)
    for row in range(len(states)):
        own, other = states[row, 0], states[row, 1]
        if seat >= 0 and seat != count(own | other) & 1:
            own, other = other, own
        # Both planes of a cell are written as one little-endian pair, which vectorises.
        for cell in range(len(cell_bits)):
            bit = cell_bits[cell]
            planes[row, cell] = ((own >> bit) & ONE) | (((other >> bit) & ONE) << np.uint64(8))
    return planes.view(np.int8)
