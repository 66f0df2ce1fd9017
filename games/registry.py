"""Games by name."""

import inspect
from collections.abc import Callable
from typing import Any

from .env import Env
from .errors import InputError, unknown
from .game import Rules
from .in_a_row import connect4, tictactoe
from .native import NativeEnv

GAMES: dict[str, Callable[..., Rules]] = {"connect4": connect4, "tictactoe": tictactoe}


def make_game(game: str | Rules, /, **options: Any) -> Rules:
    """The rules of a game, such as `make_game("connect4", rows=5)`. Rules pass through."""
    if isinstance(game, Rules):
        if options:
            raise InputError("Options go with a game's name, not with rules already built.")
        return game
    if str(game) not in GAMES:
        raise unknown("game", str(game), GAMES)
    known = inspect.signature(GAMES[game]).parameters
    for option in sorted(options.keys() - known.keys()):
        raise unknown(f"{game} option", option, known)
    return GAMES[game](**options)


def make(
    game: str | Rules,
    /,
    *,
    batch: int = 1,
    seed: int = 0,
    horizon: int | None = None,
    **options: Any,
) -> Env:
    """`batch` games, ready to play. `horizon` truncates an episode after that many steps."""
    return NativeEnv(make_game(game, **options), batch=batch, seed=seed, horizon=horizon)
