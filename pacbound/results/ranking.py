"""The result of `rank`, and the wording of its report."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from ..claims.claim import Claim
from ..claims.log import Log
from ..claims.ranks import Ranks
from ..core.graph import subset
from ..core.numbers import share_text
from ..files.folder import ANSWER_SETS, PREDICTIONS, Provenance
from ..files.sheets import rank_sheet
from ..learn.answer_sets import AnswerSets
from ..report.summaries import Summary
from ..report.text import Report, limits_text, sentence_of
from .result import Result

if TYPE_CHECKING:
    from ..learn.predictor import Predictor


def _linked_fact_sentences(unlinked: Claim | None, checked: int) -> Iterator[str]:
    """Yield sentences on the checked facts whose two entities a training fact also links.

    They say how common such facts are, and give the limit on the MRR of the other facts.
    """
    if unlinked is None:
        return
    yield (
        f"For {share_text(1 - unlinked.checked / checked)} of the checked facts, a training fact "
        "links the same two entities, as a mirror or reverse does."
    )
    if unlinked.checked:
        yield f"Without such a link, the MRR is {limits_text(unlinked)}."
    else:
        yield "There is no limit for the facts without such a link."


def _files(log: Log, ranks: Mapping[str, Ranks], sets: AnswerSets | None) -> dict[str, str | bytes]:
    """Return the table of ranks and any answer sets to save, by file name."""
    table = rank_sheet(subset(log.pool, log.split.checked), ranks)
    if sets is None:
        return {PREDICTIONS: table}
    from ..files.model_file import answer_sets_bytes

    return {PREDICTIONS: table, ANSWER_SETS: answer_sets_bytes(sets)}


def ranking_result(
    log: Log,
    claims: Mapping[str, Claim],
    ranks: Mapping[str, Ranks],
    summary: Summary,
    provenance: Provenance,
    sets: AnswerSets | None = None,
    predictor: "Predictor | None" = None,
) -> Result:
    """Return a ranking's `Result`. Its answer sets are saved only together with a `predictor`."""
    on_links = _linked_fact_sentences(claims.get("unlinked"), len(log.split.checked))
    describe = partial(
        Report,
        question="How well does this model rank?",
        subject=summary["certificate"]["predictor"],
        statement=" ".join([sentence_of(claims["mrr"]), *on_links, f"Data: {log.description}."]),
        headline=claims["mrr"],
        claims=list(claims.values()),
    )
    return Result(
        notes=log.notes,
        _summary={
            "seed": provenance.options["seed"],
            "model": predictor and predictor.spec,
            "training": None,
            **summary,
        },
        _describe=describe,
        _sheets=partial(_files, log, ranks, sets if predictor else None),
        _log=log,
        _provenance=provenance,
        _predictor=predictor,
        _ranks=ranks,
        _sets=sets,
    )
