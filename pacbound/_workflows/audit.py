"""Certifying any model, from its scores. No torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.records import refuse_unused
from .._base.spelling import option
from .._certificates.subsets import ConfidentSubset, largest_confident_subset
from .._designs.audited import audit_task
from .._designs.task import Task, after_shift_test
from .._graphs.data import Column, Data
from .._graphs.graph import Graph, Scores, noted, with_scores
from .._graphs.merging import refuse_overlap
from .._methods.holdout import Holdout
from .._methods.observing import checks_of, sizes_of
from .._readers.reading import as_graph, with_columns
from .._scorers.function import ScoreFunction
from .._scorers.registry import scorer_of
from .._scorers.rules import AboveThreshold, AcceptAll, fitted_threshold
from .._scorers.scorer import Scorer
from .._scorers.table import TableScorer
from .._settings.options import AuditOptions
from .._storage.results import AuditInputs, AuditRecord, origin_of, with_absolute_paths
from .._storage.sheets import Predictions
from .outcome import Outcome, with_statement
from .result import Result, result_of


def _threshold_rule(
    task: Task, model: TableScorer, threshold: float | None
) -> tuple[AboveThreshold, list[str]]:
    support, notes = task.split.support, []
    if threshold is None:
        threshold = fitted_threshold(model.scores[support], task.signs[support])
        notes.append(
            f"The threshold was fitted on {len(support):,} labelled rows, which the certificate "
            "leaves out."
        )
    undecided = int((np.isnan(model.scores) | (model.scores == threshold)).sum())
    if undecided:
        notes.append(f"{undecided:,} scores are missing or tie with the threshold: errors all.")
    return AboveThreshold(model, threshold), notes


def _confident_subset(
    task: Task, margins: Scores, confidence: Scores, max_error: float
) -> ConfidentSubset:
    if not len(task.split.unseen):
        raise InputError(
            f"{option('max_error')} chooses among unlabelled triples, and every row has a label"
        )
    checks = checks_of(task, margins)
    return largest_confident_subset(checks, confidence[task.covered], max_error, task.design.level)


def run_audit(task: Task, options: AuditOptions, inputs: AuditInputs) -> Outcome:
    scores, notes = task.pool.scores, list(task.notes)
    model = None if scores is None else TableScorer(task.pool, scores)
    rule: AcceptAll | AboveThreshold = AcceptAll()
    if model and not options.all_accepted:
        rule, rule_notes = _threshold_rule(task, model, options.threshold)
        notes += rule_notes
    task, method = after_shift_test(task, model), Holdout(covers=rule.description)
    finding = method.judge(task, rule)

    subset = is_confident = None
    if options.max_error:
        confidence = np.abs(finding.margins)
        if options.all_accepted and scores is not None:
            confidence = scores
        subset = _confident_subset(task, finding.margins, confidence, options.max_error)
        if subset.cutoff is not None:
            is_confident = confidence >= subset.cutoff
    record = AuditRecord(
        sizes=sizes_of(task),
        certificate=method.certificate(task, finding.limit),
        observed=finding.observed,
        breakdown=finding.breakdown,
        subset=subset,
        threshold=rule.threshold if isinstance(rule, AboveThreshold) else None,
        notes=notes,
        seed=options.seed,
        options=with_absolute_paths(options),
        inputs=inputs,
    )
    return Outcome(with_statement(record), task, Predictions(finding.margins, scores, is_confident))


def apart_from_training(pool: Graph, training: Graph | None) -> Graph:
    if training is None:
        return pool
    remedy = "the model has seen them, so remove them from the pool before sampling"
    refuse_overlap(pool, training, remedy)
    return noted(pool, f"No triple is also in {training.name}.")


def audit(
    table: Data,
    options: AuditOptions | Mapping[str, Any] | None = None,
    *,
    scores: Column | ScoreFunction | Scorer | None = None,
    labels: Column | None = None,
    training: Data | None = None,
    **changes: Any,
) -> Result:
    """Certify any model, from its scores and a labelled sample.

    Args:
        table: The pool, as anything that `read_graph` takes: head, relation and tail, with
            columns for score and label unless those come from elsewhere.
        options: An `AuditOptions`, or a dict of its fields.
        scores: One per triple. Or the model that gives them: one of pacbound's, or a function
            from a list of (head, relation, tail) to as many numbers.
        labels: One per triple, where None or NaN means unseen.
        training: The triples that the model learnt from. A pool that holds any is refused.
        **changes: Fields of `AuditOptions`. One that would have no effect is refused.

    Returns:
        The certificate.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> result = pacbound.audit(
        ...     pool, scores=lambda triples: [0.9] * len(triples),
        ...     labels=[True] * 200 + [None] * 800, threshold=0.5, assume_uniform=True,
        ... )
        >>> result.certificate.unseen_errors
        13
    """
    chosen = AuditOptions.of(options, **changes)
    model = scorer_of(scores)
    if model is None:
        graph = with_columns(table, score=scores, label=labels)
    else:
        graph = with_columns(table, label=labels)
        graph = with_scores(graph, model.score(graph))
    inputs = AuditInputs(data=origin_of(graph))
    graph = apart_from_training(graph, None if training is None else as_graph(training))
    task = audit_task(graph, chosen)
    refuse_unused(chosen, changes, task.unused)
    return result_of(run_audit(task, chosen, inputs))
