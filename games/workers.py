"""A spawned process of one thread, which answers tasks until it is stopped."""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import get_context, parent_process, resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

import cloudpickle
from threadpoolctl import threadpool_limits

from .errors import InputError


class WorkerError(ChildProcessError):
    """A worker raised or died, so the results are incomplete."""


class WorkerDiedError(WorkerError):
    """A worker's process is gone, so another may be able to do its task."""


class _Failure(NamedTuple):
    summary: str
    trace: str
    bad_input: bool


def packed(job: Callable[[Any, int], Any]) -> bytes:
    """A job for workers, which call it with a task and their own index."""
    try:
        return bytes(cloudpickle.dumps(job))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"The work can't be sent to workers: {error}.") from error


class Worker:
    """This process's end of one worker, which lives until `cleanup` is closed."""

    def __init__(self, index: int, cleanup: ExitStack) -> None:
        self.index = index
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
            self.pipe.send_bytes(packed_job)

    def send(self, tasks: Sequence[Any]) -> None:
        """Each task has one result. Take them all before sending more."""
        with suppress(ConnectionError):
            self.pipe.send(tasks)

    def receive(self) -> Any:
        try:
            while not self.pipe.poll(timeout=1):
                if not (self.process.is_alive() or self.pipe.poll()):
                    raise EOFError  # it has died, and a process that it started holds the pipe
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
        return message

    def _death(self) -> WorkerDiedError:
        self.process.join(timeout=5)
        code = self.process.exitcode or 0
        how = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
        error = WorkerDiedError(f"Worker {self.index} died before it had finished ({how}).")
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
        job = pickle.loads(pipe.recv_bytes())
        while True:
            for task in pipe.recv():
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
