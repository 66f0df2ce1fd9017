"""Moves as people type and read them: columns or cells, counted from 1."""

import re
from collections.abc import Iterable

from .errors import InputError
from .game import Game

LARGEST_DIGIT = 9


def parse_moves(game: Game, text: str) -> list[int]:
    """Actions, counted from 0, from text such as `4453`, `4 4 5 3` or `12-3-10`.

    A game with more than nine moves needs the separators. `-` alone is the first position.
    """
    if not re.fullmatch(r"[0-9\s,.-]*", text):
        raise InputError(f"Moves are numbers counted from 1, such as 4453, not {text[:60]!r}.")
    number = r"\d" if _single_digits(game) else r"\d{1,9}"
    return [int(move) - 1 for move in re.findall(number, text)]


def format_moves(game: Game, actions: Iterable[int]) -> str:
    """One word that `parse_moves` reads back."""
    separator = "" if _single_digits(game) else "-"
    return separator.join(str(action + 1) for action in actions) or "-"


def unit(game: Game) -> str:
    """What people call a move of this game."""
    return getattr(game, "unit", "move")


def move_name(game: Game, action: int) -> str:
    """The game's own word for a move, such as `d3`, or else nothing."""
    return str(game.move_name(action)) if hasattr(game, "move_name") else ""


def move_label(game: Game, action: int) -> str:
    """Such as `4`, or `20 (d3)`."""
    name = move_name(game, action)
    return f"{action + 1} ({name})" if name else str(action + 1)


def _single_digits(game: Game) -> bool:
    return all(game.noop(seat) <= LARGEST_DIGIT for seat in game.seats)
