"""Certify a list at a precision, for a stored draw that has no walk (see walk.py).

A "top" is the list of the k best-ranked triples. Nested tops are tested from the shortest to the
longest, each on its own triples in one shared random order. A top that passes hands its share of δ
on to the next (Wiens's fallback procedure), so only a few tops need a share of their own. In this
module a triple is identified by its rank.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from ..core.graph import FALSE, TRUE, UNLABELLED, Ids, Mask, Scores
from .sequential import p_value
from .walk import CertifiedList, Labels

# Do not change these constants: stored draws depend on them.
_GROWTH, _SMALLEST_TOP, _FEWEST_LABELS = 1.04, 20, 10
MAIN_START, _HIGH_START, _LOW_STEP = 0.15, 0.45, 5
_HIGH_SHARE, _LOW_SHARE = 0.05, 0.1
# A top that only just passes or fails its test typically has between these shares of the false
# triples that it is allowed. The sequential test bets on that range.
_BET_FROM, _BET_TO = 0.4, 0.85


@dataclass(frozen=True, eq=False)
class Tops:
    """The tops and their tests, all of which are fixed before any label is seen.

    `order` has the triples' ranks in the draw's random order.
    """

    order: Ids
    precision: float

    @cached_property
    def sizes(self) -> Ids:
        """The length of each top, growing geometrically up to the whole list."""
        total = len(self.order)
        steps = math.ceil(math.log(max(1, total / _SMALLEST_TOP), _GROWTH))
        return np.unique(np.ceil(total / _GROWTH ** np.arange(steps + 1)).astype(np.int64))

    def place_of(self, share: float) -> int:
        """Return the index of the shortest top that covers this share of the list."""
        return int(np.searchsorted(self.sizes, min(share, 1) * len(self.order)))

    @cached_property
    def shares(self) -> Scores:
        """The share of δ that each top starts with, which is 0 for most of them.

        Most of δ goes to the top at MAIN_START. Some goes to shorter tops, for a list with few good
        triples. Some goes to one longer top, for a list whose very first triples are poor.
        """
        shares, low_places, low = np.zeros(len(self.sizes)), [], MAIN_START / _LOW_STEP
        while low * len(self.order) >= _SMALLEST_TOP:
            low_places.append(self.place_of(low))
            low /= _LOW_STEP
        shares[low_places] = _LOW_SHARE / max(1, len(low_places))
        shares[self.place_of(_HIGH_START)] += _HIGH_SHARE
        shares[self.place_of(MAIN_START)] += 1 - shares.sum()
        return shares

    @cached_property
    def slack(self) -> Fraction:
        """The share of false triples allowed, 1 − precision, exact for the decimal as typed."""
        return 1 - Fraction(repr(self.precision))

    @cached_property
    def allowed(self) -> Ids:
        """How many false triples each top may hold."""
        return np.array([math.floor(self.slack * size) for size in self.sizes.tolist()])

    @cached_property
    def bets(self) -> list[range]:
        """For each top, the counts of false triples that its test takes as the alternative."""
        return [
            range(math.floor(_BET_FROM * too_many), math.ceil(_BET_TO * too_many))
            for too_many in (self.allowed + 1).tolist()
        ]

    def orders(self, length: int) -> list[Ids]:
        """Return the first `length` triples of each top, in the draw's random order."""
        found, order = [], self.order
        for size in self.sizes[::-1]:
            order = order[order < size]
            found.append(order[:length].copy())
        return found[::-1]


def p_values(tops: Tops, labels: Labels) -> Scores:
    """Return each top's p-value for the hypothesis that it has too many false triples.

    A top's labels count only up to its first unlabelled triple in the random order. Any later ones
    were picked by their rank, and so are not a uniform draw from this top.
    """
    found = np.ones(len(tops.sizes))
    for place, order in enumerate(tops.orders(int((labels != UNLABELLED).sum()))):
        counted = labels[order][np.cumsum(labels[order] == UNLABELLED) == 0]
        if len(counted) >= _FEWEST_LABELS:
            size, too_many = int(tops.sizes[place]), int(tops.allowed[place]) + 1
            found[place] = p_value(counted != TRUE, size, too_many, tops.bets[place])
    return found


def passing(values: Scores, levels: Scores) -> Mask:
    """Return which tops pass, if each one that passes hands its level on to the next.

    `values` has the p-values, with the tops along its last axis. `levels` has each top's own level.
    """
    passed, handed = np.zeros(values.shape, bool), np.zeros(values.shape[:-1])
    for place, own in enumerate(levels):
        level = handed + own
        passed[..., place] = (values[..., place] <= level) & (level > 0)
        handed = level * passed[..., place]
    return passed


def _list_from(tops: Tops, labels: Labels, top: int, allowed: int) -> CertifiedList:
    """Return the certified list for a top of length `top` with at most `allowed` false triples.

    The list has the top without the triples labelled false, and the triples below it that were
    labelled true. If the precision leaves room, the next unlabelled triples are added, each counted
    as false.
    """
    inside = np.flatnonzero(labels[:top] != FALSE)
    below = top + np.flatnonzero(labels[top:] == TRUE)
    most = allowed - (top - len(inside))
    room = (tops.slack * (len(inside) + len(below)) - most) / (1 - tops.slack)
    more = top + np.flatnonzero(labels[top:] == UNLABELLED)[: math.floor(room)]
    ranks = np.sort(np.concatenate([inside, below, more]))
    return CertifiedList(ranks, min(most + len(more), int((labels[ranks] != TRUE).sum())), top)


def longest_list(tops: Tops, labels: Labels, level: float) -> CertifiedList:
    """Return the certified list, from the longest top that passes or from the true labels alone."""
    passed = passing(p_values(tops, labels), level * tops.shares)
    # A top can pass on its early labels, and later show more false triples than it is allowed.
    passed &= np.cumsum(labels == FALSE)[tops.sizes - 1] <= tops.allowed
    found = [_list_from(tops, labels, 0, 0)]
    for place in np.flatnonzero(passed)[-1:]:
        found.append(_list_from(tops, labels, int(tops.sizes[place]), int(tops.allowed[place])))
    return max(found, key=lambda certified: len(certified.rows))
