"""Workers on a Ray cluster, each a Ray actor."""

import logging
import pickle
import time
from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

import cloudpickle
import ray
from threadpoolctl import threadpool_limits

from ...games.errors import InputError
from .workers import WorkerDiedError, WorkerError, Workers

SECONDS_TO_PLACE = 30  # after which a worker no longer waits for a CPU of its own


class _Host:
    """The far end of a worker. Results go as bytes, since Ray's own arrays are read-only."""

    def __init__(self, index: int) -> None:
        self._index = index

    def begin(self, packed_job: bytes) -> None:
        self._packed_job, self._job = packed_job, None

    def do(self, *task: Any) -> bytes:
        if self._job is None:
            self._job = pickle.loads(self._packed_job)
            threadpool_limits(1)
        return bytes(cloudpickle.dumps(self._job(task, self._index)))


class _Remote:
    def __init__(self, index: int, packed_job: bytes, *, cpus: int) -> None:
        self._index = index
        options = ray.remote(num_cpus=cpus, scheduling_strategy="SPREAD")
        self._host = options(_Host).remote(index)
        self._placed = self._host.begin.remote(packed_job)
        self._deadline = time.monotonic() + SECONDS_TO_PLACE if cpus else None

    def give(self, task: tuple[Any, ...]) -> None:
        self.result = self._host.do.remote(*task)

    def receive(self) -> Any:
        try:
            return pickle.loads(ray.get(self.result))
        except ray.exceptions.RayTaskError as error:
            cause = error.cause
            if isinstance(cause, InputError):
                raise InputError(str(cause)) from error
            summary = f"{type(cause).__name__}: {cause}"
            raise WorkerError(f"Worker {self._index} failed with {summary}") from error
        except ray.exceptions.RayError as error:
            kind = type(error).__name__
            raise WorkerDiedError(
                f"Worker {self._index} died before it had finished ({kind})."
            ) from error

    def stop_if_unplaced(self) -> None:
        """The CPU that it waits for may have been taken, or have gone with its node."""
        if self._deadline and time.monotonic() > self._deadline:
            self._deadline = None
            if not ray.wait([self._placed], timeout=0)[0]:
                self.stop()

    def stop(self) -> None:
        ray.kill(self._host)


def free_cpus() -> int:
    return int(ray.available_resources().get("CPU", 0))


class RayWorkers(Workers):
    """Ray must have been started.

    Each reserves a CPU while there are any. The successor of a dead one doesn't, so that it
    finds a place in what is left of the cluster.
    """

    def __init__(self, count: int) -> None:
        self.count, free = count, free_cpus()
        self._reserving = set(range(free))
        if self.count > free:
            logging.getLogger(__name__).warning(
                "The cluster has %d free CPUs, so %d workers will have to share.", free, self.count
            )

    def start(self, index: int, packed_job: bytes, cleanup: ExitStack) -> _Remote:
        worker = _Remote(index, packed_job, cpus=int(index in self._reserving))
        self._reserving.discard(index)
        cleanup.callback(worker.stop)
        return worker

    def answered(self, workers: Collection[_Remote], seconds: float) -> list[_Remote]:
        for worker in workers:
            worker.stop_if_unplaced()
        ready, _ = ray.wait([worker.result for worker in workers], timeout=seconds)
        return [worker for worker in workers if worker.result in ready]

    def shared(self, value: Any) -> Any:
        return ray.put(value)
