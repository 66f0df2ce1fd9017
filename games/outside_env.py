"""The environment for a PettingZoo or Gymnasium game."""

import logging
import math
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Bools, Floats, Ints, Keys, State
from .batches import checked_array, seat_number
from .env import Env
from .errors import ContractError, InputError, whole_number
from .game import Outcome
from .jit import guarded, kernel
from .keys import episode_keys
from .outside import OutsideGame
from .outside_table import Sheet, SplitTable, Table

LARGEST_BATCH = 2**14  # each game is an object of its own
SEED_SHIFT = np.uint64(33)  # leaves 31 bits of a key, which any generator takes


class OutsideEnv(Env):
    """Only seats that are to move are shown the game, and at a truncation all that are still in it.

    Such a game can't hand over its state, so this keeps each episode's seed and moves, and comes
    back to a position by playing them again.
    """

    game: OutsideGame

    def __init__(
        self,
        game: OutsideGame,
        *,
        batch: int = 1,
        seed: int = 0,
        horizon: int | None = None,
    ) -> None:
        if game.opener is None:
            raise InputError(
                f"The run is of your own game, and a run never causes an import. To play it, name "
                f"it again: --game {game.recipe.name} (game= in Python)."
            )
        batch = whole_number("batch", batch, 1, LARGEST_BATCH)
        super().__init__(game, batch=batch, seed=seed, horizon=horizon)
        self.empty_masks = np.zeros((batch, len(game.seats)), bool)  # seats that wait for that
        self._noops = np.array([game.noop(seat) for seat in game.seats])
        self._options = np.full(batch, None, object)
        self._history = np.zeros((batch, 16, len(game.seats)), np.int32)
        self.done[:], self._started = False, batch
        self.episode_keys[:] = episode_keys(self.seed, np.arange(batch))

    def turns(self) -> Bools:
        return self._sheet.turns.copy()

    def rule_masks(self, seat: int | None = None) -> Bools:
        sheet = self._sheet
        if seat_number(self.game, seat) < 0:
            return _of_movers(sheet.masks, sheet.turns)
        return sheet.masks[:, seat, : self._noops[seat] + 1]

    def states(self, seat: int | None = None) -> Array:
        game, sheet = self.game, self._sheet
        if seat_number(game, seat) >= 0 and not game.twin:
            return sheet.rows[:, seat]
        if not game.same_spaces:
            raise InputError(f"The seats of {game.name} have different spaces, so name one.")
        rows = _of_movers(sheet.rows, sheet.turns)
        return game.twin.encode(rows) if game.twin else rows

    def step(self, actions: ArrayLike) -> Outcome:
        outcome = super().step(actions)
        if np.count_nonzero(outcome.ended) and not outcome.terminated[outcome.ended].all():
            self._table.call("look", np.flatnonzero(outcome.ended))
            if self.horizon == self.game.horizon and (outcome.ended > self._sheet.over).any():
                _tell_of_horizon(self.game.name, self.horizon)
        return outcome

    def own_observation(self, game: int, seat: int) -> Any:
        """What a seat sees now, as the game gives it. None if it isn't in the game."""
        return self._table.call("observations", np.array([game]), np.array([seat]))[0]

    def render(self, game: int = 0) -> str:
        return self.view(int(self._sheet.turns[self._checked_game(game)].argmax()), game)

    def view(self, seat: int, game: int = 0) -> str:
        (text,) = self._table.call("render", np.array([self._checked_game(game)]))
        if text is not None:
            return str(text).strip("\n")
        observation = self.own_observation(game, seat)
        if twin := self.game.twin:
            final = self.done[game]  # which no seat was shown
            return twin.render(twin.encode(observation[None])[0] if final else self.states()[game])
        return f"{self.game.seat_names[seat]} sees:\n{observation}"

    def like(self, *, batch: int | None = None, seed: int | None = None) -> Self:
        return type(self)(
            self.game,
            batch=self.batch if batch is None else batch,
            seed=self.seed if seed is None else seed,
            horizon=self.horizon,
        )

    def get_state(self) -> State:
        return super().get_state() | {
            "options": self._options.tolist(),
            "history": self._history[:, : self.moves.max() + 1],
            "turns": self._sheet.turns,
            "rows": self._sheet.rows,
        }

    def set_state(self, state: State) -> None:
        self._check_state(state, "moves", "options", "history", "turns", "rows")
        sheet, history = self._sheet, np.array(state["history"], np.int32, ndmin=3)
        turns = checked_array("turns", state["turns"], np.bool_, sheet.turns.shape).copy()
        rows = checked_array("rows", state["rows"], self.game.row_dtype, sheet.rows.shape).copy()
        whole = history.shape[::2] == turns.shape and np.max(state["moves"]) <= history.shape[1]
        if not (whole and history.size and ((history >= 0) & (history < self._noops)).all()):
            raise InputError(f"That state's moves aren't those of {self.game.name}.")
        super().set_state(state)
        self._options[:], self._history = state["options"], history
        self._replay(self._table)
        alike = (self._sheet.rows == rows).all(axis=2) | ~turns
        alike &= self._sheet.turns == turns
        self.lost = lost = np.flatnonzero(~self.done & (self._sheet.over | ~alike.all(axis=1)))
        self.reset(lost, keys=self.episode_keys[lost], options=list(self._options[lost]))
        if not self.done.all():
            logging.getLogger(__name__).warning(
                "%s can't save its state, so its %d unfinished episodes start again. %s",
                self.game.name,
                np.count_nonzero(~self.done),
                f"Its seeds don't reproduce them, so {len(lost)} restart from the first move."
                if len(lost)
                else "Replaying their moves has brought each back to where it stood.",
            )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_table"}

    @cached_property
    def _table(self) -> Table:
        """Built on first use, since many an environment is only there to make others `like` it."""
        count = min(self.workers, self.batch)
        table = (
            SplitTable(self.game, self.batch, count) if count > 1 else Table(self.game, self.batch)
        )
        self._replay(table)
        return table

    @property
    def _sheet(self) -> Sheet:
        return self._table.sheet

    def _start(self, games: Ints, keys: Keys, options: Sequence[Mapping[str, Any]] | None) -> None:
        table = self._table
        self._options[games] = None if options is None else [dict(each or {}) for each in options]
        self._ask(table, "reset", games, keys >> SEED_SHIFT, self._options[games])

    def _play(self, actions: Ints) -> Outcome:
        table, acting = self._table, self.acting()
        sheet = table.sheet
        if actions.shape[1] < len(self.seats):
            actions = _by_seat(actions, acting, self.done, self._noops)
        game, seat = _first_illegal(actions, acting, sheet.masks, self._noops)
        if game >= 0:
            raise self._illegal(actions[game, seat], game, seat)
        if self.moves[self.moves.argmax()] >= self._history.shape[1]:
            self._history = np.concatenate([self._history] * 2, axis=1)
        self._ask(
            table, "step", *_write_down(self._history, self.moves, self.done, actions, acting)
        )
        rewards, ended, finite = _results(sheet.rewards, sheet.over, self.done)
        if not finite:
            raise ContractError("rewards", f"A reward isn't finite: {rewards.sum()}.")
        return Outcome(rewards, sheet.terminated.copy(), ended)

    def _ask(self, table: Table, method: str, games: Ints, *columns: Array) -> None:
        """In a parallel game, a seat with an empty mask waits. But someone must have a move."""
        table.call(method, games, *columns)
        sheet = table.sheet
        stuck = _seat_the_movers(games, sheet.turns, sheet.masks, sheet.over, self.empty_masks)
        if stuck >= 0:
            name = self.game.seat_names[self.empty_masks[stuck].argmax()]
            raise ContractError("masks", f"The mask of {name} is empty, and yet it is to move.")

    def _replay(self, table: Table) -> None:
        """Play the unfinished episodes from their seeds, as far as their moves are legal."""
        games, sheet = np.flatnonzero(~self.done), table.sheet
        self._ask(
            table, "reset", games, self.episode_keys[games] >> SEED_SHIFT, self._options[games]
        )
        for move in range(self.moves[games].max(initial=0)):
            games = games[(move < self.moves[games]) & ~sheet.over[games]]
            chosen = self._history[games, move]
            legal = (sheet.masks[games[:, None], self.seats, chosen] | ~sheet.turns[games]).all(1)
            sheet.over[games[~legal]] = True
            games = games[legal]
            self._ask(table, "step", games, chosen[legal])


