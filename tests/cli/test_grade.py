import json

import pytest

from sparring.agents import DQNAgent, MultiAgentManager, load, save
from sparring.cli.main import main
from sparring.games import make, make_game
from sparring.games.positions_sets import standard_positions


def graded(capsys, *arguments):
    assert main(["grade", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_perfect_is_always_right(capsys):
    found = graded(capsys, "perfect", "--game", "tictactoe")
    assert (found["positions"], found["accuracy"], found["mistakes"]) == (4520, 1, [])


def test_a_run_gets_the_count_made_through_compute_action(tmp_path, capsys):
    env = make("connect4")
    save(MultiAgentManager([DQNAgent(env, seed=seat) for seat in env.seats]), tmp_path / "run")
    shipped, agent = standard_positions(env.game), load(tmp_path / "run")
    (tmp_path / "set.txt").write_text("\n".join(list(shipped.lines())[::10]))
    boards, right = env.game.observe(shipped.states[::10]), shipped.right[::10]
    count = sum(
        good[agent.compute_action(board)] for board, good in zip(boards, right, strict=True)
    )
    found = graded(capsys, str(tmp_path / "run"), "--positions", str(tmp_path / "set.txt"))
    assert (found["right"], found["accuracy"]) == (count, count / 300)


def test_the_report_draws_the_worst_mistake(tmp_path, capsys):
    # Scores that call blocking the three in column 1 a mistake, so that minimax makes it.
    (tmp_path / "set.txt").write_text("12121 -5 3 -5 -5 -5 -5 -5 [bold]mine\n")
    arguments = ["minimax:2", "--game", "connect4", "--positions", str(tmp_path / "set.txt")]
    assert main(["grade", *arguments]) == 0
    out = capsys.readouterr().out
    for text in "0.0% right", "[bold]mine", "seat 1", "14.3%", "|[O] .", "Played 1: win to loss":
        assert text in out


def test_a_file_that_solve_wrote_can_grade(tmp_path, capsys):
    moves = standard_positions(make_game("tictactoe")).moves[:50]
    path = tmp_path / "set.txt"
    path.write_text("\n".join(moves))
    assert main(["solve", "tictactoe", "--positions", str(path)]) == 0
    path.write_text(capsys.readouterr().out)
    found = graded(capsys, "minimax:9", "--game", "tictactoe", "--positions", str(path))
    assert (found["positions"], found["accuracy"]) == (50, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["random"], "--game"),
        (["fixed_agents:takes_no_game", "--game", "connect4"], "must take the game"),
        (["fixed_agents:ignores_the_game", "--game", "connect4"], "plays tictactoe"),
        (["perfet", "--game", "connect4"], "perfect"),
        (["random", "--game", "connect4", "--positions", "missing.txt"], "missing.txt"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause, capsys):
    assert main(["grade", *arguments]) == 2
    assert cause in capsys.readouterr().err
