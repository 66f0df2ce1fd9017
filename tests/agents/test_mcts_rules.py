"""MCTS in native games that aren't k in a row."""

from functools import cache

import numpy as np
import pytest
from graph_game import DUEL, END, GraphGame, random_game

from sparring.agents import MCTSAgent, mcts_rules
from sparring.games import InputError, Traits, make_game
from sparring.games.keys import below, choose, episode_keys, fold


def keys_for(states):
    return episode_keys(0, np.arange(len(states)))


def answer(game, states, simulations):
    agent = MCTSAgent(game, simulations)
    return agent.answer(states, game.legal(states), game.mover(states), keys_for(states))


def test_wins_are_proved_through_an_extra_turn():
    nodes = {
        "root": (0, ("again",), ("theirs",), (END, 0, 0)),
        "again": (0, (END, -1, 1), (END, -1, 1), (END, 1, -1)),
        "theirs": (1, (END, 1, -1), (END, 1, -1), (END, -1, 1)),
    }
    game = GraphGame(nodes, unit_returns=True, **DUEL)
    states = game.states("root").repeat(20, axis=0)
    found = MCTSAgent(game, 100).search(states, keys_for(states))
    assert (found["proof"][:, 0] == 1).all()
    assert set(found["proof"][:, 1]) <= {0, -1}
    assert found["visits"].sum(axis=1).max() < 100


@pytest.mark.parametrize("scale", [0.001, 1000])
def test_each_of_three_seats_seeks_its_own_rewards_at_any_scale(scale):
    nodes = {
        "a": (0, (END, 2, 0, 0), ("b", 1, 0, 0), ("c", -1, 0, 0)),
        "b": (1, (END, 9, 0, 0), (END, 0, 1, 0)),
        "c": (2, (END, 0, 0, 1), (END, 6, 0, 4)),
    }
    game = GraphGame(nodes, players=3, information="perfect")
    game.rewards *= scale
    assert answer(game, game.states("a", "b", "c"), 300).tolist() == [2, 1, 1]


class Guess(GraphGame):
    """Take 0.3, or see a coin and then name it for 1. Or name it unseen, which is worth 0."""

    def __init__(self):
        nodes = {
            "start": (0, (END, 0.3), ("heads",)),
            "heads": (0, (END, 1), (END, -1)),
            "tails": (0, (END, -1), (END, 1)),
            "unseen": (0, (END, 0.3), (END, 1)),
        }
        super().__init__(nodes, players=1)
        self.traits = Traits(players=1, information="perfect", chance=True, unit_returns=True)

    def play(self, states, actions, keys):
        after, rewards, ended = super().play(states, actions, keys)
        tails = np.array([below(key, 2) for key in keys], bool)
        after[(after[:, 0] == 1) & tails] = 2
        rewards[(states[:, 0] == 3) & (actions == 1) & tails] = -1
        return after, rewards, ended


def test_it_answers_chance_and_cannot_foresee_it():
    game = Guess()
    assert answer(game, game.states("start", "unseen").repeat(5, 0), 300).tolist() == (
        [1] * 5 + [0] * 5
    )


def test_othello_endings_are_played_perfectly():
    game, keys = make_game("othello"), episode_keys(1, np.arange(30))
    states = game.start(keys)
    for move in range(27):
        states, _, _ = game.play(states, choose(game.legal(states), fold(keys, move)), keys)
    states = states[~game.legal(states)[:, -1]]

    @cache
    def results(state):
        actions = np.flatnonzero(game.legal(np.array([state], np.uint64)))
        after, rewards, ended = game.play(
            np.array([state] * len(actions), np.uint64), actions, keys
        )
        return {
            action: reward[state[2]] if over else -max(results(tuple(child)).values())
            for action, child, reward, over in zip(
                actions, after.tolist(), rewards, ended, strict=True
            )
        }

    for state, action in zip(states.tolist(), answer(game, states, 1000), strict=True):
        assert results(tuple(state))[action] == max(results(tuple(state)).values())


def test_a_search_depends_on_no_other_position_of_the_batch(monkeypatch):
    game = random_game(3, players=3)
    game.traits = Traits(players=3, turn_order="sequential", information="perfect")
    states = game.states(*range(8))
    together = MCTSAgent(game, 20).search(states, keys_for(states))
    monkeypatch.setattr(mcts_rules, "NODES_AT_ONCE", 1)
    alone = MCTSAgent(game, 20).search(states, keys_for(states))
    assert together["visits"].any()
    assert together.tobytes() == alone.tobytes()


def test_hidden_information_is_refused():
    with pytest.raises(InputError, match="would see what graph hides"):
        MCTSAgent(GraphGame({"a": (0, (END,))}), 10)
