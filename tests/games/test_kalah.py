import numpy as np
import pytest

from sparring.games import InputError, check, make, make_game
from sparring.games.kalah import FACING_PIT, LEFT, OWN_PIT, SCALE, SIDE, SOWING
from sparring.games.keys import choose, episode_keys, fold

GAME, KEY = make_game("kalah"), np.zeros(1, np.uint64)


def state(own, other, seat=0):
    return np.array([[*own, *other, seat]], np.int8)


def random_positions(games=50):
    keys = episode_keys(0, np.arange(games))
    seen = [GAME.start(keys)]
    for move in range(80):
        seen.append(GAME.play(seen[-1], choose(GAME.legal(seen[-1]), fold(keys, move)), keys)[0])
    return np.unique(np.concatenate(seen), axis=0)


def test_there_are_as_many_games_as_in_openspiels_mancala():
    states, counts = GAME.start(KEY), []
    for _ in range(7):
        rows, actions = np.nonzero(GAME.legal(states)[:, :-1])
        states, _, _ = GAME.play(states[rows], actions, KEY)
        counts.append(len(states))
    assert counts == [6, 35, 185, 942, 4690, 23233, 114430]


@pytest.mark.parametrize(
    ("own", "other", "own_after", "other_after", "again"),
    [
        ([6, 0, 0, 0, 0, 0, 0], [1] * 7, [0, 1, 1, 1, 1, 1, 1], [1] * 7, True),
        ([1, 0, 2, 0, 0, 0, 0], [1] * 7, [0, 0, 2, 0, 0, 0, 2], [1, 1, 1, 1, 0, 1, 1], False),
        ([1, 0, 0, 0, 0, 0, 0], [1] + [0] * 6, [0, 1, 0, 0, 0, 0, 0], [1] + [0] * 6, False),
        ([13, 0, 0, 0, 0, 0, 0], [0] * 7, [0, 1, 1, 1, 1, 1, 3], [1, 1, 1, 1, 1, 0, 0], False),
    ],
    ids=["extra turn", "capture", "nothing to capture", "a whole lap"],
)
def test_sowing_the_first_pit(own, other, own_after, other_after, again):
    after, rewards, ended = GAME.play(state(own, other), np.array([0]), KEY)
    expected = state(own_after, other_after) if again else state(other_after, own_after, seat=1)
    assert after.tolist() == expected.tolist()
    assert (rewards.tolist(), ended.tolist()) == ([[0, 0]], [False])


@pytest.mark.parametrize(("store", "result"), [(22, -1), (23, 0), (24, 1)])
def test_an_empty_side_ends_the_game_and_the_other_keeps_its_seeds(store, result):
    last_seed = state([0, 0, 0, 0, 0, 1, store], [5, 0, 0, 0, 0, 0, 42 - store], seat=1)
    after, rewards, ended = GAME.play(last_seed, np.array([5]), KEY)
    assert (rewards.tolist(), ended.tolist()) == ([[-result, result]], [True])
    assert GAME.legal(after).nonzero()[1].tolist() == [GAME.noop()]


def test_the_observation_tells_what_each_move_does():
    states = random_positions()
    rows, pits = np.nonzero(GAME.legal(states)[:, :-1])
    after, _, ended = GAME.play(states[rows], pits, KEY)
    before, after, pits = states[rows][~ended], after[~ended], pits[~ended]
    row = GAME.observe(before)[np.arange(len(pits)), pits]
    again = GAME.mover(after) == GAME.mover(before)
    banked = np.where(again, after[:, 6], after[:, 13]) - before[:, 6]
    passed_store = (pits + before[np.arange(len(pits)), pits] + 7) // 13
    assert (row[:, SOWING] == again).all()
    assert (SCALE * row[:, SOWING + 1] == banked).all()
    assert (SCALE * row[:, OWN_PIT + 2] == banked - passed_store).all()
    next_movers_capture = np.where(again, row[:, LEFT + 2 * SIDE], row[:, LEFT + SIDE])
    assert (next_movers_capture == GAME.observe(after)[:, :, OWN_PIT + 2].max(axis=1)).all()


def test_the_seats_see_the_same_pits_and_an_observation_gives_back_its_state():
    states = random_positions()
    south, north = GAME.observe(states, 0), GAME.observe(states, 1)
    assert (south[:, :, OWN_PIT] == north[:, ::-1, FACING_PIT]).all()
    assert (GAME.encode(GAME.observe(states)) == states).all()


@pytest.mark.parametrize(("column", "value"), [(OWN_PIT, 2), (OWN_PIT, np.nan), (SOWING, 1)])
def test_numbers_that_disagree_are_refused(column, value):
    observations = GAME.observe(GAME.start(KEY))
    observations[0, 0, column] = value
    with pytest.raises(InputError, match="don't agree"):
        GAME.encode(observations)


def test_a_start_with_no_such_seat_is_refused():
    with pytest.raises(InputError, match="no seat"):
        make("kalah").reset(options=[{"state": state([4] * 7, [4] * 7, seat=5)[0]}])


@pytest.mark.slow
def test_it_keeps_the_contract():
    assert not check("kalah", episodes=3).faults
