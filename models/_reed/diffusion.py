"""The diffusion matrices S_r as one list of weighted edges. No torch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .architecture import GraphInputs


@dataclass(frozen=True, eq=False)
class Diffusion:
    """S_r[target, source] is the sum of 1 / divisor over the matching edges."""

    sources: NDArray[np.int64]
    relations: NDArray[np.int64]
    targets: NDArray[np.int64]
    divisors: NDArray[np.int64] | NDArray[np.float32]
    entities: int
    relation_count: int

    @classmethod
    def of(cls, inputs: GraphInputs, aggregator: str) -> "Diffusion":
        """Add inverses and self-loops to the edges. Messages go from head to tail."""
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
        return 1 / self.divisors.astype(np.float64)

    def infinity_norms(self) -> NDArray[np.float64]:
        """k_r: the largest row sum of each S_r."""
        rows, row = np.unique(self.relations * self.entities + self.targets, return_inverse=True)
        norms = np.zeros(self.relation_count)
        np.maximum.at(norms, rows // self.entities, np.bincount(row, self.weights))
        return norms

    def joint_norm(self) -> float:
        """K: the largest row sum over all relations together."""
        return float(np.bincount(self.targets, self.weights, minlength=1).max())