@kernel
def _of_movers(rows: Array, turns: Bools) -> Array:
    """From `[N, seats, size]`, the row of the first seat to move in each game."""
    chosen = np.empty((len(rows), rows.shape[2]), rows.dtype)
    for game in range(len(rows)):
        seat = turns[game].argmax()
        for place in range(rows.shape[2]):
            chosen[game, place] = rows[game, seat, place]
    return chosen


@kernel
def _by_seat(actions: Ints, acting: Bools, done: Bools, noops: Ints) -> Ints:
    """Everyone's actions from the movers' `[N, 1]`. A finished game takes the highest NoOp."""
    everyones = np.empty(acting.shape, np.int64)
    for game in range(len(acting)):
        if acting[game].sum() > 1:
            raise InputError("Several seats are to move, so give an action for each seat.")
        for seat, noop in enumerate(noops):
            given = seat == noops.argmax() if done[game] else acting[game, seat]
            everyones[game, seat] = actions[game, 0] if given else noop
    return everyones


@guarded
def _write_down(
    history: Array, moves: Ints, done: Bools, actions: Ints, acting: Bools
) -> tuple[Ints, Ints]:
    """Add to `history`. Returns the unfinished games and their actions, with 0 for who waits."""
    games = np.flatnonzero(~done)
    chosen = np.empty((len(games), actions.shape[1]), np.int64)
    for row, game in enumerate(games):
        for seat in range(actions.shape[1]):
            action = actions[game, seat] * acting[game, seat]
            chosen[row, seat] = history[game, moves[game], seat] = action
    return games, chosen


