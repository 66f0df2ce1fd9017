"""Who a learner meets in training besides its present self."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ..agents.settings import Settings, Share
from .log_settings import no_imports


class LeagueSettings(Settings):
    share: Share = 0.0
    """The share of training games in which one seat is taken by a member of the league."""
    snapshots: Annotated[int, Field(ge=0, le=32)] = 6
    """How many past selves it keeps. A new one replaces the oldest."""
    opponents: Annotated[tuple[str, ...], Field(max_length=16), AfterValidator(no_imports)] = ()
    """AGENTs that are members throughout, such as `minimax:4`."""
    episodes: Annotated[int, Field(ge=2, le=100_000)] = 32
    """Episodes that the learner plays against each member, to rate them, at each snapshot."""
