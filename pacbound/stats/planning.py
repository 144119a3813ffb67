"""Forecast how many labels a target needs, or which target a number of labels can reach."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy import special

from ..core import limits
from ..core.errors import InputError, option
from ..core.records import Delta, OpenShare, Options, Share, Size, refuse_unused
from ..core.version import VERSION
from .boundary import Rounds, is_worth_computing
from .holdout import clopper_pearson, most_unseen_errors, rules_out, share_above
from .search import last_true
from .sequential import evenly, p_value
from .walk import weight_of_error

_PILOT = 20  # about how many labels go to the pilot before a walk
MOST_LABELS = 1_000_000
_ENDLESS = 10**8  # a pool of this size stands in for an infinite one
_STATED = "expected_error", "pool_size", "delta", "rounds", "chance"
_ROUND_UP = 1 + 1e-15
_TIE = 1e-12  # in a small pool a chance may equal the requested one, apart from rounding


class PlanOptions(Options):
    target: OpenShare | None = None
    """The error to certify, such as 5%."""
    require: OpenShare | None = None
    """In place of --target: the error to certify by labelling until it is settled, as `pacbound
    sample --require` does."""
    precision: OpenShare | None = None
    """In place of --target: the precision to certify, such as 90%, for a list whose error is
    --expected-error."""
    labels: Annotated[Size, Field(le=MOST_LABELS)] | None = None
    """In place of --target: how many triples you can label. The plan gives the limit that they are
    likely to certify."""
    expected_error: Share
    """Your guess of the true error, such as 2%."""
    pool_size: Annotated[Size, Field(le=limits.POOL_SIZE)] | None = None
    """How many triples there are, if the pool is finite."""
    whole_pool: bool = False
    """The target is for all triples, the labelled ones included, and not for the unseen alone."""
    groups: Annotated[Size, Field(le=limits.GROUPS)] = 1
    """The target is for each of this many groups of equal size."""
    chance: OpenShare = 0.8
    """The chance with which the labels should reach the target."""
    rounds: Annotated[Size, Field(le=limits.ROUNDS)] = 1
    """How many equal batches you may label, with a result after each. Delta is divided among
    them."""
    delta: Delta = 0.05
    """The chance that the limit from these labels fails: 0.05 gives 95% confidence."""

    @property
    def is_open_ended(self) -> bool:
        """Whether the goal is one for which labelling may stop at any time."""
        return bool(self.require or self.precision)


@dataclass(frozen=True)
class Plan:
    """A forecast that `labels` labels certify `target`, if at most `allowed_errors` are errors.

    A plan is never a guarantee.

    Attributes:
        labels: How many triples to label in all, or None where no sample reaches the target.
        allowed_errors: How many of them may be errors; with groups, in each. It is None for a
            precision, where an error counts by the rate at which it was found.
        target: The unseen error to certify.
        expected_error: The guess of the true error.
        pool_size: The pool's triples, or None for an endless source.
        delta: The chance that the later limit fails.
        rounds: How many batches share delta.
        chance: About how likely the target is to be reached, at the expected error.
        proven: Always False.
        version: The version of pacbound that computed it.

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


def _likely_errors(wish: PlanOptions, labels: int) -> int:
    """Return the number of errors that a sample stays within, with probability `wish.chance`."""
    from scipy import stats

    # SciPy's hypergeometric tail is slow in a huge pool, where the binomial one is as good.
    if wish.pool_size is None or wish.pool_size > 1_000 * labels:
        return int(stats.binom.ppf(wish.chance, labels, wish.expected_error))
    wrong = math.ceil(wish.expected_error * wish.pool_size - 1e-9)
    # SciPy's own quantile is slow, so sum the probabilities within ten standard deviations of the
    # mean. The rest are negligible.
    mean = labels * wrong / wish.pool_size
    reach = 10 * math.sqrt(mean) + 10
    counts = np.arange(max(0, math.floor(mean - reach)), min(labels, math.ceil(mean + reach)) + 1)
    chances = np.cumsum(np.exp(stats.hypergeom.logpmf(counts, wish.pool_size, wrong, labels)))
    return int(counts[np.argmax(chances / chances[-1] >= wish.chance - _TIE)])


def _certifies(wish: PlanOptions, target: float, errors: int, labels: int) -> bool:
    """Return whether `errors` errors among `labels` labels would certify the target."""
    size, level = wish.pool_size or _ENDLESS, wish.delta / wish.rounds
    batch, is_plain = labels // wish.rounds, not wish.is_open_ended
    in_rounds = is_worth_computing(batch, wish.rounds)
    if wish.pool_size is None and is_plain and not in_rounds:
        return clopper_pearson(errors, labels, level) <= target
    # _ROUND_UP is needed because in floats 0.29 × 100 falls just short of 29.
    too_many = math.floor(target * (size - labels) * _ROUND_UP) + 1 + errors
    if wish.whole_pool or wish.precision:
        too_many = math.floor(target * size * _ROUND_UP) + 1
    if errors >= too_many:
        return False
    if not is_plain:
        return p_value(evenly(errors, labels), size, too_many) <= level
    if rules_out(too_many - errors, errors, labels, size - labels, level):
        return True
    rounds = Rounds(size, batch, wish.rounds, wish.delta)
    return (
        in_rounds and size <= _ENDLESS and rounds.rules_out(errors, wish.rounds, too_many, too_many)
    )


