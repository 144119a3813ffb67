"""Joining graphs, renaming entities and relations, and handling repeated triples."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .errors import InputError, option, shown
from .graph import (
    UNLABELLED,
    Graph,
    Ids,
    Scores,
    Source,
    keys,
    locate,
    noted,
    positions,
    subset,
    translate,
    where,
    with_source,
)
from .negatives import among


def _sorted_names(names: Sequence[str], rename: Callable[[str], str]) -> tuple[list[str], Ids]:
    """Return the distinct new names in sorted order, and each old name's index among them."""
    new = [rename(name) for name in names]
    ordered = sorted(set(new))
    return ordered, positions(new, ordered)


def renamed(graph: Graph, entity: Callable[[str], str], relation: Callable[[str], str]) -> Graph:
    """Return the graph with its entities and relations renamed by these two functions.

    The new names are sorted, so that ids do not depend on the order of a file's rows.
    """
    entities, entity_ids = _sorted_names(graph.entities, entity)
    relations, relation_ids = _sorted_names(graph.relations, relation)
    heads, middles, tails = graph.triples.T
    triples = np.stack([entity_ids[heads], relation_ids[middles], entity_ids[tails]], axis=1)
    return replace(graph, entities=entities, relations=relations, triples=triples)


def _refuse_conflict(graph: Graph, first: Ids, later: Ids, clash: str, remedy: str = "") -> None:
    """Raise an error about the earliest conflict, if there is any.

    Row `later[i]` conflicts with row `first[i]`, and `clash` says in words how.
    """
    if not len(later):
        return
    pair = np.argmin(later)
    a, b = int(first[pair]), int(later[pair])
    lines = f"rows {a + 1} and {b + 1}"
    if graph.source.lines is not None:
        lines = f"lines {graph.source.lines[a]} and {graph.source.lines[b]}"
    raise InputError(
        f"{lines} of {graph.name} give the triple {shown(graph.names([a])[0])} {clash} "
        f"(such triples in all: {len(np.unique(first)):,}); keep one row of each{remedy}"
    )


def dropping_remedy() -> str:
    """Return the end of an error message, which suggests the option `drop_contradictions`."""
    return f", or leave such triples out with {option('drop_contradictions', True)}"


def _merged(scores: Scores, first: Ids, later: Ids, how: str) -> Scores:
    """Return the scores, with each `first` row's replaced by the max, min or mean of its copies.

    The copies are that row and its `later` rows. Missing scores (NaN) are ignored.
    """
    merged = scores.copy()
    if how != "mean":
        {"max": np.fmax, "min": np.fmin}[how].at(merged, first, scores[later])
        return merged
    sums, counts = np.where(np.isnan(scores), 0, scores), 1 - np.isnan(scores)
    with np.errstate(invalid="ignore"):
        np.add.at(sums, first, sums[later])
        np.add.at(counts, first, counts[later])
        return sums / counts


def _repeats(graph: Graph) -> tuple[Ids, Ids]:
    """Return two aligned arrays: the first occurrence of each repeated row, and the repeat."""
    all_keys = keys(graph)
    ordered = np.sort(all_keys)  # far quicker than argsort, and few rows need their positions
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    rows = np.flatnonzero(among(all_keys, repeated)) if len(repeated) else np.empty(0, np.int64)
    _, firsts, which = np.unique(all_keys[rows], return_index=True, return_inverse=True)
    first = rows[firsts[which]]
    return first[first != rows], rows[first != rows]


def without_repeats(
    graph: Graph, drop_contradictions: bool = False, merge_scores: str | None = None
) -> Graph:
    """Return the graph without the rows that repeat an earlier triple.

    Copies with different labels raise an error, unless `drop_contradictions` leaves that triple
    out. So do copies with different scores, unless `merge_scores` is max, min or mean. A triple
    that occurs both with and without a label is always an error.
    """
    first, later = _repeats(graph)
    if not len(later):
        return graph
    is_kept = np.ones(len(graph), bool)
    is_kept[later] = False
    notes = [f"{len(later):,} repeated rows were dropped, the first on {where(graph, later[0])}."]
    a, b = graph.labels[first], graph.labels[later]
    is_half = (a == UNLABELLED) != (b == UNLABELLED)
    if not drop_contradictions:
        clash = (a != b) & ~is_half
        _refuse_conflict(graph, first[clash], later[clash], "different labels", dropping_remedy())
    _refuse_conflict(graph, first[is_half], later[is_half], "as both labelled and unseen")
    if len(torn := np.unique(first[a != b])):
        is_kept[torn] = False
        notes.append(
            f"{len(torn):,} triples with different labels were left out, the first on "
            f"{where(graph, torn[0])}."
        )
    if graph.scores is not None:
        x, y = graph.scores[first], graph.scores[later]
        differ = (x != y) & ~(np.isnan(x) & np.isnan(y)) & is_kept[first]
        if not merge_scores:
            remedy = f", or merge them with {option('merge_scores', 'max')} (or min, or mean)"
            _refuse_conflict(graph, first[differ], later[differ], "different scores", remedy)
        elif count := len(np.unique(first[differ])):
            graph = replace(graph, scores=_merged(graph.scores, first, later, merge_scores))
            notes.append(f"{count:,} triples with different scores got their {merge_scores}.")
    if (marks := graph.source.seen_by_model) is not None:  # a mark on any copy counts
        marks = marks.copy()
        marks[first[marks[later]]] = True
        graph = with_source(graph, seen_by_model=marks)
    if not is_kept.any():
        raise InputError(f"every triple of {graph.name} is given with different labels")
    return noted(subset(graph, is_kept), *notes)


def refuse_overlap(graph: Graph, other: Graph, remedy: str) -> None:
    """Raise an error if the two graphs have a triple in common."""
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
    """Return one graph with the rows of all parts, in order. Scores and features are not kept.

    `names` gives its entities and relations. By default they are all those of the parts, sorted.
    """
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
            question=next(filter(None, (part.source.question for part in parts)), None),
            files=tuple(file for part in parts for file in part.source.files),
        ),
    )
