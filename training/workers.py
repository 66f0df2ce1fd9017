"""Where tasks run: in this process, or spread over local ones."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from multiprocessing.connection import wait
from typing import TypeVar

from ..games.errors import whole_number
from ..games.workers import Worker, packed
from ..games.workers import WorkerError as WorkerError

Task = TypeVar("Task")
Result = TypeVar("Result")

MOST_WORKERS = 256


class Workers(ABC):
    count: int

    @abstractmethod
    def map(
        self, job: Callable[[Task, int], Result], tasks: Sequence[Task]
    ) -> Generator[Result, None, None]:
        """`job(task, worker)` for each task, in order. Closing the generator stops the workers.

        Each worker gets one copy of `job`, which may keep what it builds between tasks.
        """


def local_workers(count: int) -> Workers:
    """One worker is this process itself."""
    count = whole_number("workers", count, 1, MOST_WORKERS)
    return ThisProcess() if count == 1 else Processes(count)


class ThisProcess(Workers):
    count = 1

    def map(
        self, job: Callable[[Task, int], Result], tasks: Sequence[Task]
    ) -> Generator[Result, None, None]:
        return (job(task, 0) for task in tasks)


class Processes(Workers):
    """Spawned processes of one thread each. Task i goes to worker `i % count`."""

    def __init__(self, count: int) -> None:
        self.count = count

    def map(
        self, job: Callable[[Task, int], Result], tasks: Sequence[Task]
    ) -> Generator[Result, None, None]:
        packed_job, count = packed(job), min(self.count, len(tasks))
        with ExitStack() as cleanup:
            workers = [Worker(index, cleanup) for index in range(count)]
            owed = {worker: len(tasks[worker.index :: count]) for worker in workers}
            results = [deque[Result]() for _ in workers]
            for worker in workers:
                worker.begin(packed_job)
                worker.send(tasks[worker.index :: count])
            for number in range(len(tasks)):
                while not results[number % count]:
                    # Listening to all of them notices a failure at once, wherever it is.
                    busy = [worker for worker in workers if owed[worker]]
                    ready = wait([worker.pipe for worker in busy], timeout=1)
                    for worker in busy:
                        if worker.pipe in ready or not worker.process.is_alive():
                            results[worker.index].append(worker.receive())
                            owed[worker] -= 1
                yield results[number % count].popleft()
