"""Distinct (entity, relation) pairs, and the sparse sum of their messages."""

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
    """As torch.unique with its inverse. Where few keys are possible, marking beats sorting."""
    if not keys.is_cpu or limit > 4 * len(keys):
        distinct, places = torch.unique(keys, return_inverse=True)
        return distinct, places
    occurs = torch.zeros(limit, dtype=torch.bool, device="cpu").index_fill_(0, keys, True)
    return occurs.nonzero()[:, 0], (occurs.cumsum(0) - 1).index_select(0, keys)


@dataclass(frozen=True)
class Pairs:
    """Pairs sorted by relation; `counts[r]` of them belong to relation r."""

    entities: Tensor
    relations: Tensor
    counts: list[int]

    @classmethod
    def distinct(
        cls, entities: Tensor, relations: Tensor, entity_count: int, relation_count: int
    ) -> tuple["Pairs", Tensor]:
        """The distinct pairs, and where each given pair stands among them."""
        limit = entity_count * relation_count
        keys, position = _distinct_keys(relations * entity_count + entities, limit)
        of_pair = keys // entity_count
        counts = torch.bincount(of_pair, minlength=relation_count).tolist()
        return cls(keys % entity_count, of_pair, counts), position

    def times(self, rows: Tensor, matrices: Tensor) -> Tensor:
        """Each pair's row times its relation's matrix."""
        return grouped_product(rows, matrices, self.counts)

    @classmethod
    def under(cls, relation: int, size: int, relation_count: int) -> "Pairs":
        """Rows 0 to size - 1, all under one relation."""
        counts = [size if r == relation else 0 for r in range(relation_count)]
        return cls(torch.arange(size), torch.full((size,), relation), counts)

    @classmethod
    def crossed(cls, entities: Tensor, is_wanted: list[bool]) -> "Pairs":
        """All these entities, under each relation that is wanted."""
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
    """Each pair asks for its tail, or for its head. Any of the `candidates` may be the answer."""

    pairs: Pairs
    ask_tails: bool
    candidates: Tensor
    offers_all: bool = False

    def offered(self, rows: Tensor) -> Tensor:
        """Those of the candidates. A whole table is too large to copy for each few queries."""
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
        """For rows that are in that order already. There are `count` relations.

        In place of the candidates, the number of entities offers them all.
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
        """The distinct pairs of the "heads" or "tails", and each triple's place among them."""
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
        # Whole or float32 divisors survive a change of dtype, so a float64 copy is exact.
        self.register_buffer("divisors", divisors[order], persistent=False)
        self.register_buffer("columns", columns[order], persistent=False)
        self.register_buffer("offsets", sizes.cumsum(0) - sizes, persistent=False)

    def forward(self, dense: Tensor) -> Tensor:
        entries = self.divisors.to(dense.dtype).reciprocal()
        return functional.embedding_bag(
            self.columns, dense.contiguous(), self.offsets, mode="sum", per_sample_weights=entries
        )


class _SparseProduct(torch.autograd.Function):
    """Uses a stored transpose, where autograd would sort the edges at every step."""

    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: _SparseRows, transpose: _SparseRows) -> Tensor:
        ctx.transpose = transpose
        return matrix.forward(dense.detach())

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        return ctx.transpose.forward(upstream), None, None


class MessageGraph(nn.Module):
    """Sums one message per distinct (source, relation) pair into the targets."""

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
        return Pairs(self.sources, self.relations, self.counts)

    def forward(self, messages: Tensor) -> Tensor:
        total: Tensor = _SparseProduct.apply(messages, self.matrix, self.transpose)
        return total
