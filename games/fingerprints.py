"""A 64-bit name for each position, by which tables and search trees know it again."""

import math

import numpy as np

from .arrays import Array, Keys
from .jit import kernel
from .keys import mix


def fingerprints(arrays: Array) -> Keys:
    """A hash `[N]` of each row's bits. Two of a million rows collide once in 37 million times."""
    flat = np.ascontiguousarray(arrays).reshape(len(arrays), math.prod(arrays.shape[1:]))
    return _hash_rows(flat.view(f"u{flat.itemsize}"))


@kernel
def _hash_rows(rows: Array) -> Keys:
    hashes = np.zeros(len(rows), np.uint64)
    for column in range(rows.shape[1]):  # outermost, so that the rows' chains overlap in the CPU
        for row in range(len(rows)):
            hashes[row] = mix(hashes[row], rows[row, column])
    return hashes
