"""The exact holdout limit: hypergeometric in a finite pool, Clopper–Pearson without one."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import special

from .._base import limits
from .._base.records import Count, Delta, Record
from .._base.version import VERSION
from .._formulas.numerics import mp
from .search import last_true

UNIFORM_DRAW = "The checked triples are a uniform draw, without replacement, from the pool."
INDEPENDENT_DRAW = "The checked triples were drawn independently from one distribution."
FROZEN_MODEL = "The model and its threshold were fixed without the checked triples' labels."
RIGHT_LABELS = "The labels of the checked triples are right."

PoolCount = Annotated[Count, Field(le=limits.POOL_SIZE)]
_EXACT_CHECKED = 5_000


class _Counts(Record):
    errors: PoolCount
    checked: Annotated[Count, Field(le=limits.ROWS)]
    unseen: PoolCount | None
    delta: Delta

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.errors > self.checked:
            raise ValueError(f"errors cannot exceed checked, got {self.errors} of {self.checked}")
        return self


@dataclass(frozen=True)
class HoldoutBound:
    """With probability 1 − delta, at most `unseen_errors` unseen triples are wrong.

    Attributes:
        unseen_limit: The limit as a share, rounded up.
        unseen_errors: The limit as a count, or None without a pool.
        errors: Among the checked triples.
        checked: How many triples were checked.
        unseen: How many were not, or None without a pool.
        delta: The chance that the limit fails.
        vacuous: The limit is 1.
        assumptions: What it rests on, in words.
        proven: True: it holds wherever the assumptions do.
        version: Of the pacbound that computed it.

    Examples:
        >>> bound = pacbound.holdout_bound(errors=0, checked=20, unseen=20)
        >>> bound.unseen_errors, bound.unseen_limit
        (4, 0.2)
    """

    unseen_limit: float
    unseen_errors: int | None
    errors: int
    checked: int
    unseen: int | None
    delta: float
    vacuous: bool
    assumptions: tuple[str, ...]
    proven: bool = True
    version: str = VERSION


def share_above(count: int, size: int) -> float:
    """The smallest float that is not under count / size; 0 of 0 is 0."""
    if not size:
        return 0.0
    share = count / size
    return share if Fraction(share) >= Fraction(count, size) else math.nextafter(share, 1)


def _log_choose(n: int, k: int) -> Any:
    return mp.loggamma(n + 1) - mp.loggamma(k + 1) - mp.loggamma(n - k + 1)


def _log_tail(errors: int, checked: int, unseen: int, wrong: int) -> float:
    """ln P(at most `errors` are checked | `wrong` of the pool are), summed from the top term."""
    right = checked + unseen - wrong
    top = _log_choose(wrong, errors) + _log_choose(right, checked - errors)
    top -= _log_choose(checked + unseen, checked)
    k = np.arange(errors, max(0, checked - right), -1, dtype=float)
    ratios = k * (right - checked + k) / ((wrong - k + 1) * (checked - k + 1))
    return float(top) + float(special.logsumexp(np.append(np.cumsum(np.log(ratios)), 0)))


def _tail_exceeds(errors: int, checked: int, unseen: int, wrong: int, delta: float) -> bool:
    """Whether P(Hypergeometric ≤ errors) > δ. A case too close to call counts as yes."""
    excess = _log_tail(errors, checked, unseen, wrong) - math.log(delta)
    rounding = 1e-11 + 1e-15 * errors
    if abs(excess) > rounding or checked > _EXACT_CHECKED:
        return excess > -rounding
    right = checked + unseen - wrong
    ways = sum(math.comb(wrong, k) * math.comb(right, checked - k) for k in range(errors + 1))
    return Fraction(ways, math.comb(checked + unseen, checked)) > Fraction(delta)


def most_unseen_errors(errors: int, checked: int, unseen: int, delta: float) -> int:
    """K* − k, where K* is the largest K with P(Hypergeometric(n + u, K, n) ≤ k) > δ."""
    if errors == checked:
        return unseen
    return last_true(
        lambda more: _tail_exceeds(errors, checked, unseen, errors + more, delta), 0, unseen
    )


def rules_out(wrong_unseen: int, errors: int, checked: int, unseen: int, delta: float) -> bool:
    """Whether the limit is under so many unseen errors. Far quicker than finding the limit."""
    if wrong_unseen > unseen:
        return True
    return not _tail_exceeds(errors, checked, unseen, errors + wrong_unseen, delta)


def clopper_pearson(errors: int, checked: int, delta: float) -> float:
    """The one-sided upper limit on a binomial rate."""
    if errors == checked:
        return 1.0
    limit = float(special.betainccinv(errors + 1, checked - errors, delta)) * (1 + 1e-12)
    # The inverse is trusted only where the forward function confirms it.
    for _ in range(40):
        if limit < 1 and special.betaincc(errors + 1, checked - errors, limit) <= delta:
            return limit
        limit *= 1 + 1e-9
    return 1.0


def holdout_bound(
    errors: int, checked: int, unseen: int | None = None, delta: float = 0.05
) -> HoldoutBound:
    """A limit on the unseen error, from the errors among uniformly drawn, checked triples.

    Args:
        errors: How many checked triples a frozen model got wrong.
        checked: How many triples were checked.
        unseen: How many others the pool holds. With None, the limit is Clopper and Pearson's, for
            further triples from the same source.
        delta: The chance that the limit fails.

    Returns:
        The exact limit.

    Examples:
        >>> pacbound.holdout_bound(errors=60, checked=300, unseen=4700).unseen_errors
        1142
    """
    counts = _Counts(errors=errors, checked=checked, unseen=unseen, delta=delta)
    if counts.unseen is None:
        most, limit = None, clopper_pearson(counts.errors, counts.checked, counts.delta)
    else:
        most = most_unseen_errors(counts.errors, counts.checked, counts.unseen, counts.delta)
        limit = share_above(most, counts.unseen)
    draw = INDEPENDENT_DRAW if unseen is None else UNIFORM_DRAW
    return HoldoutBound(
        limit,
        most,
        vacuous=limit >= 1,
        assumptions=(draw, FROZEN_MODEL, RIGHT_LABELS),
        **counts.model_dump(),
    )
