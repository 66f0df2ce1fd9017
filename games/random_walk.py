"""The one-player walk along a row of cells, whose true values can be worked out by hand."""

import numpy as np

from .arrays import Array, Bools, Floats, Ints, Keys
from .batches import checked_moves, checked_observations, checked_states, refuse_unknown
from .errors import InputError, whole_number
from .game import Rules, Traits

STEPS = np.array([-1, 1, 0])  # left, right and NoOp
IS_NOOP = STEPS == 0


class RandomWalk(Rules):
    """Step left or right from the middle cell. The left end pays -1, and the right end 1."""

    name = "random-walk"
    traits = Traits(
        players=1,
        turn_order="sequential",
        information="perfect",
        chance=False,
        rewards="at the end",
        unit_returns=True,
    )
    seat_names = ("walker",)
    state_shape = (1,)
    state_dtype = np.int64

    def __init__(self, *, cells: int = 7) -> None:
        self.cells = whole_number("cells", cells, 3, 101)
        self.options = {"cells": self.cells}
        # A walker can pace up and down for ever. One who steps at random is seldom this slow.
        self.longest_game = self.horizon = 2 * self.cells**2

    def action_count(self, seat: int = 0) -> int:
        return len(STEPS)

    def observation_shape(self, seat: int = 0) -> tuple[int, ...]:
        return (self.cells,)

    def start(self, keys: Keys) -> Array:
        return np.full((len(keys), 1), self.cells // 2)

    def mover(self, states: Array) -> Ints:
        return np.zeros(len(states), np.int64)

    def legal(self, states: Array) -> Bools:
        over = self._payoffs(checked_states(self, states)) != 0
        masks: Bools = over == IS_NOOP
        return masks

    def play(self, states: Array, actions: Ints, keys: Keys) -> tuple[Array, Floats, Bools]:
        states, actions = checked_moves(self, states, actions)
        refuse_unknown(actions, len(STEPS))
        after = states + STEPS[actions, None]
        rewards = self._payoffs(after) - self._payoffs(states)
        return after, rewards, rewards[:, 0] != 0

    def observe(self, states: Array, seat: int | None = None) -> Array:
        return np.equal(checked_states(self, states), np.arange(self.cells)).astype(np.int8)

    def encode(self, observations: Array) -> Array:
        observations = checked_observations(self, observations)
        states: Array = observations.argmax(axis=1, keepdims=True)
        if (self.observe(states) != observations).any():
            raise InputError("An observation of random-walk has a 1 in one cell, and otherwise 0.")
        return states

    def render(self, state: Array) -> str:
        return " ".join(".X"[here] for here in self.observe(state[None])[0])

    def move_name(self, action: int) -> str:
        return ("left", "right")[action]

    def _payoffs(self, states: Array) -> Floats:
        payoffs: Floats = np.subtract(states == self.cells - 1, states == 0, dtype=np.float32)
        return payoffs
