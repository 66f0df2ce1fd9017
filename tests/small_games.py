"""Small games whose best moves are known, as graphs and as PettingZoo environments."""

import numpy as np
from graph_game import END, GraphGame
from gymnasium import spaces
from pettingzoo import AECEnv


def layered(seed, movers, *, players, scale=1):
    """Three nodes a layer, rewards for anyone at any step, and one best move in each node.

    `movers(layer, place)` is the seat that moves there.
    """
    generator, nodes, worth, ahead = np.random.default_rng(seed), {}, {END: 0}, [END] * 3
    for layer in reversed(range(6)):
        names = [(layer, place) for place in range(3 if layer else 1)]
        for name in names:
            seat, totals = movers(*name), np.zeros((3, players))
            while (totals[:, seat] == totals[:, seat].max()).sum() > 1:
                rewards = generator.integers(-3, 4, (3, players))
                totals = rewards + [worth[node] + np.zeros(players) for node in ahead]
            worth[name] = totals[totals[:, seat].argmax()]
            moves = [(node, *each) for node, each in zip(ahead, scale * rewards, strict=True)]
            nodes[name] = (seat, *moves)
        ahead = names
    return GraphGame(dict(reversed(nodes.items())), players=players, longest_game=6)


THREE_SEATS = layered(0, lambda layer, place: layer % 3, players=3)
EXTRA_TURNS = layered(1, lambda layer, place: (layer // 2 + place) % 2, players=2, scale=1000)
ALONE = layered(2, lambda layer, place: 0, players=1, scale=0.001)
# Going round for ever beats cashing in, though no game lasts long enough to show it.
TIME_LIMIT = GraphGame(
    {
        "a": (0, (END, 10, 0), ("b", 1, 0)),
        "b": (1, ("c", 0, 1), (END, 0, 10)),
        "c": (0, ("d", 1, 0), (END, 10, 0)),
        "d": (1, (END, 0, 10), ("a", 0, 1)),
    }
)
# Trust pays only if the second seat never blunders.
TRUST = GraphGame(
    {
        "offer": (0, (END, 2, 2), ("trusted",), ("bullied",)),
        "trusted": (1, (END, -30, 3), ("repaid",), ("robbed",)),
        "bullied": (1, (END, 9, 0), (END, 0, 1)),
        "repaid": (0, (END, 3, 0), (END, 4, 5)),
        "robbed": (0, (END, -2, 9), (END, -1, -1)),
    }
)


def best_moves(game, discount=0.99):
    """Each node's best move when every seat plays for its own return, by value iteration."""
    nodes = np.arange(len(game.names) - 1)
    worth = np.zeros((len(game.names), game.traits.players))
    for _ in range(1000):
        totals = (game.rewards + discount * worth[game.following])[nodes]
        own = np.where(game.masks[nodes], totals[nodes, :, game.movers[nodes]], -np.inf)
        worth[nodes] = totals[nodes, own.argmax(axis=1)]
    return own.argmax(axis=1).tolist()


def chosen_moves(game, agents):
    """What each node's seat plays there, of `agents` that trained on either form of `game`."""
    views = game.observe(np.arange(len(game.names) - 1)[:, None])
    return [
        agents[seat].compute_action({"observation": view, "action_mask": mask[:-1]})
        for view, mask, seat in zip(views, game.masks, game.movers, strict=False)
    ]


class GraphEnv(AECEnv):
    """It declares no traits. With `reuse`, every observation is the same array."""

    def __init__(self, game, *, limit=None, reuse=False):
        self.game, self.limit, self.reuse = game, limit, reuse
        self.metadata = {"name": "graph"}
        self.possible_agents = list(game.seat_names)
        self.view = np.zeros(len(game.names), np.float32)
        self.actions = spaces.Discrete(game.noop())
        self.observations = spaces.Dict(
            observation=spaces.Box(0, 1, self.view.shape),
            action_mask=spaces.Box(0, 1, (game.noop(),), np.int8),
        )

    def observation_space(self, agent):
        return self.observations

    def action_space(self, agent):
        return self.actions

    def reset(self, seed=None, options=None):
        self.agents, self.node, self.moves = self.possible_agents[:], 0, 0
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        self.agent_selection = self.agents[self.game.movers[0]]

    def observe(self, agent):
        view = self.view if self.reuse else self.view.copy()
        view[:], view[self.node] = 0, 1
        mask = self.game.masks[self.node, :-1] & (agent == self.agent_selection)
        return {"observation": view, "action_mask": mask.astype(np.int8)}

    def step(self, action):
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            return self._was_dead_step(action)
        rewards = self.game.rewards[self.node, action].tolist()
        self.node, self.moves = self.game.following[self.node, action], self.moves + 1
        ended = self.game.names[self.node] == END
        self._cumulative_rewards[self.agent_selection] = 0
        self.rewards = dict(zip(self.agents, rewards, strict=True))
        self.terminations = dict.fromkeys(self.agents, ended)
        self.truncations = dict.fromkeys(self.agents, not ended and self.moves == self.limit)
        self.agent_selection = self.agents[self.game.movers[self.node]]
        return self._accumulate_rewards()


def three_seats():
    return GraphEnv(THREE_SEATS)


def extra_turns():
    return GraphEnv(EXTRA_TURNS)


def time_limit():
    return GraphEnv(TIME_LIMIT, limit=6)


def reused_array():
    return GraphEnv(ALONE, reuse=True)


def general_sum():
    return GraphEnv(TRUST)


FACTORIES = [three_seats, extra_turns, time_limit, reused_array, general_sum]
