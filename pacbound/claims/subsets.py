"""Claims on a frozen classifier's errors in subsets: by answer, by relation or by confidence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.graph import FALSE, TRUE, UNLABELLED, Ids, Mask, Scores
from ..core.numbers import limit_text
from ..stats.groups import merged_for_uniform_draw
from ..stats.holdout import share_above
from .claim import Claim, Family, Quantity, Wording, claim_of, implied_by
from .classifier import Finding, Predictions, errors_of
from .derivation import Subset, Union, Unmarked, at_most, sources_of
from .estimators import HOLDOUT, less_known
from .log import Log, unmet
from .reasons import Code, Reason

# The confident subsets that are tried, as shares of the pool. They share δ.
KEPT_SHARES = (1, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05)
_LARGEST = 1e308  # a cutoff is stored as JSON, which has no infinity
# The claims on the triples with one answer: each one's title, and the sign of their margins.
ANSWERS = {"wrongly_accepted": ("Accepted, but false", 1), "missed": ("Rejected, but true", -1)}
BREAKDOWN = Family(
    "Where the errors may be",
    "Each row counts within one part of the pool. Relations that are too small for a limit of "
    "their own are merged by size.",
    first_rows=7,
)
_CUTOFFS = Family(
    "Trusting only the surest answers",
    "Each row keeps the triples whose score lies at least so far from the threshold, accepted and "
    "rejected ones together. If every triple is accepted, it keeps those whose score is at least "
    "so good. You may pick any row after seeing them all.",
    first_rows=0,
)


@dataclass(frozen=True, eq=False)
class Checks:
    """A classifier's errors on a log, from which claims on subsets are made.

    Each mask has an entry for each of the log's `covered` rows.
    """

    log: Log
    is_wrong: Mask

    @classmethod
    def of(cls, log: Log, predictions: Predictions) -> "Checks":
        """Return the checks made of the predictions' errors on the log's covered rows."""
        return cls(log, errors_of(log, predictions.margins)[log.covered])

    def among(self, rows: Mask | Ids, name: str, title: str, family: Family, share: float) -> Claim:
        """Return the holdout claim on the errors among the unseen triples of these rows."""
        is_checked = self.log.is_checked[rows]
        errors, unseen = self.is_wrong[rows][is_checked], self.is_wrong[rows][~is_checked]
        quantity = Quantity(
            name,
            title,
            "its unseen triples",
            errors,
            len(unseen),
            truth=self.log.true_mean(unseen),
            wording=Wording(family=family),
        )
        return claim_of(self.log, quantity, HOLDOUT, share)

    def by_answer(self, name: str, predictions: Predictions, share: float) -> Claim:
        """Return "wrongly_accepted", the claim on accepted triples, or "missed", on the rest."""
        title, sign = ANSWERS[name]
        is_inside = sign * predictions.margins[self.log.covered] > 0
        return self.among(is_inside, name, title, BREAKDOWN, share)

    def in_relations(self, rows: Mask | Ids, title: str, share: float) -> Claim:
        """Return the error claim on these rows, as the relation breakdown's row called `title`."""
        return self.among(rows, f"relation:{title}", title, BREAKDOWN, share)

    def from_cutoff(self, confidence: Scores, cutoff: float, title: str, share: float) -> Claim:
        """Return the claim on the triples whose confidence is at least `cutoff`."""
        is_inside = confidence[self.log.covered] >= cutoff
        return self.among(is_inside, f"cutoff:{title}", title, _CUTOFFS, share)


def merged_names(
    names: Sequence[str], merged: Sequence[Sequence[int]], kind: str, before: int = 0
) -> list[str]:
    """Return a name for each merged group.

    A group with one member keeps that member's name. Any other is named by its members' ranks in
    size, counted from the largest, as in "(relations 5 to 9 by size)".
    """
    found = []
    for members in merged:
        span = f"{kind} {before + 1:,} to {before + len(members):,} by size"
        found.append(names[members[0]] if len(members) == 1 else f"({span})")
        before += len(members)
    return found


def _by_relation(checks: Checks, share: float) -> list[Claim]:
    """Return a claim for each relation with unseen triples, the highest limit on the count first.

    Small relations are merged, and share one claim.
    """
    log = checks.log
    relations = log.pool.triples[log.covered, 1]
    order = np.argsort(relations, kind="stable")
    present, starts, sizes = np.unique(relations[order], return_index=True, return_counts=True)
    rows, names = np.split(order, starts[1:]), [log.pool.relations[x] for x in present.tolist()]
    labels = len(log.split.checked) if log.design.merges_for is None else log.design.merges_for
    merged = merged_for_uniform_draw(sizes, labels) if labels else [[x] for x in range(len(names))]
    claims = []
    for name, members in zip(merged_names(names, merged, "relations"), merged, strict=True):
        own = np.concatenate([rows[member] for member in members])
        # δ is shared among all the groups, whose number no label can change.
        claim = checks.in_relations(own, name, share / len(merged))
        if len(members) > 1:
            claim = replace(
                claim, details={**claim.details, "members": [names[x] for x in members]}
            )
        if claim.unseen:
            claims.append(claim)
    return sorted(claims, key=lambda claim: -(claim.most or 0))


def break_down(log: Log, predictions: Predictions, checks: Checks | None = None) -> list[Claim]:
    """Return limits on the accepted triples, the rejected ones and the relations, at δ/3 each.

    If every triple is accepted, the relations get all of δ.
    """
    checks = checks or Checks.of(log, predictions)
    if predictions.accepts_all:
        return _by_relation(checks, 1)
    by_answer = [checks.by_answer(name, predictions, 1 / 3) for name in ANSWERS]
    return [*by_answer, *_by_relation(checks, 1 / 3)]


