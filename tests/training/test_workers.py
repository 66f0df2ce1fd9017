import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest.mock import Mock

import pytest

from sparring.games import InputError
from sparring.training.scaling.workers import WorkerDiedError, WorkerError, Workers, local_workers


@pytest.fixture(autouse=True)
def no_process_is_left():
    yield
    assert not multiprocessing.active_children()


def test_results_come_in_order_from_separate_light_processes():
    def job(task, worker):
        time.sleep(0.2 * (task == 0))
        return task, worker, os.getpid(), os.environ["OMP_NUM_THREADS"], "torch" in sys.modules

    tasks, workers, pids, threads, torch = zip(*local_workers(2).map(job, range(5)), strict=True)
    assert (tasks, workers) == ((0, 1, 2, 3, 4), (0, 1, 0, 1, 0))
    assert len(set(pids) - {os.getpid()}) == 2
    assert (set(threads), set(torch)) == ({"1"}, {False})


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        (lambda: 1 / 0, WorkerError, "Worker 1 failed with ZeroDivisionError"),
        (lambda: os._exit(0), WorkerError, r"Worker 1 died .*exit code 0"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), WorkerError, r"Worker 1 died .*signal 9"),
        (lambda: local_workers(0), InputError, "workers must be at least 1"),
    ],
)
def test_a_failure_is_reported_while_another_is_still_busy(fault, error, message, monkeypatch):
    monkeypatch.setattr("sparring.training.scaling.workers.ATTEMPTS", 1)
    with pytest.raises(error, match=message):
        list(local_workers(2).map(lambda task, _: fault() if task else time.sleep(600), range(2)))


@pytest.mark.slow
def test_a_dead_workers_task_is_done_again_but_not_for_ever(tmp_path):
    def job(task, worker):
        if task == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return task

    assert list(local_workers(2).map(job, range(6))) == [*range(6)]
    with pytest.raises(WorkerError, match="exit code 4"):
        list(local_workers(2).map(lambda task, _: task and os._exit(4), range(2)))


def test_a_dead_worker_is_cleared_away_at_once():
    class Doomed(Workers):
        count = 1

        def start(self, index, packed_job, cleanup):
            events.append("start")
            cleanup.callback(events.append, "clear")
            return Mock(**{"receive.side_effect": WorkerDiedError})

        def answered(self, workers, seconds):
            return list(workers)

    events = []
    with pytest.raises(WorkerDiedError):
        list(Doomed().map(print, [0]))
    assert events == ["start", "clear"] * 3


def test_work_that_cannot_be_sent_is_refused():
    lock = threading.Lock()
    with pytest.raises(InputError, match="can't be sent to workers"):
        list(local_workers(2).map(lambda *_: lock.locked(), range(2)))


SCRIPT = """
import os, time
from sparring.training.scaling.workers import local_workers

def job(task, worker):
    print(os.getpid(), flush=True)
    time.sleep(600)

if {guard}:
    try:
        list(local_workers(2).map(job, range(2)))
    except KeyboardInterrupt:
        pass
"""


def start_script(folder: Path, guard: str):
    (folder / "script.py").write_text(SCRIPT.format(guard=guard))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, folder / "script.py"], process_group=0, **pipes)


@pytest.mark.parametrize("ctrl_c", [True, False], ids=["ctrl-c", "parent killed"])
def test_workers_end_quietly_with_their_parent(tmp_path, ctrl_c):
    with start_script(tmp_path, "__name__ == '__main__'") as parent:
        assert parent.stdout.read(1)
        if ctrl_c:
            os.killpg(parent.pid, signal.SIGINT)
        else:
            parent.kill()
        # The pipes close only once every process that holds them has ended.
        assert "Traceback" not in parent.communicate(timeout=60)[1]


@pytest.mark.slow
def test_a_script_without_a_main_guard_is_told_so(tmp_path):
    with start_script(tmp_path, "True") as parent:
        assert "A script must start workers under" in parent.communicate(timeout=60)[1]
