"""A sweep's trials, and training them on local processes."""

from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ...agents.run_folders import RunFolder
from ...games.errors import InputError
from ..config import Config
from ..curves import each_point
from ..experiment import Experiment
from ..scaling.workers import Crew, local_workers


class Trial(NamedTuple):
    """One run of a sweep. Its folder holds its settings from the start."""

    config: Config
    path: Path

    def train(self) -> str | None:
        """Go on from wherever it is. The result says why it failed, if it did."""
        try:
            Experiment(self.config, self.path, is_new=False).run()
        except Exception as error:
            if self.config.debug:
                raise
            named = isinstance(error, InputError | OSError)
            return str(error) if named else f"{type(error).__name__}: {error}"
        return None

    def is_finished(self) -> bool:
        try:
            return bool(RunFolder(self.path).read_newest(lambda it: it.read("status"))["finished"])
        except InputError:
            return False

    def last(self, metric: str) -> float | None:
        values = deque((point[metric] for point in each_point(self.path) if metric in point), 1)
        return values[0] if values else None


Ended: TypeAlias = Callable[[Trial, str | None], object]  # takes what `Trial.train` gave


def train_on_processes(trials: Sequence[Trial], count: int, ended: Ended) -> None:
    """Even one at a time gets a process of its own, so that a crash ends only that trial."""
    waiting, doing, count = deque(trials), dict[int, Trial](), min(count, len(trials))
    with Crew(local_workers(count)) as crew:
        crew.hire(lambda task, _: task[0].train(), count)
        while waiting or doing:
            for worker in range(count):
                if waiting and worker not in doing:
                    doing[worker] = waiting.popleft()
                    crew.send(worker, doing[worker])
            for worker, failure in crew.answers().items():
                ended(doing.pop(worker), failure and str(failure))
