"""An environment: a batch of games in progress. One game is a batch of one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Bools, Ints, Keys, State
from .batches import all_below, checked_array, seat_number
from .errors import IllegalMoveError, InputError, list_of, whole_number
from .game import Game, Outcome
from .jit import guarded, kernel
from .keys import episode_keys, fold_each

LARGEST_BATCH = 2**20


class Env(ABC):
    """A finished game stays as it ended, with only NoOp legal, until `reset` starts it again.

    So the last observation of a truncated game can be read like any other.
    """

    workers = 1  # processes to share slow games among, this one included; set it before first use

    def __init__(self, game: Game, *, batch: int, seed: int, horizon: int | None) -> None:
        self.game, self.seats = game, game.seats
        self.batch = whole_number("batch", batch, 1, LARGEST_BATCH)
        self.seed = whole_number("seed", seed, 0)
        self.horizon = horizon_of(game, horizon)
        self.done = np.ones(self.batch, bool)
        self.moves = np.zeros(self.batch, np.int64)  # steps since each game began
        self.episode_keys = np.zeros(self.batch, np.uint64)
        self.lost = np.zeros(0, np.int64)  # the games that `set_state` had to start again
        self._started = 0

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
        if keys is not None:
            keys = checked_array("keys", keys, np.uint64, rows.shape)
        if options is not None:
            options = list_of("options", options, Mapping | None, "a dict")
            if len(options) != len(rows):
                raise InputError(f"Resetting {len(rows)} games takes as many options.")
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
        outcome = self._play(self._shaped_actions(actions))
        _count_step(self.moves, self.done, outcome.ended, self.horizon or 0)
        return outcome

    def keys(self) -> Keys:
        """Each game's random key `[N]` for its present move."""
        return fold_each(self.episode_keys, self.moves)

    def acting(self) -> Bools:
        """`[N, seats]`: who must make a real move now."""
        return self.turns() > self.done[:, None]

    def masks(self, seat: int | None = None) -> Bools:
        """Legal actions `[N, actions]` of a seat: by default, of the seat to move."""
        number = seat_number(self.game, seat)
        idle = self.done if seat is None else ~self.acting()[:, number]
        return _only_noop_where(idle, self.rule_masks(seat).copy())

    def observe(self, seat: int | None = None) -> Array:
        """New observations `[N, *shape]` of a seat: by default, of the seat to move."""
        seat_number(self.game, seat)
        return self.game.observe(self.states(seat), seat)

    def get_state(self) -> State:
        return {
            "done": self.done,
            "moves": self.moves,
            "episode_keys": self.episode_keys,
            "started": self._started,
        }

    def set_state(self, state: State) -> None:
        self._check_state(state, "done", "moves", "episode_keys", "started")
        done, moves, keys = (
            checked_array(name, state[name], getattr(self, name).dtype.type, (self.batch,))
            for name in ("done", "moves", "episode_keys")
        )
        self._started = whole_number("started", state["started"], 0)
        self.done[:], self.moves[:], self.episode_keys[:] = done, moves, keys

    def view(self, seat: int, game: int = 0) -> str:
        """Like `render`, for the person in `seat`."""
        return self.render(game)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """How Jupyter shows the first few games."""
        from .pictures import picture_of

        return picture_of(self)

    def _check_state(self, state: State, *names: str) -> None:
        if not (isinstance(state, Mapping) and state.keys() >= {"done", *names}):
            raise InputError(f"That isn't what `get_state` gives in {self.game.name}.")
        if np.size(state["done"]) != self.batch:
            raise InputError(f"That state is of {np.size(state['done'])} games, not {self.batch}.")

    def _checked_game(self, game: int) -> int:
        return whole_number("game", game, 0, self.batch - 1)

    def _shaped_actions(self, given: ArrayLike) -> Ints:
        """`[N, seats]`, or `[N, 1]` for the movers' alone."""
        try:
            actions = np.ascontiguousarray(given)  # one number becomes a batch of one
        except ValueError:
            raise InputError("The rows of the actions are of different lengths.") from None
        if actions.dtype.kind not in "iu":
            raise IllegalMoveError(f"Actions must be whole numbers, not {actions.dtype}.")
        if actions.shape not in ((self.batch,), (self.batch, len(self.seats))):
            raise InputError(
                f"Expected actions of shape ({self.batch},) or ({self.batch}, {len(self.seats)}), "
                f"not {actions.shape}."
            )
        return np.asarray(actions, np.int64).reshape(self.batch, -1)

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
        if chosen.size and not (chosen.dtype.kind in "iu" and all_below(chosen, self.batch)):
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
    def _play(self, actions: Ints) -> Outcome:
        """Check all the actions, and then play them."""


def horizon_of(game: Game, horizon: int | None) -> int | None:
    """The horizon that was asked for, or else the game's own."""
    horizon = game.horizon if horizon is None else horizon
    return None if horizon is None else whole_number("horizon", horizon, 1)


@guarded
def _count_step(moves: Ints, done: Bools, ended: Bools, horizon: int) -> None:
    for game in range(len(moves)):
        moves[game] += not done[game]
        ended[game] |= (0 < horizon <= moves[game]) & (not done[game])
        done[game] |= ended[game]


@kernel
def _only_noop_where(idle: Bools, masks: Bools) -> Bools:
    for game in range(len(masks)):
        if idle[game]:
            masks[game, :-1], masks[game, -1] = False, True
    return masks
