"""The kernels that follow an unrolled module's steps: forwards for values, backwards for gradients.

Memory is `[cells, lanes]`, with a lane for each position. A step fills a run of cells, each from
the two cells at its `left` and `right`.
"""

from enum import IntEnum, auto
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import intrinsic

from ..games.arrays import Array, Floats, Ints
from ..games.jit import inlined, kernel

ONE_THREAD = 2**18  # products in a matrix product; for more, OpenBLAS would start threads


class Kind(IntEnum):
    ADD, SUB, MUL, DIV, MOD, POWER, MAX, MIN, EQUAL, TANH = range(10)
    PICK = auto()  # one of the `height` addresses listed from `left` on: `right` holds which
    LOAD = auto()  # copies `width` numbers from outside
    LINEAR = auto()  # the `height` cells from `left` on, times `[height, width]` from outside


class Step(NamedTuple):
    kind: Kind
    start: int
    stop: int
    passes_back: bool  # its operands depend on numbers that are learned
    height: int = 1
    width: int = 1
    place: int = 0  # the pointer to the numbers outside
    gradient: int = 0  # and to their gradient, if they are learned


@kernel
def forwards(steps: Ints, left: Array, right: Array, memory: Floats) -> None:
    for step in range(len(steps)):
        kind, start, stop, _, height, width, place, _ = steps[step]
        cells = range(np.uint64(start), np.uint64(stop))  # unsigned indexes are quicker
        if kind == Kind.ADD:
            _fill(np.add, cells, left, right, memory)
        elif kind == Kind.SUB:
            _fill(np.subtract, cells, left, right, memory)
        elif kind == Kind.MUL:
            _fill(np.multiply, cells, left, right, memory)
        elif kind == Kind.MAX:
            _fill(np.maximum, cells, left, right, memory)
        elif kind == Kind.MIN:
            _fill(np.minimum, cells, left, right, memory)
        elif kind == Kind.EQUAL:
            _fill(np.equal, cells, left, right, memory)
        elif kind == Kind.LINEAR:
            for cell in range(start, stop, width):
                inputs = memory[left[cell] : left[cell] + height]
                _product(_outside(place, height, width), inputs, memory[cell : cell + width])
        elif kind == Kind.LOAD:
            numbers = _outside(place, 1, width)
            for column in range(width):
                for lane in range(memory.shape[1]):
                    memory[start + column, lane] = numbers[0, column]
        else:
            for cell in cells:
                for lane in range(memory.shape[1]):
                    first, second = memory[left[cell], lane], memory[right[cell], lane]
                    if kind == Kind.PICK:
                        memory[cell, lane] = memory[_picked(left, cell, second, height), lane]
                    else:
                        memory[cell, lane] = _rare(kind, first, second)


@kernel
def backwards(steps: Ints, left: Array, right: Array, memory: Floats, slopes: Floats) -> None:
    """`slopes` hold how much a loss changes with each cell. It adds to the gradients outside."""
    for step in range(len(steps) - 1, -1, -1):
        kind, start, stop, passes_back, height, width, place, gradient = steps[step]
        cells = range(np.uint64(start), np.uint64(stop))
        if kind == Kind.LINEAR:
            weights, totals = _outside(place, height, width), _outside(gradient, height, width)
            at_once = max(1, ONE_THREAD // (width * memory.shape[1]))
            for cell in range(start, stop, width):
                own = slopes[cell : cell + width]
                for row in range(0, height, at_once):
                    rows = slice(row, min(height, row + at_once))
                    inputs = slice(left[cell] + rows.start, left[cell] + rows.stop)
                    if gradient:
                        _add_to(totals[rows], np.dot(memory[inputs], own.T))
                    if passes_back:
                        _add_to(slopes[inputs], np.dot(weights[rows], own))
        elif kind == Kind.LOAD and gradient:
            totals = _outside(gradient, 1, width)
            for lane in range(memory.shape[1]):
                for column in range(width):
                    totals[0, column] += slopes[start + column, lane]
        elif not passes_back:
            continue
        elif kind == Kind.PICK:
            for cell in cells:
                for lane in range(memory.shape[1]):
                    picked = _picked(left, cell, memory[right[cell], lane], height)
                    slopes[picked, lane] += slopes[cell, lane]
        elif kind == Kind.ADD:  # the commonest kinds are quicker in loops of their own
            _pass_back(Kind.ADD.value, cells, left, right, memory, slopes)
        elif kind == Kind.MUL:
            _pass_back(Kind.MUL.value, cells, left, right, memory, slopes)
        elif kind == Kind.MAX:
            _pass_back(Kind.MAX.value, cells, left, right, memory, slopes)
        elif kind == Kind.SUB:
            _pass_back(Kind.SUB.value, cells, left, right, memory, slopes)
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
def _rare(kind: int, left: Any, right: Any) -> Any:
    if kind == Kind.DIV:
        return left / right
    return (
        left % right if kind == Kind.MOD else left**right if kind == Kind.POWER else np.tanh(left)
    )


@inlined
def _picked(left: Array, cell: int, index: Any, count: int) -> Any:
    return left[left[cell] + min(max(int(index), 0), count - 1)]


@inlined
def _product(weights: Floats, inputs: Floats, outputs: Floats) -> None:
    if inputs.shape[1] > 1:
        at_once = max(1, ONE_THREAD // outputs.size)
        np.dot(weights[:at_once].T, inputs[:at_once], outputs)
        for row in range(at_once, len(weights), at_once):
            _add_to(outputs, np.dot(weights[row : row + at_once].T, inputs[row : row + at_once]))
        return
    totals = outputs.ravel()
    for column in range(len(totals)):
        totals[column] = 0
    for row in range(len(weights)):
        factor = inputs[row, 0]
        if factor != 0:  # most are 0, so most weights are never fetched
            for column in range(len(totals)):
                totals[column] += factor * weights[row, column]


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
    """How much a result changes with each of its operands. Exponents and moduli are constants."""
    one, zero = np.float32(1), np.float32(0)
    if kind == Kind.ADD:
        return one, one
    if kind == Kind.SUB:
        return one, -one
    if kind == Kind.MUL:
        return right, left
    if kind == Kind.DIV:
        return one / right, -result / right
    if kind == Kind.POWER:
        return right * result / left, zero
    if kind == Kind.TANH:
        return one - result * result, zero
    if kind == Kind.MOD:
        return one, zero
    if kind == Kind.EQUAL:
        return zero, zero
    return (zero, one) if result == right else (one, zero)  # MAX or MIN


@inlined
def _add_to(totals: Floats, more: Floats) -> None:
    flat, added = totals.ravel(), more.ravel()
    for place in range(len(flat)):
        flat[place] += added[place]


@inlined
def _outside(place: int, height: int, width: int) -> Any:
    return numba.carray(_pointer(place), (height, width))


@intrinsic  # type: ignore[untyped-decorator]
def _pointer(_: Any, place: Any) -> Any:
    floats = numba.types.CPointer(numba.float32)

    def convert(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(floats))

    return floats(place), convert
