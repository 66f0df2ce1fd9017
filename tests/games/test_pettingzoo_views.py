import copy

import gymnasium
import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, parallel_api_test, seed_test

from sparring.games import IllegalMoveError, InputError, aec_env, parallel_env

# PettingZoo's checks advise against dict observations and empty boards, except in its own games.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo.test.api_test")

THEIR_NAMES = {"connect4": "classic/connect_four-v3", "tictactoe": "classic/tictactoe-v3"}
each_game = pytest.mark.parametrize("name", THEIR_NAMES)
with_and_without_noop = pytest.mark.parametrize("noop", [True, False])


def their_games(name, ours, episodes):
    """PettingZoo's own game at each turn of random games, with the action that it will take."""
    theirs, chance = pettingzoo.make("aec", THEIR_NAMES[name]), np.random.default_rng(0)
    for _ in range(episodes):
        theirs.reset()
        ours.reset()
        for _ in theirs.agent_iter():
            observation, _, ended, _, _ = theirs.last()
            action = None if ended else chance.choice(np.flatnonzero(observation["action_mask"]))
            yield theirs, action
            theirs.step(action)
        assert not ours.agents


def with_noop(theirs, agent):
    observation = theirs.observe(agent)
    mask = observation["action_mask"] * (not theirs.terminations[agent])
    return observation | {"action_mask": np.append(mask, not mask.any())}


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key, array in ours.items():
        assert array.dtype == theirs[key].dtype
        assert array.tolist() == theirs[key].tolist()


@each_game
@with_and_without_noop
def test_aec_moves_in_lockstep_with_pettingzoo(name, noop):
    ours = aec_env(name, noop=noop)
    for theirs, action in their_games(name, ours, 100):
        for field in "agents", "agent_selection", "rewards", "terminations", "truncations", "infos":
            assert getattr(ours, field) == getattr(theirs, field)
        assert ours.last(observe=False) == theirs.last(observe=False)
        for agent in theirs.agents:
            expected = with_noop(theirs, agent) if noop else theirs.observe(agent)
            assert_same(ours.observe(agent), expected)
        ours.step(action)


@each_game
def test_parallel_moves_in_lockstep_with_pettingzoo(name):
    ours, stepped = parallel_env(name), None
    for theirs, action in their_games(name, ours, 50):
        if stepped:
            observations, *rest = stepped
            assert rest == [theirs.rewards, theirs.terminations, theirs.truncations, theirs.infos]
            for agent in theirs.agents:
                assert_same(observations[agent], with_noop(theirs, agent))
        actions = dict.fromkeys(ours.agents, ours.game.noop()) | {theirs.agent_selection: action}
        stepped = None if action is None else ours.step(actions)


@each_game
def test_spaces_match_pettingzoo(name):
    ours, theirs = aec_env(name, noop=False), pettingzoo.make("aec", THEIR_NAMES[name])
    assert ours.possible_agents == theirs.possible_agents
    for agent in theirs.possible_agents:
        assert ours.observation_space(agent) == theirs.observation_space(agent)
        assert ours.action_space(agent) == theirs.action_space(agent)
        assert aec_env(name).action_space(agent).n == theirs.action_space(agent).n + 1


def test_the_action_space_samples_just_as_gymnasiums():
    ours, theirs = aec_env("connect4").action_space("player_0"), gymnasium.spaces.Discrete(8)
    ours.seed(1), theirs.seed(1)
    for mask in [None, *(np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.int8)]:
        assert repr(ours.sample(mask)) == repr(theirs.sample(mask))
    for wrong in np.ones(7, np.int8), np.full(8, 2, np.int8), np.ones(8):
        with pytest.raises(AssertionError, match="mask"):
            ours.sample(wrong)


@each_game
@with_and_without_noop
@pytest.mark.parametrize("options", [{}, {"horizon": 3}, {"rows": 4, "columns": 5}])
def test_pettingzoos_own_checks(name, noop, options, capsys):
    api_test(aec_env(name, noop=noop, **options))
    parallel_api_test(parallel_env(name, noop=noop, **options))
    seed_test(lambda: aec_env(name, noop=noop, **options))
    assert capsys.readouterr().out.count("Passed") == 2


@pytest.mark.parametrize("name", ["kalah", "othello", "random-walk"])
def test_the_other_native_games_pass_pettingzoos_checks(name, capsys):
    api_test(aec_env(name), 80)
    parallel_api_test(parallel_env(name), 80)
    assert capsys.readouterr().out.count("Passed") == 2


@pytest.mark.parametrize("action", [0, 7, 8, -1, 2**70, 1.0, "1", True, None, [1]])
def test_an_illegal_aec_move_leaves_the_game_as_it_was(action):
    env = aec_env("connect4")
    for _ in range(6):
        env.step(0)
    before = env.last()
    with pytest.raises(IllegalMoveError, match=r"player_0\. Legal actions: \[1, 2, 3, 4, 5, 6\]"):
        env.step(action)
    np.testing.assert_equal(env.last(), before)


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"player_0": 3, "player_1": 3}, "player_1. That agent is waiting"),
        ({"player_0": 7, "player_1": 7}, "illegal for player_0"),
        ({"player_1": 7}, "illegal for player_0"),
        ({"player_0": 3, "player1": 7}, "Did you mean 'player_1'"),
        (3, "dict of actions"),
    ],
)
def test_an_illegal_parallel_move_leaves_the_game_as_it_was(actions, message):
    env = parallel_env("connect4")
    with pytest.raises(InputError, match=message):
        env.step(actions)
    observations, *_ = env.step({"player_0": 0})
    assert np.argwhere(observations["player_0"]["observation"]).tolist() == [[5, 0, 0]]


def test_after_a_truncation_each_agent_passes_once():
    env = aec_env("connect4", horizon=2)
    env.step(3)
    env.step(3)
    assert env.last(observe=False) == (None, 0, False, True, {})
    with pytest.raises(IllegalMoveError, match="game is over"):
        env.step(3)
    env.step(7)
    env.step(None)
    assert env.agents == []
    with pytest.raises(IllegalMoveError, match="game is over"):
        env.step(None)


def test_observations_and_copies_share_nothing_with_the_game():
    env = aec_env("connect4")
    twin, observation = copy.deepcopy(env), env.observe("player_0")
    observation["action_mask"][:] = env.observe("player_1")["action_mask"][:] = 0
    env.step(3)
    assert not observation["observation"].any()
    assert not twin.observe("player_0")["observation"].any()
    assert env.observe("player_0")["action_mask"].tolist() == [0] * 7 + [1]


def test_rendering(capsys):
    ansi, human = (aec_env("tictactoe", render_mode=mode) for mode in ("ansi", "human"))
    ansi.step(4)
    human.step(4)
    assert ansi.render() == ". . .\n. X .\n. . ."
    assert capsys.readouterr().out == ansi.render() + "\n\n"
    with pytest.raises(InputError, match="Choose from: ansi, human"):
        aec_env("tictactoe", render_mode="rgb_array")
