"""MCTS on one core: sparring beside OpenSpiel's C++ bot, on the same Connect-4 positions.

    python -m venv peers && peers/bin/pip install open_spiel
    python benchmarks/mcts.py POSITIONS --peers peers/bin/python

POSITIONS is a file as `sparring solve --positions` prints it. Both sides prove results up the tree
and stop early once they have, so speed counts the simulations that really ran, per second of CPU.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

COLUMNS = 7


def sparring(openings, simulations):
    import numpy as np

    from sparring.agents import MCTSAgent
    from sparring.games import make_game
    from sparring.games.keys import episode_keys

    game = make_game("connect4")
    agent = MCTSAgent(game, simulations)
    states = np.array([game.position(opening) for opening in openings])
    keys = episode_keys(0, np.arange(len(states)))
    actions = agent.answer(states, game.legal(states), game.mover(states), keys)
    start = time.process_time()
    visits = agent.search(states, keys)["visits"]
    return actions.tolist(), int(visits.sum()), time.process_time() - start


def open_spiel(openings, simulations):
    import pyspiel

    game = pyspiel.load_game("connect_four")
    rollouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=0)
    bot = pyspiel.MCTSBot(
        game, rollouts, 2.0, simulations, max_memory_mb=1000, solve=True, seed=0, verbose=False
    )
    actions, ran, seconds = [], 0, 0.0
    for opening in openings:
        state = game.new_initial_state()
        for action in opening:
            state.apply_action(action)
        start = time.process_time()
        root = bot.mcts_search(state)
        seconds += time.process_time() - start
        actions.append(root.best_child().action)
        ran += root.explore_count
    return actions, ran, seconds


def measure(contender, rows, simulations):
    """The share of right moves, and simulations a second."""
    openings = [[int(column) - 1 for column in row[0].strip("-")] for row in rows]
    actions, ran, seconds = contender(openings, simulations)
    right = 0
    for row, action in zip(rows, actions, strict=True):
        scores = row[1 : 1 + COLUMNS]
        results = {a: max(-1, min(1, int(score))) for a, score in enumerate(scores) if score != "x"}
        right += results[action] == max(results.values())
    return right / len(rows), ran / seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("positions", type=Path)
    parser.add_argument("--peers", default=sys.executable, help="a Python with OpenSpiel installed")
    parser.add_argument("--simulations", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    rows = [line.split() for line in options.positions.read_text().splitlines()]
    for simulations in options.simulations:
        if options.as_peer:
            print(json.dumps(measure(open_spiel, rows, simulations)))
            continue
        accuracy, rate = measure(sparring, rows, simulations)
        peer = [options.peers, __file__, options.positions, "--as-peer", "--simulations"]
        peer_accuracy, peer_rate = json.loads(subprocess.check_output([*peer, str(simulations)]))
        print(
            f"{simulations:7,} a move: sparring {accuracy:.1%} right at {rate:,.0f}/s, "
            f"OpenSpiel {peer_accuracy:.1%} at {peer_rate:,.0f}/s: {rate / peer_rate:.1f} x",
            flush=True,
        )
