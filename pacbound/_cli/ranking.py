"""The rank command."""

from typing import Annotated

import typer

from .._base.errors import InputError
from .._designs.held_facts import facts_of, own_split
from .._readers.options import ReadOptions
from .._reports import rankings
from .._reports.gates import floors_from, ranking_gate
from .._reports.summaries import ranking_summary
from .._settings.options import RankOptions
from .._storage.rankings import RankRecord
from .._workflows.rank import run_table, train_and_rank
from . import console, flags
from .delivery import Delivery
from .flags import Given, flag, with_flags
from .inputs import graph_from, second_graph, spec_from, tell_unused
from .progress import progress_bar

_OPTIONS = {
    **{name: flags.TRAINING[name] for name in RankOptions.model_fields if name in flags.TRAINING},
    "assume_uniform": flag(
        bool, "Give your word that the checked facts are a uniform draw.", "--assume-uniform"
    ),
    "tries": flags.ANSWERED_FOR["tries"],
    **flags.NAME,
}
_REQUIRE = {
    "require": flag(
        list[str],
        "Exit with 1 unless a proven limit reaches this, as in mrr=0.8 or hits@10=90%; repeatable.",
    )
}


def _show(record: RankRecord) -> None:
    console.say(record.statement)
    header, rows = rankings.metric_table(record)
    console.table(header, rows, right=range(1, len(header)))
    console.say(rankings.CAPTION)
    if sets := rankings.set_rows(record):
        console.table(rankings.SETS_HEADER, sets, right=range(1, 5))
    console.say("", "Assumptions:", *(f"- {text}" for text in record.certificate.assumptions))


@with_flags(
    options=_OPTIONS,
    outputs={**flags.OUTPUTS, **_REQUIRE},
    model=flags.MODEL,
    reading=flags.READING,
    features=flags.FEATURES,
)
def rank(
    options: Given,
    outputs: Given,
    model: Given,
    reading: Given,
    features: Given,
    data: Annotated[
        str | None, typer.Argument(help="The facts to train on: a file, a folder or a known graph.")
    ] = None,
    ranks: Annotated[
        str | None,
        typer.Option(
            help="In place of DATA, a table of head, relation, tail, head_rank and tail_rank.",
            metavar="FILE",
        ),
    ] = None,
    training: flags.Training = None,
    training_columns: flags.SecondColumns = None,
) -> None:
    """Certify lower limits on a link predictor's MRR and Hits@k."""
    chosen, wanted = RankOptions.of(options), floors_from(outputs.pop("require", []))
    delivery = Delivery.checked(outputs)
    if data is not None and ranks is None and training is None:
        spec, graph = spec_from(model), facts_of(graph_from(data, reading, features))
        held = own_split(graph, chosen)
        delivery.spare(held.task.files)
        tell_unused(chosen, held.task.unused)
        with progress_bar() as progress:
            outcome = train_and_rank(held, spec, chosen, graph, progress)
    elif data is None and ranks is not None and not model and not features:
        learnt = second_graph(training, "training", training_columns, reading)
        outcome = run_table(ranks, ReadOptions.of(reading), learnt and facts_of(learnt), chosen)
        delivery.spare(outcome.task.files)
        tell_unused(chosen, outcome.task.unused)
    else:
        raise InputError(
            "give DATA and any model flags to train a model, or --ranks FILE and any --training "
            "for one of your own"
        )
    record = outcome.record
    gate = ranking_gate(record, wanted) if wanted else None
    delivery.deliver(outcome, gate, lambda: _show(record), ranking_summary(record, gate))
