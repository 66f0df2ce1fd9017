import json

import numpy as np
import pytest

from sparring.agents import DQNAgent, MultiAgentManager, save
from sparring.cli.main import main
from sparring.games import make_game
from sparring.training import evaluate


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def report(capsys):
    def run(command):
        assert main([*command.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def logged(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_run_implies_its_game_and_plays_as_it_does_from_python(report, tmp_path):
    agent = DQNAgent(make_game("connect4", rows=5))
    save(MultiAgentManager([agent, agent]), "run")
    found = report("evaluate run --episodes 9 --seed 3 --log log --transitions moves")
    expected = evaluate(agent, episodes=9, seed=3)
    assert found == json.loads(json.dumps(expected.summary() | {"agent": "run"}))
    assert logged(tmp_path / "log") == [
        {
            "index": each.index,
            "worker": 0,
            "opponent": opponent,
            "seat": each.index % 2,
            "actions": list(each.actions),
            "returns": list(each.returns),
        }
        for opponent in ("random", "heuristic", "minimax:4")
        for each in expected[opponent].played
    ]
    assert np.load("moves")["state"].shape[1:] == (5, 7, 2)


def test_the_table_shows_each_seat_and_that_it_was_one_game(capsys):
    agents = "fixed_agents:Leftmost --against fixed_agents:Leftmost"
    assert main(f"evaluate {agents} --game connect4 --episodes 11 --opening-moves 0".split()) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if "%" in line][1:]
    assert [row[-9:-3] for row in rows] == [
        ["all", "6", "0", "5", "1", "54.5%"],
        ["0", "6", "0", "0", "1", "100.0%"],
        ["1", "0", "0", "5", "1", "0.0%"],
    ]


SETTINGS = """
game: tictactoe
seed: 7
horizon: 4
evaluation: {episodes: 5, opening_moves: 1, against: [heuristic]}
platforms:
  big: {workers: 2, evaluation: {episodes: 6}}
"""


@pytest.mark.parametrize(
    ("options", "episodes", "workers"),
    [
        ("", 5, {0}),
        ("--platform big", 6, {0, 1}),
        ("--platform big --debug --set evaluation.episodes=7", 7, {0}),
        ("--platform big --workers 1 --set evaluation.episodes=7 --episodes 8", 8, {0}),
    ],
)
def test_settings_apply_in_layers(report, tmp_path, options, episodes, workers):
    (tmp_path / "settings.yaml").write_text(SETTINGS)
    found = report(f"evaluate random --config settings.yaml --log log {options}")
    lines = logged(tmp_path / "log")
    assert (found["game"], found["seed"], found["opening_moves"]) == ("tictactoe", 7, 1)
    assert [(line["opponent"], len(line["actions"])) for line in lines] == [
        ("heuristic", 4)
    ] * episodes
    assert {line["worker"] for line in lines} == workers


def test_perfect_loses_no_game_of_tictactoe_on_the_usual_openings(report):
    found = report("evaluate perfect --game tictactoe --episodes 200")
    assert found["opening_moves"] > 0
    assert [match["losses"] for match in found["matches"]] == [0, 0, 0]


def test_a_tournament_gives_an_unbeaten_agent_a_finite_rating(report, capsys):
    command = "tournament random perfect --game tictactoe --episodes 40 --opening-moves 0"
    found = report(command)
    best, worst = found["ratings"]
    (match,) = (each for each in found["matches"] if each["agent"] == "perfect")
    assert (best["agent"], match["losses"]) == ("perfect", 0)
    assert 0 < best["interval"][0] < best["elo"] == pytest.approx(-worst["elo"])

    assert main(command.split()) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if "1. perfect" in line]
    assert rows[0][2] == f"+{round(best['elo'])}"
    assert rows[1][2:] == ["-", f"{match['score']:.0%}"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate random", "--game"),
        ("evaluate huristic --game connect4", "'heuristic'"),
        ("evaluate random --against huristic", "'heuristic'"),
        ("evaluate random --game conect4", "'connect4'"),
        ("evaluate random --game connect4 --episodes 0", "--episodes"),
        ("evaluate random --game connect4 --workers 0", "--workers"),
        ("evaluate random --game connect4 --seed -1", "--seed"),
        ("evaluate random --game tictactoe --opening-moves 9", "--opening-moves"),
        ("evaluate random --game connect4 --set game.row=5", "rows"),
        ("evaluate random --game connect4 --log .", "--log"),
        ("evaluate fixed_agents:Bare --game connect4", "must return Choices"),
        ("tournament random --game connect4", "from 2 to 100 agents"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(capsys, command, message):
    assert main(command.split()) == 2
    output, errors = capsys.readouterr()
    assert not output
    assert errors.count("\n") == 1
    assert message in errors
