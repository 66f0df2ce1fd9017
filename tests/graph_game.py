"""Tiny games drawn as graphs, so that a test can state every reward and turn."""

import numpy as np

from sparring.games.game import Rules, Traits

END = "end"
DUEL = {"zero_sum": True, "information": "perfect", "rewards": "at the end"}


class GraphGame(Rules):
    """`nodes` maps a name to its seat and moves, and play starts at the first.

    A move is the next node's name followed by each seat's reward, or None where it is illegal.
    """

    name = "graph"
    state_shape = (1,)
    state_dtype = np.int64

    def __init__(self, nodes, *, players=2, longest_game=20, **traits):
        self.traits = Traits(players=players, turn_order="sequential", chance=False, **traits)
        self.seat_names = tuple(map(str, range(players)))
        self.longest_game = longest_game
        self.names = [*nodes, END]
        shape = (len(self.names), 1 + max(len(moves) for _, *moves in nodes.values()))
        self.movers = np.array([seat for seat, *_ in nodes.values()] + [0])
        self.masks = np.zeros(shape, bool)
        self.masks[-1, -1] = True
        self.following = np.indices(shape)[0]
        self.rewards = np.zeros((*shape, players), np.float32)
        for node, (_, *moves) in enumerate(nodes.values()):
            for action, move in enumerate(moves):
                if move:
                    self.masks[node, action] = True
                    self.following[node, action] = self.names.index(move[0])
                    self.rewards[node, action] = move[1:] or 0

    def states(self, *names):
        return np.array([[self.names.index(name)] for name in names])

    def named(self, states):
        return [self.names[node] for node in states[:, 0]]

    def action_count(self, seat=0):
        return self.masks.shape[1]

    def observation_shape(self, seat=0):
        return (len(self.names),)

    def observe(self, states, seat=None):
        return np.eye(len(self.names), dtype=np.float32)[states[:, 0]]

    def start(self, keys):
        return np.zeros((len(keys), 1), np.int64)

    def mover(self, states):
        return self.movers[states[:, 0]]

    def legal(self, states):
        return self.masks[states[:, 0]]

    def play(self, states, actions, keys):
        moves = states[:, 0], actions
        after = self.following[moves]
        ended = (after == len(self.names) - 1) & self.masks[moves] & (after != states[:, 0])
        return after[:, None], self.rewards[moves], ended

    def render(self, state):
        return self.names[state[0]]


def random_game(seed, *, players, nodes=8):
    """Any turn order, rewards for anyone at any step, and games of many lengths."""
    generator = np.random.default_rng(seed)
    names = [*range(nodes), END]

    def move(node):
        rewards = generator.integers(-3, 4, players) * (generator.random(players) < 0.6)
        return (names[min(nodes, node + generator.integers(1, 4))], *rewards)

    graph = {
        node: (generator.integers(players), *(move(node) for _ in range(generator.integers(1, 4))))
        for node in range(nodes)
    }
    return GraphGame(graph, players=players)
