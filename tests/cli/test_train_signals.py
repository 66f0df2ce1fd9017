"""Real processes, which each test starts and then stops in its own way."""

import multiprocessing
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from run_helpers import curves, last_checkpoint, resume_and_save_all_the_time, weights

from sparring.agents import load
from sparring.agents.run_folders import RunFolder
from sparring.cli.main import main
from sparring.training import Experiment
from sparring.training.config import resolve

pytestmark = pytest.mark.slow

RUN = ["tictactoe", "--steps", "60000", "--threads", "1", "--set", "checkpoints.seconds=0.1"]
PATIENCE = 180  # seconds


@contextmanager
def training(*arguments, prelude="", **options):
    script = f"{prelude}\nfrom sparring.cli.main import main\nraise SystemExit(main())"
    command = [sys.executable, "-c", script, "train", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until_it_trains(process):
    assert any(line.startswith(("Training", "Resuming")) for line in process.stderr)


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def ending(process):
    return process.wait(PATIENCE), process.stderr.read()


def killed_at_part(count):
    """Code that makes its process die without warning, inside the writing of a checkpoint."""
    return f"""
import itertools, os
from sparring.agents import checkpoints
calls, write = itertools.count(1), checkpoints._write_part
def write_and_die(*arguments):
    write(*arguments)
    if next(calls) == {count}:
        os.kill(os.getpid(), 9)
checkpoints._write_part = write_and_die
"""


def test_a_run_that_is_stopped_in_every_way_ends_like_an_uninterrupted_one(tmp_path):
    whole, pieces = tmp_path / "whole", tmp_path / "pieces"
    assert main(["train", *RUN, "--out", str(whole)]) == 0

    with training(*RUN, "--out", pieces):
        wait_for((pieces / "config.json").exists)  # killed before its first move
    for number in signal.SIGINT, signal.SIGTERM:
        with training("--resume", pieces) as process:
            wait_until_it_trains(process)
            before = RunFolder(pieces).checkpoints()
            assert main(["train", "--resume", str(pieces)]) == 2  # it is in use
            wait_for(lambda before=before: RunFolder(pieces).checkpoints() != before)
            process.send_signal(number)
            code, said = ending(process)
        assert code == 130
        assert f"--resume {pieces}" in said
        assert "Traceback" not in said
        assert curves(pieces)[-1]["step"] <= last_checkpoint(pieces).read("status")["steps"]
    with training("--resume", pieces, prelude=killed_at_part(7)) as process:
        assert ending(process)[0] == -signal.SIGKILL
    load(pieces)

    assert main(["train", "--resume", str(pieces)]) == 0
    assert weights(pieces) == weights(whole)
    assert curves(pieces) == curves(whole)
    assert sorted((pieces / "checkpoints").iterdir()) == RunFolder(pieces).checkpoints()


def test_fifty_kills_at_random_moments(tmp_path):
    whole, pieces = tmp_path / "whole", tmp_path / "pieces"
    settings = ["threads=1", "batch=64", "limits.steps=40000", "checkpoints.seconds=1e-9"]
    Experiment(resolve("tictactoe", overrides=settings), whole).run()
    pieces.mkdir()
    shutil.copy(whole / "config.json", pieces)

    processes, moments = multiprocessing.get_context("forkserver"), random.Random(0)
    processes.set_forkserver_preload(["sparring.training.trainer"])
    cut_short = set()
    for _ in range(50):
        listen, steps = processes.Pipe(duplex=False)
        process = processes.Process(target=resume_and_save_all_the_time, args=(pieces, steps))
        process.start()
        steps.close()
        try:
            for _ in range(moments.randint(1, 8)):
                listen.recv()  # it fails if the process couldn't resume
            time.sleep(moments.uniform(0, 0.01))
        finally:
            process.kill()
            process.join()
        cut_short |= {path.stat().st_mtime_ns for path in pieces.glob("checkpoints/.*")}
    assert cut_short
    print(f"{len(cut_short)} saves were cut short")

    Experiment.resume(pieces).run()
    assert weights(pieces) == weights(whole)
    assert curves(pieces) == curves(whole)


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


@pytest.mark.parametrize("trouble", ["File too large", "Permission denied"])
def test_a_folder_that_cant_be_written_gives_one_line_and_keeps_its_checkpoint(tmp_path, trouble):
    assert main(["train", "tictactoe", "--steps", "1000", "--out", str(tmp_path)]) == 0
    before = weights(tmp_path)
    if trouble == "File too large":
        options = {"preexec_fn": limit_file_size}
    elif os.geteuid() == 0:
        pytest.skip("root can write to a read-only folder")
    else:
        options = {}
        (tmp_path / "checkpoints").chmod(0o555)
    with training("--resume", tmp_path, "--steps", 2000, **options) as process:
        code, said = ending(process)
    (tmp_path / "checkpoints").chmod(0o755)
    assert code == 1
    assert f"Error: Can't write {tmp_path}/checkpoints/000002: {trouble}" in said.splitlines()[-1]
    assert weights(tmp_path) == before
    load(tmp_path)
