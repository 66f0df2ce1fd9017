"""Microseconds for `compute_action` on one position, and for each of many in `compute_actions`.

    taskset -c 0 python benchmarks/one_position.py

The positions come from random games, and each is asked about once in a round. The first call,
which unrolls the network, is timed apart.
"""

import statistics
import time

import numpy as np
import torch

from sparring.agents import DQNAgent, load
from sparring.games import make
from sparring.games.keys import choose

ROUNDS, POSITIONS = 5, 1024


def positions(game):
    env, found = make(game, batch=256), []
    while not env.done.all():
        found.append(env.states()[~env.done])
        env.step(choose(env.masks(), env.keys()))
    return np.random.default_rng(0).permutation(np.concatenate(found))[:POSITIONS]


def seconds(call, questions):
    start = time.process_time()
    for question in questions:
        call(question)
    return time.process_time() - start


def microseconds(call, questions):
    return statistics.median(seconds(call, questions) for _ in range(ROUNDS)) / POSITIONS * 1e6


def agents():
    connect4 = make("connect4")
    yield "Connect-4, default", DQNAgent(connect4)
    yield "Connect-4, champion", load("champion")
    yield "Connect-4, plain", DQNAgent(connect4, network={"features": False, "hidden": (128, 128)})
    yield "5 x 9, default", DQNAgent(make("connect4", rows=5, columns=9))
    yield "Tic-tac-toe", DQNAgent(make("tictactoe"))


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(f"{'':<20}{'first, ms':>10}{'dict':>8}{'array':>8}{'of 1,024':>10}")
    for name, agent in agents():
        states = positions(agent.game)
        boards, masks = agent.game.observe(states), agent.game.legal(states)[:, :-1].astype(np.int8)
        dicts = [{"observation": b, "action_mask": m} for b, m in zip(boards, masks, strict=True)]
        first = seconds(agent.compute_action, dicts[:1]) * 1e3
        one = [microseconds(agent.compute_action, form) for form in (dicts, boards)]
        many = microseconds(agent.compute_actions, [boards])
        print(f"{name:<20}{first:>10.0f}{one[0]:>8.0f}{one[1]:>8.0f}{many:>10.1f}")
