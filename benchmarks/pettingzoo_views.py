"""Random play through PettingZoo's loops: sparring's views beside PettingZoo's own games.

    python benchmarks/pettingzoo_views.py

Both play the same games, observing at every turn. Rounds alternate, and count CPU time.
"""

import argparse
import random
import statistics
import time
from functools import partial

import pettingzoo
from pettingzoo.utils import turn_based_aec_to_parallel

from sparring.games import aec_env, parallel_env

PEER_NAMES = {"connect4": "classic/connect_four-v3", "tictactoe": "classic/tictactoe-v3"}


def rate(env, episodes, *, sample=False):
    """Real moves a second. `sample` picks them with Gymnasium's sampler, which is slower."""
    chance = random.Random(0)
    moves, start = 0, time.process_time()
    for _ in range(episodes):
        env.reset()
        for agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
                continue
            mask = observation["action_mask"]
            env.step(
                env.action_space(agent).sample(mask) if sample else chance.choice(mask.nonzero()[0])
            )
            moves += 1
    return moves / (time.process_time() - start)


def parallel_rate(env, episodes):
    """The same for a game in which the two seats alternate."""
    chance = random.Random(0)
    moves, start = 0, time.process_time()
    for _ in range(episodes):
        (observations, _), seat, over = env.reset(), 0, False
        while not over:
            agent = env.possible_agents[seat]
            action = chance.choice(observations[agent]["action_mask"].nonzero()[0])
            observations, _, terminations, _, _ = env.step({agent: action})
            moves, seat, over = moves + 1, 1 - seat, terminations[agent]
    return moves / (time.process_time() - start)


def compare(title, measure, envs, rounds, episodes):
    for env in envs:
        measure(env, 10)
    rates = [[measure(env, episodes) for env in envs] for _ in range(rounds)]
    ours, theirs = (statistics.median(column) for column in zip(*rates, strict=True))
    print(
        f"{title:34} sparring {ours:8,.0f} moves/s  PettingZoo {theirs:7,.0f} moves/s  "
        f"{ours / theirs:.1f} x"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--episodes", type=int, default=300)
    sizes = vars(parser.parse_args())
    for game, name in PEER_NAMES.items():
        envs = aec_env(game), pettingzoo.make("aec", name)
        compare(f"{game} aec_env", rate, envs, **sizes)
        compare(f"{game} aec_env, with sample()", partial(rate, sample=True), envs, **sizes)
        envs = parallel_env(game), turn_based_aec_to_parallel(pettingzoo.make("aec", name))
        compare(f"{game} parallel_env", parallel_rate, envs, **sizes)
