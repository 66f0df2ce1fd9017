"""Othello, on a board of 4, 6 or 8 cells a side. A model for a native game of your own.

A board has one bit a cell and a byte a row, whatever its size. For 6 x 6:

     0  1  2  3  4  5  .  .
     8  9 10 11 12 13  .  .
            and so on

A state is the discs of the seat to move (`own`), the opponent's (`other`), and that seat's number.
"""

import numpy as np

from .arrays import Array, Bools, Floats, Ints, Keys
from .batches import (
    all_below,
    checked_moves,
    checked_observations,
    checked_states,
    refuse_unknown,
    seat_number,
)
from .bitboard import EMPTY, ONE, Board, count
from .errors import InputError, whole_number
from .game import BOARD_GAME, Rules, Symmetry
from .jit import kernel

STRIDES = tuple(map(np.uint64, (1, 7, 8, 9)))  # across, diagonally, down, diagonally
INNER_COLUMNS = np.uint64(0x7E7E7E7E7E7E7E7E)
PLANES = 5
LETTERS = "abcdefgh"  # of the columns


class Othello(Rules):
    """Outflank the opponent's discs to turn them over, and end with the most."""

    name = "othello"
    traits = BOARD_GAME
    seat_names = ("black", "white")
    state_shape = (3,)
    state_dtype = np.uint64

    def __init__(self, *, size: int = 6) -> None:
        self.size = size = whole_number("size", size, 4, 8)
        if size % 2:
            raise InputError(f"size must be 4, 6 or 8, not {size}.")
        self.options = {"size": size}
        self.longest_game = 2 * (size * size - 4)  # every disc could follow a pass
        rows, columns = np.indices((size, size), np.uint64)
        self.cells = ONE << (8 * rows + columns).ravel()

        grid = np.arange(size * size).reshape(size, size)
        turned = [np.rot90(side, turns).ravel() for side in (grid, grid.T) for turns in range(4)]
        self.symmetries = tuple(
            Symmetry(
                observation=(PLANES * order[:, None] + np.arange(PLANES)).ravel(),
                actions=np.append(order, [grid.size, grid.size + 1]),
            )
            for order in turned[1:]
        )

    def action_count(self, seat: int = 0) -> int:
        return len(self.cells) + 2  # then come the pass and NoOp

    def observation_shape(self, seat: int = 0) -> tuple[int, ...]:
        return (self.size, self.size, PLANES)

    def start(self, keys: Keys) -> Array:
        corner = 9 * (self.size // 2 - 1)  # of the four middle cells
        black, white = (1 << 1 | 1 << 8) << corner, (1 << 0 | 1 << 9) << corner
        return np.full((len(keys), 3), np.array([black, white, 0], np.uint64))

    def mover(self, states: Array) -> Ints:
        return checked_states(self, states)[:, 2].astype(np.int64)

    def legal(self, states: Array) -> Bools:
        return _legal(self.cells, checked_states(self, states))

    def play(self, states: Array, actions: Ints, keys: Keys) -> tuple[Array, Floats, Bools]:
        return _play(self.cells, *checked_moves(self, states, actions))

    def observe(self, states: Array, seat: int | None = None) -> Array:
        planes = _observe(self.cells, checked_states(self, states), seat_number(self, seat))
        return planes.reshape(-1, *self.observation_shape())

    def encode(self, observations: Array) -> Array:
        observations = checked_observations(self, observations)
        planes = (observations == 1).reshape(-1, len(self.cells), PLANES)
        own, other = (planes[:, :, plane] @ self.cells for plane in (0, 1))
        states = np.stack([own, other, planes[:, 0, -1]], axis=1)
        if (own & other).any() or (self.observe(states) != observations).any():
            raise InputError("That is no observation of othello: its planes don't agree.")
        return states

    def render(self, state: Array) -> str:
        owners = self.observe(state[None], seat=0)[0, :, :, :2] @ np.array([1, 2])
        rows = [[str(row + 1), *(".XO"[it] for it in owners[row])] for row in range(self.size)]
        return "\n".join(map(" ".join, [[" ", *LETTERS[: self.size]], *rows]))

    def move_name(self, action: int) -> str:
        row, column = divmod(action, self.size)
        return f"{LETTERS[column]}{row + 1}" if row < self.size else "pass"


@kernel
def _runs(start: Board, other: Board, stride: np.uint64) -> tuple[Board, Board]:
    """The unbroken runs of `other` that lead away from `start`, forwards and backwards."""
    if stride != 8:
        other &= INNER_COLUMNS  # so that no run wraps around to another row
    forwards = backwards = EMPTY
    for _ in range(6):
        forwards |= other & ((start | forwards) << stride)
        backwards |= other & ((start | backwards) >> stride)
    return forwards, backwards


@kernel
def _moves(board: Board, own: Board, other: Board) -> Board:
    """The free cells from which `own` would outflank a run."""
    ends = EMPTY
    for stride in STRIDES:
        forwards, backwards = _runs(own, other, stride)
        ends |= (forwards << stride) | (backwards >> stride)
    return ends & board & ~(own | other)


@kernel
def _outflanked(disc: Board, own: Board, other: Board) -> Board:
    discs = EMPTY
    for stride in STRIDES:
        forwards, backwards = _runs(disc, other, stride)
        discs |= forwards if (forwards << stride) & own else EMPTY
        discs |= backwards if (backwards >> stride) & own else EMPTY
    return discs


@kernel
def _legal(cells: Array, states: Array) -> Bools:
    masks, board = np.empty((len(states), len(cells) + 2), np.bool_), cells.sum()
    for row in range(len(states)):
        own, other = states[row, 0], states[row, 1]
        moves = _moves(board, own, other)
        for action in range(len(cells)):
            masks[row, action] = (moves & cells[action]) != EMPTY
        over = not moves and not _moves(board, other, own)
        masks[row, -2], masks[row, -1] = not moves and not over, over
    return masks


@kernel
def _play(cells: Array, states: Array, actions: Ints) -> tuple[Array, Floats, Bools]:
    refuse_unknown(actions, len(cells) + 2)
    if not all_below(states[:, 2], 2):
        raise InputError("A state of othello ends with the seat to move, 0 or 1.")
    after, board = states.copy(), cells.sum()
    rewards, ended = np.zeros((len(states), 2), np.float32), np.zeros(len(states), np.bool_)
    for row, action in enumerate(actions):
        if action > len(cells):  # NoOp
            continue
        own, other, seat = states[row, 0], states[row, 1], np.int64(states[row, 2])
        if action < len(cells):
            turned = _outflanked(cells[action], own, other)
            own, other = own | cells[action] | turned, other ^ turned
        after[row, 0], after[row, 1], after[row, 2] = other, own, 1 - seat
        if not _moves(board, other, own) and not _moves(board, own, other):
            ended[row], lead = True, np.sign(count(own) - count(other))
            rewards[row, seat], rewards[row, 1 - seat] = lead, -lead
    return after, rewards, ended


@kernel
def _observe(cells: Array, states: Array, seat: int) -> Array:
    """Planes `[N, cells, PLANES]` as `seat` sees them, or as the mover does if it is -1."""
    planes, board = np.empty((len(states), len(cells), PLANES), np.int8), cells.sum()
    for row in range(len(states)):
        own, other, observer = states[row, 0], states[row, 1], np.int64(states[row, 2])
        if seat == 1 - observer:
            own, other, observer = other, own, 1 - observer
        white = board if observer else EMPTY
        boards = own, other, _moves(board, own, other), _moves(board, other, own), white
        for cell in range(len(cells)):
            for plane in range(PLANES):
                planes[row, cell, plane] = (boards[plane] & cells[cell]) != EMPTY
    return planes
