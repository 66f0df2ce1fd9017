import json

import numpy as np
import pytest

from sparring.agents import Agent, Choices, MultiAgentManager, PerfectAgent, RandomAgent
from sparring.games import InputError, make_game
from sparring.games.positions import read_positions
from sparring.games.positions_sets import standard_positions
from sparring.training.grading import grade

CONNECT4 = make_game("connect4")


class Always(Agent):
    def __init__(self, action):
        super().__init__(CONNECT4)
        self.action = action

    def act(self, turns):
        return Choices(np.full(len(turns), self.action))


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "set.txt"
    path.write_text(
        "4764356 -5 -4 -3 3 -3 2 -4 opening\n"
        "4345671 -12 -12 -4 0 -4 -3 -4 opening\n"
        "2354665447 3 10 11 9 13 -15 3 opening\n"
        "13465563525565 -10 7 3 3 x 3 -2 middle\n"
    )
    return path


def test_shares_by_phase_and_seat_beside_chance(file):
    found = grade(Always(0), file)
    assert found.accuracy == 1 / 4
    assert found.total.chance == pytest.approx((2 / 7 + 1 / 7 + 6 / 7 + 4 / 6) / 4)
    assert found.total.interval == pytest.approx((0.0456, 0.6994), abs=1e-4)
    assert {name: share[:2] for name, share in found.by_phase.items()} == {
        "opening": (3, 1),
        "middle": (1, 0),
    }
    assert {seat: share.accuracy for seat, share in found.by_seat.items()} == {0: 0.5, 1: 0}


def test_the_worst_mistakes_come_first(file):
    found = grade(Always(0), file)
    assert [(m.row, m.cost, m.best_actions) for m in found.mistakes()] == [
        (3, "win to loss", [1]),
        (0, "win to loss", [3]),
        (1, "draw to loss", [3]),
    ]
    assert len(json.loads(json.dumps(found.summary(mistakes=2)))["mistakes"]) == 2


def test_it_equals_a_count_through_compute_action():
    agent, positions = RandomAgent(CONNECT4, seed=5), standard_positions(CONNECT4)
    found = grade(agent, batch=700)  # first, to show that it uses up no randomness
    actions = [agent.compute_action(board) for board in CONNECT4.observe(positions.states)]
    assert found.actions.tolist() == actions
    assert found.total.interval[0] - 0.01 < found.total.chance < found.total.interval[1] + 0.01


def test_each_seat_of_a_manager_answers_for_itself(file):
    found = grade(MultiAgentManager([Always(5), PerfectAgent(CONNECT4)]), file)
    assert found.actions.tolist() == [3, 3, 5, 5]


@pytest.mark.parametrize("action", [4, 7, 99, -2])
def test_an_illegal_move_is_an_error(file, action):
    with pytest.raises(InputError, match=f"action {action}, which is illegal"):
        grade(Always(action), file)


def test_positions_that_cannot_grade_are_refused(file):
    with pytest.raises(InputError, match="a score for every legal move"):
        grade(Always(0), read_positions(CONNECT4, file, scored=False))
    with pytest.raises(InputError, match="connect=5"):
        grade(RandomAgent(make_game("connect4", connect=5)), read_positions(CONNECT4, file))
