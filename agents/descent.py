"""Gradient descent: one network, its optimiser, and one update at a time."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from ..games.arrays import Array, Bools, Floats, State
from .explorers import DivergedError
from .networks import QNetwork


class Update(NamedTuple):
    """All that one update needs, so that another thread can make it."""

    observations: Array
    masks: Bools
    targets: Floats
    weights: Floats
    rate: float
    seed: int  # for layers such as dropout


class Descent:
    def __init__(
        self, network: QNetwork, loss: Callable[[Tensor, Tensor], Tensor], weight_decay: float
    ) -> None:
        self.network, self._loss, self._weight_decay = network, loss, weight_decay

    @cached_property
    def optimiser(self) -> torch.optim.AdamW:
        # Made on first use: it imports much of torch, which an agent that only plays never needs.
        return torch.optim.AdamW(
            self.network.parameters(),
            betas=(0.9, 0.99),
            weight_decay=self._weight_decay,
            fused=True,
        )

    def step(self, update: Update) -> dict[str, float]:
        """Make the update, and return its loss and its mean value."""
        observations, masks, targets, weights = map(self.network.tensor, update[:4])
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(update.seed)
            self.network.train()
            try:
                values = torch.where(masks, self.network(observations, masks, rough=True), 0)
            finally:
                self.network.eval()
        loss = (self._loss(values, targets) * weights).sum() / len(values)
        if not loss.isfinite():
            raise DivergedError
        self.optimiser.param_groups[0]["lr"] = update.rate
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        mean_value = (values.detach() * weights).sum() / weights.sum()
        return {"loss": loss.item(), "value": mean_value.item()}

    def get_state(self) -> State:
        """The optimiser's moments."""
        return {
            str(index): {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
            for index, tensors in self.optimiser.state_dict()["state"].items()
        }

    def set_state(self, state: State) -> None:
        moments = {
            int(index): {name: torch.tensor(array) for name, array in arrays.items()}
            for index, arrays in state.items()
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
