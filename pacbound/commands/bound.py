"""The `bound` command: compute the theorems' bounds from statistics, a graph or a saved run.

A flag may list several values, and each combination of them is one case. Only the table of bounds
for a run needs torch.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..cli import console
from ..cli.calculator import BoundOutputs, Question, deliver_cases, deliver_ladder
from ..cli.flags import Given, command_line, flags_of
from ..cli.inputs import MODEL_FLAGS, FeatureFlags, graph_from
from ..core.documents import read_document
from ..core.errors import InputError, option
from ..core.options import TrainOptions
from ..core.progress import Progress, silent
from ..core.records import refuse_unused
from ..core.writing import PathLike, check_file, write_file
from ..files.sheets import protect
from ..readers.read_options import ReadOptions
from ..report import calculations
from ..results.ladder import Ladder, ladder_of
from ..results.result import Result, network_of, report_of
from ..results.run import Run, ladder_of_run
from ..theory.before_training import Case
from ..theory.cases import cases_from_graph, cases_from_stats
from ..theory.statistics import SMALLEST_PART, Stats

_STAND_INS = {
    **dict.fromkeys(("max_norm", "max_dimension", "matrix_count", "diffusion_norms", "margin"), 1),
    "layers": 0,
    "train_size": SMALLEST_PART,
}


def bounds(run: Run | Result | PathLike, progress: Progress = silent) -> Ladder:
    """Return every bound for one trained model: each form of the theorem, and the witness bound.

    The decoder decides whether Theorem 4.4 or 4.5 applies. The first call on a split trains its
    witness, which is cached for later runs.

    Args:
        run: What `train`, `import_model` or `certify` returned, or the folder that it was saved in.
        progress: Called with a stage's name, the steps done and the steps in all.

    Returns:
        The bounds by name, with the measured gap and the trivial bound.

    Examples:
        >>> ladder = pacbound.bounds(pacbound.train("generated", {"width": 4}, epochs=1))
        >>> ladder["witness"].low <= ladder.measured_gap <= ladder["witness"].gap < 1
        True
        >>> ladder["explicit"].proven, ladder["explicit"].vacuous
        (True, True)
    """
    if isinstance(run, Run):
        return ladder_of_run(run, progress)
    if isinstance(run, Result):
        if (network := network_of(run)) is None:
            raise InputError(
                "this result has no network with bounds; for a saved one pass its folder, and for "
                "a model of your own, import_model(model, data) gives a run"
            )
        subject = report_of(run).subject
        return ladder_of(network, network.evidence, run.certificate, subject, run.bounds)
    if isinstance(run, str | os.PathLike):
        from ..results.saved_ladder import ladder_of_folder

        return ladder_of_folder(run)
    raise InputError(
        f"expected a run or its folder, got a {type(run).__name__}; for a model that you trained "
        "yourself, import_model(model, data) gives a run"
    )


def _levels(given: Given) -> dict[str, list[Any]]:
    """Split each flag's comma-separated text into the list of values to compare."""
    return {
        name: [text.strip() for text in value.split(",")] if isinstance(value, str) else [value]
        for name, value in given.items()
    }


def _refuse(names: Iterable[str], reason: str) -> None:
    """Raise an error that names the first of these options, if there are any."""
    for name in names:
        raise InputError(f"{option(name)} {reason}")


def _from_stats(file: Path | None, settings: Given, stats: Given, asked: Question) -> list[Case]:
    """Return the cases for statistics that come from a file, from flags or from both."""
    if not (file or stats):
        raise InputError(
            "give a run's folder, a file of statistics, flags such as --matrix-count, or --data"
        )
    shared = {"layers", "decoder", "margin", "delta"}
    _refuse(
        [name for name in settings if name not in shared],
        "describes a model, so it needs --data; without a graph, give statistics such as "
        "--max-norm and --max-dimension",
    )
    document = dict(read_document(file)) if file else {}
    levels = _levels({**settings, **stats})
    if len(levels.get("diffusion_norms", ())) > 1:
        console.tell(
            f"Each value of {option('diffusion_norms')} is a case of its own, and is read as the "
            "whole sum Σ k_r."
        )
    unknown = (asked.solve or "").replace("-", "_")
    if unknown in _STAND_INS and unknown not in document:  # the unknown itself need not be given
        levels.setdefault(unknown, [_STAND_INS[unknown]])
    return cases_from_stats(document, levels, file, asked.forms)


@command_line(
    "bound --data umls --layers 1,2,3 --plot bounds.png",
    "model layers norm form solve gap latex plot as_json",
    settings={**MODEL_FLAGS, **flags_of(Stats, only="margin delta")},
    stats=flags_of(Stats, omit="layers decoder margin delta own_matrices uniform"),
    question=Question,
    options=flags_of(TrainOptions, only="negatives assume_uniform seed"),
    outputs=BoundOutputs,
    reading=ReadOptions,
    features=FeatureFlags,
)
def bound_command(
    settings: Given,
    stats: Given,
    question: Given,
    options: Given,
    outputs: Given,
    reading: Given,
    features: Given,
    file: Annotated[
        Path | None, typer.Argument(help="A saved run's folder, or statistics as JSON or TOML.")
    ] = None,
    data: Annotated[
        str | None, typer.Option(help="Take the statistics from this graph.", metavar="GRAPH")
    ] = None,
) -> None:
    """Compute Theorem 4.4 or 4.5, or a saved run's bounds. Compare values as in --layers 2,3."""
    chosen, asked = BoundOutputs.of(outputs), Question.of(question)
    if not asked.solve:
        refuse_unused(asked, {"gap": f"there is no {option('solve')}"})
    if plot := chosen.plot:
        from ..report.plots import picture_kind

        picture_kind(check_file(plot, chosen.overwrite))
    if file and data is not None:
        raise InputError(
            "--data and a file of statistics or a folder exclude each other; give only one"
        )
    if file and file.is_dir():
        others = {**settings, **stats, **question, **options, **reading, **features}
        _refuse(others, "has no effect on a saved run; omit it")
        with console.progress_bar() as progress:
            ladder = bounds(file, progress)
        return deliver_ladder(ladder, chosen)
    if data is None:
        _refuse({**options, **reading, **features}, "is about a graph, so it needs --data")
        cases, inputs = _from_stats(file, settings, stats, asked), [file] if file else []
    else:
        _refuse(stats, "is computed from --data; omit either this flag or --data")
        graph = graph_from(data, reading, features)
        cases = cases_from_graph(graph, _levels(settings), TrainOptions.of(options), asked.forms)
        console.tell(*graph.notes, *calculations.width_notes(cases))
        inputs = list(graph.source.files)
    if plot:
        from ..report.plots import bound_figure, picture_bytes

        protect([plot], inputs)
        write_file(plot, picture_bytes(bound_figure(cases), plot), chosen.overwrite)
    deliver_cases(cases, asked, chosen)
