"""Random play on one core: sparring beside Pgx and OpenSpiel, in alternating rounds.

    python -m venv peers && peers/bin/pip install pgx open_spiel
    python benchmarks/random_play.py --peers peers/bin/python

Every contender makes the mover's observation and legal mask at every move. Linux only, because it
pins itself to one core.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

SECONDS = 2.0
PEER_NAMES = {"connect4": "connect_four", "tictactoe": "tic_tac_toe"}


def rate(advance):
    """Moves a second, where `advance` plays some moves and says how many."""
    advance()
    moves, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SECONDS:
        moves += advance()
    return moves / elapsed


def open_spiel(game, _batch):
    import pyspiel

    rules = pyspiel.load_game(PEER_NAMES[game])

    def play_one_game():
        state = rules.new_initial_state()
        while not state.is_terminal():
            state.observation_tensor()
            state.apply_action(random.choice(state.legal_actions()))
        return state.move_number()

    return rate(play_one_game)


def pgx(game, batch):
    import jax
    import jax.numpy as jnp
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(PEER_NAMES[game])
    step = jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def move(state, key):
        key, choice, chance = jax.random.split(key, 3)
        # One draw a game: cheaper than jax.random.categorical, which draws for each action.
        seen = jnp.cumsum(state.legal_action_mask, axis=1)
        rank = jax.random.uniform(choice, (batch, 1)) * seen[:, -1:]
        return step(state, (seen <= rank).sum(axis=1), jax.random.split(chance, batch)), key

    key = jax.random.key(0)
    carry = jax.vmap(env.init)(jax.random.split(key, batch)), key

    def play_some_moves():
        nonlocal carry
        for _ in range(20):
            carry = move(*carry)
        jax.block_until_ready(carry)
        return 20 * batch

    return rate(play_some_moves)


PEERS = {"Pgx": pgx, "OpenSpiel": open_spiel}


def compare(options):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    shared = [options.game, "--batch", str(options.batch)]
    ours = Path(sys.executable).with_name("sparring")
    commands = {"sparring": [ours, "benchmark", *shared, "--json"]}
    commands |= {name: [options.peers, __file__, *shared, "--as-peer", name] for name in PEERS}
    rates = {name: [] for name in commands}
    for _ in range(options.rounds):
        for name, command in commands.items():
            rates[name].append(json.loads(subprocess.check_output(command))["steps_per_second"])
    for name, found in rates.items():
        median = statistics.median(found)
        print(
            f"{name:10} {median:12,.0f} moves/s  ({min(found):,.0f} to {max(found):,.0f})  "
            f"sparring is {statistics.median(rates['sparring']) / median:.1f} x"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("game", nargs="?", default="connect4", choices=PEER_NAMES)
    parser.add_argument("--peers", default=sys.executable, help="a Python with the peers installed")
    parser.add_argument("--batch", type=int, default=4096)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--as-peer", choices=PEERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_peer:
        print(json.dumps({"steps_per_second": PEERS[options.as_peer](options.game, options.batch)}))
    else:
        compare(options)
