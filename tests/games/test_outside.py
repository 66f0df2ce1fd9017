import pickle
from copy import deepcopy

import gymnasium
import numpy as np
import pettingzoo
import pytest
from outside_games import Corridor, Dials, Market, Script, Treadmill
from pettingzoo.test import api_test, parallel_api_test

from sparring.games import IllegalMoveError, InputError, aec_env, make, make_game, parallel_env
from sparring.games.outside import stand_in, stored_spaces
from sparring.games.random_play import random_actions

CONNECT4, TICTACTOE = "pettingzoo:classic/connect_four-v3", "pettingzoo:classic/tictactoe-v3"
ZERO = np.zeros(1, np.float32)


def random_play(env, steps):
    """All that the seats are shown."""
    shown = []
    for _ in range(steps):
        acting = env.acting()
        views = [env.observe(seat)[acting[:, seat]].tolist() for seat in env.seats]
        outcome = env.step(actions := random_actions(env))
        shown.append((acting.tolist(), views, actions.tolist(), [it.tolist() for it in outcome]))
        env.reset(outcome.ended)
    return shown


@pytest.mark.parametrize(("name", "ours"), [(CONNECT4, "connect4"), (TICTACTOE, "tictactoe")])
def test_pettingzoos_boards_play_move_for_move_like_ours(name, ours):
    env, native = make(name, batch=8), make(ours, batch=8)
    assert random_play(env, 40) == random_play(native, 40)
    assert (env.states() == native.states()).all()
    assert env.game.same_as(native.game)
    assert env.game.traits == native.game.traits
    assert env.render(3) == native.render(3)


def test_only_pettingzoos_own_unwrapped_game_gets_its_traits():
    def plain():
        return pettingzoo.make("aec", "classic/tictactoe-v3")

    assert make_game(plain).traits.duel
    wrapped = make_game(lambda: pettingzoo.utils.BaseWrapper(plain()))
    assert not any([wrapped.traits.duel, wrapped.twin, wrapped.symmetries, wrapped.seats_alike])


def test_seats_may_move_twice_and_leave_early():
    turns = [
        (1, [1, 2, 3], [], []),
        (1, [0, 0, 0], [], []),
        (0, [-5, 0, 500], [2], []),
        (1, [7, -7, 0], [0, 1], []),
    ]
    env = make(Script, turns=turns)
    for number, (seat, rewards, out, _) in enumerate(turns):
        assert env.acting()[0].nonzero()[0].tolist() == [seat]
        assert env.observe(seat).tolist() == [[100 * seat + number]]
        assert env.masks((seat + 1) % 3).tolist() == [[False, False, True]]
        outcome = env.step([0])
        assert outcome.rewards.tolist() == [rewards]
        assert outcome.terminated[0, out].all()
        assert outcome.ended[0] == (number == 3)
    assert outcome.terminated.all()


@pytest.mark.parametrize(("cut", "horizon"), [([0, 1], None), ([], 1)])
def test_a_truncation_shows_each_seat_the_last_position_and_whose_turn_it_was(cut, horizon):
    env = make(Script, turns=[(0, [0, 0], [], cut), (1, [0, 0], [0, 1], [])], horizon=horizon)
    outcome = env.step([1])
    assert outcome.ended.all()
    assert not outcome.terminated.any()
    assert env.turns().tolist() == [[False, True]]
    assert [env.observe(seat).item() for seat in env.seats] == [1, 101]
    assert not env.acting().any()


def test_a_seat_that_is_cut_off_early_keeps_its_last_view():
    env = make(Script, turns=[(0, [0, 0], [], [0]), (1, [0, 0], [], []), (1, [0, 4], [1], [])])
    outcomes = [env.step([0]) for _ in range(3)]
    assert outcomes[-1].terminated.tolist() == [[False, True]]
    assert env.observe(0).item() == 1


