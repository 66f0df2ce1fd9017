"""Gymnasium's spaces as plain records, which a checkpoint can hold."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from .arrays import Array, Floats, Ints, State
from .errors import ContractError, InputError, whole_number

MASK, OBSERVATION = "action_mask", "observation"
MOST_MOVES, MOST_INPUTS = 2**16, 2**20

Path: TypeAlias = tuple[str | int, ...]  # the keys and indexes that lead to part of an observation


@dataclass(frozen=True, eq=False)
class Numbers:
    """An array, which a network takes as it is."""

    path: Path
    shape: tuple[int, ...]
    dtype: str
    low: Floats
    high: Floats

    def __post_init__(self) -> None:
        if not self.low.shape == self.high.shape == self.shape:
            raise InputError(f"The bounds of an observation don't have its shape, {self.shape}.")

    def kept(self, value: Any) -> Array:
        array = _array(value, "observations")
        if array.shape != self.shape or array.dtype.kind not in "biuf":
            raise _misfit(self.path, value, f"numbers of shape {self.shape}")
        return array.ravel()


@dataclass(frozen=True)
class Choice:
    """One of `count` whole numbers from `start`, which a network takes one-hot."""

    path: Path
    count: int
    start: int

    def __post_init__(self) -> None:
        whole_number("The number of values in an observation", self.count, 1)
        whole_number("The first value of an observation", self.start, -(2**63))

    def kept(self, value: Any) -> int:
        number = value.item() if getattr(value, "size", 0) == 1 else value
        numbers = range(self.start, self.start + self.count)
        if not (isinstance(number, int | float) and number in numbers):
            raise _misfit(self.path, value, f"a whole number from {self.start} to {numbers[-1]}")
        return int(number) - self.start


def unwrapped(observation: Any) -> Any:
    """An observation out of PettingZoo's dict of it and its mask."""
    if isinstance(observation, dict) and len(observation) == 1 + (MASK in observation):
        return observation.get(OBSERVATION, observation)
    return observation


def unwrapped_space(space: Any) -> Any:
    parts = dict(space.items()) if isinstance(space, Mapping) else None
    return space if unwrapped(parts) is parts else unwrapped(parts)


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
        own_shape = getattr(fields[0], "shape", ()) if self.lone_box else ()
        self.shape: tuple[int, ...] = own_shape or (sum(inputs),)
        self._kept = list(zip(fields, _slices(sizes), strict=True))
        self._shown = _slices(inputs)

    @classmethod
    def of(cls, space: Any) -> Self:
        return cls(list(_fields(unwrapped_space(space), ())))

    def write(self, observation: Any, row: Array) -> None:
        """Copy an observation, which must be `unwrapped`, into a state."""
        for field, place in self._kept:
            row[place] = field.kept(_part(observation, field.path) if field.path else observation)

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

    def check(self, observation: Any) -> None:
        """All that `write` does, and also what it takes on trust."""
        self.write(observation, np.empty(self.size))
        for field in (field for field in self.fields if isinstance(field, Numbers)):
            values = np.asarray(_part(observation, field.path), np.float32)
            fits = (field.low <= values) & (values <= field.high) & np.isfinite(values)
            if np.dtype(field.dtype).kind != "f":
                fits &= values == values.round()
            for place in map(tuple, np.argwhere(~fits)):
                wanted = f"{field.dtype} from {field.low[place]:g} to {field.high[place]:g}"
                raise _misfit(field.path, f"it holds {values[place]:g}", wanted)

    def outline(self) -> list[Any]:
        """Equal for layouts that read the same observations in the same way."""
        return [
            it if isinstance(it, Choice) else (it.path, it.shape, it.dtype) for it in self.fields
        ]

    def stored(self) -> list[State]:
        return [vars(field) for field in self.fields]

    @classmethod
    def restored(cls, stored: Sequence[State]) -> Self:
        def field(record: State) -> Numbers | Choice:
            record = record | {key: tuple(record[key]) for key in record.keys() & {"path", "shape"}}
            return Choice(**record) if "count" in record else Numbers(**record)

        return cls(list(map(field, stored)))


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
        return cls.checked(counts.tolist(), np.ravel(space.start).tolist(), space.shape or ())

    @classmethod
    def checked(cls, counts: Sequence[int], starts: Sequence[int], shape: Sequence[int]) -> Self:
        counts = [whole_number("A number of actions", count, 1) for count in counts]
        starts = [whole_number("A first action", start, -(2**63)) for start in starts]
        moves = cls(tuple(counts), tuple(starts), tuple(shape))
        if not 0 < len(counts) == len(starts) == math.prod(shape):
            raise InputError("Its actions need a count and a start for each choice.")
        if sum(map(math.log2, counts)) > math.log2(MOST_MOVES + 0.5):  # the product may be vast
            raise InputError(f"It has more than {MOST_MOVES:,} actions, which is the most.")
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
        if self.shape and np.iterable(given) and list(map(np.size, given)) == list(self.counts):
            given = np.logical_and.reduce(np.meshgrid(*given, indexing="ij")).ravel()
        return _array(given, "masks")


def _array(value: Any, what: str) -> Array:
    try:
        return np.asarray(value)
    except ValueError:  # its rows are of different lengths, which callers refuse by its shape
        return np.array(None)
    except (TypeError, RuntimeError) as error:  # such as a tensor with a gradient, or on a GPU
        raise ContractError(what, f"The {what} must be arrays of numbers: {error!s:.120}") from None


def _part(observation: Any, path: Path) -> Any:
    try:
        for key in path:
            observation = observation[key]
    except (LookupError, TypeError):
        raise ContractError("observations", f"An observation has no part {_name(path)}.") from None
    return observation


def _misfit(path: Path, value: Any, wanted: str) -> ContractError:
    found = f"an array of shape {value.shape}" if getattr(value, "ndim", 0) else f"{value!s:.40}"
    return ContractError(
        "observations", f"The observation{_name(path)} is outside its space: {found}, not {wanted}."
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
