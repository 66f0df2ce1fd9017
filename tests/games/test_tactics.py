import numpy as np
import pytest

from sparring.games import make, make_game
from sparring.games.keys import choose
from sparring.games.notation import parse_moves
from sparring.games.positions_sets import ready_positions
from sparring.games.tactics import LATER


def brute_force(game, states, depth):
    """Bounds `[N, actions]` on each legal move's result, from every line of `depth` moves."""
    rows, actions = np.array(np.nonzero(game.legal(states)[:, :-1]), order="C")
    after, rewards, ended = game.play(states[rows], actions)
    least, most = np.full((2, len(states), game.action_count()), np.nan)
    least[rows, actions] = np.where(ended, rewards.max(axis=1), -1)
    most[rows, actions] = np.where(ended, rewards.max(axis=1), 1)
    if depth > 1 and not ended.all():
        distinct, same = np.unique(after[~ended], axis=0, return_inverse=True)
        their_least, their_most = brute_force(game, distinct, depth - 1)
        going_on = rows[~ended], actions[~ended]
        least[going_on] = -np.nanmax(their_most, axis=1)[same.ravel()]
        most[going_on] = -np.nanmax(their_least, axis=1)[same.ravel()]
    return least, most


def drawn_out_positions(game, *, games, free_cells):
    """Unfinished positions with at most `free_cells` left, from games where nobody takes a win."""
    env, found = make(game, batch=games), []
    for moves in range(game.longest_game):
        if game.longest_game - moves <= free_cells:
            found.append(env.states()[~env.done])
        masks = env.masks()
        quiet = masks & (brute_force(game, env.states(), 1)[0] != 1)
        env.step(choose(np.where(quiet.any(axis=1)[:, None], quiet, masks), env.keys()))
    return np.unique(np.concatenate(found), axis=0)


@pytest.mark.parametrize(
    ("name", "options", "free_cells"),
    [
        ("tictactoe", {}, 9),
        ("tictactoe", {"rows": 4, "columns": 4, "connect": 4}, 6),
        ("connect4", {"rows": 3, "columns": 4, "connect": 3}, 12),
        ("connect4", {"rows": 4, "columns": 5}, 9),
        ("connect4", {}, 10),
        ("connect4", {"rows": 7, "columns": 8, "connect": 5}, 8),
    ],
)
def test_whatever_is_proved_is_true(name, options, free_cells):
    game = make_game(name, **options)
    states = drawn_out_positions(game, games=400, free_cells=free_cells)
    results, _ = brute_force(game, states, free_cells)
    proved = game.proven(states)
    known = ~np.isnan(proved)
    assert set(np.sign(proved[known])) == {-1, 0, 1}
    assert np.array_equal(np.sign(proved[known]), results[known])


def test_wins_and_losses_in_one_move_are_always_seen(board, board_states):
    states = board_states[~board.legal(board_states)[:, -1]]
    states = np.random.default_rng(0).permutation(states)[:40]
    least, most = brute_force(board, states, 2)
    proved, settled = board.proven(states), (least == most) & (least != 0)
    assert np.array_equal(proved[settled], least[settled])
    assert np.isnan(proved[~board.legal(states)]).all()


@pytest.mark.parametrize(
    ("moves", "results"),
    [
        ("121212", {1: 1, 3: -1}),  # win at once, or let the opponent
        ("12121", {2: -1, 3: -1, 7: -1}),  # only a block holds
        ("4455", {3: LATER, 6: LATER}),  # three with both ends open
        ("445", {1: -LATER, 4: -LATER}),  # allows that
    ],
)
def test_basic_connect4_tactics(moves, results):
    game = make_game("connect4")
    proved = game.proven(game.position(parse_moves(game, moves))[None])[0]
    assert {column: proved[column - 1] for column in results} == pytest.approx(results)


def test_proofs_in_the_middle_game_agree_with_the_solver():
    game = make_game("connect4")
    positions = ready_positions(game)
    proved = game.proven(positions.states)
    far_off = np.isclose(abs(proved), LATER)
    assert far_off.sum() > 2000
    assert np.array_equal(np.sign(proved[far_off]), np.sign(positions.scores[far_off]))
