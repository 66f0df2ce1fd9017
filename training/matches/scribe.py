"""A hook that keeps the moves and returns of every episode, with no Python for each move."""

from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from ..context import Context
from ..hooks import BatchHook
from ..records import Episodes, PlayedStep


@dataclass(frozen=True, slots=True)
class Played:
    """As much of an episode as can be kept by the million."""

    index: int
    worker: int
    actions: tuple[int, ...]  # every real move in the order of play, the opening included
    returns: tuple[float, ...]  # by seat


class Scribe(BatchHook):
    """After a run in which every episode ended, `played` has them in index order."""

    def __init__(self) -> None:
        self.played: list[Played] = []
        self._steps: list[PlayedStep] = []
        self._ends: list[tuple[int, int, list[float]]] = []

    def fork(self) -> Self:
        return type(self)()

    def merge(self, later: Self) -> None:
        self.played += later.played

    def post_act(self, context: Context, step: PlayedStep) -> None:
        self._steps.append(step)

    def post_episode(self, context: Context, episodes: Episodes) -> None:
        columns = episodes.index, episodes.moves.sum(axis=1), episodes.returns
        self._ends += zip(*(column.tolist() for column in columns), strict=True)

    def post_experiment(self, context: Context) -> None:
        episodes = np.concatenate([step.episode[step.acting.nonzero()[0]] for step in self._steps])
        moves = np.concatenate([step.actions[step.acting] for step in self._steps])
        actions = iter(moves[np.argsort(episodes, kind="stable")].tolist())
        self.played += [
            Played(index, context.worker, tuple(islice(actions, length)), tuple(returns))
            for index, length, returns in sorted(self._ends)
        ]
        self._steps, self._ends = [], []
