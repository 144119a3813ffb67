"""The commands that train: certify, train and sweep."""

from pathlib import Path
from typing import Annotated

import typer

from .._base.errors import InputError
from .._reports.numbers import share_text
from .._workflows.saving import save
from .._workflows.settings import CertifyOptions, TrainOptions
from . import console, flags
from .flags import AsJson, Data, Given, Out, Overwrite, Report, flag, with_flags
from .inputs import check_outputs, graph_from, second_graph, spec_from
from .progress import progress_bar
from .results import deliver, show_ladder

_SHARED = {"model": flags.MODEL, "reading": flags.READING, "features": flags.FEATURES}
_METHOD = {"method": flag(str, "holdout (default), pac-bayes or carry-over.")}


@with_flags(options={**_METHOD, **flags.DRAW, **flags.TRAINING}, **_SHARED)
def certify(
    options: Given,
    model: Given,
    reading: Given,
    features: Given,
    data: Data = "generated",
    unlabelled: Annotated[
        str | None, typer.Option(help="Certify these triples.", metavar="FILE")
    ] = None,
    unlabelled_columns: flags.SecondColumns = None,
    out: Out = None,
    report: Report = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Train a model, and certify how many unseen triples it can get wrong."""
    chosen, spec = CertifyOptions.of(options), spec_from(model)
    check_outputs(out, report, overwrite)
    graph = graph_from(data, reading, features)
    candidates = second_graph(unlabelled, "--unlabelled", unlabelled_columns, reading)
    from .._workflows.certifying import certify

    with progress_bar() as progress:
        result = certify(graph, spec, chosen, unlabelled=candidates, progress=progress)
    deliver(result, out, report, overwrite, as_json)


@with_flags(options=flags.TRAINING, **_SHARED)
def train(
    options: Given,
    model: Given,
    reading: Given,
    features: Given,
    data: Data = "generated",
    out: Out = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Train once on all the training labels, and show the measured gap beside its bounds."""
    chosen, spec = TrainOptions.of(options), spec_from(model)
    check_outputs(out, None, overwrite)
    graph = graph_from(data, reading, features)
    from .._workflows.training import train

    with progress_bar() as progress:
        run = train(graph, spec, chosen, progress=progress)
    record = run.to_dict()
    if out:
        save(out, record, run.predictor, overwrite)
    console.tell(*record["notes"])
    if as_json:
        return console.emit(record)
    console.say(f"Measured gap {run.gap:.4f}, which is no guarantee. Pool: {record['pool']}.")
    rows = [
        ("Margin loss on the training triples", share_text(run.margin_loss)),
        ("Error on training and unseen triples", share_text(run.full_loss)),
        ("Error on the unseen triples", share_text(run.unseen_error)),
        ("Epochs", f"{run.epochs:,} of {run.seconds_per_epoch:.3g} s"),
    ]
    console.table(None, rows)
    show_ladder(record["bounds"])


def sweep(
    grid: Annotated[
        str, typer.Argument(help="A TOML file, or paper, depth, dimension or quick.")
    ] = "quick",
    out: Annotated[Path, typer.Option(help="The table; runs already in it are kept.")] = Path(
        "sweep.csv"
    ),
    jobs: Annotated[int | None, typer.Option(help="Runs at a time. Default: all cores.")] = None,
    ray: Annotated[
        str | None, typer.Option(help="A Ray cluster, or local.", metavar="ADDRESS")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run a grid of experiments under the paper's protocol. Run it again to resume."""
    from .._reports.verdicts import HEADER, verdicts
    from .._workflows.sweeping import sweep

    with progress_bar() as progress:
        done = sweep(grid, out, jobs=jobs, ray=ray, progress=progress, tell=console.tell)
    if done.failures:
        raise InputError(
            f"{len(done.failures)} runs failed and {len(done.results)} are kept in {done.table}. "
            f"The first: {done.failures[0]}"
        )
    found = verdicts(done.results)
    if as_json:
        counts = {"runs": len(done.results), "reused": done.reused, "table": str(done.table)}
        return console.emit({**counts, "verdicts": [verdict.to_dict() for verdict in found]})
    console.say(
        f"{len(done.results):,} runs are in {done.table}; {done.reused:,} were there already."
    )
    if found:
        console.table(HEADER, [verdict.cells() for verdict in found])
