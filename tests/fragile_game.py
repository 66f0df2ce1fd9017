"""A game that fails on request. It is a module of its own, so that it can be sent to a cluster."""

import os
from pathlib import Path

import gymnasium


class Fragile(gymnasium.Env):
    """Action 1 pays. While the file `trigger` exists, a step does what `fault` says."""

    observation_space, action_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(2)

    def __init__(self, fault=None, trigger="broken"):
        self.fault, self.trigger = fault, Path(trigger)

    def reset(self, *, seed=None, options=None):
        self.moves = 0
        return 0, {}

    def step(self, action):
        if self.fault == "raise" and self.trigger.exists():
            raise RuntimeError("out of order")
        if self.fault == "crash" and self.trigger.exists():
            os._exit(7)
        self.moves += 1
        return self.moves, float(action), self.moves == 3, False, {}
