from functools import cache
from itertools import islice

import numpy as np
import pytest

from sparring.games import InputError, make, make_game
from sparring.games import solver as solver_module
from sparring.games.keys import choose, episode_keys
from sparring.games.notation import parse_moves
from sparring.games.positions_generator import casual_position, every_position
from sparring.games.positions_sets import standard_positions
from sparring.games.solver import OverBudgetError, Solver, moves_to_win
from sparring.games.solver_cost import roughly, seconds_by_stones

CONNECT4 = make_game("connect4")


def after(moves, game=CONNECT4):
    return game.position(parse_moves(game, moves))


def exhaustive(game):
    """Scores by plain negamax over the rules, sharing nothing with the solver."""

    @cache
    def scores(own, other):
        state = np.array([[own, other]], np.uint64)
        actions = np.flatnonzero(game.legal(state)[0])
        children, rewards, ended = game.play(state.repeat(len(actions), axis=0), actions)
        win = (game.longest_game + 1) // 2 + 1 - (own.bit_count() + 1)
        found = np.full(game.action_count(), np.nan)
        for action, child, reward, end in zip(actions, children, rewards, ended, strict=True):
            found[action] = win * reward.any() if end else -np.nanmax(scores(*child.tolist()))
        return found

    return lambda state: scores(*state.tolist())


def assert_exact(game, states):
    solver, expected = Solver(game, megabytes=1), exhaustive(game)
    assert len(states)
    results = np.sign(Solver(game, megabytes=1).proven(np.array(states)))
    np.testing.assert_array_equal(results, np.sign([expected(state) for state in states]))
    for state in states:
        scores = expected(state)
        np.testing.assert_array_equal(solver.scores(state), scores, game.render(state))
        assert solver.value(state) == np.nanmax(scores)
        assert solver.best_moves(state) == np.flatnonzero(scores == np.nanmax(scores)).tolist()


@pytest.mark.parametrize(
    ("name", "rows", "columns", "connect"),
    [
        ("tictactoe", 3, 3, 3),
        ("tictactoe", 2, 4, 3),
        ("connect4", 3, 3, 3),
        ("connect4", 3, 4, 3),
        ("connect4", 2, 5, 3),
        ("connect4", 2, 2, 2),
    ],
)
def test_every_position_of_a_small_board_is_exact(name, rows, columns, connect):
    game = make_game(name, rows=rows, columns=columns, connect=connect)
    assert_exact(game, every_position(Solver(game)).states)


@pytest.mark.parametrize(
    ("name", "rows", "columns", "connect", "free"),
    [
        ("connect4", 6, 7, 4, 11),
        ("connect4", 5, 5, 4, 11),
        ("connect4", 5, 6, 4, 11),
        ("connect4", 7, 8, 5, 9),
        ("connect4", 15, 4, 4, 12),
        ("connect4", 3, 16, 4, 7),
        ("tictactoe", 4, 4, 4, 7),
        ("tictactoe", 7, 7, 6, 6),
    ],
)
def test_endgames_of_a_large_board_are_exact(name, rows, columns, connect, free):
    game = make_game(name, rows=rows, columns=columns, connect=connect)
    keys, seen = episode_keys(1, np.arange(400)), set()
    found = (casual_position(game, key, rows * columns - free + int(key) % 2, seen) for key in keys)
    assert_exact(game, [state for _, state in islice(filter(None, found), 25)])


def test_a_score_is_minus_the_value_of_the_next_position(board):
    env, solver = make(board, batch=8), Solver(board, megabytes=1)
    played = []
    while not env.done.all():
        before, actions = env.states().copy(), choose(env.masks(), env.keys())
        env.step(actions)
        played += zip(before[~env.done], actions[~env.done], env.states()[~env.done], strict=True)
    checked = 0
    for state, action, child in played[-20:]:
        try:
            score = solver.scores(state, max_nodes=5000)[action]
            assert score == -Solver(board, megabytes=1).value(child, max_nodes=5000)
            checked += 1
        except OverBudgetError:
            pass
    assert checked


@pytest.mark.parametrize(
    ("rows", "columns", "result"),
    [(4, 4, 0), (4, 5, 0), (4, 6, -1), (5, 4, 0), (5, 5, 0), (5, 6, 0), (6, 4, 0), (6, 5, 0)],
)
def test_empty_boards_have_their_known_results(rows, columns, result):
    game = make_game("connect4", rows=rows, columns=columns)
    assert np.sign(Solver(game).value(game.position([]))) == result


def test_a_score_counts_the_winners_stones():
    solver = Solver(CONNECT4)
    assert solver.value(after("121212")) == 22 - 4
    assert solver.value(after("44556")) == -(22 - 4)
    assert moves_to_win(CONNECT4, after("121212"), 18) == 1
    assert moves_to_win(CONNECT4, after("44556"), -18) == 1
    assert moves_to_win(CONNECT4, after("4455"), solver.value(after("4455"))) == 2


def test_a_win_on_the_last_cell_is_a_win():
    assert Solver(CONNECT4).value(after("21113141657234567765432765432234567765432")) == 1


def test_a_budget_stops_the_search_and_spoils_nothing():
    solver, state = Solver(CONNECT4, megabytes=1), after("2354665447")
    with pytest.raises(OverBudgetError):
        solver.scores(state, max_nodes=1000)
    assert solver.nodes == 1000
    np.testing.assert_array_equal(solver.scores(state), Solver(CONNECT4).scores(state))


def test_progress_can_interrupt_a_search(monkeypatch):
    monkeypatch.setattr(solver_module, "NODES_BETWEEN_PAUSES", 100)
    heard = []

    def progress(nodes):
        heard.append(nodes)
        if len(heard) == 3:
            raise KeyboardInterrupt

    solver = Solver(CONNECT4, progress=progress)
    with pytest.raises(KeyboardInterrupt):
        solver.value(after(""))
    assert heard == [100, 200, 300]
    assert solver.value(after("4455")) == 18


def test_pauses_change_no_result_of_a_batch(monkeypatch):
    monkeypatch.setattr(solver_module, "NODES_BETWEEN_PAUSES", 7)
    positions, heard = standard_positions(CONNECT4), []
    rows = np.flatnonzero(np.bitwise_count(positions.states).sum(axis=1) == 23)
    results = Solver(CONNECT4, progress=heard.append).proven(positions.states[rows])
    np.testing.assert_array_equal(np.sign(results), np.sign(positions.scores[rows]))
    assert heard[:3] == [7, 14, 21]


def test_a_mirror_image_reuses_the_work():
    solver = Solver(CONNECT4)
    scores, nodes = solver.scores(after("44733556")), solver.nodes
    np.testing.assert_array_equal(solver.scores(after("44155332"))[:7], scores[6::-1])
    assert solver.nodes - nodes < nodes / 10


def test_bad_requests_are_refused():
    with pytest.raises(InputError, match="game is over"):
        Solver(CONNECT4).scores(after("1212121"))
    with pytest.raises(InputError, match="megabytes must be at most"):
        Solver(CONNECT4, megabytes=10**6)


def test_the_forecast_tells_moments_from_days():
    assert seconds_by_stones(make_game("tictactoe")).max() < 0.01
    usual = seconds_by_stones(CONNECT4)
    assert 10 < usual[0] < 1000
    assert usual[20] < 0.01
    assert seconds_by_stones(make_game("connect4", rows=7, columns=8))[0] > 3 * 3600


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(44, "roughly 40 seconds"), (3400, "roughly 60 minutes"), (11_000, "roughly 3 hours")],
)
def test_times_are_rounded_to_one_figure(seconds, words):
    assert roughly(seconds) == words
