"""Unrolls a torch module into plain arithmetic, for batches so small that torch is all overhead.

torch takes microseconds to start an operation, and a network has up to 200. So the module is called
once with tensors that hold *addresses* of cells in one flat memory. What only moves numbers about,
such as `cat`, is left to torch, and moves the addresses. Arithmetic takes new cells and notes a
step that fills them. One kernel then follows those steps for each position.

Weights are read where torch keeps them, so training and loading take effect at once.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import intrinsic
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ..games.arrays import Array, Floats, Ints

ADD, SUB, MUL, DIV, MOD, MAX, MIN, EQUAL, ROOT, TANH, PICK, DOT = range(12)
ZERO, ONE = 0, 1  # the addresses of these two numbers; padding with 0 relies on the first
ADDRESSES = torch.float64  # no real tensor of a network has this type
MOST_CELLS = 100_000

PAIRWISE = {"add": ADD, "mul": MUL, "div": DIV, "remainder": MOD, "eq": EQUAL}
CASTS = {"float", "long", "to"}
MOVES = {"clone", "contiguous", "expand", "flatten", "flip", "get", "getitem", "len", "pad"}
MOVES |= {"permute", "split", "transpose", "view"}


class Unrolled:
    """`module` for inputs `[N, *shape]`, of which no row affects another, and a result `[N, k]`.

    The module must take the same steps whatever its inputs. If it takes too many, or one that
    isn't known here, this raises `NotImplementedError`.
    """

    def __init__(self, module: nn.Module, *shapes: Sequence[int]) -> None:
        self._weights = list(module.state_dict(keep_vars=True).values())
        self._places = [each.data_ptr() for each in self._weights]
        self._kept_alive = [each.detach() for each in self._weights]
        for each in self._weights:
            if not (each.is_cpu and each.dtype == torch.float32 and each.is_contiguous()):
                raise NotImplementedError("Each weight must be one block of float32 on the CPU.")
        tape = _Tape(self._weights)
        inputs = [tape.new_cells(np.zeros((1, *shape))) for shape in shapes]
        with tape:
            outputs = module(*inputs)
        left, right, memory = np.concatenate(tape.cells, axis=1)
        addresses = (each.astype(np.uint32) for each in (left, right, outputs[0].numpy()))
        self._program = np.array(tape.steps), *addresses, memory.astype(np.float32)

    @property
    def stale(self) -> bool:
        """Whether a weight has been given other memory."""
        return self._places != [each.data_ptr() for each in self._weights]

    def __call__(self, *inputs: Array) -> Floats:
        rows = [each.reshape(len(each), -1) for each in inputs]
        outputs: Floats = _follow(*self._program, np.concatenate(rows, axis=1, dtype=np.float32))
        return outputs


class _Tape(TorchFunctionMode):
    """Stands in for torch's functions. `_relu` does for `relu` and `relu_`, and so on."""

    def __init__(self, weights: Iterable[Tensor]) -> None:
        self.steps: list[tuple[int, int, int, int, int]] = []  # see `_follow`
        self.cells: list[Array] = []  # `[3, cells]`: each one's two operands and first value
        self._size, self._weights = 0, set(weights)
        self._constants = {0.0: ZERO, 1.0: ONE}
        self.new_cells(np.array(list(self._constants)))

    def __torch_function__(
        self, function: Callable[..., Any], _: Any, given: Any = (), named: Any = None
    ) -> Any:
        name, (first, *rest), named = function.__name__.strip("_"), given, named or {}
        if name == "cat":
            return function([self.addresses(each) for each in first], *rest, **named)
        first = self.addresses(first)
        if name in CASTS:
            return first
        if name == "getitem" and isinstance(rest[0], Tensor):
            return self.pick(first, rest[0])
        if name in MOVES:
            return function(first, *rest, **named)
        if name in PAIRWISE:
            result = self.compute(PAIRWISE[name], first, *rest, **named)
        elif rule := getattr(self, f"_{name}", None):
            result = rule(first, *rest, **named)
        else:
            raise NotImplementedError(function.__name__)
        return first.copy_(result) if function.__name__ == f"{name}_" else result

    def new_cells(self, values: Array, left: Any = ZERO, right: Any = ZERO) -> Tensor:
        start, self._size = self._size, self._size + values.size
        if self._size > MOST_CELLS:
            raise NotImplementedError("torch is quicker at so much work.")
        self.cells.append(np.reshape(np.broadcast_arrays(left, right, values), (3, -1)))
        return torch.arange(start, self._size, dtype=ADDRESSES).view(values.shape)

    def addresses(self, value: Tensor | float) -> Tensor:
        """Where a result, a weight or a constant is."""
        if isinstance(value, Tensor) and value.dtype == ADDRESSES:
            return value
        if value in self._weights:
            offsets = np.arange(math.prod(np.shape(value))).reshape(np.shape(value))
            return self.step(DOT, ONE, offsets, 1, value)
        numbers, places = np.unique(np.asarray(value, float), return_inverse=True)
        for number in sorted(set(numbers.tolist()) - self._constants.keys()):
            self._constants[number] = int(self.new_cells(np.array(number)))
        found = np.array([self._constants[number] for number in numbers.tolist()], float)
        return torch.as_tensor(found[places])

    def step(self, kind: int, left: Any, right: Any, size: int = 0, weight: Any = None) -> Tensor:
        start = self._size
        cells = self.new_cells(np.zeros(np.broadcast(left, right).shape), left, right)
        place = 0 if weight is None else weight.data_ptr()
        self.steps.append((kind, start, self._size, size, place))
        return cells

    def compute(self, kind: int, first: Tensor | float, second: Tensor | float = 0) -> Tensor:
        """Adding 0 and multiplying by 0 or 1 take no step, so a sparse table costs little."""
        left, right = np.broadcast_arrays(*(self.addresses(it).numpy() for it in (first, second)))
        low, cells = np.minimum(left, right), np.array(np.maximum(left, right))
        needed = low > {ADD: ZERO, MUL: ONE}.get(kind, -1)
        if kind == MUL:
            cells[low == ZERO] = ZERO
        cells[needed] = self.step(kind, left[needed], right[needed]).numpy()
        return torch.from_numpy(cells)

    def pick(self, choices: Tensor, indexes: Tensor) -> Tensor:
        """From the last axis of `choices`, by indexes that only the kernel will know."""
        starts = self.new_cells(choices.numpy())[..., 0]
        return self.step(PICK, starts.numpy(), self.addresses(indexes).numpy(), choices.shape[-1])

    def _sub(self, first: Tensor, second: Tensor, alpha: float = 1) -> Tensor:
        return self.compute(SUB, first, self.compute(MUL, second, alpha))

    def _rsub(self, first: Tensor, second: Tensor) -> Tensor:
        return self.compute(SUB, second, first)

    def _addcmul(self, values: Tensor, first: Tensor, second: Tensor) -> Tensor:
        return self.compute(ADD, values, self.compute(MUL, first, second))

    def _square(self, values: Tensor) -> Tensor:
        return self.compute(MUL, values, values)

    def _abs(self, values: Tensor) -> Tensor:
        return self.compute(MAX, values, self.compute(SUB, 0, values))

    def _relu(self, values: Tensor) -> Tensor:
        return self.compute(MAX, values, 0)

    def _tanh(self, values: Tensor) -> Tensor:
        return self.compute(TANH, values)

    def _clamp(self, values: Tensor, min: float | None = None, max: float | None = None) -> Tensor:
        values = values if min is None else self.compute(MAX, values, min)
        return values if max is None else self.compute(MIN, values, max)

    def _where(self, condition: Tensor, yes: Tensor, no: float) -> Tensor:
        choices = torch.broadcast_tensors(self.addresses(no), self.addresses(yes))
        return self.pick(torch.stack(choices, -1), condition)

    def _gather(self, values: Tensor, dim: int, indexes: Tensor) -> Tensor:
        return self.pick(values[..., None].transpose(dim, -1), indexes)

    def _sum(self, values: Tensor, dim: int, keepdim: bool = False) -> Tensor:
        values = values.movedim(dim, -1)
        while (count := values.shape[-1]) > 1:
            values = self.compute(ADD, *functional.pad(values, (0, count % 2)).chunk(2, -1))
        return values.movedim(-1, dim) if keepdim else values[..., 0]

    def _matmul(self, table: Tensor, values: Tensor) -> Tensor:
        return self._sum(self.compute(MUL, table[..., None], values), 1)

    def _linear(self, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        width = inputs.shape[-1]
        if (inputs.diff() != 1).any():  # a dot product reads cells that lie side by side
            inputs = self.step(ADD, inputs.numpy(), ZERO)
        offsets = np.arange(len(weight)) * width
        outputs = self.step(DOT, inputs[..., :1].numpy(), offsets, width, weight)
        return outputs if bias is None else self.compute(ADD, outputs, bias)

    def _conv2d(
        self, planes: Tensor, weight: Tensor, bias: None, stride: Any, padding: Any, *_: Any
    ) -> Tensor:
        """For filters that keep the board's size."""
        patches = functional.unfold(planes, weight.shape[2:], padding=padding, stride=stride)
        return self._linear(patches.mT, weight, bias).mT.unflatten(2, planes.shape[2:])

    def _layer_norm(
        self, values: Tensor, _: Any, weight: Tensor, bias: Tensor, eps: float
    ) -> Tensor:
        def mean(values: Tensor) -> Tensor:
            return self.compute(DIV, self._sum(values, -1, keepdim=True), values.shape[-1])

        centred = self._sub(values, mean(values))
        spread = self.compute(ROOT, self.compute(ADD, mean(self._square(centred)), eps))
        return self._addcmul(bias, self.compute(DIV, centred, spread), weight)


@intrinsic
def _pointer(_: Any, place: Any) -> Any:
    floats = numba.types.CPointer(numba.float32)

    def convert(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(floats))

    return floats(place), convert


# It keeps the GIL, since all calls share `memory`. Dot products may add up in any order.
@numba.njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _follow(
    steps: Ints, left: Array, right: Array, results: Array, memory: Floats, inputs: Floats
) -> Floats:
    """A step fills the cells from `start` to `stop`, each from its own `left` and `right`."""
    outputs = np.empty((len(inputs), len(results)), np.float32)
    for row in range(len(inputs)):
        for column in range(inputs.shape[1]):
            memory[ONE + 1 + column] = inputs[row, column]
        for step in range(len(steps)):
            kind, start, stop, size, place = steps[step]
            cells = range(np.uint64(start), np.uint64(stop))
            if kind == DOT:
                weights = _pointer(place)
                for cell in cells:
                    total = np.float32(0)
                    for along in range(np.uint64(size)):
                        total += memory[left[cell] + along] * weights[right[cell] + along]
                    memory[cell] = total
            elif kind == PICK:
                for cell in cells:
                    index = min(max(int(memory[right[cell]]), 0), size - 1)
                    memory[cell] = memory[int(memory[left[cell] + index])]
            elif kind == ADD:  # the two commonest kinds are quicker in loops of their own
                for cell in cells:
                    memory[cell] = memory[left[cell]] + memory[right[cell]]
            elif kind == MUL:
                for cell in cells:
                    memory[cell] = memory[left[cell]] * memory[right[cell]]
            else:
                for cell in cells:
                    memory[cell] = _computed(kind, memory[left[cell]], memory[right[cell]])
        for column in range(len(results)):
            outputs[row, column] = memory[results[column]]
    return outputs


@numba.njit(forceinline=True, error_model="numpy")
def _computed(kind: int, left: Any, right: Any) -> Any:
    if kind == SUB:
        return left - right
    if kind == MAX:
        return right if left < right else left  # NaN stays NaN, as in torch
    if kind == MIN:
        return right if left > right else left
    if kind == EQUAL:
        return np.float32(left == right)
    if kind == DIV:
        return left / right
    if kind == MOD:
        return left % right
    return np.sqrt(left) if kind == ROOT else np.tanh(left)
