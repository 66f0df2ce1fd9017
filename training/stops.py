"""Stop conditions. Each says how far the run is, from 0 to 1, and schedules follow that."""

import math
from abc import ABC, abstractmethod

from ..games.arrays import State
from ..games.errors import InputError, whole_number
from .context import Context


class StopCondition(ABC):
    episode_limit: int | None = None  # no more episodes than this are started

    @abstractmethod
    def progress(self, context: Context) -> float:
        """How far the run is. It may pass 1."""

    def reached(self, context: Context) -> bool:
        return self.progress(context) >= 1

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:  # noqa: B027
        """Take back what `get_state` gave."""


class StopAfterNSteps(StopCondition):
    """A step is one real move. A batch moves together, so it may pass the limit a little."""

    def __init__(self, steps: int) -> None:
        self.steps = whole_number("steps", steps, 1)

    def progress(self, context: Context) -> float:
        return context.counters.steps / self.steps


class StopAfterNEpisodes(StopCondition):
    """Plays exactly the episodes 0 to N - 1, whatever the batch."""

    episode_limit: int

    def __init__(self, episodes: int) -> None:
        self.episode_limit = whole_number("episodes", episodes, 1)

    def progress(self, context: Context) -> float:
        return context.counters.episodes / self.episode_limit


class StopAfterNSeconds(StopCondition):
    """Counts all time from the first move, including the time in hooks."""

    def __init__(self, seconds: float) -> None:
        if not 0 < seconds < math.inf:
            raise InputError(f"seconds must be a positive number, not {seconds}.")
        self.seconds = seconds

    def progress(self, context: Context) -> float:
        return context.counters.seconds / self.seconds
