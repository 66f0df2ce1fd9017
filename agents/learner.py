"""The learner: trains one network on the buffers of the agents that use it."""

import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..games.arrays import Array, Ints, State
from ..games.errors import InputError
from .descent import Descent, Found, Update
from .estimators import Estimator, Lesson, TextbookEstimator
from .explorers import DivergedError
from .fast_estimator import FastEstimator
from .networks import QNetwork
from .priorities import PrioritisedBuffer
from .replay import ReplayBuffer
from .settings import DQNSettings
from .traced_estimator import TracedEstimator

ESTIMATORS: dict[str, type[Estimator]] = {
    "fast": FastEstimator,
    "traced": TracedEstimator,
    "textbook": TextbookEstimator,
}
GENTLE_UPDATES = 20  # at first, over which the learning rate rises
LOWEST_RATE = 0.02  # of the learning rate, at the end of annealing
SMOOTHING = 0.05  # of the reported loss and value

# One thread for all learners. Fading optimiser moments would slow it without the flush.
_BACKGROUND = ThreadPoolExecutor(1, "learner", torch.set_flush_denormal, (True,))


class _Result(NamedTuple):
    found: Found
    weights: list[Tensor]  # after the update, if they were made on a copy of the network
    sources: Ints | None  # as in `Update`


