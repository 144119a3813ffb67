"""The normaliser T(m, N) of transductive PAC-Bayes (Bégin et al. 2014, Theorem 5)."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

from .._base import limits
from .._base.errors import InputError
from .._formulas.bounds import margin_bound
from .._formulas.stats import sizes_suffice

# Far above the rounding error, which the tests find to be under 1e-12 at the size limit.
_ROUND_UP = 1 + 1e-9
_STIRLING_FROM = 100


def poisson_peaks(size: int) -> NDArray[np.float64]:
    """g(x) = x^x e^(−x) / x! for x = 0 to size. Stirling's series avoids the cancellation."""
    small = np.arange(min(size + 1, _STIRLING_FROM), dtype=float)
    large = np.arange(_STIRLING_FROM, size + 1, dtype=float)
    remainder = (1 / 12 - (1 / 360 - 1 / (1260 * large**2)) / large**2) / large
    return np.concatenate(
        [
            np.exp(special.xlogy(small, small) - small - special.gammaln(small + 1)),
            np.exp(-remainder) / np.sqrt(2 * np.pi * large),
        ]
    )


def _both_ways(g: NDArray[np.float64], size: int) -> NDArray[np.float64]:
    """g(k) g(size − k) for k = 0 to size."""
    forward = g[: size + 1]
    return forward * forward[::-1]


@lru_cache(maxsize=64)
def normaliser(train_size: int, total_size: int) -> float:
    """T = max_K (a ∗ b)_K g(N) / (g(K) g(N − K) g(m) g(u)), rounded up.

    Beyond the size limit it is the explicit form's θ, which is larger.
    """
    unseen = total_size - train_size
    if total_size > limits.EXACT_NORMALISER_SIZE:
        if not sizes_suffice(train_size, total_size):
            raise InputError(
                f"a pool of over {limits.EXACT_NORMALISER_SIZE:,} triples needs at least 20 "
                f"training and 20 unseen ones, got {train_size:,} and {unseen:,}"
            )
        theta = margin_bound(0, train_size, total_size, form="explicit").terms["theta"]
        return theta * _ROUND_UP
    g = poisson_peaks(total_size)
    a, b, whole = (_both_ways(g, size) for size in (train_size, unseen, total_size))
    length = fft.next_fast_len(total_size + 1, real=True)
    sums = fft.irfft(fft.rfft(a, length) * fft.rfft(b, length), length)[: total_size + 1]
    largest = float((sums / whole).max() * g[total_size] / (g[train_size] * g[unseen]))
    if not largest >= 1:
        raise ArithmeticError(f"the normaliser must be at least 1, got {largest}")
    return largest * _ROUND_UP
