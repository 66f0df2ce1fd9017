"""Stop conditions. Each says how far the run is, from 0 to 1, and schedules follow that."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator

from ..games.arrays import State
from ..games.errors import InputError, check_type, real_number, unknown, whole_number
from .context import Context

GRACE_SECONDS = 30.0
LONGEST_ENDING = 0.05  # the most of a time limit that is kept for the last evaluation and save


class StopCondition(ABC):
    episode_limit: int | None = None  # no more episodes than this are started

    @property
    def label(self) -> str:
        """What its state is saved under, when it is one of several."""
        return type(self).__name__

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
    """Counts all time from the first move, that in hooks too, and leaves room for the ending."""

    def __init__(self, seconds: float) -> None:
        self.seconds = real_number("seconds", seconds)
        if seconds <= 0:
            raise InputError(f"seconds must be a positive number, not {seconds}.")
        self._ending = 0.0

    def progress(self, context: Context) -> float:
        self._ending = max(self._ending, sum(context.ending.values()))
        room = min(self._ending, LONGEST_ENDING * self.seconds)
        return context.counters.seconds / (self.seconds - room)

    def get_state(self) -> State:
        return {"ending": self._ending}  # or a resume would think that time is left

    def set_state(self, state: State) -> None:
        self._ending = state.get("ending", 0.0)


class _MetricStop(StopCondition):
    """Follows one of `Context.metrics`. It can't tell how far the run is until it is reached."""

    def __init__(self, metric: str, lower_is_better: bool, grace_seconds: float) -> None:
        check_type("metric", metric, str, "a name, such as 'score/random'")
        self.metric = metric
        self.grace_seconds = real_number("grace_seconds", grace_seconds, 0)
        self._sign = -1 if lower_is_better else 1

    @property
    def label(self) -> str:
        return f"{super().label} {self._sign:+} {self.metric}"

    def progress(self, context: Context) -> float:
        if self.metric in context.metrics:
            return float(self._satisfied(self._sign * context.metrics[self.metric], context))
        if context.counters.seconds > self.grace_seconds:
            fault = f"Nothing has reported {self.metric!r} in {self.grace_seconds:g} seconds."
            hint = unknown("metric", self.metric, context.metrics) if context.metrics else ""
            raise InputError(f"{fault} {hint}".strip())
        return 0.0

    @abstractmethod
    def _satisfied(self, merit: float, context: Context) -> bool:
        """`merit` is the metric, negated if lower is better."""


class StopAtTarget(_MetricStop):
    """Stops once a metric reaches `value`. It is an error if none comes in `grace_seconds`."""

    def __init__(
        self,
        metric: str,
        value: float,
        *,
        lower_is_better: bool = False,
        grace_seconds: float = GRACE_SECONDS,
    ) -> None:
        super().__init__(metric, lower_is_better, grace_seconds)
        self.value = real_number("A target", value)

    def _satisfied(self, merit: float, context: Context) -> bool:
        return merit >= self._sign * self.value


class StopOnPlateau(_MetricStop):
    """Stops after `patience` steps in which a metric never beat its best by more than `margin`."""

    def __init__(
        self,
        metric: str,
        patience: int,
        *,
        margin: float = 0.0,
        lower_is_better: bool = False,
        grace_seconds: float = GRACE_SECONDS,
    ) -> None:
        super().__init__(metric, lower_is_better, grace_seconds)
        self.patience = whole_number("patience", patience, 1)
        self.margin = real_number("margin", margin, 0)
        self._best: float | None = None
        self._best_at = 0

    def _satisfied(self, merit: float, context: Context) -> bool:
        steps = context.measured_at.get(self.metric, context.counters.steps)
        if not math.isnan(merit) and (self._best is None or merit > self._best + self.margin):
            self._best, self._best_at = merit, steps
        return steps - self._best_at >= self.patience

    def get_state(self) -> State:
        return {"best": self._best, "best_at": self._best_at}

    def set_state(self, state: State) -> None:
        self._best, self._best_at = state["best"], state["best_at"]


class _Several(StopCondition):
    def __init__(self, *conditions: StopCondition) -> None:
        if not conditions or not all(isinstance(each, StopCondition) for each in conditions):
            raise InputError(f"{type(self).__name__} takes one or more stop conditions.")
        self.conditions = conditions

    def get_state(self) -> State:
        return {label: condition.get_state() for label, condition in self._labelled()}

    def set_state(self, state: State) -> None:
        # A resumed run may have gained or lost conditions.
        for label, condition in self._labelled():
            if label in state:
                condition.set_state(state[label])

    def _labelled(self) -> Iterator[tuple[str, StopCondition]]:
        seen: Counter[str] = Counter()
        for condition in self.conditions:
            seen[condition.label] += 1
            yield f"{condition.label} #{seen[condition.label]}", condition


class StopWhenAny(_Several):
    """Stops at the first condition that is reached. The run is as far as the furthest."""

    def __init__(self, *conditions: StopCondition) -> None:
        super().__init__(*conditions)
        limits = [each.episode_limit for each in conditions if each.episode_limit]
        self.episode_limit = min(limits, default=None)

    def progress(self, context: Context) -> float:
        return max(each.progress(context) for each in self.conditions)

    def reached(self, context: Context) -> bool:
        return any(each.reached(context) for each in self.conditions)


class StopWhenAll(_Several):
    """Stops when every condition holds at once. The run is as far as the one furthest behind."""

    def __init__(self, *conditions: StopCondition) -> None:
        super().__init__(*conditions)
        limits = [each.episode_limit for each in conditions if each.episode_limit]
        self.episode_limit = max(limits) if len(limits) == len(conditions) else None

    def progress(self, context: Context) -> float:
        return min(each.progress(context) for each in self.conditions)

    def reached(self, context: Context) -> bool:
        return all(each.reached(context) for each in self.conditions)
