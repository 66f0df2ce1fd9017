"""Finds the move that decided a finished game, by solving it backwards from the end."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from .diagram import MARKS
from .in_a_row import InARow
from .solver import OverBudgetError, Solver

REVIEW_NODES = 15_000_000  # about three seconds
DRAW, WIN = 0, 1  # the least score of each
TOO_DEEP = "and earlier moves take too long to solve."


@dataclass(frozen=True)
class Review:
    words: str
    mistake: int | None = None  # how many moves came before it
    better: Sequence[int] = ()  # the actions that would have done better


def review(game: InARow, actions: Sequence[int], *, max_nodes: int = REVIEW_NODES) -> Review:
    """The loser's last move from a position that wasn't lost, or in a draw the last missed win."""
    reviewer = _Reviewer(game, actions, max_nodes)
    return reviewer.of_loss() if game.diagram(game.position(actions)).line else reviewer.of_draw()


class _Reviewer:
    """A move is known by `count`, the number of moves before it."""

    def __init__(self, game: InARow, actions: Sequence[int], max_nodes: int) -> None:
        self._game, self._actions, self._max_nodes = game, actions, max_nodes
        self._solver = Solver(game)
        self._losers_moves = range(len(actions) - 2, -1, -2)

    def of_draw(self) -> Review:
        for count in reversed(range(len(self._actions))):
            try:
                if wins := self._scoring(count, WIN):
                    return self._fault(count, "let a win slip", wins, "won.")
            except OverBudgetError:
                return Review(f"No win was missed after move {count + 1}, {TOO_DEEP}")
        return Review("Nobody made a mistake.")

    def of_loss(self) -> Review:
        loser = _mark(len(self._actions))
        for count in self._losers_moves:
            try:
                holds = self._scoring(count, DRAW)
            except OverBudgetError:
                return self._at_a_glance(f"{loser} was lost after move {count + 1}, {TOO_DEEP}")
            if holds:
                with suppress(OverBudgetError):
                    if wins := self._scoring(count, WIN):
                        return self._fault(count, "lost the game", wins, "won.")
                return self._fault(count, "lost the game", holds, "held.")
        return Review(f"{loser} was lost from the start, against perfect play.")

    def _at_a_glance(self, known: str) -> Review:
        """Short games are the hardest to solve, but most of them are lost to a simple trap."""
        for count in self._losers_moves:
            states = self._game.position(self._actions[:count])[None]
            trapped = self._game.proven(states)[0] < 0
            escapes = np.flatnonzero(self._game.legal(states)[0] & ~trapped).tolist()
            if escapes and trapped[self._actions[count]]:
                return self._fault(count, "allowed a quick win", escapes, f"stopped that. {known}")
        return Review(known)

    def _scoring(self, count: int, least: int) -> list[int]:
        state = self._game.position(self._actions[:count])
        nodes_left = max(1, self._max_nodes - self._solver.nodes)
        return self._solver.moves_scoring(state, least, max_nodes=nodes_left)

    def _fault(self, count: int, harm: str, better: list[int], instead: str) -> Review:
        unit = self._game.unit
        *others, last = (str(action + 1) for action in better)
        either = f"{', '.join(others)} or {last}" if others else last
        move = f"Move {count + 1}, {_mark(count)} in {unit} {self._actions[count] + 1}"
        words = f"{move}, {harm}. {unit.capitalize()} {either} would have {instead}"
        return Review(words, count, better)


def _mark(count: int) -> str:
    return MARKS[1 + count % 2]