def test_simultaneous_seats_with_different_spaces():
    env = make(Market, batch=2)
    game = env.game
    assert [game.action_count(seat) for seat in env.seats] == [3, 5]
    assert env.acting().all()
    assert env.masks(1)[0].tolist() == [False, True, True, True, False]
    for _ in range(3):
        outcome = env.step([[1, 3], [0, 1]])
    assert outcome.rewards.tolist() == [[10, -3], [0, -1]]
    assert outcome.ended.all()
    assert env.turns().all()
    assert game.observe(env.states(0))[0].tolist() == [0, 0, 0, 1, 0, 1, 0, 0, 1]
    assert game.observe(env.states(1))[0].tolist() == [7, 0.5, 0, 0, 0, 1]
    assert game.observation_bounds(1)[1].tolist() == [9, 9, 1, 1, 1, 1]


def test_an_illegal_action_moves_no_game():
    env = make(Market, batch=2)
    for actions in [[1, 3], [0, 0]], [[1, 3], [2, 1]], [[1, 3], [0, -1]], [[1, 3], [0, 99]]:
        with pytest.raises(IllegalMoveError, match="of game 1"):
            env.step(actions)
    with pytest.raises(InputError, match="an action for each seat"):
        env.step([1, 1])
    assert env.observe(1)[:, 2].tolist() == [1, 1]


def test_a_mask_in_info_a_shared_array_and_actions_from_minus_one():
    env = make(Corridor, batch=16)
    cells = env.observe()[:, 0]
    assert set(cells) == {0, 1}
    assert (env.masks()[:, 0] == (cells > 0)).all()
    env.step(np.full(16, 2))
    assert (env.observe()[:, 0] == cells + 1).all()
    assert env.render(0) == "." * int(cells[0] + 1) + "@"


def test_several_choices_at_once_count_as_one_action():
    env = make(Dials, batch=2)
    assert np.flatnonzero(env.masks()[0]).tolist() == [3, 5]
    for _ in range(2):
        assert env.step([3, 5]).rewards.tolist() == [[15], [17]]
        env.reset()


def test_an_episodes_chance_comes_from_its_key_alone():
    env, other = make("gymnasium:CartPole-v1", batch=4, seed=1), make("gymnasium:CartPole-v1")
    assert len(np.unique(env.observe(), axis=0)) == 4
    other.reset(keys=env.episode_keys[2:3])
    assert (other.observe() == env.observe()[2]).all()


def test_gymnasiums_time_limit_is_no_ending_and_leaves_earlier_observations_alone():
    env = make("gymnasium:CartPole-v1", max_episode_steps=1)
    first = env.observe(0)
    kept, outcome = first.tolist(), env.step([0])
    assert (outcome.ended.item(), outcome.terminated.item()) == (True, False)
    assert first.tolist() == kept != env.observe(0).tolist()


def test_an_episode_that_never_ends_is_cut_with_a_word(caplog):
    env = make(Treadmill)
    while not (outcome := env.step([1])).ended[0]:
        pass
    assert (env.moves[0], outcome.terminated.any()) == (1000, False)
    assert "cut at 1000 steps" in caplog.text
    assert make("gymnasium:CartPole-v1").horizon is None


@pytest.mark.parametrize("game", ["gymnasium:FrozenLake-v1", Market, TICTACTOE])
def test_a_state_is_restored_by_replaying_the_moves(game):
    env, other = make(game, batch=6), make(game, batch=6)
    random_play(env, 20)
    other.set_state(deepcopy(env.get_state()))
    copied = pickle.loads(pickle.dumps(env))
    assert not len(other.lost)
    assert random_play(other, 9) == random_play(copied, 9) == random_play(env, 9)


@pytest.mark.slow
def test_worker_processes_change_nothing():
    alone, shared = make(Corridor, batch=7), make(Corridor, batch=7)
    shared.workers = 3
    assert random_play(shared, 30) == random_play(alone, 30)
    assert [shared.render(game) for game in range(7)] == [alone.render(game) for game in range(7)]


def test_traits_are_off_until_they_are_declared():
    turns, traits = [(0, [1, -1], [0, 1], [])], {"information": "perfect", "rewards": "at the end"}
    assert not make_game(Script, turns=turns).traits.zero_sum
    in_metadata = make_game(lambda: Script(turns, traits), traits={"zero_sum": True})
    assert in_metadata.traits.duel
    assert not in_metadata.seats_alike


