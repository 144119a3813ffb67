"""The estimators that any frozen model may use, and the holdout limit from bare counts."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..core import limits
from ..core.records import Count, Delta, Record
from ..core.version import VERSION
from ..stats.betting import mean_at_least, misses_at_most
from ..stats.boundary import Rounds
from ..stats.holdout import holdout_limit, most_unseen_errors, share_above
from ..stats.sequential import deciding_moment, most_wrong
from .claim import CITED, FROZEN_MODEL, IN_COQ, TESTED, Estimator, Guarantee, Limits, Quantity
from .derivation import Derivation, Differing, Stratum, Subset, at_most
from .log import INDEPENDENT_DRAW, RIGHT_LABELS, UNIFORM_DRAW, Assumption

_FROZEN_FIRST = "The first model and its threshold were fixed without the checked triples' labels."


def _stratum(name: str, marked: int, quantity: Quantity, level: float) -> Stratum:
    """Return the holdout limit on a quantity's unseen triples, given `marked` checked triples."""
    checked, unseen = len(quantity.values), quantity.unseen or 0
    most = most_unseen_errors(marked, checked, unseen, level) if unseen else 0
    return Stratum(name, checked, marked, unseen, level, most)


def _most_errors(quantity: Quantity, level: float) -> Limits:
    """Return the holdout upper limit on the unseen errors, from values of 0 and 1."""
    errors, name = int(quantity.values.sum()), quantity.name
    high, most = holdout_limit(errors, len(quantity.values), quantity.unseen, level)
    limits = Limits(None, high, most, {"checked_errors": errors})
    if most is None:
        return limits
    return replace(
        limits, derivations=(at_most(name, _stratum(name, errors, quantity, level), most),)
    )


def _share_of_hits(quantity: Quantity, level: float) -> Limits:
    """Return lower and upper limits on the share of unseen triples with the value 1.

    Each is a holdout limit at half the level: the lower on the misses, and the upper on the hits.
    An unsure triple counts as a miss for the first and as a hit for the second.
    """
    name, checked, unseen = quantity.name, len(quantity.values), quantity.unseen
    misses = checked - int(quantity.values.sum())
    hits = int(quantity.values.sum() + quantity.is_unsure.sum())
    low = float(np.nextafter(1 - holdout_limit(misses, checked, unseen, level / 2)[0], 0))
    limits = Limits(low, holdout_limit(hits, checked, unseen, level / 2)[0])
    if not unseen:
        return limits
    wrong = _stratum(f"{name}, wrong", misses, quantity, level / 2)
    right = _stratum(f"{name}, right", hits, quantity, level / 2)
    derivations = (
        Derivation(name, wrong, (f"{{low}} <= 1 - wrong / {unseen}",)),
        Derivation(name, right, (f"right / {unseen} <= {{high}}",), "right"),
    )
    return replace(limits, derivations=derivations)


def _fewest_hits(quantity: Quantity, level: float) -> Limits:
    """Return the binomial lower limit on the share of hits, from values of 0 and 1."""
    values = quantity.values
    return Limits(low=1 - misses_at_most(int((values == 0).sum()), len(values), level))


def _lowest_mean(quantity: Quantity, level: float) -> Limits:
    """Return the betting lower limit on the mean of values from 0 to 1."""
    return Limits(low=mean_at_least(quantity.values, level) if len(quantity.values) else 0.0)


def _mean_change(quantity: Quantity, level: float) -> Limits:
    """Return betting limits on the mean of values from −1 to 1, at half the level on each side."""
    changes = quantity.values
    return Limits(
        2 * mean_at_least((1 + changes) / 2, level / 2) - 1,
        1 - 2 * mean_at_least((1 - changes) / 2, level / 2),
    )


