"""The unseen error of a draw in rounds, an open-ended one, one by groups, or a changed pool."""

from dataclasses import replace

import numpy as np

from ..core.errors import InputError, option
from ..core.graph import UNLABELLED, Ids, Mask, Scores
from ..stats.boundary import is_worth_computing
from ..stats.holdout import share_above
from .claim import IN_COQ, TESTED, Claim, Estimator, Family, Limits, Quantity, claim_of
from .classifier import Predictions, errors_of, unseen_error
from .draw import Draw
from .drawn import Drawn
from .estimators import HOLDOUT, SEQUENTIAL, in_rounds, less_known
from .kept_pool import GROUP, unpacked_numbers
from .log import Log
from .subsets import Checks

# Of δ, once triples have been added. Addition j gets 1 / (j (j + 1)) of the rest.
FIRST_SHARE = 0.8
_ONE_BATCH = replace(HOLDOUT, spans_batches=True)
_KEPT_MODEL = "The model whose scores the draw kept, and the threshold, owe nothing to the labels."
_GROUPS = Family(
    "Groups", "Each group has had labels of its own, whatever its size.", is_asked_for=True
)


def _estimator_of(draw: Draw) -> Estimator:
    """For a frozen model on the first pool."""
    if draw.require:
        return SEQUENTIAL
    batch, sizes = draw.batches[0].size, [batch.size for batch in draw.first_batches]
    is_planned = not sum(sizes) % batch and sum(sizes) <= batch * draw.rounds
    if is_planned and draw.pools_evidence and is_worth_computing(batch, draw.rounds):
        return in_rounds(batch, draw.rounds)
    return HOLDOUT


def _errors_in(log: Log, is_wrong: Mask, places: Ids, unseen: int) -> Quantity:
    unsure = int((log.signs[places] == 0).sum())
    return Quantity("", "", "", is_wrong[places], unseen, unsure)


def _as_claim(log: Log, predictions: Predictions, limits: Limits, estimator: Estimator) -> Claim:
    errors = errors_of(log, predictions.margins)[log.split.checked]
    quantity = unseen_error(log, errors, predictions.accepts_all)
    return claim_of(log, quantity, replace(estimator, limits=lambda *_: limits))


def uniform_error(log: Log, drawn: Drawn, predictions: Predictions) -> Claim | None:
    """None where the plain holdout limit is the one."""
    estimator = _estimator_of(drawn.draw)
    if estimator is HOLDOUT or log.is_refitted:
        return None
    places = drawn.places_of(drawn.draw.rows())
    errors = errors_of(log, predictions.margins)[places]
    quantity = unseen_error(log, errors, predictions.accepts_all)
    return claim_of(log, replace(quantity, unsure=int((log.signs[places] == 0).sum())), estimator)


def share_of_part(number: int, parts: int) -> float:
    """The first pool is part 0."""
    if not number:
        return FIRST_SHARE if parts > 1 else 1
    return (1 - FIRST_SHARE) / (number * (number + 1))


def part_ranges(draw: Draw) -> list[range]:
    """The rows of the first pool, and of each addition that had any to draw from."""
    ends, is_known = np.cumsum([size for _, size in draw.parts()]).tolist(), draw.is_left_out()
    pairs = zip([0, *ends], ends, strict=False)
    return [range(start, end) for start, end in pairs if not is_known[start:end].all()]