def _labels_needed(wish: PlanOptions, target: float) -> int | None:
    """Return how many labels are likely to certify the target, or None if no number is.

    It tries sizes in small steps upwards before it bisects, because success is not monotone in the
    size. Errors come in whole numbers, and in a small pool a very large sample fails again.
    """
    if wish.expected_error >= target:
        return None

    def falls_short(batch: int) -> bool:
        labels = batch * wish.rounds
        return not _certifies(wish, target, _likely_errors(wish, labels), labels)

    most = MOST_LABELS if wish.pool_size is None else min(MOST_LABELS, wish.pool_size - 1)
    failed, batch = 0, 1
    while batch * wish.rounds <= most:
        if not falls_short(batch):
            return (last_true(falls_short, failed, batch) + 1) * wish.rounds
        failed, batch = batch, math.ceil(batch * 1.05)
    return None


def _likely_limit(budget: PlanOptions, labels: int) -> tuple[int, float]:
    """Return the errors to expect among this many labels, and the limit that they would give.

    Raise an error if the labels cover the whole pool.
    """
    size, rounds = budget.pool_size, budget.rounds
    if size is not None and labels >= size:
        raise InputError(
            f"{labels:,} labels cover a pool of {size:,}, so no limit is needed; label it all and "
            "count its errors"
        )
    errors, level = _likely_errors(budget, labels), budget.delta / rounds
    if size is None:
        return errors, clopper_pearson(errors, labels, level)
    batch, left_over = divmod(labels, rounds)
    if size <= _ENDLESS and not left_over and is_worth_computing(batch, rounds):
        most = Rounds(size, batch, rounds, budget.delta).most_unseen_errors(errors, rounds)
    else:
        most = most_unseen_errors(errors, labels, size - labels, level)
    if budget.whole_pool:
        return errors, share_above(errors + most, size)
    return errors, share_above(most, size - labels)


def plan(
    target: float | None = None,
    expected_error: float | None = None,
    pool_size: int | None = None,
    delta: float = 0.05,
    rounds: int = 1,
    chance: float = 0.8,
    labels: int | None = None,
    **goal: Any,
) -> Plan:
    """Forecast how many labels certify an unseen error of `target`, or the other way round.

    Args:
        target: The error to certify, as a share.
        expected_error: Your guess of the true error.
        pool_size: How many triples there are, if the pool is finite.
        delta: The chance that the later limit fails.
        rounds: How many equal batches you may label; they share delta.
        chance: How sure you want to be of reaching the target.
        labels: In place of a target, how many you can label. The plan's target is then the limit
            that you are likely to get.
        **goal: `require` or `precision` takes the place of a target, for a draw with that goal.
            With `whole_pool` the target covers the labelled triples too. With `groups` it applies
            to each of that many groups.

    Returns:
        The forecast.

    Examples:
        >>> pacbound.plan(target=0.05, expected_error=0).labels
        59
    """
    given = {"pool_size": pool_size, "delta": delta, "rounds": rounds, "chance": chance}
    return plan_for(
        PlanOptions.of(given, target=target, labels=labels, expected_error=expected_error, **goal)
    )


def _walk_labels(wish: PlanOptions, target: float) -> int:
    """Return how many labels a walk is likely to need to certify nearly all of a list.

    The list is taken to have the same error rate throughout. A walk cannot know that in advance,
    and in simulations it took about four times as many labels as the best constant rate.
    """
    size, error = wish.pool_size or 10**6, wish.expected_error
    rates = np.geomspace(1 / size, 1, 400)
    found = size * rates * error + special.ndtri(wish.chance) * np.sqrt(size * rates * error)
    limits = (
        found * weight_of_error(rates, bet).clip(max=1e12) + math.log(1 / wish.delta) / bet
        for bet in np.geomspace(0.1 / size, 1, 100)
    )
    passes = np.min(list(limits), axis=0) <= target * size * (1 - rates * error)
    rate = rates[np.flatnonzero(~passes[:-1]).max(initial=-1) + 1]
    return min(size - 1, 4 * (_PILOT + math.ceil(size * rate)))


def _for_one_group(wish: PlanOptions) -> PlanOptions:
    """Return the options for a single group, which gets an equal part of the pool and of δ."""
    size = wish.pool_size and max(2, wish.pool_size // wish.groups)
    return PlanOptions.of(wish, pool_size=size, delta=wish.delta / wish.groups)


def plan_for(wish: PlanOptions) -> Plan:
    """Return the plan for these options, or raise an error unless they set exactly one goal."""
    aims = wish.target, wish.require, wish.precision and float(1 - Fraction(repr(wish.precision)))
    if sum(aim is not None for aim in (*aims, wish.labels)) != 1:
        raise InputError(
            f"give either {option('target')} or {option('labels')}, or else {option('require')} "
            f"or {option('precision')}"
        )
    if wish.is_open_ended:
        refuse_unused(
            wish,
            dict.fromkeys(
                ("rounds", "groups"),
                "a precision or a requirement plans its own batches, for the whole pool",
            ),
        )
    if not wish.pool_size:
        refuse_unused(wish, {"whole_pool": f"no {option('pool_size')} is given"})
    one, stated = _for_one_group(wish), wish.model_dump(include={*_STATED})
    if wish.labels:
        errors, limit = _likely_limit(one, max(1, wish.labels // wish.groups))
        return Plan(wish.labels, errors, limit, **stated)
    target = next(filter(None, aims))
    if (needed := _labels_needed(one, target)) is None:
        return Plan(None, None, target, **stated)
    if wish.precision:
        return Plan(_walk_labels(wish, target), None, target, **stated)
    allowed = last_true(lambda errors: _certifies(one, target, errors, needed), 0, needed)
    return Plan(needed * wish.groups, allowed, target, **stated)
