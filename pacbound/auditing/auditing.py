"""The claims that follow from an audit's evidence."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..claims.claim import Claim
from ..claims.classifier import Finding, holdout_finding
from ..claims.draw_records import record_path
from ..claims.goals import finding_for_draw
from ..claims.guards import after_shift_test
from ..claims.learnt import Learnt
from ..claims.log import Log
from ..claims.question import is_recorded_rule
from ..claims.strata import carried_over_claim
from ..claims.subsets import with_confident_subset, with_known_false
from ..claims.thresholds import favours_false, under_rule
from ..core.graph import Graph, Scores
from ..files.draw_files import remember
from ..files.draw_series import labelled_false_elsewhere
from ..files.folder import provenance_of
from ..report.text import sentence_of
from ..results.classifier import classifier_result
from ..results.result import Result
from ..sampling.outlook import outlook_of
from .evidence import AuditEvidence, checked_against_learnt, gathered
from .options import AuditOptions


def _threshold_notes(log: Log, scores: Scores, threshold: float) -> Iterator[str]:
    """Yield notes on a fitted threshold, and on scores that are missing or equal to it."""
    if log.is_refitted:
        yield (
            f"The threshold was fitted on {len(log.split.support):,} labelled rows, which the "
            "certificate leaves out."
        )
    if undecided := int((np.isnan(scores) | (scores == threshold)).sum()):
        yield (
            f"{undecided:,} scores are missing or tie with the threshold, and those triples count "
            "as errors."
        )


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


def _with_carried_over(finding: Finding, claim: Claim) -> Finding:
    """Add to a finding the limit that is carried over from the draw's old scores, with a remark."""
    remark = (
        "The old labels still give a limit, through the old scores, whose answers differ on "
        f"{claim.details['disagreements']:,} unseen triples. {sentence_of(claim)}"
    )
    return replace(finding, more=(*finding.more, claim), remarks=(remark,))


def audited(
    graph: Graph, given: AuditOptions, training: Graph | None, learnt: Learnt | None = None
) -> Result:
    """Gather an audit's evidence, return its claims, and note its labels in any draw's record."""
    evidence = gathered(graph, given, training)
    log, drawn, options = evidence.log, evidence.drawn, evidence.options
    if learnt and len(learnt.labelled):
        log = checked_against_learnt(log, learnt)
    if not (drawn and options.draw):
        return audit_result(replace(evidence, log=log))
    record, draw = record_path(options.draw), drawn.draw
    log = replace(log, known_false=tuple(labelled_false_elsewhere(record, log.pool).tolist()))
    if count := int((with_known_false(log) != log.pool.labels).sum()):
        log = log.noting(
            f"{count:,} triples that another draw labelled false are left out of the facts to add."
        )
    result, has_passed = audit_result(replace(evidence, log=log)), None
    if draw.require and is_recorded_rule(options, draw):
        has_passed = result.meets(draw.require)
    return replace(result, notes=(*result.notes, *remember(record, drawn, has_passed=has_passed)))


def audit_result(evidence: AuditEvidence) -> Result:
    """Return the claims that follow from an audit's evidence. It reads and writes no file."""
    graph, log, options, drawn = evidence.graph, evidence.log, evidence.options, evidence.drawn
    draw, kept_log, scores = drawn.draw if drawn else None, evidence.kept_log, log.pool.scores
    predictions, threshold = under_rule(log, options)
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
            "triples, which the limits count as errors. Any estimate is too optimistic if the "
            "model has learnt from the labels."
        )
    if drawn and kept_log and threshold is not None:
        carried = carried_over_claim(kept_log, drawn, predictions, threshold)
        finding = _with_carried_over(finding, carried)
    outlook = outlook_of(log, drawn, finding, strata, precision) if drawn else None
    if outlook:
        finding = replace(finding, remarks=(*finding.remarks, outlook.advice))
    stage = {"carried_parts": (kept_log or log).tries}
    stage |= {"batches": drawn.batches, "changes": len(drawn.draw.changes)} if drawn else {}
    return classifier_result(
        log,
        with_confident_subset(log, finding, options.max_error),
        options.name or (graph.name if options.all_accepted else f"the one behind {graph.name}"),
        {
            "seed": options.seed,
            "threshold": threshold,
            "next_batch": outlook and outlook.next_batch,
        },
        strata=strata,
        max_error=options.max_error,
        required=draw.require if draw else None,
        _provenance=provenance_of("audit", options, log.basis(**stage), data=graph),
    )
