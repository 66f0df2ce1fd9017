"""Makes the shipped set of scored Connect-4 positions.

    python benchmarks/make_positions.py games/data/connect4-6x7-4.txt --exclude OTHER_SET

It takes several minutes. Its limits count nodes, so every machine makes the same set.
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
    options = parser.parse_args()

    game = make_game("connect4")
    solver = Solver(game)
    positions = generate_positions(
        solver,
        fewest_stones=8,
        lopsided_share=0.1,
        exclude=options.exclude and read_positions(game, options.exclude, scored=False),
        budget=Budget(position=20_000_000, stone_count=10**11),
        progress=lambda found: print(f"{found:,} positions, {solver.nodes:,} nodes", end="\r"),
    )
    write_positions(positions, options.out)
    print(f"\n{dict(Counter(positions.phases.tolist()))} in {time.process_time():.0f} s of CPU")
