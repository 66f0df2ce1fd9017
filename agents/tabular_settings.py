"""The settings of a tabular agent."""

from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import Field

from .settings import ExplorerSettings, Settings, Share

Method: TypeAlias = Literal["monte-carlo", "q-learning", "sarsa"]
METHODS: tuple[Method, ...] = get_args(Method)


class TabularExplorerSettings(ExplorerSettings):
    """Monte Carlo and SARSA learn what their own play is worth, so exploration has to fade."""

    start: Share = 1.0
    """Epsilon, the share of random moves, at first."""
    end: Share = 0.01
    """Epsilon once the schedule is over."""
    opening: Share = 0.0
    """An opening is random moves, for up to this share of the longest game, or of 40 moves."""


class TabularSettings(Settings):
    explorer: TabularExplorerSettings = TabularExplorerSettings()
    """Exploration, as in `agent.explorer`."""
    discount: Share = 0.99
    """What a reward is worth for each of the seat's own moves that it lies ahead."""
    recency: Annotated[float, Field(ge=1, le=10**6)] = 10.0
    """A value's nth update has the step size recency / (recency + n - 1). 1 gives a plain mean."""
    step_size: Annotated[float, Field(gt=0, le=1)] | None = None
    """A constant step size, in place of one that falls."""
    megabytes: Annotated[float, Field(ge=0.001, le=10**6)] = 200.0
    """The most memory that a table takes. Once it is full, new positions aren't learned."""
