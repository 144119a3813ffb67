"""The `compare` command: say which of two models is better.

It uses either labels on the triples where the two disagree, or both models' ranks.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
import typer

from ..claims.claim import Claim, Guarantee, Quantity, standing_of
from ..claims.classifier import Predictions
from ..claims.differences import (
    RankedFacts,
    disagreement_log,
    error_difference,
    model_names,
    rank_changes,
    sign_of,
)
from ..claims.disagreements import disagreements_of, rules_under
from ..claims.draw import record_path
from ..claims.drawn import drawn_pool, refuse_uneven
from ..claims.estimators import BETTING_CHANGE
from ..claims.guards import refuse_marked
from ..claims.log import Log, on_trust, on_word, tries_premise
from ..claims.ranks import METRICS, Shares, change_claim, ranks_in
from ..core.errors import InputError, command, option
from ..core.graph import Data, Graph, Scores, with_source
from ..core.options import DrawOptions, TwoRules
from ..core.records import refuse_unused
from ..core.splits import Split
from ..files.draw_files import remember
from ..files.folder import PREDICTIONS, SECOND_RANKS, provenance_of
from ..files.sheets import prediction_sheet, rank_sheet
from ..readers.rank_tables import read_ranks
from ..readers.read_options import ReadOptions
from ..report.text import Report, clause_of, sentence_of
from ..stats.planning import MOST_LABELS, plan
from .delivery import OUTPUTS, Delivery
from .flags import Given, command_line
from .inputs import pool_from
from .rank import Ranking, checked_ranks
from .reported import Reported

_SAME_SOURCE = "The facts are a uniform draw from those that neither model was trained or tuned on."
_FIXED_FILTER = on_word("both models' ranks were filtered by the same training facts alone")
_NO_DRAW = "nothing shows that the facts are a uniform draw. Give your word with --assume-uniform"
Better = Literal["first", "second"] | None


class CompareOptions(TwoRules, DrawOptions):
    heading = "Tables of ranks"

    ranks: bool = False
    """The two files are tables of ranks, as `rank --ranks` takes."""
    assume_fixed_filter: bool = False
    """Your word that the same training facts, and no others, filtered both tables."""


@dataclass(frozen=True)
class Difference:
    """Limits on the first model's value minus the second model's.

    Attributes:
        low: The lower limit.
        high: The upper limit.
        estimate: The difference as estimated from the checked triples. It is not a guarantee.

    Examples:
        >>> facts = {"head": list("abcd"), "relation": ["r"] * 4, "tail": list("efgh")}
        >>> first, second = {**facts, "tail_rank": [1] * 4}, {**facts, "tail_rank": [2] * 4}
        >>> pacbound.compare(first, second, ranks=True).difference.estimate
        0.5
    """

    low: float
    high: float
    estimate: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison(Reported, Guarantee):
    """Limits on the difference between two models, which may leave open which one is better.

    Attributes:
        better: "first", "second", or None where the limits leave it open or are not proven.
        difference: The first model's errors less the second's, as a share of the pool. For ranks,
            its training-filtered MRR less the second's.
        metrics: For ranks, the same for each metric. They all hold together.
        counts: The size of the pool, the number of disagreements, and how many checked ones each
            model got right. For ranks, the number of facts.
        needed: If the limits do not show which is better, a forecast of how many labels or facts a
            fresh draw would need to show it. None if there is no such number.
        delta: The chance that the limits fail.
        vacuous: Whether the limits would hold for any two models that disagree as often.
        proof: How far its theorem has been checked, as for a `Claim`.

    Examples:
        >>> facts = {"head": range(50), "relation": ["r"] * 50, "tail": ["x"] * 50}
        >>> first, second = {**facts, "tail_rank": [1] * 50}, {**facts, "tail_rank": [4] * 50}
        >>> word = {"assume_uniform": True, "assume_fixed_filter": True}
        >>> pacbound.compare(first, second, ranks=True, **word).better
        'first'
    """

    better: Better
    difference: Difference
    metrics: Mapping[str, Difference] = field(repr=False)
    counts: Mapping[str, int]
    needed: int | None
    _claims: tuple[Claim, ...] = field(repr=False)
    _names: tuple[str, str] = field(repr=False)
    _statement: str = field(repr=False)
    _sheets: Callable[[], dict[str, str | bytes]] = field(repr=False)

    def _files(self) -> dict[str, str | bytes]:
        return self._sheets()

    def _make_report(self) -> Report:
        names = "better", "difference", "metrics", "counts", "needed"
        standing = "delta", "proven", "vacuous", "withheld", "assumptions"
        return Report(
            question="Which model is better?",
            kind="Models",
            subject=self._provenance.options["name"] or " against ".join(self._names),
            statement=self._statement,
            headline=self._claims[0],
            claims=self._claims,
            measurements=[
                (x.replace("_", " ").capitalize(), f"{n:,}") for x, n in self.counts.items()
            ],
            notes=self.notes,
            fields={name: getattr(self, name) for name in (*names, *standing)},
        )


def _difference(claim: Claim) -> Difference:
    assert claim.low is not None and claim.high is not None and claim.measured is not None
    return Difference(claim.low, claim.high, claim.measured)


def _verdict(
    claim: Claim, lead: int, names: tuple[str, str], wins: str, advice: str
) -> tuple[Better, str]:
    """Return which model is better, if the claim shows that, and the statement to print.

    `lead` is 1 if the first model is ahead, −1 if it is behind, and 0 if that is open.
    """
    if not claim.proven:
        return None, sentence_of(claim)
    if not lead:
        return None, f"Cannot tell which is better. {sentence_of(claim)} {advice}."
    statement = sentence_of(claim, f"{names[lead < 0]} {wins}: {clause_of(claim)}")
    return "first" if lead > 0 else "second", statement


def _labels_to_tell(counts: Mapping[str, int], delta: float) -> int | None:
    """Forecast how many labels a fresh draw would need to show which model is better.

    The forecast assumes that each model keeps winning at its present rate. Return None if no sample
    short of all the disagreements is likely to do.
    """
    against_leader = min(counts["first_right"], counts["second_right"]) + counts["unsure"]
    share = (against_leader + 1) / (counts["checked"] + 2)
    return plan(0.5, share, counts["disagreements"], delta / 2).labels


def compare_answers(first: Graph, second: Graph, options: CompareOptions) -> Comparison:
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
    advice = f"At this rate it would take nearly all {len(pool):,} disagreements"
    if needed:
        advice = f"At this rate a fresh draw of about {needed:,} labels would tell"
    better, statement = _verdict(claim, -sign_of(claim), names, "errs less", advice)
    return Comparison(
        better=better,
        difference=_difference(claim),
        metrics={},
        counts=counts,
        needed=needed,
        notes=log.notes,
        _claims=(claim,),
        _names=names,
        _statement=statement,
        _sheets=lambda: {PREDICTIONS: prediction_sheet(log, Predictions(answers, None))},
        _log=log,
        _provenance=provenance_of("compare", options, log.basis(), data=first, second=second),
        **standing_of(claim),
    )


def _facts_and_ranks(source: Data | Ranking, reading: ReadOptions) -> RankedFacts:
    """Return the checked facts and their ranks, from a `Ranking` or a table of ranks."""
    if isinstance(source, Ranking):
        facts, ranks = checked_ranks(source)
        return with_source(facts, origin=""), ranks
    facts, columns = read_ranks(source, reading)
    refuse_marked(facts, "take them out of the table")
    return facts, ranks_in(columns)


def _rank_log(facts: Graph, others: Graph, breach: str | None, options: CompareOptions) -> Log:
    """Return the log for a comparison of ranks, in which every fact is a checked one."""
    rows = np.arange(len(facts))
    draw = "draw", "sheets", "assume_frozen", "assume_corrections"
    return Log(
        facts,
        facts.name,
        Split(rows[:0], rows, rows[:0]),
        on_trust(options.assume_uniform, options.delta, _NO_DRAW),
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
    sources: tuple[Data | Ranking, Data | Ranking], options: CompareOptions, reading: ReadOptions
) -> Comparison:
    """Compare two models' MRR and Hits@k, from their ranks of the same facts."""
    (facts, first), (others, second) = (_facts_and_ranks(source, reading) for source in sources)
    found = rank_changes((facts, first), (others, second), options.assume_fixed_filter)
    if all(isinstance(x, Ranking) and x.certificate.proven for x in sources):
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
    # Do not call a model better if it has the lower MRR under the usual filter, by all known facts.
    if sign * (usual[0] - usual[1]) < 0:
        sign, advice = 0, "The usual metric points the other way"
    better, statement = _verdict(claims[0], sign, names, "ranks better", advice)
    if found.uses_fixed:
        statement += (
            f" Filtered by all known facts, as `rank` does, they measure {usual[0]:.3f} and "
            f"{usual[1]:.3f}."
        )
    return Comparison(
        better=better,
        difference=_difference(claims[0]),
        metrics={METRICS[claim.name]: _difference(claim) for claim in claims},
        counts={"checked": len(facts)},
        needed=needed,
        notes=log.notes,
        _claims=tuple(claims),
        _names=names,
        _statement=statement,
        _sheets=lambda: {
            PREDICTIONS: rank_sheet(facts, first),
            SECOND_RANKS: rank_sheet(others, second),
        },
        _log=log,
        _provenance=provenance_of(
            "compare",
            CompareOptions.of(options, ranks=True),
            log.basis(),
            data=facts,
            second=others,
        ),
        **standing_of(claims[0]),
    )


