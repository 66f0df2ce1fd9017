"""From a PettingZoo ID, a Gymnasium ID or a user's factory to a game."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from pettingzoo.env_registry.exceptions import PettingZooRegistryError

from .classics import CLASSICS, Classic
from .env import Env
from .errors import InputError, unknown
from .game import Game, Recipe, Rules, Symmetry, Traits, check_trait
from .outside import OutsideGame
from .outside_drivers import Driver, driver_of
from .spaces import MASK, Layout
from .user_code import import_factory, import_users

STEPS_A_SEAT = 1000  # the horizon of a game that states no limit of its own
TRAITS, ALIKE = "traits", "seats_alike"
LIMIT = "_max_episode_steps"  # of Gymnasium's TimeLimit
PACKAGES = {"pygame": "pygame-ce", "pyspiel": "open_spiel", "Box2D": "box2d", "ale_py": "ale-py"}


def outside_game(
    name: str, options: Mapping[str, Any], factory: Callable[..., Any] | None = None
) -> Game:
    """This runs the code that `name` stands for. The option `traits` isn't passed on to it."""
    opener = _opener(name, options, factory)
    made = opener()
    if isinstance(made, Rules | Env):
        return _native(made, Recipe(name, options))
    with _refusing(name, "Reading its spaces"):
        driver = driver_of(made)
        layouts = [Layout.of(driver.observation_space(seat)) for seat in driver.seats.values()]
    with _refusing(name, "Starting it with `reset(seed=0, options=None)`"):
        masked = _masked(driver)

    metadata = getattr(driver.env, "metadata", {})
    classic = _classic(name, driver)
    declared = (
        classic.traits | _mapping(metadata.get(TRAITS, {})) | _mapping(options.get(TRAITS, {}))
    )
    traits = Traits(players=len(layouts), turn_order=driver.turn_order)  # type: ignore[arg-type]
    twin = classic.twin() if classic.twin else None
    time_limit = _time_limit(driver.env)
    game = OutsideGame(
        name,
        options,
        traits=_with_declared(traits, declared),
        seat_names=list(map(str, driver.agents)),
        layouts=layouts,
        moves=driver.moves,
        masked=masked,
        opener=opener,
        seats_alike=declared.get(ALIKE, False),
        twin=twin,
        time_limit=time_limit,
        horizon=None if time_limit or classic.always_ends else STEPS_A_SEAT * len(layouts),
    )
    known = classic.symmetries(layouts[0].shape) if classic.symmetries else ()
    game.symmetries = _symmetries(
        game, twin.symmetries if twin else metadata.get("symmetries", known)
    )
    game.spare_drivers.append(driver)
    return game


def open_by_name(name: str, options: Mapping[str, Any]) -> Any:
    return _opener(name, options, None)()


@contextmanager
def _refusing(name: str, attempt: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name} can't be played. {error}") from None
    except Exception as error:
        raise InputError(
            f"{name} can't be played. {attempt} raises {type(error).__name__}: {error!s:.200}"
        ) from error


def _opener(
    name: str, options: Mapping[str, Any], factory: Callable[..., Any] | None
) -> Callable[[], Any]:
    library, _, identifier = name.partition(":")
    if factory is None:
        finders = {"pettingzoo": _pettingzoo_factory, "gymnasium": _gymnasium_factory}
        factory = finders[library](identifier) if library in finders else import_factory(name)
    passed_on = {key: value for key, value in options.items() if key != TRAITS}
    return partial(_open, name, factory, passed_on)


def _pettingzoo_factory(identifier: str) -> Callable[..., Any]:
    for kind in "parallel", "aec":  # a game that is both has simultaneous moves
        try:
            return partial(pettingzoo.make, kind, pettingzoo.spec(kind, identifier))
        except PettingZooRegistryError:
            continue
    known = {*pettingzoo.aec_registry, *pettingzoo.parallel_registry}
    raise _unknown_id("PettingZoo game", identifier, sorted(known), "classic/connect_four-v3")


def _gymnasium_factory(identifier: str) -> Callable[..., Any]:
    module, _, identifier = identifier.rpartition(":")
    if module:  # which registers the ID
        import_users(module, f"{module}:{identifier}")
    specs = sorted(gymnasium.registry.values(), key=lambda spec: spec.version or 0)
    known = {spec.id.rpartition("-v")[0]: spec for spec in specs} | gymnasium.registry
    if not identifier or identifier not in known:
        newest = [spec.id for spec in specs if known.get(spec.id.rpartition("-v")[0], spec) is spec]
        raise _unknown_id("Gymnasium environment", identifier, newest, "CartPole-v1")
    return partial(gymnasium.make, known[identifier], disable_env_checker=True)


def _unknown_id(kind: str, identifier: str, known: list[str], example: str) -> InputError:
    error = unknown(kind, identifier, known)
    if "Did you mean" in str(error):
        return error
    return InputError(f"Unknown {kind} {identifier!r}. An ID looks like {example}.")


