"""From a frozen predictor's margins to its holdout certificate. No torch."""

from dataclasses import replace

import numpy as np
from scipy import special

from .._certificates.holdout import HoldoutBound, holdout_bound
from .._certificates.subsets import Breakdown, Checks, break_down
from .._graphs.graph import UNLABELLED, Scores
from .outcome import Certificate, Observed, Sizes
from .tasks import Task

_UNIFORMITY = {
    "drawn": "That is so: pacbound drew the split itself, without looking at any label.",
    "recorded": "That is so: the recorded draw matches this pool.",
    "assumed": "That rests on your word alone.",
    "unknown": "",
}
_NOT_BY_CHANCE = 0.05


def sizes_of(task: Task) -> Sizes:
    return Sizes(len(task.split.support), len(task.split.checked), len(task.split.unseen))


def wrong_of(task: Task, margins: Scores) -> Scores:
    """1 for each error: a tie, a NaN, and a triple that has no answer count as errors."""
    with np.errstate(invalid="ignore"):
        wrong: Scores = (~(margins * task.signs > 0)).astype(float)
    return wrong


def holdout_of(task: Task, errors: int) -> HoldoutBound:
    sizes = sizes_of(task)
    return holdout_bound(errors, sizes.checked, sizes.unseen or None, task.basis.level)


def certificate_of(
    task: Task, method: str, predictor: str, limit: float, assumptions: tuple[str, ...]
) -> Certificate:
    basis = task.basis
    evidence = f"NOT MET: {basis.withheld}." if basis.withheld else _UNIFORMITY[basis.source]
    return Certificate(
        method=method,
        predictor=predictor,
        unseen_limit=limit,
        unseen_errors=None,
        delta=basis.delta,
        proven=basis.is_uniform,
        vacuous=limit >= 1,
        withheld=basis.withheld,
        assumptions=(assumptions[0], evidence, *assumptions[1:]),
        pool=task.description,
        terms={},
    )


def holdout_certificate(task: Task, wrong: Scores, predictor: str) -> Certificate:
    errors = int(wrong[task.split.checked].sum())
    bound = holdout_of(task, errors)
    certificate = certificate_of(task, "holdout", predictor, bound.unseen_limit, bound.assumptions)
    return replace(certificate, unseen_errors=bound.unseen_errors, terms={"checked_errors": errors})


def observe(task: Task, wrong: Scores, unseen_wrong: Scores | None = None) -> Observed:
    """`wrong` may hold chances. `unseen_wrong` is that of another predictor, if one is covered."""
    checked, unseen, signs = task.split.checked, task.split.unseen, task.signs
    knows_unseen = len(unseen) > 0 and bool((task.pool.labels[unseen] > UNLABELLED).all())
    unsettled = int((signs[checked] == 0).sum())
    commoner = 1 if signs[checked].sum() >= 0 else -1
    is_wrong, constant_wrong = wrong[checked] >= 0.5, signs[checked] != commoner
    wins, losses = int((constant_wrong & ~is_wrong).sum()), int((is_wrong & ~constant_wrong).sum())
    covered = wrong if unseen_wrong is None else unseen_wrong
    return Observed(
        checked_error=float(wrong[checked].mean()),
        unseen_error=float(covered[unseen].mean()) if knows_unseen else None,
        unsettled=unsettled,
        settled_limit=holdout_of(task, int(is_wrong.sum()) - unsettled).unseen_limit
        if unsettled
        else None,
        commoner_label=commoner > 0,
        commoner_checked_error=float(constant_wrong.mean()),
        commoner_unseen_error=float((signs[unseen] != commoner).mean()) if knows_unseen else None,
        # A sign test on the triples where the two differ.
        beats_commoner=bool(wins and special.bdtr(losses, wins + losses, 0.5) < _NOT_BY_CHANCE),
    )


def checks_of(task: Task, wrong: Scores) -> Checks:
    rows, is_checked = task.covered
    return Checks(is_checked, is_checked & (wrong[rows] > 0))


def breakdown_of(task: Task, wrong: Scores, margins: Scores | None) -> Breakdown | None:
    if not len(task.split.unseen):
        return None
    rows, _ = task.covered
    relations = task.pool.relations, task.pool.triples[rows, 1]
    shown_margins = None if margins is None else margins[rows]
    return break_down(checks_of(task, wrong), shown_margins, relations, task.basis.level)
