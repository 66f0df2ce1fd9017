"""The environment for any game that is given as `Rules`."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from .arrays import Array, Bools, Ints, Keys, State
from .batches import all_below, checked_array
from .env import Env
from .errors import ContractError, InputError, unknown
from .game import Outcome, Rules
from .jit import guarded, kernel


class NativeEnv(Env):
    """Its one reset option, `state`, starts a game from that position."""

    game: Rules

    def __init__(
        self, game: Rules, *, batch: int = 1, seed: int = 0, horizon: int | None = None
    ) -> None:
        super().__init__(game, batch=batch, seed=seed, horizon=horizon)
        states = game.start(self.episode_keys)
        check_shapes(game, states, self.batch)
        self._set_states(states)
        self.reset()

    def turns(self) -> Bools:
        return _one_seat_each(self._movers, self._masks, None, len(self.seats))

    def acting(self) -> Bools:
        return _one_seat_each(self._movers, self._masks, self.done, len(self.seats))

    def rule_masks(self, seat: int | None = None) -> Bools:
        return self._masks

    def states(self, seat: int | None = None) -> Array:
        return self._states

    def render(self, game: int = 0) -> str:
        return self.game.render(self._states[self._checked_game(game)])

    def like(self, *, batch: int | None = None, seed: int | None = None) -> Self:
        return type(self)(
            self.game,
            batch=self.batch if batch is None else batch,
            seed=self.seed if seed is None else seed,
            horizon=self.horizon,
        )

    def get_state(self) -> State:
        return super().get_state() | {"states": self._states}

    def set_state(self, state: State) -> None:
        self._check_state(state, "states")
        states = self._possible(state["states"], self.batch)
        super().set_state(state)
        self._set_states(states)

    def _possible(self, states: Any, *batch: int) -> Array:
        """A copy of one state or of a batch, once the rules have accepted it."""
        game = self.game
        copy = checked_array(
            "a state", states, game.state_dtype, (*batch, *game.state_shape)
        ).copy()
        rows = copy.reshape(-1, *game.state_shape)
        if not all_below(game.mover(rows), len(self.seats)):
            raise InputError(f"That is no state of {game.name}: no seat of it is to move.")
        game.legal(rows)
        return copy

    def _set_states(self, states: Array) -> None:
        self._states = states
        self._masks = self.game.legal(states)
        self._movers = self.game.mover(states)

    def _start(self, games: Ints, keys: Keys, options: Sequence[Mapping[str, Any]] | None) -> None:
        states = self.game.start(keys)
        for row, chosen in enumerate(options or ()):
            if not chosen:
                continue
            for name in chosen.keys() - {"state"}:
                raise unknown("reset option", name, ["state"])
            states[row] = self._possible(chosen["state"])
        masks = self.game.legal(states)
        if np.count_nonzero(masks[:, -1]):
            raise InputError("A game can't start from a finished position.")
        self._states[games], self._masks[games] = states, masks
        self._movers[games] = self.game.mover(states)

    def _play(self, actions: Ints) -> Outcome:
        chosen, game, column = _movers_actions(actions, self._movers, self._masks, self.done)
        if game >= 0:
            seat = column if actions.shape[1] > 1 else self._movers[game]
            raise self._illegal(actions[game, column], game, seat)
        states, rewards, ended = self.game.play(self._states, chosen, self.keys())
        rewards, ended = np.asarray(rewards, np.float32), np.asarray(ended, bool)
        if (rewards.shape, ended.shape) != ((self.batch, len(self.seats)), (self.batch,)):
            raise ContractError(
                "rewards",
                f"`play` must give each game one finite reward for each of {len(self.seats)} seats "
                f"and one end, not the shapes {rewards.shape} and {ended.shape}.",
            )
        self._set_states(states)
        return Outcome(rewards, _for_all_seats(self._masks, len(self.seats)), ended)


def check_shapes(game: Rules, states: Array, count: int = 1) -> None:
    """That the rules answer in the arrays that kernels expect for `count` games."""
    wanted = (count, *game.state_shape), np.dtype(game.state_dtype)
    if (states.shape, states.dtype) != wanted:
        raise ContractError(
            "moves", f"States are {states.dtype} {states.shape}, not {wanted[1]} {wanted[0]}."
        )
    masks, shape = game.legal(states), (count, game.action_count())
    if masks.shape != shape or masks.dtype != bool:
        raise ContractError(
            "masks",
            f"The mask is the wrong size or type: {masks.dtype} {masks.shape}, not bool {shape} "
            "with NoOp last.",
        )
    movers = game.mover(states)
    shaped = movers.shape == (count,) and movers.dtype.kind in "iu"
    if not (shaped and all_below(movers, len(game.seats))):
        raise ContractError("moves", f"`mover` gave {movers!s:.40}, not a seat for each game.")


@guarded
def _movers_actions(
    actions: Ints, movers: Ints, masks: Bools, done: Bools
) -> tuple[Ints, int, int]:
    """The movers' actions `[N]`, and the row and column of the first illegal action, or -1."""
    noop, columns = masks.shape[1] - 1, actions.shape[1]
    chosen = np.full(len(actions), noop)
    for game in range(len(actions)):
        own = movers[game] if columns > 1 else 0
        for column in range(columns):
            action = actions[game, column]
            if column == own and not done[game]:
                if not (0 <= action < noop and masks[game, action]):
                    return chosen, game, column
                chosen[game] = action
            elif action != noop:
                return chosen, game, column
    return chosen, -1, -1


@guarded
def _one_seat_each(movers: Ints, masks: Bools, done: Bools | None, seats: int) -> Bools:
    turns = np.zeros((len(movers), seats), np.bool_)
    for game, seat in enumerate(movers):
        turns[game, seat] = not (masks[game, -1] or (done is not None and done[game]))
    return turns


@kernel
def _for_all_seats(masks: Bools, seats: int) -> Bools:
    """`[N, seats]`: whether the game is over, which is when NoOp is legal for its mover."""
    over = np.empty((len(masks), seats), np.bool_)
    for seat in range(seats):
        for game in range(len(masks)):
            over[game, seat] = masks[game, -1]
    return over
