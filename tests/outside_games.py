"""Tiny PettingZoo and Gymnasium games, each with some of the habits that real ones have."""

import random

import gymnasium
import numpy as np
from graph_game import DUEL, END, GraphGame
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from sparring.games import make


class Script(AECEnv):
    """Plays out `turns`: each is the mover, everyone's rewards, and who is then out or cut off.

    An observation is the number of the turn, plus 100 times the seat.
    """

    def __init__(self, turns, traits=None):
        self.turns, self.metadata = turns, {"traits": traits or {}}
        self.possible_agents = [f"seat{seat}" for seat in range(len(turns[0][1]))]

    def observation_space(self, agent):
        return spaces.Box(0, 999, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.turn = self.possible_agents.copy(), 0
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0) for _ in "12")
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in "12")
        self.infos = {agent: {} for agent in self.agents}
        self.agent_selection, self._skip_agent_selection = f"seat{self.turns[0][0]}", None

    def observe(self, agent):
        return np.array([self.turn + 100 * int(agent[4:])], np.float32)

    def step(self, action):
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
            return
        _, rewards, out, cut = self.turns[self.turn]
        self.turn += 1
        self.rewards = {agent: rewards[int(agent[4:])] for agent in self.agents}
        self.terminations |= {f"seat{seat}": True for seat in out}
        self.truncations |= {f"seat{seat}": True for seat in cut}
        self.agent_selection = f"seat{self.turns[self.turn % len(self.turns)][0]}"
        self._deads_step_first()


class Corridor(gymnasium.Env):
    """Actions are -1, 0 and 1, the mask is in `info`, and all copies share one array."""

    action_space = spaces.Discrete(3, start=-1)
    shared = np.zeros(1, np.float32)

    def __init__(self, length=4, fault=None, traits=None):
        self.length, self.fault = length, fault
        self.observation_space = spaces.Box(0, length, (1,))
        self.metadata = {"render_modes": ["ansi"], "traits": traits or {}}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = int(self.np_random.integers(2))
        if self.fault == "global chance":
            self.cell = random.SystemRandom().randrange(self.length)
        return self.view()[0] if self.fault == "old reset" else self.view()

    def step(self, action):
        assert 0 <= self.cell + action <= self.length
        if self.fault == "raises" and (self.cell, action) == (2, -1):
            raise KeyError("no way back")
        self.cell += action
        observation, info = self.view()
        reward = np.nan if self.fault == "nan" else -1
        if self.fault == "old step":
            return observation, reward, False, info
        return observation, reward, self.cell == self.length, False, info

    def view(self):
        mask = [self.cell > 0, 1, 1]
        self.shared[0] = self.cell
        if self.cell == 2:
            mask = {"empty": [0, 0, 0], "short": [1]}.get(self.fault, mask)
        if self.fault == "out of bounds" and self.cell == self.length:
            self.shared[0] = 99
        observation = np.zeros(2) if self.fault == "shape" and self.cell == 2 else self.shared
        return observation, {"action_mask": np.array(mask, np.int8)}

    def render(self):
        return "." * self.cell + "@" if self.render_mode == "ansi" else None


class Market(ParallelEnv):
    """A seller and a buyer move at once for three rounds. Their spaces have nothing in common."""

    def __init__(self, stuck=False):
        self.possible_agents, self.metadata, self.stuck = ["seller", "buyer"], {}, stuck

    def observation_space(self, agent):
        if agent == "seller":
            return spaces.Tuple([spaces.Discrete(4, start=1), spaces.MultiDiscrete([2, 3])])
        return spaces.Dict(
            purse=spaces.Box(0, 9, (2,)),
            round=spaces.Discrete(4),
            action_mask=spaces.MultiBinary(4),
        )

    def action_space(self, agent):
        return spaces.Discrete(2 if agent == "seller" else 4)

    def reset(self, seed=None, options=None):
        self.agents, self.round = self.possible_agents.copy(), 0
        return self.views(), {}

    def step(self, actions):
        self.round += 1
        rewards = {"seller": 10 * actions["seller"], "buyer": -actions["buyer"]}
        cut = dict.fromkeys(self.agents, self.round == 3)
        self.agents = [] if self.round == 3 else self.agents
        return self.views(), rewards, dict.fromkeys(cut, False), cut, {}

    def views(self):
        mask = np.array([0, 1, 1, 1], np.int8) * (not (self.stuck and self.round == 1))
        buyer = {"purse": np.array([7, 0.5], np.float32), "round": self.round, "action_mask": mask}
        return {"seller": (self.round + 1, np.array([1, 2])), "buyer": buyer}


class Dials(gymnasium.Env):
    """One step, which pays for the two choices that it is given."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.MultiDiscrete([2, 3], start=[0, 5], dtype=np.int16)

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": (np.array([0, 1]), np.array([1, 0, 1]))}

    def step(self, action):
        assert self.action_space.contains(action)
        action[0] *= 10  # the array is the game's own
        return 0, action[:1] + action[1:], True, False, {}


class Treadmill(Corridor):
    def step(self, action):
        return super().step(0)


def native(prize=1):
    nodes = {"a": (0, ("b",), (END, -1, 1)), "b": (1, (END, prize, -prize), (END, 0, 0))}
    return GraphGame(nodes, **DUEL)


def native_env():
    return make(native(), horizon=1)


def needs_a_package():
    import a_package_that_nobody_has  # noqa: F401


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=20)
