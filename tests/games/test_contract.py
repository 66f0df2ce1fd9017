from dataclasses import replace

import numpy as np
import pytest
from outside_games import Corridor, Market, Script, native

from sparring.games import Symmetry, check, make_game


def faults(game, episodes=12, **options):
    found = check(make_game(game, **options), episodes=episodes, seconds=600)
    return [(fault.part, fault.message) for fault in found.faults]


@pytest.mark.parametrize(
    "game",
    [
        "connect4",
        "random-walk",
        "gymnasium:CartPole-v1",
        "gymnasium:Blackjack-v1",
        "pettingzoo:classic/tictactoe-v3",
        "pettingzoo:classic/rps-v2",
        Corridor,
        Market,
        native,
    ],
)
def test_good_games_pass(game):
    assert faults(game, episodes=2) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "options", "episodes"),
    [
        ("othello", {"size": 4}, 10),
        ("tictactoe", {}, 30),
        ("pettingzoo:classic/connect_four-v3", {}, 10),
        ("pettingzoo:classic/go-v6", {"board_size": 4}, 3),
        ("pettingzoo:classic/chess-v6", {}, 1),
        ("pettingzoo:classic/leduc_holdem-v4", {}, 30),
        ("pettingzoo:classic/texas_holdem-v4", {"num_players": 3}, 10),
        ("pettingzoo:classic/texas_holdem_no_limit-v6", {}, 10),
    ],
)
def test_the_declared_traits_and_symmetries_are_true(game, options, episodes):
    assert faults(game, episodes, **options) == []


@pytest.mark.parametrize(
    ("fault", "part", "words"),
    [
        ("empty", "masks", "is empty"),
        ("short", "masks", "it has 1 entries, and there are 3 actions"),
        ("raises", "moves", "legal move 0 of player_0 raises KeyError: 'no way back'"),
        ("out of bounds", "observations", "it holds 99, not float32 from 0 to 4"),
        ("shape", "observations", "an array of shape (2,), not numbers of shape (1,)"),
        ("global chance", "seeds", "don't reproduce"),
        ("nan", "rewards", "isn't finite"),
        ("old step", "moves", "`step` must return (observation, reward, terminated, truncated,"),
    ],
)
def test_each_planted_fault_is_named(fault, part, words):
    ((found, message),) = faults(Corridor, fault=fault)
    assert found == part
    assert words in message


def test_an_empty_mask_among_simultaneous_moves_is_named():
    assert faults(Market, 1, stuck=True) == [
        ("masks", "The mask of buyer is empty. Give it a pass.")
    ]


@pytest.mark.parametrize("reward", [0, 1])
def test_a_game_that_never_pays_gets_a_note(reward):
    found = check(lambda: Script([(0, [reward], [0], [])]), episodes=1)
    assert any("paid a reward" in note for note in found.notes) == (not reward)


def test_copies_that_share_their_state_are_named():
    class Shared(Corridor):
        cell = property(lambda _: cells[0], lambda _, cell: cells.__setitem__(0, cell))

        def step(self, action):
            return super().step(max(action, -self.cell) if self.cell < self.length else 0)

    cells = [0]
    assert "share no state" in faults(Shared, 3)[0][1]


UNFAIR = [(0, [2, 0], [], []), (0, [0, -1], [0, 1], [])]


@pytest.mark.parametrize(
    ("game", "options", "trait", "value"),
    [
        (Script, {"turns": UNFAIR}, "zero_sum", True),
        (Script, {"turns": UNFAIR}, "unit_returns", True),
        (Script, {"turns": UNFAIR}, "rewards", "at the end"),
        (Script, {"turns": UNFAIR}, "turn_order", "alternating"),
        (Market, {}, "turn_order", "sequential"),
        (Corridor, {}, "chance", False),
    ],
)
def test_each_false_trait_is_named(game, options, trait, value):
    ((part, message),) = faults(game, 6, traits={trait: value}, **options)
    assert part == "traits"
    assert f"trait {trait} is" in message


def test_information_that_is_not_perfect_is_named():
    class Blind(Corridor):
        def view(self):
            return np.zeros(1), super().view()[1]

    assert "trait information" in faults(Blind, 6, traits={"information": "perfect"})[0][1]


def in_place(game):
    def play(states, actions, keys):
        states[:], rewards, ended = type(game).play(game, states, actions, keys)
        return states, rewards, ended

    return play


def rolled(game):
    entries, actions = game.symmetries[0]
    return [Symmetry(entries, np.append(np.roll(actions[:-1], 1), actions[-1]))]


@pytest.mark.parametrize(
    ("name", "spoiled", "words"),
    [
        ("proven", lambda it: lambda s: -type(it).proven(it, s), "`proven` calls move"),
        ("symmetries", rolled, "Symmetry 0 is false"),
        ("longest_game", lambda it: 3, "longest_game is 3"),
        ("legal", lambda it: lambda s: type(it).legal(it, s)[:, 1:], "wrong size"),
        ("legal", lambda it: lambda s: np.zeros((len(s), 10), bool), "is empty"),
        ("mover", lambda it: lambda s: np.full(len(s), 2), "not a seat"),
        ("observation_shape", lambda it: lambda seat=0: (9, 2), "outside its space"),
        ("play", in_place, "changes the states"),
        ("encode", lambda it: lambda seen: it.start(seen), "`encode` doesn't"),
        ("margins", lambda it: lambda s: np.full(len(s), 3.0), "from 0 to 1, not 3"),
        ("margins", lambda it: lambda s: np.where(s[:, 1], 1, np.nan), "one finite number"),
        ("margins", lambda it: lambda s: np.ones((len(s), 2)), "one finite number"),
        ("traits", lambda it: replace(it.traits, players=3), "one finite reward"),
    ],
)
def test_each_fault_of_a_native_game_is_named(name, spoiled, words):
    game = make_game("tictactoe")
    setattr(game, name, spoiled(game))
    assert words in faults(game, 2)[0][1]
