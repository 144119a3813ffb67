"""The `Graph` class, a set of named triples, and functions to select, find and hash its rows."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeGuard

import numpy as np
from numpy.typing import NDArray

TRUE, FALSE, UNLABELLED, UNSURE = 1, 0, -1, -2
Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]
Scores = NDArray[np.float64]
Rows = slice | Ids | Mask | list[int]


@dataclass(frozen=True, eq=False)
class Source:
    """Where a graph's rows came from, and how they were read.

    Attributes:
        origin: The file, folder or known graph from which the rows can be read again, or "".
        table: The table itself, if it was in memory.
        reading: The reading options that were used.
        unused: The reading options that have no effect on such a source, each with the reason.
        labels_are_doubtful: The label column has no header and holds only 1, so it may not be one.
        overlap: A message that says where a published split has one triple in two parts.
        question: A message about a column that may hold labels. The user must settle it before the
            labels are relied on. A pool of candidates ignores it, as nobody takes those for true.
        files: All the files that were read.
        lines: For each row, its line in the file.
        in_train: For each row, whether a published split uses it for training.
        in_validation: For each row, whether a split with a test part uses it for validation.
        seen_by_model: For each row, whether the table says that the model was trained on it.
    """

    origin: str = ""
    table: Any = None
    reading: dict[str, Any] = field(default_factory=dict)
    unused: Mapping[str, str] = field(default_factory=dict)
    has_header: bool = False
    has_labels: bool = True
    labels_are_doubtful: bool = False
    overlap: str | None = None
    question: str | None = None
    files: tuple[Path, ...] = ()
    lines: Ids | None = None
    in_train: Mask | None = None
    in_validation: Mask | None = None
    seen_by_model: Mask | None = None


@dataclass(frozen=True, eq=False)
class Graph:
    """Distinct triples with names, as `read_graph` returns them.

    Attributes:
        name: The name of the file, folder or known graph.
        entities: The entities' names.
        relations: The relations' names.
        triples: A row of (head, relation, tail) per triple, as positions in those two lists.
        labels: Per triple: 1 for true, 0 for false, −1 for none and −2 for unsure.
        notes: What was skipped or guessed in reading.
        scores: A score per triple, or None if the table had no scores.
        entity_features: A row per entity, or None for one-hot inputs.
        relation_features: A row per relation, per inverse and for the self-loop, or None.
        source: pacbound's own bookkeeping. It is not public, and may change.

    Examples:
        >>> graph = pacbound.read_graph([("oak", "near", "ash", "yes"), ("ash", "is", "oak", "no")])
        >>> len(graph), graph.positives, graph.names()[0]
        (2, 1, ('oak', 'near', 'ash'))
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
    source: Source = field(default_factory=Source, repr=False)

    def __len__(self) -> int:
        return len(self.triples)

    @property
    def positives(self) -> int:
        """How many triples are labelled true."""
        return int((self.labels == TRUE).sum())

    @property
    def negatives(self) -> int:
        """How many triples are labelled false."""
        return int((self.labels == FALSE).sum())

    def names(self, rows: Rows = slice(None)) -> list[tuple[str, str, str]]:
        """Return the names of all triples, or of the `rows` given as a slice, mask or positions."""
        entities, relations = self.entities, self.relations
        return [(entities[h], relations[r], entities[t]) for h, r, t in self.triples[rows].tolist()]


def noted(graph: Graph, *notes: str) -> Graph:
    """Return a copy of the graph with these notes added."""
    return replace(graph, notes=(*graph.notes, *notes))


def with_source(graph: Graph, **changes: Any) -> Graph:
    """Return a copy of the graph with these fields of its source replaced."""
    return replace(graph, source=replace(graph.source, **changes))


def with_files(graph: Graph, *paths: Path) -> Graph:
    """Return a copy of the graph whose source also lists these files as read."""
    return with_source(graph, files=(*graph.source.files, *(path.resolve() for path in paths)))


def with_scores(graph: Graph, scores: Scores) -> Graph:
    """Return a copy of the graph with these scores, and with no origin.

    The scores are not in the graph's file, so reading that file again would not give this graph.
    """
    return with_source(replace(graph, scores=scores), origin="")


def subset(graph: Graph, rows: Rows) -> Graph:
    """Return a graph of only these rows, with the same lists of entities and relations."""

    def chosen(column: NDArray[Any] | None) -> Any:
        return None if column is None else column[rows]

    source = graph.source
    return replace(
        graph,
        triples=graph.triples[rows],
        labels=graph.labels[rows],
        scores=chosen(graph.scores),
        source=replace(
            source,
            lines=chosen(source.lines),
            in_train=chosen(source.in_train),
            in_validation=chosen(source.in_validation),
            seen_by_model=chosen(source.seen_by_model),
        ),
    )


