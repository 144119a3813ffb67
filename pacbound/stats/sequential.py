"""Limits that hold whenever labelling stops, for labels that come in a uniformly random order.

To test "K of the M triples are wrong", the mean likelihood of all smaller counts is divided by the
likelihood of K. If K or more are wrong, then by Ville's inequality the chance that this ratio ever
reaches 1/δ is at most δ.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .search import last_true

Flags = NDArray[np.bool_]
_ROUNDING = 1e-6


def _posterior(is_wrong: Flags, size: int, count: int) -> tuple[NDArray[np.float64], ...]:
    """Return ln P(exactly `count` triples are wrong) and P(fewer are), after each label.

    The prior on the number of wrong triples is uniform from 0 to `size`.
    """
    seen = np.arange(len(is_wrong))
    wrong: NDArray[np.int64] = np.cumsum(is_wrong) - is_wrong  # before each label
    alike = np.where(is_wrong, wrong, seen - wrong)
    left = np.where(is_wrong, count, size - count) - alike
    with np.errstate(divide="ignore"):
        steps = np.log(np.maximum(left, 0) / (size - seen) * (seen + 2) / (alike + 1))
    log_exactly = np.cumsum(np.append(-math.log(size + 1), steps))
    # A right triple moves some of the posterior to below `count`, and a wrong one moves some back.
    moved = np.exp(log_exactly[:-1]) * (count - wrong) * (size + 1 - count)
    moved /= (alike + 1.0) * (size - seen)
    return log_exactly[1:], count / (size + 1) + np.cumsum(np.where(is_wrong, -moved, moved))


def _log_ratios(
    is_wrong: Flags, size: int, count: int, bet: range | None = None
) -> NDArray[np.float64]:
    """Return the logarithm of the evidence against `count`, after each number of labels from 0."""
    log_exactly, in_bet = _posterior(is_wrong, size, count)
    if bet:
        in_bet = _posterior(is_wrong, size, bet.stop)[1] - _posterior(is_wrong, size, bet.start)[1]
    # Where the bet's counts have almost no posterior mass, rounding error could decide the test.
    # Those moments count as no evidence.
    usable, ratios = in_bet > 1e-6, np.zeros(len(is_wrong) + 1)
    ratios[1:][usable] = np.log(in_bet[usable] / len(bet or range(count))) - log_exactly[usable]
    return ratios


def p_value(is_wrong: Flags, size: int, count: int, bet: range | None = None) -> float:
    """Return a sequential p-value for "`count` or more of the `size` triples are wrong".

    It uses the strongest evidence at any moment so far. The alternative is the mean likelihood of
    the counts in `bet`, by default all the smaller counts. `bet` must be fixed before any label is
    seen.
    """
    if count > size or (~is_wrong).sum() > size - count:
        return 0.0
    if not len(is_wrong) or count < 1:
        return 1.0
    return min(1.0, math.exp(_ROUNDING - _log_ratios(is_wrong, size, count, bet).max()))


def deciding_moment(is_wrong: Flags, size: int, count: int) -> int:
    """Return after how many labels the evidence against `count` wrong triples was strongest."""
    return int(_log_ratios(is_wrong, size, count).argmax())


def most_wrong(is_wrong: Flags, size: int, level: float) -> int:
    """Return an upper limit on the wrong triples in the whole set, the labelled ones included.

    The likelihood is log-concave in the count, so labels that rule out one count also rule out all
    higher ones. That is why a bisection finds the limit.
    """
    return last_true(lambda count: p_value(is_wrong, size, count) > level, 0, size)


def evenly(errors: int, count: int) -> Flags:
    """Return `count` made-up labels with `errors` errors spread evenly, for use in a forecast."""
    return np.diff(np.floor(np.linspace(0, errors, count + 1) + 0.5)) > 0


def labels_to_go(is_wrong: Flags, size: int, target: float, level: float) -> int:
    """Forecast how many more labels will certify an unseen error of `target`.

    The forecast is optimistic on purpose. Asking for too few costs only another batch, whereas
    asking for too many wastes labels.
    """
    labelled, errors = len(is_wrong), int(is_wrong.sum())
    rate, room = min(errors / max(1, labelled), target / 2), size - labelled - 1

    def falls_short(more: int) -> bool:
        future = np.append(is_wrong, evenly(math.floor(rate * more), more))
        too_many = math.floor(target * (size - len(future))) + int(future.sum()) + 1
        return p_value(future, size, too_many) > level

    most = min(room, max(labelled // 2, math.ceil(2 * math.log(1 / level) / target)))
    return min(room, max(last_true(falls_short, 0, most) + 1, 10, labelled // 8))
