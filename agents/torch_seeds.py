"""torch's layers draw their first weights, and dropout its masks, from one global generator."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_IN_USE = threading.RLock()  # a learner may be at work on another thread


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Borrow that generator, and put it back as it was."""
    with _IN_USE, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
