"""A lower confidence limit on the mean of numbers from 0 to 1, by the method of betting.

For a candidate mean μ, the wealth W(μ) is the product Π (1 + c (x/μ − 1)) over the values x,
averaged over several stakes c. At the true mean its expectation is at most 1, so μ is ruled out if
W(μ) exceeds 1/δ. That holds for independent draws and, by Maclaurin's inequality, for draws without
replacement.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .holdout import clopper_pearson
from .search import upper_end

Fractions = NDArray[np.float64]
# The stakes, as multiples of the one that suits a variance of μ². They depend only on n and δ.
_STAKES = np.array([0.5, 1, 2, 4, 8])
_LARGEST_STAKE = 0.95  # with a stake of 1, a single value of 0 would make the wealth 0
_ROUNDING = 1e-9


def stakes_for(size: int, delta: float) -> Fractions:
    """Return the stakes c for a sample of this size."""
    return np.minimum(_STAKES * math.sqrt(-2 * math.log(delta) / size), _LARGEST_STAKE)


def mean_at_least(values: Fractions, delta: float) -> float:
    """Return a lower confidence limit on the mean of the population that the values come from.

    The limit is wrong with probability at most δ. Lowering one of the values never raises it. Raise
    `ValueError` if there are no values, or one lies outside 0 to 1.
    """
    if not (len(values) and ((values >= 0) & (values <= 1)).all()):
        raise ValueError("the values must lie from 0 to 1, and there must be some")
    distinct, counts = np.unique(values, return_counts=True)
    stakes = stakes_for(len(values), delta)

    def is_ruled_out(shortfall: float) -> bool:
        growth = np.log1p(stakes[:, None] * (distinct / (1 - shortfall) - 1)) @ counts
        log_wealth = np.logaddexp.reduce(growth) - math.log(len(stakes))
        return bool(log_wealth > -math.log(delta) + _ROUNDING)

    # `upper_end` errs upwards. Searching on 1 − μ makes the limit on μ err downwards, as it must.
    return 1 - upper_end(lambda shortfall: not is_ruled_out(shortfall), 0.0, 1.0)


def misses_at_most(misses: int, size: int, delta: float) -> float:
    """Return an upper limit on the rate of misses that holds with or without replacement.

    It is the exact binomial (Clopper–Pearson) limit, raised to `from_there` if it is lower. At
    rates of `from_there` and above, the hypergeometric tail is below the binomial one. That fact is
    taken as known, and the tests check it on small pools by enumeration.
    """
    from_there = misses / max(1, size - 1) + 1 / (size + 1)
    return min(1.0, max(clopper_pearson(misses, size, delta), from_there))
