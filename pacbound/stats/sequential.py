"""Limits that hold however one stops, for labels that come in a uniformly random order.

Against "K of the M triples are wrong" stands the mean likelihood of all smaller counts. By Ville's
inequality their ratio ever reaches 1/δ with probability at most δ, or less if more are wrong.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .search import last_true

Flags = NDArray[np.bool_]
_ROUNDING = 1e-6


def _posterior(is_wrong: Flags, size: int, count: int) -> tuple[NDArray[np.float64], ...]:
    """Under a uniform prior, after each label: ln P(`count` are wrong), and P(fewer are)."""
    seen = np.arange(len(is_wrong))
    wrong: NDArray[np.int64] = np.cumsum(is_wrong) - is_wrong  # before each label
    alike = np.where(is_wrong, wrong, seen - wrong)
    left = np.where(is_wrong, count, size - count) - alike
    with np.errstate(divide="ignore"):
        steps = np.log(np.maximum(left, 0) / (size - seen) * (seen + 2) / (alike + 1))
    log_exactly = np.cumsum(np.append(-math.log(size + 1), steps))
    # Each label moves some of the posterior across `count`: a right one down, a wrong one up.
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
    # Where next to nothing of the posterior is in it, rounding could decide.
    usable, ratios = in_bet > 1e-6, np.zeros(len(is_wrong) + 1)
    ratios[1:][usable] = np.log(in_bet[usable] / len(bet or range(count))) - log_exactly[usable]
    return ratios


def p_value(is_wrong: Flags, size: int, count: int, bet: range | None = None) -> float:
    """Against "`count` or more of the `size` triples are wrong", from the best moment so far.

    The mean is over the smaller counts in `bet`, by default all. It is fixed before any label.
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
    """An upper limit on the wrong triples of the whole set, the labelled ones included.

    The likelihood is log-concave in the count, so what rules one count out does all higher ones.
    """
    return last_true(lambda count: p_value(is_wrong, size, count) > level, 0, size)


def evenly(errors: int, count: int) -> Flags:
    """For a forecast: so many labels, with this many errors spread among them."""
    return np.diff(np.floor(np.linspace(0, errors, count + 1) + 0.5)) > 0


def labels_to_go(is_wrong: Flags, size: int, target: float, level: float) -> int:
    """A hopeful forecast of the further labels that certify an unseen error of `target`.

    Asking for too few costs only another batch, and asking for too many costs labels.
    """
    labelled, errors = len(is_wrong), int(is_wrong.sum())
    rate, room = min(errors / max(1, labelled), target / 2), size - labelled - 1

    def falls_short(more: int) -> bool:
        future = np.append(is_wrong, evenly(math.floor(rate * more), more))
        too_many = math.floor(target * (size - len(future))) + int(future.sum()) + 1
        return p_value(future, size, too_many) > level

    most = min(room, max(labelled // 2, math.ceil(2 * math.log(1 / level) / target)))
    return min(room, max(last_true(falls_short, 0, most) + 1, 10, labelled // 8))
