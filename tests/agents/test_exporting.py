import gymnasium
import numpy as np
import pytest
from graph_game import END, GraphGame
from gymnasium import spaces

from sparring.agents import (
    DQNAgent,
    MultiAgentManager,
    RandomAgent,
    TabularAgent,
    export,
    exporting,
    save,
)
from sparring.cli.main import main
from sparring.games import InputError, make, make_game
from sparring.games.positions_sets import ready_positions
from sparring.training import StopAfterNSteps, run

onnxruntime = pytest.importorskip("onnxruntime")


def ask(file, **inputs):
    return onnxruntime.InferenceSession(file).run(["q_values", "action"], inputs)


def network_a_seat(game):
    return MultiAgentManager([DQNAgent(game, seed=seat, seat=seat) for seat in game.seats])


@pytest.mark.slow
def test_the_command_exports_both_seats_with_their_features(tmp_path, capsys):
    game, file = make_game("connect4"), tmp_path / "agent.onnx"
    manager = network_a_seat(game)
    save(manager, tmp_path / "run")
    assert main(["export", str(tmp_path / "run"), str(file)]) == 0
    assert "observation: int8 [N, 6, 7, 2]" in capsys.readouterr().out
    assert b".py" not in file.read_bytes()

    states = ready_positions(game).states[::10]
    boards, masks = game.observe(states), game.legal(states)
    by_seat = [agent.network.values(states, masks) for agent in manager.agents]
    expected = np.where(game.mover(states)[:, None], by_seat[1], by_seat[0])
    for rows, width in (len(states), 8), (len(states), 7), (1, 7):
        mask = masks[:rows, :width].astype(np.int8)
        values, actions = ask(file, observation=boards[:rows], action_mask=mask)
        assert values == pytest.approx(expected[:rows], abs=1e-4)
        assert (actions == values.argmax(axis=1)).all()
    _, waiting = ask(file, observation=boards[:1], action_mask=np.zeros((1, 7), np.int8))
    assert waiting.tolist() == [game.noop()]


class Signals(gymnasium.Env):
    action_space = spaces.Discrete(3)
    observation_space = spaces.Dict(
        light=spaces.Discrete(4, start=1), speeds=spaces.Box(-50, 50, (2, 2), np.float64)
    )

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), self.np_random.normal(), True, False, {}


@pytest.mark.slow
def test_an_outside_game_has_an_input_for_each_part_of_its_observation(tmp_path):
    Signals.observation_space.seed(0)
    env = make(Signals, batch=8)
    agent = DQNAgent(env, warm_up=50)
    run(MultiAgentManager([agent]), env, StopAfterNSteps(1000))  # so that it knows their scales
    export(agent, tmp_path / "agent.onnx")
    raw = [Signals.observation_space.sample() for _ in range(100)]
    inputs = {f"observation.{key}": np.array([it[key] for it in raw]) for key in raw[0]}
    masks = np.ones((100, 3), np.int8)
    values, actions = ask(tmp_path / "agent.onnx", **inputs, action_mask=masks)
    states = agent.game.blank_rows(100)[:, 0]
    for observation, state in zip(raw, states, strict=True):
        agent.game.layouts[0].write(observation, state)
    expected = agent.network.values(states, np.tile([True, True, True, False], (100, 1)))
    assert expected[:, 0].std() > 1e-3
    assert values == pytest.approx(expected, abs=1e-5)
    assert (actions == agent.compute_actions(raw)).all()


@pytest.mark.slow
def test_the_seat_is_an_input_where_the_board_does_not_tell_it(tmp_path):
    game = GraphGame({"a": (0, ("b",), (END,)), "b": (2, (END,), (END,))}, players=3)
    manager, states = network_a_seat(game), game.states("a", "a", "a")
    export(manager, tmp_path / "agent.onnx")
    masks = game.legal(states)
    values, _ = ask(
        tmp_path / "agent.onnx",
        observation=game.observe(states),
        action_mask=masks.astype(np.int8),
        seat=np.arange(3),
    )
    for seat, agent in enumerate(manager.agents):
        assert values[seat] == pytest.approx(agent.network.values(states, masks)[0], abs=1e-5)


def test_what_cannot_be_exported_is_refused_and_no_file_is_lost(tmp_path, monkeypatch):
    game, file = make_game("tictactoe"), tmp_path / "agent.onnx"
    agent = DQNAgent(game)
    with pytest.raises(InputError, match="this agent has none"):
        export(TabularAgent(game), file)
    with pytest.raises(InputError, match="as --seat 1"):
        export(MultiAgentManager([RandomAgent(game), agent]), file)
    with pytest.raises(InputError, match="no folder"):
        export(agent, tmp_path / "missing" / "agent.onnx")
    file.write_text("precious")
    with pytest.raises(InputError, match="--overwrite"):
        export(agent, file)
    monkeypatch.setattr(exporting, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install 'sparring\[onnx\]'"):
        export(agent, file, overwrite=True)
    assert file.read_text() == "precious"
