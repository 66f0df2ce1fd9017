import runpy
from pathlib import Path

import numpy as np
import pytest
from graph_game import END, GraphGame

from sparring.agents import MultiAgentManager, RandomAgent, TabularAgent, load, save
from sparring.agents.table import Table
from sparring.agents.tabular_settings import METHODS
from sparring.games import InputError, make
from sparring.training import StopAfterNSteps, run
from sparring.training.config import build_env, build_manager, resolve

each_method = pytest.mark.parametrize("method", METHODS)
INNER_CELLS = np.arange(1, 6)[:, None]


def walk_values(epsilon, discount):
    """Q `[5, 2]` of a walker who goes right but for epsilon, by dynamic programming."""
    worth = np.zeros(7)
    for _ in range(1000):
        arriving = discount * worth + [-1, 0, 0, 0, 0, 0, 1]
        values = np.stack([arriving[:5], arriving[2:]], axis=1)
        worth[1:6] = values @ [epsilon / 2, 1 - epsilon / 2]
    return values


def trained(env, method, steps, **settings):
    agents = [TabularAgent(env, method, seed=seat, **settings) for seat in env.seats]
    run(MultiAgentManager(agents), env, StopAfterNSteps(steps))
    return agents


def test_a_random_walker_is_worth_what_the_textbook_says():
    assert walk_values(1, 1).mean(axis=1) == pytest.approx([-2 / 3, -1 / 3, 0, 1 / 3, 2 / 3])


@each_method
@pytest.mark.parametrize(("epsilon", "discount", "horizon"), [(1, 1, None), (0.8, 0.9, 4)])
def test_the_true_values_of_the_walk_are_learned(method, epsilon, discount, horizon):
    env = make("random-walk", batch=2048, horizon=horizon)
    explorer = {"start": epsilon, "end": epsilon}
    (agent,) = trained(env, method, 200_000, discount=discount, explorer=explorer, recency=3)
    true = walk_values(0 if method == "q-learning" else epsilon, discount)
    assert agent.values(INNER_CELLS)[:, :2] == pytest.approx(true, abs=0.06)


@each_method
def test_each_of_three_seats_learns_its_own_rewards_through_an_extra_turn(method):
    nodes = {
        "a": (0, (END, 2, 0, 0), ("b", 1, 0, 0), ("again", -1, 0, 0)),
        "again": (0, (END,), ("c",)),
        "b": (1, (END, 9, 0, 0), (END, 0, 1, 0)),
        "c": (2, None, (END, 0, 0, -5), (END, 6, 0, -4)),
    }
    game = GraphGame(nodes, players=3)
    team = MultiAgentManager(trained(make(game, batch=64), method, 10_000)).as_agent()
    states = game.states(*nodes)
    keys = np.zeros(4, np.uint64)
    assert team.answer(states, game.legal(states), game.mover(states), keys).tolist() == [
        2,
        1,
        1,
        2,
    ]


def test_q_learning_ignores_the_value_of_an_illegal_move():
    game = GraphGame({"a": (0, ("b",), (END, -2)), "b": (0, None, (END, -3))}, players=1)
    (agent,) = trained(make(game, batch=16), "q-learning", 500, discount=1)
    assert agent.values(game.states("a"))[0, :2].tolist() == [-3, -2]


@pytest.mark.slow
def test_monte_carlo_self_play_never_loses_at_tictactoe():
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/tabular.py"))
    assert benchmark["lost_games"]("monte-carlo", 3_000_000, seed=0, batch=1024) == 0


def test_a_full_table_keeps_what_it_has_and_says_so_once(caplog):
    table = Table(actions=5, megabytes=0.001)
    observations = np.arange(8)[:, None]
    assert table.claim(observations[[0, 1, 0]]).tolist() == [1, 2, 1]
    for _ in range(2):
        assert table.claim(observations[[2, 3, 4, 5, 4, 0]]).tolist() == [3, 4, 5, 0, 5, 1]
    assert table.find(observations).tolist() == [1, 2, 3, 4, 5, 0, 0, 0]
    assert len(table.values) == 6
    assert len(caplog.records) == 1


def test_a_saved_table_plays_the_same_and_is_frozen(tmp_path):
    env = make("tictactoe", batch=64)
    agents = trained(env, "sarsa", 3000)
    save(MultiAgentManager(agents), tmp_path)
    states = np.array([env.game.position([cell]) for cell in range(9)])
    loaded = load(tmp_path, seat=1)
    assert (loaded.method, loaded.train) == ("sarsa", False)
    assert agents[1].values(states).any()
    assert (loaded.values(states) == agents[1].values(states)).all()


def test_a_run_with_a_seat_of_the_users_own_loads_for_the_others(tmp_path):
    class Mine(RandomAgent):
        pass

    env = make("tictactoe")
    save(MultiAgentManager([TabularAgent(env), Mine(env)]), tmp_path)
    team = load(tmp_path)
    assert team.compute_action(env.observe()[0]) == 0
    env.step([4])
    with pytest.raises(InputError, match="Seat 1 was played by your own Mine"):
        team.compute_action(env.observe()[0])


def test_one_setting_chooses_every_seat_and_a_seat_may_differ():
    def seats(*overrides):
        config = resolve("tictactoe", overrides=overrides)
        return build_manager(config, build_env(config)).agents

    first, second = seats("learner=sarsa", "tabular.discount=0.5", "seats.1.explorer.end=0.3")
    assert (first.method, first.settings.discount, first.settings.explorer.end) == (
        "sarsa",
        0.5,
        0.01,
    )
    assert (second.method, second.settings.explorer.end) == ("sarsa", 0.3)
    first, second = seats("seats.0.kind=q-learning")
    assert (first.method, type(second).__name__) == ("q-learning", "DQNAgent")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["learner=sarsa", "agent.discount=0.5"], "section tabular"),
        (["tabular.discount=0.5"], "no seat has a table"),
        (["learner=sarsa", "seats.0.batch_size=8"], "only a dqn seat"),
        (["seats.0.kind=qlearning"], "Did you mean 'q-learning'"),
    ],
)
def test_settings_that_would_do_nothing_are_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        resolve("tictactoe", overrides=overrides)
