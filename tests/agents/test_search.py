from functools import cache

import numpy as np
import pytest
from graph_game import DUEL, END, GraphGame

from sparring.agents import Agent, Choices, RandomAgent, SearchAgent, Turns, load
from sparring.agents.loading import CHAMPION
from sparring.agents.manager import Team
from sparring.games import InputError, Solver, make_game
from sparring.games.positions_sets import standard_positions
from sparring.training import grade


class Guesser(Agent):
    """Values that are pure noise, but the same whenever a position is asked."""

    def __init__(self, game):
        super().__init__(game)
        self.asked = 0

    def act(self, turns):
        self.asked += len(turns)
        values = np.sin(
            turns.states.sum(axis=1, keepdims=True) % 1009 + np.arange(len(turns.masks[0]))
        )
        return Choices(turns.masks.argmax(axis=1), (values / 2).astype(np.float32))


def answer(agent, states):
    game = agent.game
    keys = np.zeros(len(states), np.uint64)
    return agent.act(Turns(seat=0, states=states, masks=game.legal(states), keys=keys))


def zero_sum_graph(seed, nodes=12):
    """Extra turns, rewards at any step, and lines that meet."""
    generator, names = np.random.default_rng(seed), [*range(nodes), END]

    def move(node):
        reward = generator.integers(-3, 4)
        return names[min(nodes, node + generator.integers(1, 4))], reward, -reward

    return {node: (generator.integers(2), move(node), move(node)) for node in range(nodes)}


@pytest.mark.parametrize("seed", range(5))
def test_a_graph_that_fits_gets_its_minimax_values(seed):
    nodes = zero_sum_graph(seed)
    game = GraphGame(nodes, zero_sum=True, information="perfect")

    @cache
    def first_seats_values(node):
        return [reward + first_seats_value(after) for after, reward, _ in nodes[node][1:]]

    def first_seats_value(node):
        return 0 if node == END else (max, min)[nodes[node][0]](first_seats_values(node))

    found = answer(SearchAgent([Guesser(game), Guesser(game)], 2000), game.states(*nodes)).values
    for node, (seat, *_) in nodes.items():
        expected = np.multiply(first_seats_values(node), (1, -1)[seat])
        assert found[node, :2] == pytest.approx(expected, abs=0.02)


def test_it_wins_soonest_and_loses_latest():
    nodes = {
        "winning": (0, ("slow",), (END, 1, -1)),
        "losing": (1, (END, 1, -1), ("slow",)),
        "slow": (0, ("slower",), None),
        "slower": (0, (END, 1, -1), None),
    }
    game = GraphGame(nodes, unit_returns=True, **DUEL)
    found = answer(SearchAgent([Guesser(game)] * 2, 100), game.states("winning", "losing"))
    assert found.actions.tolist() == [1, 1]
    assert found.values[:, 1].tolist() == [1, -1]


def test_search_alone_plays_tictactoe_perfectly_on_noise():
    guesser = Guesser(make_game("tictactoe"))
    assert grade(guesser).accuracy < 0.7
    assert grade(SearchAgent([guesser] * 2, 3000, solver_nodes=0)).accuracy == 1


@pytest.mark.parametrize("evaluations", [1, 2, 17, 100])
def test_it_keeps_to_its_evaluations(evaluations):
    game = make_game("connect4")
    guesser = Guesser(game)
    answer(SearchAgent([guesser] * 2, evaluations), game.position([3])[None])
    assert 0.9 * evaluations < guesser.asked <= evaluations


def test_a_move_depends_on_the_position_alone():
    game = make_game("connect4")
    states = standard_positions(game).states[::150]
    agent = SearchAgent([Guesser(game)] * 2, 30)
    alone = [answer(agent, state[None]).values[0] for state in states[::-1]]
    assert np.array_equal(answer(agent, states).values, alone[::-1])


def test_the_solver_corrects_the_search():
    game = make_game("connect4")
    positions = standard_positions(game)
    rows = np.flatnonzero(positions.phases != "opening")[::50]

    def accuracy(solver_nodes):
        agent = SearchAgent([Guesser(game)] * 2, 10, solver_nodes=solver_nodes)
        return positions.right[rows, answer(agent, positions.states[rows]).actions].mean()

    assert accuracy(0) < 0.9
    assert accuracy(10**6) == 1


@pytest.mark.parametrize("max_nodes", [1, 100, 10**6])
def test_the_solvers_bounds_hold_at_any_budget(max_nodes):
    game = make_game("connect4")
    positions = standard_positions(game)
    for row in np.flatnonzero(positions.phases != "opening")[::50]:
        legal = np.flatnonzero(positions.masks[row])
        bounds = Solver(game, megabytes=1).result_bounds(
            positions.states[row], legal.tolist(), max_nodes=max_nodes
        )
        least, most = bounds[:, legal]
        results = np.sign(positions.scores[row, legal])
        assert (least <= results).all()
        assert (results <= most).all()


def test_what_cannot_be_searched_says_why():
    hidden = GraphGame({"a": (0, (END, 1, -1))}, zero_sum=True)
    with pytest.raises(InputError, match="hides nothing"):
        SearchAgent([Guesser(hidden)] * 2, 10)
    with pytest.raises(InputError, match="trained network"):
        load("random", game="connect4", search=10)
    with pytest.raises(InputError, match="search"):
        load("champion", search=10**9)
    game = make_game("connect4")
    with pytest.raises(InputError, match="seat 1 has none"):
        answer(SearchAgent([Guesser(game), RandomAgent(game)], 10), game.position([])[None])


def test_the_champion_is_small_and_strong_and_stronger_with_search():
    assert sum(file.stat().st_size for file in CHAMPION.iterdir()) < 5_000_000
    alone, searching = load("champion"), load("champion", search=50)
    positions = standard_positions(alone.game)
    assert grade(alone).accuracy > 0.91
    assert alone.compute_action(np.zeros((6, 7, 2))) == 3  # the only winning first move
    rows = np.flatnonzero(~grade(alone).right)
    assert positions.right[rows, answer(searching, positions.states[rows]).actions].mean() > 0.4


def test_each_seat_of_a_team_values_its_own_turns():
    game = make_game("connect4")
    first, second = Guesser(game), Guesser(game)
    answer(SearchAgent(Team([first, second]), 50), game.position([])[None])
    assert first.asked > 0 < second.asked
