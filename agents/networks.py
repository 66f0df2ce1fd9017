"""Masked, dueling Q values from a torch module: a built-in one or your own."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import deepcopy
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor, nn

from ..games.arrays import Array, Bools, Floats, State
from ..games.errors import InputError
from ..games.game import Game
from .architectures import NormalisedNetwork
from .normalising import ReturnScale
from .torch_seeds import seeded
from .unrolling import MOST_ROWS, Unrolled, lay_out

LARGEST_BATCH = 1024  # positions in one pass; more would only spill out of the cache
LARGEST_GPU_BATCH = 32_768
SMALLEST_HALVED = 256  # fewer positions than this are quicker in float32
BATCH_STEP = 64  # torch compiles a bfloat16 product anew for each size, so sizes are rounded up


def dueling(value: Tensor, advantages: Tensor, masks: Tensor) -> Tensor:
    """Q `[N, actions]` from a value `[N, 1]` and advantages, centred over the legal actions."""
    advantages = torch.where(masks, advantages, 0)
    return advantages + (value - advantages.sum(1, keepdim=True) / masks.sum(1, keepdim=True))


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class QNetwork(nn.Module):
    """Q values from any module that takes float observations `[N, *shape]`.

    The module returns Q values `[N, actions]`, or a value `[N, 1]` and advantages `[N, actions]`
    for a dueling network. A `built_in` one is known to have no randomness, and its
    values are squashed to between -1 and 1 if the game's returns are. With `mixed_precision`,
    calls marked `rough` compute in bfloat16 on hardware that has instructions for it.
    """

    def __init__(
        self,
        game: Game,
        module: nn.Module,
        *,
        seat: int = 0,
        built_in: bool,
        mixed_precision: bool = False,
    ) -> None:
        super().__init__()
        self.game, self.module, self.built_in = game, module, built_in
        self.bounded = built_in and game.traits.unit_returns
        self.observation_shape, self.actions = game.observation_shape(seat), game.action_count(seat)
        self._normalised = isinstance(module, NormalisedNetwork)
        # bfloat16 would round observations and returns before they are brought to scale.
        self.mixed_precision = mixed_precision and built_in and not self._normalised
        self.learns_as_it_plays = built_in and not self._normalised  # it has no training mode
        self.eval()
        self.move_to("cpu")
        self._check_sizes()

    @property
    def return_scale(self) -> ReturnScale | None:
        return cast(NormalisedNetwork, self.module).returns if self._normalised else None

    @property
    def unit(self) -> float:
        """The size of a usual difference between returns: 1, unless the network measures it."""
        return scale.unit.item() if (scale := self.return_scale) else 1.0

    def forward(self, observations: Tensor, masks: Tensor, *, rough: bool = False) -> Tensor:
        """Q `[N, actions]`. The module's outputs for illegal actions influence nothing."""
        halved = rough and self._halves(observations.shape[0])
        with torch.autocast(self.device.type, torch.bfloat16) if halved else nullcontext():
            outputs = self.module(observations.bfloat16() if halved else observations.float())
        if isinstance(outputs, Tensor):
            values = torch.where(masks, outputs.float(), 0)
        else:
            values = dueling(outputs[0].float(), outputs[1].float(), masks)
        return values.tanh() if self.bounded else values

    def values(self, states: Array, masks: Bools, *, rough: bool = False) -> Floats:
        """Q `[N, actions]` for the seat to move, with -inf for illegal actions."""
        few = self.built_in and len(masks) <= MOST_ROWS
        values = self._unrolled(self, self.game.observe(states), masks) if few else None
        if values is None:
            values = self._values_by_torch(states, masks, rough)
        return np.where(masks, values, -np.inf)

    @contextmanager
    def learning(self, seed: int) -> Iterator[None]:
        """Training mode, with `seed` for layers such as dropout."""
        if self.learns_as_it_plays:  # neither matters then, and both take time
            yield
            return
        with seeded(seed):
            self.train()
            try:
                yield
            finally:
                self.eval()

    def copy(self) -> Self:
        """A network of its own with the same weights, for the same game."""
        return deepcopy(self, {id(self.game): self.game})

    def weights(self) -> list[Tensor]:
        """The live tensors of real numbers that `get_state` holds."""
        return [each for each in self.state_dict().values() if each.is_floating_point()]

    def tensor(self, array: Array) -> Tensor:
        """`array` on this network's device."""
        tensor = torch.from_numpy(np.ascontiguousarray(array))
        return tensor if self.on_cpu else tensor.to(self.device, non_blocking=True)

    def move_to(self, device: str | torch.device) -> None:
        self.to(device)
        self.device = torch.device(device)
        self.on_cpu = self.device.type == "cpu"
        self._can_halve = self.mixed_precision and _has_bfloat16(self.device)
        self._unrolled = Unrolled()
        if self.built_in:
            lay_out(self.module, for_unrolling=self.on_cpu)

    def get_state(self) -> State:
        return {name: tensor.cpu().numpy() for name, tensor in self.module.state_dict().items()}

    def set_state(self, state: State) -> None:
        own = {name: array.shape for name, array in self.get_state().items()}
        for name in sorted(own.keys() | state.keys()):
            if name not in state or own.get(name) != state[name].shape:
                raise InputError(f"The stored weights don't fit this network, at {name!r}.")
        self.module.load_state_dict({name: torch.tensor(array) for name, array in state.items()})

    @torch.inference_mode()
    def _values_by_torch(self, states: Array, masks: Bools, rough: bool) -> Floats:
        count = len(masks)
        if rough and self._halves(count):
            rows = np.arange(count + -count % BATCH_STEP).clip(max=count - 1)
            states, masks = states[rows], masks[rows]
        values = np.empty(masks.shape, np.float32)
        at_once = LARGEST_BATCH if self.on_cpu else LARGEST_GPU_BATCH
        for start in range(0, count, at_once):
            part = slice(start, start + at_once)
            inputs = self.tensor(self.game.observe(states[part])), self.tensor(masks[part].copy())
            values[part] = self.forward(*inputs, rough=rough).cpu().numpy()
        return values[:count]

    def _halves(self, batch: int) -> bool:
        return self._can_halve and batch >= SMALLEST_HALVED

    def _check_sizes(self) -> None:
        shape, actions = (2, *self.observation_shape), self.actions
        try:
            with torch.no_grad():
                outputs = self.module(torch.zeros(shape))
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise InputError(f"The network can't take observations {shape}: {error}") from None
        parts = outputs if isinstance(outputs, tuple | list) else [outputs]
        shapes = [tuple(it.shape) if isinstance(it, Tensor) else type(it).__name__ for it in parts]
        if shapes not in ([(2, actions)], [(2, 1), (2, actions)]):
            raise InputError(
                f"A network for {self.game.name} needs {actions} outputs, NoOp included, "
                f"or a value and {actions} advantages. For 2 positions it gave {shapes}."
            )
