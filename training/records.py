"""The frozen records that a run shows to batch hooks. Their arrays are never changed afterwards."""

from dataclasses import dataclass

from ..games.arrays import Bools, Floats, Ints


@dataclass(frozen=True, kw_only=True)
class Starts:
    """Episodes that are about to begin, in index order."""

    index: Ints  # [n]
    games: Ints  # [n]: their rows in the environment's batch


@dataclass(frozen=True, kw_only=True)
class Step:
    """A step that is about to be played. A game in which no seat acts is idle."""

    episode: Ints  # [N]
    acting: Bools  # [N, seats]


@dataclass(frozen=True, kw_only=True)
class PlayedStep(Step):
    actions: Ints  # [N, seats]
    rewards: Floats  # [N, seats]


@dataclass(frozen=True, kw_only=True)
class Episodes:
    """Episodes that have just ended. The environment still holds their final positions."""

    index: Ints  # [n]
    games: Ints  # [n]
    moves: Ints  # [n, seats]: each seat's real moves
    returns: Floats  # [n, seats]
    terminated: Bools  # [n, seats]: False where the episode was truncated
