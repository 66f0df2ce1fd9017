"""Draws boards and values. Letters and signs say everything, so that colour is only a help."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from rich.text import Text

from ..games.diagram import MARKS, Diagram

if TYPE_CHECKING:
    from ..games.arrays import Array
    from ..games.in_a_row import InARow

# Dark red against bright yellow, and blue against orange, differ for colour-blind players too.
STONE_STYLES = ("bold color(231) on color(160)", "bold color(16) on color(220)")
LINE_STYLE = "bold color(16) on color(86)"
FRAME_STYLE, GOOD_STYLE, BAD_STYLE = "color(33)", "color(39)", "color(208)"
SMALL_CELL, LARGE_CELL = 3, 5  # characters
EIGHTHS = " ▁▂▃▄▅▆▇█"
BAR_ROWS, BAR_WIDTH = 2, 12
ASCII = str.maketrans("┌┬┐├┼┤└┴┘─│▼░▁▂▃▄▅▆▇█←→…", "+++++++++-|v.___===##<>~")


def seat_mark(seat: int) -> Text:
    return Text(MARKS[seat + 1], STONE_STYLES[seat])


def draw_board(game: "InARow", state: "Array", *, before: "Array | None" = None) -> Text:
    """The position, with each move's number. A stone that wasn't there `before` is in brackets."""
    return small_board(game.diagram(state, before=before))


def small_board(board: Diagram, cursor: int | None = None) -> Text:
    """One line a row, in plain ASCII."""
    side, edge = Text("|", FRAME_STYLE), Text(f"+{'-' * SMALL_CELL * board.columns}+", FRAME_STYLE)
    rows = [Text.assemble(side, *row, side) for row in _cells(board, cursor, MARKS[0])]
    if not board.gravity:
        return Text("\n").join([edge, *rows, edge])
    numbers = (_number(column, cursor, "bold") for column in range(board.columns))
    return Text("\n").join([*rows, edge, Text.assemble(" ", *numbers)])


def large_board(board: Diagram, cursor: int | None = None) -> Text:
    """With a grid, and above it a pointer at the cursor's column."""

    def rule(left: str, between: str, right: str) -> Text:
        return Text(left + between.join(["─" * LARGE_CELL] * board.columns) + right, FRAME_STYLE)

    bar = Text("│", FRAME_STYLE)
    lines: list[Text] = []
    for row in _cells(board, cursor, " "):
        lines.append(rule(*"├┼┤" if lines else "┌┬┐"))
        lines.append(Text.assemble(*(Text.assemble(bar, " ", cell, " ") for cell in row), bar))
    lines.append(rule(*"└┴┘"))
    if board.gravity:
        columns = range(board.columns)
        pointer = _by_column((Text("▼" * (each == cursor)) for each in columns), large=True)
        numbers = _by_column((_number(each, cursor, "bold") for each in columns), large=True)
        lines = [pointer, *lines, numbers]
    return Text("\n").join(lines)


def column_bars(board: Diagram, *, large: bool) -> Text:
    """Under each column, a bar that is empty at -1 and full at 1. Blank if there are no values."""
    values = [board.values.get(column) for column in range(board.columns)]

    def piece(value: float | None, row: int) -> Text:
        if value is None:
            return Text()
        eighths = max(1, round(_share(value) * 8 * BAR_ROWS)) - 8 * row
        return Text(EIGHTHS[min(max(eighths, 0), 8)] * (3 if large else 2), _sign_style(value))

    def figure(value: float | None) -> Text:
        if value is None:
            return Text()
        words = f"{value:+z.2f}"
        return Text(words if large else words[0], _sign_style(value))

    rows = [[piece(value, row) for value in values] for row in reversed(range(BAR_ROWS))]
    return Text("\n").join(_by_column(row, large=large) for row in [*rows, map(figure, values)])


def value_bar(value: float, scale: float = 1) -> Text:
    """A bar that is empty at `-scale` and full at `scale`, and then the figure."""
    full = round(_share(value / scale) * BAR_WIDTH)
    style = _sign_style(value)
    return Text.assemble(("█" * full, style), ("░" * (BAR_WIDTH - full), "dim"), f" {value:+z.2f}")


def move_list(labels: Mapping[int, str], values: Mapping[int, float], cursor: int | None) -> Text:
    """The legal moves: in running text, or with values one a line."""
    styled = {move: Text(words, "reverse" * (move == cursor)) for move, words in labels.items()}
    if not values:
        return Text("  ").join(styled.values())
    width = max(map(len, labels.values()))
    scale = max(1, *map(abs, values.values()))
    return Text("\n").join(
        Text.assemble(
            label,
            " " * (width + 1 - len(label)),
            value_bar(values[move], scale) if move in values else "",
        )
        for move, label in styled.items()
    )


def _cells(board: Diagram, cursor: int | None, empty: str) -> list[list[Text]]:
    def draw(cell: int) -> Text:
        if (seat := board.stones.get(cell)) is None:
            return Text(f" {empty} ", "dim") if board.gravity else _number(cell, cursor, "dim")
        signs = {"??": cell == board.mistake, "**": cell in board.line, "[]": cell == board.last}
        signs = {"><": cell == cursor and not board.gravity} | signs
        pair = next((pair for pair, applies in signs.items() if applies), "  ")
        style = LINE_STYLE if cell in board.line else STONE_STYLES[seat]
        return Text(MARKS[seat + 1].join(pair), style)

    starts = range(0, board.rows * board.columns, board.columns)
    return [[draw(start + column) for column in range(board.columns)] for start in starts]


def _number(action: int, cursor: int | None, style: str) -> Text:
    return Text(f"{action + 1} ".rjust(SMALL_CELL), "bold reverse" if action == cursor else style)


def _by_column(pieces: Iterable[Text], *, large: bool) -> Text:
    line = Text("" if large else " ")
    for piece in pieces:
        spare = (LARGE_CELL if large else SMALL_CELL) - len(piece)
        line += Text.assemble(" " * (large + spare // 2), piece, " " * (spare - spare // 2))
    return line


def _share(value: float) -> float:
    return (min(max(value, -1), 1) + 1) / 2


def _sign_style(value: float) -> str:
    return BAD_STYLE if value < 0 else GOOD_STYLE
