"""Dueling Q-networks."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ..games.arrays import Array, Bools, Floats, State
from ..games.errors import InputError
from ..games.game import Game
from .features import LineFeatures
from .settings import NetworkSettings

LARGEST_BATCH = 4096  # positions in one pass; more would only spill out of the cache


def dueling(value: Tensor, advantages: Tensor, masks: Tensor) -> Tensor:
    """Q `[N, actions]` from a value `[N, 1]` and advantages, centred over the legal actions."""
    advantages = torch.where(masks, advantages, 0)
    return value + advantages - advantages.sum(1, keepdim=True) / masks.sum(1, keepdim=True)


class DuelingMLP(nn.Module):
    """Observations to a value `[N, 1]` and advantages `[N, actions]`."""

    def __init__(self, game: Game, settings: NetworkSettings, seat: int = 0) -> None:
        super().__init__()
        features = LineFeatures(game.lines) if settings.features and game.lines else None
        widths = [features.width if features else math.prod(game.observation_shape(seat))]
        widths += settings.hidden
        layers: list[nn.Module] = [features or nn.Flatten()]
        for inputs, outputs in pairwise(widths):
            layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
        self.layers = nn.Sequential(*layers, nn.Linear(widths[-1], 1 + game.action_count(seat)))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.layers(observations)
        return outputs[:, :1], outputs[:, 1:]


class QNetwork(nn.Module):
    """Q values from any module that takes float observations `[N, *shape]`.

    The module returns Q values `[N, actions]`, or a value `[N, 1]` and advantages `[N, actions]`
    for a dueling network. `bounded` squashes them to between -1 and 1.
    """

    def __init__(self, game: Game, module: nn.Module, *, seat: int = 0, bounded: bool) -> None:
        super().__init__()
        self.game, self.module, self.bounded = game, module, bounded
        self.eval()
        self._check_sizes(seat)

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        """Q `[N, actions]`. The entries of illegal actions mean nothing."""
        outputs = self.module(observations.float())
        values = outputs if isinstance(outputs, Tensor) else dueling(outputs[0], outputs[1], masks)
        return values.tanh() if self.bounded else values

    @torch.inference_mode()
    def values(self, states: Array, masks: Bools) -> Floats:
        """Q `[N, actions]` for the seat to move, with -inf for illegal actions."""
        values = np.empty(masks.shape, np.float32)
        for start in range(0, len(masks), LARGEST_BATCH):
            rows = slice(start, start + LARGEST_BATCH)
            observations = self.tensor(self.game.observe(states[rows]))
            values[rows] = self(observations, self.tensor(masks[rows])).cpu().numpy()
        values[~masks] = -np.inf
        return values

    def tensor(self, array: Array) -> Tensor:
        """`array` on this network's device."""
        return torch.from_numpy(array).to(self._device)

    def move_to(self, device: str) -> None:
        self.to(device)
        self._device = torch.device(device)

    def get_state(self) -> State:
        return {name: tensor.cpu().numpy() for name, tensor in self.module.state_dict().items()}

    def set_state(self, state: State) -> None:
        own = {name: array.shape for name, array in self.get_state().items()}
        for name in sorted(own.keys() | state.keys()):
            if name not in state or own.get(name) != state[name].shape:
                raise InputError(f"The stored weights don't fit this network, at {name!r}.")
        self.module.load_state_dict({name: torch.tensor(array) for name, array in state.items()})

    def _check_sizes(self, seat: int) -> None:
        self.move_to("cpu")
        shape, actions = (2, *self.game.observation_shape(seat)), self.game.action_count(seat)
        try:
            with torch.no_grad():
                outputs = self.module(torch.zeros(shape))
        except RuntimeError as error:
            raise InputError(f"The network can't take observations {shape}: {error}") from None
        parts = [outputs] if isinstance(outputs, Tensor) else outputs
        shapes = [tuple(part.shape) for part in parts]
        if shapes not in ([(2, actions)], [(2, 1), (2, actions)]):
            raise InputError(
                f"A network for {self.game.name} needs {actions} outputs, NoOp included, or a value "
                f"and {actions} advantages. For 2 positions it gave shapes {shapes}."
            )
