import json

import pytest

from sparring.cli import status
from sparring.cli.main import main

SOLVED = (
    "13465563525565 -10 7 3 3 x 3 -2 middle\n"
    "765244373233422444377155235521577111 2 x x x x 0 x end\n"
)


def test_one_position_is_drawn_with_every_moves_result(capsys):
    assert main(["solve", "tictactoe", "1", "4", "2", "5"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"X to move", "3 3 wins in 1 move best", "6 0 draws", "7 -3 loses in 1 move"} <= {*lines}


def test_json_counts_actions_from_zero(capsys):
    assert main(["solve", "connect4", "13465563525565", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["scores"] == [-10, 7, 3, 3, None, 3, -2]
    assert (found["value"], found["best_actions"]) == (7, [1])


def test_settings_choose_the_board(capsys):
    assert (
        main(["solve", "connect4", "--set", "game.rows=4", "--set", "game.columns=5", "--json"])
        == 0
    )
    assert json.loads(capsys.readouterr().out)["scores"] == [-1, 0, 0, 0, -1]


@pytest.mark.parametrize(
    "text", [SOLVED, "moves,note\r\n13465563525565,hard\r\n765244373233422444377155235521577111"]
)
def test_a_file_comes_back_with_its_scores(text, tmp_path, capsys):
    (tmp_path / "set.txt").write_text(text)
    assert main(["solve", "connect4", "--positions", str(tmp_path / "set.txt")]) == 0
    assert capsys.readouterr().out == SOLVED


def test_a_file_is_checked_before_any_of_it_is_solved(tmp_path, capsys):
    (tmp_path / "set.txt").write_text(SOLVED + "1111111\n")
    assert main(["solve", "connect4", "--positions", str(tmp_path / "set.txt")]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert "line 3: Move 7: column 1 is full" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["conect4"], "connect4"),
        (["connect4", "48"], "no column 8"),
        (["connect4", "4a"], "Moves are numbers"),
        (["connect4", "1212121"], "game is over"),
        (["connect4", "44", "--positions", "set.txt"], "not both"),
        (["connect4", "44", "--megabytes", "0"], "megabytes must be at least 1"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause, capsys):
    assert main(["solve", *arguments]) == 2
    assert cause in capsys.readouterr().err


def test_a_long_solve_says_so_shows_progress_and_can_be_stopped(monkeypatch):
    said = []

    def hear(text, **_):
        said.append(text)
        if "will take" in text:
            raise KeyboardInterrupt

    monkeypatch.setattr(status, "SECONDS_BETWEEN_LOG_LINES", 0)
    monkeypatch.setattr(status.notes, "print", hear)
    assert main(["solve", "connect4", "--set", "game.rows=7", "--set", "game.columns=8"]) == 130
    assert said[0] == "Solved 0 of 1, in 262,144 nodes"
