from sparring.agents.presets import budget_seconds, preset
from sparring.games import make_game
from sparring.training.config import resolve

GAME = make_game("connect4")


def test_a_longer_budget_gets_a_larger_network_and_buffer():
    short, long = (preset(GAME, seconds).agent for seconds in (2.4, 3600))
    assert sum(short.network.hidden) < sum(long.network.hidden)
    assert short.buffer_size < long.buffer_size


def test_the_first_limit_sets_the_budget_and_threads_count_only_with_seconds():
    assert budget_seconds(GAME, seconds=5, steps=10**9) == 5
    assert budget_seconds(GAME, steps=10**5, threads=8) == budget_seconds(GAME, steps=10**5)
    assert budget_seconds(GAME, seconds=5, threads=8) > 5


def test_many_cores_play_an_outside_game_no_faster_than_two():
    game = make_game("gymnasium:CartPole-v1")
    assert budget_seconds(game, seconds=5, threads=64) == budget_seconds(game, seconds=5, threads=2)


def test_the_bare_board_gets_its_own_preset_from_two_settings():
    switches = ["agent.network.features=false", "agent.fast.look_ahead=false"]
    agent = resolve("connect4", overrides=switches, options={"seconds": 240, "threads": 1}).agent
    assert agent == preset(GAME, 240, features=False, look_ahead=False).agent
    assert agent.explorer.end < preset(GAME, 240).agent.explorer.end
