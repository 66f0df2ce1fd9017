"""What DQN agents learn, against values that can be worked out on paper."""

import numpy as np
import pytest
import torch
from graph_game import DUEL, END, GraphGame
from torch import nn

from sparring.agents import DQNAgent, MultiAgentManager, RandomAgent, Turns
from sparring.games import make
from sparring.training import StopAfterNSteps, run

FAST = {
    "fast": {"estimator": "fast"},
    "fast, no look-ahead": {"estimator": "fast", "fast": {"look_ahead": False}},
}
TEXTBOOK = {
    "double": {"estimator": "textbook", "textbook": {"target_every": 5}},
    "single": {"estimator": "textbook", "textbook": {"target_every": 5, "double": False}},
}
TRACED = {"traced": {"estimator": "traced"}}
N_STEPS = {"three steps": {"estimator": "textbook", "textbook": {"target_every": 5, "steps": 3}}}
ESTIMATORS = FAST | TRACED | TEXTBOOK | N_STEPS

# Seat 0 wins by way of an extra turn, and loses if it gives seat 1 one.
EXTRA_TURNS = {
    "a": (0, ("b",), ("c",), (END,)),
    "b": (0, (END, -1, 1), None, (END, 1, -1)),
    "c": (1, (END, 1, -1), ("d",)),
    "d": (1, None, (END, -1, 1), (END,)),
}


class Table(nn.Module):
    """A number for each node and action. `illegal` is what it claims for illegal actions."""

    def __init__(self, game, *, dueling=False, illegal=0.0):
        super().__init__()
        self.dueling, self.illegal, self.masks = dueling, illegal, torch.from_numpy(game.masks)
        self.values = nn.Parameter(torch.zeros(len(game.masks), 1))
        self.advantages = nn.Parameter(torch.zeros(game.masks.shape))

    def forward(self, observations):
        nodes = observations.argmax(1)
        advantages = torch.where(self.masks, self.advantages, self.illegal)[nodes]
        return (self.values[nodes], advantages) if self.dueling else advantages


def learner(game, estimator, *, table=None, **changes):
    """An agent that tries every move."""
    settings = {
        "explorer": {"start": 1, "end": 1},
        "discount": 1,
        "learning_rate": 0.08,
        "batch_size": 64,
        "replay_ratio": 2,
        "buffer_size": 200,
        "warm_up": 10,
    }
    network = table or Table(game)
    return DQNAgent(game, network=network, **settings | ESTIMATORS[estimator] | changes)


def train(game, *agents, steps=5000, **options):
    env = make(game, batch=32, **options)
    run(MultiAgentManager(agents), env, StopAfterNSteps(steps))


def values(agent, *nodes):
    """The values of the legal moves at `nodes`, one after another."""
    states = agent.game.states(*nodes)
    masks, keys = agent.game.legal(states), np.zeros(len(nodes), np.uint64)
    seat = agent.game.mover(states)[0]
    return agent.act(Turns(seat=seat, states=states, masks=masks, keys=keys)).values[masks].tolist()


def about(*expected):
    return pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_rewards_are_discounted_by_the_moves_before_them(estimator):
    nodes = {
        "a": (0, ("b", 0.25)),
        "b": (0, ("c", -1)),
        "c": (0, ("d", 0)),
        "d": (0, (END, 2)),
    }
    game = GraphGame(nodes, players=1)
    agent = learner(game, estimator, discount=0.5)
    train(game, agent)
    assert values(agent, *nodes) == about(0, -0.5, 1, 2)


@pytest.mark.parametrize("estimator", FAST | TRACED | TEXTBOOK)
def test_values_are_those_of_the_best_legal_move_and_not_of_exploration(estimator):
    nodes = {"a": (0, ("b",), (END, -0.75)), "b": (0, (END, -1.5), None, (END, -0.5))}
    game = GraphGame(nodes, players=1)
    agent = learner(game, estimator)
    train(game, agent)
    assert values(agent, *nodes) == about(-0.5, -0.75, -1.5, -0.5)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(("after", "worth"), [("a", 1), (END, 0.5)], ids=["truncated", "ended"])
def test_a_time_limit_bootstraps_and_an_ending_doesnt(estimator, after, worth):
    game = GraphGame({"a": (0, (after, 0.5))}, players=1)
    agent = learner(game, estimator, discount=0.5)
    train(game, agent, horizon=1, steps=3000)
    assert values(agent, "a") == about(worth)


@pytest.mark.parametrize("estimator", ["fast", "double"])
def test_a_time_limit_is_no_ending_for_the_seat_that_waits_either(estimator):
    game = GraphGame({"a": (0, ("b", 0.5, 0)), "b": (1, ("a", 0, -0.25))})
    agent = learner(game, estimator, discount=0.5)
    train(game, agent, agent, horizon=2)
    assert values(agent, "a") + values(agent, "b") == about(1, -0.5)


