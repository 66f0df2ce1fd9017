"""Real workers and real Ray clusters, all on loopback and started here."""

import json
import os
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
from run_helpers import weights

from sparring.agents.run_folders import RunFolder
from sparring.cli.main import main
from sparring.training.curves import read_points
from sparring.training.scaling import ray_cluster

TESTS = Path(__file__).parents[1]
COMMAND = "import sys; from sparring.cli.main import main; sys.exit(main())"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
ENDLESS = (
    "train tictactoe --steps 100000000 --threads 1 --workers 2 --out run --set batch=64 "
    "--set agent.network.hidden=64 --set agent.learning_rate=0.02 --set agent.replay_ratio=4 "
    "--set agent.batch_size=256 --set checkpoints.seconds=1 --set log.evaluate=false "
    "--set log.evaluate_every=5000 --set checkpoints.contests=0"
)
HELD_AGENT = """
import os, time
from pathlib import Path
from sparring.agents import HeuristicAgent

class Held(HeuristicAgent):
    def act(self, turns):
        while Path({hold!r}).exists():
            Path({hold!r}, str(os.getpid())).write_text(__file__)
            time.sleep(0.1)
        return super().act(turns)
"""


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def actors_under(parent):
    found = []
    for child in psutil.Process(parent.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            title = " ".join(child.cmdline())
            found += [child] * ("ray::_Host" in title or "spawn_main" in title)
    return found


def last(tag):
    points = read_points(Path("run")) if Path("run/metrics.jsonl").exists() else []
    return next((point[tag] for point in reversed(points) if tag in point), 0)


def recovers(driver):
    """Wait until it has missed an actor, and has then played on with two."""
    assert any("takes over" in line for line in driver.stderr)
    steps = last("step") + 3000
    until(lambda: last("step") > steps and last("actors/playing") == 2)


@pytest.fixture(scope="module")
def environment():
    with tempfile.TemporaryDirectory() as short_path:  # Ray keeps sockets there
        outer = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        yield outer | {"RAY_TMPDIR": short_path}


class Nodes:
    def __init__(self, environment):
        self.access = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        own = ray_cluster.LOOPBACK_ONLY | {"RAY_USAGE_STATS_ENABLED": "0"}
        self.process = subprocess.Popen(
            [sys.executable, "-P", TESTS / "ray_nodes.py"],
            env=environment | own | self.access,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.access["RAY_ADDRESS"] = self.process.stdout.readline().strip()
        assert self.access["RAY_ADDRESS"]

    def tell(self, order):
        print(order, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"


@pytest.fixture(scope="module")
def head(environment):
    nodes = Nodes(environment)
    with nodes.process:
        yield nodes


@pytest.fixture
def cluster(head):
    head.tell("add")
    return head


@pytest.fixture
def sparring(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda command: (main(shlex.split(command)), *capsys.readouterr())


@pytest.fixture
def start(sparring, environment):
    with ExitStack() as cleanup:

        def started(command, **variables):
            arguments = [sys.executable, "-c", COMMAND, *shlex.split(command)]
            process = subprocess.Popen(arguments, env=environment | variables, **PIPES)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            return process

        yield started


def resumes(sparring, options):
    steps = last("step") + 2000
    code, out, _ = sparring(f"train --resume run --steps {steps} {options} --json")
    return code == 0 and json.loads(out)["steps"] >= steps and last("accuracy") > 0.9


@pytest.mark.slow
def test_evaluation_on_two_nodes_gives_the_local_games_though_both_workers_die(
    cluster, start, sparring, tmp_path, monkeypatch
):
    hold, code = tmp_path / "hold", tmp_path / "code"
    for folder in hold, code:
        folder.mkdir()
    (code / "held.py").write_text(HELD_AGENT.format(hold=str(hold)))
    command = "evaluate held:Held --game connect4 --against random --against mcts:20 --episodes 37"
    driver = start(
        f"{command} --platform ray --log far --json", PYTHONPATH=str(code), **cluster.access
    )
    until(lambda: sum(bool(file.read_text()) for file in hold.iterdir()) == 2)
    actors = actors_under(cluster.process)
    assert len({actor.ppid() for actor in actors}) == 2  # a raylet each
    cluster.tell("kill")
    for actor in actors:
        with suppress(psutil.NoSuchProcess):
            actor.kill()
    sources = {file.read_text() for file in hold.rename(tmp_path / "held").iterdir()}
    assert str(code / "held.py") not in sources  # the workers had copies
    out, err = driver.communicate(timeout=300)
    assert (driver.returncode, err.count("Trying again") >= 2) == (0, True)

    monkeypatch.syspath_prepend(code)
    assert json.loads(sparring(f"{command} --log near --json")[1]) == json.loads(out)
    near, far = (
        [json.loads(line) | {"worker": 0} for line in Path(name).read_text().splitlines()]
        for name in ("near", "far")
    )
    assert (far, len(far)) == (near, 74)


@pytest.mark.slow
def test_training_on_two_nodes_learns_and_outlives_a_node_and_its_driver(cluster, start, sparring):
    driver = start(f"{ENDLESS} --platform ray", **cluster.access)
    until(lambda: last("accuracy") > 0.95)
    cluster.tell("kill")
    recovers(driver)
    assert 0 < max(point.get("actors/staleness", 0) for point in read_points(Path("run"))) <= 32
    actors = actors_under(cluster.process)
    driver.kill()
    until(lambda: all(map(is_gone, actors)))
    assert (len(actors), resumes(sparring, "--platform local --workers 1")) == (2, True)


@pytest.mark.slow
def test_local_actors_outlive_a_kill_and_the_run_moves_to_a_private_cluster(start, sparring):
    driver = start(ENDLESS)
    until(lambda: last("accuracy") > 0.95)
    actors_under(driver)[0].kill()
    recovers(driver)

    for platform in "local", "ray":
        if platform == "ray":
            saved = RunFolder("run").checkpoints()[-1]
            driver = start("train --resume run --platform ray --workers 1")
            until(lambda saved=saved: RunFolder("run").checkpoints()[-1] != saved)
            assert len(actors_under(driver)) == 1
        family = psutil.Process(driver.pid).children(recursive=True)
        driver.kill()
        until(lambda family=family: all(map(is_gone, family)), seconds=30)
    assert resumes(sparring, "--platform local")


@pytest.mark.slow
def test_actors_train_the_same_weights_on_either_platform(cluster, start, sparring):
    command = "train connect4 --steps 3000 --threads 1 --workers 2 --set log.enabled=false"
    driver = start(f"{command} --platform ray --out far", **cluster.access)
    assert "Nothing was learned" not in sparring(f"{command} --out near")[1]
    assert driver.wait(300) == 0
    assert weights("far") == weights("near")


@pytest.mark.slow
def test_a_run_on_a_cluster_saves_when_it_is_pre_empted(cluster, start):
    once = "--set checkpoints.periodic=false --workers 1"
    driver = start(f"{ENDLESS} {once} --platform ray", **cluster.access)
    until(lambda: last("step"))
    driver.send_signal(signal.SIGTERM)
    assert (driver.wait(300), len(RunFolder("run").checkpoints())) == (130, 1)


@pytest.mark.slow
def test_a_sweep_through_tune_brings_its_run_folders_back(cluster, start, sparring, tmp_path):
    (tmp_path / "broken").touch()
    game = f"fragile_game:Fragile --set game.trigger={tmp_path}/broken"
    command = f"sweep {game} --steps 400 --vary game.fault=raise,none --seeds 1 --workers 1"
    driver = start(
        f"{command} --platform ray --out s --json", PYTHONPATH=str(TESTS), **cluster.access
    )
    good, failed = json.loads(driver.communicate(timeout=300)[0])["ranking"]
    assert "out of order" in failed["trials"][0]["error"]
    assert good["mean"] == read_points(Path("s/002-seed0"))[-1]["greedy_return"]
    _, out, err = sparring("train fragile_game:Fragile --resume s/002-seed0")
    assert "already finished" in out, err


@pytest.mark.slow
def test_the_guides_batch_script_saves_requeues_and_goes_on(sparring):
    guide = (TESTS.parent / "docs/scaling.md").read_text()
    script = guide.partition("```bash\n")[2].partition("```")[0]
    stand_in = 'scontrol() { echo "$@" > asked; }\n'
    Path("cluster.toml").write_text("[platforms.hpc]\nbatch = 16\nlog.evaluate = false")
    Path("run").symlink_to("runs/job-7")
    job = {"SLURM_JOB_ID": "7", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for number, doing in (signal.SIGUSR1, "Training"), (signal.SIGTERM, "Resuming"):
        with subprocess.Popen(
            ["bash", "-c", stand_in + script], env=os.environ | job, **PIPES
        ) as it:
            assert any(line.startswith(doing) for line in it.stderr)
            steps = last("step")
            until(lambda steps=steps: last("step") > steps)
            it.send_signal(number)
            it.wait(300)
            assert RunFolder("run").read_newest(lambda saved: saved.read("status"))["steps"] > steps
    assert Path("asked").read_text() == "requeue 7\n"


def test_a_wrong_address_is_named(sparring, monkeypatch):
    monkeypatch.setattr(ray_cluster, "find_spec", lambda name: True)
    command = "evaluate random --game tictactoe --platform ray"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*closed.getsockname())
        monkeypatch.setenv("RAY_ADDRESS", address)
        code, _, err = sparring(command)
        assert code == 2
        assert f"RAY_ADDRESS: can't join a Ray cluster at {address}: Connection refused." in err
        assert "HOST:PORT" in sparring(f"{command} --set cluster.address=ray://{address}")[2]

        closed.listen()  # and never answers
        monkeypatch.setattr(ray_cluster, "SECONDS_TO_CONNECT", 0.05)
        assert f"at {address}: timed out." in sparring(command)[2]


def test_without_ray_the_extra_is_named(sparring, monkeypatch):
    monkeypatch.setattr(ray_cluster, "find_spec", lambda name: None)
    code, _, err = sparring("tournament random heuristic --game tictactoe --platform ray")
    assert (code, "pip install 'sparring[ray]'" in err) == (2, True)
