"""Games by name."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeAlias

from .arrays import State
from .env import Env, horizon_of
from .errors import InputError, unknown
from .game import Game, Rules
from .in_a_row import connect4, tictactoe
from .kalah import Kalah
from .native import NativeEnv
from .othello import Othello
from .outside import OutsideGame, stand_in
from .random_walk import RandomWalk
from .user_code import names_factory

GAMES: dict[str, Callable[..., Rules]] = {
    "connect4": connect4,
    "tictactoe": tictactoe,
    "kalah": Kalah,
    "othello": Othello,
    "random-walk": RandomWalk,
}
LIBRARIES = ("pettingzoo", "gymnasium")
OTHER_FORMS = ("pettingzoo:ID", "gymnasium:ID", "module:factory")

# A name, a function that returns an environment or rules, or a game that is already built.
AnyGame: TypeAlias = str | Callable[..., Any] | Game


def names_game(name: str) -> bool:
    return name in GAMES or _has_id(name) or names_factory(name)


def check_game_name(name: str) -> None:
    if names_game(name):
        return
    if re.fullmatch(r"[\w/-]+[-_]v\d+", name):
        raise InputError(f"An ID needs its library: gymnasium:{name} or pettingzoo:{name}.")
    raise unknown("game", name, [*GAMES, *OTHER_FORMS])


def may_import(name: str, options: Mapping[str, Any]) -> bool:
    """Whether making this game could run code that its name or its options choose."""
    if _has_id(name):  # Gymnasium imports the module of `module:ID`
        return name.count(":") > 1 or any(":" in str(value) for value in _leaves(options))
    return name not in GAMES


def make_game(game: AnyGame, /, **options: Any) -> Game:
    """A game, such as `make_game("connect4", rows=5)`. One that is built passes through."""
    if isinstance(game, Game):
        if options:
            raise InputError("Options go with a game's name, not with rules already built.")
        return game
    if callable(game):
        named = game if hasattr(game, "__qualname__") else getattr(game, "func", type(game))
        return _outside(f"{named.__module__}:{named.__qualname__}", options, game)
    if hasattr(game, "reset"):
        raise InputError("A batch needs many environments, so give a function that makes one.")
    check_game_name(str(game))
    if game not in GAMES:
        return _outside(game, options)
    known = inspect.signature(GAMES[game]).parameters
    for option in sorted(options.keys() - known.keys()):
        raise unknown(f"{game} option", option, known)
    return GAMES[game](**options)


def make(
    game: AnyGame,
    /,
    *,
    batch: int = 1,
    seed: int = 0,
    horizon: int | None = None,
    **options: Any,
) -> Env:
    """`batch` games, ready to play. `horizon` truncates an episode after that many steps."""
    game = make_game(game, **options)
    if game.template:
        env = game.template.like(batch=batch, seed=seed)
        env.game, env.horizon = game, horizon_of(game, env.horizon if horizon is None else horizon)
        return env
    if isinstance(game, OutsideGame):
        from .outside_env import OutsideEnv

        return OutsideEnv(game, batch=batch, seed=seed, horizon=horizon)
    if not isinstance(game, Rules):
        raise InputError(f"{game.name} has no rules of its own, so give its environment.")
    return NativeEnv(game, batch=batch, seed=seed, horizon=horizon)


def stored_game(stored: State) -> Game:
    """The game of a checkpoint, with nothing imported. A library's is opened once it is played."""
    name, options, spaces = stored["name"], stored["options"], stored.get("spaces")
    if spaces is None:
        if name not in GAMES:
            raise InputError(f"The run plays your own game {name!r}, but has none of its spaces.")
        return make_game(name, **options)
    game = stand_in(name, options, spaces, spaces["twin"] and GAMES[spaces["twin"]]())
    if _has_id(name) and not may_import(name, options):
        game.opener = partial(_open, name, options)
    return game


def _has_id(name: str) -> bool:
    return name.startswith(tuple(f"{library}:" for library in LIBRARIES))


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(part)
    else:
        yield value


def _outside(
    name: str, options: Mapping[str, Any], factory: Callable[..., Any] | None = None
) -> Game:
    from .outside_sources import outside_game  # brings in both libraries

    return outside_game(name, options, factory)


def _open(name: str, options: Mapping[str, Any]) -> Any:
    from .outside_sources import open_by_name

    return open_by_name(name, options)
