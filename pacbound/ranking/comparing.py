"""Comparing two link predictors, from their ranks of the same facts."""

import numpy as np

from ..claims.claim import Quantity
from ..claims.differences import RankedFacts, model_names, rank_changes, sign_of
from ..claims.estimators import BETTING_CHANGE
from ..claims.guards import refuse_marked
from ..claims.log import Log, on_trust, on_word, tries_premise
from ..claims.ranks import Shares, change_claim, ranks_in
from ..claims.reasons import Code, Reason
from ..core.graph import Data, Graph, Scores, with_source
from ..core.options import CompareOptions, TwoRules
from ..core.records import refuse_unused
from ..core.splits import Split
from ..files.folder import PREDICTIONS, SECOND_RANKS, provenance_of
from ..files.sheets import rank_sheet
from ..readers.rank_tables import read_ranks
from ..readers.read_options import ReadOptions
from ..report.summaries import comparison_summary
from ..results.comparison import comparison_result, verdict_text
from ..results.result import Result, checked_ranks
from ..stats.planning import MOST_LABELS

_SAME_SOURCE = "The facts are a uniform draw from those that neither model was trained or tuned on."
_FIXED_FILTER = on_word("both models' ranks were filtered by the same training facts alone")


def _facts_and_ranks(source: Data | Result, reading: ReadOptions) -> RankedFacts:
    """Return the checked facts and their ranks, from a result of `rank` or a table of ranks."""
    if isinstance(source, Result):
        facts, ranks = checked_ranks(source)
        return with_source(facts, origin=""), ranks
    facts, columns = read_ranks(source, reading)
    refuse_marked(facts, "take them out of the table")
    return facts, ranks_in(columns)


def _rank_log(facts: Graph, others: Graph, breach: Reason | None, options: CompareOptions) -> Log:
    """Return the log for a comparison of ranks, in which every fact is a checked one."""
    rows = np.arange(len(facts))
    draw = "draw", "sheets", "assume_frozen", "assume_corrections"
    return Log(
        facts,
        facts.name,
        Split(rows[:0], rows, rows[:0]),
        on_trust(options.assume_uniform, options.delta, Reason(Code.GIVEN_COMPARED_FACTS)),
        tuple(dict.fromkeys([*facts.notes, *others.notes])),
        dict.fromkeys((*TwoRules.model_fields, *draw), "ranks are compared"),
        tries=options.tries,
        sampling=_SAME_SOURCE,
        premises=(_FIXED_FILTER, tries_premise(options.tries, "pair of models")),
        breach=breach,
        files=(*facts.source.files, *others.source.files),
    )


def _facts_to_tell(changes: Scores, level: float) -> int | None:
    """Forecast how many facts like these would show which model is better.

    The observed differences are repeated 2, 4, 8, … times until their limits exclude 0. Return None
    if that takes more than `MOST_LABELS` facts.
    """
    repeats = 2
    while repeats * len(changes) <= MOST_LABELS:
        if sign_of(BETTING_CHANGE.limits(Quantity("", "", "", np.tile(changes, repeats)), level)):
            return repeats * len(changes)
        repeats *= 2
    return None


def compare_ranks(
    sources: tuple[Data | Result, Data | Result], options: CompareOptions, reading: ReadOptions
) -> Result:
    """Compare two models' MRR and Hits@k, from their ranks of the same facts."""
    (facts, first), (others, second) = (_facts_and_ranks(source, reading) for source in sources)
    found = rank_changes((facts, first), (others, second), options.assume_fixed_filter)
    if all(isinstance(x, Result) and x.certificate.proven for x in sources):
        options = CompareOptions.of(options, assume_uniform=True)  # as both rankings are proven
    log, names = _rank_log(facts, others, found.breach, options), model_names(facts, others)
    refuse_unused(options, log.unused)
    changes, usual = found.by_metric, found.usual
    shares = Shares.with_others(len(changes) - 1)
    claims = [change_claim(log, x, changes[x], names, shares.of(x)) for x in changes]
    sign, level = sign_of(claims[0]), log.level_for_any_model * shares.headline
    needed = None if sign else _facts_to_tell(changes["mrr"], level)
    advice = (
        f"About {needed:,} such facts would tell" if needed else "A million facts would not tell"
    )
    summary = comparison_summary({x.name: x for x in claims}, claims[0], {"checked": len(facts)})
    # Do not call a model better if it has the lower MRR under the usual filter, by all known facts.
    if sign * (usual[0] - usual[1]) < 0:
        summary["better"], advice = (
            None,
            "The MRR that is filtered by all known facts favours the other model",
        )
    statement = verdict_text(claims[0], summary["better"], names, "ranks better", advice)
    if found.uses_fixed:
        statement += (
            f" Filtered by all known facts, as `rank` does, they measure {usual[0]:.3f} and "
            f"{usual[1]:.3f}."
        )
    return comparison_result(
        log,
        claims,
        summary | {"needed": needed},
        options.name or " against ".join(names),
        statement,
        _sheets=lambda: {
            PREDICTIONS: rank_sheet(facts, first),
            SECOND_RANKS: rank_sheet(others, second),
        },
        _provenance=provenance_of(
            "compare",
            CompareOptions.of(options, ranks=True),
            log.basis(),
            data=facts,
            second=others,
        ),
    )
