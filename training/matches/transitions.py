"""A hook that keeps every move as a row of state, mask, action, reward and terminal."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from ...games.arrays import Array, Floats, Ints
from ..context import Context
from ..hooks import BatchHook
from ..records import Episodes, PlayedStep, Starts, Step

Columns = dict[str, Array]
NO_ROW = -1


class Transitions(BatchHook):
    """`joined(hook.parts)` has a row for each move, by episode and then in the order of play.

    As in training, a move's reward is all that its seat receives before it moves again. Where
    the seats' spaces differ, observations are flattened, and they and masks are padded with zeros.
    """

    def __init__(self) -> None:
        self.parts: list[Columns] = []

    def fork(self) -> Self:
        return type(self)()

    def merge(self, later: Self) -> None:
        self.parts += later.parts

    def pre_experiment(self, context: Context) -> None:
        self._rows = 0
        self._latest = np.full((context.env.batch, len(context.env.seats)), NO_ROW)
        self._turns: list[Columns] = []
        self._actions: list[Ints] = []
        self._rewards: list[tuple[Ints, Floats]] = []  # rows, and what to add to them
        self._terminal: list[int] = []

    def pre_episode(self, context: Context, starts: Starts) -> None:
        self._latest[starts.games] = NO_ROW

    def pre_act(self, context: Context, step: Step) -> None:
        env = context.env
        for seat in env.seats:
            games = np.flatnonzero(step.acting[:, seat])
            self._latest[games, seat] = self._rows + np.arange(len(games))
            self._rows += len(games)
            self._turns.append(
                {
                    "episode": step.episode[games],
                    "seat": np.full(len(games), seat),
                    "state": env.game.observe(env.states(seat)[games], seat),
                    "mask": env.rule_masks(seat)[games],
                }
            )

    def post_act(self, context: Context, step: PlayedStep) -> None:
        self._actions.append(step.actions.T[step.acting.T])  # seat by seat, like the turns
        paid = (step.rewards != 0) & (self._latest != NO_ROW)
        self._rewards.append((self._latest[paid], step.rewards[paid]))

    def post_episode(self, context: Context, episodes: Episodes) -> None:
        self._terminal += self._latest[episodes.games][episodes.terminated].tolist()

    def post_experiment(self, context: Context) -> None:
        rows, rewards = map(np.concatenate, zip(*self._rewards, strict=True))
        columns: Columns = joined(self._turns) | {
            "action": np.concatenate(self._actions),
            "reward": np.bincount(rows, rewards, self._rows).astype(np.float32),
            "terminal": np.isin(np.arange(self._rows), self._terminal),
        }
        order = np.argsort(columns["episode"], kind="stable")
        self.parts.append({name: column[order] for name, column in columns.items()})
        self._turns.clear()


def joined(parts: Sequence[Columns]) -> Columns:
    return {name: _stacked([part[name] for part in parts]) for name in parts[0]}


def _stacked(arrays: list[Array]) -> Array:
    if len({array.shape[1:] for array in arrays}) > 1:
        arrays = [array.reshape(len(array), math.prod(array.shape[1:])) for array in arrays]
        widest = max(array.shape[1] for array in arrays)
        arrays = [np.pad(array, [(0, 0), (0, widest - array.shape[1])]) for array in arrays]
    return np.concatenate(arrays)
