"""A list at a precision, from walking down the candidates and labelling each by the toss of a coin.

Triple i is labelled with probability q_i. Give a true triple the factor 1, a false one that is
passed over e^λ, and a false one that is labelled e^(−λ c(q_i)). Each factor has mean 1, so their
product is a martingale, and by Ville's inequality it ever reaches 1/δ with probability at most δ.
That limits the false triples that were passed over, for every length of the walk at once.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from ..core.graph import FALSE, TRUE, UNLABELLED, Ids, Mask, Scores

Labels = NDArray[np.int8]
_ROUNDING = 1e-9


def weight_of_error(rates: Scores, bet: float) -> Scores:
    """Return c(q): what a false triple that was found at this rate adds to the limit.

    `bet` is λ. The weight is infinite where the rate is too low for it.
    """
    rest = rates - (1 - rates) * math.expm1(bet)
    is_allowed = rest > _ROUNDING
    return np.where(is_allowed, np.log(rates / np.where(is_allowed, rest, 1)) / bet, np.inf)


@dataclass(frozen=True)
class CertifiedList:
    """Of the triples at `rows`, at most `most` are false. `top` is how far the list was tested."""

    rows: Ids
    most: int
    top: int


@dataclass(frozen=True, eq=False)
class Walk:
    """The triples that have had their coin, in turn, and what is known of each row of the pool.

    Attributes:
        rows: Those triples.
        rates: For each of them, the probability with which it was chosen.
        is_chosen: For each of them, whether it was.
        bet: λ, which was fixed before the first coin.
        ranked: All rows that could be drawn, from the best score down.
        labels: For each row of the pool. Those from outside the walk are simply known.
        is_present: For each row of the pool, whether it may be in the list.
    """

    rows: Ids
    rates: Scores
    is_chosen: Mask
    bet: float
    ranked: Ids
    labels: Labels
    is_present: Mask

    @property
    def is_open(self) -> Mask:
        return self.is_present & (self.labels == UNLABELLED)

    @property
    def true_rows(self) -> Ids:
        return np.flatnonzero(self.is_present & (self.labels == TRUE))

    def ahead(self) -> Ids:
        """Return the unlabelled rows that are yet to be walked, from the best score down."""
        is_ahead = self.is_open
        is_ahead[self.rows] = False
        return self.ranked[is_ahead[self.ranked]]

    def missed(self, level: float) -> Scores:
        """Limit the false triples that were passed over, for each length of the walk from 0 on.

        A chosen triple that is unsure or blank counts as false. A rate that is too low ends the
        limit whether or not its triple was chosen, since that factor would have a mean above 1.
        """
        weights = weight_of_error(self.rates, self.bet)
        counts = (self.is_chosen & (self.labels[self.rows] != TRUE)) | np.isinf(weights)
        return np.cumsum(np.append(math.log(1 / level) / self.bet, np.where(counts, weights, 0)))

    def longest_list(self, precision: float, level: float) -> CertifiedList:
        """Return the longest list whose limit keeps the precision.

        It has the unlabelled triples of a start of the walk, and all that were labelled true. Any
        room that is left takes the next unlabelled triples, each counted as false.
        """
        is_open, true = self.is_open, self.true_rows
        passed = np.cumsum(np.append(0, is_open[self.rows]))
        found_since = np.cumsum(np.append(0, ~self.is_chosen & (self.labels[self.rows] == FALSE)))
        limit = np.floor(self.missed(level) * (1 + _ROUNDING)) - found_since
        most = np.where(limit < 0, passed, np.minimum(limit, passed)).astype(np.int64)
        wrong, whole = (1 - Fraction(repr(precision))).as_integer_ratio()  # as it was typed
        spare = wrong * (passed + len(true)).astype(object) - whole * most.astype(object)
        room = (spare // (whole - wrong)).clip(-1, len(is_open)).astype(np.int64)
        counts = np.where(room < 0, -1, np.minimum(passed + room, is_open.sum()))
        top = int(np.lexsort((most + counts - passed, -counts))[0])
        unlabelled = np.append(self.rows[is_open[self.rows]], self.ahead())[: counts[top]]
        false = int(most[top] + counts[top] - passed[top])
        return CertifiedList(np.sort(np.append(true, unlabelled)), false, top)