def _open(name: str, factory: Callable[..., Any], options: Mapping[str, Any]) -> Any:
    try:
        return factory(**options)
    except InputError:
        raise
    except Exception as error:
        if missing := _missing_package(error):
            raise InputError(f"{name} needs a package that isn't installed: {missing}") from error
        said = str(error).partition(" was raised from")[0].strip().rstrip(".")
        if typo := re.search(r"unexpected keyword argument '(.*?)'", said):
            raise _unknown_option(name, typo[1], factory) from error
        given = ", ".join(f"{key}={value!r:.40}" for key, value in options.items())
        raise InputError(
            f"{name} can't be made with {given or 'no options'}: "
            f"{type(error).__name__}: {said:.200}."
        ) from error


def _missing_package(error: BaseException | None) -> str | None:
    """How to install what was missing, if that lies behind `error`."""
    while error is not None:
        if isinstance(error, gymnasium.error.DependencyNotInstalled):
            return str(error)
        if isinstance(error, ModuleNotFoundError) and error.name:
            module = error.name.partition(".")[0]
            return f"pip install {PACKAGES.get(module, module)}"
        error = error.__cause__ or error.__context__
    return None


def _unknown_option(name: str, option: str, factory: Callable[..., Any]) -> InputError:
    parameters = inspect.signature(factory).parameters.values()
    if any(each.kind is each.VAR_KEYWORD for each in parameters):  # it passes them to the game
        parameters = inspect.signature(type(factory().unwrapped).__init__).parameters.values()
    known = [each.name for each in parameters if each.name != "self"]
    return unknown(f"{name} option", option, [*known, TRAITS])


def _native(made: Rules | Env, recipe: Recipe) -> Game:
    game = copy(made.game if isinstance(made, Env) else made)
    if TRAITS in recipe.options:
        raise InputError(f"{recipe.name} is a native game, whose traits are in its class.")
    for needed in "name", "traits", "seat_names", "state_shape", "state_dtype":
        if not hasattr(game, needed):
            raise InputError(f"{recipe.name} gives a game that has no `{needed}`.")
    if isinstance(game, Rules):
        if not hasattr(game, "longest_game"):
            raise InputError(f"{recipe.name} gives a game that has no `longest_game`.")
        game.horizon = game.horizon or max(game.longest_game, STEPS_A_SEAT * len(game.seats))
    game.made_by = recipe
    if isinstance(made, Env):
        game.template = made
    return game


def _classic(name: str, driver: Driver) -> Classic:
    """Only for PettingZoo's own game as it comes, since any wrapper could change what is true."""
    env = driver.env.unwrapped if name.startswith("pettingzoo:classic/") else driver.env
    is_own = type(env).__module__.startswith("pettingzoo.classic.")
    return CLASSICS.get(env.metadata["name"] if is_own else "", Classic({}, always_ends=False))


def _masked(driver: Driver) -> list[bool]:
    """Whether each seat gets masks. One that waits may be shown none, so it is like the movers."""
    movers = driver.reset(0, None).movers
    given = {seat: driver.view(seat)[1] is not None for seat in movers}
    spaces = [driver.observation_space(seat) for seat in driver.seats.values()]
    in_space = [MASK in getattr(space, "keys", tuple)() for space in spaces]
    in_info = any(has and not in_space[seat] for seat, has in given.items())
    return [given.get(seat, has or in_info) for seat, has in enumerate(in_space)]


def _time_limit(env: Any) -> int | None:
    """In steps of ours. A cycle of an AEC game has one for each seat."""
    if limit := getattr(getattr(env, "spec", None), "max_episode_steps", None):
        return int(limit)
    if isinstance(env, gymnasium.Env):
        return env.get_wrapper_attr(LIMIT) if env.has_wrapper_attr(LIMIT) else None
    cycles = getattr(env.unwrapped, "max_cycles", None)
    if not isinstance(cycles, int) or cycles < 1:
        return None
    return cycles * (len(env.possible_agents) if isinstance(env, pettingzoo.AECEnv) else 1)


def _mapping(declared: Any) -> dict[str, Any]:
    if not isinstance(declared, Mapping):
        raise InputError(f"traits takes keys with values, such as zero_sum, not {declared!r:.40}.")
    return dict(declared)


def _with_declared(traits: Traits, declared: Mapping[str, Any]) -> Traits:
    known = [*vars(traits).keys() - {"players"}, ALIKE]
    for trait in declared.keys() - set(known):
        raise unknown("trait", trait, sorted(known))
    check_trait(ALIKE, declared.get(ALIKE, False))
    return replace(traits, **{trait: declared[trait] for trait in declared.keys() - {ALIKE}})


def _symmetries(game: OutsideGame, declared: Any) -> tuple[Symmetry, ...]:
    """A game's own symmetries know nothing of NoOp."""
    sizes = [int(np.prod(game.observation_shape())), game.action_count()]
    symmetries = []
    for entries, actions in declared:
        actions = np.append(actions, game.noop()) if np.size(actions) == game.noop() else actions
        symmetry = Symmetry(np.ravel(entries).astype(np.int64), np.ravel(actions).astype(np.int64))
        orders = zip(symmetry, sizes, strict=True)
        if not (game.same_spaces and all(sorted(it) == [*range(size)] for it, size in orders)):
            raise InputError(
                f"A symmetry of {game.name} must reorder the {sizes[0]} inputs and the "
                f"{game.noop()} actions that every seat has."
            )
        symmetries.append(symmetry)
    return tuple(symmetries)
