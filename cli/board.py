"""Draws a board. Letters and brackets say everything, so that colour is only a help."""

from rich.text import Text

from ..games.arrays import Array
from ..games.in_a_row import MARKS, InARow

SEAT_STYLES = ("bold red", "bold yellow")
CELL_WIDTH = 3


def seat_mark(seat: int) -> Text:
    return Text(MARKS[seat + 1], SEAT_STYLES[seat])


def draw_board(game: InARow, state: Array, *, before: Array | None = None) -> Text:
    """The position, with each move's number. A stone that wasn't there `before` is in brackets."""
    grid = game.grid(state).ravel()
    earlier = grid if before is None else game.grid(before).ravel()
    cells = []
    for cell, owner in enumerate(grid.tolist()):
        if not owner:
            cells.append(_label(MARKS[0] if game.gravity else cell + 1, "dim"))
        else:
            left, right = "  " if earlier[cell] else "[]"
            cells.append(Text.assemble(left, seat_mark(owner - 1), right))

    side = Text("|", "blue")
    rows = [cells[start : start + game.columns] for start in range(0, len(cells), game.columns)]
    lines = [Text.assemble(side, *row, side) for row in rows]
    edge = Text(f"+{'-' * CELL_WIDTH * game.columns}+", "blue")
    if game.gravity:
        numbers = (_label(column + 1, "bold") for column in range(game.columns))
        return Text("\n").join([*lines, edge, Text.assemble(" ", *numbers)])
    return Text("\n").join([edge, *lines, edge])


def _label(label: object, style: str) -> Text:
    return Text(f"{label} ".rjust(CELL_WIDTH), style)
