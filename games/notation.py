"""Moves as people type and read them: columns or cells, counted from 1."""

import re
from collections.abc import Iterable

from .errors import InputError, check_type
from .game import Game

LARGEST_DIGIT = 9
MOST_DIGITS = 5  # of one move, as no game has 100,000


def parse_moves(game: Game, text: str) -> list[int]:
    """Actions, counted from 0, from text such as `4453`, `4 4 5 3` or `12-3-10`.

    A game with more than nine moves needs the separators. `-` alone is the first position.
    """
    check_type("Moves", text, str, "text, such as '4453'")
    if not re.fullmatch(r"[0-9\s,.-]*", text):
        raise InputError(f"Moves are numbers counted from 1, such as 4453, not {text[:60]!r}.")
    numbers = re.findall("[0-9]" if _single_digits(game) else "[0-9]+", text)
    if any(len(number) > MOST_DIGITS for number in numbers):
        raise InputError(f"Separate this game's moves, as in 12-3-10, not {text[:60]!r}.")
    return [int(number) - 1 for number in numbers]


def format_moves(game: Game, actions: Iterable[int]) -> str:
    """One word that `parse_moves` reads back."""
    separator = "" if _single_digits(game) else "-"
    return separator.join(str(action + 1) for action in actions) or "-"


def unit(game: Game) -> str:
    """What people call a move of this game."""
    return getattr(game, "unit", "move")


def _single_digits(game: Game) -> bool:
    return all(game.noop(seat) <= LARGEST_DIGIT for seat in game.seats)
