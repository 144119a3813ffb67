"""Random numbers that stay the same in later releases, so that a saved split can be redrawn."""

import hashlib

import numpy as np
from numpy.typing import ArrayLike

from .graph import Ids

# Only ever append to this list: a purpose's position goes into the seed of its random numbers.
_PURPOSES = ("negatives", "split", "learning", "draw", "threshold", "rules", "network", "walk")


def salt_of(content: bytes) -> int:
    """Return a 48-bit checksum, which is small enough for any JSON reader to keep exactly."""
    return int.from_bytes(hashlib.sha256(content).digest()[:6])


class Stream:
    """A reproducible stream of random numbers for one seed and one purpose.

    Each purpose has its own stream, so that drawing numbers for one cannot affect another. Only
    PCG64's raw output is used: NumPy promises that it never changes, and makes no such promise for
    Generator.
    """

    def __init__(self, seed: int, purpose: str, salt: int = 0) -> None:
        self._bits = np.random.PCG64([seed, _PURPOSES.index(purpose), salt])

    def below(self, limit: ArrayLike, size: int) -> Ids:
        """Return `size` random integers from 0 to `limit` − 1. `limit` may be an array."""
        return (self._bits.random_raw(size) % np.asarray(limit, np.uint64)).astype(np.int64)

    def shuffled(self, rows: Ids) -> Ids:
        """Return a copy of the rows in random order, which advances the stream."""
        return rows[np.argsort(self._bits.random_raw(len(rows)), kind="stable")]
