from xml.etree import ElementTree

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.games import IllegalMoveError, InputError, Solver, make, make_game
from sparring.games.match import Match
from sparring.games.notation import parse_moves
from sparring.games.review import review

CONNECT4, TICTACTOE = make_game("connect4"), make_game("tictactoe")
KEY = np.array([7], np.uint64)


def test_a_diagram_marks_the_last_move_and_every_cell_of_a_long_line():
    board = Match(make("connect4"), KEY, parse_moves(CONNECT4, "112244553")).diagram()
    assert (board.last, board.line) == (37, {35, 36, 37, 38, 39})
    assert (board.stones[35], board.stones[28], len(board.stones)) == (0, 1, 9)


def test_an_illegal_move_changes_nothing():
    match = Match(make("tictactoe"), KEY, [4])
    with pytest.raises(IllegalMoveError, match="Cell 5 is taken"):
        match.play(4)
    assert (match.notation(), match.mover) == ("5", 1)


def test_rewinding_takes_back_the_end_and_its_rewards():
    match = Match(make("connect4"), KEY, parse_moves(CONNECT4, "1212121"))
    assert (match.over, match.returns.tolist()) == (True, [1, -1])
    match.rewind(6)
    assert (match.over, match.mover, match.returns.tolist()) == (False, 0, [0, 0])


def test_a_win_on_the_last_free_cell_is_a_win():
    moves = parse_moves(CONNECT4, "211131416572345677654327654322345677654321")
    match = Match(make("connect4"), KEY, moves)
    assert (match.returns.tolist(), bool(match.diagram().line)) == ([-1, 1], True)


def lake_with_names(names=("Go west", "south")):
    env = gymnasium.make("FrozenLake-v1")
    env.metadata = {"move_names": names}
    return env


@pytest.mark.parametrize(
    ("game", "typed", "moves"),
    [
        (lake_with_names, "go-west south 3", "123"),
        ("gymnasium:FrozenLake-v1", "up left", "41"),
        ("pettingzoo:classic/go-v6", "2,3 pass", "22-362"),
    ],
)
def test_an_outside_games_moves_have_names(game, typed, moves):
    match = Match(make(game), KEY)
    for word in typed.split():
        match.play(match.read(word))
    assert match.notation() == moves


@pytest.mark.parametrize("names", ["left down", {0: "left"}, None])
def test_names_that_are_no_list_are_refused(names):
    with pytest.raises(InputError, match=r"move_names.* must be a list"):
        Match(make(lambda: lake_with_names(names)), KEY).label(0)


def test_chess_is_played_by_its_squares_from_both_sides():
    match = Match(make("pettingzoo:classic/chess-v6"), KEY)
    for word in "f2f3", "e7e5", "g2g4", "d8h4":
        match.play(match.read(word))
    assert match.returns.tolist() == [-1, 1]


def shapes(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def test_positions_and_environments_draw_themselves():
    values = np.array([0.5, -1, 0, 0, 9, 0, 0, 0, 0, np.nan])
    svg = TICTACTOE.diagram(TICTACTOE.position([4]), values=values)._repr_svg_()
    assert [text.text for text in shapes(svg, "text")] == ["+0.50", "-1.00", *["+0.00"] * 6]

    env = make("connect4", batch=20)
    env.step([3] * 20)
    picture = env._repr_mimebundle_()
    assert len(shapes(picture["image/svg+xml"], "path")) == 8  # an X on each board that is shown
    assert picture["text/plain"].startswith(env.render())


@pytest.mark.parametrize(
    ("game", "moves", "words"),
    [
        (
            TICTACTOE,
            "5219476",
            "Move 2, O in cell 2, lost the game. Cell 1, 3, 7 or 9 would have held.",
        ),
        (TICTACTOE, "513746829", "Nobody made a mistake."),
        (TICTACTOE, "521947368", "Move 8, O in cell 6, let a win slip. Cell 8 would have won."),
        (CONNECT4, "12121232", "Move 7, X in column 3, allowed a quick win. Column 1 or 2 "),
        (make_game("tictactoe", connect=2), "512", "O was lost from the start"),
        (CONNECT4, "4455667", "Move 4, O in column 5, allowed a quick win. Column 3 or 6 "),
    ],
)
def test_reviews_of_known_games(game, moves, words):
    assert review(game, parse_moves(game, moves), max_nodes=10_000).words.startswith(words)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.permutations(range(9)))
def test_a_review_finds_the_last_move_that_changed_the_result(order):
    match, solver, changes = Match(make("tictactoe"), KEY), Solver(TICTACTOE), []
    for count, action in enumerate(order):
        if not match.over:
            results = np.sign(solver.scores(TICTACTOE.position(match.actions)))
            best = np.flatnonzero(results == np.nanmax(results)).tolist()
            if action not in best:
                changes.append((count, best))
            match.play(action)
    # A winner who slips into a draw must be handed the win again, so the last change decides.
    count, best = changes[-1] if changes else (None, ())
    found = review(TICTACTOE, match.actions)
    assert (found.mistake, found.better) == (count, best)
