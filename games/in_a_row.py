"""Connect-4 and tic-tac-toe are one game: k in a row, with or without gravity."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from . import bitboard, tactics
from .arrays import Array, Bools, Floats, Ints, Keys
from .batches import checked_moves, checked_states, seat_number
from .diagram import CONNECT4, LONGEST_SIDE, MARKS, TICTACTOE, Diagram
from .errors import IllegalMoveError, InputError, list_of, whole_number
from .game import BOARD_GAME, Lines, Rules, Symmetry
from .jit import kernel

BOARD_FAULTS = (
    "A board may hold only zeros and ones.",
    "The board has two stones in one cell.",
    "The board has a floating stone. Row 0 is the top row.",
    "The stone counts don't fit the observer's turn. Plane 0 is the seat to move.",
)


class InARow(Rules):
    """Observations are `[rows, columns, 2]`, with row 0 on top and plane 0 the observer's.

    An action is a column with gravity, and otherwise the cell `row * columns + column`.
    """

    traits = BOARD_GAME
    state_shape = (2,)
    state_dtype = np.uint64
    lines: Lines

    def __init__(
        self,
        name: str,
        *,
        rows: int,
        columns: int,
        connect: int,
        gravity: bool,
        seat_names: tuple[str, str],
    ) -> None:
        self.rows = rows = whole_number("rows", rows, 2, LONGEST_SIDE)
        self.columns = columns = whole_number("columns", columns, 2, LONGEST_SIDE)
        self.connect = connect = whole_number("connect", connect, 2, max(rows, columns))
        if (rows + 1) * columns > 64:
            raise InputError(
                f"A board of {rows} rows and {columns} columns is too large: "
                "(rows + 1) x columns must be at most 64."
            )
        self.name, self.gravity, self.seat_names = name, gravity, seat_names
        self.unit = "column" if gravity else "cell"  # what people call a move
        self.options = {"rows": rows, "columns": columns, "connect": connect}
        self.longest_game = rows * columns

        row, column = np.indices((rows, columns))
        self.cell_bits = (column * (rows + 1) + rows - 1 - row).astype(np.uint64).ravel()
        cells = (np.uint64(1) << self.cell_bits).reshape(rows, columns)
        self.action_cells = cells.sum(axis=0) if gravity else cells.ravel()
        self.geometry = bitboard.Geometry(
            height=np.uint64(rows + 1),
            connect=np.uint64(connect),
            cells=cells.sum(),
            floor=cells[-1].sum() if gravity else bitboard.EMPTY,
            paired_rows=cells[::2].sum(),
        )
        self.packed_geometry = np.array(self.geometry)
        self.lines = self._find_lines()
        self.symmetries = self._find_symmetries()

    def action_count(self, seat: int = 0) -> int:
        return len(self.action_cells) + 1

    def observation_shape(self, seat: int = 0) -> tuple[int, ...]:
        return (self.rows, self.columns, 2)

    def start(self, keys: Keys) -> Array:
        return np.zeros((len(keys), 2), np.uint64)

    def mover(self, states: Array) -> Ints:
        return bitboard.movers(checked_states(self, states))

    def legal(self, states: Array) -> Bools:
        return bitboard.legal(self.packed_geometry, self.action_cells, checked_states(self, states))

    def room(self, states: Array) -> Bools:
        """`[N, moves]`: the moves that the board has room for, even if someone has won."""
        filled = np.zeros_like(states)  # with every stone the mover's, nobody has just won
        filled[:, 0] = states[:, 0] | states[:, 1]
        return self.legal(filled)[:, :-1]

    def play(
        self, states: Array, actions: Ints, keys: Keys | None = None
    ) -> tuple[Array, Floats, Bools]:
        return bitboard.play(
            self.packed_geometry, self.action_cells, *checked_moves(self, states, actions)
        )

    def proven(self, states: Array) -> Floats:
        return tactics.proven(self.geometry, self.action_cells, checked_states(self, states))

    def observe(self, states: Array, seat: int | None = None) -> Array:
        states = checked_states(self, states)
        planes = bitboard.observe(self.cell_bits, states, seat_number(self, seat))
        return planes.reshape(-1, self.rows, self.columns, 2)

    def encode(self, observations: Array) -> Array:
        planes = np.asarray(observations)
        if not planes.ndim or planes.size != len(planes) * self.longest_game * 2:
            wanted = f"(N, {self.rows}, {self.columns}, 2)"
            raise InputError(f"Expected observations of shape {wanted}, not {planes.shape}.")
        planes = planes.reshape(len(planes), self.longest_game, 2)
        states, fault = _read_boards(self.geometry, self.cell_bits, planes == 1, planes == 0)
        if fault >= 0:
            raise InputError(BOARD_FAULTS[fault])
        return states

    def position(self, actions: Sequence[int]) -> Array:
        """The state after `actions`, which count from 0, from the empty board."""
        states = np.zeros((1, 2), np.uint64)
        unit, used = self.unit, "full" if self.gravity else "taken"
        actions = list_of("the actions", actions, int | np.integer, "a whole number")
        for number, action in enumerate(actions, start=1):
            mask = self.legal(states)[0]
            if mask[-1]:
                raise IllegalMoveError(f"Move {number} comes after the end of the game.")
            if not 0 <= action < self.noop():
                raise IllegalMoveError(f"Move {number}: there is no {unit} {action + 1}.")
            if not mask[action]:
                raise IllegalMoveError(f"Move {number}: {unit} {action + 1} is {used}.")
            states, _, _ = self.play(states, np.array([action]))
        state: Array = states[0]
        return state

    def grid(self, state: Array) -> Ints:
        """`[rows, columns]`: 0 for an empty cell, 1 for the first seat, 2 for the second."""
        owners: Ints = self.observe(state[None], seat=0)[0] @ np.array([1, 2])
        return owners

    def diagram(
        self, state: Array, *, before: Array | None = None, values: Array | None = None
    ) -> Diagram:
        """The position as a picture, with the move made since `before` and `values` `[actions]`."""
        owners = self.grid(state).ravel()
        new = [] if before is None else np.flatnonzero(owners != self.grid(before).ravel()).tolist()
        lines = self.lines.cells
        won = (lines @ (owners[:, None] == [1, 2]).astype(int) == self.connect).any(axis=1)
        legal = np.flatnonzero(self.legal(state[None])[0, :-1]).tolist()
        return Diagram(
            rows=self.rows,
            columns=self.columns,
            gravity=self.gravity,
            stones={cell: owner - 1 for cell, owner in enumerate(owners.tolist()) if owner},
            last=new[0] if new else None,
            line=frozenset(np.flatnonzero(lines[won].any(axis=0)).tolist()),
            values={} if values is None else {move: float(values[move]) for move in legal},
        )

    def render(self, state: Array) -> str:
        rows = [[MARKS[owner] for owner in row] for row in self.grid(state)]
        if self.gravity:
            rows.append([str(column + 1) for column in range(self.columns)])
        width = len(rows[-1][-1])
        return "\n".join(" ".join(mark.rjust(width) for mark in row) for row in rows)

    def _find_lines(self) -> Lines:
        rows, columns, along = self.rows, self.columns, np.arange(self.connect)
        lines = []
        directions = [(0, 1), (1, 0), (1, 1), (1, -1)]
        for (down, across), row, column in product(directions, range(rows), range(columns)):
            line_rows, line_columns = row + down * along, column + across * along
            if line_rows[-1] < rows and 0 <= line_columns[-1] < columns:
                line = np.zeros((rows, columns), bool)
                line[line_rows, line_columns] = True
                lines.append(line.ravel())
        beneath = np.arange(rows * columns) + columns
        support = np.where(self.gravity & (beneath < rows * columns), beneath, -1)
        return Lines(np.array(lines), support, np.arange(rows * columns) % self.noop())

    def _find_symmetries(self) -> tuple[Symmetry, ...]:
        cells = np.arange(self.rows * self.columns).reshape(self.rows, self.columns)
        grids = [cells, cells[:, ::-1]]
        if not self.gravity:
            grids += [grid[::-1] for grid in grids]
            if self.rows == self.columns:
                grids += [grid.T for grid in grids]
        return tuple(
            Symmetry(
                observation=np.stack([2 * grid, 2 * grid + 1], axis=-1).ravel(),
                actions=np.append(grid[0] if self.gravity else grid, self.noop()),
            )
            for grid in grids[1:]
        )


@kernel
def _read_boards(
    geometry: bitboard.Geometry, cell_bits: Array, ones: Bools, zeros: Bools
) -> tuple[Array, int]:
    """States from planes `[N, cells, 2]`, and the first fault's place in `BOARD_FAULTS`, or -1."""
    states = np.zeros((len(ones), 2), np.uint64)
    for row in range(len(ones)):
        for cell, bit in enumerate(cell_bits):
            for plane in range(2):
                if ones[row, cell, plane]:
                    states[row, plane] |= bitboard.ONE << bit
                elif not zeros[row, cell, plane]:
                    return states, 0
        own, other = states[row, 0], states[row, 1]
        filled, lead = own | other, bitboard.count(own) - bitboard.count(other)
        # The end of a game is shown to both seats, and one of them has just moved.
        if bitboard.has_line(geometry, own) or (filled == geometry.cells and lead == 1):
            states[row, 0], states[row, 1], lead = other, own, -lead
        if own & other:
            return states, 1
        if geometry.floor and (filled + geometry.floor) & filled:
            return states, 2
        if not -1 <= lead <= 0:
            return states, 3
    return states, -1


def connect4(
    *, rows: int = CONNECT4.rows, columns: int = CONNECT4.columns, connect: int = 4
) -> InARow:
    """Drop stones into columns, and line up four."""
    names = ("player_0", "player_1")
    return InARow(
        "connect4", rows=rows, columns=columns, connect=connect, gravity=True, seat_names=names
    )


def tictactoe(
    *, rows: int = TICTACTOE.rows, columns: int = TICTACTOE.columns, connect: int = 3
) -> InARow:
    """Mark any free cell, and line up three."""
    names = ("player_1", "player_2")
    return InARow(
        "tictactoe", rows=rows, columns=columns, connect=connect, gravity=False, seat_names=names
    )
