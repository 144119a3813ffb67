"""Random numbers that stay the same in later releases, so that a saved split can be redrawn."""

import hashlib

import numpy as np
from numpy.typing import ArrayLike

from .graph import Ids

# Only ever append: a purpose's position is part of its numbers.
_PURPOSES = ("negatives", "split", "learning", "draw", "threshold", "rules", "network", "walk")


def salt_of(content: bytes) -> int:
    """A checksum that any JSON reader keeps whole."""
    return int.from_bytes(hashlib.sha256(content).digest()[:6])


class Stream:
    """Each purpose gets numbers of its own from the seed, so that none can steer another.

    NumPy promises that PCG64's raw output never changes; it makes no such promise for Generator.
    """

    def __init__(self, seed: int, purpose: str, salt: int = 0) -> None:
        self._bits = np.random.PCG64([seed, _PURPOSES.index(purpose), salt])

    def below(self, limit: ArrayLike, size: int) -> Ids:
        return (self._bits.random_raw(size) % np.asarray(limit, np.uint64)).astype(np.int64)

    def shuffled(self, rows: Ids) -> Ids:
        return rows[np.argsort(self._bits.random_raw(len(rows)), kind="stable")]
