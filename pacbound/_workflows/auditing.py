"""Certifying any model, from a table of its scores. No torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from .._base.errors import InputError
from .._base.records import Delta, OpenShare, Real, Record, Seed
from .._certificates.subsets import ConfidentSubset, largest_confident_subset
from .._graphs.graph import UNLABELLED, Graph, Ids, Mask, Scores, noted
from .._graphs.merging import refuse_overlap
from .._graphs.randomness import Stream
from .._graphs.reading import read_graph, reading_of, source_of
from .._graphs.splits import Split, cut, in_order
from .candidates import recorded_basis
from .draws import merged, read_draw, read_sheets
from .judging import breakdown_of, checks_of, holdout_certificate, observe, sizes_of, wrong_of
from .outcome import Predictions, Result
from .settings import check_sheets, stored_options
from .tasks import Basis, Task, after_shift_test


class AuditOptions(Record):
    """A triple is accepted if its score is above `threshold`, or always with `all_accepted`.

    With neither, the threshold is fitted on `threshold_share` of the labelled rows, which the
    certificate then leaves out. A guarantee needs `draw`, the record that `sample` wrote, or
    `assume_uniform`. `sheets` replace the sheets that the record names. `max_error` asks for the
    largest confident subset that can be certified at that error.
    """

    threshold: Real | None = None
    all_accepted: bool = False
    threshold_share: OpenShare = 0.25
    draw: Path | None = None
    sheets: tuple[Path, ...] = ()
    assume_uniform: bool = False
    max_error: OpenShare | None = None
    delta: Delta = 0.05
    seed: Seed = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.all_accepted and self.threshold is not None:
            raise ValueError("choose --threshold or --all-accepted, not both")
        check_sheets(self.sheets, self.draw)
        return self


def _labelled(graph: Graph, options: AuditOptions) -> tuple[Graph, Basis]:
    if options.draw:
        draw = read_draw(options.draw, graph)
        sheets = read_sheets(draw, options.draw, options.sheets, reading_of(graph))
        if not sheets and not graph._has_labels:
            raise InputError(
                f"the sheet that {options.draw} names is not beside it; pass it with --sheet"
            )
        return merged(graph, draw, sheets), recorded_basis(draw, options)
    if not graph._has_labels or (graph.labels == UNLABELLED).all():
        raise InputError(
            f"no row of {graph.name} has a label; draw some with `pacbound sample`, label them, "
            "and pass the record with --draw"
        )
    return graph, Basis.on_trust(options.assume_uniform, options.delta)


def audit_task(graph: Graph, options: AuditOptions) -> Task:
    if graph.scores is None and not options.all_accepted:
        raise InputError(
            f"{graph.name} has no score column; name one with --columns, or pass --all-accepted "
            "if the model accepts every triple in it"
        )
    pool, basis = _labelled(in_order(graph), options)
    labelled = np.flatnonzero(pool.labels != UNLABELLED)
    unseen, fitted = np.flatnonzero(pool.labels == UNLABELLED), labelled[:0]
    if options.threshold is None and not options.all_accepted:
        shuffled = Stream(options.seed, "threshold").shuffled(labelled)
        fitted, labelled = cut(shuffled, options.threshold_share)
        if not len(fitted) or not len(labelled):
            raise InputError(
                f"{len(shuffled)} labelled rows are too few to fit a threshold; pass --threshold"
            )
    description = f"{graph.name}, {len(pool):,} triples as given"
    return Task(pool, description, Split(fitted, labelled, unseen), basis, pool.notes)


def fitted_threshold(scores: Scores, signs: Ids) -> float:
    """The fewest errors on these rows, halfway between two of their scores."""
    usable = np.isfinite(scores) & (signs != 0)
    values, place = np.unique(scores[usable], return_inverse=True)
    if not len(values):
        raise InputError("no row for fitting has a score and a label; pass --threshold")
    # Moving the cut past a score adds its true rows to the errors and takes its false rows away.
    errors = np.append(0, np.cumsum(np.bincount(place, signs[usable])))
    ends = [np.nextafter(values[0], -np.inf)], [np.nextafter(values[-1], np.inf)]
    cuts = np.concatenate([ends[0], values[:-1] / 2 + values[1:] / 2, ends[1]])
    best = np.flatnonzero(errors == errors.min())
    return float(np.nan_to_num(cuts[best[len(best) // 2]]))


def _confident(
    task: Task, wrong: Scores, confidence: Scores, max_error: float
) -> tuple[ConfidentSubset, Mask | None]:
    if not len(task.split.unseen):
        raise InputError("--max-error chooses among unlabelled triples, and every row has a label")
    checks, rows = checks_of(task, wrong), task.covered[0]
    found = largest_confident_subset(checks, confidence[rows], max_error, task.basis.level)
    return found, None if found.cutoff is None else confidence >= found.cutoff


def audited(task: Task, options: AuditOptions, inputs: Mapping[str, Any]) -> Result:
    scores, threshold, notes = task.pool.scores, options.threshold, list(task.notes)
    if options.all_accepted or scores is None:
        margins, predictor = np.ones(len(task.pool)), "accepting every triple"
        confidence = margins if scores is None else scores
    else:
        if threshold is None:
            threshold = fitted_threshold(scores[task.split.support], task.signs[task.split.support])
            notes.append(
                f"The threshold was fitted on {len(task.split.support):,} labelled rows, which "
                "the certificate leaves out."
            )
        with np.errstate(over="ignore"):
            margins = scores - threshold
        confidence, predictor = np.abs(margins), f"accepting scores above {threshold!r}"
        if undecided := int((~(confidence > 0)).sum()):
            notes.append(f"{undecided:,} scores are missing or tie with the threshold: errors all.")
    task, wrong = after_shift_test(task, scores), wrong_of(task, margins)
    subset, confident = None, None
    if options.max_error:
        subset, confident = _confident(task, wrong, confidence, options.max_error)
    return Result(
        sizes_of(task),
        holdout_certificate(task, wrong, predictor),
        observe(task, wrong),
        breakdown_of(task, wrong, None if options.all_accepted else margins),
        options.seed,
        tuple(notes),
        task,
        Predictions(margins, scores, confident),
        {"kind": "audit", "options": stored_options(options), "inputs": inputs},
        subset=subset,
        threshold=threshold,
    )


def _from_arrays(triples: Any, scores: Any, labels: Any) -> Graph:
    rows = triples.to_numpy() if hasattr(triples, "iloc") else triples
    rows = rows.names() if isinstance(rows, Graph) else rows
    table = np.asarray(rows.tolist() if hasattr(rows, "tolist") else rows, dtype=object)
    if table.ndim != 2 or table.shape[1] != 3:
        raise InputError(
            f"with scores or labels, triples must have shape (n, 3), got {table.shape}"
        )
    columns = dict(
        zip(("head", "relation", "tail"), table.T, strict=True), score=scores, label=labels
    )
    return read_graph({name: column for name, column in columns.items() if column is not None})


def audit(
    table: Any,
    options: AuditOptions | Mapping[str, Any] | None = None,
    *,
    scores: Any = None,
    labels: Any = None,
    training: Any = None,
    **changes: Any,
) -> Result:
    """Certify a model from a file or data frame of head, relation, tail, score and label.

    Or pass the triples alone, with `scores` and `labels` as arrays; None or NaN means unseen.
    `training` holds the triples that the model learnt from. Other keywords are `AuditOptions`.
    """
    chosen, has_arrays = (
        AuditOptions.of(options, **changes),
        scores is not None or labels is not None,
    )
    graph = _from_arrays(table, scores, labels) if has_arrays else read_graph(table)
    inputs = {"data": source_of(graph)}
    if training is not None:
        learnt = read_graph(training)
        remedy = "the model has seen them, so remove them from the pool before sampling"
        refuse_overlap(graph, learnt, remedy)
        graph = noted(graph, f"No triple is also in {learnt.name}.")
    return audited(audit_task(graph, chosen), chosen, inputs)
