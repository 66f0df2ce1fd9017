"""The default agent against plain minimax, in every position."""

import numpy as np
import pytest

from sparring.agents import DQNAgent, MultiAgentManager
from sparring.agents.presets import budget_seconds, preset
from sparring.games import make, make_game
from sparring.training import StopAfterNSteps, run


def tictactoe_answers():
    """Every unfinished position, and the result of each of its moves by plain minimax."""
    game, answers = make_game("tictactoe"), {}

    def worth(state):
        if state not in answers:
            states = np.array([state], np.uint64)
            actions = np.flatnonzero(game.legal(states)[0])
            after, rewards, ended = game.play(states.repeat(len(actions), axis=0), actions)
            answers[state] = results = np.full(game.action_count(), -np.inf)
            results[actions] = [
                reward.max() if over else -worth(tuple(child))
                for child, reward, over in zip(after, rewards, ended, strict=True)
            ]
        return answers[state].max()

    worth((0, 0))
    return game.observe(np.array(list(answers), np.uint64)), np.array(list(answers.values()))


def wrong_tictactoe_moves(steps):
    game = make_game("tictactoe")
    chosen = preset(game, budget_seconds(game, steps=steps))
    agent = DQNAgent(game, settings=chosen.agent)
    manager = MultiAgentManager([agent, DQNAgent(game, share=agent, seed=1)])
    run(manager, make(game, batch=chosen.batch), StopAfterNSteps(steps))
    boards, results = tictactoe_answers()
    assert len(boards) == 4520
    played = results[np.arange(len(boards)), agent.compute_actions(boards)]
    return (played < results.max(axis=1)).sum()


def test_a_moment_of_tictactoe_leaves_few_wrong_moves():
    assert wrong_tictactoe_moves(1) > 1000 > 200 > wrong_tictactoe_moves(20_000)


@pytest.mark.slow
def test_tictactoe_is_learned_in_every_position():
    assert wrong_tictactoe_moves(40_000) == 0
