"""`load`: an agent from any name that a person may give for one."""

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..games.arrays import State
from ..games.env import Env
from ..games.errors import InputError, unknown, whole_number
from ..games.game import Game, as_text
from ..games.registry import GAMES, make_game, stored_game
from ..games.user_code import import_factory, names_factory
from .agent import Agent
from .builtin import KINDS, builtin_agent, is_builtin, parse_builtin
from .checkpoints import BAD_JSON, Checkpoint, UnreadableCheckpointError
from .manager import Team
from .run_folders import RUNS, newest_run, read_game, read_stored

if TYPE_CHECKING:
    from torch import nn

CHOICES = ("best", "latest")
NAMED_RUNS = ("latest", "champion")
CHAMPION = Path(__file__).with_name("champion")  # a checkpoint


def load(
    agent: str | os.PathLike[str],
    *,
    game: Game | Env | str | None = None,
    seat: int | None = None,
    seed: int = 0,
    checkpoint: Literal["best", "latest"] = "best",
    network: "nn.Module | None" = None,
    search: int = 0,
) -> Agent:
    """A run or checkpoint, `latest`, `champion`, a built-in like `minimax:4`, or `module:factory`.

    A trained agent comes back frozen, for one `seat` or by default for all. `checkpoint` chooses
    within a run folder. `network` is a new copy of your own module, if the run was trained with
    one. With `search`, it looks ahead by at most that many network evaluations a move.
    A factory is called with the game. Stored files never cause an import.
    """
    if not isinstance(agent, str | os.PathLike):
        raise InputError(f"load takes an agent's name or path, not a {type(agent).__name__}.")
    seed, search = whole_number("seed", seed, 0), whole_number("search", search, 0)
    if checkpoint not in CHOICES:
        raise unknown("checkpoint", str(checkpoint), CHOICES)
    rules = make_game(game, **stored_options([agent], game)) if isinstance(game, str) else game
    rules = rules.game if isinstance(rules, Env) else rules
    if not isinstance(rules, Game | None):
        raise InputError(f"game takes a name, or what `make` returns, not a {type(game).__name__}.")

    if isinstance(agent, str) and (is_builtin(agent) or names_factory(agent)):
        if rules is None:
            raise InputError(f"Say which game {agent} is to play, with --game (game= in Python).")
        if network is not None:
            raise InputError(f"{agent} takes no `network`.")
        if search:
            raise InputError(f"Search needs a trained network, which {agent} doesn't have.")
        _seats(rules, seat)
        if is_builtin(agent):
            return builtin_agent(agent, rules, seed)
        return _users(agent, rules)

    path = path_of(agent, rules)
    stored, weights = _read(path, checkpoint)
    from .weights import agents_from  # brings in torch

    try:
        rules = _game_of(path, stored, rules)
        seats = _seats(rules, seat)
        if search:  # it values every seat's turns
            seats = list(rules.seats)
        agents = agents_from(weights, rules, seats, seed=seed, module=network)
        _warn_of_fixed_seats(path, weights, seats)
    except InputError:
        raise
    except BAD_JSON as error:
        fault = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise UnreadableCheckpointError(
            f"The checkpoint in {path} is damaged: {fault:.200}."
        ) from error
    if search:
        from .search import SearchAgent

        return SearchAgent(agents, search)
    return agents[0] if len(agents) == 1 else Team(agents)


def _seats(game: Game, seat: int | None) -> list[int]:
    return list(game.seats) if seat is None else [whole_number("seat", seat, 0, game.seats[-1])]


def _users(name: str, game: Game) -> Agent:
    factory = import_factory(name)
    try:
        with suppress(ValueError):  # a compiled function may have no signature
            signature(factory).bind(game)
    except TypeError:
        raise InputError(f"{name} must take the game as its one argument.") from None
    agent = factory(game)
    if not isinstance(agent, Agent):
        raise InputError(f"{name} must return an Agent, not a {type(agent).__name__}.")
    if not agent.game.same_as(game):
        raise InputError(f"{name} plays {agent.game.describe()}, not {game.describe()}.")
    return agent


