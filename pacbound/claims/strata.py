"""Compute limits for a draw by groups or from a changed pool, as sums over its strata.

A stratum is a set of triples that was fixed without its labels: the first pool or an addition, and
within that a group. The limits on the strata's counts add up.

The labels may have led the user to delete triples or to replace the model. So each stratum is
limited as it was when it was drawn: with its deleted triples, and with the scores that the draw
recorded. The present model can be wrong only where the recorded one is, or where the two differ.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError, option
from ..core.graph import Ids, Mask, Scores
from ..stats.boundary import is_worth_computing
from ..stats.holdout import share_above
from .claim import TESTED, Claim, Estimator, Family, Limits, Quantity, Wording, claim_of
from .classifier import Predictions, errors_of, unseen_error
from .derivation import Derivation, Subset, Triples, Union, Unknown, at_most
from .draw import Draw, Intake
from .drawn import Drawn
from .estimators import HOLDOUT, SEQUENTIAL, in_rounds, less_known
from .further import FURTHER
from .kept_pool import DELETED
from .log import Log
from .subsets import ANSWERS, BREAKDOWN, Checks

_KEPT_MODEL = "The recorded scores and the threshold were made without the drawn labels."
_GROUPS = Family("Groups", "Each row limits the errors among a group's unseen triples.", 20, True)
_ACCURACIES = Family("Accuracy by group", "Each row is about all of a group's triples.", 20, True)


def estimator_of(draw: Draw, intake: Intake) -> Estimator:
    """Return the estimator for a frozen model's errors in the first pool or in an addition."""
    if intake.is_open_ended:
        return SEQUENTIAL
    batch, total = intake.sizes[0], sum(intake.sizes)
    is_planned = not total % batch and total <= batch * intake.rounds and not draw.by
    has_room = not intake.number or batch * intake.rounds < len(intake.order)
    if is_planned and has_room and draw.pools_evidence and is_worth_computing(batch, intake.rounds):
        return in_rounds(batch, intake.rounds)
    return HOLDOUT


