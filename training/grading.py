"""Grades an agent by the share of its moves that perfect play approves."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from ..agents.agent import Agent
from ..agents.manager import MultiAgentManager
from ..games.arrays import Bools, Ints
from ..games.errors import IllegalMoveError, InputError, check_type, whole_number
from ..games.keys import episode_keys
from ..games.paths import as_path
from ..games.positions import Positions, read_positions
from ..games.positions_sets import standard_positions
from ..games.solver import solvable
from .intervals import wilson

BATCH = 1024
RESULTS = {1: "win", 0: "draw", -1: "loss"}


class Share(NamedTuple):
    """How an agent did on some positions."""

    positions: int
    right: int
    accuracy: float
    interval: tuple[float, float]
    chance: float  # the accuracy of a uniformly random legal move


class Mistake(NamedTuple):
    row: int  # in the graded positions
    moves: str
    action: int
    score: int
    best_actions: list[int]
    best_score: int

    @property
    def cost(self) -> str:
        """Such as "win to loss"."""
        return " to ".join(RESULTS[np.sign(score)] for score in (self.best_score, self.score))


@dataclass(frozen=True, eq=False)
class Grade:
    """An agent's move in each of some positions."""

    positions: Positions
    actions: Ints

    @property
    def right(self) -> Bools:
        """`[N]`: whether each move has the result of the best one."""
        right: Bools = self.positions.right[np.arange(len(self.actions)), self.actions]
        return right

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def total(self) -> Share:
        return self._share(np.ones(len(self.actions), bool))

    @property
    def by_phase(self) -> dict[str, Share]:
        phases = self.positions.phases
        return {phase: self._share(phases == phase) for phase in dict.fromkeys(phases.tolist())}

    @property
    def by_seat(self) -> dict[int, Share]:
        seats = self.positions.seats
        return {seat: self._share(seats == seat) for seat in np.unique(seats).tolist()}

    def mistakes(self, most: int | None = None) -> list[Mistake]:
        """The worst first: wins that became losses, and then by the fall in score."""
        rows = np.flatnonzero(~self.right)
        scores = self.positions.scores
        played, best = scores[rows, self.actions[rows]], np.nanmax(scores[rows], axis=1)
        order = np.lexsort((played - best, np.sign(played) - np.sign(best)))
        return [
            Mistake(
                row=int(row),
                moves=self.positions.moves[row],
                action=int(self.actions[row]),
                score=int(played[place]),
                best_actions=np.flatnonzero(scores[row] == best[place]).tolist(),
                best_score=int(best[place]),
            )
            for place, row in zip(order[:most], rows[order[:most]], strict=True)
        ]

    def summary(self, *, mistakes: int = 0) -> dict[str, Any]:
        """Plain values, for JSON."""
        game = self.positions.game
        return {
            "game": game.name,
            "options": dict(game.options),
            **self.total._asdict(),
            "by_phase": {phase: share._asdict() for phase, share in self.by_phase.items()},
            "by_seat": {str(seat): share._asdict() for seat, share in self.by_seat.items()},
            "mistakes": [mistake._asdict() for mistake in self.mistakes(mistakes)],
        }

    def _share(self, rows: Bools) -> Share:
        count, right = int(rows.sum()), int(self.right[rows].sum())
        chance = self.positions.right[rows].sum(axis=1) / self.positions.masks[rows].sum(axis=1)
        accuracy = right / count
        return Share(count, right, accuracy, wilson(accuracy, count), float(chance.mean()))


def grade(
    agent: Agent | MultiAgentManager,
    positions: Positions | str | PathLike[str] | None = None,
    *,
    batch: int = BATCH,
    progress: Callable[[int], object] | None = None,
) -> Grade:
    """Ask for a greedy move in each position, of a set or a file: by default, the game's own set.

    The agent neither learns nor uses up any randomness. It breaks ties as a new copy of it would in
    `compute_action`, asked for the positions in order. `progress` hears how many are done.
    """
    check_type("agent", agent, Agent | MultiAgentManager, "an agent, such as `load` returns")
    agent = agent.as_agent() if isinstance(agent, MultiAgentManager) else agent
    game = solvable(agent.game.twin or agent.game)
    if positions is None:
        positions = standard_positions(game)
    elif not isinstance(positions, Positions):
        positions = read_positions(game, as_path("positions", positions))
    if positions.game.describe() != game.describe():
        raise InputError(f"The agent plays {game.describe()}, not {positions.game.describe()}.")
    if not positions or (np.isnan(positions.scores) & positions.masks).any():
        raise InputError("Grading needs positions with a score for every legal move.")

    everyone = np.arange(len(positions))
    states, masks, seats = positions.states, positions.masks, positions.seats
    keys = episode_keys(agent.seed, everyone)
    actions = np.empty(len(positions), np.int64)
    for start in range(0, len(positions), whole_number("batch", batch, 1)):
        rows = everyone[start : start + batch]
        actions[rows] = agent.answer(states[rows], masks[rows], seats[rows], keys[rows])
        if progress:
            progress(start + len(rows))

    legal = (actions >= 0) & masks[everyone, actions.clip(0, game.noop())]
    for row in np.flatnonzero(~legal).tolist():
        raise IllegalMoveError(
            f"The agent chose action {actions[row]}, which is illegal after {positions.moves[row]}."
        )
    return Grade(positions, actions)
