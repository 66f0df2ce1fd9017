"""The kernels that follow an unrolled module's steps: forwards for values, backwards for gradients.

Memory is `[cells, lanes]`, with a lane for each position. A step fills a run of cells, each from
the two cells at its `left` and `right`.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic

from ..games.arrays import Array, Floats, Ints
from ..games.jit import inlined, kernel

ADD, SUB, MUL, DIV, MOD, POWER, MAX, MIN, EQUAL, TANH, PICK, LOAD, LINEAR = range(13)
ZERO, ONE, FIRST_INPUT = range(3)  # addresses; padding with 0 relies on the first
MOST_LANES = 32  # more would spill out of the cache
MOST_WEIGHTS = 2**18 // MOST_LANES  # in a product: for more, OpenBLAS would start threads

# For helpers whose sums may be taken in any order, which lets them use vector instructions.
_any_order: Any = numba.njit(error_model="numpy", fastmath={"reassoc", "contract"})


class Step(NamedTuple):
    """LOAD copies numbers from outside, and LINEAR multiplies the cells from `left` on by them.

    PICK takes one of the addresses that are listed from `left` on: the cell at `right` says which.
    """

    kind: int
    start: int
    stop: int
    rows: int = 0  # of the outside numbers
    columns: int = 0  # of them, or how many addresses PICK has listed
    place: int = 0  # their pointer
    gradient: int = 0  # the pointer to their gradient, if they are learned
    passes_back: bool = False  # its operands depend on numbers that are learned


@kernel
def follow(
    steps: Ints, left: Array, right: Array, results: Array, inputs: Floats, share: float | None
) -> Floats:
    """The `results` `[N, k]` of `inputs` `[N, n]`.

    With `share`, it adds that much of the gradients of each row's first result to their pointers.
    """
    outputs = np.empty((len(inputs), len(results)), np.float32)
    for first in range(0, len(inputs), MOST_LANES):
        memory = np.empty((len(left), min(MOST_LANES, len(inputs) - first)), np.float32)
        for lane in range(memory.shape[1]):
            for cell in range(inputs.shape[1]):
                memory[FIRST_INPUT + cell, lane] = inputs[first + lane, cell]
        _forwards(steps, left, right, memory)
        for lane in range(memory.shape[1]):
            for column, cell in enumerate(results):
                outputs[first + lane, column] = memory[cell, lane]
        if share is not None:  # Numba compiles this only once it is wanted
            slopes = np.zeros(memory.shape, np.float32)
            for lane in range(memory.shape[1]):
                slopes[results[0], lane] = share
            _backwards(steps, left, right, memory, slopes)
    return outputs


@_any_order
def _forwards(steps: Ints, left: Array, right: Array, memory: Floats) -> None:
    for step in range(len(steps)):
        kind, start, stop, rows, columns, place, _, _ = steps[step]
        cells = range(np.uint64(start), np.uint64(stop))  # unsigned indexes need no check
        if kind == ADD:
            _fill(np.add, cells, left, right, memory)
        elif kind == SUB:
            _fill(np.subtract, cells, left, right, memory)
        elif kind == MUL:
            _fill(np.multiply, cells, left, right, memory)
        elif kind == DIV:
            _fill(np.divide, cells, left, right, memory)
        elif kind == MAX:
            _fill(np.maximum, cells, left, right, memory)
        elif kind == MIN:
            _fill(np.minimum, cells, left, right, memory)
        elif kind == EQUAL:
            _fill(np.equal, cells, left, right, memory)
        elif kind == LINEAR:
            for cell in range(start, stop, rows):
                inputs = memory[left[cell] : left[cell] + columns]
                _product(_outside(place, rows, columns), inputs, memory[cell : cell + rows])
        elif kind == LOAD:
            numbers = _outside(place, rows, 1)
            for row in range(rows):
                for lane in range(memory.shape[1]):
                    memory[start + row, lane] = numbers[row, 0]
        else:
            for cell in cells:
                for lane in range(memory.shape[1]):
                    memory[cell, lane] = _rare(kind, left, right, memory, cell, lane, columns)


@_any_order
def _backwards(steps: Ints, left: Array, right: Array, memory: Floats, slopes: Floats) -> None:
    """`slopes` hold how much the loss changes with each cell."""
    for step in range(len(steps) - 1, -1, -1):
        kind, start, stop, rows, columns, place, gradient, passes_back = steps[step]
        cells = range(np.uint64(start), np.uint64(stop))
        if kind == LINEAR:
            for cell in range(start, stop, rows):
                inputs, own = slice(left[cell], left[cell] + columns), slopes[cell : cell + rows]
                if gradient:
                    _add_to(_outside(gradient, rows, columns), own @ memory[inputs].T)
                if passes_back:
                    _add_to(slopes[inputs], _outside(place, rows, columns).T @ own)
        elif kind == LOAD and gradient:
            totals = _outside(gradient, rows, 1)
            for row in range(rows):
                for lane in range(memory.shape[1]):
                    totals[row, 0] += slopes[start + row, lane]
        elif not passes_back:
            continue
        elif kind == PICK:
            for cell in cells:
                for lane in range(memory.shape[1]):
                    picked = _picked(left, cell, memory[right[cell], lane], columns)
                    slopes[picked, lane] += slopes[cell, lane]
        elif kind == ADD:  # the commonest kinds are quicker in loops of their own
            _pass_back(ADD, cells, left, right, memory, slopes)
        elif kind == MUL:
            _pass_back(MUL, cells, left, right, memory, slopes)
        elif kind == MAX:
            _pass_back(MAX, cells, left, right, memory, slopes)
        else:
            _pass_back(kind, cells, left, right, memory, slopes)


@inlined
def _fill(function: Any, cells: range, left: Array, right: Array, memory: Floats) -> None:
    if memory.shape[1] == 1:  # a loop over one lane would take longer than its work
        for cell in cells:
            memory[cell, 0] = function(memory[left[cell], 0], memory[right[cell], 0])
        return
    for cell in cells:
        first, second = left[cell], right[cell]
        for lane in range(memory.shape[1]):
            memory[cell, lane] = function(memory[first, lane], memory[second, lane])


@inlined
def _rare(
    kind: int, left: Array, right: Array, memory: Floats, cell: int, lane: int, count: int
) -> Any:
    if kind == PICK:
        return memory[_picked(left, cell, memory[right[cell], lane], count), lane]
    first, second = memory[left[cell], lane], memory[right[cell], lane]
    return first % second if kind == MOD else first**second if kind == POWER else np.tanh(first)


@inlined
def _pass_back(
    kind: int, cells: range, left: Array, right: Array, memory: Floats, slopes: Floats
) -> None:
    for cell in cells:
        first, second = left[cell], right[cell]
        for side, operand in enumerate((first, second)):
            for lane in range(memory.shape[1]):
                both = _slopes(kind, memory[first, lane], memory[second, lane], memory[cell, lane])
                slopes[operand, lane] += slopes[cell, lane] * (both[1] if side else both[0])


@inlined
def _slopes(kind: int, left: Any, right: Any, result: Any) -> tuple[Any, Any]:
    """How much a result changes with each of its operands. An exponent is a constant."""
    one, zero = np.float32(1), np.float32(0)
    if kind == ADD:
        return one, one
    if kind == SUB:
        return one, -one
    if kind == MUL:
        return right, left
    if kind == DIV:
        return one / right, -result / right
    if kind == POWER:
        return right * result / left, zero
    if kind == TANH:
        return one - result * result, zero
    if kind == MAX or kind == MIN:  # noqa: SIM109 - a tuple would be slow
        return (zero, one) if result == right else (one, zero)
    return (one if kind == MOD else zero), zero


@inlined
def _picked(left: Array, cell: int, index: Any, count: int) -> Any:
    return left[left[cell] + min(max(int(index), 0), count - 1)]


@_any_order
def _product(weights: Floats, inputs: Floats, outputs: Floats) -> None:
    if inputs.shape[1] > 1:
        np.dot(weights, inputs, outputs)
        return
    flat, last = inputs.ravel(), len(weights) - 1
    for row in range(0, len(weights), 2):  # two at once keep the memory busy
        other = min(row + 1, last)
        first = second = np.float32(0)
        for column in range(len(flat)):
            first += weights[row, column] * flat[column]
            second += weights[other, column] * flat[column]
        outputs[row, 0], outputs[other, 0] = first, second


@inlined
def _add_to(totals: Floats, more: Floats) -> None:
    flat, added = totals.ravel(), more.ravel()
    for place in range(len(flat)):
        flat[place] += added[place]


@inlined
def _outside(place: int, rows: int, columns: int) -> Any:
    return numba.carray(_pointer(place), (rows, columns))


@intrinsic
def _pointer(_: Any, place: Any) -> Any:
    floats = numba.types.CPointer(numba.float32)

    def convert(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(floats))

    return floats(place), convert
