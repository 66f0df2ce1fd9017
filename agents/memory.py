"""Refuses what can't fit in memory, before it is allocated."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import psutil

from ..games.arrays import Array
from ..games.errors import InputError

Layout: TypeAlias = Mapping[str, tuple[tuple[int, ...], type[np.generic]]]  # a row's shape and type
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_fits(what: str, needed: float) -> None:
    """`what` may take half of the machine's memory. `needed` is in bytes."""
    if needed > (memory := _memory()) / 2:
        raise InputError(
            f"{what} needs {needed / 1e9:,.1f} GB, which is more than half of this machine's "
            f"{memory / 1e9:,.1f} GB."
        )


def allocate(what: str, rows: int, layout: Layout, *, copies: int = 1) -> dict[str, Array]:
    """A column of zeros for each name, if so many `copies` of them all would fit."""
    row_bytes = sum(math.prod(shape) * np.dtype(kind).itemsize for shape, kind in layout.values())
    check_fits(what, needed := copies * rows * row_bytes)
    try:
        return {name: np.zeros((rows, *shape), kind) for name, (shape, kind) in layout.items()}
    except MemoryError:
        raise InputError(
            f"{what} needs {needed / 1e9:,.1f} GB, which this process can't get."
        ) from None


def _memory() -> int:
    """In a container, psutil tells the memory of the host."""
    total = psutil.virtual_memory().total
    try:
        return min(total, int(CONTAINER_LIMIT.read_text()))
    except (OSError, ValueError):  # there is no such file, or it says "max"
        return total
