"""Best-first minimax on a network's values, for a batch of positions at once.

Each position grows a graph. A node holds an estimate for each of its moves, from one evaluation.
Once a move has been followed, the best value in the node that it leads to replaces the estimate.
Every round follows the moves that are likeliest to be played, by a softmax over values at each
node on the way to them. Lines that meet in one position share its node.
"""

from collections.abc import Callable
from math import exp

import numpy as np

from ..games.arrays import Array, Bools, Floats, Ints
from ..games.game import Rules
from ..games.jit import inlined, kernel

ROUNDS = 16  # each is one network call, and takes a line one choice further
TEMPERATURE, ROOT_TEMPERATURE = 0.1, 0.2  # for returns from -1 to 1
PATIENCE = 0.9999  # a discount, just enough to prefer the sooner win
TIE_BREAK = 1e-12  # of moves that are as likely, the earliest is followed first
NONE = -1

MOVE = np.dtype(
    [
        ("value", np.float32),  # to the node's mover; -inf if it is illegal
        ("exact", np.bool_),
        ("child", np.int32),
        ("reward", np.float32),  # on the way to the child
        ("factor", np.float32),  # for the child's value: negative if the other seat moves there
    ],
    align=True,
)


class SearchGraph:
    """`evaluate` gives values `[N, actions]` for states, and is asked for `size` a root at most."""

    def __init__(
        self, game: Rules, evaluate: Callable[[Array], Floats], roots: Array, size: int
    ) -> None:
        self._game, self._evaluate, self._size = game, evaluate, size
        # Where a win is all that counts, one proved win settles a node.
        self._decisive = game.traits.duel and game.traits.unit_returns
        shape = len(roots), size
        self._states = np.empty((*shape, *game.state_shape), game.state_dtype)
        self._depths = np.full(shape, np.iinfo(np.int64).max)  # so that unused nodes sort last
        self._moves = np.empty((*shape, game.action_count()), MOVE)
        self._counts = np.zeros(len(roots), np.int64)
        self._known: dict[tuple[int, int, bytes], int] = {}
        self._nodes_for(np.arange(len(roots)), np.zeros(len(roots), np.int64), roots)

    def grow(self) -> tuple[Floats, Bools]:
        """The values `[N, actions]` of the roots' moves, and which of them are exact."""
        roots = self._moves[:, 0]
        scales = np.ones(len(roots))
        if not self._game.traits.unit_returns:
            scales *= np.abs(np.nan_to_num(roots["value"], neginf=0)).max(axis=1) + 1e-6
        for rounds_left in range(ROUNDS, -1, -1):
            orders = np.argsort(self._depths, axis=1, kind="stable")
            chances = _survey(self._moves, orders, self._counts, self._decisive, scales)
            if not (rounds_left and chances.any()):
                break
            wanted = -((self._counts - self._size) // rounds_left)
            ranked = np.sort(chances.reshape(len(roots), -1), axis=1)
            bars = ranked[np.arange(len(roots)), -1 - wanted]
            self._follow(*np.nonzero(chances > bars[:, None, None]))
        return roots["value"], roots["exact"]

    def _follow(self, graphs: Ints, nodes: Ints, actions: Ints) -> None:
        """Play the moves, and then any that are forced, which need no evaluation."""
        game, moves = self._game, self._moves[graphs, nodes, actions]
        states, depths = self._states[graphs, nodes], self._depths[graphs, nodes]
        movers, rows, played = game.mover(states), np.arange(len(graphs)), actions
        for _ in range(game.longest_game):
            keys = np.zeros(len(rows), np.uint64)
            states[rows], rewards, moves["exact"][rows] = game.play(states[rows], played, keys)
            moves["reward"][rows] += rewards[np.arange(len(rows)), movers[rows]]
            depths[rows] += 1
            rows = rows[~moves["exact"][rows]]
            proven = game.proven(states[rows])
            hopeful = game.legal(states[rows]) & ~(self._decisive & (proven < 0))
            forced = (hopeful.sum(axis=1) == 1) & (hopeful & np.isnan(proven)).any(axis=1)
            rows, played = rows[forced], hopeful[forced].argmax(axis=1)
            if not len(rows):
                break
        discounts = PATIENCE ** (depths - self._depths[graphs, nodes])
        moves["value"] = discounts * self._certain(moves["reward"])  # if the game has ended
        moves["factor"] = np.where(game.mover(states) == movers, discounts, -discounts)
        going = ~moves["exact"]
        moves["child"][going] = self._nodes_for(graphs[going], depths[going], states[going])
        self._moves[graphs, nodes, actions] = moves

    def _nodes_for(self, graphs: Ints, depths: Ints, states: Array) -> Ints:
        """Each position's node, made if it is new. Keeping depths apart rules out cycles."""
        nodes, counts, new = np.empty(len(graphs), np.int64), self._counts.tolist(), []
        keys = zip(
            graphs.tolist(), depths.tolist(), map(np.ndarray.tobytes, states[:, None]), strict=True
        )
        for row, key in enumerate(keys):
            nodes[row] = node = self._known.setdefault(key, counts[key[0]])
            if node == counts[key[0]]:
                counts[key[0]] += 1
                new.append(row)
        self._counts[:] = counts
        if new:
            place = graphs[new], nodes[new]
            self._states[place], self._depths[place] = states[new], depths[new]
            self._moves[place] = self._first_look(states[new])
        return nodes

    def _first_look(self, states: Array) -> Array:
        proven = self._game.proven(states)
        moves = np.zeros(proven.shape, MOVE)
        moves["child"], moves["exact"] = NONE, ~np.isnan(proven)
        moves["value"] = np.where(moves["exact"], self._certain(proven), self._evaluate(states))
        return moves

    def _certain(self, results: Floats) -> Floats:
        """A proved win goes above any estimate, and a proved loss below."""
        return np.sign(results) + results if self._decisive else results


@kernel
def _survey(moves: Array, orders: Ints, counts: Ints, decisive: bool, scales: Array) -> Array:
    """Back values up, and give each move that is yet to be followed its chance of being played."""
    chances = np.zeros(moves.shape)
    values, settled = np.empty(orders.shape[1]), np.empty(orders.shape[1], np.bool_)
    for graph in range(len(moves)):
        order = orders[graph, : counts[graph]]
        _back_up(moves[graph], order, decisive, values, settled)
        _spread(moves[graph], order, scales[graph], values, settled, chances[graph])
    return chances


@inlined
def _back_up(moves: Array, order: Ints, decisive: bool, values: Array, settled: Bools) -> None:
    """Minimax, from the deepest node to the root."""
    for node in order[::-1]:
        best, all_exact, won = -np.inf, True, False
        for move in moves[node]:
            if move.child != NONE:
                move.value = move.reward + move.factor * values[move.child]
                move.exact = settled[move.child]
            if move.value > -np.inf:
                best = max(best, move.value)
                all_exact &= move.exact
                won |= decisive and move.exact and move.value > 0
        values[node], settled[node] = best, all_exact or won


@inlined
def _spread(
    moves: Array, order: Ints, scale: float, values: Array, settled: Bools, chances: Array
) -> None:
    """Share the root's chance of 1 out over the moves that aren't exact, node by node."""
    reach, weights = np.zeros(len(order)), np.empty(moves.shape[1])
    reach[0] = 1
    for node in order:
        if settled[node] or not reach[node]:
            continue
        temperature, total = scale * (TEMPERATURE if node else ROOT_TEMPERATURE), 0.0
        for action, move in enumerate(moves[node]):
            behind = (values[node] - move.value) / temperature
            weights[action] = 0 if move.exact or behind == np.inf else exp(-min(behind, 50))
            total += weights[action]
        for action, move in enumerate(moves[node]):
            chance = reach[node] * weights[action] / total
            if move.child == NONE:
                chances[node, action] = chance * (1 - TIE_BREAK * (node * len(weights) + action))
            else:
                reach[move.child] += chance
