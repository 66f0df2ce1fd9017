"""Random play through PettingZoo's AEC loop: sparring's view beside PettingZoo's own games.

    python benchmarks/pettingzoo_views.py

Both play the same games, observing at every turn. Rounds alternate, and count CPU time.
"""

import argparse
import random
import statistics
import time

import pettingzoo

from sparring.games import aec_env

PEER_NAMES = {"connect4": "classic/connect_four-v3", "tictactoe": "classic/tictactoe-v3"}


def rate(env, episodes):
    """Real moves a second."""
    chance = random.Random(0)
    moves, start = 0, time.process_time()
    for _ in range(episodes):
        env.reset()
        for _agent in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(chance.choice(observation["action_mask"].nonzero()[0]))
                moves += 1
    return moves / (time.process_time() - start)


def compare(game, rounds, episodes):
    envs = aec_env(game), pettingzoo.make("aec", PEER_NAMES[game])
    for env in envs:
        rate(env, 10)
    rates = [[rate(env, episodes) for env in envs] for _ in range(rounds)]
    ours, theirs = (statistics.median(column) for column in zip(*rates, strict=True))
    print(
        f"{game:10} sparring {ours:8,.0f} moves/s  PettingZoo {theirs:8,.0f} moves/s  "
        f"{ours / theirs:.1f} x"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--episodes", type=int, default=300)
    options = parser.parse_args()
    for game in PEER_NAMES:
        compare(game, options.rounds, options.episodes)
