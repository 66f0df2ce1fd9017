import numpy as np
import pytest

from sparring.agents import MultiAgentManager, RandomAgent
from sparring.games import make
from sparring.training import StopAfterNEpisodes, run
from sparring.training.hooks.debug_checks import DebugChecks


def play(env):
    manager = MultiAgentManager([RandomAgent(env)] * 2)
    return run(manager, env, StopAfterNEpisodes(20), DebugChecks())


def test_a_sound_game_passes():
    assert play(make("tictactoe", batch=8, horizon=7)).episodes == 20


@pytest.mark.parametrize(
    ("method", "spoil", "fault"),
    [
        ("observe", lambda seen: seen + np.nan, "observation"),
        ("legal", np.zeros_like, "mask"),
        ("play", lambda step: (step[0], step[1] + np.inf, step[2]), "reward isn't finite"),
        ("play", lambda step: (step[0], abs(step[1]), step[2]), "zero-sum"),
        ("play", lambda step: (step[0], step[1] + [1, -1], step[2]), "before the end"),
    ],
)
def test_a_broken_game_is_caught(method, spoil, fault):
    env = make("tictactoe", batch=8)
    sound = getattr(env.game, method)
    setattr(env.game, method, lambda *arguments: spoil(sound(*arguments)))
    with pytest.raises(AssertionError, match=fault):
        play(env)
