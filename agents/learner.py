"""The learner: trains one network on the buffers of the agents that use it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import torch

from ..games.arrays import Array, State
from .estimators import Estimator, Lesson, TextbookEstimator
from .explorers import DivergedError
from .fast_estimator import FastEstimator
from .networks import QNetwork
from .replay import ReplayBuffer
from .settings import DQNSettings

ESTIMATORS: dict[str, type[Estimator]] = {"fast": FastEstimator, "textbook": TextbookEstimator}
GENTLE_UPDATES = 20  # at first, over which the learning rate rises
LOWEST_RATE = 0.02  # of the learning rate, at the end of annealing
SMOOTHING = 0.05  # of the reported loss and value


class Learner:
    def __init__(self, network: QNetwork, settings: DQNSettings, *, seed: int) -> None:
        self.network, self.settings = network, settings
        self.estimator = ESTIMATORS[settings.estimator](network, settings)
        self.buffers: list[ReplayBuffer] = []
        self.updates = 0
        self.metrics: dict[str, float] = {}
        self._rows_due = 0.0
        self._generator = np.random.default_rng(seed)

    @cached_property
    def optimiser(self) -> torch.optim.AdamW:
        # Made on first use: it imports much of torch, which an agent that only plays never needs.
        return torch.optim.AdamW(
            self.network.parameters(),
            betas=(0.9, 0.99),
            weight_decay=self.settings.weight_decay,
            fused=True,
        )

    def learn(self, moves: int, progress: float) -> None:
        """Make the updates that `moves` more moves have earned."""
        settings = self.settings
        buffers = [b for b in self.buffers if len(b) >= settings.warm_up and b.samplable]
        if not buffers:
            return
        self._rows_due += moves * settings.replay_ratio
        remaining = (1 - progress) / settings.anneal if settings.anneal else 1
        while self._rows_due >= settings.batch_size:
            self._rows_due -= settings.batch_size
            rising = (self.updates + 1) / GENTLE_UPDATES
            rate = settings.learning_rate * min(1, rising, max(LOWEST_RATE, remaining))
            self._update(self._sample(buffers), rate)

    def get_state(self) -> State:
        moments = self.optimiser.state_dict()["state"]
        return {
            "network": self.network.get_state(),
            "estimator": self.estimator.get_state(),
            "optimiser": {
                str(index): {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
                for index, tensors in moments.items()
            },
            "updates": self.updates,
            "metrics": self.metrics,
            "rows_due": self._rows_due,
            "generator": self._generator.bit_generator.state,
        }

    def set_state(self, state: State) -> None:
        self.network.set_state(state["network"])
        self.estimator.set_state(state["estimator"])
        moments = {
            int(index): {name: torch.tensor(array) for name, array in arrays.items()}
            for index, arrays in state["optimiser"].items()
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        self.updates, self.metrics = state["updates"], dict(state["metrics"])
        self._rows_due, self._generator.bit_generator.state = state["rows_due"], state["generator"]

    def _sample(self, buffers: list[ReplayBuffer]) -> Lesson:
        """One batch, with the buffers' rows interleaved."""
        size = self.settings.batch_size
        shares = np.bincount((np.arange(size) + self.updates) % len(buffers))
        lessons = [
            self.estimator.lesson(buffer, buffer.draw(share, self._generator))
            for buffer, share in zip(buffers, shares, strict=False)
        ]
        return Lesson(*map(np.concatenate, zip(*lessons, strict=True)))

    def _turn_at_random(self, observations: Array, *by_action: Array) -> None:
        symmetries = self.network.game.symmetries
        chosen = self._generator.integers(len(symmetries) + 1, size=len(observations))
        flat = observations.reshape(len(observations), -1)
        for number, symmetry in enumerate(symmetries):
            rows = np.flatnonzero(chosen == number)
            flat[rows] = flat[rows][:, symmetry.observation]
            for array in by_action:
                array[rows] = array[rows][:, symmetry.actions]

    @contextmanager
    def _training(self) -> Iterator[None]:
        """Layers such as dropout switch on, and draw from torch's generator seeded by ours."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self._generator.integers(2**63)))
            self.network.train()
            try:
                yield
            finally:
                self.network.eval()

    def _update(self, lesson: Lesson, rate: float) -> None:
        network = self.network
        arrays = network.game.observe(lesson.states), lesson.masks, lesson.targets, lesson.weights
        if self.settings.symmetries:
            self._turn_at_random(*arrays)
        observations, masks, targets, weights = map(network.tensor, arrays)

        with self._training():
            values = torch.where(masks, network(observations, masks, rough=True), 0)
        loss = (self.estimator.loss(values, targets) * weights).sum() / len(values)
        if not loss.isfinite():
            raise DivergedError
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()

        self.updates += 1
        self.estimator.after_update(self.updates)
        mean_value = (values.detach() * weights).sum() / weights.sum()
        for name, figure in ("loss", loss.item()), ("value", mean_value.item()):
            smoothed = self.metrics.get(name, figure)
            self.metrics[name] = smoothed + SMOOTHING * (figure - smoothed)
