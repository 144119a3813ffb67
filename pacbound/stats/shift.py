"""Two-sample tests: do the checked triples look like the unseen ones?"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import (
    special,  # scipy.stats has both tests, but takes a fifth of a large audit to import
)

# A result is marked as not proven only if a p-value is below this. A uniform draw fails each test
# about once in a thousand.
CLEAR = 1e-3
_EXPECTED_PER_CELL = 5
_LARGEST = 1e308


def _scores_p(scores: NDArray[np.float64], is_checked: NDArray[np.bool_]) -> float:
    """Return the Kolmogorov–Smirnov p-value for the checked scores against the unseen ones.

    It is taken as twice the one-sided tail, which is a close approximation for small p-values.
    """
    ranks = np.nan_to_num(scores, nan=-_LARGEST, neginf=-_LARGEST / 2)
    fewer, more = sorted((np.sort(ranks[is_checked]), np.sort(ranks[~is_checked])), key=len)
    # The two distributions are furthest apart at a value of either one, or just before it.
    steps = np.concatenate([fewer, np.nextafter(fewer, -np.inf)])
    shares = [own.searchsorted(steps, "right") / len(own) for own in (fewer, more)]
    distance = np.abs(shares[0] - shares[1]).max()
    size = round(len(fewer) * len(more) / len(ranks))
    return min(1.0, 2 * float(special.smirnov(size, distance)))


def _relations_p(relations: NDArray[np.int64], is_checked: NDArray[np.bool_]) -> float:
    """Return the chi-squared p-value that compares the relations of checked and unseen triples.

    Rare relations are merged until each cell of the table expects enough triples.
    """
    totals = np.bincount(relations)
    needed = _EXPECTED_PER_CELL / min(is_checked.mean(), 1 - is_checked.mean())
    cells, cell, filled = np.zeros(len(totals), np.int64), 0, 0
    for relation in np.argsort(totals, kind="stable"):
        cells[relation], filled = cell, filled + totals[relation]
        if filled >= needed:
            cell, filled = cell + 1, 0
    if cell < 2:
        return 1.0
    joined = cells.clip(max=cell - 1)[relations]
    table = np.array(
        [np.bincount(joined[rows], minlength=cell) for rows in (is_checked, ~is_checked)]
    )
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    apart = np.abs(table - expected)
    if cell == 2:  # Yates's correction
        apart = (apart - 0.5).clip(min=0)
    return float(special.chdtrc(cell - 1, (apart**2 / expected).sum()))


def _p_text(p: float) -> str:
    """Return a p-value as text with one significant digit, or "p < 1e-300" if it is zero."""
    return f"p = {p:.0e}" if p else "p < 1e-300"


def clear_shift(
    is_checked: NDArray[np.bool_],
    relations: NDArray[np.int64] | None,
    scores: NDArray[np.float64] | None,
) -> str | None:
    """Return in words how the checked triples clearly differ from the unseen ones, or None.

    It compares their relations and their scores. None does not show that the draw was uniform.
    """
    if min(is_checked.sum(), (~is_checked).sum()) < 2:
        return None
    p_values = {}
    if relations is not None:
        p_values["relations"] = _relations_p(relations, is_checked)
    if scores is not None:
        p_values["scores"] = _scores_p(scores, is_checked)
    found = [f"{what} ({_p_text(p)})" for what, p in p_values.items() if p < CLEAR]
    return " and ".join(found) or None


def clear_excess(is_checked: NDArray[np.bool_], marks: Sequence[NDArray[np.bool_]]) -> str | None:
    """Return the p-value in words if clearly too many checked triples have some mark, or None.

    Each mark is a mask over the triples. The test is the exact hypergeometric one, so it is valid
    even for a rare mark. A Bonferroni correction allows for the number of marks.
    """
    from scipy import stats

    size, checked = len(is_checked), is_checked.sum()
    tails = [stats.hypergeom.sf((x & is_checked).sum() - 1, size, x.sum(), checked) for x in marks]
    p = float(min(tails)) * len(marks)
    return _p_text(p) if p < CLEAR else None


def clearly_lower(first: NDArray[np.float64], second: NDArray[np.float64]) -> str | None:
    """Return the p-value in words, if Mann and Whitney's test finds the first values lower."""
    from scipy import stats

    p = float(stats.mannwhitneyu(first, second, alternative="less").pvalue)
    return _p_text(p) if p < CLEAR else None
