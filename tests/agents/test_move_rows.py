"""What a native game may add for learners: a row for each move, and margins."""

import numpy as np
import pytest

from sparring.agents import DQNAgent, MultiAgentManager, RandomAgent, load, save
from sparring.games import InputError, make
from sparring.training import StopAfterNSteps, evaluate, run


def self_play(env, steps, **settings):
    agent = DQNAgent(env, **settings)
    manager = MultiAgentManager([agent, DQNAgent(env, share=agent, seed=1)])
    run(manager, env, StopAfterNSteps(steps))
    return manager


@pytest.mark.parametrize("rival", ["learns", "is random"])
def test_targets_are_results_scaled_by_the_margin(rival):
    env = make("kalah", batch=32, seeds=1)
    agent = DQNAgent(env, warm_up=5000, discount=1)
    other = DQNAgent(env, share=agent, seed=1) if rival == "learns" else RandomAgent(env)
    run(MultiAgentManager([agent, other]), env, StopAfterNSteps(1500))
    states, actions = agent.buffer["states"], agent.buffer["actions"]
    final, _, ended = env.game.play(states, actions, np.zeros(len(states), np.uint64))
    lead = np.where(final[:, -1] == 0, 1, -1) * (final[:, 6] - final[:, 13])
    targets = agent.buffer["targets"][np.arange(len(actions)), actions]
    assert len(set(lead[ended])) > 2
    assert targets[ended] == pytest.approx((lead / (abs(lead) + 6))[ended])


@pytest.mark.slow
def test_kalah_is_learned_and_loads_again(tmp_path):
    env = make("kalah", batch=64)
    manager = self_play(env, 20_000, batch_size=128)
    save(manager, tmp_path)
    loaded, boards = load(tmp_path), env.observe()
    assert (loaded.compute_actions(boards) == manager.agents[0].compute_actions(boards)).all()
    (match,) = evaluate(loaded, [RandomAgent(env)], game=env.game, episodes=200).matches
    assert match.total.score > 0.9


def test_board_columns_need_a_row_for_each_move():
    with pytest.raises(InputError, match="board_columns needs"):
        DQNAgent(make("othello"), network={"board_columns": 3})
