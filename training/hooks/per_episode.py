"""Hooks that keep one figure for each episode."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...games.arrays import State
from ..charts import Chart
from ..context import Context
from ..records import Episode
from .base import Hook

PLOTTED_POINTS = 60


class PerEpisode(Hook):
    """`values` has a figure for each finished episode, in index order, over all its runs."""

    def __init__(self) -> None:
        self.values: list[Any] = []

    @abstractmethod
    def measure(self, episode: Episode, seat: int | None) -> Any:
        """`seat` is None outside a `MultiAgentHook`."""

    def post_episode(self, context: Context, episode: Episode) -> None:
        self.values.append(self.measure(episode, context.seat))

    def get_state(self) -> State:
        return {"values": self.values}

    def set_state(self, state: State) -> None:
        self.values = list(state["values"])


class StepsPerEpisode(PerEpisode):
    """The real moves of the seat, or of all seats."""

    def measure(self, episode: Episode, seat: int | None) -> int:
        return len(episode.seats) if seat is None else episode.seats.count(seat)


class RewardsPerEpisode(PerEpisode):
    """The reward after each move of the episode, whoever made the move."""

    def measure(self, episode: Episode, seat: int | None) -> list[float | list[float]]:
        return [_share(rewards, seat) for rewards in episode.rewards]


class TotalRewardPerEpisode(PerEpisode):
    """The return. With `plot=True`, it is drawn in the terminal at the end."""

    def __init__(self, *, plot: bool = False) -> None:
        super().__init__()
        self.plot = plot

    def measure(self, episode: Episode, seat: int | None) -> float | list[float]:
        return _share(episode.returns, seat)

    def post_experiment(self, context: Context) -> None:
        if not (self.plot and self.values):
            return
        returns = np.reshape(self.values, (len(self.values), -1))
        parts = np.array_split(returns, min(len(returns), PLOTTED_POINTS))
        episodes = np.cumsum([len(part) for part in parts]).tolist()
        means = np.array([part.mean(axis=0) for part in parts]).T.tolist()
        seats = context.env.seats if context.seat is None else [context.seat]
        lines = {f"seat {s}": (episodes, mean) for s, mean in zip(seats, means, strict=True)}
        print(Chart("Total reward per episode", "episodes", lines).as_text())


class TimePerEpisode(PerEpisode):
    """The seconds from an episode's start to its end. The games of a batch overlap in time."""

    def measure(self, episode: Episode, seat: int | None) -> float:
        return episode.seconds


def _share(by_seat: Sequence[float], seat: int | None) -> float | list[float]:
    """The seat's figure, or a list of all if there are several and none was asked for."""
    return list(by_seat) if seat is None and len(by_seat) > 1 else by_seat[seat or 0]
