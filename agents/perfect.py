"""The opponent that makes no mistakes: it wins as soon as it can, and loses as late as it can."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..games.arrays import Array, Ints, Keys
from ..games.env import Env
from ..games.game import Game
from ..games.solver import Solver
from ..games.solver_cost import WORTH_A_WARNING, roughly, seconds_by_stones
from .baseline import Baseline

POSITIONS_REMEMBERED = 2**16  # matches meet the earliest and hardest ones again and again


class PerfectAgent(Baseline):
    name = "perfect"

    def __init__(self, game: Game | Env, *, seed: int = 0) -> None:
        super().__init__(game, seed=seed)
        self.solver = Solver(self.game)
        self._best_moves = lru_cache(POSITIONS_REMEMBERED)(self._solve)

    def scores(self, states: Array, keys: Keys) -> Ints:
        best = np.zeros((len(states), self.game.action_count()), np.int64)
        for row, (own, other) in enumerate(states.tolist()):
            best[row, self._best_moves(own, other)] = 1
        return best

    def seconds_for(self, *, games: int = 1, opening_moves: int = 0) -> float:
        """Roughly how long it will think in all, in games from both seats after random openings."""
        total = 0.0
        for stones, seconds in enumerate(seconds_by_stones(self.game)[opening_moves:].tolist()):
            # Its own moves hardly vary, so only the opening's and the opponent's add positions.
            different = self.game.noop() ** (opening_moves + (stones + 1) // 2)
            total += seconds * min(games / 2, different)
        return total

    def warning(self, *, games: int = 1, opening_moves: int = 0) -> str | None:
        """What to tell someone before those games, if they will be slow."""
        seconds = self.seconds_for(games=games, opening_moves=opening_moves)
        if seconds < WORTH_A_WARNING:
            return None
        return (
            f"perfect will think for {roughly(seconds)} in all, as it solves each position afresh. "
            "Every extra opening move about halves that. Ctrl-C stops it."
        )

    def _solve(self, own: int, other: int) -> list[int]:
        return self.solver.best_moves(np.array([own, other], np.uint64))

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets no copy of the table, and starts its own."""
        return {"game": self.game, "seed": self.seed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        PerfectAgent.__init__(self, **state)