def error_by_kept_scores(log: Log, drawn: Drawn, predictions: Predictions, kept: Scores) -> Claim:
    """From the margins that the draw kept, part by part, to those of the present pool and model.

    What was added or deleted may follow from the labels. So each part is limited as it was drawn,
    with its deleted triples. The present model errs only with the kept one, or against it.
    """
    draw, is_wrong = drawn.draw, errors_of(log, kept)
    rows, parts, is_known = draw.rows(), part_ranges(draw), draw.is_left_out()
    unseen_rows, most, claims = drawn.rows[log.split.unseen], 0, []
    for number, part in enumerate(parts):
        own = rows[(rows >= part.start) & (rows < part.stop)]
        unseen = int((~is_known[part.start : part.stop]).sum()) - len(own)
        if present := int(((unseen_rows >= part.start) & (unseen_rows < part.stop)).sum()):
            errors = _errors_in(log, is_wrong, drawn.places_of(own), unseen)
            estimator = _ONE_BATCH if number else _estimator_of(draw)
            claims.append(claim_of(log, errors, estimator, share_of_part(number, len(parts))))
            most += min(present, claims[-1].most or 0)
    then, now = (np.sign(np.nan_to_num(x[log.split.unseen])) for x in (kept, predictions.margins))
    differences = int((then != now).sum())
    details = {"checked_errors": int(is_wrong[log.split.checked].sum()), "first_errors": most}
    details["disagreements"] = differences
    most = min(len(unseen_rows), most + differences)
    holdouts = tuple(limit for claim in claims for limit in claim.holdouts)
    limits = Limits(None, share_above(most, len(unseen_rows)), most, details, holdouts)
    is_in_coq = all(claim.proof == IN_COQ for claim in claims)
    if not all(claim.holdouts for claim in claims):
        limits = replace(limits, holdouts=())
    estimator = replace(HOLDOUT, proof=IN_COQ if is_in_coq else TESTED, fixed=_KEPT_MODEL)
    name = "carry-over" if differences else "holdout"
    return _as_claim(log, predictions, limits, replace(estimator, name=name))


def kept_margins(drawn: Drawn, threshold: float | None, lower_is_better: bool) -> Scores:
    if threshold is None:
        return np.ones(len(drawn.pool))
    if not drawn.draw.scores:
        raise InputError(
            "the pool had no scores when it was first sampled, so its old labels cannot speak of a "
            f"threshold; pass {option('all_accepted', True)}, or draw afresh"
        )
    with np.errstate(over="ignore"):
        return (-1 if lower_is_better else 1) * (drawn.kept_scores() - threshold)


def error_and_groups(log: Log, drawn: Drawn, predictions: Predictions) -> tuple[Claim, list[Claim]]:
    """The whole pool's limit comes from the start of the order, which is uniform. Each group's
    labels are the start of its own."""
    draw, checks = drawn.draw, Checks.of(log, predictions)
    uniform = drawn.places_of(draw.order()[: draw.batches[-1].uniform])
    rest = _errors_in(log, checks.is_wrong, uniform, len(log.pool) - len(uniform))
    first = claim_of(log, rest, HOLDOUT)
    others = np.setdiff1d(np.flatnonzero(log.pool.labels != UNLABELLED), uniform)
    known, unseen = int((checks.is_wrong & (log.signs != 0))[others].sum()), len(log.split.unseen)
    most = less_known(first.most or 0, known, unseen)
    details = {"checked_errors": int(checks.is_wrong[log.split.checked].sum())}
    limits = Limits(None, share_above(most, unseen), most, details, first.holdouts)
    share = 1 / len(draw.group_names)
    groups = [group_claim(checks, drawn, name, share) for name in draw.group_names]
    return _as_claim(log, predictions, limits, HOLDOUT), groups


def group_claim(checks: Checks, drawn: Drawn, name: str, share: float) -> Claim:
    """Return the claim on one group of a draw by groups."""
    groups = unpacked_numbers(drawn.draw.groups, GROUP)[drawn.rows]
    is_inside = groups == drawn.draw.group_names.index(name)
    return checks.among(is_inside, f"group:{name}", name, _GROUPS, share)


def carried_over_claim(log: Log, drawn: Drawn, predictions: Predictions, threshold: float) -> Claim:
    """Return a limit on a model that may have learnt the labels, through the draw's own model."""
    kept = kept_margins(drawn, threshold, predictions.lower_is_better)
    claim = error_by_kept_scores(log, drawn, predictions, kept)
    return replace(claim, name="carried_over", title="Unseen error, carried over", measured=None)
