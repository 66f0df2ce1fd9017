import json

import pytest

from sparring.cli.main import main
from sparring.games.in_a_row import InARow


@pytest.fixture
def benchmark(capsys):
    def benchmark(arguments):
        return main(["benchmark", "--seconds", "0.02", *arguments.split()]), *capsys.readouterr()

    return benchmark


def test_every_step_counted_is_a_real_move_with_its_observation(benchmark, monkeypatch):
    moves, observations, play, observe = [], [], InARow.play, InARow.observe

    def counted_play(game, states, actions, keys):
        moves.extend(actions[actions != game.noop()])
        return play(game, states, actions, keys)

    def counted_observe(game, states, seat):
        observations.extend(states)
        return observe(game, states, seat)

    monkeypatch.setattr(InARow, "play", counted_play)
    monkeypatch.setattr(InARow, "observe", counted_observe)
    code, out, _ = benchmark("connect4 --batch 3 --set game.connect=2 --json")
    report = json.loads(out)
    assert (code, report["options"]["connect"]) == (0, 2)
    assert report["steps"] + 3 == len(moves) == len(observations)  # one step warms up
    assert report["steps_per_second"] == report["steps"] / report["seconds"]


def test_the_profile_stays_out_of_the_json(benchmark):
    _, out, _ = benchmark("tictactoe --profile")
    assert "CPU time" in out
    assert out.endswith("steps per second\n")
    _, out, err = benchmark("tictactoe --profile --json")
    assert "CPU time" in err
    assert json.loads(out)["game"] == "tictactoe"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("conect4", "Did you mean 'connect4'?"),
        ("connect4 --batch 0", "--batch must be at least 1"),
        ("connect4 --batch 99999999999", "--batch must be at most"),
        ("connect4 --seconds -1", "--seconds must be above 0"),
        ("connect4 --seconds nan", "--seconds must be above 0"),
        ("connect4 --set game.rows=12", "too large"),
    ],
)
def test_bad_input_gets_one_message(benchmark, arguments, message):
    code, out, err = benchmark(arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
