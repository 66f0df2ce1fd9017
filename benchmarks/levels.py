"""Checks that the levels of `sparring play` are in order of strength.

python benchmarks/levels.py connect4 --games 40

Each level plays the one below it, and a stand-in for a child, who moves at random but usually
notices a win or a loss in one. Games start with two random moves, and are played from both seats.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np

from sparring.agents import Turns
from sparring.agents.levels import PLAIN, Opponent
from sparring.games import make
from sparring.games.keys import episode_keys
from sparring.games.match import Match

OPENING_MOVES = 2
NOTICES = 0.75


def score(env, first, second, games):
    """The share of the points that `first` takes."""
    total = 0.0
    for index in range(games):
        seat, opening = index % 2, np.random.default_rng(index // 2)
        match = Match(env, episode_keys(0, np.array([index])))
        while not match.over:
            if len(match.moves) < OPENING_MOVES:
                match.play(int(opening.choice(match.legal())))
                continue
            turn = Turns(seat=match.mover, states=env.states(), masks=env.masks(), keys=env.keys())
            match.play((first if match.mover == seat else second)(turn))
        total += (match.returns[seat] + 1) / 2
    return total / games


def player(opponent):
    return lambda turn: opponent.choose(turn).action


def child(game):
    careless, watchful = Opponent(game, "random"), Opponent(game, "random")
    watchful.levels[0] = replace(watchful.levels[0], slips=1)
    chance = np.random.default_rng(0)
    return lambda turn: (watchful if chance.random() < NOTICES else careless).choose(turn).action


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("--against", help="by default as in `sparring play`")
    parser.add_argument("--games", type=int, default=40)
    parser.add_argument("--levels", type=int, nargs="+", help="by default all")
    options = parser.parse_args()

    env = make(options.game)
    at_level = partial(Opponent, env.game, options.against)
    for level in options.levels or range(1, len(at_level().levels) + 1):
        opponent, rivals = at_level(level=level), {}
        if level <= PLAIN:
            rivals["the child"] = child(env.game)
        if level > 1:
            rivals["the level below"] = player(at_level(level=level - 1))
        shares = (
            f"{score(env, player(opponent), rival, options.games):.0%} against {name}"
            for name, rival in rivals.items()
        )
        print(f"{opponent.name}, {opponent.describe_level()}: {', '.join(shares)}", flush=True)


if __name__ == "__main__":
    main()
