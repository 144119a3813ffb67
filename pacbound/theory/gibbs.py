"""Transductive PAC-Bayes with the D* divergence (Bégin et al. 2014, Theorems 5 and 6)."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator
from scipy import fft, special
from scipy.special import rel_entr

from ..claims.claim import CITED, Guarantee
from ..claims.log import RIGHT_LABELS, UNIFORM_DRAW, Assumption
from ..core import limits
from ..core.errors import InputError
from ..core.records import Delta, NonNegative, Record, Share, Size
from ..core.version import VERSION
from ..stats.search import upper_end
from .bounds import margin_bound
from .statistics import sizes_suffice

# Far above the rounding error, which the tests find to be under 1e-12 at the size limit.
_ROUND_UP = 1 + 1e-9
_STIRLING_FROM = 100


def poisson_peaks(size: int) -> NDArray[np.float64]:
    """Return g(x) = x^x e^(−x) / x! for x = 0 to `size`.

    This is the probability that a Poisson variable with mean x equals x. For large x it uses
    Stirling's series, since the direct formula loses digits by cancellation.
    """
    small = np.arange(min(size + 1, _STIRLING_FROM), dtype=float)
    large = np.arange(_STIRLING_FROM, size + 1, dtype=float)
    remainder = (1 / 12 - (1 / 360 - 1 / (1260 * large**2)) / large**2) / large
    return np.concatenate(
        [
            np.exp(special.xlogy(small, small) - small - special.gammaln(small + 1)),
            np.exp(-remainder) / np.sqrt(2 * np.pi * large),
        ]
    )


def _times_reversed(g: NDArray[np.float64], size: int) -> NDArray[np.float64]:
    """Return g(k) g(size − k) for k = 0 to `size`."""
    forward = g[: size + 1]
    return forward * forward[::-1]


@lru_cache(maxsize=64)
def normaliser(train_size: int, total_size: int) -> float:
    """Return the constant T of the transductive PAC-Bayes bound, rounded up.

    T = max_K (a ∗ b)_K g(N) / (g(K) g(N − K) g(m) g(u)). Here g is `poisson_peaks`, a_k = g(k) g(m
    − k), b_k = g(k) g(u − k), and ∗ is convolution.

    For a pool too large for that computation, it returns the explicit form's θ, which is larger.
    That raises an error if there are fewer than 20 training or 20 unseen triples.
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
    a, b, whole = (_times_reversed(g, size) for size in (train_size, unseen, total_size))
    length = fft.next_fast_len(total_size + 1, real=True)
    sums = fft.irfft(fft.rfft(a, length) * fft.rfft(b, length), length)[: total_size + 1]
    largest = float((sums / whole).max() * g[total_size] / (g[train_size] * g[unseen]))
    if not largest >= 1:
        raise ArithmeticError(f"the normaliser must be at least 1, got {largest}")
    return largest * _ROUND_UP


FIXED_PRIOR = "The prior was fixed without the checked triples' labels."
GIBBS_ERROR = "The limit is on the mean error of a predictor drawn from the posterior."
# Allows for rounding error in the divergence, whose terms cancel near its minimum.
_SLACK = 1e-14
_BUDGET_ROUND_UP, _SHARE_ROUND_UP = 1 + 1e-12, 1 + 1e-15


class _Posterior(Record):
    train_error: Share
    kl: NonNegative
    train_size: Size
    total_size: Annotated[Size, Field(le=limits.POOL_SIZE)]
    delta: Delta

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise an error unless `train_size` is less than `total_size`."""
        if self.train_size >= self.total_size:
            raise ValueError(
                f"train_size must be under total_size, got {self.train_size} of {self.total_size}; "
                "total_size counts the unseen triples too"
            )
        return self


@dataclass(frozen=True, kw_only=True)
class GibbsBound(Guarantee):
    """Upper limits on the Gibbs error, which is the mean error over a posterior.

    They hold with probability 1 − delta.

    Attributes:
        full_limit: The limit on the whole pool.
        unseen_limit: The limit on the unseen triples.
        normaliser: T, rounded up.
        delta: The chance that the limits fail.
        vacuous: Whether the unseen limit is 1.
        proof: "cited". Coq's proof is for a finite class of models.
        version: The version of pacbound that computed them.

    Examples:
        >>> bound = pacbound.gibbs_bound(0.2, kl=5, train_size=250, total_size=500)
        >>> round(bound.full_limit, 2), round(bound.unseen_limit, 2)
        (0.3, 0.41)
    """

    full_limit: float
    unseen_limit: float
    normaliser: float
    version: str = VERSION


def binary_kl(q: float, p: float) -> float:
    """Return the KL divergence of a Bernoulli(q) distribution from a Bernoulli(p) one."""
    return float(rel_entr(q, p) + rel_entr(1 - q, 1 - p))


def gibbs_bound(
    train_error: float, kl: float, train_size: int, total_size: int, delta: float = 0.05
) -> GibbsBound:
    """Compute the transductive PAC-Bayes limits on a posterior's mean error.

    It finds the largest error p on the pool for which D*(q, p) ≤ (KL + ln(T/δ)) / m.

    Args:
        train_error: q, the posterior's mean error on the training triples.
        kl: The posterior's divergence from the prior.
        train_size: m, the number of training triples.
        total_size: N, which counts the unseen triples too.
        delta: The chance that the limits fail.

    Returns:
        Limits on the posterior's mean error, on the pool and on its unseen part.

    Examples:
        >>> round(pacbound.gibbs_bound(0.2, kl=5, train_size=250, total_size=500).full_limit, 3)
        0.303
    """
    given = _Posterior(
        train_error=train_error, kl=kl, train_size=train_size, total_size=total_size, delta=delta
    )
    q, m, total = given.train_error, given.train_size, given.total_size
    unseen, exact_t = total - m, normaliser(m, total)
    budget = (given.kl + math.log(exact_t) - math.log(given.delta)) * _BUDGET_ROUND_UP

    def pooled(unseen_error: float) -> float:
        return (m * q + unseen * unseen_error) / total

    def plausible(unseen_error: float) -> bool:
        p = pooled(unseen_error)
        if not 0 < p < 1:
            return True
        divergence = m * binary_kl(q, p) + unseen * binary_kl(unseen_error, p)
        return not divergence > budget + _SLACK * total

    limit = upper_end(plausible, q, 1.0)
    full = min(1.0, pooled(limit) * _SHARE_ROUND_UP)
    return GibbsBound(
        full_limit=full,
        unseen_limit=limit,
        normaliser=exact_t,
        delta=given.delta,
        proof=CITED,
        vacuous=limit >= 1,
        _grounds=(*map(Assumption, (UNIFORM_DRAW, FIXED_PRIOR, GIBBS_ERROR)), RIGHT_LABELS),
    )
