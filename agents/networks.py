"""Masked, dueling Q values from a torch module: a built-in one or your own."""

from contextlib import nullcontext
from copy import deepcopy
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from ..games.arrays import Array, Bools, Floats, State
from ..games.errors import InputError
from ..games.game import Game
from .architectures import NormalisedNetwork
from .normalising import ReturnScale

LARGEST_BATCH = 1024  # positions in one pass; more would only spill out of the cache
LARGEST_GPU_BATCH = 32_768
SMALLEST_HALVED = 256  # fewer positions than this are quicker in float32
BATCH_STEP = 64  # torch compiles a bfloat16 product anew for each size, so sizes are rounded up


def dueling(value: Tensor, advantages: Tensor, masks: Tensor) -> Tensor:
    """Q `[N, actions]` from a value `[N, 1]` and advantages, centred over the legal actions."""
    advantages = torch.where(masks, advantages, 0)
    return value + advantages - advantages.sum(1, keepdim=True) / masks.sum(1, keepdim=True)


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class QNetwork(nn.Module):
    """Q values from any module that takes float observations `[N, *shape]`.

    The module returns Q values `[N, actions]`, or a value `[N, 1]` and advantages `[N, actions]`
    for a dueling network. `bounded` squashes them to between -1 and 1. With `mixed_precision`,
    calls marked `rough` compute in bfloat16 on hardware that has instructions for it.
    """

    def __init__(
        self,
        game: Game,
        module: nn.Module,
        *,
        seat: int = 0,
        bounded: bool,
        mixed_precision: bool = False,
    ) -> None:
        super().__init__()
        self.game, self.module, self.bounded = game, module, bounded
        self.observation_shape, self.actions = game.observation_shape(seat), game.action_count(seat)
        # bfloat16 would round observations and returns before they are brought to scale.
        self.mixed_precision = mixed_precision and not isinstance(module, NormalisedNetwork)
        self.eval()
        self.move_to("cpu")
        self._check_sizes()

    @property
    def return_scale(self) -> ReturnScale | None:
        return self.module.returns if isinstance(self.module, NormalisedNetwork) else None

    @property
    def unit(self) -> float:
        """The size of a usual difference between returns: 1, unless the network measures it."""
        return scale.unit.item() if (scale := self.return_scale) else 1.0

    def forward(self, observations: Tensor, masks: Tensor, *, rough: bool = False) -> Tensor:
        """Q `[N, actions]`. The entries of illegal actions mean nothing."""
        halved = rough and self._halves(len(observations))
        with torch.autocast(self.device.type, torch.bfloat16) if halved else nullcontext():
            outputs = self.module(observations.bfloat16() if halved else observations.float())
        if isinstance(outputs, Tensor):
            values = outputs.float()
        else:
            values = dueling(outputs[0].float(), outputs[1].float(), masks)
        return values.tanh() if self.bounded else values

    @torch.inference_mode()
    def values(self, states: Array, masks: Bools, *, rough: bool = False) -> Floats:
        """Q `[N, actions]` for the seat to move, with -inf for illegal actions."""
        count = len(masks)
        padding = -count % BATCH_STEP if rough and self._halves(count) else 0
        every_row = np.arange(count + padding).clip(max=count - 1)
        values = np.empty(masks.shape, np.float32)
        at_once = LARGEST_BATCH if self.device.type == "cpu" else LARGEST_GPU_BATCH
        for start in range(0, count, at_once):
            rows = every_row[start : start + at_once]
            observations = self.tensor(self.game.observe(states[rows]))
            values[rows] = self(observations, self.tensor(masks[rows]), rough=rough).cpu().numpy()
        values[~masks] = -np.inf
        return values

    def copy(self) -> Self:
        """A network of its own with the same weights, for the same game."""
        return deepcopy(self, {id(self.game): self.game})

    def weights(self) -> list[Tensor]:
        """The live tensors of real numbers that `get_state` holds."""
        return [each for each in self.state_dict().values() if each.is_floating_point()]

    def tensor(self, array: Array) -> Tensor:
        """`array` on this network's device."""
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device, non_blocking=True)

    def move_to(self, device: str | torch.device) -> None:
        self.to(device)
        self.device = torch.device(device)
        self._can_halve = self.mixed_precision and _has_bfloat16(self.device)

    def get_state(self) -> State:
        return {name: tensor.cpu().numpy() for name, tensor in self.module.state_dict().items()}

    def set_state(self, state: State) -> None:
        own = {name: array.shape for name, array in self.get_state().items()}
        for name in sorted(own.keys() | state.keys()):
            if name not in state or own.get(name) != state[name].shape:
                raise InputError(f"The stored weights don't fit this network, at {name!r}.")
        self.module.load_state_dict({name: torch.tensor(array) for name, array in state.items()})

    def _halves(self, batch: int) -> bool:
        return self._can_halve and batch >= SMALLEST_HALVED

    def _check_sizes(self) -> None:
        shape, actions = (2, *self.observation_shape), self.actions
        try:
            with torch.no_grad():
                outputs = self.module(torch.zeros(shape))
        except RuntimeError as error:
            raise InputError(f"The network can't take observations {shape}: {error}") from None
        parts = outputs if isinstance(outputs, tuple | list) else [outputs]
        shapes = [tuple(it.shape) if isinstance(it, Tensor) else type(it).__name__ for it in parts]
        if shapes not in ([(2, actions)], [(2, 1), (2, actions)]):
            raise InputError(
                f"A network for {self.game.name} needs {actions} outputs, NoOp included, "
                f"or a value and {actions} advantages. For 2 positions it gave {shapes}."
            )
