"""Makes a set of scored Connect-4 positions. With its defaults, it makes the shipped one.

    python benchmarks/make_positions.py games/data/connect4-6x7-4.txt --exclude OTHER_SET

It takes about five minutes. Its limits count nodes, so every machine makes the same set.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from sparring.games import make_game
from sparring.games.positions import read_positions, write_positions
from sparring.games.positions_generator import Budget, generate_positions
from sparring.games.solver import Solver

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--exclude", type=Path, help="positions to leave out, with their mirrors")
    parser.add_argument("--per-phase", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fewest-stones", type=int, default=7)
    parser.add_argument("--position-nodes", type=int, default=10_000_000)
    parser.add_argument("--phase-nodes", type=int, default=2_000_000_000)
    options = parser.parse_args()

    game = make_game("connect4")
    solver = Solver(game)
    positions = generate_positions(
        solver,
        per_phase=options.per_phase,
        seed=options.seed,
        fewest_stones=options.fewest_stones,
        exclude=options.exclude and read_positions(game, options.exclude, scored=False),
        budget=Budget(position=options.position_nodes, phase=options.phase_nodes),
        progress=lambda found: print(f"{found:,} positions, {solver.nodes:,} nodes", end="\r"),
    )
    write_positions(positions, options.out)
    print(f"\n{dict(Counter(positions.phases.tolist()))} in {time.process_time():.0f} s of CPU")
