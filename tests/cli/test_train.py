import json
import shlex

import pytest
from run_helpers import contents

from sparring.agents import DQNAgent, MultiAgentManager, RandomAgent, load, save
from sparring.cli.main import main
from sparring.games import make

QUICK = "--steps 300 --threads 1 --set batch=32 --set log.grade=false --set log.episodes=10"
LEARNS = "--set agent.warm_up=10 --set agent.batch_size=32"


@pytest.fixture
def sparring(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(command):
        return main(shlex.split(command)), *capsys.readouterr()

    return call


def test_a_run_ends_with_results_and_commands_that_work(sparring):
    code, out, err = sparring(f"train tictactoe {QUICK} {LEARNS} --out 'my [red]run'")
    assert code == 0
    assert "my [red]run" in err
    assert "random play from seat 0" in out
    assert "random play from seat 1" in out
    commands = [
        line.removeprefix("  sparring ") for line in out.partition("Next:\n")[2].splitlines()
    ]
    assert commands[0] == "play './my [red]run'"
    assert sparring(commands[-1])[0] == 0

    code, out, _ = sparring("train --resume 'my [red]run'")
    assert code == 0
    assert "already finished" in out


def test_json_tells_of_the_new_folder_and_the_seats_that_trained(sparring, monkeypatch):
    monkeypatch.delenv("TRIAL_NAME_PREFIX", raising=False)
    settings = "--set name=../mine --set seats.0=random --set game.rows=5"
    summary = json.loads(sparring(f"train connect4 {QUICK} {settings} --json")[1])
    assert summary["folder"].startswith("runs/mine-")
    assert 300 <= summary["steps"] < 332
    (tally,) = summary["against_random"]
    assert (tally["seat"], tally["wins"] + tally["draws"] + tally["losses"]) == (1, 200)
    assert load("latest").game.options["rows"] == 5
    assert json.loads(sparring("train --resume latest --steps 400 --json")[1])["steps"] >= 400


def test_a_table_cannot_have_actors_and_leaves_no_folder(sparring, tmp_path):
    code, _, err = sparring(f"train tictactoe {QUICK} --set learner=sarsa --workers 2 --out run")
    assert (code, "--workers 1" in err) == (2, True)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("steps", "learns"), [(1, False), (2000, True)])
def test_a_run_that_learned_nothing_says_so(sparring, steps, learns):
    out = sparring(f"train tictactoe {QUICK} --steps {steps} --set agent.warm_up=50")[1]
    assert ("Nothing was learned" not in out) == ("sparring play" in out) == learns


def test_a_fixed_seat_never_passes_for_the_trained_agent(sparring, caplog):
    out = sparring(f"train tictactoe {QUICK} {LEARNS} --set seats.1=heuristic --out random")[1]
    assert "sparring play ./random --seat 1\n" in out
    load("./random", seat=0)
    assert not caplog.text
    load("./random")
    assert "seat 1 is heuristic, not a trained agent" in caplog.text


def test_a_run_with_a_seat_from_another_resumes_from_any_folder(sparring, tmp_path, monkeypatch):
    save(MultiAgentManager([DQNAgent(make("tictactoe"))] * 2), "old")
    assert sparring(f"train tictactoe {QUICK} --set seats.1=old --out new")[0] == 0
    monkeypatch.chdir(tmp_path / "new")
    assert sparring("train --resume . --steps 400 --set log.every=32")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name a game"),
        ("''", "GAME: game.name"),
        ("conect4", "Did you mean 'connect4'"),
        ("connect4 --seconds -1", "--seconds"),
        ("connect4 --seconds nan", "--seconds"),
        ("connect4 --steps 0", "--steps"),
        ("connect4 --threads 0", "--threads"),
        ("connect4 --device toaster --out new", "--device: The device 'toaster'"),
        ("connect4 --set seats.1=randm --out new", "Did you mean 'random'"),
        ("connect4 --set log.opponents=randm --out new", "Did you mean 'random'"),
        ("connect4 --set agent.buffer_size=1e12 --out new", "GB"),
        ("connect4 --out trained", "already holds a run"),
        ("connect4 --out saved", "already holds a run"),
        ("connect4 --out trained/config.json", "is a file"),
        ("connect4 --out trained/config.json/run", "config.json is a file"),
        ("connect4 --out ''", "--out needs a folder"),
        ("connect4 --workers 0", "--workers"),
        ("--resume trained --set log.enabled=false", "on or off"),
        ("--resume new", "holds no run"),
        ("--resume saved", "only weights"),
        ("--resume trained/emptied", "config.json is damaged"),
        ("--resume trained --out new", "takes no --out"),
        ("connect4 --resume trained", "the game is tictactoe"),
        ("--resume trained --seed 5", "can't change seed"),
        ("--resume trained --set agent.discount=0.5", "can't change agent.discount"),
        ("--resume trained --steps 900 --device toaster", "--device: The device 'toaster'"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(sparring, tmp_path, arguments, message):
    (tmp_path / "trained/emptied").mkdir(parents=True)
    (tmp_path / "trained/emptied/config.json").touch()
    (tmp_path / "trained/.lock").touch()
    (tmp_path / "trained/config.json").write_text(sparring("config tictactoe --json")[1])
    save(MultiAgentManager([RandomAgent(make("tictactoe"))] * 2), "saved")
    before = contents(tmp_path)

    code, out, err = sparring(f"train {arguments}")
    assert (code, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert err.splitlines()[-1].startswith("Error: ")
    assert contents(tmp_path) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["saved", "trained"]
