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
from sparring.games.random_play import random_actions
from sparring.training import BatchHook, Experiment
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

# What version 0.1.0 played in the positions of `moves`.
MOVES = {
    "connect4": "2224412114115413341234143411204620132330",
    "tictactoe": "0044004400705",
    "kalah": "000030003000300" + "0" * 25,
    "gymnasium:CartPole-v1": "0" * 40,
    "random-walk": "1" * 32,
}


def values(agent):
    """What the first seat thinks of its legal moves: in k in a row, in a position with threats."""
    env = make(agent.game)
    for action in (0, 4, 1, 3) if agent.game.lines else ():
        env.step([action])
    turns = Turns(seat=0, states=env.states(0), masks=env.masks(0), keys=env.keys())
    return agent.act(turns).values[turns.masks].tolist()


def moves(folder):
    """The greedy move, whoever is to make it, in each position of two random games."""
    agent, chosen = load(folder), []
    env = make(agent.game, batch=2)
    while not env.done.all() and len(chosen) < 40:
        going = ~env.done
        position = env.states(), env.masks(), env.acting().argmax(axis=1), env.keys()
        chosen += agent.answer(*(part[going] for part in position)).tolist()
        env.step(random_actions(env))
    return "".join(map(str, chosen))


def stored(game):
    return STORED / game.replace(":", "-")


@pytest.mark.parametrize("game", RUNS)
def test_it_loads_with_the_values_that_it_had(game):
    expected = json.loads((stored(game) / "values.json").read_text())
    np.testing.assert_allclose(values(load(stored(game), seat=0)), expected, atol=1e-5)


@pytest.mark.parametrize("game", RUNS)
def test_it_plays_the_same_moves(game):
    assert moves(stored(game)) == MOVES[game]


@pytest.mark.parametrize("game", RUNS)
def test_it_resumes_where_it_stopped(tmp_path, game):
    class Look(BatchHook):
        def pre_experiment(self, context):
            self.steps, self.values = context.counters.steps, values(context.manager.agents[0])

    folder = shutil.copytree(stored(game), tmp_path / "run")
    before = (folder / "metrics.jsonl").read_text()
    trained = Experiment.resume(folder, options={"steps": 2 * STEPS}).run(start := Look())
    assert (start.steps, trained.counters.steps) == (STEPS, 2 * STEPS)
    np.testing.assert_allclose(start.values, values(load(stored(game), seat=0)), atol=1e-5)
    assert (folder / "metrics.jsonl").read_text().startswith(before)


if __name__ == "__main__":
    for game, overrides in RUNS.items():
        if not (folder := stored(game)).exists():
            config = resolve(game, overrides=SMALL + overrides, options={"steps": STEPS})
            Experiment(config, folder).run()
            (folder / ".lock").unlink(missing_ok=True)
            (folder / "values.json").write_text(json.dumps(values(load(folder, seat=0))) + "\n")
