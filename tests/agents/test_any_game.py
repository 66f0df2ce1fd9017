"""The default settings find the best move in games that declare nothing."""

import gymnasium
import numpy as np
import pytest
import small_games
from graph_game import END, GraphGame
from small_games import GraphEnv, best_moves, chosen_moves

from sparring.agents import DQNAgent, MultiAgentManager
from sparring.agents.presets import budget_seconds, preset
from sparring.games import make
from sparring.games.keys import uniform
from sparring.training import StopAfterNSteps, run


def trained(game, steps, **changes):
    env = make(game)
    chosen = preset(env.game, budget_seconds(env.game, steps=steps))
    agents = [DQNAgent(env, settings=chosen.agent, seed=s, seat=s, **changes) for s in env.seats]
    run(MultiAgentManager(agents), env.like(batch=chosen.batch), StopAfterNSteps(steps))
    return agents


def values(agent, node):
    states = agent.game.states(node)
    masks = agent.game.legal(states)
    return agent.network.values(states, masks)[masks]


@pytest.mark.slow
@pytest.mark.parametrize("factory", small_games.FACTORIES)
def test_the_best_move_is_learned_in_every_state(factory):
    graph = factory().game
    steps = 40_000 if graph.traits.players > 1 and len(graph.names) > 10 else 10_000
    assert chosen_moves(graph, trained(factory, steps)) == best_moves(graph)


@pytest.mark.slow
def test_a_move_that_the_time_limit_always_follows_is_learned_too():
    graph = GraphGame({"a": (0, (END, 3, 0), ("b", 1, 0)), "b": (1, ("a", 0, 1))})

    class SameView(GraphEnv):
        def observe(self, agent):
            return super().observe(agent) | {"observation": self.view}

    first, _ = trained(lambda: SameView(graph, limit=1), 10_000)
    assert first.compute_action({"observation": [0, 0, 0], "action_mask": [1, 1]}) == 1


@pytest.mark.parametrize(("offset", "size"), [(0, 1e-6), (1e6, 1e4)])
def test_neither_the_scale_of_rewards_nor_of_observations_matters(offset, size):
    class Scaled(GraphGame):
        def observe(self, states, seat=None):
            return offset + size * super().observe(states)

    def ending(*rewards):
        return [(END, offset + size * reward) for reward in rewards]

    game = Scaled(
        {"a": (0, ("b",), ("c",)), "b": (0, *ending(1, 3)), "c": (0, *ending(2, 0))}, players=1
    )
    (agent,) = trained(game, 2500, discount=1)
    learned = np.concatenate([values(agent, node) for node in "abc"])
    assert (learned - offset) / size == pytest.approx([3, 2, 1, 3, 2, 0], abs=0.25)


def test_a_count_in_a_box_is_learned_exactly():
    class OddOrEven(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 30, (1,))
        action_space = gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.count = self.np_random.integers(31)
            return [self.count], {}

        def step(self, action):
            return [self.count], float(action == self.count % 2), True, False, {}

    (agent,) = trained(OddOrEven, 2000)
    counts = np.arange(31)
    assert agent.compute_actions(counts[:, None]).tolist() == (counts % 2).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ["traced", "fast"])
@pytest.mark.parametrize("prioritised", [False, True])
def test_a_gamble_is_worth_its_mean_against_a_rivals_best_reply(estimator, prioritised):
    class Gamble(GraphGame):
        """The first move goes to `b` or, one time in four, pays 8."""

        def play(self, states, actions, keys):
            lucky = (states[:, 0] == 0) & (actions == 0) & (uniform(keys) < 0.25)
            return super().play(states, actions + 2 * lucky, keys)

        def legal(self, states):
            return super().legal(states) & [True, True, False, True]

    nodes = {"a": (0, ("b",), None, (END, 8, 0)), "b": (1, (END, 0, 1), (END, -20, 0))}
    first, _ = trained(
        Gamble(nodes),
        12_000,
        explorer={"start": 1, "end": 1},
        estimator=estimator,
        replay={"prioritised": prioritised},
        replay_ratio=2,
        buffer_size=4000,
    )
    assert values(first, "a") == pytest.approx([2], abs=0.3)
