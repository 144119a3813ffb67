"""What a model of pacbound's has learnt from, so that nobody checks it on those triples."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..core.graph import Graph, Ids, Mask, subset
from .kept_pool import Checksums, checksums


def _none() -> Checksums:
    return np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class Learnt:
    """Checksums of triples. Both lists are empty where nothing is known of the training.

    Attributes:
        labelled: Those whose labels the model was trained or tuned on.
        unlabelled: Those that it learnt from, or passes messages along, without their labels.
    """

    labelled: Checksums = field(default_factory=_none)
    unlabelled: Checksums = field(default_factory=_none)

    @classmethod
    def of(cls, pool: Graph, labelled: Ids, unlabelled: Ids | None = None) -> Self:
        """Record the `labelled` rows of a pool, and any `unlabelled` triples in the pool's ids."""
        own = np.unique(checksums(subset(pool, labelled)))
        if unlabelled is None:
            return cls(own)
        return cls(own, np.setdiff1d(checksums(replace(pool, triples=unlabelled)), own))

    def knows_label(self, triples: Graph) -> Mask:
        return np.isin(checksums(triples), self.labelled)

    def has_met(self, triples: Graph) -> Mask:
        return np.isin(checksums(triples), np.append(self.labelled, self.unlabelled))


def learnt_by(model: Any) -> Learnt:
    """Return what a predictor, a result or the `score` method of either has learnt from."""
    owner = getattr(model, "__self__", model)
    for holder in (owner, getattr(owner, "_predictor", None)):
        if isinstance(learnt := getattr(holder, "learnt", None), Learnt):
            return learnt
    return Learnt()
