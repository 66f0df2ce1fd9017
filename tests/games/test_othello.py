from functools import cache

import numpy as np
import pytest

from sparring.games import InputError, make_game
from sparring.games.keys import choose, episode_keys, fold

KEY = np.zeros(1, np.uint64)


def children(game, states):
    rows, actions = np.nonzero(game.legal(states)[:, :-1])
    return game.play(states[rows], actions, KEY)


def random_positions(game, games=40):
    keys = episode_keys(0, np.arange(games))
    seen = [game.start(keys)]
    for move in range(game.longest_game):
        seen.append(game.play(seen[-1], choose(game.legal(seen[-1]), fold(keys, move)), keys)[0])
    assert game.legal(seen[-1])[:, -1].all()
    return np.unique(np.concatenate(seen), axis=0)


def test_the_full_board_has_the_published_numbers_of_games():
    game, counts = make_game("othello", size=8), []
    states = game.start(KEY)
    for _ in range(8):
        states, _, _ = children(game, states)
        counts.append(len(states))
    assert counts == [4, 12, 56, 244, 1396, 8200, 55092, 390216]  # OEIS A124004


def test_white_wins_the_smallest_board():
    game = make_game("othello", size=4)

    @cache
    def blacks_result(state):
        after, rewards, ended = children(game, np.array([state], np.uint64))
        results = (
            reward[0] if over else blacks_result(tuple(child))
            for child, reward, over in zip(after.tolist(), rewards, ended, strict=True)
        )
        best, wanted = None, -1 if state[2] else 1
        for result in results:
            if result == wanted:
                return result
            best = result if best is None or result == 0 else best
        return best

    assert blacks_result(tuple(game.start(KEY)[0].tolist())) == -1


def test_the_shortest_game_is_a_wipe_out():
    game = make_game("othello", size=8)
    actions = {game.move_name(action): action for action in range(game.noop())}
    states = game.start(KEY)
    for name in ["e6", "f4", "e3", "f6", "g5", "d6", "e7", "f5", "c5"]:
        assert game.legal(states)[0, actions[name]]
        states, rewards, ended = game.play(states, np.array([actions[name]]), KEY)
    assert (rewards.tolist(), ended.tolist()) == ([[1, -1]], [True])
    assert (game.render(states[0]).count("X"), game.render(states[0]).count("O")) == (13, 0)


@pytest.mark.parametrize("size", [4, 6, 8])
def test_a_seat_passes_only_when_it_must_and_the_other_can_move(size):
    game = make_game("othello", size=size)
    states = random_positions(game)
    planes, masks = game.observe(states), game.legal(states)
    can_move, other_can = planes[..., 2].any(axis=(1, 2)), planes[..., 3].any(axis=(1, 2))
    assert (masks[:, :-2] == planes[..., 2].reshape(len(states), -1)).all()
    assert masks[:, -2].any()
    assert (masks[:, -2] == ~can_move & other_can).all()
    assert (masks[:, -1] == ~can_move & ~other_can).all()


@pytest.mark.parametrize("size", [4, 6, 8])
def test_symmetries_and_observations_fit_the_rules(size):
    game = make_game("othello", size=size)
    states = random_positions(game, games=10)
    planes = game.observe(states)
    assert (game.encode(planes) == states).all()
    assert (game.observe(states, 0)[..., [1, 0, 3, 2]] == game.observe(states, 1)[..., :4]).all()
    assert len({tuple(symmetry.actions) for symmetry in game.symmetries}) == 7
    for symmetry in game.symmetries:
        turned = planes.reshape(len(states), -1)[:, symmetry.observation].reshape(planes.shape)
        assert (game.legal(game.encode(turned)) == game.legal(states)[:, symmetry.actions]).all()


def test_planes_that_disagree_are_refused():
    game = make_game("othello")
    planes = game.observe(game.start(KEY))
    planes[0, 0, 0, 2] = 1
    with pytest.raises(InputError, match="planes don't agree"):
        game.encode(planes)


@pytest.mark.parametrize("size", [2, 5, 10, "6"])
def test_other_sizes_are_refused(size):
    with pytest.raises(InputError, match="size must be"):
        make_game("othello", size=size)
