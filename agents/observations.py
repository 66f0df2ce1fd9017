"""Reads observations in the forms that people have them in."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from operator import length_hint
from typing import Any

import numpy as np

from ..games.arrays import Array, Bools, Ints
from ..games.errors import InputError
from ..games.game import Game, Rules
from ..games.jit import guarded, kernel
from ..games.outside import OutsideGame
from ..games.spaces import MASK, unwrapped

MOST_OBSERVATIONS = 2**24


def stack_one(observation: Any) -> Any:
    """One observation as a batch of one."""
    if isinstance(observation, Mapping):
        return {key: [value] for key, value in observation.items()}
    return [observation]


def read_observations(game: Game, observations: Any, seat: int = 0) -> tuple[Array, Bools, Ints]:
    """States, masks with the NoOp slot, and the seats to move: `seat`, unless the rules tell."""
    game = game.twin or game
    _check_count(observations)
    if isinstance(game, OutsideGame):
        return _read_outside(game, _each(observations), seat)
    boards, given = _split(observations)
    shape = game.observation_shape(seat)
    if boards.shape == (0,):
        boards = boards.reshape(0, *shape)
    if boards.shape[1:] != shape:
        raise InputError(
            f"An observation of {game.name} has shape {shape}, not {boards.shape[1:]}."
        )
    if given is None:
        if not isinstance(game, Rules):
            raise InputError(f"An observation of {game.name} needs its 'action_mask'.")
        states = np.asarray(game.encode(boards), game.state_dtype)
        return states, game.legal(states), game.mover(states)

    masks = _read_masks(game, seat, given, len(boards))
    if np.count_nonzero(waiting := masks[:, -1]):  # what such a seat sees may be no position
        states = np.zeros((len(boards), *game.state_shape), game.state_dtype)
        states[~waiting] = game.encode(boards[~waiting])
    else:
        states = np.asarray(game.encode(boards), game.state_dtype)
    if not isinstance(game, Rules):
        return states, masks, np.full(len(boards), seat)
    _keep_legal(masks, game.legal(states))
    return states, masks, game.mover(states)


def fitting_seats(game: Game, observations: Any) -> list[int]:
    """The seats whose spaces the observations fit."""
    fitting = []
    for seat in game.seats:
        with suppress(InputError):
            read_observations(game, observations, seat)
            fitting.append(seat)
    return fitting


def _check_count(observations: Any) -> None:
    for column in observations.values() if isinstance(observations, dict) else [observations]:
        if length_hint(column) > MOST_OBSERVATIONS:
            raise InputError(f"Ask about at most {MOST_OBSERVATIONS:,} observations at once.")


def _read_outside(
    game: OutsideGame, observations: Sequence[Any], seat: int
) -> tuple[Array, Bools, Ints]:
    states = game.blank_rows(len(observations))[:, seat]
    masks = np.ones((len(observations), game.action_count(seat)), bool)
    masks[:, -1] = False
    for observation, state, mask in zip(observations, states, masks, strict=True):
        game.layouts[seat].write(unwrapped(observation), state)
        if isinstance(observation, Mapping) and observation.get(MASK) is not None:
            given = _numbers(game.moves[seat].mask(observation[MASK]), "Masks")
            mask[:] = _read_masks(game, seat, given[None], 1)
        elif game.masked[seat]:
            raise InputError(
                f"An observation of {game.name} needs its 'action_mask': "
                "give {'observation': ..., 'action_mask': ...}."
            )
    return states, masks, np.full(len(states), seat)


def _each(observations: Any) -> Sequence[Any]:
    """Observations one by one, from a list, a stacked array or a dict of those."""
    if isinstance(observations, Mapping):
        columns = [_each(column) for column in observations.values()]
        if len(set(map(len, columns))) != 1:
            raise InputError("The arrays in a dict of observations must be equally long.")
        return [dict(zip(observations, row, strict=True)) for row in zip(*columns, strict=True)]
    try:
        return list(observations)
    except TypeError:
        raise InputError("compute_actions takes many observations. Use compute_action.") from None


def _split(observations: Any) -> tuple[Array, Array | None]:
    if isinstance(observations, Mapping):
        boards, masks = _field(observations, "observation"), observations.get("action_mask")
    elif isinstance(observations, Sequence) and any(isinstance(o, Mapping) for o in observations):
        boards = [_field(observation, "observation") for observation in observations]
        masked = any("action_mask" in observation for observation in observations)
        masks = [_field(each, "action_mask") for each in observations] if masked else None
    else:
        boards, masks = observations, None
    return _numbers(boards, "Observations"), None if masks is None else _numbers(masks, "Masks")


def _field(observation: Any, key: str) -> Any:
    if not isinstance(observation, Mapping) or key not in observation:
        raise InputError(f"Expected each observation to be a dict with the key {key!r}.")
    if "mask" in observation:
        raise InputError("The key for the mask is 'action_mask', not 'mask'.")
    return observation[key]


def _numbers(values: Any, what: str) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{what} must all have the same shape.") from None
    except (TypeError, RuntimeError, MemoryError) as error:  # such as a tensor on a GPU
        raise InputError(f"{what} must be arrays of numbers: {error!s:.120}") from None
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise InputError(f"{what} must be arrays of numbers.")
    return array


def _read_masks(game: Game, seat: int, masks: Array, count: int) -> Bools:
    """With NoOp legal just where nothing else is, whether they came with its slot or not."""
    moves = game.noop(seat)
    if len(masks) != count:
        raise InputError(f"There are {count} observations but {len(masks)} masks.")
    if masks.shape[1:] not in [(moves,), (moves + 1,)]:
        found = masks.shape[1] if masks.ndim == 2 else f"shape {masks.shape[1:]}"
        raise InputError(
            f"A mask for {game.name} has {moves} entries, or {moves + 1} with NoOp, not {found}."
        )
    return _with_noop(masks.astype(np.float64), moves)


@kernel
def _with_noop(given: Array, moves: int) -> Bools:
    masks = np.empty((len(given), moves + 1), np.bool_)
    for row in range(len(given)):
        masks[row, moves] = True
        for action in range(given.shape[1]):
            if given[row, action] != 0 and given[row, action] != 1:
                raise InputError("A mask may hold only zeros and ones.")
            if action < moves:
                masks[row, action] = given[row, action] == 1
                masks[row, moves] &= not masks[row, action]
    return masks


@guarded
def _keep_legal(masks: Bools, legal: Bools) -> None:
    """Leave in `masks` what the rules allow too. In a finished game, that is NoOp."""
    for row in range(len(masks)):
        masks[row, -1] = possible = masks[row, -1] or legal[row, -1]
        for action in range(masks.shape[1] - 1):
            masks[row, action] &= legal[row, action]
            possible |= masks[row, action]
        if not possible:
            raise InputError("The mask allows only moves that the board has no room for.")
