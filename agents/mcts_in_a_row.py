"""Walks the search tree for k in a row, in one kernel on bitboards.

Neither the tree nor a playout makes a move that lets the opponent win at once, while there is
another. A node's `move` is a cell, and its `untried` a board of safe replies.
"""

import numpy as np

from ..games.arrays import Array, Keys
from ..games.bitboard import EMPTY, Board, Geometry, count, playable, safe_moves, threats
from ..games.in_a_row import InARow
from ..games.jit import kernel
from ..games.keys import mix
from ..games.playouts import any_of, play_out
from .mcts_tree import NODE, ROOT, back_up, is_proved, judge, most_promising, no_verdicts, plant

SIMULATIONS_A_CALL = 100_000  # Ctrl-C gets in between calls


def search(game: InARow, states: Array, keys: Keys, simulations: int) -> Array:
    verdicts = no_verdicts(len(states), game.action_count())
    tree = np.empty(simulations + 1, NODE)  # simulation i adds node i + 1
    total = len(states) * simulations
    for start in range(0, total, SIMULATIONS_A_CALL):
        stop = min(start + SIMULATIONS_A_CALL, total)
        _search(game.geometry, game.action_cells, states, keys, tree, start, stop, verdicts)
    return verdicts


@kernel
def _search(
    geometry: Geometry,
    action_cells: Array,
    states: Array,
    keys: Keys,
    tree: Array,
    start: int,
    stop: int,
    verdicts: Array,
) -> None:
    """Run simulations `start` to `stop`, counted through the batch one position after another."""
    simulations = len(tree) - 1
    for row in range(start // simulations, (stop - 1) // simulations + 1):
        own, other = states[row, 0], states[row, 1]
        moves, safe = playable(geometry, own | other), safe_moves(geometry, own, other)
        wins = moves & threats(geometry, own, own | other)
        first, last = max(start - row * simulations, 0), min(stop - row * simulations, simulations)
        if first == 0:
            plant(tree, ROOT, ROOT, EMPTY, 0)
            tree[ROOT]["untried"] = safe
        if not wins and count(safe) > 1:
            for simulation in range(first, last):
                if is_proved(tree, ROOT):
                    break
                _simulate(geometry, tree, simulation + 1, own, other, mix(keys[row], simulation))
        for action in range(len(action_cells)):
            move, verdict = moves & action_cells[action], verdicts[row, action]
            judge(tree, move, verdict)
            if move & (wins | ~safe):
                verdict["proof"] = verdict["value"] = 1 if move & wins else -1


@kernel
def _simulate(
    geometry: Geometry, tree: Array, new: int, own: Board, other: Board, key: np.uint64
) -> None:
    index = ROOT
    while not is_proved(tree, index) and not tree[index]["untried"]:
        index = most_promising(tree, index, 1.0)
        own, other = other, own | tree[index]["move"]

    if not is_proved(tree, index):
        move = any_of(tree[index]["untried"], key)
        own, other = other, own | move
        tree[index]["untried"] ^= move
        plant(tree, new, index, move, 1 - tree[index]["seat"])
        index, tree[new]["untried"] = new, safe_moves(geometry, own, other)
        if not tree[new]["untried"]:
            tree[new]["proof"] = (own | other) != geometry.cells

    node = tree[index]
    result = int(node["proof"]) if is_proved(tree, index) else -play_out(geometry, own, other, key)
    back_up(tree, index, (-result, result) if node["seat"] else (result, -result))
