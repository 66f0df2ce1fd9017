"""Runs that were saved in checkpoint format 1 must load and resume for ever.

If this fails, the code has broken people's files: mend it, and leave the stored runs alone.
Running this file writes those of `RUNS` that are missing.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from sparring.agents import load
from sparring.games import make
from sparring.training import Experiment
from sparring.training.config import resolve

STORED = Path(__file__).with_name("format_1")
STEPS = 200
SMALL = [
    "threads=1",
    "batch=4",
    "agent={network.hidden: [4], warm_up: 8, batch_size: 8, buffer_size: 32}",
    "log={every: 100, tensorboard: false, episodes: 2, grade: false, opponents: [random]}",
]
RUNS = {
    "connect4": [],
    "tictactoe": [
        "agent={estimator: textbook, network.features: false}",
        "seats.1={kind: heuristic, provider: {kind: curriculum, choices: [{guest: easy}, {}]}}",
        "guests.easy=random",
    ],
}


def values(folder):
    """What the first seat thinks of its legal moves in a position with threats."""
    agent = load(folder, seat=0)
    env = make(agent.game)
    for action in 0, 4, 1, 3:
        env.step([action])
    return agent.network.values(env.states(0), env.masks(0))[env.masks(0)].tolist()


@pytest.mark.parametrize("game", RUNS)
def test_it_loads_with_the_values_that_it_had(game):
    expected = json.loads((STORED / game / "values.json").read_text())
    np.testing.assert_allclose(values(STORED / game), expected, atol=1e-5)


@pytest.mark.parametrize("game", RUNS)
def test_it_resumes(tmp_path, game):
    folder = shutil.copytree(STORED / game, tmp_path / game)
    before = (folder / "metrics.jsonl").read_text()
    assert Experiment.resume(folder, options={"steps": 2 * STEPS}).run().counters.steps == 2 * STEPS
    assert (folder / "metrics.jsonl").read_text().startswith(before)


if __name__ == "__main__":
    for game, overrides in RUNS.items():
        if not (folder := STORED / game).exists():
            config = resolve(game, overrides=SMALL + overrides, options={"steps": STEPS})
            Experiment(config, folder).run()
            (folder / ".lock").unlink(missing_ok=True)
            (folder / "values.json").write_text(json.dumps(values(folder)) + "\n")
