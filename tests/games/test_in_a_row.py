from collections import Counter

import numpy as np
import pytest
from plain_game import PlainGame

from sparring.games import IllegalMoveError, InputError, make, make_game
from sparring.games.keys import choose
from sparring.games.notation import parse_moves

# OEIS A212693.
CONNECT4_POSITIONS = [1, 7, 49, 238, 1120, 4263, 16422, 54859, 184275, 558186, 1662623]
DEEPER_POSITIONS = [4568683, 12236101]


def children(game, states):
    """Each child's parent row, state, rewards, and whether it is final."""
    parents, actions = np.nonzero(game.legal(states)[:, :-1])
    return parents, *game.play(states[parents], np.ascontiguousarray(actions))


def connect4_counts(depth):
    game = make_game("connect4")
    states, counts = game.position([])[None], [1]
    for _ in range(depth):
        _, states, _, _ = children(game, states)
        # Own stones plus all stones tells positions apart, and sorts faster than pairs.
        _, first = np.unique(2 * states[:, 0] + states[:, 1], return_index=True)
        states = states[first]
        counts.append(len(states))
    return counts


def test_connect4_positions_by_move():
    assert connect4_counts(10) == CONNECT4_POSITIONS


@pytest.mark.slow
def test_connect4_positions_by_move_deeper():
    assert connect4_counts(12) == CONNECT4_POSITIONS + DEEPER_POSITIONS


def test_tictactoe_positions_and_games():
    game = make_game("tictactoe")
    states, paths = game.position([])[None], np.ones(1)
    counts, final_positions, games = [1], Counter(), Counter()
    for _ in range(9):
        parents, states, rewards, ended = children(game, states)
        states, first, same = np.unique(states, axis=0, return_index=True, return_inverse=True)
        paths = np.bincount(same.ravel(), paths[parents])
        counts.append(len(states))
        for row in np.flatnonzero(ended[first]):
            result = tuple(rewards[first[row]])
            final_positions[result] += 1
            games[result] += paths[row]
    assert counts == [1, 9, 72, 252, 756, 1260, 1520, 1140, 390, 78]
    assert final_positions == {(1, -1): 626, (-1, 1): 316, (0, 0): 16}
    assert games == {(1, -1): 131_184, (-1, 1): 77_904, (0, 0): 46_080}


def test_a_win_on_the_last_free_cell_is_a_win():
    env = make("connect4")
    for action in parse_moves(env.game, "211131416572345677654327654322345677654321"):
        outcome = env.step([action])
    assert env.observe().sum() == 42
    assert outcome.rewards.tolist() == [[-1, 1]]


def test_every_board_moves_like_the_plain_rules(board):
    env = make(board, batch=24, seed=1)
    plain = [PlainGame(board.name, **board.options) for _ in range(env.batch)]
    while not env.done.all():
        actions, live = choose(env.masks(), env.keys()), np.flatnonzero(~env.done)
        outcome = env.step(actions)
        masks, movers = env.masks(), board.mover(env.states())
        views = [env.observe(seat) for seat in env.seats]
        for row in live:
            game = plain[row]
            game.play(int(actions[row]))
            assert np.flatnonzero(masks[row]).tolist() == (game.legal() or [board.noop()])
            assert outcome.rewards[row].tolist() == game.rewards()
            assert outcome.ended[row] == (not game.legal())
            assert movers[row] == game.mover
            assert all(np.array_equal(views[seat][row], game.observe(seat)) for seat in env.seats)


def test_plane_0_is_the_observers_and_row_0_is_the_top():
    game = make_game("connect4")
    states = game.position([3, 3, 0])[None]
    assert np.argwhere(game.observe(states, 0)[0]).tolist() == [[4, 3, 1], [5, 0, 0], [5, 3, 0]]
    assert np.argwhere(game.observe(states, 1)[0]).tolist() == [[4, 3, 0], [5, 0, 1], [5, 3, 1]]
    assert np.array_equal(game.observe(states), game.observe(states, 1))


def test_observations_turn_back_into_states(board, board_states):
    assert np.array_equal(board.encode(board.observe(board_states)), board_states)


