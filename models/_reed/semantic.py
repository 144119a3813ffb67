"""The semantic matching decoders, whose score is f = H[h] Ū_r H[t]ᵀ.

In a named decoder such as DistMult, Ū_r = T_ent B_r T_entᵀ, and the decoders differ in B_r.
"""

import math

import torch
from torch import Tensor

from .decoder import Answers, Decoder, NamedDecoder, complex_product, per_pair, unit_parts
from .expansion import Slot, Slots
from .layers import Site
from .pairs import Batch, Pairs, Queries
from .rows import row_products
from .weights import Matrices


def _answers(entities: Tensor, given: Tensor, mapped: Tensor, queries: Queries) -> Answers:
    """Score each query's candidates by their dot product with the query's row of `mapped`.

    `given` holds the row of each query's known entity, and `mapped` the same row multiplied by the
    relation's matrix.
    """
    scores = mapped @ queries.offered(entities).T
    return Answers(scores, given.square().sum(1) + mapped.square().sum(1))


def _conjugate(numbers: Tensor, parts: int = 2) -> Tensor:
    """Return the conjugates of complex numbers (2 parts) or quaternions (4), real parts first."""
    real = numbers.shape[1] // parts
    return torch.cat([numbers[:, :real], -numbers[:, real:]], dim=1)


class GeneralSM(Decoder):
    """The general semantic matching decoder, in which every Ū_r is a free matrix."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        count, size = self.relation_count, site.entity_width
        deviation = 2 / math.sqrt((2 * count + 1) * site.width)
        self.bilinear = Matrices(site.rng, count, (size, size), deviation)

    def forward(self, entities: Tensor | None, relations: Tensor | None, batch: Batch) -> Tensor:
        """Return each triple's bilinear score: head row times relation matrix times tail row."""
        return self.match(entities, self.bilinear.values, batch)

    def minus(
        self, other: Decoder, entities: Tensor | None, relations: Tensor | None, batch: Batch
    ) -> Tensor:
        """Return this decoder's scores minus the other's, from the difference of their matrices."""
        assert isinstance(other, GeneralSM)
        return self.match(entities, self.bilinear.values - other.bilinear.values, batch)

    @staticmethod
    def match(entities: Tensor | None, matrices: Tensor, batch: Batch) -> Tensor:
        """Return H[h] matrices[r] H[t]ᵀ for each triple (h, r, t) of the batch."""
        if entities is None:
            return matrices[batch.relations, batch.heads, batch.tails]
        pairs, head_of = batch.side("heads")
        heads = pairs.times(entities.index_select(0, pairs.entities), matrices)
        return row_products(heads, head_of, entities, batch.tail_picks)

    def answers(
        self, entities: Tensor | None, relations: Tensor | None, queries: Queries
    ) -> Answers:
        """Return every candidate's bilinear score for each query, and the sizes to penalise."""
        values, pairs = self.bilinear.values, queries.pairs
        matrices = values if queries.ask_tails else values.mT
        if entities is not None:
            given = entities.index_select(0, pairs.entities)
            return _answers(entities, given, pairs.times(given, matrices), queries)
        rows = matrices[pairs.relations, pairs.entities]
        return Answers(rows[:, queries.candidates], rows.square().mean(1))

    def expand(self) -> Slots:
        """Return the decoder's own bilinear matrices, which are already in the general form."""
        return {"bilinear": self.bilinear.slot()}


class MappedSM(NamedDecoder):
    """A semantic matching decoder whose subclass applies B_r as a linear map.

    `map_heads` must compute x B_r for each row x, and `map_tails` must compute x B_rᵀ.
    """

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each head's row times its relation's matrix B_r. A subclass must define this."""
        raise NotImplementedError

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each tail's row times the transpose of B_r. A subclass must define this."""
        raise NotImplementedError

    def forward(self, entities: Tensor | None, relations: Tensor | None, batch: Batch) -> Tensor:
        """Return each triple's score: the dot product of its mapped head and its embedded tail."""
        embedded = self.embed(entities)
        pairs, head_of = batch.side("heads")
        heads = self.map_heads(embedded.index_select(0, pairs.entities), pairs)
        return row_products(heads, head_of, embedded, batch.tail_picks)

    def answers(
        self, entities: Tensor | None, relations: Tensor | None, queries: Queries
    ) -> Answers:
        """Return each mapped query's dot product with every candidate, and sizes to penalise."""
        embedded = self.embed(entities)
        given = embedded.index_select(0, queries.pairs.entities)
        relation_map = self.map_heads if queries.ask_tails else self.map_tails
        return _answers(embedded, given, relation_map(given, queries.pairs), queries)

    def expand(self) -> Slots:
        """Return the general form's bilinear slot, with T_ent B_r T_entᵀ for each relation."""
        return {"bilinear": Slot(self.family(self.map_heads, both_sides=True))}


