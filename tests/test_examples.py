import re
import runpy
from pathlib import Path

import pytest

from sparring.agents import DQNAgent, MultiAgentManager, load, save
from sparring.games import aec_env, make
from sparring.training import MultiAgentHook, StopAfterNEpisodes, TotalRewardPerEpisode, run

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.slow
def test_the_textbook_set_up_ends_better_than_it_began(capsys):
    # At Connect-4 it needs minutes to gain more than the noise.
    runpy.run_path(EXAMPLES / "textbook.py")["main"]("tictactoe", episodes=600)
    before, after = map(float, re.findall(r"([\d.]+)% against random", capsys.readouterr().out))
    assert after > before + 10


@pytest.mark.slow
def test_train_save_load_and_ask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    view, observations = aec_env("connect4"), []
    view.reset()
    for action in 3, 3, 2, 4, 0, 6:
        if view.agent_selection == "player_0":
            observations.append(view.last()[0])
        view.step(action)
    observation = observations[-1]

    env = make("connect4")
    manager = MultiAgentManager([DQNAgent(env, seed=s) for s in env.seats])
    returns = MultiAgentHook({s: TotalRewardPerEpisode() for s in env.seats})
    run(manager, env, StopAfterNEpisodes(1000), returns)
    save(manager, "runs/my-run")

    agent = load("runs/my-run", seat=0)
    action = agent.compute_action(observation, explore=False)
    actions = agent.compute_actions(observations, explore=False)

    assert action == actions[-1]
    assert actions.tolist() == manager.agents[0].compute_actions(observations).tolist()
    assert len(returns[0].values) == 1000
    assert returns[0].values == [-value for value in returns[1].values]
    assert {-1, 1} <= set(returns[0].values)
