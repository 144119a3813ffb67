"""Placing a network's boundary between true and false, with a few real labels.

The boundary is a logistic regression on four features of a triple (see `Features`). Each relation
has its own intercept and its own slope on the margin. These are shrunk toward the values that all
relations share, so a hundred labels go a long way.
"""

import numpy as np
import torch
from scipy import optimize, sparse, special

from ..core.graph import Ids, Scores
from ..core.network import models
from .losses import Examples
from .predictor import ExactNetwork

_FOLDS = 5


# Gaussian priors: before any label is seen, a higher score is likelier to be true.
_SHARED_MEANS = np.array([0.0, 2.0, 0.0, 0.0, 0.0])
_SHARED_PRECISIONS = np.array([0.1, 1.0, 1.0, 1.0, 1.0])
_RELATION_PRECISION = 3.0


def _pair_keys(triples: Ids, relations: int) -> tuple[Ids, Ids]:
    """Return the keys of each triple's (head, relation) and (relation, tail) pair."""
    return triples[:, 0] * relations + triples[:, 1], triples[:, 2] * relations + triples[:, 1]


def _sums(triples: Ids, relations: int, values: Scores | None = None) -> Scores:
    """Return each relation's sum of `values`, or its number of triples if there are no values."""
    return np.bincount(triples[:, 1], values, relations).astype(float)


def usual_margins(network: ExactNetwork, facts: Ids, candidates: Ids) -> Scores:
    """Return each relation's mean margin on its facts, or on its candidates if it has no facts."""
    relations = network.model.layout.inputs.relations
    triples = np.concatenate([facts, candidates[~np.isin(candidates[:, 1], facts[:, 1])]])
    totals = _sums(triples, relations, network.margins(triples))
    return totals / _sums(triples, relations).clip(1)


class Features:
    """The regression's four features of a candidate, none of which needs a label.

    - Its margin, less the mean margin of the relation's facts. Training to rank does not fix the
      level of a relation's margins.
    - How many candidates share its head and relation.
    - How many candidates share its relation and tail.
    - How much commoner its relation is among the candidates than among the facts.
    """

    def __init__(self, model: "models.ReED", facts: Ids, candidates: Ids) -> None:
        self.network, self.relations = ExactNetwork(model), model.layout.inputs.relations
        self.pair_counts = [
            np.unique(keys, return_counts=True) for keys in _pair_keys(candidates, self.relations)
        ]
        in_pool, in_facts = (_sums(triples, self.relations) for triples in (candidates, facts))
        self.excess = np.log1p(in_pool) - np.log1p(in_facts)
        self.usual = usual_margins(self.network, facts, candidates)
        raw = self._raw(candidates)
        self.centres, deviations = raw.mean(0), raw.std(0)
        self.scales = np.where(deviations > 1e-9, deviations, 1)

    def _raw(self, candidates: Ids) -> Scores:
        """Return the four features of each candidate, before they are standardised."""
        margins, relations = self.network.margins(candidates), candidates[:, 1]
        sides = zip(self.pair_counts, _pair_keys(candidates, self.relations), strict=True)
        sharing = [np.log(counts)[np.searchsorted(keys, own)] for (keys, counts), own in sides]
        return np.column_stack([margins - self.usual[relations], *sharing, self.excess[relations]])

    def table(self, candidates: Ids) -> sparse.csr_array:
        """Return the design matrix: a row per candidate, and a column per coefficient.

        First come the intercept and the four features, which all relations share. Then comes what
        each relation adds to the intercept, and last what each adds to the weight of the margin.
        """
        features = (self._raw(candidates) - self.centres) / self.scales
        size = len(candidates)
        places = np.arange(size), candidates[:, 1]
        by_relation = [
            sparse.csr_array((values, places), (size, self.relations))
            for values in (np.ones(size), features[:, 0])
        ]
        shared = sparse.csr_array(np.column_stack([np.ones(size), features]))
        return sparse.hstack([shared, *by_relation], format="csr")

    def boundary(self, coefficients: Scores) -> "models.Boundary":
        """Convert the regression's coefficients into a `Boundary` of gains and offsets.

        A boundary allows no gain above 1 in size. If there is one, the whole logit is divided by
        the largest, which changes no answer.
        """
        cuts = np.cumsum([len(_SHARED_MEANS), self.relations])
        shared, intercepts, slopes = np.split(coefficients, cuts)
        constant, weights = shared[0], shared[1:] / self.scales
        gains = weights[0] + slopes / self.scales[0]
        offsets = constant + intercepts - gains * (self.usual + self.centres[0])
        offsets += weights[3] * self.excess - weights[1:] @ self.centres[1:]
        largest = max(1.0, float(np.abs(gains).max()))
        parts = [gains / largest, offsets / largest]
        for (keys, counts), weight in zip(self.pair_counts, weights[1:3], strict=True):
            parts += [keys, weight * np.log(counts) / largest]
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

    return optimize.minimize(cost_and_slope, means, jac=True, method="L-BFGS-B").x


def place_boundary(features: Features, labelled: Examples) -> tuple["models.Boundary", Scores]:
    """Fit the boundary to the labelled triples, and return it with their cross-validated margins.

    Each of those margins comes from a fit that did not see that triple's label. The labelled
    triples must be among the candidates, and the network must not have seen their labels.
    """
    table, folds = features.table(labelled.triples), np.arange(len(labelled)) % _FOLDS
    held_out_margins = np.empty(len(labelled))
    for fold in np.unique(folds):
        inside, outside = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        held_out_margins[inside] = table[inside] @ _regression(
            table[outside], labelled.truth[outside]
        )
    return features.boundary(_regression(table, labelled.truth)), held_out_margins
