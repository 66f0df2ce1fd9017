"""The tree of Monte Carlo tree search: UCT, with wins, draws and losses proved up the tree.

It knows no game. A tree is an array of `NODE`, whose first is the root.
"""

from math import isnan, log, sqrt
from typing import Any

import numpy as np

from ..games.arrays import Array
from ..games.jit import kernel

EXPLORATION = 1.4  # UCT's constant, for results from -1 to 1

# A node's results are those of the seat that made its move.
NODE = np.dtype(
    [
        ("move", np.uint64),
        ("untried", np.uint64),  # not 0 while a reply has no node yet
        ("total", np.float64),
        ("seat", np.int32),
        ("parent", np.int32),
        ("child", np.int32),  # the newest; each links to the one before
        ("sibling", np.int32),
        ("visits", np.int32),
        ("proof", np.float32),  # the exact result in a duel, 1, 0 or -1; otherwise NaN
    ]
)
ROOT = NONE = 0  # the root is nobody's child or sibling

VERDICT = np.dtype(
    [
        ("visits", np.int64),
        ("proof", np.int64),  # 1 for a proved win, -1 for a proved loss, and otherwise 0
        ("value", np.float32),  # the proved or else the mean result, and NaN if there is none
    ]
)


def no_verdicts(positions: int, actions: int) -> Array:
    return np.full((positions, actions), np.array((0, 0, np.nan), VERDICT))


@kernel
def plant(tree: Array, new: int, parent: int, move: Any, seat: int) -> None:
    """Start the node `new` for `seat`'s move. The root is planted first, as its own parent."""
    node = tree[new]
    node["move"], node["seat"], node["proof"] = move, seat, np.nan
    node["untried"] = node["total"] = node["child"] = node["visits"] = 0
    node["parent"], node["sibling"] = parent, tree[parent]["child"]
    tree[parent]["child"] = new


@kernel
def is_proved(tree: Array, index: int) -> bool:
    return not isnan(tree[index]["proof"])


@kernel
def child_for(tree: Array, parent: int, move: Any) -> int:
    child: int = tree[parent]["child"]
    while child != NONE and tree[child]["move"] != np.uint64(move):
        child = tree[child]["sibling"]
    return child


@kernel
def most_promising(tree: Array, parent: int, scale: float) -> int:
    """The child with the highest upper bound, of those that aren't proved lost.

    `scale` is half the distance from the worst result to the best.
    """
    reach = EXPLORATION * scale * sqrt(log(tree[parent]["visits"]))
    best, best_bound = NONE, -np.inf
    child = tree[parent]["child"]
    while child != NONE:
        node = tree[child]
        bound = _value(node) + reach / sqrt(node["visits"])
        if bound > best_bound and node["proof"] != -1:
            best, best_bound = child, bound
        child = node["sibling"]
    return best


@kernel
def back_up(tree: Array, index: int, results: Any) -> None:
    """Count each seat's result in every node from `index` up, and pass a proof up with it."""
    proved = is_proved(tree, index)
    while True:
        tree[index]["visits"] += 1
        tree[index]["total"] += results[tree[index]["seat"]]
        if index == ROOT:
            return
        index = tree[index]["parent"]
        proved = proved and _prove(tree, index)


@kernel
def judge(tree: Array, move: Any, verdict: Array) -> None:
    """Fill in the verdict on one of the root's moves, if it was tried."""
    child = child_for(tree, ROOT, move)
    if child != NONE:
        node = tree[child]
        verdict["visits"], verdict["value"] = node["visits"], _value(node)
        verdict["proof"] = node["proof"] if is_proved(tree, child) else 0


@kernel
def _value(node: Array) -> float:
    return float(node["total"] / node["visits"] if isnan(node["proof"]) else node["proof"])


@kernel
def _prove(tree: Array, parent: int) -> bool:
    """Settle a node if one reply wins, or if every reply is settled."""
    node = tree[parent]
    best, settled, child = -1.0, not node["untried"], node["child"]
    while child != NONE:
        if is_proved(tree, child):
            best = max(best, tree[child]["proof"])
        else:
            settled = False
        child = tree[child]["sibling"]
    if settled or best == 1:
        node["proof"] = best if tree[node["child"]]["seat"] == node["seat"] else -best
    return settled or best == 1
