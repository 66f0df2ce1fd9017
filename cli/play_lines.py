"""Play as lines of text, for pipes, screen readers and terminals that can't redraw."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from rich.text import Text

from ..games.diagram import Diagram
from ..games.errors import IllegalMoveError, InputError
from ..games.notation import unit
from .board import ASCII, move_list, small_board
from .output import notes, results

if TYPE_CHECKING:
    from ..agents.sitting import Sitting

QUIT = ("q", "quit", "exit")
MOST_TRIES, LONGEST_LINE = 1000, 1_000_000  # so that an endless pipe ends the game


def play_in_lines(sketch: Diagram | None, set_up: Callable[[], "Sitting"]) -> None:
    """Shows `sketch` first. The terminal keeps what is typed while the agent loads."""
    if sketch:
        say("\n", small_board(sketch), "\n")
    sitting = set_up()
    if warning := sitting.prepare():
        notes.print(warning, soft_wrap=True)
    _introduce(sitting)
    try:
        _play(sitting, sketch)
    finally:
        if sitting.match.moves and not sitting.match.over:
            say(*ending(sitting))


def ending(sitting: "Sitting") -> list[str]:
    """What is worth keeping of a game."""
    lines = [f"Review: {sitting.review.words}"] if sitting.review else []
    lines.append(f"Moves: {sitting.match.notation()}")
    return [*lines, sitting.result()] if sitting.match.over else lines


def say(*parts: str | Text, end: str = "\n") -> None:
    results.print(Text.assemble(*parts), end=end, soft_wrap=True)


def _play(sitting: "Sitting", shown: Diagram | str | None) -> None:
    while True:
        match = sitting.match
        if sitting.watching or not sitting.agents_turn:
            shown = _show(sitting, shown)
        if sitting.agents_turn:
            sitting.move(sitting.think())
        elif match.over:
            reviewer = sitting.reviewer()
            sitting.review = reviewer() if reviewer else None
            say("\n".join(ending(sitting)))
            if sitting.watching or not (sys.stdin.isatty() and _ask(sitting)):
                return
        elif not _ask(sitting):
            return
        if sitting.wants_advice and not sitting.agents_turn:
            sitting.advice = sitting.advise()
        if (sitting.watching or not sitting.agents_turn) and (news := sitting.news()):
            say(news)


def _introduce(sitting: "Sitting") -> None:
    seats = (f"{sitting.mark(seat)}: {sitting.players[seat].name}." for seat in sitting.game.seats)
    say(" ".join(seats), f" {sitting.opponent.describe_level()}." if sitting.opponent else "")
    if not sitting.watching:
        say(_keys(sitting))


def _keys(sitting: "Sitting") -> str:
    return ", ".join(f"{key} {words}" for key, words in sitting.commands().items()) + ", q quit"


def _show(sitting: "Sitting", shown: Diagram | str | None) -> Diagram | str:
    """The position, unless it is the one `shown` last, and the moves if the board doesn't tell."""
    board = sitting.diagram()
    picture = replace(board, values={}) if board else sitting.picture()
    if picture != shown:
        say("\n", small_board(board) if board else Text.from_ansi(str(picture)), "\n")
    labels = {move: sitting.match.label(move) for move in sitting.match.legal()}
    if labels and (sitting.values() or not (board or sitting.watching)):
        moves = move_list(labels, sitting.values(), None)
        moves.plain = moves.plain.translate(ASCII)
        say("Values:\n" if sitting.values() else "Legal moves: ", moves)
    return picture


def _ask(sitting: "Sitting") -> bool:
    """Takes one move or command. False if the person leaves."""
    match, game = sitting.match, sitting.game
    for _ in range(MOST_TRIES):
        if match.over:
            say(f"{sitting.score()}\n{_keys(sitting)}: ", end="")
        else:
            say(f"{sitting.prompt()} ({unit(game)} 1-{game.noop(match.mover)}, q quits): ", end="")
        if (typed := _typed()) in QUIT:
            return False
        if sitting.obey(typed):
            if not sitting.match.over:
                return True
        elif not match.over:
            try:
                sitting.play(match.read(typed))
                return True
            except IllegalMoveError as error:
                say(str(error))
    raise InputError(f"The last {MOST_TRIES:,} lines of input held no legal move.")


def _typed() -> str:
    try:
        line = sys.stdin.readline(LONGEST_LINE)
    except KeyboardInterrupt:
        say()  # or what follows would start in the middle of the prompt's line
        raise
    typed = line.removeprefix("\N{BYTE ORDER MARK}").strip().lower()
    if not (line and sys.stdin.isatty() and sys.stdout.isatty()):
        say(typed[:20] if typed.isprintable() else "")  # in place of the terminal's echo
    if len(line) == LONGEST_LINE:
        raise InputError(f"A line of input may have at most {LONGEST_LINE - 1:,} characters.")
    return typed if line else QUIT[0]
