"""Comparing two classifiers, from labels on the triples where they disagree."""

from collections.abc import Mapping
from functools import partial

from ..claims.classifier import Predictions
from ..claims.differences import disagreement_log, error_difference, model_names, sign_of
from ..claims.disagreements import disagreements_of, rules_under
from ..claims.draw_records import record_path
from ..claims.drawn import drawn_pool, refuse_uneven
from ..core.errors import InputError, command, option
from ..core.graph import Graph
from ..core.options import CompareOptions
from ..core.records import refuse_unused
from ..files.draw_files import remember
from ..files.folder import provenance_of
from ..report.summaries import comparison_summary
from ..results.classifier import prediction_files
from ..results.comparison import comparison_result, verdict_text
from ..results.result import Result
from ..stats.planning import plan


def _labels_to_tell(counts: Mapping[str, int], delta: float) -> int | None:
    """Forecast how many labels a fresh draw would need to show which model is better.

    The forecast assumes that each model keeps winning at its present rate. Return None if no sample
    short of all the disagreements is likely to do.
    """
    against_leader = min(counts["first_right"], counts["second_right"]) + counts["unsure"]
    share = (against_leader + 1) / (counts["checked"] + 2)
    return plan(0.5, share, counts["disagreements"], delta / 2).labels


def compare_answers(first: Graph, second: Graph, options: CompareOptions) -> Result:
    """Compare two models' errors, from a labelled draw of the triples on which they disagree."""
    if not options.draw:
        raise InputError(
            f"draw some of the disagreements with {command('sample')} and {option('against')}, "
            f"label them, and pass the record with {option('draw')}; for two tables of ranks, "
            f"pass {option('ranks', True)}"
        )
    refuse_uneven(options)
    found = disagreements_of(first, second, rules_under(options, options.draw))
    drawn = drawn_pool(found.triples, options)
    log, names = disagreement_log(found, drawn, options), model_names(first, second)
    refuse_unused(options, log.unused)
    log = log.noting(*remember(record_path(options.draw), drawn))
    pool, answers = log.pool, log.pool.scores
    assert answers is not None
    claim, counts = error_difference(log, found, drawn, names)
    needed = None if sign_of(claim) else _labels_to_tell(counts, drawn.draw.delta_of_retry)
    advice = f"At this rate it would take nearly all {len(pool):,} disagreements to tell"
    if needed:
        advice = f"At this rate a fresh draw of about {needed:,} labels would tell"
    summary = comparison_summary({claim.name: claim}, claim, counts)
    return comparison_result(
        log,
        [claim],
        summary | {"needed": needed},
        options.name or " against ".join(names),
        verdict_text(claim, summary["better"], names, "errs less", advice),
        _sheets=partial(prediction_files, log, Predictions(answers, None)),
        _provenance=provenance_of("compare", options, log.basis(), data=first, second=second),
    )
