"""The solver's transposition table: bounds on the scores of positions, in fixed memory.

A slot holds a whole position, so no two are ever confused. Three slots share one cache line.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .arrays import Array
from .bitboard import Board
from .errors import InputError
from .jit import inlined

# A stored position has a free cell, so a slot of zeros matches none.
SLOT = np.dtype([("own", "u8"), ("free", "u8"), ("lower", "i1"), ("upper", "i1"), ("work", "u2")])
CACHE_LINE = 64
WAYS = CACHE_LINE // SLOT.itemsize
MOST_WORK = 2**16 - 1
UNBOUNDED = 100  # beyond any score


def new_table(size: int) -> Array:
    """Empty slots `[buckets, WAYS]` in `size` bytes."""
    try:
        memory = np.zeros(size + CACHE_LINE, np.uint8)
    except MemoryError:
        raise InputError(f"There is no room for a table of {size // 2**20:,} megabytes.") from None
    return np.ndarray(
        (size // CACHE_LINE, WAYS),
        SLOT,
        buffer=memory,
        offset=-memory.ctypes.data % CACHE_LINE,
        strides=(CACHE_LINE, SLOT.itemsize),
    )


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_typing_context: Any, record: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        address, flag = builder.bitcast(values[0], ir.IntType(8).as_pointer()), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        builder.call(hint, [address, flag(0), flag(3), flag(1)])  # to read, keep near, as data

    return types.none(record), generate


@inlined
def locate(table: Array, own: Board, free: Board) -> int:
    """A position's bucket, which starts on its way from memory while the caller goes on."""
    hashed = own * np.uint64(0x9E3779B97F4A7C15) + free * np.uint64(0xBF58476D1CE4E5B9)
    bucket = ((hashed >> np.uint64(32)) * np.uint64(len(table))) >> np.uint64(32)
    _prefetch(table[bucket, 0])
    return bucket  # type: ignore[return-value]


@inlined
def recall(table: Array, bucket: int, own: Board, free: Board) -> tuple[int, int]:
    """The least and the most that a position is known to score."""
    for way in range(WAYS):
        slot = table[bucket, way]
        if (slot.own == own) & (slot.free == free):
            return slot.lower, slot.upper
    return -UNBOUNDED, UNBOUNDED


@inlined
def remember(
    table: Array, bucket: int, own: Board, free: Board, lower: int, upper: int, work: int
) -> None:
    """Keep bounds that took `work` nodes to find, in place of those that are cheapest to redo."""
    cheapest = 0
    for way in range(WAYS):
        slot = table[bucket, way]
        if (slot.own == own) & (slot.free == free):
            slot.lower, slot.upper = lower, upper
            slot.work = min(slot.work + work, MOST_WORK)
            return
        if slot.work < table[bucket, cheapest].work:
            cheapest = way
    slot = table[bucket, cheapest]
    rent = slot.work  # every eviction ages the others, so that old positions leave in the end
    for way in range(WAYS):
        table[bucket, way].work -= rent
    slot.own, slot.free, slot.lower, slot.upper = own, free, lower, upper
    slot.work = min(work, MOST_WORK)
