"""Choose the labelling rates that are likely to give a walk its longest certified list.

These are guesses, and no guarantee depends on them.

The chance that a triple is false is assumed to rise with its rank along one of many S-shaped
curves, which are weighted by how well they fit the labels so far. The list ahead is cut into
stretches. Given a price for one label, each stretch gets the rate that minimises the cost of its
labels plus what it is likely to add to the limit. The price chosen is the one that gives the
longest list, as a geometric mean over the curves.
"""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from ..core.graph import TRUE, UNLABELLED, Ids, Scores
from .walk import Walk, weight_of_error

# The constants were chosen on the generated lists of benchmarks/labels.py.
_PILOT_FROM_RANK = 100
# A curve is set by its error rate at the top of the list (as a multiple of 1 − precision), its
# error rate at the bottom, its steepness and the rank of its middle.
_TOP_ERRORS, _BOTTOM_ERROR = (0.03, 0.1, 0.2, 0.35, 0.55, 0.8, 1.3, 2.5), 0.95
_STEEPNESSES, _MIDDLES, _CURVES_TRIED, _STRETCHES = (2, 3.5, 7, 20), 28, 24, 40
_RATES, _PRICES = np.geomspace(1e-4, 1, 90), np.geomspace(0.01, 100, 36)
_BETS = np.geomspace(1e-4, 1, 24)
# A walk cannot go back, so at first its rate has a floor of 1 − precision. On a long list the floor
# is lowered, so that the budget lasts for this share of the list.
_FLOOR_REACH = 0.4
_FLOOR_ERRORS = 10  # the floor ends once the precision allows this many errors in the walk's labels
_CAUTION = 0.6  # in standard deviations of the limit
_OFFSET_VARIANCE, _LEAST_EVIDENCE = 1.0, 3
# The rest are for `fixed_rate`, which plans a walk whose labels all go on one sheet.
_SHEET_TRIPLES = 0.8  # the walk covers this multiple of labels / (1 − precision) triples
_SHEET_SHARES = 0.25, 0.4  # the least and the greatest share of the list that it covers
_SHEET_ERRORS = 75  # both shares are capped at labels × (1 − precision), divided by this
_SHEET_DENSEST = 0.25  # the highest rate, unless the list is short
_SHEET_BET = 0.4  # λ, as a multiple of the rate


