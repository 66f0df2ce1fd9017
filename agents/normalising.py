"""Fits a network to the scale of a game's observations and returns, so neither needs tuning."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..games.arrays import Floats

INPUT_SPAN = 4.0  # from the least to the most that an input has been
MOST_WHOLE_NUMBERS = 512  # that all the entries of an observation can be, if each is to be an input
MEMORY = 100  # updates, over which the returns' mean and spread are averaged
# The first unit is so small that whatever rewards come drown out the untrained network's noise.
SMALLEST_UNIT = 1e-9
FINEST_SHARE = 1e-4  # of the mean: a smaller unit would only magnify float32's rounding


class WholeNumbers(nn.Module):
    """Adds an input for each whole number between an entry's bounds, if those are whole and near.

    A count often matters exactly: in Nim 12 stones lose, and 11 and 13 win. From its size alone, a
    network is slow to learn that.
    """

    entries: Tensor
    numbers: Tensor

    def __init__(self, shape: tuple[int, ...], bounds: tuple[Floats, Floats] | None) -> None:
        super().__init__()
        low, high = np.reshape(np.zeros(2) if bounds is None else bounds, (2, -1)).astype(float)
        whole = (low == low.round()) & (high == high.round())
        counts = np.flatnonzero(whole & (low + 1 < high) & (high < low + MOST_WHOLE_NUMBERS))
        if (high[counts] - low[counts] + 1).sum() > MOST_WHOLE_NUMBERS:
            counts = counts[:0]
        pairs = [(at, number) for at in counts for number in np.arange(low[at], high[at] + 1)]
        entries, numbers = torch.tensor(pairs).reshape(-1, 2).T
        self.register_buffer("entries", entries.long(), persistent=False)
        self.register_buffer("numbers", numbers.float(), persistent=False)
        self.shape = (math.prod(shape) + len(pairs),) if pairs else shape  # of what it returns

    def forward(self, inputs: Tensor) -> Tensor:
        if not len(self.entries):
            return inputs
        flat = inputs.flatten(1)
        return torch.cat([flat, (flat[:, self.entries] == self.numbers).float()], 1)


class InputRange(nn.Module):
    """Maps each input by the range that it has had in training. A 0 within the range stays 0."""

    low: Tensor
    high: Tensor
    gain: Tensor
    shift: Tensor
    started: Tensor

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        for name in "low", "high", "gain", "shift":
            self.register_buffer(name, torch.zeros(tuple(shape)))
        self.register_buffer("started", torch.zeros(()))

    def forward(self, inputs: Tensor) -> Tensor:
        if self.training:
            self._widen(inputs.amin(0), inputs.amax(0))
        return torch.addcmul(self.shift, inputs, self.gain)

    def _widen(self, low: Tensor, high: Tensor) -> None:
        if self.started:
            low, high = low.minimum(self.low), high.maximum(self.high)
            if low.equal(self.low) and high.equal(self.high):
                return
        self.low[:], self.high[:] = low, high
        self.gain[:] = (INPUT_SPAN / (high - low)).nan_to_num(posinf=0)  # constants say nothing
        self.shift[:] = -(low.clamp(min=0) + high.clamp(max=0)) * self.gain
        self.started.fill_(1)


class Scale(NamedTuple):
    mean: float
    unit: float


class ReturnScale(nn.Module):
    """Turns a dueling layer's outputs, which stay near 0 and 1 in size, into returns.

    When the scale changes, the layer changes the opposite way, so that no value moves (PopArt).
    """

    mean: Tensor
    unit: Tensor
    updates: Tensor

    def __init__(self, layer: nn.Linear) -> None:
        """`layer` gives the value first, and then the advantages."""
        super().__init__()
        self._layer = (layer,)  # in a tuple, since it is the network's module and not this one's
        for name, start in ("mean", 0.0), ("unit", SMALLEST_UNIT), ("updates", 0.0):
            self.register_buffer(name, torch.tensor(start))

    def forward(self, value: Tensor, advantages: Tensor) -> tuple[Tensor, Tensor]:
        return value * self.unit + self.mean, advantages * self.unit

    def after(self, targets: Tensor, values: Tensor) -> Scale:
        """The scale once these are counted. The unit covers the errors too, to let them mend."""
        share = 1 / min(MEMORY, self.updates.item() + 1)
        mean = self.mean.item() + share * (targets.mean().item() - self.mean.item())
        squares = ((targets - mean).square() + (targets - values).square()).mean().item()
        unit = math.sqrt((1 - share) * self.unit.item() ** 2 + share * squares)
        return Scale(mean, max(unit, SMALLEST_UNIT, FINEST_SHARE * abs(mean)))

    @torch.no_grad()
    def change(self, scale: Scale) -> None:
        (layer,), old = self._layer, Scale(self.mean.item(), self.unit.item())
        self.mean.fill_(scale.mean)
        self.unit.fill_(scale.unit)
        self.updates += 1
        layer.weight.mul_(old.unit / scale.unit)
        layer.bias.mul_(old.unit / scale.unit)
        layer.bias[0] += (old.mean - self.mean.item()) / scale.unit
