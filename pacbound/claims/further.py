"""Further claims on a frozen classifier, such as its accuracy and recall.

A claim that is listed in `FURTHER_CLAIMS` appears in every output, and is checked by `verify`.
"""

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
    """Return the two-sided claim on the unseen accuracy, called precision if all are accepted."""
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
    """Return the claim on the recall, or None if all are accepted or no checked triple is true.

    The checked true triples are a uniform draw from all true ones, however many those are.
    """
    signs, accepts = log.signs[log.split.checked], predictions.margins[log.split.checked] > 0
    # Assume the worst: an unsure triple counts as true exactly if the model does not accept it.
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
    """Return a claim, implied by `error`, with the limit `high` on checked and unseen triples."""
    return implied_by(
        error,
        "pool_error",
        "Error on the checked and unseen triples",
        high,
        triples="the checked and the unseen triples",
        wording=Wording(family=FURTHER),
    )


def whole_pool(log: Log, error: Claim) -> Claim | None:
    """Return the claim on the error of checked and unseen triples together, or None.

    Its limit adds the errors that were found to the limit on the unseen ones. It needs `error` to
    limit a count in a finite pool.
    """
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
