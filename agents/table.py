"""A table of action values, with a row for each observation that has been learned from."""

import logging
from itertools import compress, count, islice, repeat

import numpy as np

from ..games.arrays import Array, Ints, State
from ..games.errors import InputError
from ..games.fingerprints import fingerprints

UNKNOWN = 0  # the row of every observation without one of its own; it stays at 0
BYTES_AN_ACTION, BYTES_TO_FIND_A_ROW = 16, 120


class Table:
    """It grows as observations come, up to `megabytes`, and then takes no new ones."""

    def __init__(self, actions: int, megabytes: float) -> None:
        self.capacity = int(megabytes * 1e6 / (BYTES_TO_FIND_A_ROW + BYTES_AN_ACTION * actions))
        self.values = np.zeros((1, actions))
        self.visits = np.zeros((1, actions), np.int64)
        self._rows: dict[int, int] = {}  # by fingerprint
        self._has_warned = False

    def __len__(self) -> int:
        return len(self._rows)

    def find(self, observations: Array) -> Ints:
        """The row `[N]` of each observation."""
        return self._find(_names(observations))

    def claim(self, observations: Array) -> Ints:
        """Like `find`, but a new observation gets a row while there is room."""
        names = _names(observations)
        rows = self._find(names)
        if not (new := dict.fromkeys(compress(names, (rows == UNKNOWN).tolist()))):
            return rows
        room = max(self.capacity - len(self), 0)
        if len(new) > room:
            self._warn_once()
        self._rows.update(zip(islice(new, room), count(len(self) + 1)))
        if len(self) >= len(self.values):
            more = [(0, min(2 * len(self), self.capacity + 1) - len(self.values)), (0, 0)]
            self.values, self.visits = np.pad(self.values, more), np.pad(self.visits, more)
        return self._find(names)

    def get_state(self) -> State:
        return {
            "fingerprints": np.fromiter(self._rows, np.uint64, len(self)),
            "values": self.values[: len(self) + 1],
            "visits": self.visits[: len(self) + 1],
        }

    def set_state(self, state: State) -> None:
        rows = dict(zip(state["fingerprints"].tolist(), count(1)))
        shape = (len(rows) + 1, self.values.shape[1])
        if not state["values"].shape == state["visits"].shape == shape:
            raise InputError("The stored table doesn't fit this game.")
        self._rows, self.values, self.visits = rows, state["values"].copy(), state["visits"].copy()

    def _find(self, names: list[int]) -> Ints:
        return np.fromiter(map(self._rows.get, names, repeat(UNKNOWN)), np.int64, len(names))

    def _warn_once(self) -> None:
        if not self._has_warned:
            logging.getLogger(__name__).warning(
                "A table is full at %s positions, and will learn no others. "
                "Raise tabular.megabytes, or use dqn for a game this large.",
                f"{len(self):,}",
            )
        self._has_warned = True


def _names(observations: Array) -> list[int]:
    """The same for equal numbers of any type. Adding 0 turns -0.0 into 0.0."""
    names: list[int] = fingerprints(np.add(observations, 0, dtype=np.float32)).tolist()
    return names
