"""What a run writes to its logs, and how often."""

from typing import Annotated

from pydantic import Field

from ..agents.settings import Settings


class LogSettings(Settings):
    enabled: bool = True
    """Write the curves as JSON lines. Without them, stop conditions have no metrics to follow."""
    tensorboard: bool = True
    """Also write them as TensorBoard events."""
    points: Annotated[int, Field(ge=1, le=100_000)] = 200
    """The most points that a training curve gets, evenly spread over the run."""
    evaluations: Annotated[int, Field(ge=0, le=10_000)] = 20
    """The most times that the agent is evaluated. A short run has fewer, to keep them cheap."""
    opponents: Annotated[tuple[str, ...], Field(max_length=16)] | None = None
    """Whom it plays then. By default `random`, and `heuristic` in a game that has it."""
    episodes: Annotated[int, Field(ge=2, le=100_000)] = 200
    """Episodes against each opponent in an evaluation."""
    grade: bool = True
    """Also grade its moves against perfect play, in a game with ready solved positions."""
