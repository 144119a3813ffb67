"""The claim on a classifier's unseen error, and what its checked triples show without one."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from ..core.graph import Ids, Mask, Scores
from ..core.numbers import limit_text
from .claim import Claim, Quantity, Wording, claim_of
from .estimators import HOLDOUT
from .log import Log

_NOT_BY_CHANCE = 0.05


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry per triple of the pool. A margin above 0 accepts, and 0 or NaN is undecided.

    `is_confident` marks the confident subset, if one was asked for and found.
    """

    margins: Scores
    scores: Scores | None
    accepts_all: bool = False
    lower_is_better: bool = False
    is_confident: Mask | None = None

    @property
    def confidence(self) -> Scores:
        """By which confident subsets are cut: the margin's size, or in a list the score itself."""
        if not self.accepts_all or self.scores is None:
            return np.abs(self.margins)
        return -self.scores if self.lower_is_better else self.scores

    def stated_cutoff(self, cutoff: float) -> float:
        """From a level of `confidence` to the user's own scale."""
        is_negated = self.accepts_all and self.scores is not None and self.lower_is_better
        return -cutoff if is_negated else cutoff


@dataclass(frozen=True)
class Observed:
    """Measurements, which guarantee nothing.

    Attributes:
        checked_error: The share of checked triples that are wrong.
        unseen_error: The same of the unseen ones, or None where they have no labels.
        unsettled: Checked triples that are unsure, blank or missing. They count as errors.
        settled_limit: The holdout limit if those all turned out right.
        commoner_label: The answer that most checked triples have.
        commoner_checked_error: The error of always giving it, on the checked triples.
        commoner_unseen_error: The same on the unseen ones, where they have labels.
        beats_commoner: The model does better than that, by a sign test at 5%.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> labels = [True] * 190 + [False] * 10 + [None] * 800
        >>> pacbound.audit(pool, labels=labels, all_accepted=True).observed.checked_error
        0.05
    """

    checked_error: float
    unseen_error: float | None
    unsettled: int
    settled_limit: float | None
    commoner_label: bool
    commoner_checked_error: float
    commoner_unseen_error: float | None
    beats_commoner: bool


@dataclass(frozen=True, eq=False)
class Finding:
    """What a method finds of a finished classifier.

    Attributes:
        covers: The classifier, in words.
        error: The claim on its unseen error.
        more: Further claims of the method's own.
        margins: The network's own, where `predictions` are drawn with noise.
        rows: Of name and text, on what the limit is made of.
        remark: Whose error on the checked triples is reported, if not the covered classifier's.
        is_frozen: Its answers owe nothing to the checked labels, so any claim on them can be made.
        is_uniform: The checked triples are a uniform draw, and so estimate the error.
        accepted: The rows of the facts to add, where `error` is the claim on just those.
        remarks: Sentences to show after the statement.
    """

    covers: str
    error: Claim
    observed: Observed
    predictions: Predictions
    more: tuple[Claim, ...] = ()
    margins: Scores | None = None
    rows: tuple[tuple[str, str], ...] = ()
    remark: str = ""
    is_frozen: bool = False
    is_uniform: bool = True
    accepted: Ids | None = None
    remarks: tuple[str, ...] = ()


def errors_of(log: Log, margins: Scores) -> Mask:
    """For each row of the pool. A tie, a NaN, and a triple without a label count as errors."""
    with np.errstate(invalid="ignore"):
        is_right: Mask = margins * log.signs > 0
    return ~is_right


def _error_clause(claim: Claim, accepts_all: bool) -> str:
    assert claim.high is not None
    limit, count, unseen = limit_text(claim.high), claim.most, claim.unseen
    if not unseen:
        fault = "false" if accepts_all else "classified wrongly"
        return f"at most {limit} of further triples from the same source are {fault}"
    if count is None:
        return (
            f"the randomised predictor's expected error on the {unseen:,} unseen triples "
            f"is at most {limit}"
        )
    if accepts_all:
        return f"at most {count:,} of the remaining {unseen:,} are false ({limit})"
    return f"at most {count:,} of the {unseen:,} unseen triples ({limit}) are classified wrongly"


def unseen_error(log: Log, checked_errors: Mask | Scores, accepts_all: bool = False) -> Quantity:
    """From whether each checked triple is wrong, or the chance of that."""
    unseen = len(log.split.unseen) or None
    return Quantity(
        "error",
        "Unseen error",
        "the unseen triples" if unseen else "further triples from the same source",
        checked_errors,
        unseen,
        wording=Wording(clause=partial(_error_clause, accepts_all=accepts_all)),
    )


def _beats(wrong: Mask, rival_wrong: Mask) -> bool:
    """A sign test on the triples where the two differ."""
    wins, losses = int((rival_wrong & ~wrong).sum()), int((wrong & ~rival_wrong).sum())
    return wins > 0 and bool(special.bdtr(losses, wins + losses, 0.5) < _NOT_BY_CHANCE)


def observe(log: Log, checked_errors: Mask | Scores, unseen_errors: Mask | Scores) -> Observed:
    """Each array has an entry per row of its part: whether it is wrong, or the chance of that."""
    checked_signs, unseen_signs = log.signs[log.split.checked], log.signs[log.split.unseen]
    is_wrong, unsettled = checked_errors >= 0.5, int((checked_signs == 0).sum())
    commoner = 1 if checked_signs.sum() >= 0 else -1
    commoner_wrong = checked_signs != commoner

    settled_limit = None
    if unsettled:
        settled = unseen_error(log, is_wrong & (checked_signs != 0))
        settled_limit = claim_of(log, settled, HOLDOUT).high
    return Observed(
        checked_error=float(checked_errors.mean()),
        unseen_error=log.true_mean(unseen_errors),
        unsettled=unsettled,
        settled_limit=settled_limit,
        commoner_label=commoner > 0,
        commoner_checked_error=float(commoner_wrong.mean()),
        commoner_unseen_error=log.true_mean(unseen_signs != commoner),
        beats_commoner=_beats(is_wrong, commoner_wrong),
    )


def holdout_finding(log: Log, predictions: Predictions, covers: str) -> Finding:
    """A frozen model's errors on the checked triples limit those on the unseen ones."""
    errors = errors_of(log, predictions.margins)
    checked_errors = errors[log.split.checked]
    error = claim_of(log, unseen_error(log, checked_errors, predictions.accepts_all), HOLDOUT)
    observed = observe(log, checked_errors, errors[log.split.unseen])
    return Finding(covers, error, observed, predictions, is_frozen=True)
