from pathlib import Path

import numpy as np
import pytest

from sparring.agents import Agent, Choices, Turns, play
from sparring.agents.levels import Opponent
from sparring.agents.sitting import Sitting
from sparring.games import IllegalMoveError, InputError, make, make_game


class Leftmost(Agent):
    def act(self, turns):
        values = np.tile(np.linspace(0.5, -0.9, turns.masks.shape[1]), (len(turns), 1))
        return Choices(turns.masks.argmax(axis=1), values)


@pytest.fixture(autouse=True)
def no_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sit(game="connect4", **options):
    env = make(game)
    return Sitting(env, **{"against": Leftmost(env), "seed": 0} | options)


def press(sitting, keys):
    for key in keys:
        if not sitting.obey(key):
            sitting.play(sitting.match.read(key))
        while sitting.agents_turn:
            sitting.move(sitting.think())
    return sitting


def test_undo_takes_back_the_reply_too_and_stops_at_the_start():
    assert press(sit(), "45u").match.notation() == "41"
    sitting = press(sit(seat=1), "u")
    assert press(sitting, "u").match.notation() == "1"
    assert sitting.news() == "There is no move to take back."


def test_two_people_take_turns_and_undo_one_move():
    sitting = press(sit(against="human"), "1212122u1")
    assert (sitting.match.notation(), sitting.result()) == ("1212121", "Result: Player 1 wins.")


def test_the_score_follows_the_players_and_counts_only_games_that_ended():
    sitting = press(sit(), "4444s444r5r")
    assert sitting.score() == "Score: Leftmost 1, you 1, draws 0"
    assert press(sitting, "222").score() == "Score: Leftmost 2, you 1, draws 0"
    assert press(sitting, "u").score() == "Score: Leftmost 1, you 1, draws 0"


def test_the_news_tells_every_move_of_a_long_turn():
    class Greedy(Agent):  # pit 3 ends in the store, which earns another move
        def act(self, turns):
            return Choices(np.where(turns.masks[:, 2], 2, 0))

    sitting = press(sit("kalah", against=Greedy(make("kalah"))), "1")
    assert sitting.news() == "north plays move 3. north plays move 1."


def test_a_person_cannot_move_for_an_agent():
    with pytest.raises(IllegalMoveError, match="Leftmost's move"):
        sit(seat=1).play(0)


def test_a_hint_is_the_best_agents_whatever_the_opponent_and_lasts_one_move():
    sitting = press(sit("tictactoe", against="random", level=1, moves="1425"), "h")
    sitting.advice = sitting.advise()
    assert sitting.news() == "Hint: perfect would play cell 3."
    assert sitting.values() == {2: 1, 5: 0, 6: -1, 7: -1, 8: -1}
    assert press(sitting, "6").values() == {}


def test_the_review_marks_the_mistake_and_leads_back_to_it():
    sitting = sit("tictactoe", against="human", moves="5219476")
    sitting.review = sitting.reviewer()()
    assert sitting.diagram().mistake == 1
    assert press(sitting, "b").match.notation() == "5"


def test_levels_stop_at_both_ends():
    assert press(sit(), "++").opponent.level == 4
    assert press(sit(), "-----+").opponent.level == 2


def choices(level, moves, agent=Leftmost, **options):
    game = make_game("connect4")
    opponent, states = Opponent(game, agent(game), level=level), game.position(moves)[None]
    turns = (
        Turns(seat=len(moves) % 2, states=states, masks=game.legal(states), keys=key[None])
        for key in np.arange(200, dtype=np.uint64)
    )
    return [opponent.choose(turn, **options).action for turn in turns]


def test_lower_levels_slip_more_and_only_the_lowest_overlooks_a_threat():
    slips = [np.count_nonzero(choices(level, [])) for level in (1, 2, 3, 4)]
    assert slips[0] > slips[1] > slips[2] > slips[3] == 0
    threat = [3, 6, 3, 6, 3]
    assert set(choices(2, threat)) == {0, 3}  # the agent's own move, or the block
    assert set(choices(1, threat)) == set(range(7))


def test_varied_moves_are_those_valued_nearly_as_much():
    class Torn(Agent):
        def act(self, turns):
            return Choices(np.array([3]), np.array([[-1, 0, 0.25, 0.3, 0.28, 0, -1, 9]]))

    assert set(choices(4, [], Torn, vary=True)) == {2, 3, 4}


def test_the_champion_is_the_usual_opponent_on_its_own_board_only():
    usual = Opponent(make_game("connect4"))
    assert (usual.name, usual.level, usual.levels[-1].search) == ("champion", 4, 600)
    assert Opponent(make_game("connect4"), search=100).describe_level().endswith("7: searches 100")
    assert Opponent(make_game("connect4", rows=5)).name == "mcts:1000"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"against": Leftmost(make("tictactoe"))}, "plays tictactoe"),
        ({"against": Leftmost}, "an agent or its name"),
        ({"against": Path("no/run")}, "no/run"),
        ({"against": None, "search": -1}, "search must be at least 0"),
        ({"moves": [3, 3]}, "text such as '4453'"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        sit(**options).prepare()


def test_a_game_in_a_notebook_is_played_by_clicking():
    env = make("tictactoe")
    widget = play(env, Leftmost(env))
    for cell in 5, 5, 9, 8:  # the second click is on a taken cell
        widget.move_buttons[cell - 1].click()
    assert widget.sitting.match.notation() == "519283"
    assert "Result: Leftmost wins.<br>Move 5, X in cell 8, lost the game." in widget.words.value
    assert all(button.disabled for button in widget.move_buttons)
    assert widget._repr_mimebundle_().keys() > {"image/svg+xml", "text/plain"}

    widget.command_buttons["back to the mistake"].click()
    widget.command_buttons["hint"].click()
    assert [button.button_style for button in widget.move_buttons].index("success") == 2
    assert not env.moves.any()
