"""Random play in any environment, and what a little of it says about a game."""

import time
from statistics import median
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from .arrays import Ints
from .env import Env
from .game import Game
from .keys import choose, fold
from .registry import make

GAMES, ROUNDS = 8, 64


class Sample(NamedTuple):
    step_seconds: float  # on the clock, so nothing that a seed should fix may depend on it
    episode_steps: float  # roughly; at most 512, however long they are


_samples: WeakKeyDictionary[Game, Sample] = WeakKeyDictionary()


def random_actions(env: Env) -> Ints:
    """Legal actions `[N, seats]`, all equally likely."""
    keys = env.keys()
    return np.stack([choose(env.masks(seat), fold(keys, seat)) for seat in env.seats], axis=1)


def observed_step(env: Env) -> int:
    """Observe, move at random and restart finished games. Returns the real moves made."""
    if env.game.traits.turn_order != "simultaneous" and getattr(env.game, "same_spaces", True):
        env.observe()
        moves, actions = env.batch, choose(env.masks(), env.keys())
    else:
        acting, actions = env.acting(), random_actions(env)
        for seat in env.seats:
            env.game.observe(env.states(seat)[acting[:, seat]], seat)
        moves = int(acting.sum())
    env.reset(env.step(actions).ended)
    return moves


def sample(game: Game) -> Sample:
    if game not in _samples:
        env = make(game, batch=GAMES)
        seconds, ended = [], 0
        for _ in range(ROUNDS):
            actions, began = random_actions(env), time.perf_counter()
            outcome = env.step(actions)
            env.reset(outcome.ended)
            seconds.append(time.perf_counter() - began)
            ended += int(outcome.ended.sum())
        steps = GAMES * ROUNDS / max(ended, 1)
        steps = min(steps, getattr(game, "time_limit", None) or steps)
        _samples[game] = Sample(median(seconds) / GAMES, steps)
    return _samples[game]
