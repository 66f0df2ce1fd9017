"""Where tasks run: in this process, or spread over local ones."""

import os
import pickle
import signal
import sys
import threading
import traceback
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import get_context, parent_process, resource_tracker
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, TypeVar

import cloudpickle
from threadpoolctl import threadpool_limits

from ..games.errors import InputError, whole_number

Task = TypeVar("Task")
Result = TypeVar("Result")

MOST_WORKERS = 256


class WorkerError(ChildProcessError):
    """A worker raised or died, so the results are incomplete."""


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
        try:
            packed = cloudpickle.dumps(job)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"The work can't be sent to workers: {error}.") from error
        with ExitStack() as cleanup:
            count = min(self.count, len(tasks))
            children = [_Child(index, tasks[index::count], cleanup) for index in range(count)]
            for child in children:
                child.begin(packed)
            for number in range(len(tasks)):
                while not children[number % count].results:
                    # Listening to all of them notices a failure at once, wherever it is.
                    busy = {child.pipe: child for child in children if child.owed}
                    ready = wait(list(busy), timeout=1)
                    for pipe, child in busy.items():
                        if pipe in ready or not child.process.is_alive():
                            child.receive()
                yield children[number % count].results.popleft()


class _Failure(NamedTuple):
    summary: str
    trace: str
    bad_input: bool


class _Child:
    """This process's end of one worker."""

    def __init__(self, index: int, tasks: Sequence[Any], cleanup: ExitStack) -> None:
        self.index, self.tasks, self.owed = index, tasks, len(tasks)
        self.results: deque[Any] = deque()
        context = get_context("spawn")
        self.pipe, far_end = context.Pipe()
        cleanup.enter_context(self.pipe)
        self.process: BaseProcess = context.Process(
            target=_serve, args=(far_end, index), name=f"sparring-worker-{index}", daemon=True
        )
        with far_end, _interrupts_held():
            self.process.start()
            cleanup.callback(self.process.join)
            cleanup.callback(self.process.kill)

    def begin(self, packed_job: bytes) -> None:
        with suppress(ConnectionError):  # it has died, which `receive` reports
            self.pipe.send((packed_job, self.tasks))

    def receive(self) -> None:
        try:
            if not self.pipe.poll():  # it has died, and a process that it started holds the pipe
                raise EOFError
            message = self.pipe.recv()
        except (EOFError, OSError):
            raise self._death() from None
        if isinstance(message, _Failure):
            error = (
                InputError(message.summary)
                if message.bad_input
                else WorkerError(f"Worker {self.index} failed with {message.summary}")
            )
            error.add_note(f"On worker {self.index}:\n{message.trace}")
            raise error
        self.results.append(message)
        self.owed -= 1

    def _death(self) -> WorkerError:
        self.process.join(timeout=5)
        code = self.process.exitcode or 0
        how = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
        error = WorkerError(f"Worker {self.index} died before it had finished ({how}).")
        error.add_note('A script must start workers under `if __name__ == "__main__":`.')
        return error


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process started in here never hears Ctrl-C, so only its parent answers that."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # it would lift the block as it started
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(pipe: Connection, worker: int) -> None:
    """The life of a worker."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # The first is for libraries that are yet to load, torch above all; the second for the rest.
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    try:
        packed_job, tasks = pipe.recv()
        job = pickle.loads(packed_job)
        for task in tasks:
            result = job(task, worker)
            sys.stdout.flush()  # after its last result, a worker is killed
            pipe.send_bytes(cloudpickle.dumps(result))
    except Exception as error:
        bad_input = isinstance(error, InputError)
        summary = str(error) if bad_input else f"{type(error).__name__}: {error}"
        with suppress(ConnectionError):
            pipe.send(_Failure(summary, traceback.format_exc(), bad_input))


def _exit_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)