@kernel
def _results(paid: Floats, over: Bools, done: Bools) -> tuple[Floats, Bools, bool]:
    """A step's rewards, the games that it ended, and whether every reward is finite."""
    rewards, finite = np.zeros_like(paid), True
    for game, seat in np.ndindex(paid.shape):
        rewards[game, seat] = 0 if done[game] else paid[game, seat]
        finite &= math.isfinite(rewards[game, seat])
    return rewards, over > done, finite


@kernel
def _seat_the_movers(games: Ints, turns: Bools, masks: Bools, over: Bools, empty: Bools) -> int:
    """Take the turn from seats with an empty mask. Returns a game that then has no mover, or -1."""
    for game in games:
        for seat in range(turns.shape[1]):
            empty[game, seat] = turns[game, seat] and not masks[game, seat].any()
            turns[game, seat] &= not empty[game, seat]
        if not (over[game] or turns[game].any()):
            return int(game)
    return -1


@kernel
def _first_illegal(actions: Ints, acting: Bools, masks: Bools, noops: Ints) -> tuple[int, int]:
    for game in range(len(actions)):
        for seat, action in enumerate(actions[game]):
            is_move = 0 <= action < noops[seat] and masks[game, seat, action]
            if not (is_move if acting[game, seat] else action == noops[seat]):
                return game, seat
    return -1, -1


@cache
def _tell_of_horizon(name: str, horizon: int) -> None:
    logging.getLogger(__name__).warning(
        "%s states no limit, so episodes are cut at %d steps. --set horizon=N changes that.",
        name,
        horizon,
    )
