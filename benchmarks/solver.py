"""Scoring every move on one core: sparring beside BitBully without its book, on Connect-4.

    python -m venv peers && peers/bin/pip install bitbully
    python benchmarks/solver.py POSITIONS --peers peers/bin/python

POSITIONS is a file as `sparring solve --positions` prints it. Each side starts a phase with an
empty table of its default size, and is timed in CPU seconds. Any score that differs is an error.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from pathlib import Path

COLUMNS = 7


def sparring(openings):
    import numpy as np

    from sparring.games import make_game
    from sparring.games.solver import Solver

    game = make_game("connect4")
    Solver(game).value(game.position([3, 3, 4, 4]))  # loads the kernels
    solver, states = Solver(game), [game.position(opening) for opening in openings]
    start = time.process_time()
    found = [solver.scores(state)[:COLUMNS] for state in states]
    seconds = time.process_time() - start
    return [[None if np.isnan(score) else int(score) for score in row] for row in found], seconds


def bitbully(openings):
    from bitbully import BitBully, Board

    solver, boards = BitBully(opening_book=None), [Board(opening) for opening in openings]
    start = time.process_time()
    found = [solver.score_all_moves(board) for board in boards]
    seconds = time.process_time() - start
    return [[row.get(column) for column in range(COLUMNS)] for row in found], seconds


def compare(phase, openings, peers):
    scores, seconds = sparring(openings)
    answer = subprocess.check_output(
        [peers, __file__, "--as-peer"], input=json.dumps(openings), text=True
    )
    peer_scores, peer_seconds = json.loads(answer)
    if scores != peer_scores:
        sys.exit(f"The scores differ in the {phase} positions.")
    print(
        f"{phase:>8}, {len(openings):,} positions: sparring {seconds:.3f} s, "
        f"BitBully {peer_seconds:.3f} s: {peer_seconds / seconds:.2f} x its speed",
        flush=True,
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["--as-peer"]:
        print(json.dumps(bitbully(json.load(sys.stdin))))
        sys.exit()
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("positions", type=Path)
    parser.add_argument("--peers", default=sys.executable, help="a Python with BitBully installed")
    parser.add_argument("--openings", type=int, default=50, help="how many to sample")
    parser.add_argument("--others", type=int, default=1000, help="the same, for each other phase")
    options = parser.parse_args()
    phases = {}
    for moves, *_, phase in map(str.split, options.positions.read_text().splitlines()):
        phases.setdefault(phase, []).append([int(column) - 1 for column in moves.strip("-")])
    for phase, openings in phases.items():
        wanted = options.openings if phase == "opening" else options.others
        compare(phase, random.Random(0).sample(openings, min(wanted, len(openings))), options.peers)
