"""The one game in progress behind a PettingZoo view, by seat and in plain values."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from . import bitboard
from .arrays import Array, Bools, Keys
from .env import horizon_of
from .errors import InputError
from .game import Game, Rules
from .in_a_row import InARow
from .jit import kernel
from .keys import fold
from .outside_drivers import driver_of
from .outside_env import OutsideEnv
from .registry import make
from .spaces import unwrapped_space

RewardsAndEnds: TypeAlias = tuple[Sequence[float], Sequence[bool]]  # each seat's, as in `Outcome`


class ViewedGame(ABC):
    movers: Sequence[int]  # once it is over: those whose turn it would be, if any
    over: bool
    first_actions: Sequence[int]  # each seat's own number for action 0

    @abstractmethod
    def start(self, key: Keys, options: Mapping[str, Any] | None) -> None: ...

    @abstractmethod
    def play(self, actions: Mapping[int, int]) -> RewardsAndEnds:
        """Takes a legal action for each of `movers`."""

    @abstractmethod
    def legal(self, seat: int) -> Bools:
        """A mover's mask, NoOp included. Not to be changed."""

    @abstractmethod
    def observation(self, seat: int) -> Any: ...

    @abstractmethod
    def observation_space(self, seat: int) -> spaces.Space[Any]: ...

    @abstractmethod
    def render(self) -> str: ...

    def room(self) -> Bools | None:
        """The moves that PettingZoo's own version of the game still shows after the end."""
        return None


def viewed(game: Game, horizon: int | None) -> ViewedGame:
    if type(game) is InARow:
        return _InARow(game, horizon)
    return _Native(game, horizon) if isinstance(game, Rules) else _Outside(game, horizon)


class _Native(ViewedGame):
    """Calls the rules directly, as an `Env`'s arrays would cost more than the move itself."""

    def __init__(self, game: Rules, horizon: int | None) -> None:
        self._game, self._horizon = game, horizon_of(game, horizon)
        self.first_actions = [0] * len(game.seats)

    def start(self, key: Keys, options: Mapping[str, Any] | None) -> None:
        self._key, self._moves, self.over = key, 0, False
        self._enter(self._game.start(key))

    def play(self, actions: Mapping[int, int]) -> RewardsAndEnds:
        rewards, terminated = self._advance(actions[self.movers[0]])
        self._moves += 1
        self.over = terminated or self._moves == self._horizon
        return rewards, [terminated] * len(rewards)

    def legal(self, seat: int) -> Bools:
        return self._mask

    def observation(self, seat: int) -> Any:
        return self._game.observe(self._states, seat)[0]

    def observation_space(self, seat: int) -> spaces.Space[Any]:
        example = self.observation(seat)
        dtype = example.dtype
        if dtype.kind == "f":
            low, high = self._game.observation_bounds(seat) or (-np.inf, np.inf)
        else:
            low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return spaces.Box(low, high, example.shape, dtype)

    def render(self) -> str:
        return self._game.render(self._states[0])

    def _advance(self, action: int) -> tuple[Sequence[float], bool]:
        key = fold(self._key, self._moves)
        states, rewards, ended = self._game.play(self._states, np.array([action]), key)
        self._enter(states)
        return rewards.tolist()[0], bool(ended.item())

    def _enter(self, states: Array) -> None:
        self._states = states
        self._mask: Bools = self._game.legal(states)[0]
        self.movers = self._game.mover(states).tolist()


class _InARow(_Native):
    """Reaches all the rules' kernels in one call, since a call costs more than their work."""

    _game: InARow

    def __init__(self, game: InARow, horizon: int | None) -> None:
        super().__init__(game, horizon)
        self._mask = np.empty(game.action_count(), bool)
        self._planes = np.empty((2, *game.observation_shape()), np.int8)
        self._board = game.packed_geometry, game.action_cells, game.cell_bits

    def observation(self, seat: int) -> Any:
        return self._planes[seat].copy()

    def observation_space(self, seat: int) -> spaces.Space[Any]:
        return spaces.Box(0, 1, self._game.observation_shape(), np.int8)

    def room(self) -> Bools:
        room: Bools = self._game.room(self._states)[0]
        return room

    def _advance(self, action: int) -> tuple[Sequence[float], bool]:
        rewards, ended, self.movers = _play_and_look(
            *self._board, self._states, action, self._mask, self._planes
        )
        return rewards, ended

    def _enter(self, states: Array) -> None:
        self._states = states
        self._advance(len(self._mask) - 1)  # NoOp changes nothing


@kernel
def _play_and_look(
    geometry: Array,
    action_cells: Array,
    cell_bits: Array,
    states: Array,
    action: int,
    mask: Bools,
    planes: Array,
) -> tuple[tuple[float, float], bool, tuple[int]]:
    """Rewards, the end, and the mover. Changes `states`, `mask` and `planes` to match."""
    after, rewards, ended = bitboard.play(geometry, action_cells, states, np.full(1, action))
    _copy(after, states)
    _copy(bitboard.legal(geometry, action_cells, after), mask)
    for seat in range(2):
        _copy(bitboard.observe(cell_bits, after, seat), planes[seat])
    return (rewards[0, 0], rewards[0, 1]), ended[0], (bitboard.movers(after)[0],)


@kernel
def _copy(source: Array, target: Array) -> None:
    for place in range(source.size):
        target.flat[place] = source.flat[place]


class _Outside(ViewedGame):
    """Observations stay as the game gives them, and so does the numbering of its actions."""

    def __init__(self, game: Game, horizon: int | None) -> None:
        env = make(game, horizon=horizon)
        if not isinstance(env, OutsideEnv) or any(moves.shape for moves in env.game.moves):
            raise InputError(f"{game.name} has no PettingZoo view. Use `make`.")
        assert env.game.opener
        driver = driver_of(env.game.opener())
        self._spaces = [unwrapped_space(driver.observation_space(seat)) for seat in game.seats]
        self._env, self._noops = env, [game.noop(seat) for seat in game.seats]
        self._seen: dict[int, Any] = {}  # for a seat that has left the game
        self.first_actions = [moves.starts[0] for moves in env.game.moves]

    def start(self, key: Keys, options: Mapping[str, Any] | None) -> None:
        self._env.reset(keys=key, options=[options or {}])
        self._enter()

    def play(self, actions: Mapping[int, int]) -> RewardsAndEnds:
        everyones = [actions.get(seat, noop) for seat, noop in enumerate(self._noops)]
        rewards, terminated, _ = self._env.step([everyones])
        self._enter()
        return rewards.tolist()[0], terminated.tolist()[0]

    def legal(self, seat: int) -> Bools:
        mask: Bools = self._env.rule_masks(seat)[0]
        return mask

    def observation(self, seat: int) -> Any:
        if (own := self._env.own_observation(0, seat)) is not None:
            self._seen[seat] = np.int64(own) if type(own) is int else deepcopy(own)
        return self._seen.get(seat)

    def observation_space(self, seat: int) -> spaces.Space[Any]:
        space: spaces.Space[Any] = self._spaces[seat]
        return space

    def render(self) -> str:
        return self._env.render()

    def _enter(self) -> None:
        self.movers, self.over = self._env.turns()[0].nonzero()[0].tolist(), self._env.done.item()
