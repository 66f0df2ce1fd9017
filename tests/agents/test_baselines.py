from functools import cache

import numpy as np
import pytest

from sparring.agents import HeuristicAgent, MCTSAgent, MinimaxAgent, mcts_in_a_row, minimax
from sparring.games import Game, InputError, make_game
from sparring.games.keys import choose, episode_keys, fold
from sparring.games.notation import parse_moves

CONNECT4, TICTACTOE = make_game("connect4"), make_game("tictactoe")
BOARDS = [
    CONNECT4,
    TICTACTOE,
    make_game("connect4", rows=7, columns=8, connect=5),
    make_game("connect4", rows=3, columns=16, connect=3),
    make_game("tictactoe", rows=4, columns=5, connect=4),
    make_game("tictactoe", rows=2, columns=2, connect=2),
]
KINDS = {
    "heuristic": HeuristicAgent,
    "minimax": lambda game, **options: MinimaxAgent(game, 3, **options),
    "mcts": lambda game, **options: MCTSAgent(game, 30, **options),
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def keys_for(states):
    return episode_keys(0, np.arange(len(states)))


def answer(agent, states, keys=None):
    keys = keys_for(states) if keys is None else keys
    return agent.answer(states, agent.game.legal(states), agent.game.mover(states), keys)


def random_positions(game, games=20):
    keys = episode_keys(1, np.arange(games))
    states, seen = game.start(keys), []
    for move in range(game.longest_game):
        seen.append(states[~game.legal(states)[:, -1]])
        states, _, _ = game.play(states, choose(game.legal(states), fold(keys, move)))
    return np.concatenate(seen)


def plain_search(game):
    """The result of each legal move within some depth, from the rules alone."""

    @cache
    def results(state, depth):
        actions = np.flatnonzero(game.legal(np.array([state], np.uint64))[0])
        after, rewards, ended = game.play(np.array([state] * len(actions), np.uint64), actions)
        return {
            action: int(reward.max())
            if over or depth == 1
            else -max(results(tuple(child.tolist()), depth - 1).values())
            for action, child, reward, over in zip(actions, after, rewards, ended, strict=True)
        }

    return results


def assert_best_within(depth, agent, states):
    results = plain_search(agent.game)
    for state, action in zip(states, answer(agent, states), strict=True):
        found = results(tuple(state.tolist()), depth)
        assert found[action] == max(found.values()), agent.game.render(state)


@each_kind
@pytest.mark.parametrize("game", BOARDS, ids=Game.describe)
def test_takes_a_win_and_gives_none_away_on_any_board(kind, game):
    assert_best_within(2, kind(game), random_positions(game, games=5))


@pytest.mark.parametrize("depth", [1, 3, 4])
def test_minimax_sees_everything_within_its_depth(depth):
    assert_best_within(depth, MinimaxAgent(CONNECT4, depth), random_positions(CONNECT4, games=5))


@pytest.mark.parametrize("agent", [MinimaxAgent(TICTACTOE, 9), MCTSAgent(TICTACTOE, 20_000)])
def test_a_full_search_plays_tictactoe_perfectly(agent):
    assert_best_within(9, agent, np.unique(random_positions(TICTACTOE, games=100), axis=0))


@each_kind
def test_the_last_free_cell_is_played(kind):
    moves = parse_moves(CONNECT4, "211131416572345677654327654322345677654321")
    assert answer(kind(CONNECT4), CONNECT4.position(moves[:-1])[None]) == moves[-1]


def test_minimax_scores_a_full_board_as_a_draw():
    states = TICTACTOE.start(np.zeros(1, np.uint64))
    assert MinimaxAgent(TICTACTOE, 9).scores(states, keys_for(states))[0, :-1].max() == 0


def test_minimax_prefers_the_sooner_win():
    # Columns 2 and 5 win in three moves, and nearly every other move wins later or not at all.
    states = np.array([CONNECT4.position(parse_moves(CONNECT4, "3344"))] * 50)
    assert set(answer(MinimaxAgent(CONNECT4, 7), states)) == {1, 4}


@each_kind
def test_ties_fall_evenly_by_key_and_seed(kind):
    centre_taken = np.array([TICTACTOE.position([4])] * 2000)
    actions = answer(kind(TICTACTOE), centre_taken)
    corners = np.bincount(actions, minlength=9)[[0, 2, 6, 8]]
    assert corners.min() > 0.75 * corners.max() > 0
    assert (actions == answer(kind(TICTACTOE), centre_taken)).all()
    assert (actions != answer(kind(TICTACTOE, seed=1), centre_taken)).any()


@each_kind
def test_a_move_depends_on_neither_the_batch_nor_the_pauses(kind, monkeypatch):
    states = random_positions(CONNECT4, games=4)
    keys, agent = keys_for(states), kind(CONNECT4)
    together = answer(agent, states, keys)
    monkeypatch.setattr(mcts_in_a_row, "SIMULATIONS_A_CALL", 7)
    assert (answer(agent, states[::-1].copy(), keys[::-1].copy()) == together[::-1]).all()


@each_kind
def test_a_narrower_mask_is_obeyed(kind):
    observation = {"observation": np.zeros((6, 7, 2)), "action_mask": [1, 0, 0, 0, 0, 0, 0]}
    assert kind(CONNECT4).compute_action(observation) == 0


def test_mcts_runs_the_simulations_asked_for():
    states = CONNECT4.start(np.zeros(3, np.uint64))
    visits = MCTSAgent(CONNECT4, 5000).search(states, keys_for(states))["visits"]
    assert visits.sum(axis=1).tolist() == [5000] * 3
    assert visits.sum(axis=0).argmax() == 3  # the only winning first move


def test_a_deep_minimax_returns_to_python_between_moves(monkeypatch):
    calls, score_some = [], minimax._score_some
    monkeypatch.setattr(minimax, "_score_some", lambda *a: calls.append(a) or score_some(*a))
    answer(MinimaxAgent(CONNECT4, 14), CONNECT4.start(np.zeros(3, np.uint64)))
    assert len(calls) > 1


@pytest.mark.parametrize(
    ("kind", "size", "message"),
    [
        (MinimaxAgent, 0, "at least 1"),
        (MinimaxAgent, 17, "at most 16"),
        (MinimaxAgent, 2.5, "whole number"),
        (MCTSAgent, 0, "at least 1"),
        (MCTSAgent, 10**12, "at most 10,000,000"),
    ],
)
def test_sizes_past_the_limits_are_refused(kind, size, message):
    with pytest.raises(InputError, match=message):
        kind(CONNECT4, size)


@each_kind
def test_other_games_are_refused(kind):
    class Nim(Game):
        name = "nim"
        action_count = observation_shape = observe = None

    with pytest.raises(InputError, match="not nim"):
        kind(Nim())
