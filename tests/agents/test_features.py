import zlib

import numpy as np
import pytest
import torch

from sparring.agents import DQNAgent
from sparring.agents.features import LineFeatures
from sparring.agents.unrolled_features import UnrolledFeatures
from sparring.games import bitboard, make, make_game
from sparring.games.keys import choose
from sparring.games.notation import parse_moves

BOARDS = [
    ("connect4", {}),
    ("connect4", {"rows": 5, "columns": 6}),
    ("connect4", {"connect": 5}),
    ("connect4", {"rows": 2, "columns": 3, "connect": 2}),
    ("tictactoe", {}),
    ("tictactoe", {"rows": 4, "columns": 5, "connect": 4}),
]
# Places among a move's features: the mover's, and then the other side's.
THREAT, PAIRS, PLAYABLE_PARTNERS = 0, 2, 6


@pytest.fixture(params=BOARDS, ids=str)
def game(request):
    return make_game(request.param[0], **request.param[1])


def positions(game):
    env, found = make(game, batch=16), []
    while not env.done.all():
        found.append(env.states()[~env.done])
        env.step(choose(env.masks(), env.keys()))
    return np.concatenate(found)


def describe(game, observations, dtype=torch.float32):
    return LineFeatures(game.lines)(torch.tensor(observations).to(dtype))


@pytest.mark.parametrize(
    ("name", "checksum"), [("connect4", 3085920947), ("tictactoe", 3528873033)]
)
def test_the_features_are_those_that_stored_weights_were_trained_on(name, checksum):
    game = make_game(name)
    parts = describe(game, game.observe(positions(game)))
    thousandths = b"".join((1000 * part).round().int().numpy().tobytes() for part in parts)
    assert zlib.crc32(thousandths) == checksum


def test_landings_and_threats_agree_with_the_rules(game):
    states = positions(game)
    described, legal = describe(game, game.observe(states)), game.legal(states)[:, :-1]
    for row, action in np.argwhere(legal):
        own, other = states[row]
        cell = bitboard.playable(game.geometry, own | other) & game.action_cells[action]
        assert 1 << int(game.cell_bits[described.landings[action, row]]) == cell
        threats = [bitboard.threats(game.geometry, side, own | other) for side in (own, other)]
        seen = described.moves[THREAT : THREAT + 2, action, row]
        assert seen.tolist() == [bool(cell & np.uint64(cells)) for cells in threats]


def test_a_mirrored_board_has_mirrored_moves(game):
    observations = game.observe(positions(game))
    moves = describe(game, observations).moves
    for symmetry in game.symmetries:
        flat = observations.reshape(len(observations), -1)[:, symmetry.observation]
        turned = describe(game, flat.reshape(observations.shape)).moves
        assert torch.equal(turned, moves[:, symmetry.actions[:-1]])


def test_two_on_the_floor_make_pairs_with_playable_partners():
    game = make_game("connect4")
    state = game.position(parse_moves(game, "4455"))
    moves = describe(game, game.observe(state[None])).moves[..., 0]
    assert moves[PAIRS].tolist() == [0, 1, 2, 0, 0, 2, 1]
    assert moves[PLAYABLE_PARTNERS].tolist() == [0, 1, 2, 0, 0, 2, 1]
    assert not moves[PLAYABLE_PARTNERS + 1].any()


def test_the_unrolled_features_are_the_very_same_numbers(game):
    observations = game.observe(positions(game))
    features, expected = (
        UnrolledFeatures(game.lines, observations.shape[1:]),
        describe(game, observations),
    )
    features.describe(torch.tensor(observations).float())
    features.by_torch = None  # so that only the tape can answer
    for one, other in zip(
        features.describe(torch.tensor(observations).float()), expected, strict=True
    ):
        torch.testing.assert_close(one, other, rtol=0, atol=0)


def test_bfloat16_describes_the_same_board(game):
    observations = game.observe(positions(game))
    exact, rough = describe(game, observations), describe(game, observations, torch.bfloat16)
    for one, other in zip(exact, rough, strict=True):
        torch.testing.assert_close(one.float(), other.float(), rtol=0.01, atol=0)


def test_rough_values_are_near_the_exact_ones_at_any_batch_size(game):
    network, states = DQNAgent(game).network, positions(game)
    for count in 0, 1, 65, 1100:
        some = np.resize(states, (count, 2))
        masks = game.legal(some)
        exact, rough = network.values(some, masks), network.values(some, masks, rough=True)
        np.testing.assert_allclose(rough, exact, atol=0.05)
