"""Walks the search tree for any native game, with uniformly random playouts.

A kernel can't call a game's methods, so the positions of a batch are searched in step: each call of
`play` takes every one's simulation a move further. Each seat seeks its own return. Under chance, a
move's node has a child for each position that it has led to, named by its fingerprint.
"""

import numpy as np

from ..games.arrays import Array, Bools, Ints, Keys
from ..games.fingerprints import fingerprints
from ..games.game import Rules
from ..games.jit import kernel
from ..games.keys import choose, fold
from .mcts_tree import (
    NODE,
    NONE,
    ROOT,
    back_up,
    child_for,
    is_proved,
    judge,
    most_promising,
    no_verdicts,
    plant,
)

NODES_AT_ONCE = 1_000_000  # over the trees that are searched in step
CHOICE = -1  # the salt that tells a move's draw from the game's own

# How the search of one position stands.
WALK = np.dtype(
    [
        ("node", np.int64),  # the deepest that this simulation has reached
        ("in_tree", np.bool_),  # it is still descending, and not yet playing out
        ("size", np.int64),  # of the tree
        ("worst", np.float64),  # of all returns so far
        ("best", np.float64),
    ]
)


def search(game: Rules, states: Array, keys: Keys, simulations: int) -> Array:
    verdicts = no_verdicts(len(states), game.action_count())
    nodes = 1 + simulations * (2 if game.traits.chance else 1)
    unforced = np.flatnonzero(game.legal(states).sum(axis=1) > 1)
    at_once = max(1, NODES_AT_ONCE // nodes)
    for start in range(0, len(unforced), at_once):
        rows = unforced[start : start + at_once]
        trees, walks = np.empty((len(rows), nodes), NODE), np.zeros(len(rows), WALK)
        _plant_roots(trees, walks, game.traits.unit_returns)
        for simulation in range(simulations):
            unproved = np.flatnonzero(np.isnan(trees["proof"][:, ROOT]))
            if not len(unproved):
                break
            chosen = rows[unproved]
            _simulate(game, trees, walks, unproved, states[chosen], fold(keys[chosen], simulation))
        _judge_moves(trees, rows, verdicts)
    return verdicts


def _simulate(
    game: Rules, trees: Array, walks: Array, rows: Ints, states: Array, keys: Keys
) -> None:
    """One simulation in each of the trees `rows`, from its root's state to the end of the game."""
    traits = game.traits
    provable = traits.duel and traits.unit_returns and not traits.chance
    returns = np.zeros((len(rows), traits.players))
    descending = True
    for _ in range(game.longest_game):
        masks, keys = game.legal(states), fold(keys, 0)
        if descending:
            actions, descending = _descend(trees, walks, rows, masks, game.mover(states), keys)
        else:
            actions = choose(masks, fold(keys, CHOICE))
        if actions.min() == masks.shape[1] - 1:  # NoOp in every game
            break
        states, rewards, ended = game.play(states, actions, keys)
        returns += rewards
        if descending and traits.chance:
            _follow_chance(trees, walks, rows, fingerprints(states))
        elif descending and provable:
            _prove_ends(trees, walks, rows, ended, returns)
    _back_up(trees, walks, rows, returns)


@kernel
def _plant_roots(trees: Array, walks: Array, unit_returns: bool) -> None:
    for row, walk in enumerate(walks):
        plant(trees[row], ROOT, ROOT, 0, 0)
        walk["node"], walk["in_tree"], walk["size"] = ROOT, True, 1
        walk["worst"], walk["best"] = (-1.0, 1.0) if unit_returns else (np.inf, -np.inf)


@kernel
def _descend(
    trees: Array, walks: Array, rows: Ints, masks: Bools, movers: Ints, keys: Keys
) -> tuple[Ints, bool]:
    """The next actions, by the tree or else at random, and whether any came from a tree."""
    masks, descending = masks.copy(), False
    for game, row in enumerate(rows):
        tree, walk = trees[row], walks[row]
        index = walk["node"]
        is_new = index != ROOT and not tree[index]["visits"]
        if is_new or masks[game, -1] or is_proved(tree, index):
            walk["in_tree"] = False
        if walk["in_tree"]:
            descending = True
            _narrow(tree, walk, masks[game])
    actions = choose(masks, fold(keys, CHOICE))
    for game, row in enumerate(rows):
        if walks[row]["in_tree"]:
            _enter(trees[row], walks[row], np.uint64(actions[game]), movers[game])
    return actions, descending


@kernel
def _narrow(tree: Array, walk: np.void, mask: Bools) -> None:
    """Leave the untried moves in `mask`, or else the most promising."""
    node = tree[walk["node"]]
    child = node["child"]
    while child != NONE:
        mask[tree[child]["move"]], child = False, tree[child]["sibling"]
    untried = mask.sum()
    if untried:
        node["untried"] = untried - 1
    else:
        scale = (walk["best"] - walk["worst"]) / 2 or 1.0
        mask[tree[most_promising(tree, walk["node"], scale)]["move"]] = True


@kernel
def _enter(tree: Array, walk: np.void, move: np.uint64, seat: int) -> None:
    child = child_for(tree, walk["node"], move)
    if child == NONE:
        child, walk["size"] = walk["size"], walk["size"] + 1
        plant(tree, child, walk["node"], move, seat)
    walk["node"] = child


@kernel
def _follow_chance(trees: Array, walks: Array, rows: Ints, outcomes: Keys) -> None:
    for game, row in enumerate(rows):
        if walks[row]["in_tree"]:
            _enter(trees[row], walks[row], outcomes[game], 0)


@kernel
def _prove_ends(trees: Array, walks: Array, rows: Ints, ended: Bools, returns: Array) -> None:
    for game, row in enumerate(rows):
        node = trees[row, walks[row]["node"]]
        result = returns[game, node["seat"]]
        if walks[row]["in_tree"] and ended[game] and result == int(result):
            node["proof"] = result


@kernel
def _back_up(trees: Array, walks: Array, rows: Ints, returns: Array) -> None:
    for game, row in enumerate(rows):
        tree, walk, results = trees[row], walks[row], returns[game]
        node = tree[walk["node"]]
        if is_proved(tree, walk["node"]):  # which outranks the playout that followed
            results[node["seat"]], results[1 - node["seat"]] = node["proof"], -node["proof"]
        back_up(tree, walk["node"], results)
        walk["worst"] = min(walk["worst"], results.min())
        walk["best"] = max(walk["best"], results.max())
        walk["node"], walk["in_tree"] = ROOT, True


@kernel
def _judge_moves(trees: Array, rows: Ints, verdicts: Array) -> None:
    for place, row in enumerate(rows):
        for action in range(verdicts.shape[1]):
            judge(trees[place], action, verdicts[row, action])
