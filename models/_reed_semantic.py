"""Semantic matching decoders: f = H[h] Ū_r H[t]ᵀ, with Ū_r = T_ent B_r T_entᵀ in named ones."""

import math

import torch
from torch import Tensor

from ._reed_decoder import Answers, Decoder, NamedDecoder, complex_product, per_pair, unit_parts
from ._reed_expansion import Slot, Slots
from ._reed_layers import Site
from ._reed_pairs import Batch, Pairs, Queries
from ._reed_rows import row_products
from ._reed_weights import Matrices


def _answers(entities: Tensor, matrices: Tensor, queries: Queries) -> Answers:
    """Of the score entities[h] matrices[r] entities[t]ᵀ."""
    given = entities.index_select(0, queries.pairs.entities)
    matrices = matrices if queries.ask_tails else matrices.mT
    mapped = queries.pairs.times(given, matrices)
    scores = mapped @ entities.index_select(0, queries.candidates).T
    return Answers(scores, given.square().sum(1) + mapped.square().sum(1))


class GeneralSM(Decoder):
    """Free Ū_r."""

    def __init__(self, site: Site) -> None:
        super().__init__()
        count, size = site.layout.inputs.relations, site.entity_width
        deviation = 2 / math.sqrt((2 * count + 1) * site.width)
        self.bilinear = Matrices(site.rng, count, (size, size), deviation)

    def forward(self, entities: Tensor | None, relations: Tensor | None, batch: Batch) -> Tensor:
        return self.match(entities, self.bilinear.values, batch)

    def minus(
        self, other: Decoder, entities: Tensor | None, relations: Tensor | None, batch: Batch
    ) -> Tensor:
        assert isinstance(other, GeneralSM)
        return self.match(entities, self.bilinear.values - other.bilinear.values, batch)

    @staticmethod
    def match(entities: Tensor | None, matrices: Tensor, batch: Batch) -> Tensor:
        """H[h] matrices[r] H[t]ᵀ."""
        if entities is None:
            return matrices[batch.relations, batch.heads, batch.tails]
        pairs, head_of = batch.side("heads")
        heads = pairs.times(entities.index_select(0, pairs.entities), matrices)
        return row_products(heads, head_of, entities, batch.tail_picks)

    def answers(
        self, entities: Tensor | None, relations: Tensor | None, queries: Queries
    ) -> Answers:
        matrices, pairs = self.bilinear.values, queries.pairs
        if entities is not None:
            return _answers(entities, matrices, queries)
        rows = (matrices if queries.ask_tails else matrices.mT)[pairs.relations, pairs.entities]
        return Answers(rows[:, queries.candidates], rows.square().mean(1))

    def expand(self) -> Slots:
        return {"bilinear": self.bilinear.slot()}


class MappedSM(NamedDecoder):
    """A subclass gives x ↦ x B_r."""

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        raise NotImplementedError

    def forward(self, entities: Tensor | None, relations: Tensor | None, batch: Batch) -> Tensor:
        embedded = self.embed(entities)
        pairs, head_of = batch.side("heads")
        heads = self.map_heads(embedded.index_select(0, pairs.entities), pairs)
        return row_products(heads, head_of, embedded, batch.tail_picks)

    def answers(
        self, entities: Tensor | None, relations: Tensor | None, queries: Queries
    ) -> Answers:
        embedded = self.embed(entities)
        # Asking for heads needs the transpose of B_r, so B_r is formed: the map of the identity.
        steps = torch.arange(self.width, device=embedded.device)
        pairs = Pairs.crossed(steps, [True] * self.relation_count)
        identities = torch.eye(self.width, dtype=embedded.dtype, device=embedded.device)[
            pairs.entities
        ]
        cores = self.map_heads(identities, pairs).view(-1, self.width, self.width)
        return _answers(embedded, cores, queries)

    def expand(self) -> Slots:
        return {"bilinear": Slot(self.family(self.map_heads, both_sides=True))}


class _NamedSM(MappedSM):
    """B_r is made from one learnable vector or matrix per relation."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.cores = self.make_cores(site)

    def make_cores(self, site: Site) -> Matrices:
        return self.vectors(site)


class RESCAL(_NamedSM):
    """B_r is full."""

    def make_cores(self, site: Site) -> Matrices:
        return self.squares(site)

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        return pairs.times(rows, self.cores.values)


class DistMult(_NamedSM):
    """B_r is diagonal."""

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        return rows * per_pair(self.cores, pairs)


class HolE(_NamedSM):
    """B_r is circulant: B_r[i, j] = r[(j − i) mod d]."""

    def make_cores(self, site: Site) -> Matrices:
        return self.vectors(site, deviation=0.3 / math.sqrt(site.width))

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        steps = torch.arange(self.width, device=rows.device)
        circulants = self.cores.values.squeeze(1)[:, (steps - steps[:, None]) % self.width]
        return pairs.times(rows, circulants)


class ComplEx(_NamedSM):
    """B_r = [[P, Q], [−Q, P]] with diagonal blocks."""

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        return complex_product(rows, per_pair(self.cores, pairs))


class ANALOGY(_NamedSM):
    """B_r scales the first half of the coordinates, and rotates and scales pairs of the rest."""

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        (real, paired), (scales, turns) = rows.chunk(2, 1), per_pair(self.cores, pairs).chunk(2, 1)
        return torch.cat([real * scales, complex_product(paired, turns)], dim=1)


class SimplE(_NamedSM):
    """B_r = ½ [[0, P], [Q, 0]] with diagonal blocks."""

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        return (rows * per_pair(self.cores, pairs) / 2).roll(self.width // 2, dims=1)


class QuatE(_NamedSM):
    """B_r is the Hamilton product with unit quaternions; rows hold the four parts in turn."""

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        a, b, c, d = rows.chunk(4, dim=1)
        p, q, u, v = unit_parts(self.cores, 4).index_select(0, pairs.relations).chunk(4, dim=1)
        parts = [
            a * p - b * q - c * u - d * v,
            a * q + b * p + c * v - d * u,
            a * u - b * v + c * p + d * q,
            a * v + b * u - c * q + d * p,
        ]
        return torch.cat(parts, dim=1)