@dataclass(frozen=True, eq=False)
class Strata(Checks):
    """A classifier's errors on a draw by groups or from a changed pool.

    The arrays below have a row for each triple that was ever in the pool.

    Attributes:
        kept: The margins of the model whose scores the draw recorded.
        margins: The margins of the present model.
    """

    drawn: Drawn
    kept: Scores
    margins: Scores
    accepts_all: bool

    @classmethod
    def of_draw(cls, log: Log, drawn: Drawn, now: Predictions, threshold: float | None) -> Self:
        """Return a classifier's errors on a draw, with its recorded and its present margins.

        Raise an error if the threshold needs recorded scores and the draw has none.
        """
        draw, margins = drawn.draw, drawn.spread(now.margins, np.nan)
        kept = margins if threshold is not None else np.ones(len(margins))
        if threshold is not None and (draw.changes or draw.is_uniform):
            if not draw.scores:
                raise InputError(
                    "the pool had no scores when it was first sampled, so its old labels cannot "
                    f"certify a threshold; pass {option('all_accepted', True)}, or draw afresh"
                )
            with np.errstate(over="ignore"):
                kept = (-1 if now.lower_is_better else 1) * (draw.kept_scores() - threshold)
        return cls(log, errors_of(log, now.margins), drawn, kept, margins, now.accepts_all)

    @cached_property
    def _signs(self) -> Ids:
        """Return each label's sign for all triples ever in the pool, with 0 for those not in it."""
        return self.drawn.spread(self.log.signs, 0)

    @cached_property
    def _is_present(self) -> Mask:
        """Return a mask of the triples that are in the pool now, among all that ever were."""
        return self.drawn.spread(~self.drawn.is_deleted, False)

    @cached_property
    def _is_drawn(self) -> Mask:
        return self.drawn.draw.is_drawn()

    @cached_property
    def _was_wrong(self) -> Mask:
        """Whether the recorded model counts as wrong on each triple."""
        with np.errstate(invalid="ignore"):
            return ~(self.kept * self._signs > 0)

    @cached_property
    def _differs(self) -> Mask:
        """Whether the present model's answer differs from the recorded model's, for each triple."""
        then, now = (np.sign(np.nan_to_num(x)) for x in (self.kept, self.margins))
        return np.not_equal(then, now)

    def _cells(self, inside: Mask, is_group: bool) -> Iterator[tuple[Intake, Ids, int, float]]:
        """Yield each stratum's intake, its rows in drawing order, sample size and share of δ.

        A group's limit uses all the group's labels. Any other set uses only the labels from the
        start of each order, which were drawn without regard to groups.
        """
        for intake in self.drawn.draw.intakes:
            order = intake.order[inside[intake.order]]
            if not is_group:
                yield intake, order, int(inside[intake.order[: intake.uniform]].sum()), intake.share
                continue
            strata = self.drawn.draw.strata[order]
            for stratum in (distinct := np.unique(strata)):
                own = order[strata == stratum]
                yield intake, own, int(self._is_drawn[own].sum()), intake.share / len(distinct)

    def _most(
        self, marks: Mask, inside: Mask, unseen: Mask, share: float, name: str
    ) -> tuple[int, Union | None]:
        """Return an upper limit on the marked triples among `unseen`, and the steps to it.

        The limit is a sum over the strata of the fixed set `inside`. An unseen triple counts as
        marked if it is outside that set, or if the model's answer on it has changed. The steps are
        None unless Coq has a theorem for each stratum.
        """
        most = int((unseen & (self._differs | ~inside)).sum())
        sets: list[Triples] = [Unknown(most)]
        has_theorem, cells = True, self._cells(inside, name.startswith("group"))
        for number, (intake, order, size, part) in enumerate(cells, 1):
            if not (present := int(unseen[order].sum())):
                continue
            sample, rest, title = order[:size], order[size:], f"{name}, stratum {number}"
            counted = Quantity(title, "", "", marks[sample], len(rest), self._signs[sample] == 0)
            log = replace(self.log, design=replace(self.log.design, price=intake.price()))
            estimator = estimator_of(self.drawn.draw, intake) if name == "error" else HOLDOUT
            claim = claim_of(log, counted, estimator, share * part)
            known = int((marks & (self._signs != 0))[rest].sum())
            most += less_known(claim.most or 0, known, present)
            alike = int((unseen & ~self._differs)[order].sum())
            sets += [Subset(alike, known, x.triples) for x in claim.derivations]
            has_theorem &= bool(claim.derivations)
        return min(most, int(unseen.sum())), Union(tuple(sets)) if has_theorem else None

    def _claim(self, quantity: Quantity, found: Limits, share: float) -> Claim:
        """Return a claim with limits that have already been computed."""
        name = "carry-over" if found.details.get("disagreements") else "holdout"
        estimator = Estimator(name, lambda *_: found, TESTED, _KEPT_MODEL, spans_batches=True)
        return claim_of(self.log, quantity, estimator, share)

    def _errors(self, quantity: Quantity, inside: Mask, present: Mask, share: float) -> Claim:
        """Return the claim on the errors among the unseen triples of a set.

        `inside` marks the set as it was fixed for the draw, and `present` marks it as it is at
        present.
        """
        unseen = present & self._is_present & ~self._is_drawn
        most, triples = self._most(self._was_wrong, inside, unseen, share, quantity.name)
        details = {
            "checked_errors": int(self._was_wrong[inside & self._is_drawn].sum()),
            "disagreements": int(self._differs[unseen].sum()),
        }
        derivations = (at_most(quantity.name, triples, most),) if triples else ()
        found = Limits(None, share_above(most, int(unseen.sum())), most, details, derivations)
        return self._claim(replace(quantity, unseen=int(unseen.sum())), found, share)

    def _in_set(
        self, name: str, title: str, family: Family, inside: Mask, now: Mask, share: float
    ) -> Claim:
        """Return the claim on the errors in a set, given its recorded and its present members."""
        errors = self.drawn.spread(self.is_wrong, False)[inside & self._is_drawn]
        quantity = Quantity(
            name, title, "its unseen triples", errors, wording=Wording(family=family)
        )
        return self._errors(quantity, inside, now, share)

    def error(self) -> Claim:
        """Return the claim on the errors among all unseen triples."""
        quantity = unseen_error(self.log, self.is_wrong[self.log.split.checked], self.accepts_all)
        everything = np.ones(len(self.kept), bool)
        return self._errors(quantity, everything, everything, 1.0)

    def by_answer(self, name: str, predictions: Predictions, share: float) -> Claim:
        """Return the claim on the errors among the accepted or the rejected triples, by `name`."""
        title, sign = ANSWERS[name]
        return self._in_set(
            name, title, BREAKDOWN, sign * self.kept > 0, sign * self.margins > 0, share
        )

    def in_relations(self, rows: Mask | Ids, title: str, share: float) -> Claim:
        """Return the claim on the errors among the unseen triples in these rows' relations.

        A deleted triple whose names are lost counts towards every relation, unless the recorded
        model was right on it.
        """
        pool, is_own = self.log.pool, np.zeros(len(self.log.pool), bool)
        is_own[rows] = True
        is_nameless = self.drawn.spread(np.take(pool.entities, pool.triples[:, 0]) == DELETED, True)
        inside = np.where(is_nameless, self._was_wrong, self.drawn.spread(is_own, False))
        return self._in_set(f"relation:{title}", title, BREAKDOWN, inside, inside, share)

    def in_group(self, name: str, share: float) -> Claim:
        """Return the claim on the errors among a group's unseen triples."""
        present = self.drawn.present_members(name)
        inside = self.drawn.draw.members(name)
        claim = self._in_set(f"group:{name}", name, _GROUPS, inside, present, share)
        if not claim.unseen:
            return claim
        unseen = present & self._is_present & ~self._is_drawn
        return replace(claim, measured=1 - self._likely_right(present, unseen) / claim.unseen)

    def _likely_right(self, inside: Mask, unseen: Mask) -> float:
        """Estimate how many of these unseen triples are right, from each stratum's own rate."""
        draw, total, is_wrong = self.drawn.draw, 0.0, self.drawn.spread(self.is_wrong, True)
        is_labelled = self._is_drawn & (self._is_present | (self._signs != 0))
        for intake in draw.intakes:
            for stratum in np.unique(draw.strata[intake.order]):
                rows = intake.order[draw.strata[intake.order] == stratum]
                sample = rows[(inside & is_labelled)[rows]]
                wrong = is_wrong[sample if len(sample) else is_labelled]
                total += int(unseen[rows].sum()) * (1 - float(wrong.mean()))
        return total

    def accuracy(self, group: str | None = None, share: float = 1.0) -> Claim:
        """Return the two-sided claim on the accuracy of all present triples, or of one group's."""
        name, title, family = "accuracy", "Precision" if self.accepts_all else "Accuracy", FURTHER
        inside = present = np.ones(len(self.kept), bool)
        if group is not None:
            name, title, family = f"group_accuracy:{group}", group, _ACCURACIES
            inside, present = self.drawn.draw.members(group), self.drawn.present_members(group)
        is_member, present = present, present & self._is_present
        labelled, unseen = present & self._is_drawn, present & ~self._is_drawn
        is_right: NDArray[Any] = self.drawn.spread(~self.is_wrong, False)[labelled]
        right, unsure = int(is_right.sum()), int((self._signs[labelled] == 0).sum())
        size, count = max(1, int(present.sum())), int(unseen.sum())
        most_wrong, lower = self._most(self._was_wrong, inside, unseen, share / 2, f"{name}, wrong")
        may_be_right = ~self._was_wrong | (self._signs == 0)
        most_right, upper = self._most(may_be_right, inside, unseen, share / 2, f"{name}, right")
        low = 0 - share_above(-(right + count - most_wrong), size)
        high = share_above(right + unsure + most_right, size)
        wording = Wording(is_higher_better=True, family=family)
        quantity = Quantity(
            name, title, "the checked and the unseen triples", is_right, count, wording=wording
        )
        estimate = (right + self._likely_right(is_member, unseen)) / size
        limits = Limits(low, high)
        if lower and upper:
            at_least = f"{{low}} <= ({right} + {count} - wrong) / {size}"
            up_to = f"({right + unsure} + right) / {size} <= {{high}}"
            steps = Derivation(name, lower, (at_least,)), Derivation(name, upper, (up_to,), "right")
            limits = replace(limits, derivations=steps)
        claim = self._claim(quantity, limits, share)
        return replace(claim, measured=float(np.clip(estimate, low, high)))

    def further_claims(self) -> list[Claim]:
        """Return the claims on the accuracy, and on each non-empty group's errors and accuracy."""
        groups = self.drawn.draw.grouping.group_names
        names = [x for x in groups if (self.drawn.present_members(x) & self._is_present).any()]
        share = 1 / max(1, len(groups))
        by_group = (make(x, share) for make in (self.in_group, self.accuracy) for x in names)
        return [self.accuracy(), *by_group]


def carried_over_claim(log: Log, drawn: Drawn, predictions: Predictions, threshold: float) -> Claim:
    """Return a limit on a model that may have learnt the labels, from the draw's recorded model."""
    claim = Strata.of_draw(log, drawn, predictions, threshold).error()
    return replace(claim, name="carried_over", title="Unseen error, carried over", measured=None)
