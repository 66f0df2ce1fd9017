from contextlib import nullcontext

import numpy as np
import pytest
import torch

from sparring.agents import DQNAgent, MultiAgentManager, devices, load, save
from sparring.agents.descent import Descent, Update
from sparring.games import InputError, make, make_game
from sparring.training import StopAfterNSteps, grade, run


@pytest.mark.parametrize("device", ["cuda:99", "nonsense", "meta"])
def test_a_device_that_is_not_there_is_named(device):
    with pytest.raises(InputError, match=f"device '{device}' can't be used"):
        DQNAgent(make_game("tictactoe"), device=device)


@pytest.mark.parametrize(("gpu_seconds", "chosen"), [(0.1, "cuda"), (0.9, "cpu"), (5, "cpu")])
def test_auto_takes_a_gpu_only_if_it_is_clearly_faster(monkeypatch, gpu_seconds, chosen):
    asked, seconds = [], {"cuda": gpu_seconds, "cpu": 1}
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_pass_seconds", lambda _, device, batch: seconds[device])
    monkeypatch.setattr(devices, "checked", lambda device: asked.append(device) or "cpu")
    DQNAgent(make_game("tictactoe"), device="auto")
    assert asked == [chosen]


def test_the_trial_of_a_device_leaves_the_network_alone(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "checked", lambda device: "cpu")
    tried, plain = (DQNAgent(make_game("tictactoe"), device=it).network for it in ("auto", "cpu"))
    np.testing.assert_equal(tried.get_state(), plain.get_state())
    assert all(parameter.grad is None for parameter in tried.parameters())


@pytest.mark.slow  # the meta device takes seconds to import
def test_an_update_stays_on_its_device_and_never_waits_for_it(monkeypatch):
    # Tensors on the meta device have no data: reading one, or mixing in a CPU tensor, raises.
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    env = make("connect4", batch=8)
    agent = DQNAgent(env)
    agent.network.move_to("meta")
    ones = np.ones(env.masks().shape, np.float32)
    update = Update(env.observe(), env.masks(), ones, ones, rate=0.1, seed=0)
    found = Descent(agent.network, agent.learner.estimator.loss, 0.1).step(update)
    assert found["loss"].is_meta


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_an_agent_learns_on_a_gpu_and_loads_on_the_cpu(tmp_path):
    env = make("tictactoe", batch=128)
    first = DQNAgent(env, device="cuda", background=True)
    manager = MultiAgentManager([first, DQNAgent(env, seed=1, share=first)])
    run(manager, env, StopAfterNSteps(20_000))
    save(manager, tmp_path / "run")
    assert grade(load(tmp_path / "run")).accuracy > 0.95
