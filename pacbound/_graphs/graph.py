"""A pool of triples with names."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

TRUE, FALSE, UNLABELLED, UNSURE = 1, 0, -1, -2
Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Graph:
    """Distinct triples, as (head, relation, tail) positions in `entities` and `relations`.

    A label is 1 for true, 0 for false, −1 for none and −2 for unsure.
    """

    name: str
    entities: Sequence[str] = field(repr=False)
    relations: Sequence[str] = field(repr=False)
    triples: Ids = field(repr=False)
    labels: NDArray[np.int8] = field(repr=False)
    notes: tuple[str, ...] = ()
    scores: NDArray[np.float64] | None = field(default=None, repr=False)
    entity_features: NDArray[np.float32] | None = field(default=None, repr=False)
    relation_features: NDArray[np.float32] | None = field(default=None, repr=False)
    _has_labels: bool = field(default=True, repr=False)
    _in_train: Mask | None = field(default=None, repr=False)
    _lines: Ids | None = field(default=None, repr=False)
    _origin: str = field(default="", repr=False)
    _reading: dict[str, Any] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.triples)

    @property
    def positives(self) -> int:
        return int((self.labels == TRUE).sum())

    @property
    def negatives(self) -> int:
        return int((self.labels == FALSE).sum())

    def names(self, rows: Any = slice(None)) -> list[tuple[str, str, str]]:
        """The chosen triples, by name."""
        entities, relations = self.entities, self.relations
        return [(entities[h], relations[r], entities[t]) for h, r, t in self.triples[rows].tolist()]


def noted(graph: Graph, *notes: str) -> Graph:
    return replace(graph, notes=(*graph.notes, *notes))


def subset(graph: Graph, rows: Any) -> Graph:
    per_row = ("triples", "labels", "scores", "_in_train", "_lines")
    columns = {name: getattr(graph, name) for name in per_row}
    return replace(graph, **{name: x[rows] for name, x in columns.items() if x is not None})


def where(graph: Graph, row: int) -> str:
    """A triple's place, for a message."""
    if graph._lines is None:
        return f"row {row + 1} of {graph.name}"
    return f"line {graph._lines[row]} of {graph.name}"


def keys_of(triples: Ids, entities: int, relations: int) -> NDArray[Any]:
    """One number per triple, ordered by head, relation and tail."""
    fits = entities * entities * relations < 2**63
    heads, middles, tails = (triples if fits else triples.astype(object)).T
    return (heads * relations + middles) * entities + tails


def keys(graph: Graph) -> NDArray[Any]:
    return keys_of(graph.triples, len(graph.entities), len(graph.relations))


def _ranks(names: Sequence[str]) -> Ids:
    ranks = np.empty(len(names), dtype=np.int64)
    ranks[sorted(range(len(names)), key=names.__getitem__)] = np.arange(len(names))
    return ranks


def canonical_order(graph: Graph) -> Ids:
    """The rows in order of their names, which neither labels nor the file's order can change."""
    entities, relations = _ranks(graph.entities), _ranks(graph.relations)
    heads, middles, tails = graph.triples.T
    ranked = np.stack([entities[heads], relations[middles], entities[tails]], axis=1)
    return np.argsort(keys_of(ranked, len(entities), len(relations)))


def fingerprint(graph: Graph, *columns: NDArray[Any]) -> str:
    """SHA-256 of the named triples and any per-row columns, whatever the rows' order."""
    order = canonical_order(graph)
    digest = hashlib.sha256()
    for place, names in enumerate((graph.entities, graph.relations, graph.entities)):
        used, position = np.unique(graph.triples[order, place], return_inverse=True)
        used_names = [names[i] for i in used.tolist()]
        digest.update(json.dumps(sorted(used_names)).encode())
        digest.update(_ranks(used_names)[position].astype("<i8").tobytes())
    for column in columns:
        digest.update(column[order].astype("<f8").tobytes())
    return digest.hexdigest()


def positions(names: Sequence[str], among: Sequence[str]) -> Ids:
    """Where each name stands in `among`, or −1."""
    index = {name: i for i, name in enumerate(among)}
    return np.array([index.get(name, -1) for name in names], dtype=np.int64)


def translate(graph: Graph, entities: Sequence[str], relations: Sequence[str]) -> Ids:
    """The graph's triples as positions in other lists of names; −1 where a name is not there."""
    entity, relation = positions(graph.entities, entities), positions(graph.relations, relations)
    heads, middles, tails = graph.triples.T
    return np.stack([entity[heads], relation[middles], entity[tails]], axis=1)


def locate(graph: Graph, pool: Graph) -> Ids:
    """The row of `pool` that holds each of the graph's triples, or −1."""
    triples = translate(graph, pool.entities, pool.relations)
    wanted, held = keys_of(triples, len(pool.entities), len(pool.relations)), keys(pool)
    order = np.argsort(held)
    rows = order[np.searchsorted(held[order], wanted).clip(max=len(held) - 1)]
    return np.where((triples >= 0).all(axis=1) & (held[rows] == wanted), rows, -1)
