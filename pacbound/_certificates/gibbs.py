"""Transductive PAC-Bayes with the D* divergence (Bégin et al. 2014, Theorems 5 and 6)."""

import math
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import Field, model_validator
from scipy.special import rel_entr

from .._base import limits
from .._base.records import Delta, NonNegative, Record, Share, Size
from .._base.version import VERSION
from .holdout import RIGHT_LABELS, UNIFORM_DRAW
from .normaliser import normaliser
from .search import upper_end

FIXED_PRIOR = "The prior was fixed without the checked triples' labels."
GIBBS_ERROR = "The limit is on the mean error of a predictor drawn from the posterior."
# Covers the rounding of a divergence, whose terms cancel near its minimum.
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
        if self.train_size >= self.total_size:
            raise ValueError(
                f"train_size must be under total_size, got {self.train_size} of {self.total_size}; "
                "total_size counts the unseen triples too"
            )
        return self


@dataclass(frozen=True)
class GibbsBound:
    """With probability 1 − delta, limits on the Gibbs error: the mean error over a posterior.

    Attributes:
        full_limit: On the whole pool.
        unseen_limit: On its unseen part.
        normaliser: T, rounded up.
        delta: The chance that the limits fail.
        vacuous: The unseen limit is 1.
        assumptions: What the limits rest on, in words.
        proven: True: they hold wherever the assumptions do.
        version: Of the pacbound that computed them.

    Examples:
        >>> bound = pacbound.gibbs_bound(0.2, kl=5, train_size=250, total_size=500)
        >>> round(bound.full_limit, 2), round(bound.unseen_limit, 2)
        (0.3, 0.41)
    """

    full_limit: float
    unseen_limit: float
    normaliser: float
    delta: float
    vacuous: bool
    assumptions: tuple[str, ...] = (UNIFORM_DRAW, FIXED_PRIOR, RIGHT_LABELS, GIBBS_ERROR)
    proven: bool = True
    version: str = VERSION


def binary_kl(q: float, p: float) -> float:
    return float(rel_entr(q, p) + rel_entr(1 - q, 1 - p))


def gibbs_bound(
    train_error: float, kl: float, train_size: int, total_size: int, delta: float = 0.05
) -> GibbsBound:
    """Transductive PAC-Bayes: solve D*(q, p) ≤ (KL + ln(T/δ)) / m for the largest p.

    Args:
        train_error: q, the posterior's mean error on the training triples.
        kl: The posterior's divergence from the prior.
        train_size: m.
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
    return GibbsBound(full, limit, exact_t, given.delta, vacuous=limit >= 1)
