import re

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


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from([CONNECT4, WIDE]), st.text("0123456789 ,.-\n") | st.text())
def test_any_text_is_refused_or_read_with_every_digit_kept(game, text):
    try:
        actions = parse_moves(game, text)
    except InputError:
        assert re.search(r"[^0-9\s,.-]|[0-9]{6}", text)
    else:
        read = "".join(str(action + 1) for action in actions)
        assert read.replace("0", "") == re.sub("[^1-9]", "", text)


@pytest.mark.parametrize(
    ("text", "message"), [("12310" * 2000, "Separate"), (4453, "be text")], ids=["text", "int"]
)
def test_moves_that_are_one_large_number_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_moves(WIDE, text)


@pytest.mark.parametrize("text", ["44x", "e4", "4\N{SUPERSCRIPT TWO}", "x" * 10_000])
def test_other_text_gets_a_short_message(text):
    with pytest.raises(InputError, match="counted from 1") as error:
        parse_moves(CONNECT4, text)
    assert len(str(error.value)) < 150
