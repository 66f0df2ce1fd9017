"""Which episode each game of the batch is playing, and how it has gone so far."""

import sys
from collections.abc import Sequence
from time import perf_counter

import numpy as np

from ..games.arrays import Bools, Floats, Ints, State
from ..games.errors import check_type, whole_number
from ..games.game import Outcome
from ..games.jit import guarded
from ..games.keys import episode_keys
from .arena import Arena
from .context import Context
from .providers import EpisodeParameters, Provider
from .records import Episodes, PlayedStep, Starts, Step


def episode_indexes(episodes: Sequence[int] | None) -> Sequence[int]:
    """What `run` was given, checked. A range may be far too long to go through."""
    if episodes is None:
        return range(sys.maxsize)
    check_type("episodes", episodes, Sequence | np.ndarray, "a list or a range of indexes")
    for index in (*episodes[:1], *episodes[-1:]) if isinstance(episodes, range) else episodes:
        whole_number("An episode's index", index, 0, sys.maxsize - 1)
    return episodes


class EpisodeSchedule:
    def __init__(
        self, context: Context, arena: Arena, indexes: Sequence[int], provider: Provider | None
    ) -> None:
        self._context, self._arena = context, arena
        self._indexes, self._provider = indexes, provider
        shape = (context.env.batch, len(context.env.seats))
        self.playing = np.full(context.env.batch, -1)  # each game's episode index
        self._moves = np.zeros(shape, np.int64)
        self._returns = np.zeros(shape, np.float32)
        self._began = np.full(context.env.batch, perf_counter())
        self._key_offset = context.manager.episodes_trained if context.manager.learners else 0

    @property
    def over(self) -> bool:
        """Whether no game is being played."""
        done = self._context.env.done
        return bool(np.count_nonzero(done) == len(done))

    def start_episodes(self) -> Starts | None:
        """Start the next episodes in the games that are free."""
        env, manager, counters = self._context.env, self._context.manager, self._context.counters
        free = env.done.nonzero()[0]
        if not len(free) or counters.started >= len(self._indexes):
            return None
        games = free[: len(self._indexes) - counters.started]
        index = np.array(self._indexes[counters.started : counters.started + len(games)])
        starts = self._start(games, index)
        counters.started += len(games)
        if manager.learners:
            manager.episodes_trained += len(games)
        return starts

    def restart_lost(self) -> Starts | None:
        """Start again the episodes that a resume couldn't restore, or that died with an actor."""
        env = self._context.env
        if not len(env.lost):
            return None
        games, env.lost = env.lost[self.playing[env.lost].argsort()], env.lost[:0]
        return self._start(games, self.playing[games])

    def _start(self, games: Ints, index: Ints) -> Starts:
        luck, chosen = index, []
        if self._provider:
            chosen = [self._provider.parameters(episode) for episode in index.tolist()]
            luck = np.array(list(map(_luck, index, chosen)))
        keys = episode_keys(self._context.env.seed, luck + self._key_offset)
        self._arena.start(games, keys, chosen)
        self.playing[games], self._moves[games], self._returns[games] = index, 0, 0
        self._began[games] = perf_counter()
        return Starts(index=index, games=games)

    def step(self, acting: Bools) -> Step:
        return Step(episode=self.playing.copy(), acting=acting)

    def played_step(self, acting: Bools, actions: Ints, outcome: Outcome) -> PlayedStep:
        episode, rewards = self.playing.copy(), outcome.rewards
        return PlayedStep(episode=episode, acting=acting, actions=actions, rewards=rewards)

    def count_step(self, acting: Bools, outcome: Outcome) -> Episodes | None:
        """Add a step to the counters, and return the episodes that it ended."""
        games, counters = outcome.ended.nonzero()[0], self._context.counters
        counters.steps += _add_step(self._moves, self._returns, acting, outcome.rewards)
        counters.episodes += len(games)
        if not len(games):
            return None
        episodes = Episodes(
            index=self.playing[games],
            games=games,
            moves=self._moves[games],
            returns=self._returns[games],
            terminated=outcome.terminated[games],
            seconds=perf_counter() - self._began[games],
        )
        if self._provider:
            self._provider.observe(episodes)
        return episodes

    def get_state(self) -> State:
        return {
            "playing": self.playing,
            "moves": self._moves,
            "returns": self._returns,
            "key_offset": self._key_offset,
            "provider": self._provider.get_state() if self._provider else None,
        }

    def set_state(self, state: State) -> None:
        self.playing[:], self._moves[:] = state["playing"], state["moves"]
        self._returns[:], self._key_offset = state["returns"], state["key_offset"]
        if self._provider:
            self._provider.set_state(state["provider"])


def _luck(episode: int, parameters: EpisodeParameters) -> int:
    return episode if parameters.same_luck_as is None else parameters.same_luck_as


@guarded
def _add_step(moves: Ints, returns: Floats, acting: Bools, rewards: Floats) -> int:
    """Gives the number of real moves in it."""
    for place in np.ndindex(moves.shape):
        moves[place] += acting[place]
        returns[place] += rewards[place]
    return int(acting.sum())
