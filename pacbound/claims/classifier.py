"""The claim on a classifier's unseen error, and measurements that come with no guarantee."""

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
    """A classifier's answers, with one entry per triple of the pool.

    A margin above 0 accepts the triple, and a margin of 0 or NaN leaves it undecided.
    `is_confident` marks the confident subset, if one was asked for and found.
    """

    margins: Scores
    scores: Scores | None
    accepts_all: bool = False
    lower_is_better: bool = False
    is_confident: Mask | None = None

    @property
    def confidence(self) -> Scores:
        """The value by which triples are chosen for a confident subset. Higher is more confident.

        It is the absolute margin. If every triple is accepted and there are scores, it is the
        score, negated if lower is better.
        """
        if not self.accepts_all or self.scores is None:
            return np.abs(self.margins)
        return -self.scores if self.lower_is_better else self.scores

    def stated_cutoff(self, cutoff: float) -> float:
        """Convert a cutoff on `confidence` to the scale of the user's own scores."""
        is_negated = self.accepts_all and self.scores is not None and self.lower_is_better
        return -cutoff if is_negated else cutoff


@dataclass(frozen=True)
class Observed:
    """Measurements of a classifier, which come with no guarantee.

    Attributes:
        checked_error: The share of checked triples that are wrong.
        unseen_error: The share of unseen triples that are wrong, or None if they have no labels.
        unsettled: How many checked triples have a label that is unsure, blank or missing. They
            count as errors.
        settled_limit: The holdout limit if the model turned out to be right on all of those.
        commoner_label: The label that most checked triples have.
        commoner_checked_error: The error of always predicting that label, on the checked triples.
        commoner_unseen_error: The same on the unseen triples, if they have labels.
        beats_commoner: Whether the model does better than always predicting that label, by a sign
            test at the 5% level.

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
    """The claims and measurements that a method produces for a finished classifier.

    Attributes:
        covers: The classifier that the claims are about, in words.
        error: The claim on its unseen error.
        more: Further claims that are specific to the method.
        margins: The network's margins without noise, if `predictions` are drawn with noise.
        rows: Pairs of name and text for the report, which say what the limit is made of.
        remark: Text to follow the checked error, if that is not simply the covered classifier's.
        is_frozen: Whether the answers were fixed without the checked labels, so that any further
            claim on them can be made.
        is_uniform: Whether the checked triples are a uniform draw, and so estimate the error.
        accepted: The rows of the facts to add, if `error` is a claim on those facts alone.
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
    """Return whether the classifier is wrong, for each row of the pool.

    A tie, a NaN margin, and a triple without a true or false label all count as errors.
    """
    with np.errstate(invalid="ignore"):
        is_right: Mask = margins * log.signs > 0
    return ~is_right


def _error_clause(claim: Claim, accepts_all: bool) -> str:
    """Return the words that state a claim's limit on the unseen error."""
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
    """Return the quantity for a claim on the unseen error.

    `checked_errors` says for each checked triple whether it is wrong, or the probability of that.
    """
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
    """Return whether a model errs significantly less than its rival, by a one-sided sign test."""
    wins, losses = int((rival_wrong & ~wrong).sum()), int((wrong & ~rival_wrong).sum())
    return wins > 0 and bool(special.bdtr(losses, wins + losses, 0.5) < _NOT_BY_CHANCE)


def observe(log: Log, checked_errors: Mask | Scores, unseen_errors: Mask | Scores) -> Observed:
    """Return the measured errors, and compare them with always predicting the commoner label.

    The arrays have an entry for each checked or each unseen triple: whether it is wrong, or the
    probability of that.
    """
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
    """Return the finding for a frozen model, with the holdout limit on its unseen error."""
    errors = errors_of(log, predictions.margins)
    checked_errors = errors[log.split.checked]
    error = claim_of(log, unseen_error(log, checked_errors, predictions.accepts_all), HOLDOUT)
    observed = observe(log, checked_errors, errors[log.split.unseen])
    return Finding(covers, error, observed, predictions, is_frozen=True)


@dataclass(frozen=True)
class Sizes:
    """How many triples each part of the pool holds.

    Attributes:
        support: Those from which the model was learnt; in an audit, those that fit the threshold.
        checked: Those whose errors give the limit.
        unseen: Those that the limit is about.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> pacbound.audit(pool, labels=[True] * 200 + [None] * 800, all_accepted=True).sizes
        Sizes(support=0, checked=200, unseen=800)
    """

    support: int
    checked: int
    unseen: int
