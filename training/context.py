"""What hooks and stop conditions can see of a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter

from ..agents.manager import MultiAgentManager
from ..games.arrays import State
from ..games.env import Env


@dataclass(kw_only=True)
class Counters:
    steps: int = 0  # real moves, over all games and seats
    episodes: int = 0  # finished
    started: int = 0  # episodes, finished or not
    seconds: float = 0.0  # since the first move, as of the latest step
    progress: float = 0.0  # from 0 to 1, by the stop condition


@dataclass(frozen=True, kw_only=True)
class Context:
    manager: MultiAgentManager
    env: Env
    counters: Counters = field(default_factory=Counters)
    # The latest figures by name. Hooks write them, for logs and stop conditions to read.
    metrics: dict[str, float] = field(default_factory=dict)
    # For a metric that is measured only now and then: the step at which it last was.
    measured_at: dict[str, int] = field(default_factory=dict)
    to_log: dict[str, float] = field(default_factory=dict)  # what a hook wants among the curves
    gauges: dict[str, float] = field(default_factory=dict)  # written at every point of them
    # By job, the seconds that the run's ending will take. A time limit keeps them free.
    ending: dict[str, float] = field(default_factory=dict)
    worker: int = 0
    seat: int | None = None  # set for the hooks of a `MultiAgentHook`
    state_requests: list[Callable[[State], None]] = field(default_factory=list, repr=False)

    def request_state(self, receive: Callable[[State], None]) -> None:
        """Once every hook has seen this step, call `receive` with what `run(resume=)` takes."""
        self.state_requests.append(receive)

    @contextmanager
    def also_at_the_end(self, job: str) -> Iterator[None]:
        """Times work that a hook will do once more when the run stops."""
        began = perf_counter()
        yield
        self.ending[job] = max(self.ending.get(job, 0.0), perf_counter() - began)
