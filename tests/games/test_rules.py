"""What must hold of every native game, whatever is played and whatever it is given."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_game import PlainGame

from sparring.games import InputError, aec_env, kernel, make, make_game
from sparring.games.registry import GAMES

KEY = np.zeros(1, np.uint64)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=15)
# Each number picks among the moves that are legal at its turn.
picks = st.binary(min_size=60, max_size=60)


@st.composite
def boards(draw):
    rows = draw(st.integers(2, 16))
    columns = draw(st.integers(2, min(16, 64 // (rows + 1))))
    return {"rows": rows, "columns": columns, "connect": draw(st.integers(2, max(rows, columns)))}


OPTIONS = {
    "connect4": boards(),
    "tictactoe": boards(),
    "kalah": st.fixed_dictionaries({"seeds": st.integers(1, 6)}),
    "othello": st.fixed_dictionaries({"size": st.sampled_from([4, 6, 8])}),
    "random-walk": st.fixed_dictionaries({"cells": st.integers(3, 12)}),
}


def played(game, picks):
    """Each move of a game: the states before, the action, and all that `play` returns."""
    states = game.start(KEY)
    for pick in picks:
        legal = np.flatnonzero(game.legal(states)[0, :-1])
        if not len(legal):
            return
        action = legal[pick % len(legal)]
        after, rewards, ended = game.play(states, np.array([action]), KEY)
        yield states, action, after, rewards[0], ended[0]
        states = after


@pytest.mark.parametrize("name", GAMES)
@seeded
@given(data=st.data(), picks=picks)
def test_the_rules_the_environment_and_the_view_tell_one_story(name, data, picks):
    game = make_game(name, **data.draw(OPTIONS[name]))
    env, view = make(game, horizon=99), aec_env(game, horizon=99)
    for states, action, after, rewards, ended in played(game, picks):
        assert view.agent_selection == game.seat_names[game.mover(states)[0]]
        assert (game.encode(game.observe(states)) == states).all()
        outcome = env.step([action])
        view.step(action)
        assert outcome.rewards[0].tolist() == rewards.tolist() == list(view.rewards.values())
        assert outcome.ended[0] == game.legal(after)[0, -1] == ended
        assert set(view.terminations.values()) == {ended}
        assert ended or not rewards.any()
        assert not (game.traits.zero_sum and rewards.sum())
        for seat, agent in enumerate(game.seat_names):
            seen = view.observe(agent)
            assert (seen["observation"] == game.observe(after, seat)[0]).all()
            assert (seen["action_mask"] == env.masks(seat)[0]).all()
    assert view.observation_space(agent).contains(seen)


@seeded
@given(st.sampled_from(["connect4", "tictactoe"]), boards(), picks)
def test_any_board_follows_the_plain_rules(name, board, picks):
    game, plain = make_game(name, **board), PlainGame(name, **board)
    for _, action, after, rewards, _ in played(game, picks):
        plain.play(int(action))
        assert np.flatnonzero(game.legal(after)[0, :-1]).tolist() == plain.legal()
        assert rewards.tolist() == plain.rewards()


@seeded
@given(st.integers(1, 6), picks)
def test_kalah_keeps_its_seeds_and_the_larger_store_wins(seeds, picks):
    def stores(states):
        return states[0, [6, 13] if states[0, -1] == 0 else [13, 6]]

    for states, _, after, rewards, ended in played(make_game("kalah", seeds=seeds), picks):
        assert after[0, :-1].sum() == 12 * seeds
        assert (stores(after) >= stores(states)).all()
        south, north = stores(after)
        assert rewards[0] == ended * np.sign(south - north)
        assert ended == (south + north == 12 * seeds)


@seeded
@given(st.sampled_from([4, 6, 8]), picks)
def test_othello_turns_over_just_the_outflanked_runs(size, picks):
    game = make_game("othello", size=size)
    for states, action, after, _, _ in played(game, picks):
        seat = game.mover(states)[0]
        board, expected = (game.observe(it, seat)[0, :, :, :2] @ [1, -1] for it in (states, after))
        if action < size * size:
            board, start = np.pad(board, 1), np.add(divmod(action, size), 1)
            for way in np.argwhere(np.ones((3, 3))) - 1:
                run = [start + way]
                while board[tuple(run[-1])] == -1:
                    run.append(run[-1] + way)
                if board[tuple(run[-1])] == 1:
                    board[tuple(np.transpose(run))] = 1
            board[tuple(start)] = 1
            board = board[1:-1, 1:-1]
        assert (board == expected).all()


WRONG_CALLS = {
    "one state": (lambda game, states: game.legal(states[0]), r"states of shape \(N, "),
    "short states": (lambda game, states: game.observe(states[:, 1:]), "states of shape"),
    "fractions": (lambda game, states: game.legal(states + 0.5), "states as an array of"),
    "nothing": (lambda game, states: game.legal(None), "states as an array of"),
    "one observation": (lambda game, states: game.encode(game.observe(states)[0]), "of shape"),
    "no actions": (lambda game, states: game.play(states, [], KEY), r"actions of shape \(1,\)"),
    "large action": (lambda game, states: game.play(states, [999], KEY), "up to NoOp"),
    "negative action": (lambda game, states: game.play(states, [-1], KEY), "up to NoOp"),
    "NaN action": (lambda game, states: game.play(states, [np.nan], KEY), "actions as an array"),
}


@pytest.mark.parametrize("name", GAMES)
def test_wrong_arrays_never_reach_a_kernel(name):
    game = make_game(name)
    for call, message in WRONG_CALLS.values():
        with pytest.raises(InputError, match=message):
            call(game, game.start(KEY))
    assert (game.legal(game.start(KEY).tolist()) == game.legal(game.start(KEY))).all()


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [("kalah", 0, -100), ("kalah", 0, 127), ("kalah", -1, 9), ("othello", -1, 9)],
)
def test_a_state_that_would_index_out_of_bounds_is_refused(name, place, value):
    game = make_game(name)
    states = game.start(KEY)
    states[0, place] = value
    with pytest.raises(InputError, match=f"A state of {name}"):
        game.play(states, np.array([1]), KEY)


def test_a_users_kernel_checks_its_indexes():
    @kernel
    def entry(numbers, place):
        return numbers[place]

    with pytest.raises(IndexError):
        entry(np.zeros(3), 3)
