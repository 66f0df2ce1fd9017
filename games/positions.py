"""Positions with the exact score of every move, and the text files that hold them.

A line is the moves so far, a score for each move or `x` where it is illegal, and the phase:

    4455443 -2 0 1 x 3 0 -1 opening
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .arrays import Array, Bools, Floats, Ints
from .errors import InputError
from .in_a_row import InARow
from .notation import format_moves, parse_moves

PHASES = ("opening", "middle", "end")
# Where each phase starts and the last stops, as shares of the board: in Connect-4, stones.
PHASE_EDGES = np.array([4, 14, 26, 40]) / 42
LARGEST_FILE = 50 * 2**20  # bytes: about a million positions

FIELD = re.compile(r"""[^\s,;|"']+""")
MOVES = re.compile(r"-|[0-9]+(-[0-9]+)*")
SCORE = re.compile(r"[+-]?[0-9]{1,9}(\.0*)?|[xX]")
WORD = re.compile(r"\W*[^\W\d]{2}|(?!-$)\D+$")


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
    try:
        lines = list(_split(game, _read_text(Path(path))))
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
    if len(text) > LARGEST_FILE:
        raise InputError(f"A file of positions may hold at most {LARGEST_FILE // 2**20} MB.")
    return text


def _split(game: InARow, text: str) -> Iterator[_Line]:
    """The lines that hold a position. Titles may precede them, and `#` starts a comment."""
    started = False
    for number, line in enumerate(text.replace("\N{MINUS SIGN}", "-").split("\n"), start=1):
        first, *rest = FIELD.findall(line.partition("#")[0]) or [""]
        if not first or (not started and _is_title(game, first, rest)):
            continue
        started = True
        if not MOVES.fullmatch(first):
            raise InputError(f"line {number}: expected moves, such as 4453, not {first[:60]!r}.")
        actions = parse_moves(game, first)
        if len(actions) == 1 and _are_more_moves(game, rest):
            word = format_moves(game, parse_moves(game, " ".join([first, *rest[:3]])))
            raise InputError(f"line {number}: write the moves as one word, such as {word}.")
        yield _Line(number, actions[: game.longest_game + 1], rest)
    if not started:
        raise InputError("There are no positions in it. A line starts with moves, such as 4453.")


def _is_title(game: InARow, first: str, rest: list[str]) -> bool:
    """Whether the line is words, as `30 hard positions` is, and not moves, even mistyped ones."""
    scored = sum(bool(SCORE.fullmatch(field)) for field in rest) >= game.noop()
    named = any(field.lower().startswith("positions") for field in rest)
    return bool(WORD.match(first)) or (named and not scored)


def _are_more_moves(game: InARow, fields: list[str]) -> bool:
    """Whether the line is `4 4 5 3`, which must not pass for the position `4` and other fields."""
    return len(fields) > 1 and set(fields) <= {str(move + 1) for move in range(game.noop())}


def _replay(game: InARow, lines: list[_Line]) -> Array:
    """The states `[N, 2]` that the lines lead to, all played at once."""
    lengths = np.array([len(line.actions) for line in lines])
    actions = np.full((len(lines), lengths.max()), game.noop())
    actions[np.arange(lengths.max()) < lengths[:, None]] = [
        action for line in lines for action in line.actions
    ]
    states = np.zeros((len(lines), 2), np.uint64)
    possible = np.ones(len(lines), bool)
    for played, column in enumerate(actions.clip(-1, game.noop()).T):
        # An action off the board lands on NoOp, which is illegal while the game goes on.
        masks = game.legal(states)
        possible &= (played >= lengths) | (masks[np.arange(len(lines)), column] & ~masks[:, -1])
        states, _, _ = game.play(states, np.where(possible, column, game.noop()))
    for row in np.flatnonzero(~possible | game.legal(states)[:, -1]):
        try:
            game.position(lines[row].actions)
        except InputError as error:
            raise InputError(f"line {lines[row].number}: {error}") from None
        raise InputError(f"line {lines[row].number}: the game is over, so there is no move left.")
    return states


def _read_scores(game: InARow, line: _Line, legal: list[bool]) -> tuple[list[float], str]:
    """A line's scores, and the name of its phase if it has one."""
    found = next((i for i, f in enumerate(line.rest) if not SCORE.fullmatch(f)), len(line.rest))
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
    return scores, "".join(line.rest[found : found + 1]).lower()
