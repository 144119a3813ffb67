"""What a notebook shows of a result: its statement over a small table."""

from collections.abc import Mapping, Sequence

from .._formulas.bounds import BoundSummary
from .._storage.rankings import RankRecord
from .._storage.results import Certified, TrainRecord
from . import rankings, runs, statements
from .templates import render

Table = tuple[Sequence[str], Sequence[Sequence[str]]]


def card(
    paragraphs: Sequence[str], tables: Sequence[Table], folded: Mapping[str, Sequence[str]]
) -> str:
    """A table may have an empty header. `folded` holds lists by their titles."""
    return render("card.html", paragraphs=paragraphs, tables=tables, folded=folded)


def _ladder(bounds: Mapping[str, BoundSummary]) -> list[Table]:
    if not bounds:
        return []
    theorem = next(iter(bounds.values())).theorem
    return [((f"Theorem {theorem}", "Gap", "Status"), statements.ladder_rows(bounds))]


def run_card(record: TrainRecord) -> str:
    tables = [((), runs.run_rows(record)), *_ladder(record.bounds)]
    return card([runs.run_headline(record)], tables, {"Notes": record.notes})


def result_card(record: Certified) -> str:
    return card(
        [record.statement, *statements.warnings(record)],
        [
            (("Model", statements.model_title(record)), statements.facts(record)),
            *_ladder(record.bounds),
        ],
        {"Assumptions": record.certificate.assumptions, "Notes": record.notes},
    )


def ranking_card(record: RankRecord) -> str:
    return card(
        [record.statement, rankings.CAPTION],
        [rankings.metric_table(record)],
        {"Assumptions": record.certificate.assumptions, "Notes": record.notes},
    )
