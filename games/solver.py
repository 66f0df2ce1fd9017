"""Exact scores for k in a row.

A score is for the seat to move: 0 for a draw, positive for a win and negative for a loss. Its size
is `(cells + 1) // 2 + 1` minus the winner's stones at the end, so a sooner win is larger.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product

import numpy as np

from . import bitboard
from .arrays import Array, Floats, Ints
from .errors import InputError, whole_number
from .game import Game
from .in_a_row import InARow
from .solver_bounds import win_score
from .solver_search import CHILD, FRAME, IDLE, lay_out, search, search_each
from .solver_table import CACHE_LINE, UNBOUNDED, new_table
from .tactics import LATER

# A larger table saves a few nodes, but loses more than that in trips to main memory.
TABLE_MEGABYTES = 32
MOST_MEGABYTES = 2**14
NODES_BETWEEN_PAUSES = 2**18  # a few hundredths of a second
NO_LIMIT = 2**62


class OverBudgetError(Exception):
    """The answer takes more nodes than were allowed. The solver can be asked again."""


def solvable(game: Game) -> InARow:
    """`game`, once it is known to have a solver."""
    game = game.twin or game
    if not isinstance(game, InARow):
        raise InputError(f"{game.name} has no solver. Only connect4 and tictactoe have one.")
    return game


def moves_to_win(game: InARow, state: Array, score: int) -> int:
    """How many more stones the winner plays, when the seat to move gets a score other than 0."""
    mover, waiter = np.bitwise_count(state).tolist()
    at_the_end = win_score(game.geometry, 1) + 1 - abs(score)
    return int(at_the_end - (mover if score > 0 else waiter))


class Solver:
    """Answers for one state at a time. What it learns from one speeds up the next.

    It visits several million nodes a second. A few dozen times a second it heeds Ctrl-C, and calls
    `progress` with `nodes`, the count so far. A question with `max_nodes` raises `OverBudgetError`
    when it has used that many.
    """

    def __init__(
        self,
        game: Game,
        *,
        megabytes: int = TABLE_MEGABYTES,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        self.game = game = solvable(game)
        self.progress = progress
        self.nodes = 0
        size = whole_number("megabytes", megabytes, 1, MOST_MEGABYTES) * 2**20
        self._table = new_table(min(size, CACHE_LINE * 3**game.longest_game))
        self._layout = lay_out(game)
        self._frames = np.zeros(game.longest_game, FRAME)
        self._children = np.zeros((game.longest_game, game.noop()), CHILD)
        self._next_pause = NODES_BETWEEN_PAUSES

    def scores(self, state: Array, *, max_nodes: int | None = None) -> Floats:
        """The score `[actions]` of every move, and NaN for those that are illegal."""
        position = _Position(self.game, state, self._limit(max_nodes))
        scores = np.full(self.game.action_count(), np.nan, np.float32)
        for action, move in enumerate(position.moves):
            if move:
                scores[action] = self._best_score(position, move)
        return scores

    def value(self, state: Array, *, max_nodes: int | None = None) -> int:
        """The best move's score, which is much cheaper than every move's."""
        position = _Position(self.game, state, self._limit(max_nodes))
        return self._best_score(position, sum(position.moves))

    def best_moves(self, state: Array, *, max_nodes: int | None = None) -> list[int]:
        """The actions that share the best score."""
        position = _Position(self.game, state, self._limit(max_nodes))
        if position.safe.bit_count() == 1 and not position.wins:
            return [position.moves.index(position.safe)]
        return self._scoring(position, self._best_score(position, sum(position.moves)))

    def moves_scoring(self, state: Array, least: int, *, max_nodes: int | None = None) -> list[int]:
        """The actions that score at least `least`: 0 for those that don't lose, 1 for the wins."""
        return self._scoring(_Position(self.game, state, self._limit(max_nodes)), least)

    def result_bounds(self, state: Array, actions: Sequence[int], *, max_nodes: int) -> Floats:
        """The least and the most `[2, actions]` that moves lead to: -1, 0 or 1, a win.

        It tries the legal `actions` in order, for a win and then for a draw, until one is found or
        the nodes are used up. So it is quick when the first is the best.
        """
        position = _Position(self.game, state, self._limit(max_nodes))
        bounds = np.array([[-1], [1]], np.float32).repeat(self.game.action_count(), axis=1)
        with suppress(OverBudgetError):
            for result, action in product((1, 0), actions):
                if bounds[1, action] < result:
                    continue
                bound = self._bound(position, position.moves[action], result)
                if bound >= result:
                    bounds[0, action] = result
                    break
                bounds[1, action] = np.sign(bound)
        return bounds

    def proven(self, states: Array) -> Floats:
        """The game's own `proven` `[N, actions]`, with a result for every legal move."""
        game = self.game
        results = game.proven(states)
        rows, actions = np.nonzero(game.legal(states)[:, :-1] & np.isnan(results[:, :-1]))
        after, _, _ = game.play(states[rows], actions)
        questions = np.column_stack([states[rows], after[:, 1] ^ states[rows, 0]])
        bounds = self._bounds(questions, 0)
        unbeaten = bounds == 0
        bounds[unbeaten] = self._bounds(questions[unbeaten], 1).clip(min=0)
        results[rows, actions] = LATER * np.sign(bounds)
        return results

    def _limit(self, max_nodes: int | None) -> int:
        if max_nodes is None:
            return NO_LIMIT
        return self.nodes + whole_number("max_nodes", max_nodes, 1, NO_LIMIT)

    def _scoring(self, position: "_Position", least: int) -> list[int]:
        legal = [(action, move) for action, move in enumerate(position.moves) if move]
        return [action for action, move in legal if self._bound(position, move, least) >= least]

    def _best_score(self, position: "_Position", moves: int) -> int:
        """Closes in on the score from a draw outwards, which takes fewer nodes than bisection."""
        lower, upper, target = -UNBOUNDED, UNBOUNDED, 0
        while lower < upper:
            bound = self._bound(position, moves, target)
            if bound >= target:
                lower, target = bound, bound + 1
            else:
                upper = target = bound
        return lower

    def _bound(self, position: "_Position", moves: int, target: int) -> int:
        """On the best score of `moves`: a lower bound if it reaches `target`, else an upper one."""
        if moves & position.wins:
            return position.score_now
        if not moves & position.safe:
            return -position.score_next
        question = position.own, position.other, np.uint64(moves & position.safe), target
        stack = self._layout, self._table, self._frames, self._children
        depth = IDLE
        while self.nodes < position.limit:
            pause = min(self._next_pause, position.limit)
            depth, self.nodes = search(*stack, question, depth, self.nodes, pause)
            self._report()
            if depth == IDLE:
                return int(self._frames["best"][0])
        raise OverBudgetError

    def _bounds(self, questions: Array, target: int) -> Ints:
        """Like `_bound`, for many moves that neither win nor lose at once."""
        stack = self._layout, self._table, self._frames, self._children
        bounds, done, depth = np.empty(len(questions), np.int64), 0, IDLE
        while done < len(questions):
            done, depth, self.nodes = search_each(
                *stack, questions, target, bounds, (done, depth, self.nodes), self._next_pause
            )
            self._report()
        return bounds

    def _report(self) -> None:
        if self.nodes >= self._next_pause:
            self._next_pause += NODES_BETWEEN_PAUSES
            if self.progress:
                self.progress(self.nodes)


class _Position:
    """A question's state, with its moves as bits and what one glance says about them."""

    def __init__(self, game: InARow, state: Array, limit: int) -> None:
        geometry = game.geometry
        self.limit = limit
        self.own, self.other = own, other = np.asarray(state, np.uint64)
        if game.legal(np.array([[own, other]]))[0, -1]:
            raise InputError("The game is over, so there is no move to score.")
        playable = bitboard.playable(geometry, own | other)
        self.moves: list[int] = (game.action_cells & playable).tolist()
        self.wins = int(bitboard.threats(geometry, own, own | other) & playable)
        self.safe = int(bitboard.safe_moves(geometry, own, other))
        played = int(own | other).bit_count()
        self.score_now = win_score(geometry, played + 1)
        self.score_next = win_score(geometry, played + 2)
