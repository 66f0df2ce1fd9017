import copy

import numpy as np
import pytest

from sparring.games import IllegalMoveError, InputError, make, make_game
from sparring.games.keys import choose

NOOP = 7
FIRST_SEAT_WINS = [0, 1, 0, 1, 0, 1, 0]


def played(actions, name="connect4", **options):
    env = make(name, **options)
    return env, [env.step([action] * env.batch) for action in actions]


def play_at_random(env, steps):
    actions = []
    for _ in range(steps):
        actions.append(choose(env.masks(), env.keys()))
        env.reset(env.step(actions[-1]).ended)
    return np.array(actions)


def snapshot(env):
    return copy.deepcopy([env.get_state(), env.masks(), env.acting()])


def legal(env, seat=None):
    return np.flatnonzero(env.masks(seat)[0]).tolist()


def test_noop_is_legal_only_for_a_seat_that_waits():
    env, _ = played([3])
    assert legal(env) == legal(env, 1) == [0, 1, 2, 3, 4, 5, 6]
    assert legal(env, 0) == [NOOP]
    assert env.acting().tolist() == [[False, True]]


@pytest.mark.parametrize(
    ("name", "actions", "rewards"),
    [
        ("connect4", FIRST_SEAT_WINS, [1, -1]),
        ("connect4", [6, *FIRST_SEAT_WINS], [-1, 1]),
        ("tictactoe", [0, 4, 8, 1, 7, 6, 2, 5, 3], [0, 0]),
    ],
)
def test_the_end_reaches_both_seats(name, actions, rewards):
    env, (*earlier, last) = played(actions, name)
    assert not any(array.any() for outcome in earlier for array in outcome)
    assert last.rewards.tolist() == [rewards]
    assert last.terminated.tolist() == [[True, True]]
    assert last.ended.tolist() == [True]
    assert legal(env) == legal(env, 0) == legal(env, 1) == [env.game.noop()]


@pytest.mark.parametrize("horizon", [None, 7])
def test_a_finished_game_waits_and_ends_only_once(horizon):
    env, outcomes = played(FIRST_SEAT_WINS, horizon=horizon)
    assert outcomes[-1].terminated.all()
    before = snapshot(env)
    outcome = env.step([NOOP])
    assert not outcome.ended.any()
    assert not outcome.rewards.any()
    np.testing.assert_equal(snapshot(env), before)


def test_a_horizon_truncates_without_terminating():
    env, outcomes = played([3, 3, 3], horizon=3)
    assert [outcome.ended[0] for outcome in outcomes] == [False, False, True]
    assert not outcomes[-1].terminated.any()
    assert env.observe().sum() == 3
    assert legal(env) == [NOOP]
    assert not env.acting().any()
    # What a learner bootstraps from.
    assert env.turns().tolist() == [[False, True]]
    assert env.rule_masks()[0, :NOOP].all()
    with pytest.raises(IllegalMoveError, match="game is over"):
        env.step([3])


def test_actions_by_seat_are_the_same_as_the_movers():
    by_seat = make("connect4")
    by_seat.step([[3, NOOP]])
    by_seat.step([[NOOP, 4]])
    np.testing.assert_equal(snapshot(by_seat), snapshot(played([3, 4])[0]))


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([1, 0], r"Action 0 is illegal for seat 0 of game 1\. Legal actions: \[1, 2, 3, 4, 5, 6\]"),
        ([1, NOOP], "Action 7 is illegal"),
        ([1, -1], "Action -1 is illegal"),
        ([1, 2**40], "is illegal"),
        ([[1, NOOP], [1, 2]], r"seat 1 of game 1\. That seat is waiting"),
        ([1.0, 2.0], "whole numbers"),
        ([True, True], "whole numbers"),
        ([1, 2, 3], "shape"),
        (1, "shape"),
        ([[1, NOOP], [1]], "different lengths"),
    ],
)
def test_an_illegal_action_leaves_every_game_as_it_was(actions, message):
    env, _ = played([0] * 6, batch=2)
    before = snapshot(env)
    with pytest.raises(InputError, match=message):
        env.step(actions)
    np.testing.assert_equal(snapshot(env), before)


