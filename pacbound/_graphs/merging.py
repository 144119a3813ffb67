"""Joining graphs, renaming, and what to do when a triple occurs twice."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .._base.errors import InputError, shown
from .graph import (
    UNLABELLED,
    Graph,
    Ids,
    Source,
    keys,
    locate,
    noted,
    positions,
    subset,
    translate,
    where,
)


def _sorted_names(names: Sequence[str], rename: Callable[[str], str]) -> tuple[list[str], Ids]:
    new = [rename(name) for name in names]
    ordered = sorted(set(new))
    return ordered, positions(new, ordered)


def renamed(graph: Graph, entity: Callable[[str], str], relation: Callable[[str], str]) -> Graph:
    """Also sorts the names, so that ids do not depend on the order of a file's rows."""
    entities, entity_ids = _sorted_names(graph.entities, entity)
    relations, relation_ids = _sorted_names(graph.relations, relation)
    heads, middles, tails = graph.triples.T
    triples = np.stack([entity_ids[heads], relation_ids[middles], entity_ids[tails]], axis=1)
    return replace(graph, entities=entities, relations=relations, triples=triples)


def _refuse_conflict(graph: Graph, first: Ids, later: Ids, clash: str) -> None:
    if not len(later):
        return
    pair = np.argmin(later)
    a, b = int(first[pair]), int(later[pair])
    lines = f"rows {a + 1} and {b + 1}"
    if graph.source.lines is not None:
        lines = f"lines {graph.source.lines[a]} and {graph.source.lines[b]}"
    raise InputError(
        f"{lines} of {graph.name} give the triple {shown(graph.names([a])[0])} {clash} "
        f"(such triples in all: {len(np.unique(first)):,}); keep one row of each"
    )


def without_repeats(graph: Graph) -> Graph:
    """Drop rows that repeat an earlier one, and refuse those that contradict it."""
    _, firsts, which = np.unique(keys(graph), return_index=True, return_inverse=True)
    if len(firsts) == len(graph):
        return graph
    later = np.flatnonzero(firsts[which] != np.arange(len(graph)))
    first = firsts[which[later]]
    a, b = graph.labels[first], graph.labels[later]
    half_labelled = (a == UNLABELLED) != (b == UNLABELLED)
    clashes = {
        "different labels": (a != b) & ~half_labelled,
        "as both labelled and unseen": half_labelled,
    }
    if graph.scores is not None:
        x, y = graph.scores[first], graph.scores[later]
        clashes["different scores"] = (x != y) & ~(np.isnan(x) & np.isnan(y))
    for clash, rows in clashes.items():
        _refuse_conflict(graph, first[rows], later[rows], clash)
    note = f"{len(later):,} repeated rows were dropped, the first on {where(graph, later[0])}."
    return noted(subset(graph, np.sort(firsts)), note)


def refuse_overlap(graph: Graph, other: Graph, remedy: str) -> None:
    shared = np.flatnonzero(locate(graph, other) >= 0)
    if len(shared):
        raise InputError(
            f"{len(shared):,} of the triples in {graph.name} are also in {other.name}, first "
            f"{shown(graph.names(shared[:1])[0])} on {where(graph, int(shared[0]))}; {remedy}"
        )


def joined(
    name: str,
    parts: Sequence[Graph],
    names: tuple[Sequence[str], Sequence[str]] | None = None,
) -> Graph:
    """The parts' rows in turn, over the given entities and relations or else all of theirs."""
    entities, relations = names or (
        sorted({entity for part in parts for entity in part.entities}),
        sorted({relation for part in parts for relation in part.relations}),
    )
    return Graph(
        name,
        entities,
        relations,
        np.concatenate([translate(part, entities, relations) for part in parts]),
        np.concatenate([part.labels for part in parts]),
        tuple(note for part in parts for note in part.notes),
        source=Source(
            has_header=any(part.source.has_header for part in parts),
            has_labels=any(part.source.has_labels for part in parts),
            files=tuple(file for part in parts for file in part.source.files),
        ),
    )
