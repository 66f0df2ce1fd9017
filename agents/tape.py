"""Records the arithmetic that a torch module does for one position.

The module is called with tensors that hold the *addresses* of cells in a memory. What only moves
numbers about, such as `cat`, is left to torch, and moves the addresses. Arithmetic takes new cells,
and notes a step that fills them.
"""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ..games.arrays import Array, Floats
from .unrolled_steps import Kind, Step, forwards

MOST_CELLS = 100_000  # for more, torch is as quick
ROUNDING = 0.01  # of the largest result: a tape that is further from torch is wrong
ZERO, ONE = 0, 1  # the addresses of these two numbers; padding with 0 relies on the first
ADDRESSES = torch.float64  # no real tensor of a network has this type

CASTS = {"float", "long", "to"}
MOVES = {"clone", "contiguous", "expand", "flatten", "flip", "get", "getitem", "len", "pad"}
MOVES |= {"permute", "split", "transpose", "view"}
KINDS = {"add": Kind.ADD, "mul": Kind.MUL, "div": Kind.DIV, "remainder": Kind.MOD}
KINDS |= {"eq": Kind.EQUAL, "relu": Kind.MAX, "tanh": Kind.TANH}


class Tape(TorchFunctionMode):
    """Stands in for torch's functions: `_abs` for `abs` and `abs_`, and so on.

    It knows those that the built-in networks use, and raises `NotImplementedError` at any other.
    """

    def __init__(self, module: nn.Module, shapes: Sequence[tuple[int, ...]]) -> None:
        if not all(each.is_cpu for each in chain(module.parameters(), module.buffers())):
            raise NotImplementedError("The kernels run on the CPU.")
        self._weights = set(module.state_dict(keep_vars=True).values())
        self._kept_alive = [each.detach() for each in self._weights]  # all that steps point to
        self._share_out_gradients(list(module.parameters()))
        self._constants: dict[float, int] = {}
        self._steps: list[Step] = []
        self._operands = np.zeros((2, MOST_CELLS), np.uint32)
        self._learned = np.zeros(MOST_CELLS, bool)  # whether a cell depends on a parameter
        self.size = 0

        self.addresses(torch.tensor([ZERO, ONE]))
        edges = accumulate(map(math.prod, shapes), initial=self.size)
        self.inputs = [slice(*ends) for ends in pairwise(edges)]
        inputs = [self.new_cells((1, *shape)) for shape in shapes]
        with self:
            outputs = module(*inputs)
        self.results, self.steps = outputs[0].long().numpy(), np.array(self._steps)
        self.left, self.right = self._operands = self._operands[:, : self.size].copy()

    @classmethod
    def of(cls, module: nn.Module, inputs: Sequence[Array]) -> Self | None:
        """None unless the module can be recorded, and its tape agrees with torch on `inputs`."""
        try:
            tape = cls(module, [each.shape[1:] for each in inputs])
            with torch.no_grad():
                expected = module(*(torch.from_numpy(each.copy()) for each in inputs)).numpy()
            found = tape.follow(inputs).take(tape.results, 0).T
            return tape if abs(found - expected).max() <= ROUNDING * abs(expected).max() else None
        except Exception:  # an edited layer may do anything, and torch will name a real fault
            return None

    def follow(self, inputs: Sequence[Array]) -> Floats:
        """The memory `[cells, N]` after all steps, from inputs `[N, ...]`."""
        memory = np.empty((self.size, count := len(inputs[0])), np.float32)
        for cells, given in zip(self.inputs, inputs, strict=True):
            memory[cells] = given.reshape(count, -1).T
        forwards(self.steps, self.left, self.right, memory)
        return memory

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
        if name in KINDS:
            result = self.compute(KINDS[name], first, *rest, **named)
        elif rule := getattr(self, f"_{name}", None):
            result = rule(first, *rest, **named)
        else:
            raise NotImplementedError(function.__name__)
        return first.copy_(result) if function.__name__ == f"{name}_" else result

    def addresses(self, value: Tensor | float) -> Tensor:
        """Where a result, a weight or a constant is."""
        if isinstance(value, Tensor) and value.dtype == ADDRESSES:
            return value
        if isinstance(value, Tensor) and value in self._weights:
            return self.load(value)
        numbers, places = np.unique(np.asarray(value, np.float32), return_inverse=True)
        if new := [number for number in numbers.tolist() if number not in self._constants]:
            self._kept_alive.append(kept := torch.tensor(new, dtype=torch.float32))
            self._constants.update(zip(new, self.load(kept).tolist(), strict=True))
        found = np.array([self._constants[number] for number in numbers.tolist()], float)
        return torch.as_tensor(found[places])

    def load(self, numbers: Tensor) -> Tensor:
        pointers = self._pointers(numbers, numbers)
        return self.step(Kind.LOAD, np.zeros(numbers.shape), width=numbers.numel(), **pointers)

    def compute(self, kind: Kind, first: Tensor | float, second: Tensor | float = 0) -> Tensor:
        """Adding 0 and multiplying by 0 or 1 take no step, so a sparse table costs little."""
        left, right = np.broadcast_arrays(*(self.addresses(it).numpy() for it in (first, second)))
        low, cells = np.minimum(left, right), np.array(np.maximum(left, right))
        needed = low > {Kind.ADD: ZERO, Kind.MUL: ONE}.get(kind, -1)
        if kind == Kind.MUL:
            cells[low == ZERO] = ZERO
        cells[needed] = self.step(kind, left[needed], right[needed]).numpy()
        return torch.from_numpy(cells)

    def pick(self, choices: Tensor, indexes: Tensor) -> Tensor:
        """From the last axis of `choices`, by indexes that only the kernel will know."""
        listed = self.new_cells(choices.shape, choices.numpy())
        self._learned[listed.long()] = self._learned[choices.long()].any()
        starts, indexes = listed[..., 0].numpy(), self.addresses(indexes)
        return self.step(Kind.PICK, starts, indexes.numpy(), height=choices.shape[-1])

    def step(self, kind: Kind, left: Array, right: Array | int = ZERO, **details: int) -> Tensor:
        """New cells, in the shape of `left` and `right` together."""
        start, cells = self.size, self.new_cells(np.broadcast(left, right).shape, left, right)
        passes_back = bool(self._learned[self._operands[:, start : self.size]].any())
        self._learned[start : self.size] = passes_back or "gradient" in details
        if self.size > start:
            self._steps.append(Step(kind, start, self.size, passes_back, **details))
        return cells

    def new_cells(self, shape: Sequence[int], left: Any = ZERO, right: Any = ZERO) -> Tensor:
        start, self.size = self.size, self.size + math.prod(shape)
        if self.size > MOST_CELLS:
            raise NotImplementedError("There are too many cells.")
        for column, operands in zip(self._operands, (left, right), strict=True):
            column[start : self.size].reshape(shape)[...] = operands
        return torch.arange(start, self.size, dtype=ADDRESSES).view(shape)

    def _share_out_gradients(self, parameters: Sequence[Tensor]) -> None:
        """Each lies in memory as its parameter does, and one array holds them all."""
        sizes = [each.numel() for each in parameters]
        self.all_gradients = np.zeros(sum(sizes), np.float32)
        parts = zip(parameters, torch.from_numpy(self.all_gradients).split(sizes), strict=True)
        self.gradients = {each: part.as_strided(each.shape, each.stride()) for each, part in parts}

    def _pointers(self, numbers: Tensor, as_read: Tensor) -> dict[str, int]:
        if not (as_read.dtype == torch.float32 and as_read.is_contiguous()):
            raise NotImplementedError("A kernel can't read these weights where they are.")
        tensors = {"place": numbers, "gradient": self.gradients.get(numbers)}
        return {name: each.data_ptr() for name, each in tensors.items() if each is not None}

    def _sub(self, first: Tensor, second: Tensor, alpha: float = 1) -> Tensor:
        return self.compute(Kind.SUB, first, self.compute(Kind.MUL, second, alpha))

    def _rsub(self, first: Tensor, second: Tensor) -> Tensor:
        return self.compute(Kind.SUB, second, first)

    def _addcmul(self, values: Tensor, first: Tensor, second: Tensor) -> Tensor:
        return self.compute(Kind.ADD, values, self.compute(Kind.MUL, first, second))

    def _square(self, values: Tensor) -> Tensor:
        return self.compute(Kind.MUL, values, values)

    def _abs(self, values: Tensor) -> Tensor:
        return self.compute(Kind.MAX, values, self.compute(Kind.SUB, 0, values))

    def _clamp(self, values: Tensor, min: float | None = None, max: float | None = None) -> Tensor:
        values = values if min is None else self.compute(Kind.MAX, values, min)
        return values if max is None else self.compute(Kind.MIN, values, max)

    def _where(self, condition: Tensor, yes: Tensor, no: float) -> Tensor:
        choices = torch.broadcast_tensors(self.addresses(no), self.addresses(yes))
        return self.pick(torch.stack(choices, -1), condition)

    def _gather(self, values: Tensor, dim: int, indexes: Tensor) -> Tensor:
        return self.pick(values[..., None].transpose(dim, -1), indexes)

    def _sum(self, values: Tensor, dim: int, keepdim: bool = False) -> Tensor:
        values = values.movedim(dim, -1)
        while (count := values.shape[-1]) > 1:
            values = self.compute(Kind.ADD, *functional.pad(values, (0, count % 2)).chunk(2, -1))
        return values.movedim(-1, dim) if keepdim else values[..., 0]

    def _matmul(self, table: Tensor, values: Tensor) -> Tensor:
        return self._sum(self.compute(Kind.MUL, table[..., None], values), 1)

    def _linear(self, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        # A product reads cells that lie side by side, and are all learned or all not.
        if (inputs.diff() != 1).any() or np.ptp(self._learned[inputs.long()].astype(int)):
            inputs = self.step(Kind.ADD, inputs.numpy())
        starts, height, width = inputs[..., :1].numpy(), inputs.shape[-1], len(weight)
        details = {"height": height, "width": width} | self._pointers(weight, weight.movedim(0, -1))
        outputs = self.step(Kind.LINEAR, starts, np.zeros(width), **details)
        return outputs if bias is None else self.compute(Kind.ADD, outputs, bias)

    def _conv2d(
        self, planes: Tensor, weight: Tensor, bias: None, stride: Any, padding: Any, *_: Any
    ) -> Tensor:
        """For filters that keep the board's size."""
        patches = functional.unfold(planes, weight.shape[2:], padding=padding, stride=stride)
        return self._linear(patches.mT, weight, bias).mT.reshape(1, -1, *planes.shape[2:])

    def _layer_norm(
        self, values: Tensor, _: Any, weight: Tensor, bias: Tensor, eps: float
    ) -> Tensor:
        def mean(values: Tensor) -> Tensor:
            return self.compute(Kind.DIV, self._sum(values, -1, keepdim=True), values.shape[-1])

        centred = self._sub(values, mean(values))
        variance = self.compute(Kind.ADD, mean(self._square(centred)), eps)
        scaled = self.compute(Kind.MUL, centred, self.compute(Kind.POWER, variance, -0.5))
        return self._addcmul(bias, scaled, weight)

    def _mse_loss(self, values: Tensor, targets: Tensor, **_: Any) -> Tensor:
        """Of each entry, as is Huber's."""
        return self._square(self._sub(values, targets))

    def _huber_loss(self, values: Tensor, targets: Tensor, delta: float, **_: Any) -> Tensor:
        errors = self._abs(self._sub(values, targets))
        near = self.compute(Kind.MIN, errors, delta)
        return self.compute(Kind.MUL, near, self._sub(errors, near, alpha=0.5))
