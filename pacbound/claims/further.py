"""Further claims on a frozen classifier. One that is listed here reaches every output and check."""

from collections.abc import Callable
from dataclasses import replace

from ..stats.holdout import share_above
from .claim import Claim, Family, Quantity, Wording, claim_of, implied_by
from .classifier import Predictions, errors_of
from .estimators import BINOMIAL, HOLDOUT_RANGE
from .log import Log

FURTHER = Family("Further limits", "Other measures, from the same labels.")
_HIGHER_IS_BETTER = Wording(is_higher_better=True, family=FURTHER)


def accuracy(log: Log, predictions: Predictions) -> Claim:
    checked, is_right = log.split.checked, ~errors_of(log, predictions.margins)
    quantity = Quantity(
        "accuracy",
        "Precision" if predictions.accepts_all else "Accuracy",
        "the unseen triples",
        values=is_right[checked],
        unseen=len(log.split.unseen) or None,
        is_unsure=log.signs[checked] == 0,
        truth=log.true_mean(is_right[log.split.unseen]),
        wording=_HIGHER_IS_BETTER,
    )
    return claim_of(log, quantity, HOLDOUT_RANGE)


def recall(log: Log, predictions: Predictions) -> Claim | None:
    """The checked true triples are a uniform draw from all true ones, however many those are."""
    signs, accepts = log.signs[log.split.checked], predictions.margins[log.split.checked] > 0
    # At the worst, an unsure triple is true just where it is not accepted.
    is_true = (signs > 0) | ((signs == 0) & ~accepts)
    if predictions.accepts_all or not is_true.any():
        return None
    triples = "the true ones among the checked and the unseen triples"
    truth = log.true_mean(predictions.margins[log.covered[log.signs[log.covered] > 0]] > 0)
    quantity = Quantity(
        "recall", "Recall", triples, accepts[is_true], truth=truth, wording=_HIGHER_IS_BETTER
    )
    return claim_of(log, quantity, BINOMIAL)


def pool_error(error: Claim, high: float) -> Claim:
    """A limit on the checked and the unseen triples together, which follows from `error`."""
    return implied_by(
        error,
        "pool_error",
        "Error on the checked and unseen triples",
        high,
        triples="the checked and the unseen triples",
        wording=Wording(family=FURTHER),
    )


def whole_pool(log: Log, error: Claim) -> Claim | None:
    """The errors that were found, and the most that the unseen triples can add."""
    if error.most is None or not error.unseen:
        return None
    found, size = round((error.measured or 0) * error.checked), len(log.covered)
    inequality = f"({found} + wrong) / {size} <= {{high}}"
    derivations = tuple(replace(x, inequalities=(inequality,)) for x in error.derivations)
    return replace(
        pool_error(error, share_above(found + error.most, size)), derivations=derivations
    )


FURTHER_CLAIMS: dict[str, Callable[[Log, Predictions], Claim | None]] = {
    "accuracy": accuracy,
    "recall": recall,
}