def path_of(agent: str | os.PathLike[str], game: Game | None) -> Path:
    """Where a trained AGENT is stored."""
    if agent == "champion":
        return CHAMPION
    return _latest(game) if agent == "latest" else _existing(os.fspath(agent))


def _latest(game: Game | None) -> Path:
    if path := newest_run(game):
        return path
    run = f"run of {game.describe()}" if game else "run"
    raise InputError(f"There is no {run} in {RUNS}/ yet. Make one with `sparring train`.")


def names_a_run(name: str) -> bool:
    """Whether an AGENT is the path of something that exists."""
    reserved = name in NAMED_RUNS or is_builtin(name) or names_factory(name)
    return not reserved and os.path.exists(name)  # noqa: PTH110 - Path's raises for a long name


def check_name(name: str, others: Sequence[str] = ()) -> None:
    """Refuse a mistyped AGENT without loading it. A path may be one on another machine."""
    if is_builtin(name):
        parse_builtin(name)
    elif not (name in NAMED_RUNS or names_factory(name) or os.sep in name):
        _existing(name, others)


def _existing(name: str, others: Sequence[str] = ()) -> Path:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - Path's raises for an unknown user
    if name and os.path.exists(path):  # noqa: PTH110 - Path's raises for a name that is too long
        return path
    runs = [str(run) for run in RUNS.glob("*")]
    if len(path.parts) > 1 and not (runs and path.parts[0] == RUNS.name):
        raise InputError(f"There is no run folder or checkpoint at {name}.")
    forms = [f"{word}:N" if kind.strength else word for word, kind in KINDS.items()]
    raise unknown("agent", name, [*others, *forms, *NAMED_RUNS, *sorted(runs)[-20:]])


def _warn_of_fixed_seats(path: Path, weights: State, seats: list[int]) -> None:
    """Or a solver's moves could be graded as if the run had learned them."""
    from .weights import fixed_seats

    for seat, what in fixed_seats(weights).items():
        if seat in seats:
            logging.getLogger(__name__).warning("In %s, seat %d is %s.", path, seat, what)


def _read(path: Path, choice: str) -> tuple[State, State]:
    """The stored game and weights."""

    def read(checkpoint: Checkpoint, named: bool) -> tuple[State, State]:
        # A checkpoint that is named stands for its own weights.
        part = "best" if choice == "best" and "best" in checkpoint and not named else "weights"
        return checkpoint.read("game"), checkpoint.read(part)

    return read_stored(path, read)


def _game_of(path: Path, stored: State, given: Game | None) -> Game:
    """The game to build the run's agents on. That is their own, even if `given` is its twin."""
    game = stored_game(stored)
    if given is None:
        return game
    if not given.same_as(game):
        raise InputError(f"{path} plays {game.describe()}, not {given.describe()}.")
    if game.made_by and given.made_by:
        then, now = as_text(game.made_by.options), as_text(given.made_by.options)
        if then != now:
            raise InputError(
                f"{path} plays {game.made_by.name} with the options {then}, not {now}."
            )
    if _sizes(given) != _sizes(game):
        raise InputError(f"The spaces of {given.name} have changed since {path} was trained.")
    return given if given.name == game.name else game


def _sizes(game: Game) -> list[tuple[tuple[int, ...], int]]:
    return [(tuple(game.observation_shape(seat)), game.action_count(seat)) for seat in game.seats]


def stored_options(agents: Sequence[str | os.PathLike[str]], name: str) -> Mapping[str, Any]:
    """The options of the first run among `agents` whose game is `name`, if that isn't built in."""
    for agent in [] if name in GAMES else [os.fspath(each) for each in agents]:
        path = newest_run() if agent == "latest" else Path(agent) if names_a_run(agent) else None
        with suppress(*BAD_JSON):  # `load` says what is wrong with it
            if path and (recipe := stored_game(read_game(path)).recipe).name == name:
                return recipe.options
    return {}
