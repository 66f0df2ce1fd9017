"""Checks that an exported agent plays in onnxruntime as it does in sparring.

    python benchmarks/export.py champion POSITIONS

POSITIONS is a file as `sparring solve --positions` prints it.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

from sparring.agents import Turns, export, load
from sparring.games.notation import parse_moves

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agent")
    parser.add_argument("positions", type=Path)
    options = parser.parse_args()
    agent = load(options.agent)
    game, lines = agent.game, options.positions.read_text().splitlines()
    states = np.array([game.position(parse_moves(game, line.split()[0])) for line in lines])
    boards, masks, seats = game.observe(states), game.legal(states), game.mover(states)

    with tempfile.TemporaryDirectory() as folder:
        export(agent, file := Path(folder, "agent.onnx"))
        inputs = {"observation": boards, "action_mask": masks[:, :-1].astype(np.int8)}
        values, actions = onnxruntime.InferenceSession(file).run(None, inputs)

    expected = np.empty_like(values)
    for seat in game.seats:
        rows = seats == seat
        keys = np.zeros(rows.sum(), np.uint64)
        turns = Turns(seat=seat, states=states[rows], masks=masks[rows], keys=keys)
        expected[rows] = agent.act(turns).values
    print(
        f"The same move in {(actions == agent.compute_actions(boards)).sum():,} of {len(lines):,} "
        f"positions. Values differ by at most {abs(values[masks] - expected[masks]).max():.1e}."
    )