def marked_as_training(graph: Graph) -> Mask:
    """Return a mask of the triples that the table says the model was trained on.

    The marks come from a column `in_training`, as PyKEEN writes it, or from a column `split`.
    """
    marks = graph.source.seen_by_model
    return np.zeros(len(graph), bool) if marks is None else marks


def where(graph: Graph, row: int) -> str:
    """Return a triple's place for a message, such as "line 7 of facts.csv"."""
    if graph.source.lines is None:
        return f"row {row + 1} of {graph.name}"
    return f"line {graph.source.lines[row]} of {graph.name}"


def keys_of(triples: Ids, entities: int, relations: int) -> NDArray[Any]:
    """Return a unique integer for each triple, which sorts by head, then relation, then tail."""
    fits = entities * entities * relations < 2**63
    heads, middles, tails = (triples if fits else triples.astype(object)).T
    return (heads * relations + middles) * entities + tails


def keys(graph: Graph) -> NDArray[Any]:
    """Return a unique integer for each of the graph's triples, as `keys_of` does."""
    return keys_of(graph.triples, len(graph.entities), len(graph.relations))


def _ranks(names: Sequence[str]) -> Ids:
    """Return each name's position in sorted order."""
    ranks = np.empty(len(names), dtype=np.int64)
    ranks[sorted(range(len(names)), key=names.__getitem__)] = np.arange(len(names))
    return ranks


def canonical_order(graph: Graph) -> Ids:
    """Return the row indices, sorted by the names of head, relation and tail.

    This order depends neither on the labels nor on the order of the file's rows.
    """
    entities, relations = _ranks(graph.entities), _ranks(graph.relations)
    heads, middles, tails = graph.triples.T
    ranked = np.stack([entities[heads], relations[middles], entities[tails]], axis=1)
    return np.argsort(keys_of(ranked, len(entities), len(relations)))


def fingerprint(graph: Graph, *columns: NDArray[Any]) -> str:
    """Return a SHA-256 of the triples' names and any per-row `columns`, ignoring row order."""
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
    """Return each name's index in `among`, or −1 if it is missing."""
    index = {name: i for i, name in enumerate(among)}
    return np.array([index.get(name, -1) for name in names], dtype=np.int64)


def translate(graph: Graph, entities: Sequence[str], relations: Sequence[str]) -> Ids:
    """Return the graph's triples as indices into other lists of names; −1 for a missing name."""
    entity, relation = positions(graph.entities, entities), positions(graph.relations, relations)
    heads, middles, tails = graph.triples.T
    return np.stack([entity[heads], relation[middles], entity[tails]], axis=1)


def places_in(wanted: NDArray[Any], held: NDArray[Any]) -> Ids:
    """Return the index in `held` of each number in `wanted`, or −1 if it is missing."""
    order = np.argsort(held)
    places = order[np.searchsorted(held[order], wanted).clip(max=len(held) - 1)]
    return np.where(held[places] == wanted, places, -1)


def locate(graph: Graph, pool: Graph) -> Ids:
    """Return the row of `pool` that holds each of the graph's triples, or −1 if none does."""
    triples = translate(graph, pool.entities, pool.relations)
    wanted, held = keys_of(triples, len(pool.entities), len(pool.relations)), keys(pool)
    return np.where((triples >= 0).all(axis=1), places_in(wanted, held), -1)


class DataFrame(Protocol):
    """The parts of a pandas data frame that pacbound uses, so that it need not depend on pandas."""

    @property
    def iloc(self) -> Any: ...

    @property
    def columns(self) -> Any: ...

    def to_numpy(self) -> Any: ...


Column = Iterable[object]
# A data frame, columns by name, or rows such as tuples or those of an array.
AnyTable = DataFrame | Mapping[str, Column] | Iterable[Iterable[object]]
Triples = Graph | AnyTable
# A string is a file, a folder or the name of a known graph.
Data = str | os.PathLike[str] | Triples


def is_data_frame(table: object) -> TypeGuard[DataFrame]:
    """Return whether the object looks like a pandas data frame, without importing pandas."""
    return hasattr(table, "iloc")


class Scorer(Protocol):
    """Any object with a `score` method, such as a predictor, a result or a loaded folder."""

    def score(self, triples: Graph) -> Scores:
        """Return one score for each triple."""
        ...