def _counted_change(quantity: Quantity, level: float) -> Limits:
    """Return holdout limits on the whole set's mean of values −1 and 1, at half the level each.

    An unsure row has the value 0. It counts as −1 for the lower limit, and as 1 for the upper one.
    """
    size = len(quantity.values) + (quantity.unseen or 0)

    def most_with(sign: int, counted: str) -> tuple[int, Derivation]:
        """Return an upper limit on how far the triples with this sign outnumber the others."""
        may_be = int((quantity.values != -sign).sum())
        stratum = _stratum(counted, may_be, quantity, level / 2)
        lead = 2 * (may_be + stratum.most) - size
        inequality = f"2 * ({may_be} + {counted}) - {size} <= {lead}"
        return lead, Derivation(quantity.name, stratum, (inequality,), counted)

    (below, lower), (above, upper) = most_with(-1, "second_wrong"), most_with(1, "first_wrong")
    whole = size + quantity.zeros
    return Limits(-below / whole, above / whole, derivations=(lower, upper))


# For values of 0 and 1, these limit the mean over the set's unseen triples: the first from above,
# and the second from both sides. Without a finite pool they are Clopper-Pearson limits.
HOLDOUT = Estimator("holdout", _most_errors, CITED, counts_errors=True)
HOLDOUT_RANGE = Estimator("holdout", _share_of_hits, CITED, counts_errors=True)
# For values of −1 and 1, this limits the mean over the whole set from both sides.
HOLDOUT_CHANGE = Estimator("holdout", _counted_change, IN_COQ, counts_errors=True)
# These limit the mean over the whole set, whose size need not be known. In order: a lower limit for
# values of 0 and 1, a lower limit for values from 0 to 1, and both limits for values from −1 to 1.
BINOMIAL = Estimator("binomial", _fewest_hits, TESTED)
BETTING = Estimator("betting", _lowest_mean, IN_COQ)
BETTING_CHANGE = Estimator("betting", _mean_change, IN_COQ)


def _at_any_time(quantity: Quantity, level: float) -> Limits:
    """Return the sequential limit on the unseen errors, which holds whenever labelling stops.

    The values must be in the order in which the triples were drawn.
    """
    is_wrong, unseen = quantity.values, quantity.unseen or 0
    size, errors = len(is_wrong) + unseen, int(is_wrong.sum())

    def sure_errors(labels: int) -> int:
        return int(is_wrong[:labels].sum() - quantity.is_unsure[:labels].sum())

    in_all = most_wrong(is_wrong, size, level)
    most = less_known(in_all, sure_errors(len(is_wrong)), unseen)
    # The limit on the whole set may have been reached at an earlier label. Each error that was
    # found since then lowers the limit on the unseen triples by one.
    if most < unseen:
        labels_then, limit_then = deciding_moment(is_wrong, size, in_all + 1), in_all
    else:  # the limit is the trivial one, which held before any label
        labels_then, limit_then = 0, size
    errors_then, sure = int(is_wrong[:labels_then].sum()), sure_errors(labels_then)
    stratum = Stratum(
        quantity.name,
        checked=labels_then,
        errors=errors_then,
        size=size - labels_then,
        level=level,
        most=limit_then - errors_then,
        method="AtWill",
        sure=sure,
    )
    rest = Subset(unseen, sure_errors(len(is_wrong)) - sure, stratum)
    # Coq's checker can show that all larger counts are ruled out too only at levels up to ½.
    derivations = (at_most(quantity.name, rest, most),) if level <= 0.5 else ()
    return Limits(None, share_above(most, unseen), most, {"checked_errors": errors}, derivations)


def less_known(most: int, known: int, unseen: int) -> int:
    """Return a limit on the unseen errors, from a limit `most` that also covers `known` errors.

    If the known errors exceed that limit, it has failed, so return the trivial limit `unseen`.
    """
    return min(most - known, unseen) if known <= most else unseen


SEQUENTIAL = Estimator("sequential", _at_any_time, TESTED, spans_batches=True)


