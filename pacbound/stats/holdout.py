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


def chance_of_so_few(errors: int, checked: int, size: int, wrong: int) -> float:
    """P(at most `errors` are checked | `wrong` of the `size` triples are), rounded up."""
    if errors >= min(wrong, checked):
        return 1.0
    if checked - errors > size - wrong:
        return 0.0
    return math.exp(_log_tail(errors, checked, size - checked, wrong) + 1e-9)


def _tail_exceeds(errors: int, checked: int, unseen: int, wrong: int, delta: float) -> bool:
    """Whether P(Hypergeometric ≤ errors) > δ. A case too close to call counts as yes."""
    excess = _log_tail(errors, checked, unseen, wrong) - math.log(delta)
    rounding = 1e-11 + 1e-15 * errors
    if abs(excess) > rounding or checked > _EXACT_CHECKED:
        return excess > -rounding
    right = checked + unseen - wrong
    ways = sum(math.comb(wrong, k) * math.comb(right, checked - k) for k in range(errors + 1))
    return Fraction(ways, math.comb(checked + unseen, checked)) > Fraction(delta)


@lru_cache(maxsize=4096)  # many relations have the same counts
def most_unseen_errors(errors: int, checked: int, unseen: int, delta: float) -> int:
    """K* − k, where K* is the largest K with P(Hypergeometric(n + u, K, n) ≤ k) > δ."""
    if errors == checked:
        return unseen
    return last_true(
        lambda more: _tail_exceeds(errors, checked, unseen, errors + more, delta), 0, unseen
    )


def exact_scale(errors: int, checked: int, unseen: int, delta: float, most: int) -> int:
    """Return the number of ways in the top term of the tail that decides a limit, or else 1.

    Coq's checker needs that number only where the tail is so near δ that rounding would decide.
    """
    if most == unseen or checked > _EXACT_CHECKED:
        return 1
    wrong = errors + most + 1
    if _log_tail(errors, checked, unseen, wrong) < math.log(delta) - 1e-9:
        return 1
    return math.comb(wrong, errors) * math.comb(checked + unseen - wrong, checked - errors)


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


def holdout_limit(
    errors: int, checked: int, unseen: int | None, delta: float
) -> tuple[float, int | None]:
    """As a share of the unseen triples, and as a count. Without a pool there is no count."""
    if unseen is None:
        return clopper_pearson(errors, checked, delta), None
    most = most_unseen_errors(errors, checked, unseen, delta)
    return share_above(most, unseen), most
