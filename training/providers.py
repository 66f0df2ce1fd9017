"""Providers: what changes from one episode to the next, asked for by episode index."""

from abc import ABC, abstractmethod
from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate
from statistics import fmean
from typing import Any

import numpy as np

from ..games.arrays import State
from ..games.errors import InputError, check_type, list_of, real_number, whole_number
from ..games.keys import episode_keys, fold, uniform
from .records import Episodes

DRAW_SALT = -2  # apart from the moves' keys, which fold the same episode keys


@dataclass(frozen=True, kw_only=True)
class EpisodeParameters:
    opening: Sequence[int] = ()  # actions that are played before any agent is asked
    options: Mapping[str, Any] = field(default_factory=dict)  # for the environment's reset
    guests: Mapping[int, str] = field(default_factory=dict)  # by seat: one of the manager's guests
    epsilon: Mapping[int, float] = field(default_factory=dict)  # by seat, in place of its schedule
    same_luck_as: int | None = None  # an episode index whose randomness this one repeats

    def __post_init__(self) -> None:
        list_of("opening", self.opening, (int, np.integer), "an action's number")
        for name in "options", "guests", "epsilon":
            check_type(name, getattr(self, name), (dict, Mapping), "a dict")
        for rate in self.epsilon.values():
            real_number("epsilon", rate, 0, 1)
        if self.same_luck_as is not None:
            whole_number("same_luck_as", self.same_luck_as, 0)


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


class ListProvider(Provider):
    """Episode i gets `choices[i]`. At its end the list starts again."""

    def __init__(self, choices: Sequence[EpisodeParameters]) -> None:
        self.choices = _checked(choices)

    def parameters(self, episode: int) -> EpisodeParameters:
        return self.choices[episode % len(self.choices)]


class ConstantProvider(ListProvider):
    def __init__(self, parameters: EpisodeParameters) -> None:
        super().__init__([parameters])


class RandomProvider(Provider):
    """Draws a choice for each episode, from the seed and the episode's index alone."""

    def __init__(
        self,
        choices: Sequence[EpisodeParameters],
        *,
        weights: Sequence[float] | None = None,
        seed: int = 0,
    ) -> None:
        self.choices, self.seed = _checked(choices), whole_number("seed", seed, 0)
        weights = [1.0] * len(self.choices) if weights is None else weights
        weights = list_of("weights", weights, object, "a number")
        totals = list(accumulate(real_number("A weight", weight, 0) for weight in weights))
        if len(totals) != len(self.choices) or not totals[-1]:
            raise InputError("weights need one number for each choice, not all 0.")
        self._bounds = [total / totals[-1] for total in totals[:-1]]

    def parameters(self, episode: int) -> EpisodeParameters:
        key = fold(episode_keys(self.seed, np.array([episode])), DRAW_SALT)
        return self.choices[bisect(self._bounds, uniform(key)[0])]


class Curriculum(Provider):
    """Moves to the next stage when the seat `pupil` averages `pass_mark` over `episodes` episodes.

    Those are picked as they start. The first to end would be the shortest: a biased sample.
    """

    def __init__(
        self,
        stages: Sequence[EpisodeParameters],
        *,
        pupil: int = 0,
        pass_mark: float = 0.5,
        episodes: int = 200,
    ) -> None:
        self.stages, self.pass_mark = _checked(stages), real_number("pass_mark", pass_mark)
        self.pupil = whole_number("pupil", pupil, 0)
        self.episodes = whole_number("episodes", episodes, 1)
        self.stage = 0
        self._awaited: set[int] = set()
        self._returns: list[float] = []

    def parameters(self, episode: int) -> EpisodeParameters:
        if len(self._awaited) + len(self._returns) < self.episodes:
            self._awaited.add(episode)
        return self.stages[self.stage]

    def observe(self, episodes: Episodes) -> None:
        whole_number("pupil", self.pupil, 0, episodes.returns.shape[1] - 1)
        returns = episodes.returns[:, self.pupil]
        for episode, result in zip(episodes.index.tolist(), returns.tolist(), strict=True):
            if episode in self._awaited:
                self._awaited.remove(episode)
                self._returns.append(result)
        if len(self._returns) >= self.episodes:
            if fmean(self._returns) >= self.pass_mark:
                self.stage = min(self.stage + 1, len(self.stages) - 1)
            self._returns = []

    def get_state(self) -> State:
        return {"stage": self.stage, "awaited": sorted(self._awaited), "returns": [*self._returns]}

    def set_state(self, state: State) -> None:
        self.stage = min(state["stage"], len(self.stages) - 1)
        self._awaited, self._returns = set(state["awaited"]), list(state["returns"])


class CombinedProvider(Provider):
    """Several at once, such as one for the game and one for each seat. The last wins a clash."""

    def __init__(self, *providers: Provider) -> None:
        self.providers = list_of("providers", providers, Provider, "a Provider")

    def parameters(self, episode: int) -> EpisodeParameters:
        return reduce(
            _overlaid, (each.parameters(episode) for each in self.providers), EpisodeParameters()
        )

    def observe(self, episodes: Episodes) -> None:
        for provider in self.providers:
            provider.observe(episodes)

    def get_state(self) -> State:
        return {"providers": [provider.get_state() for provider in self.providers]}

    def set_state(self, state: State) -> None:
        for provider, provider_state in zip(self.providers, state["providers"], strict=True):
            provider.set_state(provider_state)


def _overlaid(under: EpisodeParameters, over: EpisodeParameters) -> EpisodeParameters:
    return EpisodeParameters(
        opening=over.opening if len(over.opening) else under.opening,
        options={**under.options, **over.options},
        guests={**under.guests, **over.guests},
        epsilon={**under.epsilon, **over.epsilon},
        same_luck_as=under.same_luck_as if over.same_luck_as is None else over.same_luck_as,
    )


def _checked(choices: Sequence[EpisodeParameters]) -> list[EpisodeParameters]:
    if not (choices := list_of("the choices", choices, EpisodeParameters, "EpisodeParameters")):
        raise InputError("A provider takes a list of one or more EpisodeParameters.")
    return choices
