"""Independent Gaussian distributions over weights, and the log density ratio of two of them."""

import math
from dataclasses import dataclass

import numpy as np
import sympy
from numpy.typing import NDArray

from .transductive import LOG_RATIO, mu, mu_0, sigma, sigma_0, w

Weights = NDArray[np.floating]
_VALUE_SLOPE_AND_BEND = sympy.lambdify(
    [w, mu, sigma, mu_0, sigma_0], [LOG_RATIO.diff(w, order) for order in range(3)], "numpy"
)
_ROUNDING_PER_WEIGHT = 1e-12


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A mean and a standard deviation for each weight."""

    means: Weights
    deviations: Weights

    def draw(self, rng: np.random.Generator) -> Weights:
        """Draw one value for each weight, rounded to single precision as a network stores it."""
        exact = self.means + self.deviations.astype(float) * rng.standard_normal(len(self.means))
        return exact.astype(np.float32)


def log_ratio_above(drawn: Weights, posterior: Gaussian, prior: Gaussian) -> float:
    """Return an upper limit on ln(Q(w)/P(w)) that holds for every w that rounds to `drawn`.

    Q is the posterior and P the prior. The result is inf if the computation overflows or gives NaN.
    """
    parts = drawn, posterior.means, posterior.deviations, prior.means, prior.deviations
    with np.errstate(all="ignore"):
        value, slope, bend = _VALUE_SLOPE_AND_BEND(*(part.astype(float) for part in parts))
        reach = np.abs(np.spacing(drawn.astype(np.float32))).astype(float)
        # The log ratio is quadratic in w, so these three Taylor terms limit it for every w that is
        # within `reach` of the drawn value.
        terms = value + np.abs(slope) * reach + np.abs(bend) * reach**2 / 2
        total = float(terms.sum() + _ROUNDING_PER_WEIGHT * (1 + np.abs(terms)).sum())
    return total if math.isfinite(total) else math.inf
