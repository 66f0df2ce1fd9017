"""What a run writes to its logs, and how often."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ..agents.settings import Count, Settings
from ..games.user_code import names_factory


def no_imports(names: tuple[str, ...]) -> tuple[str, ...]:
    """These are stored with the run, and resuming one must never import what it names."""
    if any(map(names_factory, names)):
        raise ValueError("an opponent here can't be a module:factory")
    return names


class LogSettings(Settings):
    enabled: bool = True
    """Write the curves as JSON lines. Without them, stop conditions have no metrics to follow."""
    tensorboard: bool = True
    """Also write them as TensorBoard events."""
    every: Count | None = None
    """Steps between points. By default 16 moves of every game, and more as the run goes on."""
    evaluate: bool = True
    """Play the opponents at the start, at the end and along the way."""
    evaluate_every: Count | None = None
    """Steps between evaluations. By default, enough to keep them cheap."""
    opponents: (
        Annotated[tuple[str, ...], Field(max_length=16), AfterValidator(no_imports)] | None
    ) = None
    """By default `random`, and `heuristic` in a game that has it."""
    episodes: Annotated[int, Field(ge=2, le=100_000)] | None = None
    """Episodes against each opponent. By default 64, or up to 16 in an outside game."""
    grade: bool = True
    """At those times, also grade the moves, in a game that has a ready set of solved positions."""
