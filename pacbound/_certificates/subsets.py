"""Holdout limits inside subsets that the triples and the frozen model define."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .holdout import most_unseen_errors, share_above
from .planning import plan

Mask = NDArray[np.bool_]
# The confident subsets that are tried, as shares of the pool. They share δ.
KEPT_SHARES = (1, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05)


@dataclass(frozen=True)
class Part:
    """At most `unseen_errors` of this subset's unseen triples are wrong."""

    name: str
    checked: int
    errors: int
    unseen: int
    unseen_errors: int
    unseen_limit: float

    @classmethod
    def of(cls, name: str, checked: int, errors: int, unseen: int, level: float) -> "Part":
        counts = int(errors), int(checked), int(unseen)
        most = most_unseen_errors(*counts, level)
        return cls(name, counts[1], counts[0], counts[2], most, share_above(most, counts[2]))


@dataclass(frozen=True, eq=False)
class Checks:
    """One entry per checked or unseen triple. `wrong` is False where it is unseen."""

    is_checked: Mask
    wrong: Mask

    def part(self, name: str, inside: Mask, level: float) -> Part:
        checked = int((inside & self.is_checked).sum())
        errors = int((inside & self.wrong).sum())
        return Part.of(name, checked, errors, int(inside.sum()) - checked, level)

    def by_group(self, names: Sequence[str], groups: NDArray[np.int64], level: float) -> list[Part]:
        """The groups with unseen triples share `level`."""
        checked, errors, unseen = (
            np.bincount(groups[rows], minlength=len(names))
            for rows in (self.is_checked, self.wrong, ~self.is_checked)
        )
        # δ is shared among all the pool's groups, whose number no draw can change.
        share = level / max(1, int(np.count_nonzero(checked + unseen)))
        parts = [
            Part.of(names[i], checked[i], errors[i], unseen[i], share)
            for i in np.flatnonzero(unseen).tolist()
        ]
        return sorted(parts, key=lambda part: -part.unseen_errors)


@dataclass(frozen=True)
class Breakdown:
    """Limits that all hold together with the certificate's confidence, as a second statement."""

    accepted: Part | None
    rejected: Part | None
    relations: tuple[Part, ...]


def break_down(
    checks: Checks,
    margins: NDArray[np.float64] | None,
    relations: tuple[Sequence[str], NDArray[np.int64]],
    level: float,
) -> Breakdown:
    """Without margins every triple is accepted, and only the relations differ."""
    if margins is None:
        return Breakdown(None, None, tuple(checks.by_group(*relations, level)))
    return Breakdown(
        checks.part("accepted", margins > 0, level / 3),
        checks.part("rejected", margins < 0, level / 3),
        tuple(checks.by_group(*relations, level / 3)),
    )


@dataclass(frozen=True)
class ConfidentSubset:
    """The triples whose confidence is at least `cutoff`, or None if no subset is certified.

    Then `more_labels` forecasts how many more labels would certify one, if any number would.
    """

    max_error: float
    part: Part | None
    cutoff: float | None
    more_labels: int | None


def _more_labels(part: Part, checks: Checks, max_error: float, level: float) -> float:
    guess = (part.errors + 0.5) / (part.checked + 1) if part.errors else 0.0
    size = part.checked + part.unseen
    needed = plan(max_error, guess, size, level).labels if part.unseen else None
    if needed is None:
        return math.inf
    return math.ceil(max(1, needed - part.checked) * len(checks.is_checked) / size)


def largest_confident_subset(
    checks: Checks, confidence: NDArray[np.float64], max_error: float, level: float
) -> ConfidentSubset:
    """The cutoffs are quantiles of the confidence over the pool, which no label affects."""
    ranked = np.sort(confidence[~np.isnan(confidence)])[::-1].clip(-1e308, 1e308)
    places = [math.ceil(share * len(ranked)) - 1 for share in KEPT_SHARES]
    cutoffs = np.unique(ranked[places]).tolist() if len(ranked) else []
    share = level / max(1, len(cutoffs))
    parts = [checks.part("confident", confidence >= cutoff, share) for cutoff in cutoffs]
    for cutoff, part in zip(cutoffs, parts, strict=True):
        if part.unseen and part.unseen_errors / part.unseen <= max_error:
            return ConfidentSubset(max_error, part, cutoff, None)
    more = min((_more_labels(part, checks, max_error, share) for part in parts), default=math.inf)
    return ConfidentSubset(max_error, None, None, int(more) if more < math.inf else None)
