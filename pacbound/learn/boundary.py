"""Placing a network's boundary between true and false, with a few real labels.

The boundary is a logistic regression on four features of a triple (see `Clues`). Each relation has
its own intercept and its own slope on the margin. These are shrunk toward the values that all
relations share, so a hundred labels go a long way.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy import optimize, sparse, special

from ..core.graph import Ids, Scores
from ..core.network import models
from .losses import Examples
from .predictor import ExactNetwork

_FOLDS = 5


class _Coefficients(NamedTuple):
    """The regression's coefficients.

    `shared` has the intercept and a weight for each feature. `offsets` and `slopes` are what each
    relation adds to the intercept and to the weight of the margin.
    """

    shared: Scores
    offsets: Scores
    slopes: Scores


# Gaussian priors: before any label is seen, a higher score is likelier to be true.
_SHARED_MEANS = np.array([0.0, 2.0, 0.0, 0.0, 0.0])
_SHARED_PRECISIONS = np.array([0.1, 1.0, 1.0, 1.0, 1.0])
_RELATION_PRECISION = 3.0


class _Crowds:
    """The number of candidates that share each (head, relation) or each (relation, tail) pair.

    `place` is the entity's column in a triple: 0 for heads, and 2 for tails.
    """

    def __init__(self, candidates: Ids, place: int, relations: int) -> None:
        self.place, self.relations = place, relations
        self.keys, counts = np.unique(self._keys_of(candidates), return_counts=True)
        self.log_counts = np.log(counts)

    def _keys_of(self, triples: Ids) -> Ids:
        return triples[:, self.place] * self.relations + triples[:, 1]

    def of(self, candidates: Ids) -> Scores:
        """Return the logarithm of that number for each triple, which must be a candidate."""
        return self.log_counts[np.searchsorted(self.keys, self._keys_of(candidates))]


def _sums(triples: Ids, relations: int, values: Scores | None = None) -> Scores:
    """Return each relation's sum of `values`, or its number of triples if there are no values."""
    return np.bincount(triples[:, 1], values, relations).astype(float)


def usual_margins(network: ExactNetwork, facts: Ids, candidates: Ids) -> Scores:
    """Return each relation's mean margin on its facts, or on its candidates if it has no facts."""
    relations = network.model.layout.inputs.relations
    triples = np.concatenate([facts, candidates[~np.isin(candidates[:, 1], facts[:, 1])]])
    totals = _sums(triples, relations, network.margins(triples))
    return totals / _sums(triples, relations).clip(1)


class Clues:
    """The regression's four features of a candidate, none of which needs a label.

    - Its margin, less the mean margin of the relation's facts. Training to rank does not fix the
      level of a relation's margins.
    - How many candidates share its head and relation.
    - How many candidates share its relation and tail.
    - How much commoner its relation is among the candidates than among the facts.
    """

    def __init__(self, model: "models.ReED", facts: Ids, candidates: Ids) -> None:
        self.network, self.relations = ExactNetwork(model), model.layout.inputs.relations
        self.crowds = [_Crowds(candidates, place, self.relations) for place in (0, 2)]
        in_pool, in_facts = (_sums(triples, self.relations) for triples in (candidates, facts))
        self.excess = np.log1p(in_pool) - np.log1p(in_facts)
        self.usual = usual_margins(self.network, facts, candidates)
        raw = self._raw(candidates)
        self.centres, deviations = raw.mean(0), raw.std(0)
        self.scales = np.where(deviations > 1e-9, deviations, 1)

    def _raw(self, candidates: Ids) -> Scores:
        """Return the four features of each candidate, before they are standardised."""
        margins, relations = self.network.margins(candidates), candidates[:, 1]
        crowds = [crowd.of(candidates) for crowd in self.crowds]
        return np.column_stack([margins - self.usual[relations], *crowds, self.excess[relations]])

    def table(self, candidates: Ids) -> sparse.csr_array:
        """Return the design matrix: a row per candidate, and a column per coefficient.

        The columns are in the order of `_Coefficients`.
        """
        clues = (self._raw(candidates) - self.centres) / self.scales
        size = len(candidates)
        places = np.arange(size), candidates[:, 1]
        by_relation = [
            sparse.csr_array((values, places), (size, self.relations))
            for values in (np.ones(size), clues[:, 0])
        ]
        shared = sparse.csr_array(np.column_stack([np.ones(size), clues]))
        return sparse.hstack([shared, *by_relation], format="csr")

    def boundary(self, fitted: _Coefficients) -> "models.Boundary":
        """Convert the fitted regression into a `Boundary` of gains and offsets.

        A boundary allows no gain above 1 in size. If there is one, the whole logit is divided by
        the largest, which changes no answer.
        """
        constant, weights = fitted.shared[0], fitted.shared[1:] / self.scales
        gains = weights[0] + fitted.slopes / self.scales[0]
        offsets = constant + fitted.offsets - gains * (self.usual + self.centres[0])
        offsets += weights[3] * self.excess - weights[1:] @ self.centres[1:]
        largest = max(1.0, float(np.abs(gains).max()))
        parts = [gains / largest, offsets / largest]
        for crowd, weight in zip(self.crowds, weights[1:3], strict=True):
            parts += [crowd.keys, weight * crowd.log_counts / largest]
        return models.Boundary(*map(torch.from_numpy, parts))


def _regression(table: sparse.csr_array, truth: np.ndarray) -> Scores:
    """Fit the logistic regression, and return its maximum a posteriori coefficients.

    They are in the order of the table's columns.
    """
    others = table.shape[1] - len(_SHARED_MEANS)
    means = np.append(_SHARED_MEANS, np.zeros(others))
    precisions = np.append(_SHARED_PRECISIONS, np.full(others, _RELATION_PRECISION))

    def cost_and_slope(weights: Scores) -> tuple[float, Scores]:
        logits, pull = table @ weights, precisions * (weights - means)
        misfit = np.logaddexp(0, np.where(truth, -logits, logits)).sum()
        return misfit + pull @ (weights - means) / 2, (special.expit(logits) - truth) @ table + pull

    best: Scores = optimize.minimize(cost_and_slope, means, jac=True, method="L-BFGS-B").x
    return best


@dataclass(frozen=True, eq=False)
class Placement:
    """A fitted boundary, with cross-validated margins of the labelled triples.

    Each of the `fair_margins` comes from a fit that did not see that triple's label.
    """

    boundary: "models.Boundary"
    fair_margins: Scores


def place_boundary(clues: Clues, labelled: Examples) -> Placement:
    """Fit the boundary to the labelled triples, and cross-validate it.

    The labelled triples must be among the candidates, and the network must not have seen their
    labels.
    """
    table, folds = clues.table(labelled.triples), np.arange(len(labelled)) % _FOLDS
    fair_margins = np.empty(len(labelled))
    for fold in np.unique(folds):
        inside, outside = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        fair_margins[inside] = table[inside] @ _regression(table[outside], labelled.truth[outside])
    cuts = np.cumsum([len(_SHARED_MEANS), clues.relations])
    fitted = _Coefficients(*np.split(_regression(table, labelled.truth), cuts))
    return Placement(clues.boundary(fitted), fair_margins)
