from dataclasses import replace

import pytest

from sparring.games import InputError, Traits, make, make_game


def test_a_name_and_options_build_the_same_game_again():
    game = make("connect4", rows=5, columns=6).game
    assert (game.observation_shape(), game.action_count()) == ((5, 6, 2), 7)
    again = make_game(game.name, **game.options)
    assert again.describe() == "connect4 (rows=5, columns=6, connect=4)"
    assert make(game).game is game


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("conect4", {}, "Unknown game 'conect4'. Did you mean 'connect4'"),
        ("chess", {}, "Choose from: connect4, tictactoe"),
        (["connect4"], {}, "Unknown game"),
        ("connect4", {"colums": 5}, "Did you mean 'columns'"),
        ("connect4", {"batch": 0}, "batch must be at least 1"),
        ("connect4", {"batch": 10**12}, "batch must be at most"),
        ("connect4", {"seed": -1}, "seed must be at least 0"),
        ("connect4", {"horizon": 0}, "horizon must be at least 1"),
        (make_game("connect4"), {"rows": 5}, "Options go with a game's name"),
    ],
)
def test_bad_input_names_its_cause(game, options, message):
    with pytest.raises(InputError, match=message):
        make(game, **options)


@pytest.mark.parametrize(
    "change", [{"players": 0}, {"turn_order": "alternate"}, {"chance": "false"}]
)
def test_a_misspelt_trait_is_not_taken_for_another(change):
    with pytest.raises(InputError, match=next(iter(change))):
        replace(Traits(players=2), **change)


@pytest.mark.parametrize(
    "change",
    [
        {"players": 3},
        {"turn_order": "simultaneous"},
        {"information": "imperfect"},
        {"rewards": "at any step"},
        {"zero_sum": False},
    ],
)
def test_a_duel_needs_every_one_of_its_traits(change):
    traits = make_game("connect4").traits
    assert traits.duel
    assert not replace(traits, **change).duel
    assert not Traits(players=2).duel
