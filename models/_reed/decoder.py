"""What all decoders share. One instance gives one score, so a network holds two."""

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
    """A score per query and candidate, and per query the squared size of the rows behind them."""

    scores: Tensor
    squares: Tensor


class Decoder(nn.Module):
    def forward(self, entities: Tensor | None, relations: Tensor | None, batch: Batch) -> Tensor:
        """One score per triple."""
        raise NotImplementedError

    def minus(
        self, other: "Decoder", entities: Tensor | None, relations: Tensor | None, batch: Batch
    ) -> Tensor:
        """This score less the other."""
        return self.forward(entities, relations, batch) - other.forward(entities, relations, batch)

    def answers(
        self, entities: Tensor | None, relations: Tensor | None, queries: Queries
    ) -> Answers:
        """What `forward` would give for every candidate of every query, at far less cost."""
        raise NotImplementedError

    def expand(self) -> Slots:
        raise NotImplementedError


class NamedDecoder(Decoder):
    """Projects entities by T_ent, then applies a cheap linear map per relation."""

    def __init__(self, site: Site) -> None:
        super().__init__()
        self.relation_count, self.width = site.layout.inputs.relations, site.width
        # Without an encoder, the rows of T_ent are the entity representations.
        self.radius = None if site.layout.depth else site.layout.architecture.entity_radius
        deviation = 0.1 if site.entities_one_hot else None
        self.entity_table = Matrices(site.rng, 1, (site.entity_width, site.width), deviation)

    def vectors(self, site: Site, deviation: float = 0.3) -> Matrices:
        return Matrices(site.rng, self.relation_count, (1, site.width), deviation)

    def squares(self, site: Site) -> Matrices:
        return Matrices(site.rng, self.relation_count, (site.width, site.width), site.width**-0.5)

    def embed(self, entities: Tensor | None) -> Tensor:
        table = clip_rows(self.entity_table.times(None), self.radius)
        return table if entities is None else entities @ table

    def family(self, relation_map: RelationMap, both_sides: bool = False) -> Family:
        """T_ent B_r or T_ent B_r T_entᵀ, where B_r is the map applied to the identity."""
        table = self.embed(None)
        identity = torch.eye(self.width, dtype=table.dtype)

        def core(r: int) -> Tensor:
            return relation_map(identity, Pairs.under(r, self.width, self.relation_count))

        return Family.factored(table, core, self.relation_count, both_sides)


def per_pair(vectors: Matrices, pairs: Pairs) -> Tensor:
    return vectors.values.squeeze(1).index_select(0, pairs.relations)


def complex_product(left: Tensor, right: Tensor) -> Tensor:
    """Rows hold the real parts, then the imaginary parts."""
    (a, b), (p, q) = left.chunk(2, dim=1), right.chunk(2, dim=1)
    return torch.cat([a * p - b * q, a * q + b * p], dim=1)


def unit_parts(vectors: Matrices, parts: int) -> Tensor:
    """Each relation's vector as unit complex numbers (2 parts) or unit quaternions (4)."""
    numbers = vectors.values.view(vectors.count, parts, -1)
    return nn.functional.normalize(numbers, dim=1).flatten(1)
