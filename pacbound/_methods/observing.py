"""Counting a predictor's errors, and what they show without any guarantee."""

import numpy as np
from scipy import special

from .._certificates.holdout import HoldoutBound, holdout_bound
from .._certificates.subsets import Checks
from .._designs.task import Task
from .._graphs.graph import UNLABELLED, Mask, Scores
from .certificate import Estimate, Observed, Sizes

_NOT_BY_CHANCE = 0.05


def sizes_of(task: Task) -> Sizes:
    return Sizes(len(task.split.support), len(task.split.checked), len(task.split.unseen))


def errors_of(task: Task, margins: Scores) -> Mask:
    """For each row of the pool. A tie, a NaN, and a triple without a label count as errors."""
    with np.errstate(invalid="ignore"):
        is_right: Mask = margins * task.signs > 0
    return ~is_right


def holdout_of(task: Task, checked_errors: int) -> HoldoutBound:
    sizes = sizes_of(task)
    return holdout_bound(checked_errors, sizes.checked, sizes.unseen or None, task.holdout_level)


def checks_of(task: Task, margins: Scores) -> Checks:
    return Checks(task.is_checked, task.is_checked & errors_of(task, margins)[task.covered])


def _beats(wrong: Mask, rival_wrong: Mask) -> bool:
    """A sign test on the triples where the two differ."""
    wins, losses = int((rival_wrong & ~wrong).sum()), int((wrong & ~rival_wrong).sum())
    return wins > 0 and bool(special.bdtr(losses, wins + losses, 0.5) < _NOT_BY_CHANCE)


def observe(task: Task, checked_errors: Mask | Scores, unseen_errors: Mask | Scores) -> Observed:
    """Each array has an entry per row of its part: whether it is wrong, or the chance of that."""
    checked_signs, unseen_signs = task.signs[task.split.checked], task.signs[task.split.unseen]
    is_wrong, unsettled = checked_errors >= 0.5, int((checked_signs == 0).sum())
    commoner = 1 if checked_signs.sum() >= 0 else -1
    commoner_wrong = checked_signs != commoner

    settled_limit = unseen_error = commoner_unseen_error = None
    if unsettled:
        settled_limit = holdout_of(task, int(is_wrong.sum()) - unsettled).unseen_limit
    unseen_labels = task.pool.labels[task.split.unseen]
    if len(unseen_labels) and (unseen_labels > UNLABELLED).all():
        unseen_error = float(unseen_errors.mean())
        commoner_unseen_error = float((unseen_signs != commoner).mean())
    return Observed(
        checked_error=float(checked_errors.mean()),
        unseen_error=unseen_error,
        unsettled=unsettled,
        settled_limit=settled_limit,
        commoner_label=commoner > 0,
        commoner_checked_error=float(commoner_wrong.mean()),
        commoner_unseen_error=commoner_unseen_error,
        beats_commoner=_beats(is_wrong, commoner_wrong),
    )


def estimate_of(task: Task, margins: Scores) -> Estimate:
    """Each end is a holdout limit at half the level: on the errors, and on the right answers."""
    checked, unseen = task.split.checked, len(task.split.unseen) or None
    wrong = int(errors_of(task, margins)[checked].sum())
    may_be_right = len(checked) - wrong + int((task.signs[checked] == 0).sum())
    most_wrong, most_right = (
        holdout_bound(count, len(checked), unseen, task.holdout_level / 2).unseen_limit
        for count in (wrong, may_be_right)
    )
    return Estimate(1 - wrong / len(checked), float(np.nextafter(1 - most_wrong, 0)), most_right)
