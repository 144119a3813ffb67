"""The test that certifies a list from the labels of a stored draw that has no walk.

Nested tops are tested in turn, each on its own part of one random order. A top that passes hands
its share of δ to the next, so that few shares are needed. Triples are known by their rank here.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from ..core.graph import FALSE, TRUE, UNLABELLED, Ids, Mask, Scores
from .sequential import p_value
from .walk import CertifiedList, Labels

# Recorded draws depend on these.
_GROWTH, _SMALLEST_TOP, _FEWEST_LABELS = 1.04, 20, 10
MAIN_START, _HIGH_START, _LOW_STEP = 0.15, 0.45, 5
_HIGH_SHARE, _LOW_SHARE = 0.05, 0.1
# A top whose test is close holds about this share of the false triples that it may.
_BET_FROM, _BET_TO = 0.4, 0.85


@dataclass(frozen=True, eq=False)
class Tops:
    """What is fixed before any label. `order` has the ranks in the draw's order."""

    order: Ids
    precision: float

    @cached_property
    def sizes(self) -> Ids:
        total = len(self.order)
        steps = math.ceil(math.log(max(1, total / _SMALLEST_TOP), _GROWTH))
        return np.unique(np.ceil(total / _GROWTH ** np.arange(steps + 1)).astype(np.int64))

    def place_of(self, share: float) -> int:
        """Of the smallest top that holds this share of the list."""
        return int(np.searchsorted(self.sizes, min(share, 1) * len(self.order)))

    @cached_property
    def shares(self) -> Scores:
        """Of δ. The low starts serve a list with few good triples, the high one a poor very top."""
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
        """1 − π, as the decimal that was typed."""
        return 1 - Fraction(repr(self.precision))

    @cached_property
    def allowed(self) -> Ids:
        """How many false triples each top may hold."""
        return np.array([math.floor(self.slack * size) for size in self.sizes.tolist()])

    @cached_property
    def bets(self) -> list[range]:
        return [
            range(math.floor(_BET_FROM * too_many), math.ceil(_BET_TO * too_many))
            for too_many in (self.allowed + 1).tolist()
        ]

    def orders(self, length: int) -> list[Ids]:
        """The first triples of each top's own order."""
        found, order = [], self.order
        for size in self.sizes[::-1]:
            order = order[order < size]
            found.append(order[:length].copy())
        return found[::-1]


def p_values(tops: Tops, labels: Labels) -> Scores:
    """A top's labels count up to its first unlabelled triple. Later ones were picked by rank."""
    found = np.ones(len(tops.sizes))
    for place, order in enumerate(tops.orders(int((labels != UNLABELLED).sum()))):
        counted = labels[order][np.cumsum(labels[order] == UNLABELLED) == 0]
        if len(counted) >= _FEWEST_LABELS:
            size, too_many = int(tops.sizes[place]), int(tops.allowed[place]) + 1
            found[place] = p_value(counted != TRUE, size, too_many, tops.bets[place])
    return found


def passing(values: Scores, levels: Scores) -> Mask:
    """From p-values, with a top for each place of their last axis."""
    passed, handed = np.zeros(values.shape, bool), np.zeros(values.shape[:-1])
    for place, own in enumerate(levels):
        level = handed + own
        passed[..., place] = (values[..., place] <= level) & (level > 0)
        handed = level * passed[..., place]
    return passed


def _list_from(tops: Tops, labels: Labels, top: int, allowed: int) -> CertifiedList:
    """The top less its false triples, and the true ones below. Any room takes the next ones."""
    inside = np.flatnonzero(labels[:top] != FALSE)
    below = top + np.flatnonzero(labels[top:] == TRUE)
    most = allowed - (top - len(inside))
    room = (tops.slack * (len(inside) + len(below)) - most) / (1 - tops.slack)
    more = top + np.flatnonzero(labels[top:] == UNLABELLED)[: math.floor(room)]
    ranks = np.sort(np.concatenate([inside, below, more]))
    return CertifiedList(ranks, min(most + len(more), int((labels[ranks] != TRUE).sum())), top)


def longest_list(tops: Tops, labels: Labels, level: float) -> CertifiedList:
    passed = passing(p_values(tops, labels), level * tops.shares)
    # A top may pass early, and then show more false triples than it may hold.
    passed &= np.cumsum(labels == FALSE)[tops.sizes - 1] <= tops.allowed
    found = [_list_from(tops, labels, 0, 0)]
    for place in np.flatnonzero(passed)[-1:]:
        found.append(_list_from(tops, labels, int(tops.sizes[place]), int(tops.allowed[place])))
    return max(found, key=lambda certified: len(certified.rows))
