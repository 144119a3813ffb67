"""Certify a list at a precision, by walking down the ranking and labelling triples at random.

Triple i is chosen for labelling by a coin toss with probability q_i, its rate. Give a true triple
the factor 1, a false one that is passed over e^λ, and a false one that is labelled e^(−λ c(q_i)).
Each factor has mean 1, so their product is a martingale, and by Ville's inequality the chance that
it ever reaches 1/δ is at most δ. That limits the number of false triples that were passed over, for
every length of the walk at once.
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
    """A list of triples, given by their `rows`, of which at most `most` are false.

    `top` is how far down the ranking the test behind the list went.
    """

    rows: Ids
    most: int
    top: int


@dataclass(frozen=True, eq=False)
class Walk:
    """The state of a walk: the coins tossed so far, and what is known of each row of the pool.

    Attributes:
        rows: The triples whose coins have been tossed, in the order of the walk.
        rates: For each of them, the probability with which it was chosen.
        is_chosen: For each of them, whether it was chosen for labelling.
        bet: λ, which was fixed before the first coin.
        ranked: All rows that could be drawn, from the best score down.
        labels: The label of each row of the pool. Labels from outside the walk are taken as known.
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
        """For each row of the pool, whether it is unlabelled and may be in the list."""
        return self.is_present & (self.labels == UNLABELLED)

    @property
    def true_rows(self) -> Ids:
        """The rows that were labelled true and may be in the list."""
        return np.flatnonzero(self.is_present & (self.labels == TRUE))

    def ahead(self) -> Ids:
        """Return the unlabelled rows that are yet to be walked, from the best score down."""
        is_ahead = self.is_open
        is_ahead[self.rows] = False
        return self.ranked[is_ahead[self.ranked]]

    def missed(self, level: float) -> Scores:
        """Return the limit on the false triples passed over, for each length of the walk from 0.

        A chosen triple that is unsure or blank counts as false. From a triple whose rate is too low
        for λ onwards, the limit is infinite whether or not that triple was chosen, since its factor
        would have a mean above 1.
        """
        weights = weight_of_error(self.rates, self.bet)
        counts = (self.is_chosen & (self.labels[self.rows] != TRUE)) | np.isinf(weights)
        return np.cumsum(np.append(math.log(1 / level) / self.bet, np.where(counts, weights, 0)))

    def longest_list(self, precision: float, level: float) -> CertifiedList:
        """Return the longest list that can be certified at this precision.

        It has the unlabelled triples of some first part of the walk, and all triples that were
        labelled true. If the precision leaves room, the next unlabelled triples are added, each
        counted as false.
        """
        is_open, true = self.is_open, self.true_rows
        passed = np.cumsum(np.append(0, is_open[self.rows]))
        found_since = np.cumsum(np.append(0, ~self.is_chosen & (self.labels[self.rows] == FALSE)))
        limit = np.floor(self.missed(level) * (1 + _ROUNDING)) - found_since
        most = np.where(limit < 0, passed, np.minimum(limit, passed)).astype(np.int64)
        wrong, whole = (1 - Fraction(repr(precision))).as_integer_ratio()  # exact, as typed
        spare = wrong * (passed + len(true)).astype(object) - whole * most.astype(object)
        room = (spare // (whole - wrong)).clip(-1, len(is_open)).astype(np.int64)
        counts = np.where(room < 0, -1, np.minimum(passed + room, is_open.sum()))
        top = int(np.lexsort((most + counts - passed, -counts))[0])
        unlabelled = np.append(self.rows[is_open[self.rows]], self.ahead())[: counts[top]]
        false = int(most[top] + counts[top] - passed[top])
        return CertifiedList(np.sort(np.append(true, unlabelled)), false, top)
