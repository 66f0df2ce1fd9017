"""Look-ahead that goes to the end of the game."""

import pickle

import numpy as np
import pytest

from sparring.agents import DQNAgent, MultiAgentManager
from sparring.games import InputError, make
from sparring.games.solver import Solver
from sparring.training import StopAfterNSteps, run


def trained(solve_last):
    env = make("connect4", rows=4, columns=5, batch=16)
    agent = DQNAgent(env, network={"hidden": (8,)}, fast={"solve_last": solve_last}, warm_up=9999)
    run(MultiAgentManager([agent, agent]), env, StopAfterNSteps(600))
    return agent


def test_targets_are_exact_from_the_given_number_of_free_cells_and_no_sooner():
    agent = trained(solve_last=14)
    states, targets = agent.buffer["states"], agent.buffer["targets"]
    solver, free = Solver(agent.game), 20 - np.bitwise_count(states).sum(axis=1)
    results = np.sign([solver.scores(state) for state in states])
    exact = np.isclose(targets, 0.9 * results, atol=0.25, equal_nan=True).all(axis=1)
    assert exact[free <= 14].all()
    assert not exact[free == 15].all()


def test_a_copy_leaves_the_solvers_table_behind():
    assert len(pickle.dumps(trained(solve_last=14).learner.estimator)) < 10**6


@pytest.mark.parametrize(("game", "look_ahead"), [("kalah", True), ("tictactoe", False)])
def test_it_is_refused_where_it_would_do_nothing(game, look_ahead):
    env = make(game)
    agent = DQNAgent(env, fast={"solve_last": 5, "look_ahead": look_ahead})
    with pytest.raises(InputError, match="solve_last needs"):
        run(MultiAgentManager([agent, agent]), env, StopAfterNSteps(5))
