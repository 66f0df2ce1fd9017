"""Which torch device a network trains on."""

import math
import time

import torch

from ..games.errors import InputError, check_type
from .networks import QNetwork

AUTO = "auto"
CLEARLY_FASTER = 2  # times, since games are played on the host and their boards must travel
TRIES = 3  # the first pays for starting the device


def checked(device: str) -> torch.device:
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].partition(". ")[0]
        raise InputError(f"The device {device!r:.60} can't be used: {reason:.200}.") from None
    return torch.device(device)


def place(network: QNetwork, device: str, batch_size: int) -> None:
    """Move `network` to `device`. `auto` is a GPU if that is clearly faster at this batch size."""
    check_type("device", device, str | torch.device, "a name such as 'cpu' or 'cuda'")
    if device == AUTO:
        gpu_wins = torch.cuda.is_available() and (
            CLEARLY_FASTER * _pass_seconds(network, "cuda", batch_size)
            < _pass_seconds(network, "cpu", batch_size)
        )
        device = "cuda" if gpu_wins else "cpu"
    network.move_to(checked(device))


def _pass_seconds(network: QNetwork, device: str, batch_size: int) -> float:
    trial = network.copy()
    trial.move_to(checked(device))
    observations = torch.zeros(batch_size, *trial.observation_shape, device=trial.device)
    masks = torch.ones(batch_size, trial.actions, dtype=torch.bool, device=trial.device)
    quickest = math.inf
    for _ in range(TRIES):
        start = time.perf_counter()
        total = trial(observations, masks, rough=True).sum()
        total.backward()
        total.item()  # waits for the device
        quickest = min(quickest, time.perf_counter() - start)
    return quickest
