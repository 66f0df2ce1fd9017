"""What a set of finished episodes says about an agent."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import sqrt
from typing import Any, Self

import numpy as np

from ..intervals import Z95, wilson
from .scribe import Played


@dataclass(frozen=True, kw_only=True)
class Tally:
    """A win is a higher return than every other seat's, or in a game for one a positive return."""

    episodes: int
    distinct: int  # different games among the episodes
    wins: int
    draws: int
    losses: int
    score: float  # from 0 to 1, with a half for a draw
    interval: tuple[float, float]  # of the score; a repeated game doesn't narrow it
    mean_return: float
    return_interval: tuple[float, float] | None  # None for a single episode

    @classmethod
    def of(cls, played: Sequence[Played], seats: Sequence[int]) -> Self:
        """The results of the agent that sat in `seats`, one for each episode."""
        count = len(played)
        returns = np.array([each.returns for each in played])
        own = returns[np.arange(count), seats]
        returns[np.arange(count), seats] = -np.inf if returns.shape[1] > 1 else 0
        rival = returns.max(axis=1)
        wins, draws = int((own > rival).sum()), int((own == rival).sum())
        score, mean = (wins + draws / 2) / count, float(own.mean())
        distinct = len({(each.actions, each.returns) for each in played})
        margin = Z95 * float(own.std(ddof=1)) / sqrt(count) if count > 1 else None
        return cls(
            episodes=count,
            distinct=distinct,
            wins=wins,
            draws=draws,
            losses=count - wins - draws,
            score=score,
            interval=wilson(score, distinct),
            mean_return=mean,
            return_interval=None if margin is None else (mean - margin, mean + margin),
        )


@dataclass(frozen=True, kw_only=True)
class Match:
    """One agent's episodes against one opponent."""

    opponent: str | None  # None in a game for one
    total: Tally
    by_seat: dict[int, Tally]
    played: Sequence[Played]
    seats: Sequence[int]  # the agent's, in each episode

    @classmethod
    def of(cls, opponent: str | None, played: Sequence[Played], seats: Sequence[int]) -> Self:
        by_seat = {}
        for seat in sorted(set(seats)):
            its = [each for each, sat in zip(played, seats, strict=True) if sat == seat]
            by_seat[seat] = Tally.of(its, [seat] * len(its))
        total = Tally.of(played, seats)
        return cls(opponent=opponent, total=total, by_seat=by_seat, played=played, seats=seats)

    def __repr__(self) -> str:
        return f"Match(opponent={self.opponent!r}, total={self.total})"

    def summary(self) -> dict[str, Any]:
        """The figures as JSON values."""
        seats = [{"seat": seat, **asdict(tally)} for seat, tally in self.by_seat.items()]
        return {"opponent": self.opponent, **asdict(self.total), "seats": seats}
