"""The exact holdout limit: hypergeometric in a finite pool, Clopper–Pearson without one."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from ..core.numbers import mp
from .search import last_true

_EXACT_CHECKED = 5_000


def share_above(count: int, size: int) -> float:
    """Return the smallest float that is at least count / size, or 0 if the size is 0."""
    if not size:
        return 0.0
    share = count / size
    return share if Fraction(share) >= Fraction(count, size) else math.nextafter(share, 1)


@lru_cache(maxsize=4096)  # the steps of a search share most of their factorials
def _log_factorial(n: int) -> Any:
    """Return ln n!, as an mpmath number."""
    return mp.loggamma(n + 1)


def _log_choose(n: int, k: int) -> Any:
    """Return ln C(n, k), the log of the binomial coefficient, as an mpmath number."""
    return _log_factorial(n) - _log_factorial(k) - _log_factorial(n - k)


@lru_cache(maxsize=4096)  # searches that differ only in δ begin with the same steps
def _log_tail(errors: int, checked: int, unseen: int, wrong: int) -> float:
    """Return ln P(at most `errors` checked triples are wrong), if `wrong` of the pool's are.

    This is the hypergeometric lower tail. It is summed downwards from the term for exactly
    `errors`.
    """
    right = checked + unseen - wrong
    top = _log_choose(wrong, errors) + _log_choose(right, checked - errors)
    top -= _log_choose(checked + unseen, checked)
    k = np.arange(errors, max(0, checked - right), -1, dtype=float)
    ratios = k * (right - checked + k) / ((wrong - k + 1) * (checked - k + 1))
    return float(top) + float(special.logsumexp(np.append(np.cumsum(np.log(ratios)), 0)))


def chance_of_so_few(errors: int, checked: int, size: int, wrong: int) -> float:
    """Return P(at most `errors` checked triples are wrong), if `wrong` of the pool's are.

    The pool has `size` triples. The result is rounded up.
    """
    if errors >= min(wrong, checked):
        return 1.0
    if checked - errors > size - wrong:
        return 0.0
    return math.exp(_log_tail(errors, checked, size - checked, wrong) + 1e-9)


def _tail_exceeds(errors: int, checked: int, unseen: int, wrong: int, delta: float) -> bool:
    """Return whether the hypergeometric probability of at most `errors` errors exceeds δ.

    A case too close to call in floats is decided with exact fractions. If the sample is too large
    for that, the answer is True, which is the safe side.
    """
    excess = _log_tail(errors, checked, unseen, wrong) - math.log(delta)
    rounding = 1e-11 + 1e-15 * errors
    if abs(excess) > rounding or checked > _EXACT_CHECKED:
        return excess > -rounding
    right = checked + unseen - wrong
    ways = sum(math.comb(wrong, k) * math.comb(right, checked - k) for k in range(errors + 1))
    return Fraction(ways, math.comb(checked + unseen, checked)) > Fraction(delta)


@lru_cache(maxsize=4096)  # many relations have the same counts
def most_unseen_errors(errors: int, checked: int, unseen: int, delta: float) -> int:
    """Return the exact upper confidence limit on the number of wrong unseen triples.

    With k errors among n checked triples, and u unseen ones, it is K* − k. Here K* is the largest K
    with P(Hypergeometric(n + u, K, n) ≤ k) > δ.
    """
    if errors == checked:
        return unseen
    return last_true(
        lambda more: _tail_exceeds(errors, checked, unseen, errors + more, delta), 0, unseen
    )


def exact_scale(errors: int, checked: int, unseen: int, delta: float, most: int) -> int:
    """Return the scale with which Coq's checker can confirm the limit `most` without rounding.

    It is the number of samples with exactly `errors` errors, if `most` + 1 unseen triples are
    wrong. The checker needs it only where the tail probability is so near δ that rounding would
    decide. In other cases, and for a very large sample, the result is 1.
    """
    if most == unseen or checked > _EXACT_CHECKED:
        return 1
    wrong = errors + most + 1
    if _log_tail(errors, checked, unseen, wrong) < math.log(delta) - 1e-9:
        return 1
    return math.comb(wrong, errors) * math.comb(checked + unseen - wrong, checked - errors)


def rules_out(wrong_unseen: int, errors: int, checked: int, unseen: int, delta: float) -> bool:
    """Return whether the limit on the unseen errors is less than `wrong_unseen`.

    This is far quicker than computing the limit.
    """
    if wrong_unseen > unseen:
        return True
    return not _tail_exceeds(errors, checked, unseen, errors + wrong_unseen, delta)


def clopper_pearson(errors: int, checked: int, delta: float) -> float:
    """Return the one-sided Clopper–Pearson upper limit on a binomial rate."""
    if errors == checked:
        return 1.0
    limit = float(special.betainccinv(errors + 1, checked - errors, delta)) * (1 + 1e-12)
    # SciPy's inverse may be slightly off, so raise the limit until the tail itself is at most δ.
    for _ in range(40):
        if limit < 1 and special.betaincc(errors + 1, checked - errors, limit) <= delta:
            return limit
        limit *= 1 + 1e-9
    return 1.0


def holdout_limit(
    errors: int, checked: int, unseen: int | None, delta: float
) -> tuple[float, int | None]:
    """Return the upper limit on the unseen errors, as a share and as a count.

    If `unseen` is None there is no finite pool. The share is then the Clopper–Pearson limit, and
    the count is None.
    """
    if unseen is None:
        return clopper_pearson(errors, checked, delta), None
    most = most_unseen_errors(errors, checked, unseen, delta)
    return share_above(most, unseen), most