class _NamedSM(MappedSM):
    """A decoder whose B_r is made from one learnable vector or matrix per relation, in `cores`."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.cores = self.make_cores(site)

    def make_cores(self, site: Site) -> Matrices:
        """Create the weights from which B_r is made: by default a vector for each relation."""
        return self.vectors(site)


class RESCAL(_NamedSM):
    """The RESCAL decoder, in which B_r is a full matrix."""

    def make_cores(self, site: Site) -> Matrices:
        """Create a full learnable square matrix B_r for each relation."""
        return self.square_matrices(site)

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each head's row times its relation's matrix."""
        return pairs.times(rows, self.cores.values)

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each tail's row times the transpose of its relation's matrix."""
        return pairs.times(rows, self.cores.values.mT)


class DistMult(_NamedSM):
    """The DistMult decoder, in which B_r is diagonal."""

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return the elementwise product of each row and its relation's vector."""
        return rows * per_pair(self.cores, pairs)

    map_tails = map_heads


class HolE(_NamedSM):
    """The HolE decoder, in which B_r is circulant: B_r[i, j] = r[(j − i) mod d]."""

    def make_cores(self, site: Site) -> Matrices:
        """Create a learnable vector for each relation, with initial deviation 0.3 / √width."""
        return self.vectors(site, deviation=0.3 / math.sqrt(site.width))

    def _circulants(self) -> Tensor:
        """Return the circulant matrix B_r of each relation."""
        steps = torch.arange(self.width, device=self.cores.values.device)
        return self.cores.values.squeeze(1)[:, (steps - steps[:, None]) % self.width]

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each head's row times its relation's circulant matrix."""
        return pairs.times(rows, self._circulants())

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each tail's row times the transpose of its relation's circulant matrix."""
        return pairs.times(rows, self._circulants().mT)


class ComplEx(_NamedSM):
    """The ComplEx decoder, in which B_r = [[P, Q], [−Q, P]] with diagonal blocks."""

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return the elementwise complex product of each head's row and its relation's vector."""
        return complex_product(rows, per_pair(self.cores, pairs))

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return the complex product of each tail's row and its relation's conjugated vector."""
        return complex_product(rows, _conjugate(per_pair(self.cores, pairs)))


class ANALOGY(_NamedSM):
    """The ANALOGY decoder, which is DistMult on half the coordinates and ComplEx on the rest.

    So B_r scales the first half of the coordinates, and rotates and scales pairs of the others.
    """

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each row times its relation's vector: half as real numbers, half as complex."""
        (real, paired), (scales, turns) = rows.chunk(2, 1), per_pair(self.cores, pairs).chunk(2, 1)
        return torch.cat([real * scales, complex_product(paired, turns)], dim=1)

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return the same product as `map_heads`, with the relation's complex half conjugated."""
        (real, paired), (scales, turns) = rows.chunk(2, 1), per_pair(self.cores, pairs).chunk(2, 1)
        return torch.cat([real * scales, complex_product(paired, _conjugate(turns))], dim=1)


class SimplE(_NamedSM):
    """The SimplE decoder, in which B_r = ½ [[0, P], [Q, 0]] with diagonal blocks."""

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return half the product of each row and its relation's vector, with halves swapped."""
        return (rows * per_pair(self.cores, pairs) / 2).roll(self.width // 2, dims=1)

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Swap the halves of each row, and return half its product with the relation's vector."""
        return rows.roll(self.width // 2, dims=1) * per_pair(self.cores, pairs) / 2


def _hamilton_product(left: Tensor, right: Tensor) -> Tensor:
    """Multiply quaternions elementwise, in rows with one block for each of the four parts."""
    (a, b, c, d), (p, q, u, v) = left.chunk(4, dim=1), right.chunk(4, dim=1)
    parts = [
        a * p - b * q - c * u - d * v,
        a * q + b * p + c * v - d * u,
        a * u - b * v + c * p + d * q,
        a * v + b * u - c * q + d * p,
    ]
    return torch.cat(parts, dim=1)


class QuatE(_NamedSM):
    """The QuatE decoder, in which B_r is the Hamilton product with unit quaternions.

    A row holds the quaternions' four parts in four consecutive blocks.
    """

    def _units(self, pairs: Pairs) -> Tensor:
        """Return the unit quaternions of each pair's relation."""
        return unit_parts(self.cores, 4).index_select(0, pairs.relations)

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return the Hamilton product of each head's row and its relation's unit quaternions."""
        return _hamilton_product(rows, self._units(pairs))

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return the Hamilton product of each row and its relation's conjugate unit quaternions."""
        return _hamilton_product(rows, _conjugate(self._units(pairs), parts=4))
