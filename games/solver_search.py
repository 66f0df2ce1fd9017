"""Alpha-beta with a null window: does any of some moves score at least a target?

The search keeps its own stack, so it can pause after any node and go on later. That is how Ctrl-C,
progress and budgets reach it.
"""

from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .bitboard import (
    BOARD_BITS,
    EMPTY,
    ONE,
    Board,
    Geometry,
    count,
    defences,
    lowest,
    playable,
    threats,
)
from .in_a_row import InARow
from .jit import inlined, kernel
from .solver_bounds import ceiling, win_score
from .solver_table import UNBOUNDED, locate, recall, remember

# With more stones than this, a search hardly ever meets both a position and its mirror image.
SYMMETRIC_STONES = 12
CLOSED = -(2**31)  # the promise of a child that needs no more search
IDLE = -1

# A position that is being searched.
FRAME = np.dtype(
    [
        ("target", "i8"),
        ("best", "i8"),  # a lower bound once it reaches the target, and until then an upper one
        ("moves", "i8"),  # how many children it has
        ("trying", "i8"),  # which of them the next frame is
        ("first_node", "i8"),
    ],
    align=True,
)
# The position after a move, as the seat that must reply sees it.
CHILD = np.dtype(
    [
        ("own", "u8"),
        ("other", "u8"),
        ("safe", "u8"),  # the replies that don't lose at once
        ("key_own", "u8"),  # how the table knows it: the same for all its images
        ("key_free", "u8"),
        ("bucket", "i8"),
        ("lower", "i4"),
        ("upper", "i4"),
        ("promise", "i8"),  # the highest is tried first
    ],
    align=True,
)


class Layout(NamedTuple):
    """What the search knows about a board. Cells are numbered by their bits."""

    geometry: Geometry
    cell_worth: Array  # [64]: each cell's claim to be tried first, all else being equal
    images: Array  # [symmetries, 64]: the bit that each cell turns into


