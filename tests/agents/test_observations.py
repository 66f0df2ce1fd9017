import numpy as np
import pettingzoo
import pytest
import torch

from sparring.agents import RandomAgent
from sparring.agents.observations import read_observations
from sparring.games import InputError, make_game

GAME, NOOP = make_game("connect4"), 7
STATES = np.array([GAME.position(actions) for actions in ([], [3], [0] * 6)])
BOARDS, MASKS = GAME.observe(STATES), GAME.legal(STATES)
EMPTY, _, FULL_COLUMN = BOARDS


def dicts(boards, masks):
    return [{"observation": b, "action_mask": m} for b, m in zip(boards, masks, strict=True)]


def board_with(*stones):
    board = EMPTY.copy()
    for stone in stones:
        board[stone] = 1
    return board


ONE_BY_ONE = {
    "arrays": list(BOARDS),
    "floats": list(BOARDS.astype(np.float32)),
    "booleans": list(BOARDS.astype(bool)),
    "nested lists": BOARDS.tolist(),
    "dicts": dicts(BOARDS, MASKS.astype(np.int8)),
    "dicts without the NoOp slot": dicts(BOARDS, MASKS[:, :-1]),
    "dicts of lists": dicts(BOARDS.tolist(), MASKS.tolist()),
    "dicts without masks": [{"observation": board} for board in BOARDS],
}
STACKED = {
    "stacked": BOARDS,
    "not contiguous": np.asfortranarray(BOARDS),
    "dict of stacked": {"observation": BOARDS, "action_mask": MASKS},
}


@pytest.mark.parametrize("form", ONE_BY_ONE | STACKED)
def test_every_form_is_read_as_the_same_positions(form):
    read = read_observations(GAME, (ONE_BY_ONE | STACKED)[form])
    np.testing.assert_equal(read, (STATES, MASKS, [0, 1, 0]))


@pytest.mark.parametrize("form", ONE_BY_ONE)
def test_one_at_a_time_gives_plain_ints_like_a_batch(form):
    agent = RandomAgent(GAME)
    actions = [agent.compute_action(observation) for observation in ONE_BY_ONE[form]]
    assert {type(action) for action in actions} == {int}
    assert actions == RandomAgent(GAME).compute_actions(BOARDS).tolist()


@pytest.mark.parametrize(
    ("mask", "allowed"),
    [([0, 0, 1, 0, 0, 1, 0], {2, 5}), ([1] * 7, {1, 2, 3, 4, 5, 6}), ([0] * 7, {NOOP})],
)
def test_an_action_suits_both_the_mask_and_the_board(mask, allowed):
    observations = dicts([FULL_COLUMN] * 200, [mask] * 200)
    assert set(RandomAgent(GAME).compute_actions(observations)) == allowed


@pytest.mark.parametrize(
    ("name", "theirs"), [("connect4", "connect_four-v3"), ("tictactoe", "tictactoe-v3")]
)
def test_in_pettingzoos_own_games_only_the_mover_moves(name, theirs):
    env, agent = pettingzoo.make("aec", f"classic/{theirs}"), RandomAgent(make_game(name))
    for _ in range(20):
        env.reset()
        for selected in env.agent_iter():
            over = env.terminations[selected]
            actions = {each: agent.compute_action(env.observe(each)) for each in env.agents}
            moving = [each for each, action in actions.items() if action != agent.game.noop()]
            assert moving == ([] if over else [selected])
            env.step(None if over else actions[selected])


def test_no_observations_give_no_actions():
    assert RandomAgent(GAME).compute_actions([]).shape == (0,)


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        ({"observation": EMPTY, "action_mask": [1] * 6}, "7 entries, or 8 with NoOp, not 6"),
        ({"observation": EMPTY, "action_mask": [2] * 7}, "mask may hold only zeros and ones"),
        ({"observation": FULL_COLUMN, "action_mask": [1] + [0] * 6}, "no room"),
        ({"board": EMPTY}, "key 'observation'"),
        (np.zeros((3, 3, 2)), r"shape \(6, 7, 2\), not \(3, 3, 2\)"),
        ([[0, 1], [0]], "same shape"),
        ("4453", "arrays of numbers"),
        (None, "arrays of numbers"),
        (torch.zeros(6, 7, 2, requires_grad=True), "arrays of numbers"),
        (np.full((6, 7, 2), np.nan), "board may hold only zeros and ones"),
        (board_with((5, 3, 0), (5, 3, 1)), "two stones in one cell"),
        (board_with((0, 3, 1)), "floating stone"),
        (board_with((5, 3, 0)), "Plane 0 is the seat to move"),
        (board_with((5, 3, 1), (5, 4, 1)), "stone counts"),
    ],
)
def test_a_bad_observation_names_its_fault(observation, message):
    with pytest.raises(InputError, match=message):
        RandomAgent(GAME).compute_action(observation)


@pytest.mark.parametrize(
    ("observations", "message"),
    [
        ({"observation": BOARDS, "action_mask": MASKS[:2]}, "3 observations but 2 masks"),
        (np.broadcast_to(EMPTY, (10**12, 6, 7, 2)), "at most 16,777,216"),
        (range(10**12), "at most 16,777,216"),
        ([{"observation": EMPTY}, EMPTY], "each observation to be a dict"),
        ([*dicts(BOARDS, MASKS), {"observation": EMPTY}], "key 'action_mask'"),
    ],
)
def test_a_bad_batch_names_its_fault(observations, message):
    with pytest.raises(InputError, match=message):
        RandomAgent(GAME).compute_actions(observations)


@pytest.mark.parametrize("part", ["observation", "action_mask"])
def test_an_outside_game_names_a_tensor_that_it_cant_read(part):
    given = {"observation": torch.zeros(4), "action_mask": torch.ones(2)}
    agent = RandomAgent(make_game("gymnasium:CartPole-v1"))
    assert agent.compute_action(given) in (0, 1)
    given[part].requires_grad_()
    with pytest.raises(InputError, match=r"must be arrays of numbers.*detach"):
        agent.compute_action(given)


def test_text_is_no_answer_to_whether_to_explore():
    with pytest.raises(InputError, match="explore must be True or False"):
        RandomAgent(GAME).compute_action(EMPTY, explore="no")
