"""The diffusion matrices S_r, which weight the messages. This module needs no torch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .architecture import GraphInputs


@dataclass(frozen=True, eq=False)
class Diffusion:
    """The matrices S_r of all relations, stored as one list of weighted edges.

    S_r[target, source] is the sum of 1 / divisor over the edges of relation r from source to
    target.
    """

    sources: NDArray[np.int64]
    relations: NDArray[np.int64]
    targets: NDArray[np.int64]
    divisors: NDArray[np.int64] | NDArray[np.float32]
    entities: int
    relation_count: int

    @classmethod
    def of(cls, inputs: GraphInputs, aggregator: str) -> "Diffusion":
        """Build the matrices from the inputs' edges, adding inverse edges and self-loops.

        Messages go from head to tail. If the inputs list their own `messages`, those are used as
        they are, and the aggregator is ignored.
        """
        kinds = 2 * inputs.relations + 1
        if inputs.messages is not None:
            sources, relations, targets = np.array(inputs.messages.T, np.int64, order="C")
            given = np.array(inputs.divisors, np.float32)
            return cls(sources, relations, targets, given, inputs.entities, kinds)
        heads, forward, tails = np.asarray(inputs.edges, dtype=np.int64).reshape(-1, 3).T
        everyone = np.arange(inputs.entities)
        loops = np.full(inputs.entities, 2 * inputs.relations)
        sources = np.concatenate([heads, tails, everyone])
        relations = np.concatenate([forward, forward + inputs.relations, loops])
        targets = np.concatenate([tails, heads, everyone])
        if aggregator == "sum":
            divisors = np.ones_like(targets)
        else:
            group = targets if aggregator == "mean" else relations * inputs.entities + targets
            _, member, sizes = np.unique(group, return_inverse=True, return_counts=True)
            divisors = sizes[member]
        return cls(sources, relations, targets, divisors, inputs.entities, kinds)

    @property
    def weights(self) -> NDArray[np.float64]:
        """The weight of each edge, 1 / divisor."""
        return 1 / self.divisors.astype(np.float64)

    def infinity_norms(self) -> NDArray[np.float64]:
        """Return the theorems' k_r, the largest row sum of S_r, for each relation."""
        rows, row = np.unique(self.relations * self.entities + self.targets, return_inverse=True)
        norms = np.zeros(self.relation_count)
        np.maximum.at(norms, rows // self.entities, np.bincount(row, self.weights))
        return norms

    def joint_norm(self) -> float:
        """Return K, the largest row sum of Σ_r S_r."""
        return float(np.bincount(self.targets, self.weights, minlength=1).max())
