"""Lays a sitting out in a window, with as large a board as fits."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from ..games.diagram import Diagram
from .board import STONE_STYLES, column_bars, large_board, move_list, small_board, value_bar

if TYPE_CHECKING:
    from ..agents.sitting import Sitting

PANEL_WIDTH, GUTTER = 28, 3
MESSAGE_ROWS = 3  # kept free above the board, so that it doesn't jump
STACKED_ROWS = 6  # for the players and keys, when they go under the board
LISTED_MOVES, LISTED_VALUES = 27, 9
GLUE = "\N{BRAILLE PATTERN BLANK}"  # holds words together until they are wrapped


@dataclass(kw_only=True)
class Scene:
    board: Diagram | None = None
    picture: str = ""  # the game's own text, where there is no board
    cursor: int | None = None
    message: list[Text] = field(default_factory=list)
    panel: list[Text] = field(default_factory=list)  # paragraphs, the most needed first


def scene_of(sitting: "Sitting", *, cursor: int | None, status: str, note: str = "") -> Scene:
    """`status` says whose turn it is, and a `note` takes the place of the news."""
    board, match = sitting.diagram(), sitting.match
    news = note or (sitting.review.words if sitting.review else sitting.news())
    listed = board is None or (board.values and not board.gravity)
    panel = [
        _legal_moves(sitting, cursor) if listed else Text(),
        _players(sitting),
        _keys(sitting),
        _outlook(sitting),
        Text.assemble(("Moves: ", "dim"), match.notation()) if match.seen else Text(),
    ]
    return Scene(
        board=board,
        picture="" if board else sitting.picture(),
        cursor=cursor,
        message=[Text(status, "bold"), Text(news)],
        panel=[paragraph for paragraph in panel if paragraph],
    )


def lay_out(scene: Scene, console: Console) -> Text:
    """The window's lines. The panel goes beside the board or under it, and is the first cut."""
    width, height = console.size

    def wrapped(paragraphs: list[Text], width: int) -> list[Text]:
        return [line for text in paragraphs for line in text.wrap(console, width, overflow="fold")]

    message = wrapped(scene.message, width)
    for board in _boards(scene):
        indent = max(line.cell_len for line in board) + GUTTER
        beside = indent + PANEL_WIDTH <= width
        rows = MESSAGE_ROWS + len(board) + (0 if beside else STACKED_ROWS)
        if indent - GUTTER <= width and rows <= height:
            break
    message += [Text()] * (min(MESSAGE_ROWS, height - len(board)) - len(message))
    if beside:
        panel = wrapped([Text("\n\n").join(scene.panel)], width - indent)
        lines = [*message, *_side_by_side(board, panel, indent)]
    else:
        lines = [*message, *board, *wrapped(scene.panel, width)]
    for line in lines:
        line.truncate(width, overflow="crop")
        line.plain = line.plain.replace(GLUE, " ")
    return Text("\n").join(lines[:height])


def _boards(scene: Scene) -> list[list[Text]]:
    """The ways to draw the position, the largest first."""
    if scene.board is None:
        return [list(Text.from_ansi(scene.picture.expandtabs()).split(allow_blank=True))]
    ways = [large_board(scene.board, scene.cursor), small_board(scene.board, scene.cursor)]
    if scene.board.gravity:
        bars = column_bars(scene.board, large=True), column_bars(scene.board, large=False)
        bare = [] if scene.board.values else ways[-1:]  # a low window keeps no room for bars
        ways = [*(Text("\n").join(pair) for pair in zip(ways, bars, strict=True)), *bare]
    return [list(way.split(allow_blank=True)) for way in ways]


def _side_by_side(left: list[Text], right: list[Text], indent: int) -> list[Text]:
    rows = max(len(left), len(right))
    left, right = ([*lines, *[Text()] * (rows - len(lines))] for lines in (left, right))
    return [
        Text.assemble(one, " " * (indent - one.cell_len), other)
        for one, other in zip(left, right, strict=True)
    ]


def _players(sitting: "Sitting") -> Text:
    lines = []
    for seat in sitting.game.seats:
        style = STONE_STYLES[seat] if sitting.game.lines else "bold"
        mark = f" {sitting.mark(seat)} " if sitting.game.lines else f"{sitting.mark(seat)}:"
        wins = f"  {sitting.wins(seat)}" if len(sitting.players) > 1 else ""
        lines.append(Text.assemble((mark, style), f" {sitting.players[seat].name}", (wins, "bold")))
    if len(sitting.players) > 1 and (draws := sitting.wins(None)):
        lines.append(Text.assemble("    draws  ", (str(draws), "bold")))
    if sitting.opponent:
        lines.append(Text(sitting.opponent.describe_level()))
    return Text("\n").join(lines)


def _outlook(sitting: "Sitting") -> Text:
    if sitting.outlook is None:
        return Text()
    seat, value = sitting.outlook
    return Text.assemble((f"How {sitting.mark(seat)} rates its game\n", "dim"), value_bar(value))


def _keys(sitting: "Sitting") -> Text:
    own = {"space": "pause"} if sitting.watching else {"←→ Enter": "or a number"}
    keys = ({} if sitting.match.over else own) | sitting.commands() | {"q": "quit"}
    # A key and its words stay on one line.
    pairs = [
        Text.assemble((_unbroken(key), "bold"), (_unbroken(f" {words}"), "dim"))
        for key, words in keys.items()
    ]
    return Text("  ").join(pairs)


def _unbroken(words: str) -> str:
    return words.replace(" ", GLUE)


def _legal_moves(sitting: "Sitting", cursor: int | None) -> Text:
    """Those around the cursor, if there are too many. An agent's would show its hand."""
    legal, values = sitting.match.legal(), sitting.values()
    if not legal or (sitting.agents_turn and not sitting.watching):
        return Text()
    room = LISTED_VALUES if values else LISTED_MOVES
    start = legal.index(cursor) // room * room if cursor in legal else 0
    labels = {move: _unbroken(sitting.match.label(move)) for move in legal[start:][:room]}
    heading = "Legal moves" + (f" ({len(labels)} of {len(legal)})" if len(legal) > room else "")
    return Text.assemble((f"{heading}\n", "dim"), move_list(labels, values, cursor))
