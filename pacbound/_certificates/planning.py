"""How many labels a target needs, and which target some labels reach."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from .._base import limits
from .._base.errors import InputError
from .._base.records import Delta, OpenShare, Record, Share, Size
from .._base.spelling import option
from .._base.version import VERSION
from .holdout import clopper_pearson, holdout_bound, rules_out
from .search import last_true

MOST_LABELS = 1_000_000
_ROUND_UP = 1 + 1e-15
_TIE = 1e-12  # in a small pool a chance may equal the wished one, but for rounding


class _Outlook(Record):
    expected_error: Share
    pool_size: Annotated[Size, Field(le=limits.POOL_SIZE)] | None
    delta: Delta
    rounds: Annotated[Size, Field(le=limits.ROUNDS)]
    chance: OpenShare


class _Wish(_Outlook):
    target: OpenShare


class _Budget(_Outlook):
    labels: Annotated[Size, Field(le=MOST_LABELS)]


@dataclass(frozen=True)
class Plan:
    """`labels` certify `target` if at most `allowed_errors` of them are errors.

    A plan is a forecast, never a guarantee.

    Attributes:
        labels: How many triples to label, or None where no sample reaches the target.
        allowed_errors: How many of them may be errors.
        target: The unseen error to certify.
        expected_error: The guess of the true error.
        pool_size: The pool's triples, or None for an endless source.
        delta: The chance that the later limit fails.
        rounds: How many batches share delta.
        chance: About how likely the target is to be reached, at the expected error.
        proven: False.
        version: Of the pacbound that computed it.

    Examples:
        >>> found = pacbound.plan(target=0.1, expected_error=0.05, pool_size=5000)
        >>> found.labels, found.allowed_errors
        (180, 11)
    """

    labels: int | None
    allowed_errors: int | None
    target: float
    expected_error: float
    pool_size: int | None
    delta: float
    rounds: int
    chance: float
    proven: bool = False
    version: str = VERSION


def _likely_errors(wish: _Outlook, labels: int) -> int:
    """The count that a sample stays within, with the wished chance."""
    from scipy import stats

    # SciPy's hypergeometric tail is slow in a huge pool, where the binomial one is as good.
    if wish.pool_size is None or wish.pool_size > 1_000 * labels:
        return int(stats.binom.ppf(wish.chance, labels, wish.expected_error))
    wrong = math.ceil(wish.expected_error * wish.pool_size - 1e-9)
    # SciPy's own quantile is slow. No chance worth counting lies ten deviations from the mean.
    mean = labels * wrong / wish.pool_size
    reach = 10 * math.sqrt(mean) + 10
    counts = np.arange(max(0, math.floor(mean - reach)), min(labels, math.ceil(mean + reach)) + 1)
    chances = np.cumsum(np.exp(stats.hypergeom.logpmf(counts, wish.pool_size, wrong, labels)))
    return int(counts[np.argmax(chances / chances[-1] >= wish.chance - _TIE)])


def _certifies(wish: _Wish, errors: int, labels: int) -> bool:
    level = wish.delta / wish.rounds
    if wish.pool_size is None:
        return clopper_pearson(errors, labels, level) <= wish.target
    unseen = wish.pool_size - labels
    allowed = math.floor(wish.target * unseen * _ROUND_UP)  # 0.29 × 100 falls just short of 29
    return rules_out(allowed + 1, errors, labels, unseen, level)


def _labels_needed(wish: _Wish) -> int | None:
    """Walks up in small steps: whole counts make success jagged, and it ends in a small pool."""
    if wish.expected_error >= wish.target:
        return None

    def falls_short(labels: int) -> bool:
        return not _certifies(wish, _likely_errors(wish, labels), labels)

    most = MOST_LABELS if wish.pool_size is None else min(MOST_LABELS, wish.pool_size - 1)
    failed, labels = 0, 1
    while labels <= most:
        if not falls_short(labels):
            return last_true(falls_short, failed, labels) + 1
        failed, labels = labels, math.ceil(labels * 1.05)
    return None


def _reach(budget: _Budget) -> Plan:
    labels, pool_size = budget.labels, budget.pool_size
    if pool_size is not None and labels >= pool_size:
        raise InputError(f"{labels:,} labels cover a pool of {pool_size:,}; count its errors")
    errors, unseen = _likely_errors(budget, labels), pool_size and pool_size - labels
    limit = holdout_bound(errors, labels, unseen, budget.delta / budget.rounds).unseen_limit
    return Plan(allowed_errors=errors, target=limit, **budget.model_dump())


def plan(
    target: float | None = None,
    expected_error: float | None = None,
    pool_size: int | None = None,
    delta: float = 0.05,
    rounds: int = 1,
    chance: float = 0.8,
    labels: int | None = None,
) -> Plan:
    """How many labels it takes to certify an unseen error of `target`, or the other way round.

    Args:
        target: The error to certify, as a share.
        expected_error: Your guess of the true error.
        pool_size: How many triples there are, if the pool is finite.
        delta: The chance that the later limit fails.
        rounds: How many equal batches you may label; they share delta.
        chance: How sure you want to be of reaching the target.
        labels: In place of a target, how many you can label. The plan's target is then the limit
            that you are likely to get.

    Returns:
        The forecast.

    Examples:
        >>> pacbound.plan(target=0.05, expected_error=0).labels
        59
    """
    given = {"pool_size": pool_size, "delta": delta, "rounds": rounds, "chance": chance}
    outlook = _Outlook.of(given, expected_error=expected_error)
    if (target is None) == (labels is None):
        raise InputError(f"give either {option('target')} or {option('labels')}")
    if labels is not None:
        return _reach(_Budget.of(outlook, labels=labels))
    wish = _Wish.of(outlook, target=target)
    needed = _labels_needed(wish)
    if needed is None:
        return Plan(None, None, **wish.model_dump())
    allowed = last_true(lambda errors: _certifies(wish, errors, needed), 0, needed)
    return Plan(needed, allowed, **wish.model_dump())
