"""The environment for any game that is given as `Rules`."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from .arrays import Array, Bools, Ints, Keys, State
from .env import Env
from .errors import InputError, unknown
from .game import Outcome, Rules
from .jit import kernel


class NativeEnv(Env):
    """Its one reset option, `state`, starts a game from that position."""

    game: Rules

    def __init__(
        self, game: Rules, *, batch: int = 1, seed: int = 0, horizon: int | None = None
    ) -> None:
        super().__init__(game, batch=batch, seed=seed, horizon=horizon)
        self._set_states(game.start(self.episode_keys))
        self.reset()

    def turns(self) -> Bools:
        return _one_seat_each(self._movers, self._masks, len(self.seats))

    def rule_masks(self, seat: int | None = None) -> Bools:
        return self._masks

    def states(self, seat: int | None = None) -> Array:
        return self._states

    def render(self, game: int = 0) -> str:
        return self.game.render(self._states[game])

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
        states = self._shaped(state["states"], len(state["done"]))
        super().set_state(state)
        self._set_states(states)

    def _shaped(self, states: Any, *batch: int) -> Array:
        """A copy that kernels, which check no bounds, can be trusted with."""
        shape = (*batch, *self.game.state_shape)
        if np.shape(states) != shape:
            raise InputError(f"Expected a state of shape {shape}, not {np.shape(states)}.")
        copy: Array = np.array(states, self.game.state_dtype)
        movers = self.game.mover(copy.reshape(-1, *self.game.state_shape))
        if not np.isin(movers, self.game.seats).all():
            raise InputError(f"That is no state of {self.game.name}: no seat of it is to move.")
        return copy

    def _set_states(self, states: Array) -> None:
        self._states = states
        self._masks = self.game.legal(states)
        self._movers = self.game.mover(states)

    def _start(self, games: Ints, keys: Keys, options: Sequence[Mapping[str, Any]] | None) -> None:
        states = self.game.start(keys)
        for row, chosen in enumerate(options or ()):
            for name in chosen.keys() - {"state"}:
                raise unknown("reset option", name, ["state"])
            if "state" in chosen:
                states[row] = self._shaped(chosen["state"])
        masks = self.game.legal(states)
        if masks[:, -1].any():
            raise InputError("A game can't start from a finished position.")
        self._states[games], self._masks[games] = states, masks
        self._movers[games] = self.game.mover(states)

    def _play(self, actions: Array) -> Outcome:
        states, rewards, ended = self.game.play(self._states, self._checked(actions), self.keys())
        self._set_states(states)
        return Outcome(rewards, _for_all_seats(self._masks, len(self.seats)), ended)

    def _checked(self, actions: Array) -> Ints:
        """The movers' actions `[N]`, once every action is known to be legal."""
        actions = self._shaped_actions(actions)
        if actions.ndim == 2:
            for game, seat in np.argwhere(~self.acting() & (actions != self.game.noop())):
                raise self._illegal(actions[game, seat], game, seat)
            actions = actions[np.arange(self.batch), self._movers]
        game = _first_illegal(self._masks, self.done, actions)
        if game >= 0:
            raise self._illegal(actions[game], game, self._movers[game])
        return actions


@kernel
def _first_illegal(masks: Bools, done: Bools, actions: Ints) -> int:
    noop = masks.shape[1] - 1
    for game, action in enumerate(actions):
        if not (action == noop if done[game] else 0 <= action < noop and masks[game, action]):
            return game
    return -1


@kernel
def _one_seat_each(movers: Ints, masks: Bools, seats: int) -> Bools:
    turns = np.zeros((len(movers), seats), np.bool_)
    for game, seat in enumerate(movers):
        turns[game, seat] = not masks[game, -1]
    return turns


@kernel
def _for_all_seats(masks: Bools, seats: int) -> Bools:
    """`[N, seats]`: whether the game is over, which is when NoOp is legal for its mover."""
    over = np.empty((len(masks), seats), np.bool_)
    for seat in range(seats):
        over[:, seat] = masks[:, -1]
    return over
