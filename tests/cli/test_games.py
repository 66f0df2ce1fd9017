import json

from sparring.cli.main import main


def test_json_lists_each_games_traits(capsys):
    assert main(["games", "--json"]) == 0
    games = {game["name"]: game for game in json.loads(capsys.readouterr().out)}
    keys = "players", "zero_sum", "chance", "observation", "actions", "noop", "symmetries"
    assert [games["connect4"][key] for key in keys] == [2, True, False, [6, 7, 2], 8, 7, 2]
    assert [games["tictactoe"][key] for key in keys] == [2, True, False, [3, 3, 2], 10, 9, 8]


def test_the_table_has_a_column_for_each_game_and_cuts_nothing_off(capsys):
    assert main(["games"]) == 0
    out = " ".join(capsys.readouterr().out.split())
    for row in "connect4 tictactoe", "zero sum yes yes", "6 x 7 x 2 3 x 3 x 2", "rows=6 rows=3":
        assert row in out
    assert "…" not in out
