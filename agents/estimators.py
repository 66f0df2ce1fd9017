"""Estimators turn experience into targets. Here are their interface and the textbook one."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor
from torch.nn import functional

from ..games.arrays import Array, Bools, Floats, Ints, State
from ..games.jit import guarded
from .agent import Turns
from .explorers import greedy
from .networks import QNetwork
from .replay import ReplayBuffer, Transitions
from .settings import DQNSettings
from .trajectories import Trajectories

# A move that looks this much worse than the best was exploration: it says nothing of earlier ones.
CLEARLY_WORSE = 0.1  # in the network's unit of value


class Lesson(NamedTuple):
    """Positions, and what their actions' values should be. A weight of 0 means no target."""

    states: Array
    masks: Bools
    targets: Floats  # [N, actions]
    weights: Floats  # [N, actions]

    @classmethod
    def of_moves(cls, moves: Transitions, returns: Floats) -> Self:
        """With a target for just the move that was played in each position."""
        aims = _for_moves(moves.actions, returns, moves.masks.shape[1])
        return cls(moves.states, moves.masks, *aims)


@guarded
def _for_moves(actions: Ints, returns: Floats, width: int) -> tuple[Floats, Floats]:
    shape = len(actions), width
    targets, weights = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for row, action in enumerate(actions):
        targets[row, action], weights[row, action] = returns[row], 1
    return targets, weights


class Appraisal(NamedTuple):
    """What self-play chooses by."""

    values: Floats  # [N, actions]
    lost: Bools | None = None  # [N, actions]: the moves that are proved to lose


class Estimator(ABC):
    def __init__(self, network: QNetwork, settings: DQNSettings) -> None:
        self.network, self.settings = network, settings

    def columns(self, actions: int) -> dict[str, int]:
        """The columns that it adds to the buffer, by name and width."""
        return {}

    def appraise(self, turns: Turns, rival: QNetwork | None) -> Appraisal:
        """The values of moves in training. `rival` values the other seat's turns in a duel."""
        return Appraisal(self.network.values(turns.states, turns.masks, rough=True))

    def annotate(
        self, trajectories: Trajectories, rows: Ints, actions: int, rival: QNetwork | None
    ) -> dict[str, Array]:
        """Its columns for `rows` of games that have just finished."""
        return {}

    @abstractmethod
    def lesson(self, buffer: ReplayBuffer, rows: Ints) -> Lesson: ...

    def loss(self, values: Tensor, targets: Tensor) -> Tensor:
        """The loss of each entry. The squared error is least at the mean, however rare a prize."""
        return functional.mse_loss(values, targets, reduction="none")

    def after_update(self, updates: int) -> None:  # noqa: B027
        """Called with the number of updates so far."""

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:  # noqa: B027
        """Take back what `get_state` gave."""


class TextbookEstimator(Estimator):
    """Looks n of the seat's own moves ahead when a row is sampled, with a target network."""

    def __init__(self, network: QNetwork, settings: DQNSettings) -> None:
        super().__init__(network, settings)
        self.target_network = network.copy()

    def lesson(self, buffer: ReplayBuffer, rows: Ints) -> Lesson:
        settings = self.settings.textbook
        batch = buffer.transitions(rows, steps=settings.steps, discount=self.settings.discount)
        following = batch.next_states, batch.next_masks
        next_values = self.target_network.values(*following)
        ranking = self.network.values(*following) if settings.double else next_values
        bootstrap = next_values[np.arange(len(rows)), greedy(ranking, batch.next_masks)]
        return Lesson.of_moves(batch, batch.rewards + batch.discounts * bootstrap)

    def loss(self, values: Tensor, targets: Tensor) -> Tensor:
        return functional.huber_loss(values, targets, reduction="none")

    def after_update(self, updates: int) -> None:
        if updates % self.settings.textbook.target_every == 0:
            self.target_network.load_state_dict(self.network.state_dict())

    def get_state(self) -> State:
        return self.target_network.get_state()

    def set_state(self, state: State) -> None:
        self.target_network.set_state(state)
