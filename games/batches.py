"""Checks on what callers pass, since the kernels behind them check no bounds."""

from typing import Any

import numpy as np

from .arrays import Array, Ints
from .errors import IllegalMoveError, InputError
from .game import Game
from .jit import kernel


def checked_array(
    name: str, values: Any, dtype: type[np.generic], shape: tuple[int, ...], many: bool = False
) -> Array:
    """`values` as an array of `dtype` and `shape`, or if `many`, as any number of those."""
    if type(values) is not np.ndarray or values.dtype.type is not dtype:
        values = _converted(name, values, dtype)
    array: Array = values
    if array.shape[many:] != shape:
        wanted = f"(N, {', '.join(map(str, shape))})" if many else shape
        raise InputError(f"Expected {name} of shape {wanted}, not {array.shape}.")
    return array


def checked_states(game: Game, states: Any) -> Array:
    return checked_array("states", states, game.state_dtype, game.state_shape, True)


def checked_observations(game: Game, observations: Any) -> Array:
    shape = game.observation_shape()
    return checked_array("observations", observations, np.float32, shape, many=True)


def checked_moves(game: Game, states: Any, actions: Any) -> tuple[Array, Ints]:
    """The states, and an action for each. The kernel that plays them calls `refuse_unknown`."""
    states = checked_states(game, states)
    return states, checked_array("actions", actions, np.int64, (len(states),))


def seat_number(game: Game, seat: Any) -> int:
    """A seat as kernels take it: -1 stands for None, the seat to move."""
    if seat is None:
        return -1
    if not (isinstance(seat, (int, np.integer)) and 0 <= seat < game.traits.players):
        raise InputError(f"Seats are 0 to {game.seats[-1]}, not {seat!r:.40}.")
    return int(seat)


@kernel
def all_below(numbers: Array, count: int) -> bool:
    """Whether each of `numbers` is from 0 to `count - 1`."""
    largest = np.uint64(0)
    for place in range(len(numbers)):
        largest = max(largest, np.uint64(np.int64(numbers[place])))  # a negative one becomes huge
    return bool(largest < np.uint64(count))


@kernel
def refuse_unknown(actions: Ints, count: int) -> None:
    if not all_below(actions, count):
        raise IllegalMoveError("Actions go from 0 up to NoOp, which is `game.noop()`.")


def _converted(name: str, values: Any, dtype: type[np.generic]) -> Array:
    try:
        given = np.asarray(values)
    except ValueError:  # its rows are of different lengths
        given = np.array(None)
    if given.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            array = given.astype(dtype, copy=False)
        if array is given or array.dtype.kind == "f" or (array == given).all():
            return array
    raise InputError(f"Expected {name} as an array of {np.dtype(dtype)}, not {values!r:.40}.")
