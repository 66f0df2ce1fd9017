"""Unrolls a torch module into plain arithmetic, for batches so small that torch is all overhead.

torch takes microseconds to start an operation, and a network has up to 200. So the module is called
once with tensors that hold the *addresses* of cells in a memory. What only moves numbers about,
such as `cat`, is left to torch, and moves the addresses. Arithmetic takes new cells, and notes a
step that fills them. One call of a kernel then follows all those steps.

Weights are read where torch keeps them, so training and loading take effect at once.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ..games.arrays import Array, Floats
from .unrolled_steps import (
    ADD,
    DIV,
    EQUAL,
    LINEAR,
    LOAD,
    MAX,
    MIN,
    MOD,
    MOST_WEIGHTS,
    MUL,
    ONE,
    PICK,
    POWER,
    SUB,
    TANH,
    ZERO,
    Step,
    follow,
)

# Beyond any of these, torch is as quick. Products are rows times weights.
MOST_ROWS, MOST_CELLS, MOST_PRODUCTS = 64, 100_000, 8_000_000
ADDRESSES = torch.float64  # no real tensor of a network has this type

PAIRWISE = {"add": ADD, "mul": MUL, "div": DIV, "remainder": MOD, "eq": EQUAL, "tanh": TANH}
CASTS = {"float", "long", "to"}
MOVES = {"clone", "contiguous", "expand", "flatten", "flip", "get", "getitem", "len", "pad"}
MOVES |= {"permute", "split", "transpose", "view"}


class Unrolled:
    """The quick form of one module, which takes inputs `[N, ...]` and gives a result `[N, k]`.

    No row may affect another, and the module must take the same steps whatever its inputs.
    """

    def __init__(self) -> None:
        self._tape: _Tape | None = None
        self._most_rows = MOST_ROWS

    def __call__(self, module: nn.Module, *inputs: Array, backwards: bool = False) -> Floats | None:
        """The result, or None where torch must do it. `backwards` also works out `gradients`."""
        count = len(inputs[0])
        if 0 < count <= self._most_rows and (self._tape is None or self._tape.stale):
            self._record(module, inputs)
        if not (0 < count <= self._most_rows and (tape := self._tape)):
            return None
        if backwards:
            tape.all_gradients.fill(0)
        rows = np.concatenate([each.reshape(count, -1) for each in inputs], 1, dtype=np.float32)
        return follow(*tape.program, rows, 1 / count if backwards else None)

    @property
    def gradients(self) -> list[Tensor]:
        """Of the mean of the result's first column, for each of the module's parameters."""
        return list(self._tape.gradients.values()) if self._tape else []

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is for other weights, so it starts afresh."""
        return Unrolled, ()

    def _record(self, module: nn.Module, inputs: Sequence[Array]) -> None:
        weights = sum(each.numel() for each in module.parameters())
        self._most_rows = min(MOST_ROWS, MOST_PRODUCTS // weights)
        try:
            if len(inputs[0]) <= self._most_rows:
                self._tape = _Tape(module, [each.shape[1:] for each in inputs])
        except NotImplementedError:
            self._most_rows = 0


class _Tape(TorchFunctionMode):
    """Stands in for torch's functions. `_relu` does for `relu` and `relu_`, and so on."""

    def __init__(self, module: nn.Module, shapes: Sequence[tuple[int, ...]]) -> None:
        weights = module.state_dict(keep_vars=True).values()
        if not all(
            it.is_cpu and it.dtype == torch.float32 and it.is_contiguous() for it in weights
        ):
            raise NotImplementedError("Each weight must be one block of float32 on the CPU.")
        self._places = {each: each.data_ptr() for each in weights}
        sizes = {each: each.numel() for each in module.parameters()}
        self.all_gradients = np.zeros(sum(sizes.values()), np.float32)
        parts = torch.from_numpy(self.all_gradients).split(list(sizes.values()))
        self.gradients = {each: part.view_as(each) for each, part in zip(sizes, parts, strict=True)}
        self._kept_alive = [each.detach() for each in weights]  # all that steps point to
        self._constants: dict[float, int] = {}
        self._steps: list[Step] = []
        self._operands = np.zeros((2, MOST_CELLS), np.uint32)
        self._learned = np.zeros(MOST_CELLS, bool)  # whether a cell depends on a parameter
        self._size = 0

        self.addresses(torch.tensor([ZERO, ONE]))
        inputs = [self.new_cells((1, *shape)) for shape in shapes]
        with self:
            outputs = module(*inputs)
        results = outputs[0].numpy().astype(np.uint32)
        self.program = np.array(self._steps), *self._operands[:, : self._size].copy(), results

    @property
    def stale(self) -> bool:
        """Whether a weight has been given other memory."""
        return list(map(Tensor.data_ptr, self._places)) != list(self._places.values())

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

    def new_cells(self, shape: Sequence[int], left: Any = ZERO, right: Any = ZERO) -> Tensor:
        start, self._size = self._size, self._size + math.prod(shape)
        if self._size > MOST_CELLS:
            raise NotImplementedError("torch is quicker at so much work.")
        for column, operands in zip(self._operands, (left, right), strict=True):
            column[start : self._size].reshape(shape)[...] = operands
        return torch.arange(start, self._size, dtype=ADDRESSES).view(shape)

    def step(self, kind: int, left: Array, right: Array | int, **details: int) -> Tensor:
        """New cells, in the shape of `left` and `right` together."""
        start, cells = self._size, self.new_cells(np.broadcast(left, right).shape, left, right)
        passes_back = bool(self._learned[self._operands[:, start : self._size]].any())
        self._learned[start : self._size] = passes_back or "gradient" in details
        if self._size > start:
            self._steps.append(Step(kind, start, self._size, passes_back=passes_back, **details))
        return cells

    def pointers(self, numbers: Tensor, row: int = 0) -> dict[str, int]:
        tensors = {"place": numbers, "gradient": self.gradients.get(numbers)}
        skipped = row and row * numbers[0].nbytes
        return {name: it.data_ptr() + skipped for name, it in tensors.items() if it is not None}

    def load(self, numbers: Tensor) -> Tensor:
        nowhere = np.zeros(numbers.shape)
        return self.step(LOAD, nowhere, nowhere, rows=numbers.numel(), **self.pointers(numbers))

    def addresses(self, value: Tensor | float) -> Tensor:
        """Where a result, a weight or a constant is."""
        if isinstance(value, Tensor) and value.dtype == ADDRESSES:
            return value
        if isinstance(value, Tensor) and value in self._places:
            return self.load(value)
        numbers, places = np.unique(np.asarray(value, np.float32), return_inverse=True)
        if new := [number for number in numbers.tolist() if number not in self._constants]:
            self._kept_alive.append(kept := torch.tensor(new, dtype=torch.float32))
            self._constants.update(zip(new, self.load(kept).tolist(), strict=True))
        found = np.array([self._constants[number] for number in numbers.tolist()], float)
        return torch.as_tensor(found[places])

    def compute(self, kind: int, first: Tensor | float, second: Tensor | float = 0) -> Tensor:
        """Adding 0 and multiplying by 0 or 1 take no step, so a sparse table costs little."""
        left, right = np.broadcast_arrays(*(self.addresses(it).numpy() for it in (first, second)))
        low, cells = np.minimum(left, right), np.array(np.maximum(left, right))
        if kind == DIV and (right == ONE).all():
            return torch.tensor(left)
        needed = low > {ADD: ZERO, MUL: ONE}.get(kind, -1)
        if kind == MUL:
            cells[low == ZERO] = ZERO
        cells[needed] = self.step(kind, left[needed], right[needed]).numpy()
        return torch.from_numpy(cells)

    def pick(self, choices: Tensor, indexes: Tensor) -> Tensor:
        """From the last axis of `choices`, by indexes that only the kernel will know."""
        listed = self.new_cells(choices.shape, choices.numpy())
        self._learned[listed.long()] = self._learned[choices.long()].any()
        starts, indexes = listed[..., 0].numpy(), self.addresses(indexes)
        return self.step(PICK, starts, indexes.numpy(), columns=choices.shape[-1])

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
        # A product reads cells that lie side by side, and are all learned or all not.
        if (inputs.diff() != 1).any() or np.ptp(self._learned[inputs.long()].astype(int)):
            inputs = self.step(ADD, inputs.numpy(), ZERO)
        starts, columns = inputs[..., :1].numpy(), inputs.shape[-1]
        parts, at_once = [], max(1, MOST_WEIGHTS // columns)
        for row in range(0, len(weight), at_once):
            rows = min(at_once, len(weight) - row)
            details = {"rows": rows, "columns": columns} | self.pointers(weight, row)
            parts.append(self.step(LINEAR, starts, np.zeros(rows), **details))
        outputs = torch.cat(parts, -1)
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
        variance = self.compute(ADD, mean(self._square(centred)), eps)
        scaled = self.compute(MUL, centred, self.compute(POWER, variance, -0.5))
        return self._addcmul(bias, scaled, weight)

    def _mse_loss(self, values: Tensor, targets: Tensor, **_: Any) -> Tensor:
        """Of each entry, as is Huber's."""
        return self._square(self._sub(values, targets))

    def _huber_loss(self, values: Tensor, targets: Tensor, delta: float, **_: Any) -> Tensor:
        errors = self._abs(self._sub(values, targets))
        near = self.compute(MIN, errors, delta)
        return self.compute(MUL, near, self._sub(errors, near, alpha=0.5))
