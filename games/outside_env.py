"""The environment for a PettingZoo or Gymnasium game."""

import logging
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Bools, Ints, Keys, State
from .env import Env
from .errors import ContractError, InputError, whole_number
from .game import Outcome
from .jit import kernel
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
        self._everyone = np.arange(batch)
        self.done[:], self._started = False, batch
        self.episode_keys[:] = episode_keys(self.seed, self._everyone)

    def turns(self) -> Bools:
        return self._sheet.turns.copy()

    def rule_masks(self, seat: int | None = None) -> Bools:
        if seat is None:
            return self._sheet.masks[self._everyone, self._movers()]
        return self._sheet.masks[:, seat, : self._noops[seat] + 1]

    def states(self, seat: int | None = None) -> Array:
        game, rows = self.game, self._sheet.rows
        if game.twin:
            return game.twin.encode(rows[self._everyone, self._movers()])
        if seat is None and not game.same_spaces:
            raise InputError(f"The seats of {game.name} have different spaces, so name one.")
        return rows[self._everyone, self._movers()] if seat is None else rows[:, seat]

    def step(self, actions: ArrayLike) -> Outcome:
        outcome = super().step(actions)
        if outcome.ended.any() and not outcome.terminated[outcome.ended].all():
            self._table.call("look", np.flatnonzero(outcome.ended))
            if self.horizon == self.game.horizon and (outcome.ended > self._sheet.over).any():
                _tell_of_horizon(self.game.name, self.horizon)
        return outcome

    def own_observation(self, game: int, seat: int) -> Any:
        """What a seat sees now, as the game gives it. None if it isn't in the game."""
        return self._table.call("observations", np.array([game]), np.array([seat]))[0]

    def render(self, game: int = 0) -> str:
        return self.view(int(self._movers()[game]), game)

    def view(self, seat: int, game: int = 0) -> str:
        (text,) = self._table.call("render", np.array([game]))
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
        super().set_state(state)
        self._options[:], self._history = state["options"], np.array(state["history"])
        turns, rows = np.array(state["turns"]), np.array(state["rows"])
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

    def _movers(self) -> Ints:
        """The first seat to move in each game."""
        movers: Ints = self._sheet.turns.argmax(axis=1)
        return movers

    def _start(self, games: Ints, keys: Keys, options: Sequence[Mapping[str, Any]] | None) -> None:
        table = self._table
        self._options[games] = None if options is None else [dict(each or {}) for each in options]
        self._ask(table, "reset", games, keys >> SEED_SHIFT, self._options[games])

    def _play(self, actions: Array) -> Outcome:
        table, games = self._table, np.flatnonzero(~self.done)
        chosen = self._checked(actions)[games]
        if self.moves.max() >= self._history.shape[1]:
            self._history = np.concatenate([self._history] * 2, axis=1)
        self._history[games, self.moves[games]] = chosen
        self._ask(table, "step", games, chosen)
        rewards = np.where(self.done[:, None], np.float32(0), table.sheet.rewards)
        if not np.isfinite(rewards).all():
            raise ContractError("rewards", f"A reward isn't finite: {rewards.sum()}.")
        return Outcome(rewards, table.sheet.terminated.copy(), table.sheet.over & ~self.done)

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

    def _checked(self, actions: Array) -> Ints:
        """Actions `[N, seats]`, with 0 for a seat that waits, once all are known to be legal."""
        actions, acting = self._shaped_actions(actions), self.acting()
        if actions.ndim == 1:
            if np.count_nonzero(acting) > np.count_nonzero(~self.done):
                raise InputError("Several seats are to move, so give an action for each seat.")
            for game in np.flatnonzero(self.done & (actions != self._noops.max())).tolist():
                raise self._illegal(actions[game], game, int(self._noops.argmax()))
            actions = np.where(acting, actions[:, None], self._noops)
        game, seat = _first_illegal(actions, acting, self._sheet.masks, self._noops)
        if game >= 0:
            raise self._illegal(actions[game, seat], game, seat)
        return actions * acting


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
