"""Single episodes, written down in full so that `check` can play them again and compare."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .arrays import Array, Bools, Floats, Ints, Keys
from .env import Env
from .errors import ContractError, IllegalMoveError
from .game import Rules, Symmetry
from .keys import choose, fold
from .native import check_shapes
from .outside_env import OutsideEnv


class View(NamedTuple):
    observation: Array
    mask: Bools


class Step(NamedTuple):
    views: dict[int, View]  # of the seats to move
    actions: Ints  # [seats]
    rewards: Floats  # [seats]
    terminated: Bools  # [seats]


@dataclass
class Episode:
    key: Keys  # [1]
    steps: list[Step] = field(default_factory=list)
    states: list[Array] = field(default_factory=list)  # of a native game, with the final one
    finished: bool = False
    cut: bool = False  # by the horizon
    waited: int | None = None  # a seat of a parallel game that had an empty mask

    def actions(self) -> list[int]:
        return [int(step.actions[seat]) for step in self.steps for seat in step.views]

    def opening(self) -> Self:
        return replace(self, steps=self.steps[:1])

    def turned(self, symmetry: Symmetry) -> Self:
        def turn(view: View) -> View:
            entries = view.observation.ravel()[symmetry.observation]
            return View(entries.reshape(view.observation.shape), view.mask[symmetry.actions])

        inverse = np.argsort(symmetry.actions)
        steps = [
            step._replace(
                views={seat: turn(view) for seat, view in step.views.items()},
                actions=inverse[step.actions],
            )
            for step in self.steps
        ]
        return replace(self, steps=steps)


def play(env: Env, episode: Episode, tried: set[tuple[int, int]]) -> Iterator[ContractError]:
    """Fill in `episode` at random, with actions never `tried` first. Raises what ends it."""
    game = env.game
    env.reset(keys=episode.key)
    while True:
        yield from _position_faults(env, episode)
        if env.done[0]:
            break
        views, actions = _views(env), np.array([game.noop(seat) for seat in env.seats])
        for seat, view in views.items():
            new = [each for each in np.flatnonzero(view.mask).tolist() if (seat, each) not in tried]
            actions[seat] = new[0] if new else choose(view.mask[None], fold(env.keys(), seat))[0]
            tried.add((seat, int(actions[seat])))
        try:
            outcome = env.step(actions[None])
        except ContractError:
            raise
        except Exception as error:
            moves = " and ".join(f"{actions[seat]} of {game.seat_names[seat]}" for seat in views)
            raise ContractError(
                "moves", f"The legal move {moves} raises {type(error).__name__}: {error}"
            ) from error
        if outcome.rewards.shape != (1, len(env.seats)) or not np.isfinite(outcome.rewards).all():
            raise ContractError(
                "rewards", f"Each seat needs one finite reward, not {outcome.rewards.tolist()}."
            )
        episode.steps.append(Step(views, actions, outcome.rewards[0], outcome.terminated[0]))
    episode.finished = True
    episode.cut = len(episode.steps) == env.horizon and not episode.steps[-1].terminated.all()


def replay(
    env: Env,
    episode: Episode,
    between: Callable[[], None] | None = None,
    *,
    key: Keys | None = None,
    options: Mapping[str, Any] | None = None,
) -> Episode:
    """The same moves, for as long as they are legal. `between` is called before each."""
    again = Episode(episode.key if key is None else key)
    env.reset(keys=again.key, options=[options or {}])
    for step in episode.steps:
        if between:
            between()
        views = _views(env)
        try:
            rewards, terminated, _ = env.step(step.actions[None])
        except IllegalMoveError:
            again.steps.append(step._replace(views=views))
            break
        again.steps.append(Step(views, step.actions, rewards[0], terminated[0]))
    return again


def difference(first: Episode, second: Episode) -> str | None:
    """In words, where two episodes of the same moves first part."""
    for number, (one, other) in enumerate(zip(first.steps, second.steps, strict=False)):
        where = f"after {number} step{'s' * (number != 1)}"
        if one.views.keys() != other.views.keys():
            return f"other seats to move {where}"
        for seat, view in one.views.items():
            for name, array, its in zip(View._fields, view, other.views[seat], strict=True):
                if not np.array_equal(array, its, equal_nan=True):
                    return f"another {name} {where}"
        if not np.allclose(one.rewards, other.rewards):
            return f"other rewards on step {number + 1}"
        if (one.terminated != other.terminated).any():
            return f"another ending on step {number + 1}"
    return None


def _views(env: Env) -> dict[int, View]:
    seats = np.flatnonzero(env.acting()[0]).tolist()
    return {seat: View(env.observe(seat)[0], env.masks(seat)[0]) for seat in seats}


def _position_faults(env: Env, episode: Episode) -> Iterator[ContractError]:
    game = env.game
    if isinstance(game, Rules):
        check_shapes(game, env.states())
        episode.states.append(env.states()[0].copy())
    if isinstance(env, OutsideEnv) and env.empty_masks[0].any() and not env.done[0]:
        episode.waited = int(env.empty_masks[0].argmax())
    acting = np.flatnonzero(env.acting()[0]).tolist()
    if not (acting or env.done[0]):
        raise ContractError("masks", "NoOp is legal for the mover, and yet the game goes on.")
    for seat in acting:
        if not env.masks(seat)[0, :-1].any():
            name = game.seat_names[seat]
            raise ContractError("masks", f"The mask of {name} is empty, and yet it is to move.")
    for seat in acting or env.seats:
        try:
            if not isinstance(env, OutsideEnv):
                _check_observation(env, seat)
            elif (observation := env.own_observation(0, seat)) is not None:
                env.game.layouts[seat].check(observation)
        except ContractError as fault:
            yield fault


def _check_observation(env: Env, seat: int) -> None:
    observation, shape = env.observe(seat)[0], tuple(env.game.observation_shape(seat))
    if observation.shape != shape:
        fault = f"its shape is {observation.shape}, not {shape}"
    else:
        low, high = env.game.observation_bounds(seat) or (-np.inf, np.inf)
        fits = np.isfinite(observation) & (low <= observation) & (observation <= high)
        if fits.all():
            return
        fault = f"it holds {observation[~fits][0]}"
    raise ContractError("observations", f"The observation is outside its space: {fault}.")