def lay_out(game: InARow) -> Layout:
    cells = ONE << game.cell_bits
    row, column = np.indices((game.rows, game.columns)).reshape(2, -1)
    cell_worth = np.zeros(BOARD_BITS, np.int64)
    cell_worth[game.cell_bits] = 4 * game.lines.cells.sum(axis=0)
    if game.gravity:  # central and high
        cell_worth[game.cell_bits] -= 8 * (abs(2 * column - game.columns + 1) + row)
    images = np.zeros((len(game.symmetries), BOARD_BITS), np.uint64)
    for image, symmetry in zip(images, game.symmetries, strict=True):
        image[game.cell_bits] = cells[symmetry.observation[::2] // 2]
    return Layout(game.geometry, cell_worth, images)


@inlined
def _turned(images: Array, symmetry: int, stones: Board) -> Board:
    turned = EMPTY
    while stones:
        turned |= images[symmetry, count(lowest(stones) - ONE)]
        stones &= stones - ONE
    return turned


@inlined
def _least_image(images: Array, own: Board, other: Board) -> tuple[Board, Board]:
    least = own, other
    for symmetry in range(len(images)):
        image = _turned(images, symmetry, own), _turned(images, symmetry, other)
        if image < least:
            least = image
    return least


@inlined
def _promise(layout: Layout, move: Board, filled: Board, made: Board, replies: Board) -> int:
    """How soon to try a move, from the threats that it leaves. The weights affect speed alone."""
    lasting = made & ~playable(layout.geometry, filled)
    # As the board fills, the seat that moves last gets the paired rows, and the other the rest.
    moves_first = count(layout.geometry.cells & ~filled) & 1
    paired_rows = layout.geometry.paired_rows
    on_own_rows = lasting & (~paired_rows if moves_first else paired_rows)
    threat_worth = 256 * count(made) + 128 * (count(lasting) + count(on_own_rows))
    return int(threat_worth - 20 * count(replies) + layout.cell_worth[count(move - ONE)])


@inlined
def _list_children(
    layout: Layout,
    table: Array,
    frame: Any,
    children: Array,
    own: Board,
    other: Board,
    moves: Board,
) -> None:
    """Write down the moves that static bounds don't settle, and put the others in `frame.best`."""
    geometry = layout.geometry
    played = count(own | other) + 1
    while moves and frame.best < frame.target:
        move = lowest(moves)
        moves ^= move
        stones = own | move
        dangers = threats(geometry, stones, stones | other)
        safe = defences(geometry, stones | other, dangers)
        if not safe:
            frame.best = max(frame.best, win_score(geometry, played + 2))
            continue
        lower = -win_score(geometry, played + 4)
        upper = ceiling(geometry, other, stones, dangers)
        if -upper >= frame.target:
            frame.best = -upper
        elif -lower < frame.target:
            frame.best = max(frame.best, -lower)
        else:
            child = children[frame.moves]
            frame.moves += 1
            child.own, child.other, child.safe = other, stones, safe
            key = other, stones
            if played <= SYMMETRIC_STONES:
                key = _least_image(layout.images, other, stones)
            child.key_own, child.key_free = key[0], geometry.cells & ~(key[0] | key[1])
            child.bucket = locate(table, child.key_own, child.key_free)
            child.promise = _promise(layout, move, stones | other, dangers, safe)


@inlined
def _consult_table(table: Array, frame: Any, children: Array) -> None:
    """Close the children that the table settles. One of them may spare searching any."""
    for index in range(frame.moves):
        child = children[index]
        child.lower, child.upper = recall(table, child.bucket, child.key_own, child.key_free)
        if -child.upper >= frame.target:
            frame.best = -child.upper
            return
        if -child.lower < frame.target:
            frame.best = max(frame.best, -child.lower)
            child.promise = CLOSED


@inlined
def _most_promising(frame: Any, children: Array) -> int:
    """The child to search next, or -1 once the frame has its answer."""
    chosen, promise = -1, CLOSED
    if frame.best < frame.target:
        for index in range(frame.moves):
            if children[index].promise > promise:
                chosen, promise = index, children[index].promise
    return chosen


@kernel
def search(
    layout: Layout,
    table: Array,
    frames: Array,
    children: Array,
    question: tuple[Board, Board, Board, int],
    depth: int,
    nodes: int,
    pause_at: int,
) -> tuple[int, int]:
    """Go on until the answer is in `frames[0].best`, or the count of nodes reaches `pause_at`.

    `question` is the two boards, the moves to consider and the target. None of those moves may win
    or lose at once. Takes and returns `depth` and `nodes`; the depth is IDLE before and after.
    """
    own, other, moves, target = question
    descending = depth == IDLE
    while True:
        if descending:
            depth += 1
            nodes += 1
            frame = frames[depth]
            frame.target, frame.best, frame.moves, frame.first_node = target, -UNBOUNDED, 0, nodes
            _list_children(layout, table, frame, children[depth], own, other, moves)
            if frame.best < target:
                _consult_table(table, frame, children[depth])
            if nodes >= pause_at:
                return depth, nodes
        frame = frames[depth]
        frame.trying = _most_promising(frame, children[depth])
        descending = frame.trying >= 0
        if descending:
            child = children[depth, frame.trying]
            child.promise = CLOSED
            own, other, moves, target = child.own, child.other, child.safe, 1 - frame.target
            continue
        depth -= 1
        if depth == IDLE:
            return depth, nodes
        parent = frames[depth]
        parent.best = max(parent.best, -frame.best)
        child = children[depth, parent.trying]
        if frame.best >= frame.target:
            child.lower = frame.best
        else:
            child.upper = frame.best
        work = nodes - frame.first_node + 1
        remember(table, child.bucket, child.key_own, child.key_free, child.lower, child.upper, work)


@kernel
def search_each(
    layout: Layout,
    table: Array,
    frames: Array,
    children: Array,
    questions: Array,
    target: int,
    bounds: Array,
    progress: tuple[int, int, int],
    pause_at: int,
) -> tuple[int, int, int]:
    """`search` for each row of `questions`, two boards and the moves, with answers in `bounds`.

    Takes and returns its `progress`: the rows that are done, the depth and the nodes.
    """
    row, depth, nodes = progress
    while row < len(questions) and nodes < pause_at:
        question = questions[row, 0], questions[row, 1], questions[row, 2], target
        depth, nodes = search(layout, table, frames, children, question, depth, nodes, pause_at)
        if depth == IDLE:
            bounds[row] = frames[0].best
            row += 1
    return row, depth, nodes