def compare(first: Data | Ranking, second: Data | Ranking, **options: Any) -> Comparison:
    """Say which of two models is better, with limits on the difference.

    Args:
        first: A table of scores or a list of accepted triples, as given to `sample`. Or a
            `Ranking`, or a table of ranks.
        second: The same for the other model.
        **options: `draw` is the record that `sample(first, against=second)` wrote, and `sheets`
            are its filled sheets if they have moved. The rule is the draw's, but a
            `second_threshold` must be repeated. `ranks=True` says that the tables hold ranks. They
            take a `delta`, and need `assume_uniform` and `assume_fixed_filter`, which are assumed
            and not checked. `tries` divides delta among several pairs of models.

    Returns:
        The limits, and the better model if they show one.

    Examples:
        >>> first = [(f"e{i}", "treats", "flu") for i in range(200)]
        >>> drawn = pacbound.sample(first, 20, against=first[:100], all_accepted=True)
        >>> text = drawn.sheet.read_text("utf-8").replace(",,1", ",yes,1")
        >>> _ = drawn.sheet.write_text(text, "utf-8")
        >>> pacbound.compare(first, first[:100], draw=drawn.record).better
        'first'
    """
    chosen = CompareOptions.of(options)
    if chosen.ranks or isinstance(first, Ranking) or isinstance(second, Ranking):
        return compare_ranks((first, second), chosen, ReadOptions())
    return compare_answers(pool_from(first, chosen.draw), pool_from(second, chosen.draw), chosen)


@command_line(
    "compare old.csv new.csv --draw sample.draw.json",
    "draw second_threshold ranks assume_uniform assume_fixed_filter require out as_json",
    options=CompareOptions,
    outputs=OUTPUTS,
    reading=ReadOptions,
)
def compare_command(
    options: Given,
    outputs: Given,
    reading: Given,
    first: Annotated[str, typer.Argument(help="One model's scores, accepted triples or ranks.")],
    second: Annotated[str, typer.Argument(help="The other model's.")],
) -> None:
    """Say which of two models is better, from labels on their disagreements or from their ranks."""
    chosen = CompareOptions.of(options)
    delivery = Delivery.checked(outputs, METRICS if chosen.ranks else ["difference"])
    if chosen.ranks:
        found = compare_ranks((first, second), chosen, ReadOptions.of(reading))
    else:
        one, other = (pool_from(file, chosen.draw, **reading) for file in (first, second))
        found = compare_answers(one, other, chosen)
    delivery.deliver(found)
