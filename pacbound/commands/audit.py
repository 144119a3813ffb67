"""The `audit` command: certify any model from its scores and a labelled sample.

The model is taken as given. At most its threshold is fitted here.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Protocol

import numpy as np
import typer

from ..claims.claim import Claim
from ..claims.classifier import Finding, holdout_finding
from ..claims.draw import record_path
from ..claims.drawn import Drawn, drawn_pool, unused_without_draw
from ..claims.goals import finding_for_draw
from ..claims.guards import (
    after_shift_test,
    check_names,
    pair_leak,
    refuse_marked,
    refuse_trained,
    spelt_alike,
)
from ..claims.labels import has_label, refuse_doubtful_labels
from ..claims.learnt import Learnt, learnt_by
from ..claims.log import (
    Design,
    Log,
    on_trust,
    tries_premise,
)
from ..claims.question import (
    THRESHOLD_SHARE,
    UNSEEN_BY_MODEL,
    for_question,
    for_recorded_scores,
    is_recorded_rule,
    under_draw,
    with_recorded_rule,
)
from ..claims.strata import carried_over_claim
from ..claims.subsets import confident_subset, with_known_false
from ..claims.thresholds import favours_false, under_rule
from ..core.errors import InputError, command, option
from ..core.graph import UNLABELLED, Column, Data, Graph, Scores, subset, with_scores, with_source
from ..core.options import DrawOptions, RuleOptions, names_no_rule
from ..core.randomness import Stream
from ..core.records import OpenShare, Seed, refuse_unused
from ..core.splits import Split, cut, in_order, salt_for
from ..files.draw_files import remember
from ..files.draw_series import labelled_false_elsewhere
from ..files.folder import provenance_of
from ..interop.pykeen_scores import refuse_without_factory
from ..learn.asking import ScoreFunction, checked_scores
from ..readers.objects import class_names
from ..readers.read_options import ReadOptions
from ..readers.reading import as_pool, with_columns
from ..report.text import sentence_of
from ..sampling.outlook import outlook_of
from .delivery import CLASSIFIER_OUTPUTS, Delivery
from .flags import Given, command_line
from .inputs import TrainingFile, pool_from, second_graph
from .result import Result, classifier_claim_names, result_of


class AuditOptions(RuleOptions, DrawOptions):
    """How to turn a model's scores into answers, and where the labels come from.

    A guarantee needs a `draw`, or `assume_uniform`. If neither `threshold` nor `all_accepted` is
    given, the rule that the draw recorded is used. If there is none, a threshold is fitted.

    Examples:
        >>> options = pacbound.AuditOptions(all_accepted=True, assume_uniform=True)
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> pacbound.audit(pool, options, labels=[True] * 200 + [None] * 800).certificate.proven
        True
    """

    precision: OpenShare | None = None
    """For a draw for a precision: certify its list at this one instead, at no cost."""
    max_error: OpenShare | None = None
    """Also find the largest confident subset that is certified at this error."""
    threshold_share: OpenShare = THRESHOLD_SHARE
    """The share of the labelled rows on which a threshold is fitted. They are not checked."""
    seed: Seed = 0
    """Chooses those rows. With a draw, its own seed does."""


class Scorer(Protocol):
    """Any object with a `score` method, such as a predictor, a result or a loaded folder."""

    def score(self, triples: Graph) -> Scores: ...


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
    unseen = np.setdiff1d(np.arange(len(pool)), labelled)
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
        unused["max_error"] = "the labels are no uniform draw from this pool"
    if not fits_threshold:
        return unused | dict.fromkeys(("threshold_share", "seed"), "no threshold is fitted")
    return unused | ({"seed": "the draw's own chooses the rows to fit on"} if given.draw else {})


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
        raise InputError(f"every triple of {graph.name} has a label, so count its errors")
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


def _threshold_notes(log: Log, scores: Scores, threshold: float) -> Iterator[str]:
    """Yield notes on a fitted threshold, and on scores that are missing or equal to it."""
    if log.is_refitted:
        yield (
            f"The threshold was fitted on {len(log.split.support):,} labelled rows, which the "
            "certificate leaves out."
        )
    if undecided := int((np.isnan(scores) | (scores == threshold)).sum()):
        yield f"{undecided:,} scores are missing or tie with the threshold: errors all."


def _direction_notes(log: Log, scores: Scores, lower_is_better: bool, has_draw: bool) -> list[str]:
    """Return a note if the labels suggest that `lower_is_better` is set the wrong way round."""
    oriented, support = -scores if lower_is_better else scores, log.split.support
    if not favours_false(oriented, log.signs):
        return []
    hint = "The true triples have the lower scores. If lower is better, pass --lower-is-better"
    if lower_is_better:
        hint = "The true triples have the higher scores, so --lower-is-better seems wrong"
    # If the support alone shows it, flipping the direction uses no checked label and is no new try.
    is_free = favours_false(oriented[support], log.signs[support])
    return [
        f"{hint}." if is_free or has_draw else f"{hint}; that is a second try, so add --tries 2."
    ]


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


def _with_carried_over(finding: Finding, claim: Claim) -> Finding:
    """Add to a finding the limit that is carried over from the draw's old scores, with a remark."""
    remark = (
        "The old labels still give a limit, through the old scores, whose answers differ on "
        f"{claim.details['disagreements']:,} unseen triples. {sentence_of(claim)}"
    )
    return replace(finding, more=(*finding.more, claim), remarks=(remark,))


