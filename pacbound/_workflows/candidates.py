"""Tasks whose unseen triples really have no labels."""

from dataclasses import replace

import numpy as np

from .._base.errors import InputError
from .._base.records import Record
from .._graphs.graph import UNLABELLED, UNSURE, Graph, locate, subset
from .._graphs.merging import joined, refuse_overlap
from .._graphs.negatives import with_negatives
from .._graphs.randomness import Stream
from .._graphs.reading import reading_of
from .._graphs.splits import Split, checked_split, given_split, in_order
from .draws import Draw, merged, read_draw, read_sheets
from .settings import CertifyOptions
from .tasks import Basis, Task


def recorded_basis(draw: Draw, options: Record) -> Basis:
    delta = options.model_dump(exclude_unset=True).get("delta")
    if delta not in (None, draw.delta):
        raise InputError(f"delta was fixed at {draw.delta:g} by the draw, got {delta:g}; omit it")
    return draw.basis()


def _without_labels(graph: Graph) -> Graph:
    if graph._has_labels and (graph.labels != UNLABELLED).any():
        raise InputError(
            f"{graph.name} is to be unlabelled, but {int((graph.labels != UNLABELLED).sum()):,} of "
            "its rows have labels; move those to the labelled file"
        )
    return replace(graph, labels=np.full(len(graph), UNLABELLED, np.int8))


def _together(graph: Graph, parts: list[Graph]) -> Graph:
    """Features follow the order of the graph's names, so with them no new name can join."""
    names = None
    if graph.entity_features is not None or graph.relation_features is not None:
        names = graph.entities, graph.relations
    pool = joined(graph.name, parts, names)
    if (pool.triples < 0).any():
        raise InputError(
            f"the unlabelled triples use names that {graph.name} lacks, and so have no features; "
            "put them in that file with empty labels, and give the features for the whole file"
        )
    return replace(
        pool, entity_features=graph.entity_features, relation_features=graph.relation_features
    )


def _given_task(graph: Graph, candidates: Graph | None, options: CertifyOptions) -> Task:
    """The labelled triples are said to be a sample of labelled and unlabelled together."""
    if candidates:
        refuse_overlap(candidates, graph, "a triple is labelled or unseen, not both; remove them")
    if not graph.negatives:
        raise InputError(
            f"{graph.name} has no false triple, so it is no sample of the unlabelled ones; draw "
            "one with `pacbound sample`, label it, and pass its record with --draw"
        )
    pool = in_order(_together(graph, [graph, _without_labels(candidates)]) if candidates else graph)
    split = given_split(pool, pool.labels != UNLABELLED, options.support_share, options.seed)
    labelled = len(pool) - len(split.unseen)
    description = (
        f"{graph.name}, {labelled:,} labelled triples and {len(split.unseen):,} unlabelled ones"
    )
    description += f" from {candidates.name}" if candidates else ""
    basis = Basis.on_trust(options.assume_uniform, options.delta)
    return Task(pool, description, split, basis, pool.notes)


def _drawn_task(graph: Graph, candidates: Graph, options: CertifyOptions) -> Task:
    """Labelled triples outside the pool are the support; without any, part of the draw is."""
    assert options.draw
    candidates = in_order(candidates)
    draw = read_draw(options.draw, candidates)
    basis = recorded_basis(draw, options)
    rows = locate(graph, candidates)
    undrawn = subset(graph, (rows >= 0) & ~np.isin(rows, draw.rows()))
    refuse_overlap(undrawn, candidates, "they were not drawn, so they must be unseen; remove them")
    sheets = read_sheets(draw, options.draw, options.sheets, reading_of(graph))
    sample = merged(candidates, draw, [*sheets, replace(subset(graph, rows >= 0), notes=())])
    background = subset(graph, (rows < 0) & (graph.labels > UNLABELLED))
    # Unsure, for now, marks the drawn rows: false triples must be made without their labels.
    masked = replace(
        sample, labels=np.where(sample.labels == UNLABELLED, UNLABELLED, UNSURE).astype(np.int8)
    )
    pool = _together(graph, [masked, background])
    if background.positives and not background.negatives:
        pool = with_negatives(pool, options.negatives, Stream(options.seed, "negatives"))
    pool = replace(pool, labels=np.concatenate([sample.labels, pool.labels[len(sample) :]]))
    drawn, unseen = (
        np.flatnonzero(sample.labels != UNLABELLED),
        np.flatnonzero(sample.labels == UNLABELLED),
    )
    if len(background):
        split = checked_split(Split(np.arange(len(sample), len(pool)), drawn, unseen), graph.name)
    else:
        split = given_split(pool, sample.labels != UNLABELLED, options.support_share, options.seed)
    description = f"{candidates.name}, {len(sample):,} triples of which {len(drawn):,} were drawn"
    return Task(pool, description, split, basis, pool.notes)


def candidate_task(graph: Graph, candidates: Graph | None, options: CertifyOptions) -> Task:
    if options.keep_split:
        raise InputError("--keep-split is for a published split; omit it with unlabelled triples")
    if not options.draw:
        return _given_task(graph, candidates, options)
    if candidates is None:
        raise InputError("--draw needs the pool that was sampled; pass it with --unlabelled")
    return _drawn_task(graph, candidates, options)