class Learner:
    """With `background`, a step's updates are made on another thread while the next is played."""

    def __init__(
        self, network: QNetwork, settings: DQNSettings, *, seed: int, background: bool = False
    ) -> None:
        self.network, self.settings, self._background = network, settings, background
        self.estimator = ESTIMATORS[settings.estimator](network, settings)
        self._trains_a_copy = background or settings.averaging > 1
        trained = network.copy() if self._trains_a_copy else network
        self._descent = Descent(trained, self.estimator.loss, settings.weight_decay)
        self.buffers: list[ReplayBuffer] = []
        self.updates = 0
        self.inherited = False  # it started from trained weights
        self.metrics: dict[str, float] = {}
        self._rows_due = 0.0
        self._generator = np.random.default_rng(seed)
        self._under_way: deque[list[Future[_Result]]] = deque()  # for each call of `learn`

    def begin(self) -> None:
        """Before a run. Training goes on from the weights that play."""
        if not any(each.requires_grad for each in self.network.parameters()):
            raise InputError("This network has no weights to train. Give its agent train=False.")
        self._catch_up()
        self._descent.network.load_state_dict(self.network.state_dict())

    def learn(self, moves: int, progress: float) -> None:
        """Make the updates that `moves` more moves have earned."""
        settings = self.settings
        buffers = [b for b in self.buffers if b.samplable and len(b) >= settings.warm_up]
        if not buffers:
            return
        due, self._rows_due = divmod(
            self._rows_due + moves * settings.replay_ratio, settings.batch_size
        )
        if not (due or self._background or self._under_way):
            return
        updates = (self._next_update(buffers, progress) for _ in range(int(due)))
        if self._background:
            self._under_way.append([_BACKGROUND.submit(self._make, each) for each in updates])
            self._catch_up(leave=len(self.buffers))
        else:
            self._catch_up()  # after a resume with fewer threads
            for update in updates:
                self._take(self._make(update))

    def get_state(self) -> State:
        # Updates under way are finished but not taken, so that saving never changes a run.
        made = [[_stored(update.result()) for update in call] for call in self._under_way]
        return {
            "under_way": made,
            "network": self.network.get_state(),
            "trained": self._descent.network.get_state() if self._trains_a_copy else None,
            "estimator": self.estimator.get_state(),
            "optimiser": self._descent.get_state(),
            "updates": self.updates,
            "metrics": self.metrics,
            "rows_due": self._rows_due,
            "generator": self._generator.bit_generator.state,
        }

    def set_state(self, state: State) -> None:
        self._catch_up()
        for call in state["under_way"]:
            self._under_way.append([_BACKGROUND.submit(self._restored, made) for made in call])
        self._descent.network.set_state(state["trained"] or state["network"])
        self.network.set_state(state["network"])
        self.estimator.set_state(state["estimator"])
        self._descent.set_state(state["optimiser"])
        self.updates, self.metrics = state["updates"], dict(state["metrics"])
        self._rows_due, self._generator.bit_generator.state = state["rows_due"], state["generator"]

    def __getstate__(self) -> dict[str, Any]:
        """Updates under way stay behind when an agent is copied or sent to a worker."""
        wait(chain.from_iterable(self._under_way))
        return vars(self) | {"_under_way": deque()}

    def _next_update(self, buffers: list[ReplayBuffer], progress: float) -> Update:
        settings, (lesson, sources) = self.settings, self._sample(buffers, progress)
        observations = np.ascontiguousarray(self.network.game.observe(lesson.states))
        if settings.symmetries:
            self._turn_at_random(observations, lesson.masks, lesson.targets, lesson.weights)
        rising = (self.updates + 1) / GENTLE_UPDATES
        falling = max(LOWEST_RATE, (1 - progress) / settings.anneal) if settings.anneal else 1
        rate = settings.learning_rate * min(1, rising, falling)
        seed = int(self._generator.integers(2**63))
        return Update(observations, *lesson[1:], rate, seed, sources)

    def _sample(self, buffers: list[ReplayBuffer], progress: float) -> tuple[Lesson, Ints | None]:
        """One batch, shared evenly among the buffers, and the sources of prioritised rows."""
        size, lessons, sources = self.settings.batch_size, [], []
        for number, buffer in enumerate(buffers):
            # What doesn't divide evenly goes to each in turn.
            share = len(range((number - self.updates) % len(buffers), size, len(buffers)))
            if not share:
                continue
            rows = buffer.draw(share, self._generator)
            lessons.append(self.estimator.lesson(buffer, rows))
            if self.settings.greedy_rivals:
                lessons[-1].weights[:] *= buffer.weights(rows)[:, None]
            if isinstance(buffer, PrioritisedBuffer):
                lessons[-1].weights[:] *= buffer.corrections(rows, progress)[:, None]
                place = np.full(share, self.buffers.index(buffer))
                sources.append(np.column_stack([place, buffer.serials(rows)]))
        lesson, *others = lessons
        if others:
            lesson = Lesson(*map(np.concatenate, zip(*lessons, strict=True)))
        return lesson, np.concatenate(sources) if sources else None

    def _turn_at_random(self, observations: Array, *by_action: Array) -> None:
        symmetries = self.network.game.symmetries
        chosen = self._generator.integers(len(symmetries) + 1, size=len(observations))
        flat = observations.reshape(len(observations), -1)
        for number, symmetry in enumerate(symmetries):
            rows = np.flatnonzero(chosen == number)
            flat[rows] = flat[rows][:, symmetry.observation]
            for array in by_action:
                array[rows] = array[rows][:, symmetry.actions]

    def _make(self, update: Update) -> _Result:
        found = self._descent.step(update)
        weights = self._descent.network.weights() if self._trains_a_copy else []
        return _Result(found, [each.clone() for each in weights], update.sources)

    def _restored(self, state: State) -> _Result:
        weights = [self.network.tensor(array.copy()) for array in state["weights"]]
        return _Result(state["found"], weights, state["sources"])

    def _take(self, result: _Result) -> None:
        """Let an update reach the network that plays."""
        figures = {name: result.found[name].item() for name in ("loss", "value")}
        if not math.isfinite(figures["loss"]):
            raise DivergedError
        self.updates += 1
        if self._trains_a_copy:
            for average, latest in zip(self.network.weights(), result.weights, strict=True):
                share = 1 / min(self.settings.averaging, self.updates)
                average.lerp_(latest, share)
        self.estimator.after_update(self.updates)
        if result.sources is not None:
            errors = _array(result.found["errors"])
            for place, buffer in enumerate(self.buffers):
                if isinstance(buffer, PrioritisedBuffer):
                    own = result.sources[:, 0] == place
                    buffer.reprioritise(result.sources[own, 1], errors[own])
        for name, figure in figures.items():
            smoothed = self.metrics.get(name, figure)
            self.metrics[name] = smoothed + SMOOTHING * (figure - smoothed)

    def _catch_up(self, leave: int = 0) -> None:
        while len(self._under_way) > leave:
            for update in self._under_way.popleft():
                self._take(update.result())


def _array(values: Any) -> Array:
    return torch.as_tensor(values).cpu().numpy()


def _stored(result: _Result) -> State:
    return {
        "found": {name: _array(each) for name, each in result.found.items()},
        "weights": [_array(each) for each in result.weights],
        "sources": result.sources,
    }
