"""Gradient descent: one network, its optimiser, and one update at a time."""

from collections.abc import Callable
from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from ..games.arrays import Array, Bools, Floats, Ints, State
from .networks import QNetwork


class Update(NamedTuple):
    """All that one update needs, so that another thread can make it."""

    observations: Array
    masks: Bools
    targets: Floats
    weights: Floats
    rate: float
    seed: int  # for layers such as dropout
    sources: Ints | None = None  # [N, 2]: each row's buffer and serial, if its error is wanted


class Descent:
    def __init__(
        self, network: QNetwork, loss: Callable[[Tensor, Tensor], Tensor], weight_decay: float
    ) -> None:
        self.network, self._loss, self._weight_decay = network, loss, weight_decay
        self._parameters = dict(network.named_parameters())
        self._moments: dict[str, list[Tensor]] = {}  # by parameter: two averages and a step count

    def step(self, update: Update) -> dict[str, Tensor]:
        """Make the update. Gives its `loss`, its mean `value` and, if wanted, the rows' `errors`.

        They stay on the device, so that the next update needn't wait for this one.
        """
        observations, masks, targets, weights = map(self.network.tensor, update[:4])
        with self.network.learning(update.seed):
            values = self.network(observations, masks, rough=True)
        mean_value = (values.detach() * weights).sum() / weights.sum()
        if return_scale := self.network.return_scale:
            known = weights > 0
            scale = return_scale.after(targets[known], values.detach()[known])
            values, targets = values / scale.unit, targets / scale.unit
        loss = (self._loss(values, targets) * weights).sum() / len(values)
        for parameter in self._parameters.values():
            parameter.grad = None
        loss.backward()
        self._apply_gradients(update.rate, skip=~loss.isfinite())
        if return_scale:
            return_scale.change(scale)
        found = {"loss": loss.detach(), "value": mean_value}
        if update.sources is not None:
            found["errors"] = ((values.detach() - targets).abs() * weights).sum(1) / weights.sum(1)
        return found

    def get_state(self) -> State:
        return {name: [it.cpu().numpy() for it in each] for name, each in self._moments.items()}

    def set_state(self, state: State) -> None:
        self._moments = {
            name: [self.network.tensor(it.copy()) for it in each] for name, each in state.items()
        }

    @torch.no_grad()
    def _apply_gradients(self, rate: float, *, skip: Tensor) -> None:
        """AdamW as a function, since its class takes seconds to import torch's compiler."""
        moving = {name: it for name, it in self._parameters.items() if it.grad is not None}
        for name in moving.keys() - self._moments.keys():
            zeros = torch.zeros_like(moving[name])
            self._moments[name] = [zeros, zeros.clone(), torch.zeros((), device=zeros.device)]
        means, squares, steps = map(list, zip(*(self._moments[it] for it in moving), strict=True))
        adamw(
            list(moving.values()),
            [cast(Tensor, it.grad) for it in moving.values()],
            means,
            squares,
            [],
            steps,
            fused=True,
            found_inf=skip.float(),
            amsgrad=False,
            maximize=False,
            beta1=0.9,
            beta2=0.99,
            eps=1e-8,
            lr=rate,
            weight_decay=self._weight_decay,
        )
