"""Who plays in which seat of a sitting, and who has won how many games."""

from dataclasses import dataclass

import numpy as np

from ..games.arrays import Array
from .levels import Opponent

YOU = "you"


@dataclass(eq=False)
class Player:
    opponent: Opponent | None  # None for a person
    title: str = ""  # where the agent's name isn't enough

    @property
    def name(self) -> str:
        return f"{self.opponent.name} {self.title}".strip() if self.opponent else self.title


def seated(seats: int, seat: int, own: Opponent | None, others: Opponent | None) -> list[Player]:
    """By seat: `own` in `seat`, and `others` in the rest. None stands for a person."""
    players = [Player(own), *(Player(others) for _ in range(seats - 1))]
    names = [player.name for player in players]
    for number, player in enumerate(players, start=1):
        shared = names.count(player.name) > 1
        if player.opponent:
            player.title = f"#{number}" if shared else ""
        else:
            player.title = f"Player {number}" if shared else YOU
    return moved_on(players, seat)


def moved_on(players: list[Player], seats: int) -> list[Player]:
    """Everyone so many seats later."""
    return [players[(seat - seats) % len(players)] for seat in range(len(players))]


def winner(players: list[Player], returns: Array) -> Player | None:
    """The one with the highest return, or None in a draw."""
    best = np.flatnonzero(returns == returns.max()).tolist()
    return players[best[0]] if len(best) == 1 else None
