"""An unrolled network gives what torch gives, from the weights that it has now."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn

from sparring.agents import DQNAgent, tape, unrolling
from sparring.agents.descent import Descent, Update
from sparring.agents.unrolling import Unrolled
from sparring.games import make, make_game
from sparring.games.keys import choose

PLAIN = {"features": False, "hidden": (24, 24)}
NETWORKS = {
    "lines": (make_game("connect4", rows=4, columns=5), {"hidden": (24, 24, 16)}),
    "lines without gravity": (make_game("tictactoe"), {}),
    "plain, in several products": (make_game("connect4"), PLAIN | {"hidden": (128, 8)}),
    "moves": (make_game("kalah"), {"hidden": (8,)}),
    "filters": (make_game("connect4"), PLAIN | {"filters": 3, "reach": 1}),
    "normalised": (make_game("random-walk"), PLAIN | {"normalise": True}),
}


def positions(game, count):
    env, found = make(game, batch=8), []
    while not env.done.all():
        found.append(env.states()[~env.done])
        env.step(choose(env.masks(), env.keys()))
    states = np.random.default_rng(0).choice(np.concatenate(found), count)
    return game.observe(states), game.legal(states)


def agent_with(name, **changes):
    """With weights that are far from their tidy first values."""
    game, network = NETWORKS[name]
    agent, generator = DQNAgent(game, network=network, **changes), np.random.default_rng(0)
    state = agent.network.get_state()
    agent.network.set_state(
        {key: it + generator.normal(0, 0.1, it.shape) for key, it in state.items()}
    )
    return agent


def by_torch(network, *inputs):
    return network(*map(torch.from_numpy, inputs)).detach().numpy()


@pytest.mark.parametrize("name", NETWORKS)
def test_each_built_in_network_unrolls_to_torchs_values(name):
    network, unrolled = agent_with(name).network, Unrolled()
    for count in 1, 3, 41:
        inputs = positions(network.game, count)
        expected = by_torch(network, *inputs)
        np.testing.assert_allclose(unrolled(network, *inputs), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("estimator", "count"), [("fast", 1), ("textbook", 41)])
@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "normalised"])
def test_an_update_has_autograds_gradients_and_figures(monkeypatch, name, estimator, count):
    agent = agent_with(name, estimator=estimator)
    observations, masks = positions(agent.game, count)
    targets, weights = np.random.default_rng(1).random((2, *masks.shape), np.float32)
    update = Update(observations, masks, 4 * targets - 2, weights * masks, 0.01, 0, np.zeros(0))

    def made():
        descent = Descent(agent.network.copy(), agent.learner.estimator.loss, 0.1)
        found = descent.step(update)
        by_autograd = all(each.grad is not None for each in descent.network.parameters())
        return by_autograd, [*found.values(), *(it[0] for it in descent.get_state().values())]

    first, ours = made()
    monkeypatch.setattr(unrolling, "MOST_ROWS", 0)
    second, torchs = made()
    assert (first, second) == (False, True)
    for one, other in zip(ours, torchs, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-6)


def scaled(network):
    for each in network.parameters():
        each.data.mul_(2)
    return network


def rebound(network):
    for each in network.parameters():
        each.data = 2 * each.data
    return network


def assigned(network):
    network.load_state_dict({key: 2 * it for key, it in network.state_dict().items()}, assign=True)
    return network


def with_norm(layer):
    def change(network):
        network.module.trunk.norm = layer
        return network

    return change


def hooked(network):
    network.module.trunk.first.register_forward_hook(lambda layer, inputs, output: 2 * output)
    return network


@pytest.mark.parametrize(
    "change",
    [
        scaled,
        rebound,
        assigned,
        hooked,
        with_norm(nn.Identity()),
        with_norm(nn.LayerNorm(8, elementwise_affine=False)),
        lambda network: scaled(network.share_memory()),
        lambda network: scaled(deepcopy(network)),
        lambda network: scaled(pickle.loads(pickle.dumps(network))),
    ],
)
def test_it_never_answers_from_old_weights(change):
    network = agent_with("plain, in several products").network
    states = network.game.position([3, 3, 2])[None]
    masks = network.game.legal(states)
    before, network = network.values(states, masks)[masks], change(network)
    expected = by_torch(network, network.game.observe(states), masks)[masks]
    assert before != pytest.approx(expected, abs=1e-3)
    assert network.values(states, masks)[masks] == pytest.approx(expected, abs=1e-5)


class Rounding(nn.Linear):
    """A tape takes casts for no change."""

    def forward(self, inputs):
        return super().forward(inputs).long().float()


def test_a_hook_sees_each_question_once_and_the_kernel_returns_after_it():
    network, unrolled, seen = agent_with("moves").network, Unrolled(), []
    inputs = positions(network.game, 1)
    with network.module.register_forward_pre_hook(lambda _, given: seen.append(given)):
        assert unrolled(network, *inputs) is None
        network.values(network.game.encode(inputs[0]), inputs[1])
    assert len(seen) == 1
    assert unrolled(network, *inputs) is not None


def test_training_is_the_same_after_the_weights_are_made_contiguous():
    def trained(for_unrolling):
        agent = agent_with("moves")
        observations, masks = positions(agent.game, 8)
        ones = masks.astype(np.float32)
        descent = Descent(agent.network, agent.learner.estimator.loss, weight_decay=0)
        for _ in range(2):
            descent.step(Update(observations, masks, ones, ones, rate=0.01, seed=0))
            unrolling.lay_out(agent.network, for_unrolling=for_unrolling)
        return descent.get_state()["module.trunk.last.weight"][0]

    np.testing.assert_allclose(trained(False), trained(True), atol=1e-5)


@pytest.mark.parametrize(
    ("module", "laid_out"),
    [
        (nn.Sequential(nn.Linear(3, 2), nn.GELU()), True),
        (nn.Linear(3, 2).half(), True),
        (nn.Linear(3, tape.MOST_CELLS), True),
        (nn.Linear(3, 2), False),
        (Rounding(3, 2), True),
    ],
)
def test_what_cant_be_unrolled_is_left_to_torch(module, laid_out):
    unrolling.lay_out(module, for_unrolling=laid_out)
    assert Unrolled()(module, np.ones((1, 3), np.float32)) is None


@pytest.mark.parametrize("count", [41, 100], ids=["unrolled", "by torch"])
@pytest.mark.parametrize("name", ["lines", "filters"])
def test_each_weight_takes_adamws_first_step(name, count):
    agent = agent_with(name)
    observations, masks = positions(agent.game, count)
    before, ones = deepcopy(agent.network.get_state()), masks.astype(np.float32)
    descent = Descent(agent.network, agent.learner.estimator.loss, weight_decay=0.5)
    descent.step(Update(observations, masks, ones, ones, rate=0.1, seed=0))
    for key, after in agent.network.get_state().items():
        gradient = 10 * descent.get_state()[f"module.{key}"][0]
        expected = 0.95 * before[key] - 0.1 * gradient / (abs(gradient) + 1e-8)
        np.testing.assert_allclose(after, expected, atol=1e-5)


def test_nan_in_the_weights_reaches_the_values():
    network = agent_with("plain, in several products").network
    unrolled, inputs = Unrolled(), positions(network.game, 1)
    assert np.isfinite(unrolled(network, *inputs)).all()
    network.module.trunk.first.bias.data[0] = torch.nan
    assert np.isnan(unrolled(network, *inputs)).all()
