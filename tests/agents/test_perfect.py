import pickle

import numpy as np
import pytest

from sparring.agents import HeuristicAgent, PerfectAgent, RandomAgent
from sparring.games import make_game
from sparring.games.keys import episode_keys, fold
from sparring.games.positions_generator import every_position, generate_positions
from sparring.games.solver import Solver

TICTACTOE = make_game("tictactoe")


def answers(agent, states, keys):
    return agent.answer(states, agent.game.legal(states), agent.game.mover(states), keys)


def test_it_plays_a_best_move_in_every_tictactoe_position():
    positions = every_position(Solver(TICTACTOE))
    rows = np.arange(len(positions))
    actions = answers(PerfectAgent(TICTACTOE), positions.states, episode_keys(0, rows))
    assert (positions.scores[rows, actions] == np.nanmax(positions.scores, axis=1)).all()


@pytest.mark.parametrize("rival", [RandomAgent, HeuristicAgent, PerfectAgent])
def test_it_never_does_worse_than_a_position_promises(rival):
    game = make_game("connect4", rows=5, columns=5)
    positions = generate_positions(Solver(game), per_phase=25)
    promised = np.sign(np.nanmax(positions.scores, axis=1))
    assert {0, 1} <= set(promised)
    rows, agents = np.arange(len(positions)), [PerfectAgent(game), rival(game)]
    states, results = positions.states, np.zeros(len(rows))
    for move in range(game.longest_game):
        actions = answers(agents[move % 2], states, fold(episode_keys(0, rows), move))
        states, rewards, _ = game.play(states, actions)
        results += rewards[rows, positions.seats]
    assert (results == promised if rival is PerfectAgent else results >= promised).all()


def test_ties_follow_the_keys_alone():
    states, keys = np.zeros((900, 2), np.uint64), episode_keys(0, np.arange(900))
    agent = PerfectAgent(TICTACTOE)
    actions = answers(agent, states, keys)
    assert np.bincount(actions, minlength=9).min() > 70
    assert (answers(agent, states[:9], keys[:-10:-1]) == actions[:-10:-1]).all()


def test_it_goes_to_a_worker_without_its_table():
    agent = PerfectAgent(make_game("connect4", rows=4, columns=5), seed=3)
    sent = pickle.dumps(agent)
    assert len(sent) < 100_000
    states, keys = np.zeros((20, 2), np.uint64), episode_keys(0, np.arange(20))
    assert (answers(pickle.loads(sent), states, keys) == answers(agent, states, keys)).all()


def test_it_warns_of_slow_matches_only():
    connect4 = PerfectAgent(make_game("connect4"))
    assert "hours" in connect4.warning(games=10_000, opening_moves=4)
    assert connect4.warning(games=100, opening_moves=14) is None
    assert PerfectAgent(TICTACTOE).warning(games=10**6) is None
