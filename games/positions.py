"""Positions with the exact score of every move, and the text files that hold them.

A line is the moves so far, a score for each move or `x` where it is illegal, and the phase:

    4455443 -2 0 1 x 3 0 -1 opening
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .arrays import Array, Bools, Floats, Ints
from .errors import InputError
from .in_a_row import InARow
from .notation import format_moves, parse_moves
from .paths import as_path

PHASES = ("opening", "middle", "end")
# Where each phase starts and the last stops, as shares of the board: in Connect-4, stones.
PHASE_EDGES = np.array([4, 14, 26, 40]) / 42
LARGEST_FILE, MOST_LINES = 50 * 2**20, 2_000_000  # 50 MB hold about a million scored positions
LONGEST_LINE = 10_000  # characters

FIELD = re.compile(r"""[^\s,;|"'`]+""")
CELL_BORDER = re.compile(r"[,;|\t]")
MOVES = re.compile(r"(-|[0-9]+(?:-[0-9]+)*+)(?:\.0+)?")
SCORE = re.compile(r"[+-]?[0-9]{1,9}(\.0*)?|[xX]")
WORD = re.compile(r"\W*[^\W\d]{2}|(?!-$)\D+$")
# What a spreadsheet makes of moves that it takes for a number: "44,733,556", 4.4E+20, or zeros
# after the first 15 digits.
GROUPED = re.compile(r"""\s*("\d{1,3}(,\d{3})+"|"?\d{1,3}([.'\xa0\u202f]\d{3})+\b)""")
ROUNDED = re.compile(r"""\s*"?(\d[.,]\d+[eE]\+\d|\d{15}0+\b)""")


@dataclass(frozen=True, kw_only=True, eq=False)
class Positions:
    """Unfinished positions of one game. A move is right if its score has the best one's sign."""

    game: InARow
    moves: Sequence[str]  # [N]: as people write them
    states: Array  # [N, 2]
    scores: Floats  # [N, actions]: NaN where the move is illegal, or not yet scored
    phases: Array  # [N] of text

    def __len__(self) -> int:
        return len(self.states)

    @cached_property
    def masks(self) -> Bools:
        return self.game.legal(self.states)

    @cached_property
    def seats(self) -> Ints:
        return self.game.mover(self.states)

    @cached_property
    def right(self) -> Bools:
        """`[N, actions]`: the moves that perfect play approves."""
        return right_moves(self.scores)

    def lines(self) -> Iterator[str]:
        return map(format_line, self.moves, self.scores, self.phases)


def right_moves(scores: Floats) -> Bools:
    right: Bools = np.sign(scores) == np.sign(np.nanmax(scores, axis=-1, keepdims=True))
    return right


def phase_edges(game: InARow) -> Ints:
    """The stones on the board at which each phase starts, and at which the last stops."""
    edges: Ints = np.rint(PHASE_EDGES * game.longest_game).astype(np.int64)
    return edges


def phases_of(game: InARow, states: Array) -> Array:
    stones = np.bitwise_count(states).sum(axis=1)
    phases: Array = np.array(PHASES)[np.digitize(stones, phase_edges(game)[1:-1])]
    return phases


def format_line(moves: str, scores: Floats, phase: str) -> str:
    fields = ("x" if np.isnan(score) else str(int(score)) for score in scores[:-1].tolist())
    return f"{moves} {' '.join(fields)} {phase}"


def write_positions(positions: Positions, path: str | Path) -> None:
    Path(path).write_text("".join(f"{line}\n" for line in positions.lines()), encoding="utf-8")


def one_position(game: InARow, moves: str) -> Positions:
    """The position after moves as people type them, not yet scored."""
    actions = parse_moves(game, moves)
    states = game.position(actions)[None]
    scores = np.full((1, game.action_count()), np.nan, np.float32)
    moves, phases = format_moves(game, actions), phases_of(game, states)
    return Positions(game=game, moves=[moves], states=states, scores=scores, phases=phases)


class _Line(NamedTuple):
    number: int
    actions: list[int]
    rest: list[str]  # the fields after the moves


def read_positions(game: InARow, path: str | PathLike[str], *, scored: bool = True) -> Positions:
    """All the positions of a file, once every line is known to be possible.

    With `scored=False`, whatever follows the moves is ignored.
    """
    path = as_path("The file of positions", path)
    try:
        lines = list(_split(game, _read_text(path)))
        states = _replay(game, lines)
        masks, phases = game.legal(states), phases_of(game, states).tolist()
        scores = np.full(masks.shape, np.nan, np.float32)
        for row, line in enumerate(lines if scored else ()):
            scores[row, :-1], label = _read_scores(game, line, masks[row, :-1].tolist())
            phases[row] = label or phases[row]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    moves = [format_moves(game, line.actions) for line in lines]
    return Positions(
        game=game, moves=moves, states=states, scores=scores, phases=np.array(phases, object)
    )


