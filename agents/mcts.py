"""An opponent that searches by Monte Carlo tree search, with no network.

It is UCT with two additions. Wins, draws and losses are proved up the tree. And neither the tree
nor a playout makes a move that lets the opponent win at once, while there is another.
"""

from math import isnan, log, sqrt

import numpy as np

from ..games.arrays import Array, Ints, Keys
from ..games.bitboard import EMPTY, Board, Geometry, count, playable, safe_moves, threats
from ..games.env import Env
from ..games.errors import whole_number
from ..games.game import Game
from ..games.jit import kernel
from ..games.keys import mix
from ..games.playouts import any_of, play_out
from .baseline import Baseline

MOST_SIMULATIONS = 10_000_000  # a move; the tree then takes up to 400 MB
SIMULATIONS_A_CALL = 100_000  # Ctrl-C gets in between calls
EXPLORATION = 1.4  # UCT's constant, for results from -1 to 1
CERTAIN = 1 << 40  # outweighs any number of visits

# Simulation i adds node i + 1. Results are those of the side that made the node's move.
NODE = np.dtype(
    [
        ("move", np.uint64),
        ("untried", np.uint64),  # the safe replies that have no node yet
        ("parent", np.int32),
        ("child", np.int32),  # the newest; each links to the one before
        ("sibling", np.int32),
        ("visits", np.int32),
        ("total", np.int32),  # wins less losses
        ("proof", np.float32),  # the exact result, or NaN
    ]
)
ROOT = NONE = 0  # the root is nobody's child or sibling


class MCTSAgent(Baseline):
    """Runs `simulations` a move, or fewer once the move is forced or the result is proved."""

    name = "mcts"

    def __init__(self, game: Game | Env, simulations: int, *, seed: int = 0) -> None:
        super().__init__(game, seed=seed)
        self.simulations = whole_number("mcts's simulations", simulations, 1, MOST_SIMULATIONS)

    def scores(self, states: Array, keys: Keys) -> Ints:
        visits, proofs = self.search(states, keys)
        scores: Ints = visits + CERTAIN * proofs
        return scores

    def search(self, states: Array, keys: Keys) -> tuple[Ints, Ints]:
        """Each move's visits `[N, actions]`, and 1 or -1 where it is a proved win or loss."""
        visits, proofs = np.zeros((2, len(states), self.game.action_count()), np.int64)
        tree = np.empty(self.simulations + 1, NODE)
        geometry, action_cells = self.game.geometry, self.game.action_cells
        total = len(states) * self.simulations
        for start in range(0, total, SIMULATIONS_A_CALL):
            stop = min(start + SIMULATIONS_A_CALL, total)
            _search(geometry, action_cells, states, keys, tree, start, stop, visits, proofs)
        return visits, proofs


@kernel
def _search(
    geometry: Geometry,
    action_cells: Array,
    states: Array,
    keys: Keys,
    tree: Array,
    start: int,
    stop: int,
    visits: Ints,
    proofs: Ints,
) -> None:
    """Run simulations `start` to `stop`, counted through the batch one position after another."""
    simulations = len(tree) - 1
    for row in range(start // simulations, (stop - 1) // simulations + 1):
        own, other = states[row, 0], states[row, 1]
        moves, safe = playable(geometry, own | other), safe_moves(geometry, own, other)
        wins = moves & threats(geometry, own, own | other)
        first, last = max(start - row * simulations, 0), min(stop - row * simulations, simulations)
        if first == 0:
            _plant(geometry, tree[ROOT], EMPTY, own, other)
        if not wins and count(safe) > 1:
            for simulation in range(first, last):
                if not isnan(tree[ROOT]["proof"]):
                    break
                _simulate(geometry, tree, simulation + 1, own, other, mix(keys[row], simulation))
        for action in range(len(action_cells)):
            move = moves & action_cells[action]
            proofs[row, action] = 1 if move & wins else 0 if move & safe else -1
            child = tree[ROOT]["child"]
            while child != NONE and tree[child]["move"] != move:
                child = tree[child]["sibling"]
            if child != NONE:
                visits[row, action] = tree[child]["visits"]
                if not isnan(tree[child]["proof"]):
                    proofs[row, action] = tree[child]["proof"]


@kernel
def _plant(geometry: Geometry, node: Array, move: Board, own: Board, other: Board) -> None:
    """Start the node that `move` leads to, where `own` is to move and can't win at once."""
    node["move"], node["untried"] = move, safe_moves(geometry, own, other)
    node["parent"] = node["child"] = node["sibling"] = node["visits"] = node["total"] = 0
    node["proof"] = np.nan if node["untried"] else int((own | other) != geometry.cells)


@kernel
def _simulate(
    geometry: Geometry, tree: Array, new: int, own: Board, other: Board, key: np.uint64
) -> None:
    index = ROOT
    while isnan(tree[index]["proof"]) and not tree[index]["untried"]:
        index = _most_promising(tree, index)
        own, other = other, own | tree[index]["move"]

    if isnan(tree[index]["proof"]):
        parent, move = tree[index], any_of(tree[index]["untried"], key)
        own, other = other, own | move
        _plant(geometry, tree[new], move, own, other)
        tree[new]["parent"], tree[new]["sibling"] = index, parent["child"]
        parent["untried"], parent["child"] = parent["untried"] ^ move, new
        index = new

    proved = not isnan(tree[index]["proof"])
    result = int(tree[index]["proof"]) if proved else -play_out(geometry, own, other, key)
    while True:
        tree[index]["visits"] += 1
        tree[index]["total"] += result
        if index == ROOT:
            return
        index, result = tree[index]["parent"], -result
        proved = proved and _prove(tree, index)


@kernel
def _most_promising(tree: Array, parent: int) -> int:
    """The child with the highest upper bound, of those that aren't proved lost."""
    reach = EXPLORATION * sqrt(log(tree[parent]["visits"]))
    best, best_bound = NONE, -np.inf
    child = tree[parent]["child"]
    while child != NONE:
        node = tree[child]
        mean = node["total"] / node["visits"] if isnan(node["proof"]) else node["proof"]
        bound = mean + reach / sqrt(node["visits"])
        if bound > best_bound and node["proof"] != -1:
            best, best_bound = child, bound
        child = node["sibling"]
    return best


@kernel
def _prove(tree: Array, parent: int) -> bool:
    """Settle a node if one reply wins, or if every reply is settled."""
    best, settled = -1.0, not tree[parent]["untried"]
    child = tree[parent]["child"]
    while child != NONE:
        if isnan(tree[child]["proof"]):
            settled = False
        else:
            best = max(best, tree[child]["proof"])
        child = tree[child]["sibling"]
    if settled or best == 1:
        tree[parent]["proof"] = -best
    return settled or best == 1
