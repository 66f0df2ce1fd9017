"""When a run saves itself, and what it keeps."""

from typing import Annotated

from pydantic import Field

from ..agents.settings import Settings


class CheckpointSettings(Settings):
    periodic: bool = True
    """Save along the way. A run always saves when it ends or is interrupted."""
    seconds: Annotated[float, Field(gt=0)] = 8.0
    """The time between checkpoints. After thirty of these, they spread out as the run goes on."""
    keep: Annotated[int, Field(ge=1)] = 2
    """How many of the newest checkpoints stay on disk. The best weights are always kept."""
    contests: Annotated[int, Field(ge=0, le=1000)] = 5
    """The most times that the weights challenge the best so far. With 0, the best is the latest."""
    contest_episodes: Annotated[int, Field(ge=10, le=100_000)] = 64
    """Episodes from each seat in such a contest."""
