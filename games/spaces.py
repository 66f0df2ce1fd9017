"""Gymnasium's spaces as plain records, which a checkpoint can hold."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from .arrays import Array, Floats, Ints, State
from .errors import ContractError, InputError

MASK, OBSERVATION = "action_mask", "observation"
MOST_MOVES, MOST_INPUTS = 2**16, 2**20

Path: TypeAlias = tuple[str | int, ...]  # the keys and indexes that lead to part of an observation


class Numbers(NamedTuple):
    """An array, which a network takes as it is."""

    path: Path
    shape: tuple[int, ...]
    dtype: str
    low: Floats
    high: Floats


class Choice(NamedTuple):
    """One of `count` whole numbers from `start`, which a network takes one-hot."""

    path: Path
    count: int  # type: ignore[assignment]
    start: int


def unwrapped(observation: Any) -> Any:
    """An observation, or its space, out of PettingZoo's dict of it and its mask."""
    is_wrapped = (
        hasattr(observation, "keys")
        and OBSERVATION in (keys := observation.keys())
        and len(keys) == 1 + (MASK in keys)
    )
    return observation[OBSERVATION] if is_wrapped else observation


class Layout:
    """How a seat's observations are kept as rows of numbers, and shown to a network."""

    def __init__(self, fields: Sequence[Numbers | Choice]) -> None:
        self.fields = tuple(fields)
        self.lone_box = len(fields) == 1 and isinstance(fields[0], Numbers)
        sizes = [it.low.size if isinstance(it, Numbers) else 1 for it in fields]
        inputs = [it.low.size if isinstance(it, Numbers) else it.count for it in fields]
        self.size = sum(sizes)
        if not 0 < sum(inputs) <= MOST_INPUTS:
            raise InputError(
                f"An observation may give a network 1 to {MOST_INPUTS:,} inputs, "
                f"not {sum(inputs):,}."
            )
        self.shape = (sum(inputs),)
        if isinstance(fields[0], Numbers) and self.lone_box:
            self.shape = fields[0].shape or self.shape  # type: ignore[assignment]
        self._kept = list(zip(fields, _slices(sizes), strict=True))
        self._shown = _slices(inputs)

    @classmethod
    def of(cls, space: Any) -> Self:
        return cls(list(_fields(unwrapped(space), ())))

    def write(self, observation: Any, row: Array) -> None:
        """Copy an observation, with or without PettingZoo's dict around it, into a state."""
        observation = unwrapped(observation)
        for field, place in self._kept:
            value = part_of(observation, field.path) if field.path else observation
            try:
                if isinstance(field, Choice):
                    index = (
                        value if type(value) is int else np.asarray(value).item()
                    ) - field.start
                    if 0 <= index < field.count and index % 1 == 0:
                        row[place.start] = index
                        continue
                elif (
                    array := np.asarray(value)
                ).shape == field.shape and array.dtype.kind in "biuf":
                    row[place] = array.ravel()
                    continue
            except (TypeError, ValueError):
                pass
            raise misfit(field, value)

    def observe(self, states: Array) -> Array:
        if self.lone_box:
            return states[:, : self.size].reshape(-1, *self.shape).copy()
        inputs = np.zeros((len(states), *self.shape), np.float32)
        for (field, kept), shown in zip(self._kept, self._shown, strict=True):
            if isinstance(field, Numbers):
                inputs[:, shown] = states[:, kept]
            else:
                inputs[np.arange(len(states)), shown.start + states[:, kept.start].astype(int)] = 1
        return inputs

    def bounds(self) -> tuple[Floats, Floats]:
        low, high = np.zeros(math.prod(self.shape), np.float32), np.ones(self.shape, np.float32)
        for field, shown in zip(self.fields, self._shown, strict=True):
            if isinstance(field, Numbers):
                low[shown], high.ravel()[shown] = field.low.ravel(), field.high.ravel()
        return low.reshape(self.shape), high

    def outline(self) -> list[Any]:
        """Equal for layouts that read the same observations in the same way."""
        return [field[:3] for field in self.fields]

    def stored(self) -> list[State]:
        return [field._asdict() for field in self.fields]

    @classmethod
    def restored(cls, stored: Sequence[State]) -> Self:
        return cls(
            [
                Choice(**field | {"path": tuple(field["path"])})
                if "count" in field
                else Numbers(**field | {key: tuple(field[key]) for key in ("path", "shape")})
                for field in stored
            ]
        )


