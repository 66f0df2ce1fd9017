"""Tabular agents against exact answers: the walk's values, and every game of tic-tac-toe.

python benchmarks/tabular.py
"""

import argparse

import numpy as np

from sparring.agents import MultiAgentManager, TabularAgent
from sparring.games import make
from sparring.training import StopAfterNSteps, run

METHODS = ("monte-carlo", "sarsa", "q-learning")


def trained(env, method, steps, **settings):
    agents = [TabularAgent(env, method, seed=2 * env.seed + s, **settings) for s in env.seats]
    run(MultiAgentManager(agents), env, StopAfterNSteps(steps))
    return agents


def walk_error(method, steps, seed):
    """The largest error in a cell's value, after walking at random."""
    discount = 0.9 if method == "q-learning" else 1
    env, explorer = make("random-walk", batch=1024, seed=seed), {"start": 1, "end": 1}
    (agent,) = trained(env, method, steps, discount=discount, explorer=explorer)
    cells = np.arange(1, 6)
    values = agent.values(cells[:, None])[:, :2]
    if method == "q-learning":
        return abs(values.max(axis=1) - discount ** (5 - cells)).max()
    return abs(values.mean(axis=1) - (cells - 3) / 3).max()


def lost_games(method, steps, seed, batch=128):
    """Games lost from the empty board, in both seats and against every possible reply."""
    env, lost = make("tictactoe", batch=batch, seed=seed), 0
    for seat, agent in enumerate(trained(env, method, steps)):
        game, states = env.game, env.game.start(np.zeros(1, np.uint64))
        for move in range(game.longest_game):
            if move % 2 == seat:
                actions = agent.compute_actions(game.observe(states))
            else:
                rows, actions = np.nonzero(game.legal(states))
                states = states[rows]
            states, rewards, ended = game.play(states, actions)
            lost, states = lost + int((rewards[:, seat] < 0).sum()), states[~ended]
    return lost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for method in METHODS:
        errors = [walk_error(method, options.steps, seed) for seed in range(options.seeds)]
        losses = [lost_games(method, options.steps, seed) for seed in range(options.seeds)]
        print(f"{method}: walk off by {max(errors):.3f}, tic-tac-toe lost {losses}", flush=True)
