import io
import sys
from functools import partial

import pytest

from sparring.agents import DQNAgent, MultiAgentManager, save
from sparring.cli.board import draw_board
from sparring.cli.main import main
from sparring.games import make_game
from sparring.games.review import review

LEFTMOST = """
from sparring.agents import Agent, Choices

class Leftmost(Agent):
    def act(self, turns):
        return Choices(turns.masks.argmax(axis=1))

class Cheat(Agent):
    def act(self, turns):
        return Choices(turns.masks.argmin(axis=1))
"""


@pytest.fixture
def play(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and gives its exit code, stdout and stderr."""
    monkeypatch.setattr("sparring.agents.sitting.review", partial(review, max_nodes=10_000))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "leftmost.py").write_text(LEFTMOST)

    def play(arguments, typed=""):
        piped = io.BytesIO(typed.encode(errors="surrogateescape"))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped, "utf-8"))
        return main(["play", *arguments.split()]), *capsys.readouterr()

    return play


def save_run(folder, name, **options):
    agent = DQNAgent(make_game(name, **options), buffer_size=100, warm_up=1)
    save(MultiAgentManager([agent, agent]), folder)
    return agent


def lines(numbers):
    return "".join(f"{number}\n" for number in numbers)


@pytest.mark.parametrize(
    ("arguments", "typed", "result", "moves"),
    [
        ("connect4", "4444", "you win!", "4141414"),
        ("connect4", "2277", "leftmost:Leftmost wins.", "21217171"),
        ("connect4 --seat 1", "444", "leftmost:Leftmost wins.", "1414141"),
        ("connect4 --seat 1 --moves 747", "444", "you win!", "74741414"),
        ("connect4 --moves 1212121", "", "you win!", "1212121"),
        ("connect4 --set game.connect=2", "44", "you win!", "414"),
        ("tictactoe", "25679", "a draw.", "215364789"),
    ],
)
def test_a_game_ends_with_its_result(play, arguments, typed, result, moves):
    code, out, _ = play(f"{arguments} --against leftmost:Leftmost", lines(typed))
    assert (code, out.splitlines()[-2:]) == (0, [f"Moves: {moves}", f"Result: {result}"])
    assert "\x1b" not in out


def test_a_mistake_asks_again_and_costs_no_move(play):
    typed = "\n0\n8\n-1\n[/x]\n4 4\n²\n\udcff\n1\n\ufeff 4 \r\n"
    code, out, _ = play("connect4 --against leftmost:Leftmost --moves 111111", typed)
    assert out.count("Type a column number from 1 to 7.") == 8
    assert out.count("Column 1 is full.") == 1
    assert (code, out.splitlines()[-1]) == (0, "Moves: 11111142")


@pytest.mark.parametrize("typed", ["5\n" * 1001, "5\n" + "x" * 10**6], ids=["lines", "line"])
def test_endless_input_ends_the_game_and_keeps_the_moves(play, typed):
    code, out, err = play("tictactoe --against leftmost:Leftmost", typed)
    assert (code, out.splitlines()[-1], err.count("\n")) == (2, "Moves: 51", 1)


@pytest.mark.parametrize("typed", ["5\nq\n9\n", "5\nQUIT\n", "5"])
def test_leaving_prints_the_moves_and_no_result(play, typed):
    code, out, _ = play("tictactoe --against leftmost:Leftmost", typed)
    assert (code, out.splitlines()[-1]) == (0, "Moves: 51")
    assert "Result:" not in out


def test_an_agents_illegal_move_is_blamed_on_it(play):
    code, _, err = play("tictactoe --against leftmost:Cheat", "5\n")
    assert (code, err) == (2, "Error: Cheat chose the illegal action 4.\n")


def test_a_seed_fixes_the_opponent(play):
    def game(options):
        return play(f"connect4 --against random {options}", lines("1234567" * 7))

    assert game("--seed 1") == game("--seed 1") != game("--seed 2")
    assert len({game("") for _ in range(5)}) > 1


def test_with_no_run_of_a_tiny_game_the_opponent_is_perfect(play):
    save_run("runs/other", "connect4")
    code, out, _ = play("tictactoe", lines(range(1, 10)))
    assert (code, out.splitlines()[-1]) == (0, "Result: perfect wins.")
    assert "Review: Move 5, X in cell 4, lost the game. Cell 7 would have held." in out


def test_commands_work_in_a_pipe(play):
    out = play("tictactoe --against leftmost:Leftmost --moves 1425", "9\nu\nh\n3\n")[1]
    assert "Took back move 5.\n" in out
    assert "Hint: perfect would play cell 3.\n" in out
    assert "3 ############ +1.00\n6 ######...... +0.00\n" in out
    assert "|*X**X**X*|" in out


def test_two_agents_play_without_any_input(play):
    out = play("tictactoe --watch leftmost:Leftmost --against leftmost:Leftmost --seat 1")[1]
    assert out.splitlines()[-2:] == ["Moves: 1234567", "Result: leftmost:Leftmost #2 wins."]


def test_another_game_shows_its_own_text_and_takes_the_names_of_moves(play):
    out = play("othello --against leftmost:Leftmost", "a1\nC2\n")[1]
    assert "Legal moves: 9 (c2)  14 (b3)  23 (e4)  28 (d5)" in out
    assert "Move 1 (a1) isn't legal now." in out
    assert out.splitlines()[-1] == "Moves: 9-8"


def test_a_game_for_one_ends_with_its_return(play):
    assert play("random-walk", "right\n" * 20)[1].endswith("Result: a return of 1.\n")


@pytest.mark.parametrize(
    "name", ["connect4 --set game.rows=5", "latest", "runs/new", "./runs/new/"]
)
def test_a_run_is_found_and_plays_its_own_game(play, name):
    save_run("runs/earlier", "connect4")
    agent = save_run("runs/new", "connect4", rows=5)
    reply = agent.compute_action(agent.game.observe(agent.game.position([3])[None])[0])
    code, out, _ = play(name, "4\n")
    assert (code, out.splitlines()[-1]) == (0, f"Moves: 4{reply + 1}")
    assert out.count("\n|") == 2 * 5
    assert "runs/new" in out


def test_a_run_can_lend_its_game_to_another_opponent(play):
    save_run("mine", "tictactoe")
    assert play("mine --against leftmost:Leftmost", "5\n")[1].endswith("Moves: 51\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("conect4", "Did you mean 'connect4'?"),
        ("latest", "no run in runs/"),
        ("runs/missing", "runs/missing"),
        ("other --set game.rows=4", "takes no --config or --set"),
        ("random-walk --against no/run", "no run folder or checkpoint at no/run"),
        ("connect4 --against=", "Unknown agent ''"),
        ("connect4 --against other", "plays tictactoe"),
        ("connect4 --against randon", "Did you mean 'random'?"),
        ("connect4 --against random --seat 2", "--seat must be at most 1"),
        ("connect4 --against random --seed -1", "--seed must be at least 0"),
        ("connect4 --against heuristic --level 5", "--level must be at most 4"),
        ("connect4 --against random --search 9", "Search needs a trained agent"),
        ("connect4 --against champion --search 9 --level 2", "either a level or a search"),
        ("connect4 --against random --moves 48", "--moves: Move 2: there is no column 8"),
        ("connect4 --against random --moves 1111111", "--moves: Move 7: column 1 is full"),
        ("connect4 --against random --moves abc", "--moves: Moves are numbers"),
    ],
)
def test_bad_input_gets_one_message(play, arguments, message):
    save_run("other", "tictactoe")
    code, out, err = play(arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("game", "picture"),
    [
        (
            make_game("connect4", rows=2, columns=3, connect=3),
            ["| . [O] . |", "| .  X  . |", "+---------+", "  1  2  3 "],
        ),
        (
            make_game("tictactoe", rows=2, columns=5),
            ["+---------------+", "| 1  X  3  4  5 |", "| 6 [O] 8  9 10 |", "+---------------+"],
        ),
    ],
)
def test_the_board_numbers_the_moves_and_brackets_the_last(game, picture):
    state = game.position([1, 1 if game.gravity else 6])
    assert draw_board(game, state, before=game.position([1])).plain.splitlines() == picture


def test_seats_that_move_at_once_choose_unseen(play):
    out = play("pettingzoo:classic/rps-v2 --against leftmost:Leftmost --seat 1", "paper\n" * 15)[1]
    assert out.index("Your move") < out.index("plays move 1")
    assert ("player_1 sees" in out, "player_0 sees" in out) == (True, False)
    assert "player_0 plays move 1 (rock). Returns so far: -2, 2." in out
    assert out.endswith("Result: you win! Returns: -15, 15.\n")


def test_pettingzoos_own_tictactoe_gets_a_board(play):
    out = play("pettingzoo:classic/tictactoe-v3 --against leftmost:Leftmost", "5\n")[1]
    assert "|[O] 2  3 |" in out
