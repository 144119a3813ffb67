"""The base classes of the decoders, and the functions that they share.

One decoder computes one score, so a network holds two: one for false and one for true.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .activations import clip_rows
from .expansion import Family, Slots
from .layers import Site
from .pairs import Batch, Pairs, Queries
from .weights import Matrices

RelationMap = Callable[[Tensor, Pairs], Tensor]


class Answers(NamedTuple):
    """The scores of all candidate answers to some ranking queries.

    `scores` has a row per query and a column per candidate. `squares` has an entry per query: the
    squared size of the rows from which it was scored, which training uses as a penalty.
    """

    scores: Tensor
    squares: Tensor


class Decoder(nn.Module):
    """The base of all decoders, which score triples from entity and relation representations."""

    def __init__(self, site: Site) -> None:
        super().__init__()
        self.relation_count, self.width = site.layout.inputs.relations, site.width

    def forward(self, entities: Tensor | None, relations: Tensor | None, batch: Batch) -> Tensor:
        """Return one score per triple of the batch."""
        raise NotImplementedError

    def minus(
        self, other: "Decoder", entities: Tensor | None, relations: Tensor | None, batch: Batch
    ) -> Tensor:
        """Return this decoder's score minus the other decoder's, for each triple."""
        return self.forward(entities, relations, batch) - other.forward(entities, relations, batch)

    def answers(
        self, entities: Tensor | None, relations: Tensor | None, queries: Queries
    ) -> Answers:
        """Score every candidate of every query, as `forward` would but at far less cost."""
        raise NotImplementedError

    def expand(self) -> Slots:
        """Return this decoder's matrices in the general form."""
        raise NotImplementedError


class NamedDecoder(Decoder):
    """The base of the named decoders, such as TransE and DistMult.

    Such a decoder multiplies the entity representations by one matrix, T_ent (`entity_table`), and
    then applies a cheap linear map that depends on the relation.
    """

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        # Without an encoder, the rows of T_ent are the entity representations.
        self.radius = None if site.layout.depth else site.layout.architecture.entity_radius
        deviation = 0.1 if site.entities_one_hot else None
        self.entity_table = Matrices(site.rng, 1, (site.entity_width, site.width), deviation)

    def vectors(self, site: Site, deviation: float = 0.3) -> Matrices:
        """Create a learnable row vector for each relation."""
        return Matrices(site.rng, self.relation_count, (1, site.width), deviation)

    def square_matrices(self, site: Site) -> Matrices:
        """Create a learnable square matrix for each relation."""
        return Matrices(site.rng, self.relation_count, (site.width, site.width), site.width**-0.5)

    def embed(self, entities: Tensor | None) -> Tensor:
        """Return the entity representations times T_ent, or T_ent itself for one-hot inputs."""
        table = clip_rows(self.entity_table.times(None), self.radius)
        return table if entities is None else entities @ table

    def family(self, relation_map: RelationMap, both_sides: bool = False) -> Family:
        """Return the matrices T_ent B_r, or T_ent B_r T_entᵀ with `both_sides`.

        B_r is the matrix of `relation_map` for relation r, found by applying it to the identity.
        """
        table = self.embed(None)
        identity = torch.eye(self.width, dtype=table.dtype)

        def core(r: int) -> Tensor:
            return relation_map(identity, Pairs.under(r, self.width, self.relation_count))

        return Family.factored(table, core, self.relation_count, both_sides)


def per_pair(vectors: Matrices, pairs: Pairs) -> Tensor:
    """Return the vector of each pair's relation."""
    return vectors.values.squeeze(1).index_select(0, pairs.relations)


def complex_product(left: Tensor, right: Tensor) -> Tensor:
    """Multiply complex numbers elementwise, in rows of real parts followed by imaginary parts."""
    (a, b), (p, q) = left.chunk(2, dim=1), right.chunk(2, dim=1)
    return torch.cat([a * p - b * q, a * q + b * p], dim=1)


def unit_parts(vectors: Matrices, parts: int) -> Tensor:
    """Normalise each relation's vector to unit complex numbers (2 parts) or quaternions (4)."""
    numbers = vectors.values.view(vectors.count, parts, -1)
    return nn.functional.normalize(numbers, dim=1).flatten(1)
