"""What the peers' scripts share: the clock, and the way they talk to side_by_side.py.

A script reads one JSON request from stdin, trains, and prints a JSON line at each of the times that
were asked for, with its move in each position. It never sees the positions' scores.
"""

import json
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Protocol

import numpy as np
import torch


class Peer(Protocol):
    def train(self, epsilon: float) -> int:
        """Plays and learns for a moment, and says how many moves it made."""

    def examine(self, openings: list[list[int]]) -> Callable[[], list[int]]:
        """A function for the network's best legal move, when called, after each list of moves."""


def epsilon_at(progress: float) -> float:
    """From 1 down to 0.3 over the first half of the run."""
    return max(0.3, 1 - 1.4 * progress)


def serve(make_peer: Callable[[int], Peer]) -> None:
    request, replies = json.load(sys.stdin), sys.stdout
    torch.set_num_threads(1)
    torch.manual_seed(request["seed"])
    np.random.seed(request["seed"])  # noqa: NPY002 (the peers draw from the global generator)
    with redirect_stdout(sys.stderr):
        peer = make_peer(request["seed"])
        answer = peer.examine(request["openings"])
        peer.train(epsilon_at(0))  # Start-up is off the clock, as sparring's is.
        spent, moves = 0.0, 0
        for seconds in request["times"]:
            start = time.perf_counter() - spent
            while (spent := time.perf_counter() - start) < seconds:
                moves += peer.train(epsilon_at(spent / request["times"][-1]))
            with torch.no_grad():
                snapshot = {"seconds": seconds, "steps": moves, "actions": answer()}
            print(json.dumps(snapshot), file=replies, flush=True)
