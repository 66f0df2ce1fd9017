"""Randomness without a generator: every draw is a hash of a 64-bit key.

A move's key comes from (seed, episode, move), so an episode plays out the same way in any batch and
on any worker.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Bools, Ints, Keys
from .errors import InputError
from .jit import kernel


@kernel
def mix(key: Any, salt: Any) -> np.uint64:
    """A new key from a key and a whole number, by the SplitMix64 finaliser."""
    bits = np.uint64(key) + (np.uint64(salt) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def below(key: np.uint64, count: Any) -> np.int64:
    """A whole number in [0, count) from one key, for a count under 2**32."""
    return np.int64(((np.uint64(key) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32))


@kernel
def fold(keys: Keys, salt: int) -> Keys:
    """Independent keys `[N]`, for another use within the same move."""
    folded = np.empty(len(keys), np.uint64)
    for row in range(len(keys)):
        folded[row] = mix(keys[row], salt)
    return folded


@kernel
def fold_each(keys: Keys, salts: Array) -> Keys:
    """Like `fold`, with a salt for each key."""
    folded = np.empty_like(keys)
    for row in range(len(keys)):
        folded[row] = mix(keys[row], salts[row])
    return folded


@kernel
def episode_keys(seed: int, episodes: Ints) -> Keys:
    """The key `[N]` of each episode index under a seed."""
    return fold_each(np.full(len(episodes), mix(0, seed)), episodes)


@kernel
def uniform(keys: Keys) -> NDArray[np.float64]:
    """One number in [0, 1) for each key."""
    return (keys >> np.uint64(11)) * 2.0**-53


@kernel
def choose(allowed: Bools, keys: Keys) -> Ints:
    """One of the allowed columns of each row of `[N, A]`, all equally likely."""
    if len(keys) < len(allowed):
        raise InputError("`choose` takes a key for each row of its masks.")
    chosen = np.empty(len(allowed), np.int64)
    for row in range(len(allowed)):
        count = 0
        for column in range(allowed.shape[1]):
            count += allowed[row, column] != 0
        rank = below(keys[row], count)
        # Counting the columns that lie before the pick avoids a branch that can't be predicted.
        seen = before = 0
        for column in range(allowed.shape[1] - 1):
            seen += allowed[row, column] != 0
            before += int(seen <= rank)
        chosen[row] = before
    return chosen
