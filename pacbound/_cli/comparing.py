"""The compare command."""

from typing import Annotated

import typer

from .._readers.options import ReadOptions
from .._readers.reading import read_graph
from .._reports.comparisons import comparison_table
from .._reports.summaries import summary
from .._settings.options import CompareOptions
from .._workflows.compare import compare_answers, compare_ranks
from . import console, flags
from .delivery import Delivery
from .flags import Given, flag, with_flags
from .inputs import tell_unused

_RANKS = {
    "ranks": flag(bool, "The two files are tables of ranks, as `rank --ranks` takes.", "--ranks"),
    "assume_uniform": flag(
        bool, "Give your word that the ranked facts are a uniform draw.", "--assume-uniform"
    ),
    "assume_fixed_filter": flag(
        bool, "Give your word that no ranked fact filtered another.", "--assume-fixed-filter"
    ),
}


@with_flags(
    options={**flags.DRAW, **flags.TWO_RULES, **_RANKS, **flags.ANSWERED_FOR, **flags.DELTA},
    outputs=flags.SUMMARIES,
    reading=flags.READING,
)
def compare(
    options: Given,
    outputs: Given,
    reading: Given,
    first: Annotated[str, typer.Argument(help="One model's scores, accepted triples or ranks.")],
    second: Annotated[str, typer.Argument(help="The other model's.")],
) -> None:
    """Say which of two models is better, from labels on their disagreements or from their ranks."""
    chosen, delivery = CompareOptions.of(options), Delivery.checked(outputs)
    if chosen.ranks:
        compared = compare_ranks((first, second), chosen, ReadOptions.of(reading))
    else:
        compared = compare_answers(read_graph(first, reading), read_graph(second, reading), chosen)
    found = compared.comparison
    delivery.spare(compared.task.files)
    tell_unused(chosen, compared.task.unused)
    console.tell(*found.notes)
    header, rows = comparison_table(found.counts, found.metrics)
    if delivery.as_json:
        console.emit(found.to_dict())
    else:
        console.say(found.statement)
        console.table(header, rows, right=range(1, len(header)))
        console.say("", "Assumptions:", *(f"- {text}" for text in found.assumptions))
    delivery.write_summary(summary([found.statement], (header, rows), found.assumptions))
