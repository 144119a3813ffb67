"""Gathering an audit's evidence: its pool, scores, draw and labels, each checked for faults."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..claims.drawn import Drawn, drawn_pool, unused_without_draw
from ..claims.guards import check_names, pair_leak, refuse_marked, refuse_trained, spelt_alike
from ..claims.labels import has_label, refuse_doubtful_labels
from ..claims.learnt import Learnt
from ..claims.log import Design, Log, on_trust, tries_premise
from ..claims.question import (
    UNSEEN_BY_MODEL,
    for_question,
    for_recorded_scores,
    under_draw,
    with_recorded_rule,
)
from ..claims.reasons import Code, Reason
from ..core.errors import InputError, command, option
from ..core.graph import UNLABELLED, Column, Data, Graph, subset, with_scores
from ..core.options import names_no_rule
from ..core.randomness import Stream
from ..core.records import refuse_unused
from ..core.splits import Split, cut, in_order, salt_for
from ..interop.pykeen_scores import refuse_without_factory
from ..learn.asking import checked_scores
from ..readers.reading import with_columns
from .options import AuditOptions


def _pool_without_draw(graph: Graph, options: AuditOptions) -> tuple[Graph, Design]:
    """Return the pool in canonical order and its design, for labels that have no recorded draw.

    That the labelled rows are a uniform sample cannot be checked, only assumed with
    `assume_uniform`. Raise an error if there are no labels, or if they look misread.
    """
    if not has_label(graph).any():
        raise InputError(
            f"no row of {graph.name} has a label; draw some with {command('sample')}, label "
            f"them, and pass the record with {option('draw')}"
        )
    refuse_doubtful_labels(graph, "add a header that names its columns")
    return in_order(graph), on_trust(options.assume_uniform, options.delta)


def _split(pool: Graph, options: AuditOptions, drawn: Drawn | None) -> Split:
    """Split the pool into support, checked and unseen rows.

    The support is a random share of the labelled rows, on which the threshold is fitted. It is
    empty if no threshold needs fitting.
    """
    labelled = drawn.counted_places() if drawn else np.flatnonzero(pool.labels != UNLABELLED)
    unseen = np.delete(np.arange(len(pool)), labelled)
    if not len(labelled):
        raise InputError(f"every drawn triple of {pool.name} is a training triple; draw afresh")
    if not names_no_rule(options):
        return Split(labelled[:0], labelled, unseen)
    salt = salt_for(labelled)
    shuffled = Stream(options.seed, "threshold", salt).shuffled(labelled)
    support, checked = cut(shuffled, options.threshold_share)
    if not len(support) or not len(checked):
        raise InputError(
            f"{len(labelled)} labelled rows are too few to fit a threshold; pass "
            f"{option('threshold')}"
        )
    return Split(support, checked, unseen, salt)


def _unused(given: AuditOptions, fits_threshold: bool, drawn: Drawn | None) -> dict[str, str]:
    """Return the options that have no effect on this audit, each with the reason."""
    unused = unused_without_draw(given)
    if not (drawn and drawn.draw.precision):
        unused["precision"] = f"it needs a draw that {command('sample')} made for a precision"
    if drawn and not drawn.draw.is_uniform:
        unused["max_error"] = "the labels are not a uniform draw from this pool"
    if not fits_threshold:
        return unused | dict.fromkeys(("threshold_share", "seed"), "no threshold is fitted")
    return unused | (
        {"seed": "the draw's own seed chooses the rows on which the threshold is fitted"}
        if given.draw
        else {}
    )


def _audit_log(graph: Graph, given: AuditOptions) -> tuple[Log, AuditOptions, Drawn | None]:
    """Return the audit's log, its options as completed from the draw's record, and any draw."""
    drawn = drawn_pool(graph, given) if given.draw else None
    options = given
    if drawn:  # use the draw's seed to choose the support, so that users cannot try several seeds
        options = AuditOptions.of(with_recorded_rule(given, drawn.draw), seed=drawn.draw.seed)
        drawn = drawn if names_no_rule(options) else drawn.as_planned()
    if graph.scores is None and not options.all_accepted:
        raise InputError(
            f"{graph.name} has no score column; call it score in the header, or pass "
            f"{option('all_accepted', True)} if the model accepts every triple in it"
        )
    pool, design = (
        (drawn.pool, drawn.draw.design()) if drawn else _pool_without_draw(graph, options)
    )
    if not drawn:
        refuse_marked(graph, f"remove those rows, or let {command('sample')} leave them out")
    deleted = np.flatnonzero(drawn.is_deleted) if drawn else np.empty(0, np.int64)
    size = len(pool) - len(deleted)
    description = f"{graph.name}, {size:,} triples as given"
    if size < len(graph):
        description = f"{graph.name}, the {size:,} triples that the model was not trained on"
    if drawn and drawn.draw.is_labelled_by_function:
        description += ". A function gave the labels, and the limit is no better than its verdicts"
    if drawn and (pool.labels != UNLABELLED).all() and drawn.draw.changes:
        raise InputError(
            f"every triple of {graph.name} has a label, so no limit is needed; count its errors"
        )
    log = Log(
        pool,
        description,
        _split(pool, options, drawn),
        design,
        pool.notes,
        _unused(given, names_no_rule(options), drawn),
        tries=options.tries,
        is_refitted=names_no_rule(options),
        files=(*graph.source.files, *(drawn.files if drawn else ())),
        background=deleted,
        sampling=drawn.draw.sampling() if drawn else None,
    )
    if drawn is None:
        premises = UNSEEN_BY_MODEL, tries_premise(options.tries, "model and rule")
        return log.resting_on(*premises), options, None
    return under_draw(log, drawn, options), options, drawn


def _checked_against_training(log: Log, training: Graph) -> Log:
    """Raise an error if the pool holds a training triple, or else note the check in the log."""
    notes = check_names(*spelt_alike(training, log.pool))
    remedy = (
        f"the model has seen them, so give the training triples to {command('sample')}, which "
        "leaves them out"
    )
    # Skip deleted rows: a labelled triple may have been moved from the pool to the training graph.
    present = subset(log.pool, np.delete(np.arange(len(log.pool)), log.background))
    refuse_trained(present, training, remedy)
    log = log.noting(*(notes or [f"No triple is also in {training.name}."]))
    return replace(log, files=(*log.files, *training.source.files))


@dataclass(frozen=True, eq=False)
class AuditEvidence:
    """The inputs of an audit, after they have been read and checked.

    Attributes:
        graph: The table as it was given.
        log: Its pool, with the labels and all that is known of how they were drawn.
        options: The audit's options, completed from the draw's record.
        drawn: The recorded draw, if there is one.
        kept_log: The log for the scores that the draw recorded, if the scores have changed and the
            present model may have learnt the labels. Those labels still limit the old model's
            error, and each disagreement between the two models is counted as a further error.
    """

    graph: Graph
    log: Log
    options: AuditOptions
    drawn: Drawn | None
    kept_log: Log | None = None


def gathered(graph: Graph, given: AuditOptions, training: Graph | None) -> AuditEvidence:
    """Read an audit's draw and labels, and check them against the training triples."""
    log, options, drawn = _audit_log(graph, given)
    kept_log = None
    if drawn:
        if drawn.scores_changed and drawn.draw.scores and drawn.draw.is_uniform:
            kept_log = for_recorded_scores(log, drawn, options)
        log = for_question(log, drawn, options)
        kept_log = kept_log if log.breach and options.threshold is not None else None
    if training is not None:
        log = _checked_against_training(log, training)
        # Only a uniform sample is tested for leaks. Other draws use scores that were recorded
        # before their labels, and their checked triples differ from the unseen ones by design.
        if drawn is None or drawn.draw.is_uniform:
            log = log.breached_by(pair_leak(log, training))
    refuse_unused(given, log.unused)
    if options.max_error and not len(log.split.unseen):
        raise InputError(
            f"{option('max_error')} chooses among unlabelled triples, and every row has a label"
        )
    return AuditEvidence(graph, log, options, drawn, kept_log)


def checked_against_learnt(log: Log, learnt: Learnt) -> Log:
    """Mark the log as not proven if the model's training record includes a checked label.

    That record overrules the assumption that the model has seen none of those labels.
    """
    if log.doubt or UNSEEN_BY_MODEL not in log.premises:
        return log
    if count := int(learnt.knows_label(subset(log.pool, log.split.checked)).sum()):
        return log.breached_by(Reason(Code.LEARNT_CHECKED_LABELS, {"count": count}))
    return log


def scored_table(table: Data, scores: Any, labels: Column | None) -> Graph:
    """Return the table as a graph with these labels and scores, calling the model if given one."""
    refuse_without_factory(scores)
    is_scorer = callable(getattr(scores, "score", None))
    if not (is_scorer or callable(scores)):
        return with_columns(table, score=scores, label=labels)
    graph = with_columns(table, label=labels)
    if is_scorer:
        return with_scores(graph, scores.score(graph))
    return with_scores(graph, checked_scores(scores(graph.names()), len(graph), "triples"))