@pytest.mark.parametrize("estimator", ["fast", "double"])
def test_three_seats_with_extra_turns_each_learn_their_own_rewards(estimator):
    nodes = {
        "a": (0, ("b",), (END, 0.25, 0, 0)),
        "b": (0, (END, -1, 0, 0), ("c", 0.25, 0, 0)),
        "c": (1, ("d", 0.25, 0.5, 0)),
        "d": (2, ("e", 0, -1, 0.25), ("e", 0, -1, -0.25)),
        "e": (1, (END, 0.5, 0.25, -0.5), (END, 0.5, -0.5, -0.5)),
    }
    game = GraphGame(nodes, players=3, information="perfect")
    agents = [learner(game, estimator, batch_size=16, replay_ratio=3) for _ in game.seats]
    train(game, *agents)
    assert values(agents[0], "a", "b") == about(1, 0.25, -1, 1)
    assert values(agents[1], "c", "e") == about(-0.25, 0.25, -0.5)
    assert values(agents[2], "d") == about(-0.25, -0.75)


@pytest.mark.parametrize("estimator", FAST)
@pytest.mark.parametrize("networks", ["one each", "one shared", "one agent"])
def test_in_a_duel_values_change_sign_only_with_the_seat(estimator, networks):
    game = GraphGame(EXTRA_TURNS, **DUEL)
    first = learner(game, estimator, batch_size=32)
    second = {
        "one each": lambda: learner(game, estimator, batch_size=16),
        "one shared": lambda: DQNAgent(game, share=first, seed=1),
        "one agent": lambda: first,
    }[networks]()
    train(game, first, second)
    assert values(first, "a", "b") == about(1, -1, 0, -1, 1)
    assert values(second, "c", "d") == about(-1, 1, 1, 0)


def test_before_an_extra_turn_a_move_is_worth_the_seats_own_best_and_not_the_rivals():
    nodes = {
        "a": (0, ("b",)),
        "b": (0, ("c",), ("d",)),
        "c": (1, (END, -1, 1)),
        "d": (1, (END, 1, -1)),
    }
    game = GraphGame(nodes, **DUEL)
    agent = learner(game, "fast, no look-ahead")
    train(game, agent, agent, steps=3000)
    assert values(agent, "a", "b") == about(1, -1, 1)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_against_another_kind_of_agent_the_loser_hears_of_its_loss(estimator):
    nodes = {
        "a": (0, ("b",), ("c",), ("d",)),
        "b": (1, (END, -1, 1)),
        "c": (1, (END, 0, 0)),
        "d": (1, ("e",)),
        "e": (0, (END, 1, -1)),
    }
    game = GraphGame(nodes, **DUEL)
    agent = learner(game, estimator, batch_size=32)
    train(game, agent, RandomAgent(game))
    assert values(agent, "a", "e") == about(-1, 0, 1, 1)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("dueling", [False, True])
def test_an_illegal_actions_value_influences_nothing(estimator, dueling):
    game, learned = GraphGame(EXTRA_TURNS, **DUEL), []
    for illegal in 0.0, 1e6, -np.inf, np.nan:
        table = Table(game, dueling=dueling, illegal=illegal)
        agent = learner(game, estimator, table=table, explorer={"start": 0.5, "end": 0.5})
        train(game, agent, agent, steps=300)
        assert np.isfinite(agent.metrics()["loss"])
        learned.append(values(agent, "a", "b") + values(agent, "c", "d"))
    assert any(learned[0])
    assert learned == [learned[0]] * 4


def test_the_dueling_mean_is_over_legal_actions():
    game = GraphGame(EXTRA_TURNS, **DUEL)
    table = Table(game, dueling=True, illegal=100.0)
    table.values.data[:] = 0.5
    table.advantages.data[:] = torch.tensor([1, 2, 6, 0])
    assert values(DQNAgent(game, network=table), "a", "b") == about(-1.5, -0.5, 3.5, -2, 3)


@pytest.mark.parametrize(("double", "target"), [(False, 0.5), (True, -0.5)])
def test_targets_come_from_the_target_network_and_double_q_picks_online(double, target):
    game = GraphGame({"a": (0, ("b",)), "b": (0, (END, -1), (END, 1))}, players=1)
    table = Table(game)
    table.advantages.data[1, :2] = torch.tensor([0.5, -0.5])  # wrong, and never copied over
    agent = learner(game, "double", table=table, textbook={"double": double, "target_every": 10**6})
    train(game, agent)
    assert values(agent, "a", "b") == about(target, -1, 1)


def test_the_textbook_loss_is_hubers():
    game = GraphGame({"a": (0, (END, 10))}, players=1)
    agent = learner(game, "double", learning_rate=1e-9)
    train(game, agent, steps=100)
    assert agent.metrics()["loss"] == pytest.approx(9.5)
