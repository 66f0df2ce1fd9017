import json
import shlex
from pathlib import Path
from statistics import fmean, stdev

import pytest
from run_helpers import contents, weights

from sparring.cli.main import main
from sparring.training.curves import read_points

QUICK = "--steps 100 --set batch=16 --set log.grade=false --set log.opponents=random"
FRAGILE = "fragile_game:Fragile"


@pytest.fixture
def sparring(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda command: (main(shlex.split(command)), *capsys.readouterr())


def test_points_are_ranked_with_their_spread_over_seeds(sparring):
    ranked = "--vary horizon=4,2,3 --seeds 2 --seed 5 --metric episode_length"
    cheap = "--set log.evaluate=false --set learner=sarsa --debug"
    code, out, _ = sparring(f"sweep tictactoe {QUICK} {ranked} {cheap} --out s --json")
    ranking = json.loads(out)["ranking"]
    assert code == 0
    assert [(row["settings"], row["mean"], row["deviation"]) for row in ranking] == [
        ({"horizon": str(moves)}, moves, 0) for moves in (4, 3, 2)
    ]
    assert [trial["folder"] for trial in ranking[1]["trials"]] == ["s/003-seed5", "s/003-seed6"]

    before = contents(Path("s"))
    out = sparring("sweep --resume s --metric seat_0/value --lower-is-better --json")[1]
    ranking = json.loads(out)["ranking"]
    assert [row["mean"] for row in ranking] == sorted(row["mean"] for row in ranking)
    assert "2/2" in sparring(f"sweep tictactoe {QUICK} {ranked} {cheap} --resume s")[1]
    assert "must stay" in sparring("sweep --resume s --vary horizon=4,5")[2]
    assert "must stay" in sparring("sweep --resume s --seeds 3")[2]
    assert "can't change limits.steps" in sparring("sweep --resume s --steps 500")[2]
    assert "use --resume" in sparring(f"sweep tictactoe {QUICK} --out s")[2]
    assert contents(Path("s")) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vary agent.dicsount=0.9,1", "'agent.discount'"),
        ("--vary agent.discount=0.9,2", "--vary: agent.discount"),
        ("--vary limits.steps=10,20 --vary horizon=2,3 --steps 30", "--steps fixes"),
        ("--samples 5", "needs --vary"),
        ("--device cuda:99", "can't be used"),
        ("--workers 2 --metric actors/waiting", "--metric"),
        ("--set cluster.address=127.0.0.1:1", "only with --platform ray"),
        ("--set actors.staleness=2", "no actors"),
        ("--metric acuracy", "'accuracy'"),
        ("--set log.enabled=false", "log.enabled"),
        ("--seeds 0", "--seeds"),
        ("--resume nowhere", "sweep.json"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(sparring, options, message):
    code, _, err = sparring(f"sweep tictactoe {options}")
    assert (code, message in err) == (2, True)
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_failed_trials_do_not_end_a_sweep_and_a_resume_tries_them_again(sparring):
    Path("broken").touch()
    settings = "--steps 400 --set agent.warm_up=20 --set log.every=400"
    command = f"sweep {FRAGILE} {settings} --vary game.fault=raise,none,crash --seeds 2"
    code, out, err = sparring(f"{command} --metric seat_0/loss --workers 1 --out s --json")
    good, raised, crashed = json.loads(out)["ranking"]
    assert (code, "4 of 6 failed" in err) == (0, True)
    assert "out of order" in raised["trials"][0]["error"]
    assert "exit code 7" in crashed["trials"][1]["error"]
    losses = [read_points(Path(trial["folder"]))[-1]["seat_0/loss"] for trial in good["trials"]]
    assert (good["mean"], good["deviation"]) == (fmean(losses), stdev(losses))

    Path("broken").unlink()
    assert "never causes an import" in sparring("sweep --resume s")[2]
    code, out, err = sparring(f"sweep {FRAGILE} --resume s --workers 1")
    assert (code, out.count("2/2"), err.count("done")) == (0, 3, 4)
    assert sparring(f"train {FRAGILE} {settings} --seed 1 --threads 1 --out alone")[0] == 0
    assert weights("alone") == weights("s/003-seed1") != weights("s/003-seed0")