def test_a_finished_board_reads_the_same_from_both_seats(board, board_states):
    finished = board_states[board.legal(board_states)[:, -1]]
    assert len(finished)
    for seat in board.seats:
        assert board.legal(board.encode(board.observe(finished, seat)))[:, -1].all()


def test_noop_changes_nothing(board, board_states):
    after, rewards, ended = board.play(board_states, np.full(len(board_states), board.noop()))
    assert np.array_equal(after, board_states)
    assert not rewards.any()
    assert not ended.any()


def test_symmetries_commute_with_play(board, board_states):
    def turn(states, symmetry):
        flat = board.observe(states).reshape(len(states), -1)
        return board.encode(flat[:, symmetry.observation].reshape(-1, *board.observation_shape()))

    masks = board.legal(board_states)
    actions = choose(masks, np.random.default_rng(0).integers(2**64, size=len(masks), dtype="u8"))
    after, rewards, _ = board.play(board_states, actions)
    for symmetry in board.symmetries:
        turned = turn(board_states, symmetry)
        assert np.array_equal(board.legal(turned), masks[:, symmetry.actions])
        turned_after, turned_rewards, _ = board.play(turned, np.argsort(symmetry.actions)[actions])
        assert np.array_equal(turned_after, turn(after, symmetry))
        assert np.array_equal(turned_rewards, rewards)


@pytest.mark.parametrize(
    ("name", "options", "symmetries", "lines"),
    [("connect4", {}, 1, 69), ("tictactoe", {}, 7, 8), ("tictactoe", {"columns": 4}, 3, 14)],
)
def test_how_many_symmetries_and_lines(name, options, symmetries, lines):
    game = make_game(name, **options)
    assert len({tuple(symmetry.observation) for symmetry in game.symmetries}) == symmetries
    assert len(game.lines.cells) == lines


def test_a_full_line_is_a_win_and_every_stone_has_support(board, board_states):
    parents, states, rewards, _ = children(board, board_states)
    planes = board.observe(states).reshape(len(parents), -1, 2)
    in_line = planes[..., 1].astype(np.float32) @ board.lines.cells.T
    assert np.array_equal((in_line == board.connect).any(axis=1), rewards.any(axis=1))

    filled, support = planes.any(axis=2), board.lines.support
    assert (support >= 0).sum() == board.gravity * (board.rows - 1) * board.columns
    assert (filled[:, support] >= filled)[:, support >= 0].all()


@pytest.mark.parametrize(
    ("name", "actions", "message"),
    [
        ("connect4", [0] * 7, "Move 7: column 1 is full"),
        ("connect4", [7], "Move 1: there is no column 8"),
        ("connect4", [-1], "Move 1: there is no column 0"),
        ("connect4", [0, 1] * 4, "Move 8 comes after the end"),
        ("tictactoe", [4, 4], "Move 2: cell 5 is taken"),
    ],
)
def test_an_impossible_position_names_the_move(name, actions, message):
    with pytest.raises(IllegalMoveError, match=message):
        make_game(name).position(actions)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": 8, "columns": 8}, "at most 64"),
        ({"rows": 1}, "rows must be at least 2"),
        ({"columns": 10**12}, "columns must be at most 16"),
        ({"connect": 8}, "connect must be at most 7"),
        ({"rows": 5.5}, "rows must be a whole number"),
        ({"rows": True}, "rows must be a whole number"),
    ],
)
def test_boards_that_cannot_be_played_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        make_game("connect4", **options)


@pytest.mark.parametrize("actions", ["4453", [1.5], 4])
def test_a_position_takes_a_list_of_actions(actions):
    with pytest.raises(InputError, match="the actions must be"):
        make_game("connect4").position(actions)


def test_text_rendering():
    game = make_game("connect4", rows=2, columns=4)
    assert game.render(game.position([1, 1, 3])) == ". O . .\n. X . X\n1 2 3 4"
    game = make_game("tictactoe")
    assert game.render(game.position([1, 6])) == ". X .\n. . .\nO . ."
