"""An actor: a worker that plays its part of a run's batch, a round of steps at a time."""

import gc
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...agents.manager import MultiAgentManager
from ...agents.scouts import Haul, Scout, brief
from ...games.arrays import Bools, Floats, Ints, State
from ...games.env import Env
from ..arena import Arena
from ..providers import EpisodeParameters

REHEARSED_STEPS = 4


class Order(NamedTuple):
    starts: Mapping[int, tuple[int, EpisodeParameters | None]]  # by game: key and parameters
    guests: Mapping[str, State]  # those that have changed


class Tape(NamedTuple):
    """What happened in each step and game: `[steps, N, seats]`, but `ended` is `[steps, N]`."""

    acting: Bools
    actions: Ints
    rewards: Floats
    terminated: Bools
    ended: Bools


class Report(NamedTuple):
    tape: Tape
    hauls: Sequence[Haul]  # by learner


class Actor:
    """A job for workers. The first task is empty, and later ones are an order and a briefing."""

    def __init__(
        self, manager: MultiAgentManager, env: Env, batches: Sequence[int], steps: int
    ) -> None:
        self._manager, self._env, self._batches, self._steps = manager, env, batches, steps
        self._scouts = [agent for agent in manager.learners if isinstance(agent, Scout)]

    def __call__(self, task: tuple[Any, ...], worker: int) -> Report | None:
        if not task:
            self._get_ready(self._batches[worker])
            return None
        order, news = task
        brief(self._scouts, news)
        for name, state in order.guests.items():
            self._manager.guests[name].set_state(state)
        if order.starts:
            keys, chosen = zip(*order.starts.values(), strict=True)
            games = np.array(list(order.starts))
            self._arena.start(games, np.array(keys, np.uint64), list(filter(None, chosen)))
        return self._play()

    def _get_ready(self, batch: int) -> None:
        """Load the kernels and build the games, before the run's clock starts."""
        stage = self._env.like(batch=1)
        stage.horizon = REHEARSED_STEPS
        self._arena = Arena(self._manager, stage)
        self._arena.start(np.arange(1), stage.episode_keys, [])
        self._play(REHEARSED_STEPS)
        self._arena = Arena(self._manager, self._env.like(batch=batch))
        self._arena.acting()
        gc.freeze()

    def _play(self, most: int | None = None) -> Report:
        """A game that ends waits for the next order, since only the run may start an episode."""
        arena, steps = self._arena, list[tuple[Any, ...]]()
        while len(steps) < (most or self._steps) and not arena.env.done.all():
            acting = arena.acting()
            actions, outcome = arena.move()
            arena.learn(outcome, progress=0)
            steps.append((acting, actions, *outcome))
        tape = Tape(*map(np.stack, zip(*steps, strict=True)))
        return Report(tape, [scout.haul() for scout in self._scouts])