ONE_COPY = Corridor()


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("gymnasium:Pendulum-v1", {}, "Pendulum-v1 can't be played. Its actions are continuous"),
        ("gymnasium:Cartpol-v1", {}, "Did you mean 'CartPole-v1'"),
        ("gymnasium:", {}, "An ID looks like CartPole-v1"),
        ("gymnasium:nowhere:Game-v0", {}, "no module 'nowhere'"),
        ("gymnasium:.here:Game-v0", {}, "isn't the name of a module"),
        ("outside_games:native_env", {"horizon": -1}, "horizon must be at least 1"),
        ("gymnasium:FrozenLake-v1", {"is_slipery": 0}, "Did you mean 'is_slippery'"),
        ("gymnasium:FrozenLake-v1", {"map_name": "9x"}, "can't be made with map_name='9x'"),
        ("pettingzoo:connect_four_v3", {}, "Did you mean 'classic/connect_four-v3'"),
        ("outside_games:needs_a_package", {}, "pip install a_package_that_nobody_has"),
        ("outside_games:Script", {}, "required positional argument: 'turns'"),
        ("outside_games:Corridor", {"traits": {"zerosum": True}}, "Did you mean 'zero_sum'"),
        ("outside_games:Corridor", {"traits": {"rewards": "end"}}, "'at the end' or"),
        ("CartPole-v1", {}, "needs its library: gymnasium:CartPole-v1"),
        (gymnasium.Env, {}, "Reading its spaces raises AttributeError"),
        (Corridor, {"fault": "old reset"}, r"`reset` must return \(observation, info\)"),
        (lambda: 1 / 0, {}, "can't be made with no options: ZeroDivisionError"),
        ("builtins:dict", {}, "It is a dict, not a PettingZoo"),
        (ONE_COPY, {}, "give a function that makes one"),
        (lambda: ONE_COPY, {"batch": 2}, "a new environment each time"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(game, options, message):
    with pytest.raises(InputError, match=message):
        make(game, **options).observe()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("game", [TICTACTOE, "gymnasium:FrozenLake-v1", Corridor])
def test_the_views_pass_pettingzoos_own_tests(game):
    api_test(aec_env(game), 30)
    parallel_api_test(parallel_env(game), 20)


@pytest.mark.parametrize(
    "change",
    [
        {"traits": {"players": 10**12}},
        {"moves": [[[3], [None], []]]},
        {"moves": [[[2**40], [0], []]]},
        {"moves": [[[2] * 10**5, [0] * 10**5, [10**5]]]},
        {"layouts": [[{"path": [], "count": -1, "start": 0}]]},
        {"layouts": [[{"path": [], "shape": [10**12], "dtype": "f4", "low": ZERO, "high": ZERO}]]},
    ],
)
def test_stored_spaces_of_impossible_sizes_are_refused(change):
    with pytest.raises(InputError, match=r"its seats|65,536 actions|at least 1|its shape|whole n"):
        stand_in("corridor", {}, stored_spaces(make_game(Corridor)) | change, None)


def test_in_the_views_a_seat_that_leaves_early_hears_of_it_once():
    turns = [(0, [0, -1, 0], [1], []), (2, [0, 0, 0], [], []), (0, [5, 0, -5], [0, 2], [])]
    env, heard = aec_env(Script, turns=turns), []
    for agent in env.agent_iter():
        _, reward, terminated, _, _ = env.last()
        heard.append((int(agent[-1]), reward, terminated))
        env.step(None if terminated else 0)
    assert heard == [(0, 0, 0), (1, -1, 1), (2, 0, 0), (0, 0, 0), (0, 5, 1), (2, -5, 1)]
    env = parallel_env(Script, turns=turns)
    assert env.step({"seat0": 0})[2] == {"seat0": False, "seat1": True, "seat2": False}
    assert env.step({"seat2": 0})[1] == {"seat0": 0, "seat2": 0}


def test_an_aec_view_of_simultaneous_moves_steps_once_all_have_chosen():
    env = aec_env(Market)
    env.reset()
    env.step(1)
    assert (env.agent_selection, env.rewards) == ("buyer", {"seller": 0, "buyer": 0})
    assert env.last()[0]["action_mask"].tolist() == [0, 1, 1, 1, 0]
    env.step(2)
    assert env.rewards == {"seller": 10, "buyer": -2}
