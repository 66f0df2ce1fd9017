"""The frozen records that hooks are shown: first for a `BatchHook`, then for a `Hook`.

Their arrays are never changed afterwards.
"""

from dataclasses import dataclass, field

from ..games.arrays import Array, Bools, Floats, Ints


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
    seconds: Array  # [n]: on the clock, from each one's start to its end


@dataclass(frozen=True, kw_only=True)
class Start:
    """An episode that is about to begin."""

    index: int
    worker: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Turn:
    """A seat that is about to make a real move."""

    episode: int  # its index
    seat: int
    observation: Array
    mask: Bools  # [actions]


@dataclass(frozen=True, kw_only=True, eq=False)
class Move(Turn):
    action: int
    rewards: tuple[float, ...]  # by seat; of moves made at once, the last one brings them


@dataclass(frozen=True, kw_only=True)
class Episode(Start):
    """An episode that has ended."""

    seats: tuple[int, ...]  # who made each real move
    actions: tuple[int, ...]  # by move
    rewards: tuple[tuple[float, ...], ...]  # by move, then by seat
    returns: tuple[float, ...]  # by seat
    truncated: bool
    seconds: float = field(compare=False)  # on the clock; a batch's episodes overlap