def in_rounds(batch: int, rounds: int) -> Estimator:
    """Return the holdout estimator for a draw that stops after one of its planned batches."""

    def limits(quantity: Quantity, level: float) -> Limits:
        """Return the limit on unseen errors that holds after any of the planned batches."""
        errors, checked, unseen = (
            int(quantity.values.sum()),
            len(quantity.values),
            quantity.unseen or 0,
        )
        most = Rounds(checked + unseen, batch, rounds, level).most_unseen_errors(
            errors, checked // batch
        )
        evenly = _most_errors(quantity, level / rounds)
        if most == evenly.most:
            return evenly
        return Limits(None, share_above(most, unseen), most, evenly.details)

    return Estimator("holdout", limits, TESTED, spans_batches=True)


def carried_over(disagreements: int, undecided: int | None = None) -> Estimator:
    """Return an estimator that limits a second model's errors through those of a first model.

    The second model can be wrong only where the first is wrong, or where the two disagree. Its ties
    count as disagreements.

    If `undecided` gives the number of those ties, there is also a lower limit: the second model is
    wrong on each tie, and on each other disagreement on which the first model is right.
    """

    def limits(first_errors: Quantity, level: float) -> Limits:
        """Return the first model's limit plus the disagreements, and any lower limit."""
        first, unseen = HOLDOUT.limits(first_errors, level), first_errors.unseen
        assert first.most is not None and unseen
        most, low = min(unseen, first.most + disagreements), None
        details = {**first.details, "first_errors": first.most, "disagreements": disagreements}
        (known,) = first.derivations
        found = at_most(
            known.paid_by, Differing(disagreements, undecided or 0, known.triples), most
        )
        if undecided is not None:
            fewest = max(undecided, disagreements - first.most)
            details |= {"ties": undecided, "fewest": fewest}
            low = float(np.nextafter(fewest / unseen, 0))
            from_below = f"{fewest} <= wrong", f"{{low}} <= wrong / {unseen}"
            found = replace(found, inequalities=(*from_below, *found.inequalities))
        return Limits(low, share_above(most, unseen), most, details, (found,))

    return replace(HOLDOUT, name="carry-over", limits=limits, fixed=_FROZEN_FIRST)


PoolCount = Annotated[Count, Field(le=limits.POOL_SIZE)]


class _Counts(Record):
    """The validated arguments of `holdout_bound`."""

    errors: PoolCount
    checked: Annotated[Count, Field(le=limits.ROWS)]
    unseen: PoolCount | None
    delta: Delta

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise an error if there are more errors than checked triples."""
        if self.errors > self.checked:
            raise ValueError(f"errors cannot exceed checked, got {self.errors} of {self.checked}")
        return self


@dataclass(frozen=True, kw_only=True)
class HoldoutBound(Guarantee):
    """A holdout limit on the errors among the unseen triples.

    With probability at least 1 − delta, at most `unseen_errors` of them are wrong.

    Attributes:
        unseen_limit: The limit as a share, rounded up.
        unseen_errors: The limit as a count, or None without a pool.
        errors: How many checked triples were wrong.
        checked: How many triples were checked.
        unseen: How many triples were not checked, or None without a pool.
        delta: The chance that the limit fails.
        vacuous: Whether the limit is the trivial one, 1.
        proof: "proved in Coq" in a pool, and "cited" without one.
        version: The version of pacbound that computed the limit.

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
    version: str = VERSION


def holdout_bound(
    errors: int, checked: int, unseen: int | None = None, delta: float = 0.05
) -> HoldoutBound:
    """Return a limit on the unseen error, from the errors among uniformly drawn, checked triples.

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
    limit, most = holdout_limit(counts.errors, counts.checked, counts.unseen, counts.delta)
    draw = INDEPENDENT_DRAW if unseen is None else UNIFORM_DRAW
    return HoldoutBound(
        unseen_limit=limit,
        unseen_errors=most,
        vacuous=limit >= 1,
        proof=CITED if unseen is None else IN_COQ,
        _grounds=(Assumption(draw), Assumption(FROZEN_MODEL), RIGHT_LABELS),
        **counts.model_dump(),
    )
