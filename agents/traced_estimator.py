"""The traced estimator: lambda-returns that are worked out afresh each time a row is drawn."""

import numpy as np

from ..games.arrays import Ints
from .estimators import CLEARLY_WORSE, Estimator, Lesson
from .replay import ReplayBuffer


class TracedEstimator(Estimator):
    """A target is the one-step target, plus the discounted surprises of the moves that followed.

    Once the values are right every surprise averages 0, so neither exploration nor an old policy
    biases them. The trace stops at a move that now looks clearly worse than the best. The network
    that plays gives the values: with `averaging`, it trails like a target network.
    """

    def lesson(self, buffer: ReplayBuffer, rows: Ints) -> Lesson:
        settings, tolerance = self.settings, CLEARLY_WORSE * self.network.unit
        returns, expected = np.zeros((2, len(rows)), np.float32)
        traced, shares, at = np.arange(len(rows)), np.ones(len(rows), np.float32), rows
        for _ in range(settings.traced.steps):
            step = buffer.transitions(at, discount=settings.discount)
            next_values = self.network.values(step.next_states, step.next_masks)
            best = next_values.max(axis=1)
            returns[traced] += shares * (step.rewards + step.discounts * best - expected)

            at = np.where(step.terminal, at, (at + 1) % buffer.capacity)
            expected = next_values[np.arange(len(at)), buffer["actions"][at]]
            shares = shares * settings.traced.trace * step.discounts * buffer.weights(at)
            going = (shares > 0) & buffer.has_target(at) & (expected >= best - tolerance)
            if not going.any():
                break
            traced, shares, at, expected = traced[going], shares[going], at[going], expected[going]
        return Lesson.of_moves(buffer.transitions(rows), returns)