class Moves(NamedTuple):
    """A seat's real actions, numbered from 0. Several choices at once count as one action."""

    counts: tuple[int, ...]
    starts: tuple[int, ...]
    shape: tuple[int, ...] = ()  # of the game's own action

    @classmethod
    def of(cls, space: Any) -> Self:
        from gymnasium import spaces

        if isinstance(space, spaces.Box):
            raise InputError(
                f"Its actions are continuous, {space!s:.60}. Q-learning takes the best of a list "
                "of moves, so it needs discrete ones."
            )
        if isinstance(space, spaces.MultiBinary):
            space = spaces.MultiDiscrete(np.full(space.shape, 2))
        if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            raise InputError(
                f"Its actions are {space!s:.60}, not Discrete, MultiDiscrete or MultiBinary."
            )
        counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        moves = cls(
            tuple(counts.tolist()), tuple(np.ravel(space.start).tolist()), space.shape or ()
        )
        if moves.total > MOST_MOVES:
            raise InputError(f"It has {moves.total:,} actions, and the most is {MOST_MOVES:,}.")
        return moves

    @property
    def total(self) -> int:
        return math.prod(self.counts)

    def own(self, actions: Ints | int) -> Ints:
        """The game's own actions for ours. NoOp becomes the one just past the end."""
        digits = np.unravel_index(actions, (self.counts[0] + 1, *self.counts[1:]))
        own: Ints = np.stack(digits, axis=-1) + self.starts
        return own.reshape((*np.shape(actions), *self.shape))

    def mask(self, given: Any) -> Array:
        """A game's mask, flat. With several choices at once, it may give one for each."""
        if self.shape and list(map(np.size, given)) == list(self.counts):
            return np.logical_and.reduce(np.meshgrid(*given, indexing="ij")).ravel()  # type: ignore[no-any-return]
        return np.asarray(given)


def part_of(observation: Any, path: Path) -> Any:
    try:
        for key in path:
            observation = observation[key]
    except (LookupError, TypeError):
        raise ContractError("observations", f"An observation has no part {_name(path)}.") from None
    return observation


def misfit(field: Numbers | Choice, value: Any) -> ContractError:
    """The error for a value that isn't what `field` says."""
    if isinstance(field, Choice):
        wanted = f"a whole number from {field.start} to {field.start + field.count - 1}"
    else:
        wanted = f"numbers of shape {field.shape}"
    found = f"an array of shape {value.shape}" if getattr(value, "ndim", 0) else f"{value!s:.40}"
    return ContractError(
        "observations",
        f"The observation{_name(field.path)} is outside its space: {found}, not {wanted}.",
    )


def check_bounds(layout: Layout, observation: Any) -> None:
    """All that `Layout.write` takes on trust."""
    layout.write(observation, np.empty(layout.size))
    for field in layout.fields:
        if isinstance(field, Numbers):
            values = np.asarray(part_of(unwrapped(observation), field.path), np.float32)
            fits = (field.low <= values) & (values <= field.high) & np.isfinite(values)
            if np.dtype(field.dtype).kind != "f":
                fits &= values == values.round()
            for place in map(tuple, np.argwhere(~fits)):
                raise ContractError(
                    "observations",
                    f"The observation{_name(field.path)} is outside its space: it holds "
                    f"{values[place]:g}, where the space has {field.dtype} from "
                    f"{field.low[place]:g} to {field.high[place]:g}.",
                )


def _name(path: Path) -> str:
    return "".join(f"[{key!r}]" for key in path)


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def _fields(space: Any, path: Path) -> Iterator[Numbers | Choice]:
    from gymnasium import spaces

    match space:
        case spaces.Box():
            with np.errstate(over="ignore"):  # float64's limits are as good as infinite
                low, high = space.low.astype(np.float32), space.high.astype(np.float32)
            yield Numbers(path, space.shape, np.dtype(space.dtype).name, low, high)
        case spaces.MultiBinary():
            yield from _fields(spaces.Box(0, 1, space.shape, np.int8), path)
        case spaces.Discrete():
            yield Choice(path, int(space.n), int(space.start))
        case spaces.MultiDiscrete():
            for place in np.ndindex(space.shape):
                yield Choice((*path, *place), int(space.nvec[place]), int(space.start[place]))
        case spaces.Tuple():
            for index, part in enumerate(space.spaces):
                yield from _fields(part, (*path, index))
        case spaces.Dict() | Mapping():
            for key, part in space.items():
                if path or key != MASK:
                    yield from _fields(part, (*path, key))
        case _:
            raise InputError(
                f"Its observation{_name(path)} is a {type(space).__name__}, which has no fixed "
                "size in numbers. Use Box, Discrete, MultiDiscrete, MultiBinary, Tuple or Dict."
            )