def _cutoffs(confidence: Scores) -> list[float]:
    """Return the cutoffs to try, lowest first: quantiles of the confidence, which use no label."""
    known = confidence[~np.isnan(confidence)].clip(-_LARGEST, _LARGEST)
    descending = np.sort(known)[::-1]
    if not len(descending):
        return []
    places = [math.ceil(share * len(descending)) - 1 for share in KEPT_SHARES]
    return sorted(set(descending[places].tolist()))


def by_cutoff(
    log: Log, predictions: Predictions, confidence: Scores
) -> Iterator[tuple[float, Claim]]:
    """Yield the cutoff and claim of each confident subset that has unseen triples, largest first.

    The claims share δ, so they all hold at once.
    """
    checks, cutoffs = Checks.of(log, predictions), _cutoffs(confidence[log.covered])
    for cutoff in cutoffs:
        # The title keeps every digit, since scores may lie so close together that a rounded cutoff
        # would select other rows.
        title = repr(predictions.stated_cutoff(cutoff))
        claim = checks.from_cutoff(confidence, cutoff, title, 1 / len(cutoffs))
        if claim.unseen:
            yield cutoff, claim


def _largest_certified(
    log: Log, predictions: Predictions, confidence: Scores, max_error: float, name: str
) -> tuple[float, Claim] | None:
    """Return the lowest cutoff whose subset is certified, with its claim under this name."""
    tried = list(by_cutoff(log, predictions, confidence))
    steps = [x for _, claim in tried for x in claim.derivations]
    rivals = tuple(source for x in steps for source in sources_of(x.triples))
    for cutoff, claim in tried:
        assert claim.most is not None and claim.unseen
        if claim.most / claim.unseen <= max_error:
            # This subset was chosen from all that were tried, so it spends all their shares of δ.
            own = tuple(replace(x, paid_by=name, rivals=rivals) for x in claim.derivations)
            return cutoff, replace(claim, name=name, share=1.0, derivations=own, wording=Wording())
    return None


def with_confident_subset(log: Log, finding: Finding, max_error: float | None) -> Finding:
    """Return the finding with the largest confident subset that is certified at `max_error`.

    It gains the claim "confident" and a mask of the subset's rows, if there is such a subset.
    """
    predictions = finding.predictions
    if not max_error:
        return finding
    found = _largest_certified(log, predictions, predictions.confidence, max_error, "confident")
    if found is None:
        return finding
    cutoff, claim = found
    claim = replace(claim, details={**claim.details, "cutoff": predictions.stated_cutoff(cutoff)})
    predictions = replace(predictions, is_confident=predictions.confidence >= cutoff)
    return replace(finding, predictions=predictions, more=(*finding.more, claim))


def accepted_clause(claim: Claim) -> str:
    """Return the words that state a claim's limit on the false triples among the facts to add."""
    assert claim.high is not None
    count, limit = claim.details["count"], limit_text(claim.high)
    return f"at most {claim.most:,} of the {count:,} facts to add ({limit}) are false"


def with_known_false(log: Log) -> Ids:
    """Return the pool's labels, with FALSE for unlabelled rows that another draw found false."""
    labels, rows = log.pool.labels.astype(np.int64), np.array(log.known_false, np.int64)
    labels[rows[labels[rows] == UNLABELLED]] = FALSE
    return labels


def facts_to_add(
    log: Log, predictions: Predictions, source: Claim, max_error: float | None
) -> tuple[Ids, Claim]:
    """Return the rows of the facts to add, and a claim on how many of them are false.

    The facts to add are the triples that are labelled true, and the unlabelled ones that the model
    accepts. With `max_error`, only a certified confident subset of the latter is added.

    `source` is the tightest claim whose count includes the wrongly accepted triples. A limit on all
    answers says little about these facts by itself, since it is low whenever most candidates are
    rightly rejected.
    """
    is_trusted, most, share = predictions.margins > 0, source.most, 0.0
    steps = source.derivations
    if max_error:
        confidence = np.where(is_trusted, predictions.confidence, np.nan)
        found = _largest_certified(log, predictions, confidence, max_error, "accepted")
        is_trusted &= confidence >= found[0] if found else False
        most, steps = (found[1].most, found[1].derivations) if found else (0, ())
        # If every triple is accepted, this is the confident subset, whose claim has already spent
        # the share of δ.
        share = float(bool(found) and not predictions.accepts_all)
    labels = with_known_false(log)
    rows = np.flatnonzero((labels == TRUE) | ((labels == UNLABELLED) & is_trusted))
    rows = rows[~np.isin(rows, log.background)]
    unlabelled = int((labels[rows] == UNLABELLED).sum())
    if most is None and unlabelled:
        source = source.resting_on(unmet(Reason(Code.EXPECTED_ERROR_ONLY)))
    # Only this draw's own labels lower the limit. Another draw's may have been corrected since.
    left_out = int((is_trusted & (log.pool.labels == FALSE))[log.split.unseen].sum())
    most = unlabelled if most is None else less_known(most, left_out, unlabelled)
    true = Unmarked(len(rows) - unlabelled)
    derivations = [] if unlabelled else [at_most("accepted", true, 0)]
    for step in steps if unlabelled else ():
        facts = Union((true, Subset(unlabelled, left_out, step.triples)))
        derivations.append(replace(at_most(step.paid_by, facts, most), rivals=step.rivals))
    return rows, implied_by(
        source,
        "accepted",
        "Error among the facts to add",
        share_above(most, len(rows)),
        triples="the facts to add",
        most=most,
        checked=len(rows) - unlabelled,
        unseen=unlabelled,
        details={"count": len(rows)},
        derivations=tuple(derivations),
        share=share,
        wording=Wording(clause=accepted_clause),
    )
