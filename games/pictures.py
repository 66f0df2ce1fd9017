"""Boards as SVG, for Jupyter. Stones differ in shape as well as in colour."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .diagram import Diagram
from .in_a_row import InARow

if TYPE_CHECKING:
    from .env import Env

CELL, GAP = 44, 16  # pixels
BOARDS_A_ROW, MOST_SHOWN = 4, 8
BOARD, HOLE, INK, WON = "#1f4e9c", "#f4f6fa", "#1b1b1b", "#19d3a2"
SEAT_COLOURS = ("#f0603c", "#ffd84a")
SEAT_SHAPES = ('<path d="M-7-7 7 7M-7 7 7-7"/>', '<circle r="8"/>')
GOOD, BAD = "#0072b2", "#d55e00"


def picture_of(env: "Env") -> dict[str, str]:
    """The first few games of a batch, by MIME type."""
    games = range(min(env.batch, MOST_SHOWN))
    picture = {"text/plain": "\n\n".join(env.render(game) for game in games)}
    if isinstance(env.game, InARow):
        picture["image/svg+xml"] = svg([env.game.diagram(env.states()[game]) for game in games])
    return picture


def svg(boards: Sequence[Diagram]) -> str:
    """Boards of one size, side by side."""
    first = boards[0]
    below = first.gravity * (CELL // 2 + CELL * any(board.values for board in boards))
    across, down = first.columns * CELL + GAP, first.rows * CELL + below + GAP
    groups = "".join(
        _at(across * (index % BOARDS_A_ROW), down * (index // BOARDS_A_ROW), *_board(board))
        for index, board in enumerate(boards)
    )
    width = across * min(len(boards), BOARDS_A_ROW) - GAP
    height = down * -(-len(boards) // BOARDS_A_ROW) - GAP
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" '
        f'text-anchor="middle">{groups}</svg>'
    )


def _board(board: Diagram) -> Iterator[str]:
    width, height = board.columns * CELL, board.rows * CELL
    yield f'<rect width="{width}" height="{height}" rx="8" fill="{BOARD}"/>'
    for cell in range(board.rows * board.columns):
        row, column = divmod(cell, board.columns)
        yield _at((column + 0.5) * CELL, (row + 0.5) * CELL, *_cell(board, cell))
    if board.gravity:
        for column in range(board.columns):
            yield _at((column + 0.5) * CELL, height, *_foot(board, column))


def _cell(board: Diagram, cell: int) -> Iterator[str]:
    seat = board.stones.get(cell)
    if cell in board.line:
        yield f'<rect x="-21" y="-21" width="42" height="42" rx="6" fill="{WON}"/>'
    ring = ' stroke="white" stroke-width="4"' if cell == board.last else ""
    yield f'<circle r="17" fill="{HOLE if seat is None else SEAT_COLOURS[seat]}"{ring}/>'
    if seat is not None:
        yield f'<g fill="none" stroke="{INK}" stroke-width="3">{SEAT_SHAPES[seat]}</g>'
    elif not board.gravity:
        value = board.values.get(cell)
        yield _text(cell + 1, 5) if value is None else _value(value, 4)
    if cell == board.mistake:
        yield f'<circle cx="13" cy="-13" r="8" fill="{INK}"/>' + _at(13, -8, _text("?", 0, "white"))


def _foot(board: Diagram, column: int) -> Iterator[str]:
    """The column's number, and a bar that is empty at -1 and full at 1."""
    yield _text(column + 1, 16)
    if (value := board.values.get(column)) is not None:
        tall = 14 * (1 + min(max(value, -1), 1))
        yield '<rect x="-12" y="22" width="24" height="28" fill="gray" opacity="0.2"/>'
        yield (
            f'<rect x="-12" y="{50 - tall:.1f}" width="24" height="{tall:.1f}" '
            f'fill="{BAD if value < 0 else GOOD}"/>'
        )
        yield _value(value, 63)


def _value(value: float, y: int) -> str:
    return f'<g font-size="11">{_text(f"{value:+z.2f}", y, BAD if value < 0 else GOOD)}</g>'


def _text(words: object, y: int, colour: str = "gray") -> str:
    return f'<text y="{y}" fill="{colour}">{words}</text>'


def _at(x: float, y: float, *parts: str) -> str:
    return f'<g transform="translate({x:g} {y:g})">{"".join(parts)}</g>'