def _checked_against_learnt(log: Log, learnt: Learnt) -> Log:
    """Mark the log as not proven if the model's training record includes a checked label.

    That record overrules the assumption that the model has seen none of those labels.
    """
    if log.doubt or UNSEEN_BY_MODEL not in log.premises:
        return log
    if count := int(learnt.knows_label(subset(log.pool, log.split.checked)).sum()):
        return log.breached_by(
            f"the model was trained on the labels of {count:,} of the checked triples. Leave its "
            "training triples out of the pool, and draw afresh"
        )
    return log


def audited(
    graph: Graph, given: AuditOptions, training: Graph | None, learnt: Learnt | None = None
) -> Result:
    """Gather an audit's evidence, return its claims, and note its labels in any draw's record."""
    evidence = gathered(graph, given, training)
    log, drawn, options = evidence.log, evidence.drawn, evidence.options
    if learnt and len(learnt.labelled):
        log = _checked_against_learnt(log, learnt)
    if not (drawn and options.draw):
        return audit_result(replace(evidence, log=log))
    record, draw = record_path(options.draw), drawn.draw
    log = replace(log, known_false=tuple(labelled_false_elsewhere(record, log.pool).tolist()))
    if count := int((with_known_false(log) != log.pool.labels).sum()):
        log = log.noting(f"{count:,} triples that another draw labelled false are no facts to add.")
    result, has_passed = audit_result(replace(evidence, log=log)), None
    if draw.require and is_recorded_rule(options, draw):
        has_passed = result.meets(draw.require)
    return replace(result, notes=(*result.notes, *remember(record, drawn, has_passed=has_passed)))


def audit_result(evidence: AuditEvidence) -> Result:
    """Return the claims that follow from an audit's evidence. It reads and writes no file."""
    graph, log, options, drawn = evidence.graph, evidence.log, evidence.options, evidence.drawn
    draw, kept_log, scores = drawn.draw if drawn else None, evidence.kept_log, log.pool.scores
    (predictions, threshold), confident = under_rule(log, options), None
    covers = "accepting every triple"
    if scores is not None and threshold is not None:
        log = log.noting(*_threshold_notes(log, scores, threshold))
        covers = f"accepting scores {'below' if options.lower_is_better else 'above'} {threshold!r}"
    precision = options.precision or (draw and draw.precision) or None
    if scores is not None and (options.max_error or precision or not options.all_accepted):
        log = log.noting(*_direction_notes(log, scores, options.lower_is_better, bool(drawn)))
    log = after_shift_test(log, lambda pool: pool.scores)
    finding, strata = holdout_finding(log, predictions, covers), None
    if drawn:
        finding, strata = finding_for_draw(log, drawn, finding, threshold, options.precision)
    if strata and (count := finding.error.details["disagreements"]):
        log = log.noting(
            f"The scores have changed since the draw. The answers differ on {count:,} unseen "
            "triples, which the limits count as errors. An estimate is too good if the model has "
            "learnt the labels."
        )
    if drawn and kept_log and threshold is not None:
        carried = carried_over_claim(kept_log, drawn, predictions, threshold)
        finding = _with_carried_over(finding, carried)
    outlook = outlook_of(log, drawn, finding, strata, precision) if drawn else None
    if options.max_error:
        confident, finding = confident_subset(log, finding, options.max_error)
    stage = {"carried_parts": (kept_log or log).tries}
    stage |= {"batches": drawn.batches, "changes": len(drawn.draw.changes)} if drawn else {}
    return result_of(
        log,
        finding,
        strata,
        subset=confident,
        threshold=threshold,
        seed=options.seed,
        next_batch=outlook.next_batch if outlook else None,
        _advice=outlook.advice if outlook else "",
        _required=draw.require if draw else None,
        _subject=options.name
        or (graph.name if options.all_accepted else f"the one behind {graph.name}"),
        _provenance=provenance_of("audit", options, log.basis(**stage), data=graph),
    )


def _scored(table: Data, scores: Any, labels: Column | None) -> Graph:
    """Return the table as a graph with these labels and scores, calling the model if given one."""
    refuse_without_factory(scores)
    is_scorer = callable(getattr(scores, "score", None))
    if not (is_scorer or callable(scores)):
        return with_columns(table, score=scores, label=labels)
    graph = with_columns(table, label=labels)
    if is_scorer:
        return with_scores(graph, scores.score(graph))
    return with_scores(graph, checked_scores(scores(graph.names()), len(graph), "triples"))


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
        training: The triples that the model learnt from. A pool that holds any is refused,
            and the limit is not proven if they seem to hold the checked labels in another form.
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
    if isinstance(table, str | os.PathLike) or (chosen.draw and class_names(table, "rdflib")):
        table = pool_from(table, chosen.draw)
    known = None if training is None else as_pool(training, literals=True)
    graph = _scored(table, scores, labels)
    if chosen.draw and not graph.source.origin:  # a draw by groups rereads the group column
        graph = with_source(graph, table=table.source.origin if isinstance(table, Graph) else table)
    return audited(graph, chosen, known, learnt_by(scores))


@command_line(
    "audit candidates.csv --draw sample.draw.json --accepted add.csv",
    "draw threshold all_accepted max_error accepted require out as_json",
    options=AuditOptions,
    other_files=TrainingFile,
    outputs=CLASSIFIER_OUTPUTS,
    reading=ReadOptions,
)
def audit_command(
    options: Given,
    other_files: Given,
    outputs: Given,
    reading: Given,
    file: Annotated[str, typer.Argument(help="A table of head, relation, tail, score and label.")],
) -> None:
    """Certify any model from its scores and a labelled sample. An empty label means unseen."""
    chosen, delivery = AuditOptions.of(options), Delivery.checked(outputs, classifier_claim_names())
    training, pool = (
        second_graph("training", other_files, reading, literals=True),
        pool_from(file, chosen.draw, **reading),
    )
    delivery.spare(pool, training)
    delivery.deliver(audited(pool, chosen, training))
