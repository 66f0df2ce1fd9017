"""The replay buffer: a ring of rows, allocated once."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..games.arrays import Array, Bools, Floats, Ints, State
from ..games.errors import InputError, whole_number
from ..games.game import Game
from ..games.jit import guarded
from .memory import Layout, allocate


class Transitions(NamedTuple):
    """Where `terminal` is set there is no next position, and the row's own stands in for it."""

    states: Array
    masks: Bools
    actions: Ints
    rewards: Floats  # summed and discounted over the steps
    terminal: Bools
    next_states: Array
    next_masks: Bools
    discounts: Floats  # of the next state's value; 0 where terminal


class ReplayBuffer:
    """Rows of `states`, `masks`, `actions`, `rewards` and `terminal`: `buffer["rewards"]`.

    Each trajectory is stored whole, so a row's next state is simply the next row's state. `last`
    marks where a trajectory ends. A last row that isn't terminal has no next state: it is only
    there to be the next state of the row before, and is never sampled.

    `extra` adds float columns, by name and width.
    """

    def __init__(
        self, game: Game, capacity: int, *, seat: int = 0, extra: Mapping[str, int] | None = None
    ) -> None:
        self.capacity = whole_number("capacity", capacity, 1)
        layout: Layout = {
            "states": (game.state_shape, game.state_dtype),
            "masks": ((game.action_count(seat),), np.bool_),
            "actions": ((), np.int64),
            "rewards": ((), np.float32),
            "terminal": ((), np.bool_),
            "last": ((), np.bool_),
            **{name: ((width,), np.float32) for name, width in (extra or {}).items()},
        }
        what = f"A buffer of {capacity:,} rows for each seat"
        self._columns = allocate(what, self.capacity, layout, copies=len(game.seats))
        self._written = 0
        self.samplable = 0  # how many rows `draw` chooses among

    def __len__(self) -> int:
        return min(self._written, self.capacity)

    def __getitem__(self, column: str) -> Array:
        return self._columns[column][: len(self)]

    def add(self, **columns: Array) -> None:
        """Copy in whole trajectories, with an array for every column, over the oldest rows."""
        count = len(columns["last"])
        if count and not columns["last"][-1]:
            raise InputError("The buffer takes whole trajectories: the final row must be `last`.")
        for name, column in self._columns.items():
            if (found := columns[name].shape) != (shape := (count, *column.shape[1:])):
                raise InputError(f"The buffer takes {name!r} of shape {shape}, not {found}.")
        rows = np.arange(self._written, self._written + count)[-self.capacity :] % self.capacity
        self.samplable -= self._count_targets(rows[rows < len(self)])
        for name, column in self._columns.items():
            column[rows] = columns[name][-self.capacity :]
        self._written += count
        self.samplable += self._count_targets(rows)

    def draw(self, count: int, generator: np.random.Generator) -> Ints:
        """Row numbers `[count]`, with replacement."""
        if not self.samplable:
            raise InputError("The buffer has no transition to sample yet.")
        rows = self._propose(count, generator)
        while self.samplable < len(self) and len(again := (~self.has_target(rows)).nonzero()[0]):
            rows[again] = self._propose(len(again), generator)
        return rows

    def has_target(self, rows: Ints) -> Bools:
        known: Bools = self._columns["terminal"][rows] | ~self._columns["last"][rows]
        return known

    def weights(self, rows: Ints) -> Floats:
        """How much each of `rows` counts: its column `weights` if there is one, or else 1."""
        if "weights" in self._columns:
            stored: Floats = self._columns["weights"][rows, 0]
            return stored
        return np.ones(len(rows), np.float32)

    def transitions(self, rows: Ints, *, steps: int = 1, discount: float = 1.0) -> Transitions:
        """From each of `rows` to the position `steps` later, or to the end of its trajectory."""
        columns = self._columns
        states, masks, actions = columns["states"], columns["masks"], columns["actions"]
        walked = columns["rewards"], columns["terminal"], columns["last"]
        rewards, terminal, ahead, discounts = _walk(rows, steps, discount, *walked)
        return Transitions(
            states=states.take(rows, 0),
            masks=masks.take(rows, 0),
            actions=actions[rows],
            rewards=rewards,
            terminal=terminal,
            next_states=states.take(ahead, 0),
            next_masks=masks.take(ahead, 0),
            discounts=discounts,
        )

    def get_state(self) -> State:
        return {"written": self._written, "columns": {name: self[name] for name in self._columns}}

    def set_state(self, state: State) -> None:
        if (rows := len(state["columns"]["last"])) != min(state["written"], self.capacity):
            raise InputError(
                f"A stored buffer of {rows:,} rows doesn't fit a capacity of {self.capacity:,}."
            )
        for name in self._columns.keys() - state["columns"].keys():
            raise InputError(f"The stored buffer has no {name!r}, which these settings need.")
        self._written = state["written"]
        for name in self._columns:
            self[name][:] = state["columns"][name]
        self.samplable = self._count_targets(np.arange(len(self)))

    def _count_targets(self, rows: Ints) -> int:
        return int(np.count_nonzero(self.has_target(rows)))

    def _propose(self, count: int, generator: np.random.Generator) -> Ints:
        return generator.integers(len(self), size=count)


@guarded
def _walk(
    rows: Ints, steps: int, discount: float, rewards: Floats, terminal: Bools, last: Bools
) -> tuple[Floats, Bools, Ints, Floats]:
    """From each of `rows`: the rewards, whether the game ends, the row reached and its discount."""
    totals, discounts = np.zeros(len(rows), np.float32), np.ones(len(rows), np.float32)
    ended, ahead = np.zeros(len(rows), np.bool_), rows.copy()
    for walk in range(len(rows)):
        for _ in range(steps):
            row = ahead[walk]
            if last[row] and not terminal[row]:
                break
            totals[walk] += discounts[walk] * rewards[row]
            if terminal[row]:
                ended[walk], ahead[walk], discounts[walk] = True, rows[walk], 0
                break
            ahead[walk] = (row + 1) % len(last)
            discounts[walk] *= np.float32(discount)
    return totals, ended, ahead, discounts
