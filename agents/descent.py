"""Gradient descent: one network, its optimiser, and one update at a time."""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor, nn

from ..games.arrays import Array, Bools, Floats, Ints, State
from ..games.errors import InputError
from .networks import QNetwork
from .unrolling import Unrolled

ADAM: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.99,
    "eps": 1e-8,
    "amsgrad": False,
    "maximize": False,
}
Found: TypeAlias = dict[str, Any]  # NumPy's numbers and arrays, or tensors
GradientOf: TypeAlias = Callable[[Tensor], Tensor | None]


class Update(NamedTuple):
    """All that one update needs, so that another thread can make it."""

    observations: Array
    masks: Bools
    targets: Floats
    weights: Floats
    rate: float
    seed: int  # for layers such as dropout
    sources: Ints | None = None  # [N, 2]: each row's buffer and serial, if its error is wanted


class _Objective(nn.Module):
    """`[N, 4]`: for each row, the weighted sums of its losses, values, errors and ones."""

    def __init__(self, network: QNetwork, loss: Callable[[Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self.network, self._loss = network, loss

    def forward(
        self, observations: Tensor, masks: Tensor, targets: Tensor, weights: Tensor
    ) -> Tensor:
        return self.judge(self.network(observations, masks), targets, weights)

    def judge(self, values: Tensor, targets: Tensor, weights: Tensor, unit: float = 1) -> Tensor:
        in_units, aims = values / unit, targets / unit
        figures = self._loss(in_units, aims), values, (in_units - aims).abs()
        sums = [(each * weights).sum(1, keepdim=True) for each in figures]
        return torch.cat([*sums, weights.sum(1, keepdim=True)], 1)


class Descent:
    def __init__(
        self, network: QNetwork, loss: Callable[[Tensor, Tensor], Tensor], weight_decay: float
    ) -> None:
        self.network, self._weight_decay = network, weight_decay
        self._objective, self._unrolled = _Objective(network, loss), Unrolled()
        self._parameters = dict(network.named_parameters())
        self._moments: dict[str, list[Tensor]] = {}  # by parameter: the gradient's mean and square
        self._steps = torch.zeros((), dtype=torch.float32, device=network.device)

    def step(self, update: Update) -> Found:
        """Make the update. Gives its `loss`, its mean `value` and, if wanted, the rows' `errors`.

        They stay on the device, so that the next update needn't wait for this one.
        """
        if self.network.learns_as_it_plays:
            rows = self._unrolled(self._objective, *update[:4], learning=True)
            if rows is not None:
                return self._descend(update, rows, self._unrolled.gradients.get)

        observations, masks, targets, weights = map(self.network.tensor, update[:4])
        with self.network.learning(update.seed):
            values = self.network(observations, masks, rough=True)
        scale = None
        if return_scale := self.network.return_scale:
            scale = return_scale.after(targets[weights > 0], values.detach()[weights > 0])
        judged = self._objective.judge(values, targets, weights, scale.unit if scale else 1)
        self.network.zero_grad()
        judged[:, 0].mean().backward()
        found = self._descend(update, judged.detach(), lambda parameter: parameter.grad)
        if return_scale and scale:
            return_scale.change(scale)
        return found

    def get_state(self) -> State:
        return {
            name: [it.cpu().numpy() for it in (*moments, self._steps)]
            for name, moments in self._moments.items()
        }

    def set_state(self, state: State) -> None:
        self._moments = {}
        self._steps.fill_(max((float(steps) for _, _, steps in state.values()), default=0))
        for name, (*moments, _) in state.items():
            # The fused kernel checks no sizes.
            if any(each.shape != self._parameters[name].shape for each in moments):
                raise InputError(f"The stored optimiser doesn't fit this network, at {name!r}.")
            self._moments[name] = [
                torch.empty_like(self._parameters[name]).copy_(torch.tensor(each))
                for each in moments
            ]

    def _descend(self, update: Update, rows: Any, gradient_of: GradientOf) -> Found:
        """`rows` is the objective, as an array or a tensor."""
        loss, value, _, weight = rows.sum(0)
        found = {"loss": loss / len(rows), "value": value / weight}
        if update.sources is not None:
            found["errors"] = rows[:, 2] / rows[:, 3]
        # A loss that is no number moves nothing. A GPU finds that out itself, so as not to wait.
        if not self.network.on_cpu:
            self._apply(gradient_of, update.rate, skip=(~loss.isfinite()).float())
        elif math.isfinite(loss):
            self._apply(gradient_of, update.rate)
        return found

    def _moments_of(self, name: str, parameter: Tensor) -> list[Tensor]:
        """Laid out as the parameter is now, since the fused kernel takes that on trust."""
        moments = self._moments.get(name) or [torch.zeros_like(parameter) for _ in range(2)]
        if moments[0].stride() != parameter.stride():
            moments = [torch.empty_like(parameter).copy_(each) for each in moments]
        self._moments[name] = moments
        return moments

    def _apply(self, gradient_of: GradientOf, rate: float, skip: Tensor | None = None) -> None:
        """torch's AdamW kernel. Its class takes seconds to import, and longer than this to call."""
        moving = [
            (parameter, gradient, *self._moments_of(name, parameter), self._steps)
            for name, parameter in self._parameters.items()
            if parameter.requires_grad and (gradient := gradient_of(parameter)) is not None
        ]
        parameters, slopes, means, squares, steps = zip(*moving, strict=True)
        self._steps += 1 if skip is None else 1 - skip
        # Idle weights' moments fade into denormal numbers, at which many processors are slow.
        flushing = sys.float_info.min / 2 == 0
        torch.set_flush_denormal(True)
        try:
            with torch.no_grad():
                torch._fused_adamw_(
                    parameters,
                    slopes,
                    means,
                    squares,
                    (),
                    steps,
                    **ADAM,
                    lr=rate,
                    weight_decay=self._weight_decay,
                    found_inf=skip,
                )
        finally:
            torch.set_flush_denormal(flushing)