def pilot_size(budget: int) -> int:
    """Return how many labels go to the pilot: a tenth of the budget, from 10 to 50."""
    return min(budget, 50, max(10, budget // 10))


def pilot_places(size: int, labels: int, shift: float) -> Ids:
    """Return the ranks to label in the pilot, evenly spaced on a logarithmic scale.

    `shift` is from 0 to 1, and moves them all by that fraction of a step.
    """
    start = min(_PILOT_FROM_RANK, max(1, size / 20))
    spaced = start * (size / start) ** ((np.arange(labels) + shift) / max(1, labels))
    steps = np.arange(labels)
    places: Ids = np.maximum.accumulate(spaced.astype(np.int64) - steps).clip(max=size - labels)
    return places + steps


def by_relation(walk: Walk, relations: Ids) -> Walk:
    """Return the walk with its order adjusted by relation, if the labels clearly call for that.

    A logistic regression explains the errors by the logarithm of the rank, and by an offset for
    each relation. The offsets are used only if their Bayes factor, by Laplace's approximation, is
    large.
    """
    rows = np.flatnonzero(walk.labels != UNLABELLED)
    depths = np.zeros(len(relations))
    depths[walk.ranked] = np.log1p(np.arange(len(walk.ranked)))
    is_false, kinds = walk.labels[rows] != TRUE, np.unique(relations[rows])
    centred = depths[rows] - depths[rows].mean()
    features = np.column_stack([np.ones(len(rows)), centred, relations[rows, None] == kinds])

    def fitted(columns: int) -> tuple[Scores, float]:
        """Fit the regression on the first `columns` features; return weights and log evidence."""
        own, weights = features[:, :columns], np.zeros(columns)
        ridge = np.append([0.05, 0.05], np.full(columns - 2, 1 / _OFFSET_VARIANCE))
        for _ in range(25):  # steps of Newton's method
            chances = special.expit(own @ weights)
            curvature = own.T * (chances * (1 - chances)) @ own + np.diag(ridge)
            step = np.linalg.solve(curvature, own.T @ (is_false - chances) - ridge * weights)
            weights += step / max(1, np.abs(step).max())
        loss = np.logaddexp(0, np.where(is_false, -1, 1) * (own @ weights)).sum()
        return weights, -loss - (ridge @ weights**2 + np.linalg.slogdet(curvature / ridge)[1]) / 2

    weights, evidence = fitted(features.shape[1])
    if evidence - fitted(2)[1] < _LEAST_EVIDENCE:
        return walk
    offsets = np.zeros(relations.max() + 1)
    offsets[kinds] = weights[2:] / max(1, weights[1])
    order = np.argsort((depths + offsets[relations])[walk.ranked], kind="stable")
    return replace(walk, ranked=walk.ranked[order])


def fixed_rate(size: int, labels: int, precision: float) -> tuple[float, float]:
    """Return the rate and λ for a walk whose labels all go on one sheet."""
    shares = np.minimum(_SHEET_SHARES, labels * (1 - precision) / _SHEET_ERRORS)
    reach = np.clip(_SHEET_TRIPLES * labels / (1 - precision), *(shares * size))
    rate = float(min(1, max(min(labels / reach, _SHEET_DENSEST), labels / (0.9 * size))))
    return rate, _SHEET_BET * rate


@dataclass(frozen=True, eq=False)
class Planner:
    """A planner for the rest of a walk, which is to get `budget` labels in all.

    The walk must still have triples ahead of it.
    """

    walk: Walk
    precision: float
    level: float
    budget: int

    @cached_property
    def ahead(self) -> Ids:
        """Return the unlabelled rows that are yet to be walked, from the best score down."""
        return self.walk.ahead()

    @cached_property
    def _sizes(self) -> Ids:
        """The lengths of the stretches into which the triples ahead are cut, later ones longer."""
        start = max(20, len(self.walk.rows) // 4)
        ends = np.geomspace(start, len(self.ahead) + start, _STRETCHES + 1) - start
        return np.diff(np.unique(np.round(ends))).astype(np.int64)

    @cached_property
    def _errors(self) -> Scores:
        """The chance of a false triple in each stretch (columns), for some likely curves (rows)."""
        labels, size = self.walk.labels, len(self.walk.ranked)
        ranks = np.ones(len(labels))
        ranks[self.walk.ranked] = np.arange(1, size + 1)
        middles = np.linspace(math.log(min(50, size / 4)), math.log(size), _MIDDLES)
        curves = np.array([*itertools.product(_TOP_ERRORS, _STEEPNESSES, middles)])
        top, steepness, middle = curves.T[:, :, None]
        top = np.minimum(top * (1 - self.precision), _BOTTOM_ERROR)

        def chances(rows: Ids) -> Scores:
            rise = special.expit(steepness * (np.log(ranks[rows]) - middle))
            return top + (_BOTTOM_ERROR - top) * rise

        # Labels at similar ranks are counted together. Those ranked far above the walk's present
        # position get less weight.
        rows = np.flatnonzero(labels != UNLABELLED)
        bands = np.round(10 * np.log(ranks[rows]))
        _, firsts, band = np.unique(bands, return_index=True, return_inverse=True)
        weights = np.minimum(1, ranks[rows] / np.median(ranks[self.ahead[:50]])) ** 0.5
        is_true, seen = labels[rows] == TRUE, chances(rows[firsts])
        right, wrong = (np.bincount(band, weights * x, len(firsts)) for x in (is_true, ~is_true))
        likelihoods = special.softmax(np.log(seen) @ wrong + np.log1p(-seen) @ right)
        errors = chances(self.ahead[np.cumsum(self._sizes) - 1 - self._sizes // 2])
        order = np.argsort(errors[:, len(self._sizes) // 2])
        quantiles = (np.arange(_CURVES_TRIED) + 0.5) / _CURVES_TRIED
        return errors[order[np.searchsorted(np.cumsum(likelihoods[order]), quantiles)]]

    def _rates(self, bet: float) -> Scores:
        """Return the cheapest rate for each stretch (columns), at each price of a label (rows)."""
        slack = 1 - self.precision
        floor = min(slack, self.budget / (_FLOOR_REACH * len(self.walk.ranked)))
        floor *= self.walk.is_chosen.sum() * slack < _FLOOR_ERRORS
        missed = _RATES * (weight_of_error(_RATES, bet) + slack)
        costs = self._errors.mean(axis=0)[:, None] * missed + _PRICES[:, None, None] * _RATES
        return np.maximum(_RATES[costs.argmin(axis=2)], floor)

    @cached_property
    def _length_so_far(self) -> int:
        """Return the length of the longest list that the walk so far certifies at the precision."""
        return len(self.walk.longest_list(self.precision, self.level).rows)

    def _lengths(self, rates: Scores, bet: float, labels: int) -> Scores:
        """Return the list's likely length after `labels` more labels, for each row of rates.

        The arrays inside have three axes: the rows of rates, the curves and the stretches.
        """
        walk, errors, rates = replace(self.walk, bet=bet), self._errors, rates[:, None, :]
        spent = np.cumsum(rates * self._sizes, axis=2) - rates * self._sizes
        chosen = np.clip(labels - spent, 0, rates * self._sizes)
        passed = walk.is_open[walk.rows].sum() + np.cumsum(chosen / rates - chosen, axis=2)
        added = np.cumsum(chosen * errors * weight_of_error(rates, bet), axis=2)
        most = np.minimum(passed, walk.missed(self.level)[-1] + added)
        new_facts = (chosen * (1 - errors)).sum(axis=2, keepdims=True)
        listed = passed + len(walk.true_rows) + new_facts
        spare = (1 - self.precision) * listed - most  # how many more false triples it may hold
        longest = walk.is_open.sum() + len(walk.true_rows)
        # Even if no further part of the walk is certified, each true label adds to the list.
        at_least = self._length_so_far + new_facts / self.precision
        # The number of errors found is random, so each length is certified only with some chance.
        deviation = np.sqrt(1 + np.cumsum(chosen * errors * (1 - rates) / rates**2, axis=2))
        chance = special.expit(spare / (_CAUTION * deviation))
        gains = (np.minimum(listed + spare / self.precision, longest) - at_least) * chance
        lengths = np.minimum(at_least[:, :, 0] + gains.max(axis=2).clip(min=0), longest)
        return np.expm1(np.log1p(lengths).mean(axis=1))

    def best_bet(self, labels: int) -> float:
        """Return the best λ for a walk that has not begun, and is to get `labels` labels."""
        return float(max(_BETS, key=lambda bet: self._lengths(self._rates(bet), bet, labels).max()))

    def best_rates(self, labels: int) -> Scores:
        """Return the best rate for each triple ahead, if `labels` labels are left."""
        rates = self._rates(self.walk.bet)
        return np.repeat(rates[self._lengths(rates, self.walk.bet, labels).argmax()], self._sizes)

    def likely_length(self, labels: int) -> int:
        """Return how long the list is likely to be after `labels` more labels."""
        return round(self._lengths(self._rates(self.walk.bet), self.walk.bet, labels).max())
