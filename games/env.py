"""An environment: a batch of games in progress. One game is a batch of one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Bools, Ints, Keys, State
from .errors import IllegalMoveError, InputError, whole_number
from .game import Game, Outcome
from .jit import kernel
from .keys import episode_keys, fold_each

LARGEST_BATCH = 2**20


class Env(ABC):
    """A finished game stays as it ended, with only NoOp legal, until `reset` starts it again.

    So the last observation of a truncated game can be read like any other.
    """

    workers = 1  # processes to share slow games among, this one included; set it before first use

    def __init__(self, game: Game, *, batch: int, seed: int, horizon: int | None) -> None:
        self.game = game
        self.batch = whole_number("batch", batch, 1, LARGEST_BATCH)
        self.seed = whole_number("seed", seed, 0)
        horizon = game.horizon if horizon is None else horizon
        self.horizon = None if horizon is None else whole_number("horizon", horizon, 1)
        self.done = np.ones(self.batch, bool)
        self.moves = np.zeros(self.batch, np.int64)  # steps since each game began
        self.episode_keys = np.zeros(self.batch, np.uint64)
        self.lost = np.zeros(0, np.int64)  # the games that `set_state` had to start again
        self._started = 0

    @property
    def seats(self) -> range:
        return self.game.seats

    def reset(
        self,
        games: ArrayLike | None = None,
        *,
        keys: Keys | None = None,
        options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """Start `games` again: indexes or a boolean mask, and by default all.

        `keys` fix each game's randomness. Without them, each game gets the seed's next key.
        """
        rows = self._rows(games)
        for name, given in ("keys", keys), ("options", options):
            if given is not None and len(given) != len(rows):
                raise InputError(f"Resetting {len(rows)} games takes as many {name}.")
        if not len(rows):
            return
        started = self._started
        if keys is None:
            started += len(rows)
            keys = episode_keys(self.seed, np.arange(self._started, started))
        self._start(rows, keys, options)
        self._started = started
        self.done[rows], self.moves[rows], self.episode_keys[rows] = False, 0, keys

    def step(self, actions: ArrayLike) -> Outcome:
        """Play actions `[N, seats]`, with NoOp for waiting seats, or just the movers' `[N]`.

        An illegal action raises `IllegalMoveError`, and then no game has moved.
        """
        outcome = self._play(np.asarray(actions))
        self.moves += ~self.done
        if self.horizon is not None:
            outcome.ended[~self.done & (self.moves >= self.horizon)] = True
        self.done |= outcome.ended
        return outcome

    def keys(self) -> Keys:
        """Each game's random key `[N]` for its present move."""
        return fold_each(self.episode_keys, self.moves)

    def acting(self) -> Bools:
        """`[N, seats]`: who must make a real move now."""
        return self.turns() & ~self.done[:, None]

    def masks(self, seat: int | None = None) -> Bools:
        """Legal actions `[N, actions]` of a seat: by default, of the seat to move."""
        self._check_seat(seat)
        idle = self.done if seat is None else ~self.acting()[:, seat]
        return _only_noop_where(idle, self.rule_masks(seat).copy())

    def observe(self, seat: int | None = None) -> Array:
        """New observations `[N, *shape]` of a seat: by default, of the seat to move."""
        self._check_seat(seat)
        return self.game.observe(self.states(seat), seat)

    def get_state(self) -> State:
        return {
            "done": self.done,
            "moves": self.moves,
            "episode_keys": self.episode_keys,
            "started": self._started,
        }

    def set_state(self, state: State) -> None:
        if len(state["done"]) != self.batch:
            raise InputError(f"That state is of {len(state['done'])} games, not {self.batch}.")
        self.done[:], self.moves[:] = state["done"], state["moves"]
        self.episode_keys[:], self._started = state["episode_keys"], state["started"]

    def view(self, seat: int, game: int = 0) -> str:
        """Like `render`, for the person in `seat`."""
        return self.render(game)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """How Jupyter shows the first few games."""
        from .pictures import picture_of

        return picture_of(self)

    def _check_seat(self, seat: int | None) -> None:
        if seat is not None and seat not in self.seats:
            raise InputError(f"Seats are 0 to {self.seats[-1]}, not {seat!r}.")

    def _shaped_actions(self, actions: Array) -> Ints:
        if actions.dtype.kind not in "iu":
            raise IllegalMoveError(f"Actions must be whole numbers, not {actions.dtype}.")
        actions = np.ascontiguousarray(actions, np.int64)  # one number becomes a batch of one
        if actions.shape not in ((self.batch,), (self.batch, len(self.seats))):
            raise InputError(
                f"Expected actions of shape ({self.batch},) or ({self.batch}, {len(self.seats)}), "
                f"not {actions.shape}."
            )
        return actions

    def _illegal(self, action: int, game: int, seat: int) -> IllegalMoveError:
        legal = np.flatnonzero(self.masks(seat)[game]).tolist()
        why = "The game is over" if self.done[game] else "That seat is waiting"
        allowed = (
            f"Legal actions: {legal}"
            if self.acting()[game, seat]
            else f"{why}, so only NoOp ({legal[0]}) is legal"
        )
        where = f" of game {game}" if self.batch > 1 else ""
        return IllegalMoveError(f"Action {action} is illegal for seat {seat}{where}. {allowed}.")

    def _rows(self, games: ArrayLike | None) -> Ints:
        if games is None:
            return np.arange(self.batch)
        chosen = np.asarray(games).ravel()
        if chosen.dtype == bool and len(chosen) == self.batch:
            return chosen.nonzero()[0]
        if chosen.size and not (
            chosen.dtype.kind in "iu" and 0 <= chosen.min() <= chosen.max() < self.batch
        ):
            raise InputError(
                f"Choose games by indexes from 0 to {self.batch - 1}, or by a mask of {self.batch}."
            )
        return chosen.astype(np.int64)

    @abstractmethod
    def turns(self) -> Bools:
        """`[N, seats]`: who has a move by the rules, even if the game has been truncated."""

    @abstractmethod
    def rule_masks(self, seat: int | None = None) -> Bools:
        """The masks that go with `turns`; other rows mean nothing. Not to be changed."""

    @abstractmethod
    def states(self, seat: int | None = None) -> Array:
        """The compact states from which a seat's observations are made. Not to be changed."""

    @abstractmethod
    def render(self, game: int = 0) -> str:
        """One game of the batch as plain text."""

    @abstractmethod
    def like(self, *, batch: int | None = None, seed: int | None = None) -> Self:
        """A new environment of the same game and horizon."""

    @abstractmethod
    def _start(self, games: Ints, keys: Keys, options: Sequence[Mapping[str, Any]] | None) -> None:
        """Put `games` in a first position."""

    @abstractmethod
    def _play(self, actions: Array) -> Outcome:
        """Check all the actions, and then play them."""


@kernel
def _only_noop_where(idle: Bools, masks: Bools) -> Bools:
    for game in range(len(masks)):
        if idle[game]:
            masks[game, :-1], masks[game, -1] = False, True
    return masks
