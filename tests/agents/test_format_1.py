"""Runs that were saved in checkpoint format 1 must load and resume for ever.

If this fails, the code has broken people's files: mend it, and leave the stored runs alone.
Running this file writes those of `RUNS` that are missing.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from sparring.agents import Turns, load
from sparring.games import make
from sparring.training import Experiment
from sparring.training.config import resolve

STORED = Path(__file__).with_name("format_1")
STEPS = 200
SMALL = [
    "threads=1",
    "batch=4",
    "log={every: 100, tensorboard: false, episodes: 2, grade: false, opponents: [random]}",
]
DQN = "agent={network.hidden: [4], warm_up: 8, batch_size: 8, buffer_size: 32}"
RUNS = {
    "connect4": [DQN],
    "tictactoe": [
        DQN,
        "agent={estimator: textbook, network.features: false}",
        "seats.1={kind: heuristic, provider: {kind: curriculum, choices: [{guest: easy}, {}]}}",
        "guests.easy=random",
    ],
    "kalah": [
        DQN,
        "agent.network.move_units=2",
        "league={share: 0.5, opponents: [random], episodes: 2}",
    ],
    "gymnasium:CartPole-v1": [DQN, "agent={replay.prioritised: true, explorer.kind: softmax}"],
    "random-walk": ["learner=q-learning"],
}


def values(folder):
    """What the first seat thinks of its legal moves: in k in a row, in a position with threats."""
    agent = load(folder, seat=0)
    env = make(agent.game)
    for action in (0, 4, 1, 3) if agent.game.lines else ():
        env.step([action])
    turns = Turns(seat=0, states=env.states(0), masks=env.masks(0), keys=env.keys())
    return agent.act(turns).values[turns.masks].tolist()


def stored(game):
    return STORED / game.replace(":", "-")


@pytest.mark.parametrize("game", RUNS)
def test_it_loads_with_the_values_that_it_had(game):
    expected = json.loads((stored(game) / "values.json").read_text())
    np.testing.assert_allclose(values(stored(game)), expected, atol=1e-5)


@pytest.mark.parametrize("game", RUNS)
def test_it_resumes(tmp_path, game):
    folder = shutil.copytree(stored(game), tmp_path / "run")
    before = (folder / "metrics.jsonl").read_text()
    assert Experiment.resume(folder, options={"steps": 2 * STEPS}).run().counters.steps == 2 * STEPS
    assert (folder / "metrics.jsonl").read_text().startswith(before)


if __name__ == "__main__":
    for game, overrides in RUNS.items():
        if not (folder := stored(game)).exists():
            config = resolve(game, overrides=SMALL + overrides, options={"steps": STEPS})
            Experiment(config, folder).run()
            (folder / ".lock").unlink(missing_ok=True)
            (folder / "values.json").write_text(json.dumps(values(folder)) + "\n")
