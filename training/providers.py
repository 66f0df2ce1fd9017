"""Providers: what changes from one episode to the next, asked for by episode index."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..games.arrays import State
from .records import Episodes


@dataclass(frozen=True, kw_only=True)
class EpisodeParameters:
    opening: Sequence[int] = ()  # actions that are played before any agent is asked
    options: Mapping[str, Any] = field(default_factory=dict)  # for the environment's reset
    guests: Mapping[int, str] = field(default_factory=dict)  # by seat: one of the manager's guests
    epsilon: Mapping[int, float] = field(default_factory=dict)  # by seat, in place of its schedule
    same_luck_as: int | None = None  # an episode index whose randomness this one repeats


class Provider(ABC):
    @abstractmethod
    def parameters(self, episode: int) -> EpisodeParameters:
        """Called just before the episode starts."""

    def observe(self, episodes: Episodes) -> None:  # noqa: B027
        """Called with the results, for a provider that adapts to them."""

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:  # noqa: B027
        """Take back what `get_state` gave."""
