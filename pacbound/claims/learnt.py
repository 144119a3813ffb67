"""Record which triples a model of pacbound's learnt from, so that it is not checked on them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..core.graph import FALSE, Graph, Ids, Mask, locate
from .kept_pool import Checksums, checksums, is_among


def _none() -> Checksums:
    """Return an empty array of checksums."""
    return np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class Learnt:
    """Checksums of the triples that a model learnt from. Both arrays are empty if that is unknown.

    Attributes:
        labelled: The triples whose labels the model was trained or tuned on.
        unlabelled: The triples that it learnt from, or passes messages along, without their labels.
    """

    labelled: Checksums = field(default_factory=_none)
    unlabelled: Checksums = field(default_factory=_none)

    @classmethod
    def of(
        cls, pool: Graph, labelled: Ids, unlabelled: Ids | None = None, given: Sequence[Graph] = ()
    ) -> Self:
        """Record the `labelled` rows of a pool, and any `unlabelled` triples in the pool's ids.

        A false triple counts only if one of the `given` graphs holds it. One that pacbound
        generated tells the model nothing, even if it happens to be checked later.
        """
        sums, is_given = checksums(pool), pool.labels != FALSE
        for graph in given:
            is_given |= locate(pool, graph) >= 0
        own = np.intersect1d(sums[labelled], sums[is_given])
        if unlabelled is None:
            return cls(own)
        others = np.intersect1d(checksums(replace(pool, triples=unlabelled)), sums[is_given])
        return cls(own, np.setdiff1d(others, own))

    def knows_label(self, triples: Graph) -> Mask:
        """Return for each triple whether the model was trained or tuned on its label."""
        return is_among(checksums(triples), self.labelled)

    def has_met(self, triples: Graph) -> Mask:
        """Return for each triple whether the model learnt from it, with or without its label."""
        return is_among(checksums(triples), np.append(self.labelled, self.unlabelled))


def learnt_by(model: Any) -> Learnt:
    """Return what a predictor, a result or the `score` method of either has learnt from."""
    owner = getattr(model, "__self__", model)
    for holder in (owner, getattr(owner, "_predictor", None)):
        if isinstance(learnt := getattr(holder, "learnt", None), Learnt):
            return learnt
    return Learnt()
