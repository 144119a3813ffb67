"""The commands that train: certify, train and sweep."""

from pathlib import Path
from typing import Annotated

import typer

from .._base.errors import InputError
from .._methods.registry import METHODS, CertifyOptions
from .._reports.runs import run_headline, run_rows
from .._settings.options import TrainOptions
from .._settings.protocols import completed_spec
from .._storage.folder import save_folder
from . import console, flags
from .delivery import Delivery
from .flags import AsJson, Data, Given, Out, Overwrite, flag, with_flags
from .inputs import graph_from, second_graph, spec_from, tell_unused
from .progress import progress_bar
from .results import deliver, show_ladder

_SHARED = {"model": flags.MODEL, "reading": flags.READING, "features": flags.FEATURES}
_METHOD = {
    "method": flag(str, f"{', '.join(METHODS)}. Default holdout."),
    "prior": flag(str, "Of a self-certified network: pool (the default), or the paper's zero."),
    "objective": flag(
        str,
        "Learn from labels (logistic), from facts (ranking) or from the pool's triples (pool). "
        "By default (auto) the support's labels choose.",
    ),
    "threshold_share": flags.share_flag("Of a draw, to place the boundary. Default 0.25."),
}


@with_flags(
    options={**_METHOD, **flags.DRAW, **flags.ANSWERED_FOR, **flags.NAME, **flags.TRAINING},
    outputs=flags.CLASSIFIER_OUTPUTS,
    **_SHARED,
)
def certify(
    options: Given,
    outputs: Given,
    model: Given,
    reading: Given,
    features: Given,
    data: Data = "generated",
    unlabelled: Annotated[
        str | None, typer.Option(help="Certify these triples.", metavar="FILE")
    ] = None,
    unlabelled_columns: flags.SecondColumns = None,
) -> None:
    """Train a model, and certify how many unseen triples it can get wrong."""
    chosen, spec = CertifyOptions.of(options), spec_from(model)
    delivery = Delivery.checked(outputs)
    graph = graph_from(data, reading, features)
    candidates = second_graph(unlabelled, "unlabelled", unlabelled_columns, reading)
    from .._workflows.certify import certify_task, checked_spec, inputs_of, run_certify

    spec, task = checked_spec(spec, chosen), certify_task(graph, candidates, chosen)
    delivery.spare(task.files)
    tell_unused(chosen, task.unused)
    with progress_bar() as progress:
        outcome = run_certify(task, spec, chosen, inputs_of(graph, candidates), progress)
    deliver(outcome, delivery)


_PENALTY = {
    "penalty": flag(
        float, "Add this multiple of the bound's logarithm to the loss.", panel="Training"
    )
}


@with_flags(options={**flags.TRAINING, **_PENALTY}, **_SHARED)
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
    delivery = Delivery.checked({"out": out, "overwrite": overwrite})
    graph = graph_from(data, reading, features)
    from .._workflows.train import record_of, run_train, train_task

    spec, task = completed_spec(spec, chosen.protocol), train_task(graph, chosen)
    delivery.spare(task.files)
    tell_unused(chosen, task.unused)
    with progress_bar() as progress:
        run = run_train(task, spec, chosen, progress)
    record = record_of(run)
    if out:
        save_folder(out, record, run.predictor, overwrite)
    console.tell(*record.notes)
    if as_json:
        return console.emit(record.model_dump())
    console.say(run_headline(record))
    console.table(None, run_rows(record))
    show_ladder(record.bounds)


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
    device: Annotated[str, typer.Option(help="Such as cpu or cuda.")] = "cpu",
    as_json: AsJson = False,
) -> None:
    """Run a grid of experiments under the paper's protocol. Run it again to resume."""
    from .._experiments.sweep import JOBS_ON_RAY, sweep
    from .._experiments.verdicts import HEADER, verdicts

    if ray and jobs:
        console.tell(f"--jobs has no effect, since {JOBS_ON_RAY}.")
        jobs = None
    with progress_bar() as progress:
        done = sweep(
            grid, out, jobs=jobs, ray=ray, device=device, progress=progress, tell=console.tell
        )
    if done.failures:
        raise InputError(
            f"{len(done.failures)} runs failed and {len(done.results)} are kept in {done.table}. "
            f"The first: {done.failures[0]}. The same command tries the failed ones again"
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
