"""Plays numbered episodes with fixed agents, on any number of workers."""

from collections.abc import Callable, Sequence
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise, product
from math import ceil
from typing import NamedTuple, TypeAlias

from ...agents.manager import MultiAgentManager
from ...games.env import Env
from ...games.errors import InputError, check_type, whole_number
from ..context import Context
from ..hooks import AnyHook
from ..loop import run
from ..providers import Provider
from ..scaling.workers import Workers, local_workers
from ..stops import StopAfterNEpisodes
from .merging import Merger
from .scribe import Played, Scribe

MOST_EPISODES = 2_000_000  # in one call; their records take about 1 GB
LARGEST_SHARE = 1024

Progress: TypeAlias = Callable[[int, int], object]  # takes the episodes done, and the total


class Lineup(NamedTuple):
    """Who plays a series of episodes, what changes from one to the next, and who watches."""

    manager: MultiAgentManager
    provider: Provider | None = None
    hooks: Sequence[AnyHook] = ()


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

    The games, and what `hooks` make of them, are the same for any batch and any number of
    workers, as long as `provider` answers from the index alone.
    """
    check_type("manager", manager, MultiAgentManager, "a MultiAgentManager")
    check_type("env", env, Env, "what `make` returns")
    check_type("provider", provider, Provider | None, "a Provider")
    lineup = Lineup(manager, provider, hooks)
    return play_lineups([lineup], env, episodes, explore=explore, workers=workers)[0]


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
    scribes, mergers, sent = [], [], []
    for manager, provider, hooks in lineups:
        context = Context(manager=manager.frozen(explore=explore), env=env)
        scribes.append(Scribe())
        mergers.append(Merger([scribes[-1], *hooks], context, episodes))
        sent.append(Lineup(context.manager, provider, mergers[-1].stand_ins()))

    shares = _shares(episodes, workers.count)
    tasks = list(product(range(len(lineups)), shares))
    with closing(workers.map(_Job(sent, env, explore), tasks)) as results:
        for place, merger in enumerate(mergers):
            merger.announce("pre_experiment")
            for share in shares:
                merger.merge(*next(results))
                if progress:
                    progress(place * episodes + share.stop, len(lineups) * episodes)
            merger.announce("post_experiment")
    return [scribe.played for scribe in scribes]


def _shares(episodes: int, workers: int) -> list[range]:
    """Runs of indexes of nearly equal length, and equally many for each worker."""
    count = min(episodes, workers * ceil(episodes / (workers * LARGEST_SHARE)))
    return [range(*ends) for ends in pairwise(episodes * i // count for i in range(count + 1))]


@dataclass(frozen=True)
class _Job:
    lineups: Sequence[Lineup]
    env: Env
    explore: bool

    def __call__(self, task: tuple[int, range], worker: int) -> tuple[Sequence[AnyHook], int]:
        place, share = task
        manager, provider, unused_hooks = self.lineups[place]
        hooks = deepcopy(unused_hooks)
        run(
            manager,
            self.env.like(batch=min(self.env.batch, len(share))),
            StopAfterNEpisodes(len(share)),
            *hooks,
            provider=provider,
            train=False,
            explore=self.explore,
            episodes=share,
            worker=worker,
        )
        return hooks, worker
