"""How torch computes while pacbound uses it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits


def _flushes_denormals() -> bool:
    """torch has no way to ask, so try one."""
    return float(torch.tensor(1e-38, dtype=torch.float32) / 16) == 0


@contextmanager
def fast_arithmetic() -> Iterator[None]:
    """Flush denormals, and keep NumPy's threads from competing with torch's."""
    was_flushing = _flushes_denormals()
    torch.set_flush_denormal(True)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_flush_denormal(was_flushing)