def test_observations_and_masks_are_the_callers_own():
    env = make("connect4")
    observation, masks = env.observe(), env.masks()
    masks[:] = False
    env.step([3])
    assert not observation.any()


@pytest.mark.parametrize("games", [[1], 1, [False, True, False]])
def test_reset_starts_only_the_chosen_games(games):
    env, _ = played([3], batch=3)
    env.reset([])
    env.reset(games)
    assert env.moves.tolist() == env.observe().sum(axis=(1, 2, 3)).tolist() == [1, 0, 1]
    assert env.acting()[:, 0].tolist() == [False, True, False]


def test_reset_to_a_position():
    env = make("connect4")
    env.reset(options=[{"state": env.game.position([0] * 6 + [1])}])
    assert legal(env, 1) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"games": [1]}, "indexes from 0 to 0"),
        ({"games": [True, False]}, "mask of 1"),
        ({"keys": np.zeros(2, np.uint64)}, r"keys of shape \(1,\)"),
        ({"games": [-1]}, "indexes from 0 to 0"),
        ({"keys": [-1]}, "keys as an array of uint64"),
        ({"options": {"state": [0, 0]}}, "options must be a list"),
        ({"options": [{"state": [0.5, 0]}]}, "array of uint64"),
        ({"options": [{}, {}]}, "as many options"),
        ({"options": [{"stat": 0}]}, "Did you mean 'state'"),
        ({"options": [{"state": 0}]}, r"shape \(2,\)"),
        ({"options": [{"state": [0b111 << 7, 0b1111]}]}, "finished position"),
    ],
)
def test_a_bad_reset_changes_nothing(arguments, message):
    env, _ = played([3])
    before = snapshot(env)
    with pytest.raises(InputError, match=message):
        env.reset(**arguments)
    np.testing.assert_equal(snapshot(env), before)


@pytest.mark.parametrize("method", ["observe", "masks"])
@pytest.mark.parametrize("seat", [-1, 2, 1.0, "player_0"])
def test_a_seat_that_does_not_exist(method, seat):
    with pytest.raises(InputError, match="Seats are 0 to 1"):
        getattr(make("connect4"), method)(seat)


def test_one_seed_gives_one_result_in_any_batch():
    def opening(**options):
        return play_at_random(make("connect4", **options), 7)

    assert np.array_equal(opening(batch=64)[:, :4], opening(batch=4))
    assert not np.array_equal(opening(batch=4, seed=1), opening(batch=4))


def test_each_episode_plays_differently():
    openings = play_at_random(make("connect4", horizon=6), 60).reshape(10, 6)
    assert len(np.unique(openings, axis=0)) == 10


def test_a_restored_state_goes_on_in_the_same_way():
    env = make("connect4", batch=8, seed=3, horizon=20, rows=5)
    play_at_random(env, 30)
    restored = env.like()
    restored.set_state(env.get_state())
    assert np.array_equal(play_at_random(restored, 60), play_at_random(env, 60))


@pytest.mark.parametrize("name", ["connect4", "gymnasium:FrozenLake-v1"])
def test_a_wrong_state_or_game_is_refused_and_changes_nothing(name):
    env = make(name, batch=2)
    env.step([1, 2])
    before, fresh = snapshot(env), make(name, batch=2).get_state()
    for state, message in [
        (make(name).get_state(), "of 1 games, not 2"),
        (make("kalah", batch=2).get_state(), "shape|`get_state`"),
        (None, "`get_state`"),
        (fresh | {"moves": np.zeros(1, int)}, "moves of shape"),
        (fresh | {"started": -1}, "started must be at least 0"),
    ]:
        with pytest.raises(InputError, match=message):
            env.set_state(state)
    with pytest.raises(InputError, match="game must be at most 1"):
        env.render(2)
    np.testing.assert_equal(snapshot(env), before)


def test_a_users_rules_cannot_make_a_kernel_write_out_of_bounds():
    game = make_game("tictactoe")
    env = make(game)
    game.mover = lambda states: np.full(len(states), 10**6)
    with pytest.raises(InputError, match="not a seat"):
        make(game)
    env.step([0])
    with pytest.raises(IndexError):
        env.acting()