def _read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError("This is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > LARGEST_FILE or text.count("\n") > MOST_LINES:
        raise InputError(
            f"A file of positions may hold at most {LARGEST_FILE // 2**20} MB, "
            f"in {MOST_LINES:,} lines."
        )
    return text


def _split(game: InARow, text: str) -> Iterator[_Line]:
    """The lines that hold a position. Titles may precede them, and `#` starts a comment."""
    started = False
    headings: list[str] = []
    for number, whole in enumerate(text.replace("\N{MINUS SIGN}", "-").split("\n"), start=1):
        if len(whole) > LONGEST_LINE:
            raise InputError(f"line {number}: a line may hold at most {LONGEST_LINE:,} characters.")
        line = _from_the_moves(whole.partition("#")[0], headings)
        first, *rest = FIELD.findall(line) or [""]
        if first and not started and _is_title(game, first, rest):
            cells = [cell.strip(" \"'").lower() for cell in CELL_BORDER.split(whole)]
            headings = cells if "moves" in cells else headings
        elif first:
            started = True
            try:
                yield _Line(number, _actions(game, line, first, rest), rest)
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
    if not started:
        raise InputError("There are no positions in it. A line starts with moves, such as 4453.")


def _from_the_moves(line: str, headings: list[str]) -> str:
    """A table's row without the columns before the one headed `moves`, such as row numbers."""
    if not headings or headings[0] == "moves" or len(CELL_BORDER.split(line)) != len(headings):
        return line
    return CELL_BORDER.split(line, maxsplit=headings.index("moves"))[-1]


def _is_title(game: InARow, first: str, rest: list[str]) -> bool:
    """Whether the line is words, as `30 hard positions` is, and not moves, even mistyped ones."""
    numbers = [field for field in rest if SCORE.fullmatch(field)]
    counting = [str(number) for number in range(game.action_count())]
    if len(numbers) >= game.noop() and numbers not in (counting[1:], counting[:-1]):
        return False
    return bool(WORD.match(first)) or any(it.lower().startswith("positions") for it in rest)


def _actions(game: InARow, line: str, first: str, rest: list[str]) -> list[int]:
    if GROUPED.match(line) or ROUNDED.match(line):
        raise InputError("a spreadsheet took the moves for a number. Format that column as text.")
    if not (moves := MOVES.fullmatch(first)):
        raise InputError(f"expected moves, such as 4453, not {first[:60]!r}.")
    actions = parse_moves(game, moves[1])
    if len(actions) == 1 and _are_more_moves(game, rest):
        word = format_moves(game, [*actions, *(int(it) - 1 for it in rest[:3] if it.isdecimal())])
        raise InputError(f"write the moves as one word, such as {word}.")
    return actions[: game.longest_game + 1]


def _are_more_moves(game: InARow, fields: list[str]) -> bool:
    """Whether the line is `4 4 5 3`, which must not pass for the position `4` and other fields."""
    moves, count = {str(move + 1) for move in range(game.noop())}, len(_numbers(fields))
    return count > 1 and fields[0] in moves and (count != game.noop() or set(fields) <= moves)


def _numbers(fields: list[str]) -> list[str]:
    """The fields at the start that could be scores."""
    return list(takewhile(SCORE.fullmatch, fields))


def _replay(game: InARow, lines: list[_Line]) -> Array:
    """The states `[N, 2]` that the lines lead to, all played at once."""
    lengths = np.array([len(line.actions) for line in lines])
    actions = np.full((len(lines), lengths.max()), game.noop(), np.int8)
    every = np.fromiter((action for line in lines for action in line.actions), np.int32)
    actions[np.arange(lengths.max()) < lengths[:, None]] = every.clip(-1, game.noop())
    states = np.zeros((len(lines), 2), np.uint64)
    possible = np.ones(len(lines), bool)
    for played, column in enumerate(actions.T):
        # An action off the board lands on NoOp, which is illegal while the game goes on.
        masks = game.legal(states)
        possible &= (played >= lengths) | (masks[np.arange(len(lines)), column] & ~masks[:, -1])
        states, _, _ = game.play(states, np.where(possible, column, np.int64(game.noop())))
    for row in np.flatnonzero(~possible | game.legal(states)[:, -1]):
        try:
            game.position(lines[row].actions)
        except InputError as error:
            raise InputError(f"line {lines[row].number}: {error}") from None
        raise InputError(f"line {lines[row].number}: the game is over, so there is no move left.")
    return states


def _read_scores(game: InARow, line: _Line, legal: list[bool]) -> tuple[list[float], str]:
    """A line's scores, and the name of its phase if it has one."""
    found = len(_numbers(line.rest))
    if found != len(legal):
        raise InputError(
            f"line {line.number}: expected {len(legal)} scores after the moves, not {found}. "
            "`sparring solve --positions` writes them."
        )
    scores = [np.nan if field in "xX" else float(field) for field in line.rest[:found]]
    for move, (score, allowed) in enumerate(zip(scores, legal, strict=True), start=1):
        if allowed == (score is np.nan) or abs(score) > game.longest_game:
            wanted = "a possible score" if allowed else "x, as it is full"
            raise InputError(
                f"line {line.number}: {game.unit} {move} needs {wanted}, not {line.rest[move - 1]}."
            )
    phase = "".join(line.rest[found : found + 1]).lower()
    if not phase.isprintable():
        raise InputError(f"line {line.number}: a phase must be a plain word, not {phase[:60]!r}.")
    return scores, phase
