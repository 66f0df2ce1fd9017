"""What a game is, apart from any match in progress: its traits, spaces and rules.

A *state* is a compact array that stands for a position. Buffers store states, and make
observations from them when they need to. A game with n moves has n + 1 actions: the last is NoOp.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np

from .arrays import Array, Bools, Floats, Ints, Keys
from .errors import InputError, whole_number

if TYPE_CHECKING:
    from .env import Env


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What learners may assume. Each default is the one that allows no shortcut."""

    players: int
    turn_order: Literal["alternating", "sequential", "simultaneous"] = "simultaneous"
    information: Literal["perfect", "imperfect"] = "imperfect"
    chance: bool = True
    rewards: Literal["at the end", "at any step"] = "at any step"
    zero_sum: bool = False
    unit_returns: bool = False  # no seat's rewards add up to more than 1, or less than -1

    def __post_init__(self) -> None:
        whole_number("players", self.players, 1)
        for trait in fields(self)[1:]:
            check_trait(trait.name, getattr(self, trait.name), get_args(trait.type))

    @property
    def duel(self) -> bool:
        """Whether a position's value for one seat is minus its value for the other."""
        return (
            self.players == 2
            and self.zero_sum
            and self.turn_order != "simultaneous"
            and self.information == "perfect"
            and self.rewards == "at the end"
        )


def check_trait(name: str, value: object, choices: tuple[object, ...] = ()) -> None:
    """A trait without `choices` is true or false."""
    if value not in (choices := choices or (True, False)):
        wanted = " or ".join(map(repr, choices))
        raise InputError(f"Among the traits, {name} is {wanted}, not {value!r:.40}.")


BOARD_GAME = Traits(
    players=2,
    turn_order="alternating",
    information="perfect",
    chance=False,
    rewards="at the end",
    zero_sum=True,
    unit_returns=True,
)


class Symmetry(NamedTuple):
    """A way to turn a position into an equal one: `turned = original[permutation]`."""

    observation: Ints  # over the flattened observation
    actions: Ints  # over the mask, NoOp included


class Lines(NamedTuple):
    """The geometry of a game that is won by filling a line. Cells are in observation order."""

    cells: Bools  # [lines, cells]: the cells of each line
    support: Ints  # [cells]: the cell that must be filled before this one, or -1
    actions: Ints  # [cells]: the action that fills this cell


class Outcome(NamedTuple):
    """What a step did. A game that ended without `terminated` was truncated."""

    rewards: Floats  # [N, seats]
    terminated: Bools  # [N, seats]: the seat's game has reached a real end
    ended: Bools  # [N]: the episode ended on this step


class Recipe(NamedTuple):
    """What `make_game` takes."""

    name: str
    options: Mapping[str, Any]


class Game(ABC):
    """All that an agent needs to know about a game."""

    name: str
    traits: Traits
    seat_names: tuple[str, ...]
    state_shape: tuple[int, ...]
    state_dtype: type[np.generic]
    options: Mapping[str, Any] = MappingProxyType({})  # `make(name, **options)` builds it again
    horizon: int | None = None  # where episodes are cut by default, if they could go on for ever
    seats_alike = True  # an observation means the same in every seat, so one network may serve all

    # Abilities that a game may lack.
    symmetries: tuple[Symmetry, ...] = ()  # without the identity
    lines: Lines | None = None
    twin: "Rules | None" = None  # the built-in game that this one equals, down to its states

    # For a native game or environment that a `module:factory` returned.
    made_by: Recipe | None = None
    template: "Env | None" = None

    @property
    def recipe(self) -> Recipe:
        return self.made_by or Recipe(self.name, self.options)

    @property
    def seats(self) -> range:
        return range(self.traits.players)

    @abstractmethod
    def action_count(self, seat: int = 0) -> int:
        """The length of a seat's mask, NoOp included."""

    def noop(self, seat: int = 0) -> int:
        return self.action_count(seat) - 1

    @abstractmethod
    def observation_shape(self, seat: int = 0) -> tuple[int, ...]: ...

    def observation_bounds(self, seat: int = 0) -> tuple[Floats, Floats] | None:
        """The least and the most that each entry can be, if the game says. Some may be infinite."""
        return None

    @abstractmethod
    def observe(self, states: Array, seat: int | None = None) -> Array:
        """New observations `[N, *shape]`, as `seat` sees them: by default, the seat to move."""

    def encode(self, observations: Array) -> Array:
        """The states in which the seat to move sees `observations`."""
        raise InputError(f"{self.name} can't rebuild a position from an observation.")

    def describe(self) -> str:
        """The name and options, which together tell one game from another."""
        options = ", ".join(f"{key}={value}" for key, value in self.options.items())
        return f"{self.name} ({options})" if options else self.name

    def same_as(self, other: "Game") -> bool:
        """Whether an agent for one of the two can play the other."""
        first, second = self.twin or self, other.twin or other
        return first.name == second.name and as_text(first.options) == as_text(second.options)


def as_text(options: Mapping[str, Any]) -> str:
    """The same for equal options, whatever their order, and after a trip through a checkpoint."""
    return json.dumps(dict(options), sort_keys=True, default=str)


class Rules(Game):
    """A game given as pure functions of states, with one seat to move at a time.

    Copying a state copies the position, which is what look-ahead and search rest on.
    """

    longest_game: int  # in moves
    # If an observation has a row for each move: how many columns describe the position. The rest
    # describe that row's move, and one layer of the network then serves all moves.
    board_columns = 0

    @abstractmethod
    def start(self, keys: Keys) -> Array:
        """A first position for each key."""

    @abstractmethod
    def mover(self, states: Array) -> Ints:
        """The seat to move `[N]`."""

    @abstractmethod
    def legal(self, states: Array) -> Bools:
        """The mover's masks `[N, actions]`. In a finished game only NoOp is legal."""

    @abstractmethod
    def play(self, states: Array, actions: Ints, keys: Keys) -> tuple[Array, Floats, Bools]:
        """New states, rewards `[N, seats]`, and whether each move ended its game.

        The actions must be legal. NoOp changes nothing. Chance draws on `keys`.
        """

    @abstractmethod
    def render(self, state: Array) -> str:
        """One position as plain text."""

    def margins(self, states: Array) -> Floats:
        """How clear the result `[N]` of each finished game is, from 0 to 1.

        Look-ahead scales rewards by it, since a score tells more than who won.
        """
        return np.ones(len(states), np.float32)

    def proven(self, states: Array) -> Floats:
        """Results `[N, actions]` that a glance ahead proves for the mover; NaN where it can't.

        A win is positive, a loss negative, and one that is further off is a little nearer to 0.
        """
        return np.full((len(states), self.action_count()), np.nan, np.float32)
