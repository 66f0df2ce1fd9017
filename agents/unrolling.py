"""Runs a built-in network outside torch, for batches so small that torch is all overhead.

torch takes microseconds to start an operation, and a network has up to 200. So its arithmetic is
recorded once, on a `Tape`, and one call of a kernel then does it all. The kernel reads the weights
where torch keeps them, so training and loading take effect at once.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor, nn

from ..games.arrays import Array, Floats
from .tape import Tape
from .unrolled_steps import backwards

# Beyond either, torch is as quick. Products are rows times weights.
MOST_ROWS, MOST_PRODUCTS = 64, 8_000_000
HOOKS = "_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks"


def lay_out(module: nn.Module, *, for_unrolling: bool) -> None:
    """To be unrolled, a layer must keep each input's weights side by side. No value changes."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            last = -1 if for_unrolling else 0
            layer.weight.data = layer.weight.data.movedim(0, last).contiguous().movedim(last, 0)


class _Record:
    """A module as it is now, and its tape once one is wanted."""

    def __init__(self, module: nn.Module) -> None:
        layers = list(module.modules())
        # torch's own tables, since its public ways to walk a module take longer than the kernel.
        self._hooks = [getattr(layer, name) for layer in layers for name in HOOKS]
        self._layers = [layer._modules for layer in layers if layer._modules]
        tables = [getattr(layer, name) for layer in layers for name in ("_parameters", "_buffers")]
        self._tensors = [table.values() for table in tables if table]
        self._as_recorded = self._outline(), [table.copy() for table in self._layers]
        weights = sum(each.numel() for each in module.parameters())
        self.most_rows = 0 if any(self._hooks) else MOST_PRODUCTS // weights
        self.tape: Tape | None = None

    @property
    def stale(self) -> bool:
        """Whether a layer or a weight's memory has been replaced, or hooks have come or gone."""
        return (self._outline(), self._layers) != self._as_recorded

    def _outline(self) -> tuple[bool, list[int]]:
        places = [it.data_ptr() for table in self._tensors for it in table if it is not None]
        return any(self._hooks), places


class Unrolled:
    """The quick form of one module, which takes inputs `[N, ...]` and gives a result `[N, k]`.

    No row may affect another, and the module must take the same steps whatever its inputs.
    """

    def __init__(self) -> None:
        self._record: _Record | None = None
        # Of the mean of the result's first column, by parameter.
        self.gradients: Mapping[Tensor, Tensor] = {}

    def __call__(self, module: nn.Module, *inputs: Array, learning: bool = False) -> Floats | None:
        """The result, or None where torch must do it. `learning` also works out `gradients`."""
        if not (tape := self._tape(module, inputs)):
            return None
        memory = tape.follow(inputs)
        if learning:
            slopes = np.zeros(memory.shape, np.float32)
            slopes[tape.results[0]] = 1 / len(inputs[0])
            tape.all_gradients.fill(0)
            backwards(tape.steps, tape.left, tape.right, memory, slopes)
            self.gradients = tape.gradients
        result: Floats = memory.take(tape.results, 0).T
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is for other weights, so it starts afresh."""
        return Unrolled, ()

    def _tape(self, module: nn.Module, inputs: tuple[Array, ...]) -> Tape | None:
        if not 0 < (count := len(inputs[0])) <= MOST_ROWS:
            return None
        if (record := self._record) is None or record.stale:
            record = self._record = _Record(module)
        if count > record.most_rows:
            return None
        if record.tape is None:
            record.tape = Tape.of(module, inputs)
            if record.tape is None:
                record.most_rows = 0
        return record.tape
