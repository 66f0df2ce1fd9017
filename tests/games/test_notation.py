import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring.games import InputError, make_game
from sparring.games.notation import format_moves, parse_moves

CONNECT4, WIDE = make_game("connect4"), make_game("connect4", rows=3, columns=12)


@pytest.mark.parametrize("text", ["4453", "4 4 5 3", "4,4, 5,3\n", "44-53"])
def test_moves_count_from_one(text):
    assert parse_moves(CONNECT4, text) == [3, 3, 4, 2]


def test_past_nine_moves_they_are_separated():
    assert format_moves(WIDE, [11, 2, 9]) == "12-3-10"
    assert parse_moves(WIDE, "12 3 10") == [11, 2, 9]


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([CONNECT4, WIDE, make_game("tictactoe")]), st.data())
def test_what_is_printed_is_one_word_that_reads_back(game, data):
    actions = data.draw(st.lists(st.integers(0, game.noop() - 1)))
    (word,) = format_moves(game, actions).split()
    assert parse_moves(game, word) == actions


@pytest.mark.parametrize("text", ["44x", "e4", "4\N{SUPERSCRIPT TWO}", "x" * 10_000])
def test_other_text_gets_a_short_message(text):
    with pytest.raises(InputError, match="counted from 1") as error:
        parse_moves(CONNECT4, text)
    assert len(str(error.value)) < 150
