"""Finished episodes, and what can be had by putting them through the run loop again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from ..agents.agent import Choices, LearningAgent, Turns
from ..agents.manager import MultiAgentManager
from ..agents.trajectories import Trajectories
from ..games.arrays import Array, Bools
from ..games.env import Env
from .context import Context
from .hooks import AnyHook, BatchHook
from .loop import run
from .providers import EpisodeParameters, Provider
from .records import Episodes, PlayedStep, Starts, Step
from .stops import StopAfterNEpisodes


@dataclass(frozen=True, slots=True)
class Played:
    index: int
    worker: int
    actions: tuple[int, ...]  # every real move in the order of play, the opening included
    returns: tuple[float, ...]  # by seat
    seconds: float = field(default=0.0, compare=False)


def show_to_hooks(
    played: Sequence[Played],
    manager: MultiAgentManager,
    env: Env,
    provider: Provider | None,
    hooks: Sequence[AnyHook],
) -> None:
    """Take `hooks` through every stage of each episode in turn, as its worker saw them."""
    if hooks:
        watchers = [_AsItHappened(hook, played, manager) for hook in hooks]
        _Script(env, played).perform(env.like(batch=1), provider, watchers, train=False)


def transitions(played: Sequence[Played], env: Env, provider: Provider | None) -> dict[str, Array]:
    """Columns with a row for each move, by episode and then in the order of play."""
    script = _Script(env, played)
    script.perform(env.like(batch=min(env.batch, len(played))), provider, [], train=True)
    columns = {
        name: np.concatenate([piece[name] for piece in script.pieces]) for name in script.pieces[0]
    }
    order = np.argsort(columns["episode"], kind="stable")
    return {name: column[order] for name, column in columns.items()}


class _Script(LearningAgent, BatchHook):
    """Plays the recorded moves for every seat. As a learner, it gets their transitions."""

    def __init__(self, env: Env, played: Sequence[Played]) -> None:
        super().__init__(env)
        self._actions = np.fromiter(chain.from_iterable(each.actions for each in played), np.int64)
        lengths = np.array([len(each.actions) for each in played])
        self._next = np.cumsum(lengths) - lengths  # each episode's place in `_actions`
        self.pieces: list[dict[str, Array]] = []

    def perform(
        self, env: Env, provider: Provider | None, hooks: Sequence[AnyHook], *, train: bool
    ) -> None:
        manager = MultiAgentManager([self for _ in env.seats])
        stop = StopAfterNEpisodes(len(self._next))
        run(manager, env, stop, self, *hooks, provider=provider and _Setting(provider), train=train)

    def pre_act(self, context: Context, step: Step) -> None:
        self._step = step

    def act(self, turns: Turns) -> Choices:
        # The manager asks the seats in order, and for each seat the games in order.
        episodes = self._step.episode[self._step.acting[:, turns.seat]]
        self._next[episodes] += 1
        return Choices(self._actions[self._next[episodes] - 1])

    def remember(self, trajectories: Trajectories, own: Bools) -> None:
        noops = np.array([self.game.noop(seat) for seat in self.game.seats])
        moves = trajectories.actions != noops[trajectories.seats]  # not a truncation's last row
        seats, states = trajectories.seats[moves], trajectories.states[moves]
        self.pieces.append(
            {
                "episode": self._step.episode[trajectories.games[moves]],
                "seat": seats,
                "state": self.game.observe(states),
                "mask": trajectories.masks[moves],
                "action": trajectories.actions[moves],
                "reward": trajectories.rewards[moves],
                "terminal": trajectories.terminal[moves],
            }
        )

    def learn(self, moves: int, progress: float) -> None: ...


class _Setting(Provider):
    """Of a provider's parameters, those that the recorded moves don't already hold."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider

    def parameters(self, episode: int) -> EpisodeParameters:
        return replace(self._provider.parameters(episode), opening=(), guests={})


class _AsItHappened(BatchHook):
    """Shows a hook the episode's real worker, manager and duration."""

    def __init__(self, hook: AnyHook, played: Sequence[Played], manager: MultiAgentManager) -> None:
        self._hook, self._played, self._manager = hook, played, manager

    def attach(self, context: Context) -> Iterator[tuple[BatchHook, Context]]:
        for hook, view in self._hook.attach(context):
            yield _AsItHappened(hook, self._played, self._manager), view

    def pre_experiment(self, context: Context) -> None:
        self._pass_on("pre_experiment", context)

    def pre_episode(self, context: Context, starts: Starts) -> None:
        self._pass_on("pre_episode", context, starts)

    def pre_act(self, context: Context, step: Step) -> None:
        self._pass_on("pre_act", context, step)

    def post_act(self, context: Context, step: PlayedStep) -> None:
        self._pass_on("post_act", context, step)

    def post_episode(self, context: Context, episodes: Episodes) -> None:
        seconds = np.array([self._played[context.counters.started - 1].seconds])
        self._pass_on("post_episode", context, replace(episodes, seconds=seconds))

    def post_experiment(self, context: Context) -> None:
        self._pass_on("post_experiment", context)

    def _pass_on(self, stage: str, context: Context, *record: Any) -> None:
        worker = self._played[max(0, context.counters.started - 1)].worker
        getattr(self._hook, stage)(replace(context, manager=self._manager, worker=worker), *record)
