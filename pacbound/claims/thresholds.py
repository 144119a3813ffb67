"""Fit a threshold to labelled scores, and turn scores into predictions."""

import numpy as np

from ..core.errors import InputError, option
from ..core.graph import Ids, Scores
from ..core.options import RuleOptions
from .classifier import Predictions
from .log import Log


def favours_false(scores: Scores, signs: Ids) -> bool:
    """Return whether false triples clearly score higher than true ones, by a Mann-Whitney test."""
    true, false = (scores[(signs == sign) & ~np.isnan(scores)] for sign in (1, -1))
    if not len(true) or not len(false) or not np.median(true) < np.median(false):
        return False
    from scipy import stats

    return bool(stats.mannwhitneyu(true, false, alternative="less").pvalue < 0.01)


def fitted_threshold(scores: Scores, signs: Ids) -> float:
    """Return the threshold with the fewest errors on these rows.

    It lies halfway between two neighbouring scores, or just outside the range of all of them.
    """
    usable = np.isfinite(scores) & (signs != 0)
    values, place = np.unique(scores[usable], return_inverse=True)
    if not len(values):
        raise InputError(f"no row for fitting has a score and a label; pass {option('threshold')}")
    below_all, above_all = np.nextafter(values[0], -np.inf), np.nextafter(values[-1], np.inf)
    cuts = np.concatenate([[below_all], values[:-1] / 2 + values[1:] / 2, [above_all]])
    # Moving the cut past a score adds its true rows to the errors and takes its false rows away.
    errors = np.append(0, np.cumsum(np.bincount(place, signs[usable])))
    best = np.flatnonzero(errors == errors.min())
    middle_one = cuts[best[len(best) // 2]]
    return float(np.nan_to_num(middle_one))


def under_rule(log: Log, rule: RuleOptions) -> tuple[Predictions, float | None]:
    """Turn the pool's scores into predictions, and return them with the threshold, if there is one.

    If the rule needs a threshold and gives none, one is fitted on the support.
    """
    scores, threshold, support = log.pool.scores, rule.threshold, log.split.support
    margins, sign = np.ones(len(log.pool)), -1 if rule.lower_is_better else 1
    if scores is not None and not rule.all_accepted:
        if threshold is None:
            threshold = sign * fitted_threshold(sign * scores[support], log.signs[support])
        with np.errstate(over="ignore"):
            margins = sign * (scores - threshold)
    return Predictions(margins, scores, rule.all_accepted, rule.lower_is_better), threshold
