"""Indexing by distinct (entity, relation) pairs, and the sparse sum of the pairs' messages."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from .diffusion import Diffusion
from .grouped import grouped_product
from .rows import Picks


def _distinct_keys(keys: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    """Return the sorted distinct keys and each key's index among them, like `torch.unique`.

    All keys are below `limit`. If that is small and the keys are on the CPU, marking those that
    occur is faster than sorting.
    """
    if not keys.is_cpu or limit > 4 * len(keys):
        distinct, places = torch.unique(keys, return_inverse=True)
        return distinct, places
    occurs = torch.zeros(limit, dtype=torch.bool, device="cpu").index_fill_(0, keys, True)
    return occurs.nonzero()[:, 0], (occurs.cumsum(0) - 1).index_select(0, keys)


@dataclass(frozen=True)
class Pairs:
    """A list of (entity, relation) pairs, sorted by relation. Relation r has `counts[r]` pairs."""

    entities: Tensor
    relations: Tensor
    counts: list[int]

    @classmethod
    def distinct(
        cls, entities: Tensor, relations: Tensor, entity_count: int, relation_count: int
    ) -> tuple["Pairs", Tensor]:
        """Return the distinct pairs, and the index of each given pair among them."""
        limit = entity_count * relation_count
        keys, position = _distinct_keys(relations * entity_count + entities, limit)
        of_pair = keys // entity_count
        counts = torch.bincount(of_pair, minlength=relation_count).tolist()
        return cls(keys % entity_count, of_pair, counts), position

    def times(self, rows: Tensor, matrices: Tensor) -> Tensor:
        """Multiply each pair's row by the matrix of its relation."""
        return grouped_product(rows, matrices, self.counts)

    @classmethod
    def under(cls, relation: int, size: int, relation_count: int) -> "Pairs":
        """Return the pairs of the entities 0 to `size` − 1 with one relation."""
        counts = [size if r == relation else 0 for r in range(relation_count)]
        return cls(torch.arange(size), torch.full((size,), relation), counts)

    @classmethod
    def crossed(cls, entities: Tensor, is_wanted: list[bool]) -> "Pairs":
        """Return the pairs of each of these entities with each relation that `is_wanted` marks."""
        relations = torch.arange(len(is_wanted), device=entities.device)
        if not all(is_wanted):
            relations = relations[is_wanted]
        return cls(
            entities.repeat(len(relations)),
            relations[:, None].expand(-1, len(entities)).flatten(),
            [len(entities) * wanted for wanted in is_wanted],
        )


@dataclass(frozen=True)
class Queries:
    """Ranking queries: (entity, relation) pairs that all ask for a tail, or all for a head.

    Any of the `candidates` may be the answer. `offers_all` says that these are all the entities.
    """

    pairs: Pairs
    ask_tails: bool
    candidates: Tensor
    offers_all: bool = False

    def offered(self, rows: Tensor) -> Tensor:
        """Return the candidates' rows from a table with a row per entity.

        If all entities are candidates, the table itself is returned, since it is too large to copy
        for each small batch of queries.
        """
        return rows if self.offers_all else rows.index_select(0, self.candidates)

    @classmethod
    def sorted_by_relation(
        cls,
        entities: Tensor,
        relations: Tensor,
        count: int,
        ask_tails: bool,
        candidates: Tensor | int,
    ) -> "Queries":
        """Build queries from entities and relations that are already sorted by relation.

        `count` is the number of relations. To make every entity a candidate, pass the number of
        entities as `candidates`.
        """
        pairs = Pairs(entities, relations, torch.bincount(relations, minlength=count).tolist())
        if isinstance(candidates, int):
            return cls(pairs, ask_tails, torch.arange(candidates), offers_all=True)
        return cls(pairs, ask_tails, candidates)


class Batch:
    """Triples of shape (n, 3), indexed once so that scoring them again is cheap."""

    def __init__(self, triples: Tensor, entity_count: int, relation_count: int) -> None:
        self.triples = triples
        self.heads, self.relations, self.tails = triples.T.contiguous()
        self._sizes = entity_count, relation_count
        self._sides: dict[str, tuple[Pairs, Picks]] = {}
        self.tail_picks = Picks(self.tails, entity_count)

    def side(self, name: str) -> tuple[Pairs, Picks]:
        """Return the distinct pairs of one side, and the index of each triple's pair among them.

        `name` is "heads" for the (head, relation) pairs, or "tails" for the (tail, relation) pairs.
        """
        if name not in self._sides:
            pairs, places = Pairs.distinct(getattr(self, name), self.relations, *self._sizes)
            self._sides[name] = pairs, Picks(places, len(pairs.entities))
        return self._sides[name]


class _SparseRows(nn.Module):
    """A fixed sparse matrix with entries 1 / divisor, stored by row."""

    columns: Tensor
    offsets: Tensor
    divisors: Tensor

    def __init__(self, rows: Tensor, columns: Tensor, divisors: Tensor, height: int) -> None:
        super().__init__()
        order = torch.argsort(rows, stable=True)
        sizes = torch.bincount(rows, minlength=height)
        # Store the divisors rather than their reciprocals. Integers and float32 numbers convert to
        # float64 without rounding, so a float64 copy of the model keeps its full precision.
        self.register_buffer("divisors", divisors[order], persistent=False)
        self.register_buffer("columns", columns[order], persistent=False)
        self.register_buffer("offsets", sizes.cumsum(0) - sizes, persistent=False)

    def forward(self, dense: Tensor) -> Tensor:
        """Return this sparse matrix times the dense one."""
        entries = self.divisors.to(dense.dtype).reciprocal()
        return functional.embedding_bag(
            self.columns, dense.contiguous(), self.offsets, mode="sum", per_sample_weights=entries
        )


class _SparseProduct(torch.autograd.Function):
    """The product of a fixed sparse matrix with a dense one, with its own backward pass.

    The backward pass uses a stored transpose, where autograd would sort the edges at every step.
    """

    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: _SparseRows, transpose: _SparseRows) -> Tensor:
        """Return `matrix` times `dense`, and keep `transpose` for the backward pass."""
        ctx.transpose = transpose
        return matrix.forward(dense.detach())

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        """Return the gradient of the dense factor: the transpose times the upstream gradient."""
        return ctx.transpose.forward(upstream), None, None


class MessageGraph(nn.Module):
    """The graph along which messages pass.

    It takes one message per distinct (source, relation) pair, and returns the weighted sum of the
    messages that reach each entity.
    """

    sources: Tensor
    relations: Tensor

    def __init__(self, diffusion: Diffusion) -> None:
        super().__init__()
        pairs, pair_of_edge = Pairs.distinct(
            torch.from_numpy(diffusion.sources),
            torch.from_numpy(diffusion.relations),
            diffusion.entities,
            diffusion.relation_count,
        )
        self.counts = pairs.counts
        self.register_buffer("sources", pairs.entities, persistent=False)
        self.register_buffer("relations", pairs.relations, persistent=False)
        targets, divisors = map(torch.from_numpy, (diffusion.targets, diffusion.divisors))
        self.matrix = _SparseRows(targets, pair_of_edge, divisors, diffusion.entities)
        self.transpose = _SparseRows(pair_of_edge, targets, divisors, len(pairs.entities))

    @property
    def pairs(self) -> Pairs:
        """The distinct (source, relation) pairs, in the order of their messages."""
        return Pairs(self.sources, self.relations, self.counts)

    def forward(self, messages: Tensor) -> Tensor:
        """Return each entity's weighted sum of incoming messages, given one message per pair."""
        return _SparseProduct.apply(messages, self.matrix, self.transpose)
