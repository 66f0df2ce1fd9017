"""Prioritised replay: a buffer that draws a row more often the larger its last error was."""

from collections.abc import Mapping

import numpy as np

from ..games.arrays import Array, Floats, Ints, State
from ..games.game import Game
from ..games.jit import kernel
from .replay import ReplayBuffer
from .settings import ReplaySettings

LEAST_ERROR = 0.01  # added to every error, so that no row is forgotten


class PrioritisedBuffer(ReplayBuffer):
    """A new row gets the highest priority so far.

    The priorities are the leaves of a binary tree, whose node n is the sum of nodes 2n and 2n + 1.
    """

    def __init__(
        self,
        game: Game,
        capacity: int,
        settings: ReplaySettings,
        *,
        seat: int = 0,
        extra: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__(game, capacity, seat=seat, extra=extra)
        self._settings, self._highest = settings, 1.0
        self._tree = np.zeros(2 * self.capacity)

    def add(self, **columns: Array) -> None:
        first = self._written
        super().add(**columns)
        rows = np.arange(first, self._written) % self.capacity
        _set_leaves(self._tree, rows, self._highest * self.has_target(rows))

    def corrections(self, rows: Ints, progress: float) -> Floats:
        """Weights `[N]` that make up for how often `rows` are drawn: fully, by the end of a run."""
        beta = self._settings.beta + (1 - self._settings.beta) * progress
        favour = self._tree[self.capacity + rows] / self._tree[1] * self.samplable
        weights: Floats = (favour**-beta).astype(np.float32)
        return weights

    def serials(self, rows: Ints) -> Ints:
        """Numbers for what `rows` hold now, which no later row will have."""
        return self._written - 1 - (self._written - 1 - rows) % self.capacity

    def reprioritise(self, serials: Ints, errors: Floats) -> None:
        """Rows that have been overwritten since they were drawn are passed over."""
        kept = serials >= self._written - self.capacity
        priorities = (errors[kept].astype(np.float64) + LEAST_ERROR) ** self._settings.alpha
        _set_leaves(self._tree, serials[kept] % self.capacity, priorities)
        self._highest = float(priorities.max(initial=self._highest))

    def get_state(self) -> State:
        priorities = self._tree[self.capacity :][: len(self)]
        return super().get_state() | {"priorities": priorities, "highest": self._highest}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        rows = np.arange(len(self))
        # A run may be resumed with priorities that it didn't have.
        priorities = state.get("priorities", self.has_target(rows)).astype(np.float64)
        self._tree[:], self._highest = 0, state.get("highest", 1.0)
        _set_leaves(self._tree, rows, priorities[rows])

    def _propose(self, count: int, generator: np.random.Generator) -> Ints:
        return _find_leaves(self._tree, generator.random(count) * self._tree[1])


@kernel
def _set_leaves(tree: Array, rows: Ints, priorities: Array) -> None:
    for place, row in enumerate(rows):
        node = len(tree) // 2 + row
        tree[node] = priorities[place]
        while node := node // 2:  # summing afresh lets no rounding error build up
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel
def _find_leaves(tree: Array, amounts: Array) -> Ints:
    """The rows at which the running sum of the priorities passes each of `amounts`."""
    rows = np.empty(len(amounts), np.int64)
    for place, amount in enumerate(amounts):
        node = 1
        while node < len(tree) // 2:
            node *= 2
            if amount >= tree[node] and tree[node + 1] > 0:
                amount -= tree[node]
                node += 1
        rows[place] = node - len(tree) // 2
    return rows
