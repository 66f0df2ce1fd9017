"""Runs a built-in network outside torch, for batches so small that torch is all overhead.

torch takes microseconds to start an operation, and a network has up to 200. So its arithmetic is
recorded once, on a `Tape`, and one call of a kernel then does it all. The kernel reads the weights
where torch keeps them, so training and loading take effect at once.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from ..games.arrays import Array, Floats
from .tape import Tape
from .unrolled_steps import backwards

# Beyond either, torch is as quick. Products are rows times weights.
MOST_ROWS, MOST_PRODUCTS = 64, 8_000_000


def lay_out(module: nn.Module, *, for_unrolling: bool) -> None:
    """To be unrolled, a layer must keep each input's weights side by side. No value changes."""
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            last = -1 if for_unrolling else 0
            layer.weight.data = layer.weight.data.movedim(0, last).contiguous().movedim(last, 0)


class Unrolled:
    """The quick form of one module, which takes inputs `[N, ...]` and gives a result `[N, k]`.

    No row may affect another, and the module must take the same steps whatever its inputs.
    """

    def __init__(self) -> None:
        self._tape: Tape | None = None
        self._most_rows = MOST_ROWS

    def __call__(self, module: nn.Module, *inputs: Array, learning: bool = False) -> Floats | None:
        """The result, or None where torch must do it. `learning` also works out `gradients`."""
        count = len(inputs[0])
        if 0 < count <= self._most_rows and (self._tape is None or self._tape.stale):
            self._record(module, inputs)
        if not (0 < count <= self._most_rows and (tape := self._tape)):
            return None
        memory = tape.follow(inputs)
        if learning:
            slopes = np.zeros(memory.shape, np.float32)
            slopes[tape.results[0]] = 1 / count
            tape.all_gradients.fill(0)
            backwards(tape.steps, tape.left, tape.right, memory, slopes)
        result: Floats = memory.take(tape.results, 0).T
        return result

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
                self._tape = Tape(module, [each.shape[1:] for each in inputs])
        except NotImplementedError:
            self._most_rows = 0
