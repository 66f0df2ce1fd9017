"""Plays numbered episodes with fixed agents, on any number of workers, and keeps their records."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import NamedTuple, TypeAlias

import numpy as np

from ..agents.manager import MultiAgentManager
from ..games.env import Env
from ..games.errors import InputError, whole_number
from .context import Context
from .hooks import AnyHook, BatchHook
from .loop import run
from .playback import Played, show_to_hooks
from .providers import Provider
from .records import Episodes, PlayedStep
from .stops import StopAfterNEpisodes
from .workers import Workers, local_workers

MOST_EPISODES = 2_000_000  # in one call; their records take about 1 GB
EPISODES_A_TASK = 1024

Progress: TypeAlias = Callable[[int, int], object]  # takes the episodes done, and the total


class Lineup(NamedTuple):
    """Who plays a series of episodes, and what changes from one to the next."""

    manager: MultiAgentManager
    provider: Provider | None = None


def play_episodes(
    manager: MultiAgentManager,
    env: Env,
    episodes: int,
    *hooks: AnyHook,
    provider: Provider | None = None,
    explore: bool = False,
    workers: int | Workers = 1,
) -> list[Played]:
    """The episodes 0 to `episodes` - 1, in order. Nothing learns, and `env` is left as it is.

    The games are the same for any batch and any number of workers, as long as `provider` answers
    from the index alone. Afterwards `hooks` see each episode again, in index order.
    """
    lineup = Lineup(manager, provider)
    (played,) = play_lineups([lineup], env, episodes, explore=explore, workers=workers)
    show_to_hooks(played, manager, env, provider, hooks)
    return played


def check_episodes(episodes: int, lineups: int) -> int:
    episodes = whole_number("episodes", episodes, 1)
    if episodes * lineups > MOST_EPISODES:
        raise InputError(
            f"At most {MOST_EPISODES:,} episodes can be played at once, not {episodes * lineups:,}."
        )
    return episodes


def play_lineups(
    lineups: Sequence[Lineup],
    env: Env,
    episodes: int,
    *,
    explore: bool = False,
    workers: int | Workers = 1,
    progress: Progress | None = None,
) -> list[list[Played]]:
    """The same episodes for each lineup, on one set of workers."""
    episodes = check_episodes(episodes, len(lineups))
    if not isinstance(workers, Workers):
        workers = local_workers(workers)
    shares = _shares(episodes, workers.count)
    tasks = [_Task(lineup, share) for lineup in range(len(lineups)) for share in shares]
    played: list[list[Played]] = [[] for _ in lineups]
    with closing(workers.map(_Job(lineups, env, explore), tasks)) as results:
        for task, records in zip(tasks, results, strict=True):
            played[task.lineup] += records
            if progress:
                progress(task.lineup * episodes + task.episodes.stop, len(lineups) * episodes)
    return played


def _shares(episodes: int, workers: int) -> list[range]:
    """Runs of indexes of nearly equal length, and equally many for each worker."""
    count = min(episodes, workers * ceil(episodes / (workers * EPISODES_A_TASK)))
    return [range(*ends) for ends in pairwise(episodes * i // count for i in range(count + 1))]


class _Task(NamedTuple):
    lineup: int
    episodes: range


@dataclass(frozen=True)
class _Job:
    lineups: Sequence[Lineup]
    env: Env
    explore: bool

    def __call__(self, task: _Task, worker: int) -> list[Played]:
        manager, provider = self.lineups[task.lineup]
        scribe = _Scribe()
        run(
            manager,
            self.env.like(batch=min(self.env.batch, len(task.episodes))),
            StopAfterNEpisodes(len(task.episodes)),
            scribe,
            provider=provider,
            train=False,
            explore=self.explore,
            episodes=task.episodes,
            worker=worker,
        )
        return scribe.records(worker)


class _Scribe(BatchHook):
    """Keeps a run's arrays as they come, and sorts them into episodes at the end."""

    def __init__(self) -> None:
        self._steps: list[PlayedStep] = []
        self._ends: list[Episodes] = []

    def post_act(self, context: Context, step: PlayedStep) -> None:
        self._steps.append(step)

    def post_episode(self, context: Context, episodes: Episodes) -> None:
        self._ends.append(episodes)

    def records(self, worker: int) -> list[Played]:
        episodes = np.concatenate([step.episode for step in self._steps])
        rows, seats = np.concatenate([step.acting for step in self._steps]).nonzero()
        moves = np.concatenate([step.actions for step in self._steps])[rows, seats]
        actions = moves[np.argsort(episodes[rows], kind="stable")].tolist()
        ends = sorted(
            end
            for each in self._ends
            for end in zip(
                each.index.tolist(),
                each.moves.tolist(),
                each.returns.tolist(),
                each.seconds.tolist(),
                strict=True,
            )
        )
        records, start = [], 0
        for index, counts, returns, seconds in ends:
            stop = start + sum(counts)
            records.append(
                Played(index, worker, tuple(actions[start:stop]), tuple(returns), seconds)
            )
            start = stop
        return records
