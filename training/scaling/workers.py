"""Where tasks run: in this process, on local ones, or (see `ray_workers.py`) on a cluster."""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import ExitStack
from multiprocessing.connection import wait
from typing import Any, Protocol, TypeVar

from ...games import workers as processes
from ...games.errors import whole_number
from ...games.workers import WorkerDiedError as WorkerDiedError
from ...games.workers import WorkerError as WorkerError

Task = TypeVar("Task")
Result = TypeVar("Result")

MOST_WORKERS = 256
ATTEMPTS = 3  # at work that kills its worker


class Worker(Protocol):
    def give(self, task: tuple[Any, ...]) -> None: ...

    def receive(self) -> Any:
        """The result. It raises `WorkerDiedError`, or what stands for the job's own error."""


class Workers(ABC):
    """A platform: it can start `count` workers of one thread each."""

    count: int

    @abstractmethod
    def start(self, index: int, packed_job: bytes, cleanup: ExitStack) -> Worker:
        """A worker that lives until `cleanup` is closed, or this process dies."""

    @abstractmethod
    def answered(self, workers: Collection[Any], seconds: float) -> Sequence[Worker]:
        """Some that have a result or have died. It waits up to `seconds` for the first."""

    def shared(self, value: Any) -> Any:
        """What to put in many workers' tasks, for each to find `value` in its place."""
        return value

    def map(
        self, job: Callable[[Task, int], Result], tasks: Sequence[Task]
    ) -> Generator[Result, None, None]:
        """`job(task, worker)` for each task, in order. Closing the generator stops the workers.

        Task i goes to worker `i % count`, and again to its successor if that one dies. Each
        worker gets one copy of `job`, which may keep what it builds between tasks.
        """
        count = min(self.count, len(tasks))
        doing, deaths, results = list(range(count)), Counter[int](), dict[int, Result]()
        with Crew(self) as crew:
            crew.hire(lambda task, worker: job(task[0], worker), count)
            for worker in range(count):
                crew.send(worker, tasks[worker])
            for number in range(len(tasks)):
                while number not in results:
                    for worker, answer in crew.answers().items():
                        if isinstance(answer, WorkerDiedError):
                            deaths[doing[worker]] += 1
                            if deaths[doing[worker]] == ATTEMPTS:
                                raise answer
                            logging.getLogger(__name__).warning("%s Trying again.", answer)
                        else:
                            results[doing[worker]] = answer
                            doing[worker] += count
                        if doing[worker] < len(tasks):
                            crew.send(worker, tasks[doing[worker]])
                yield results.pop(number)


class Crew(ExitStack):
    """Workers that have the same job, and a task at a time. They stop when its `with` ends."""

    def __init__(self, platform: Workers) -> None:
        super().__init__()
        self._platform, self.size, self.shared = platform, platform.count, platform.shared
        self._workers: dict[int, Worker] = {}
        self._cleanups: dict[int, ExitStack] = {}
        self.busy: set[int] = set()

    def hire(self, job: Callable[[tuple[Any, ...], int], Any], count: int) -> None:
        """Start `count` workers, which call `job` with each task and their own index."""
        self._job = processes.packed(job)
        self._cleanups = {index: self.enter_context(ExitStack()) for index in range(count)}
        for index in range(count):
            self._start(index)

    def send(self, index: int, *task: Any) -> None:
        """If that worker has died, a new one takes its place."""
        if index not in self._workers:
            self._start(index)
        self._workers[index].give(task)
        self.busy.add(index)

    def answers(self, seconds: float = 1) -> dict[int, Any]:
        """By worker, the results that are in. For one that died, it is a `WorkerDiedError`."""
        busy, answers = {self._workers[index]: index for index in self.busy}, {}
        for worker in self._platform.answered(busy, seconds):
            index = busy[worker]
            self.busy.remove(index)
            try:
                answers[index] = worker.receive()
            except WorkerDiedError as death:
                answers[index] = death
                del self._workers[index]
                self._cleanups[index].close()  # or many deaths would use up the open files
        return answers

    def _start(self, index: int) -> None:
        self._workers[index] = self._platform.start(index, self._job, self._cleanups[index])


class _Process(processes.Worker):
    def __init__(self, index: int, packed_job: bytes, cleanup: ExitStack) -> None:
        super().__init__(index, cleanup)
        self._job = packed_job  # sending it now would hold up the start of the others

    def give(self, task: tuple[Any, ...]) -> None:
        if self._job:
            self.begin(self._job)
            self._job = b""
        self.send([task])


class Processes(Workers):
    def __init__(self, count: int) -> None:
        self.count = count

    def start(self, index: int, packed_job: bytes, cleanup: ExitStack) -> _Process:
        return _Process(index, packed_job, cleanup)

    def answered(self, workers: Collection[_Process], seconds: float) -> list[_Process]:
        ready = wait([worker.pipe for worker in workers], seconds)
        return [it for it in workers if it.pipe in ready or not it.process.is_alive()]

    def map(
        self, job: Callable[[Task, int], Result], tasks: Sequence[Task]
    ) -> Generator[Result, None, None]:
        """One worker is this process itself."""
        return (job(task, 0) for task in tasks) if self.count == 1 else super().map(job, tasks)


def local_workers(count: int) -> Processes:
    return Processes(whole_number("workers", count, 1, MOST_WORKERS))
