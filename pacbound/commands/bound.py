"""The `bound` command: compute the theorems' bounds from statistics, a graph or a saved run.

A flag may list several values, and each combination of them is one case. Only the table of bounds
for a run needs torch.
"""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ..claims.held_back import paper_log
from ..core import limits
from ..core.documents import read_document
from ..core.errors import InputError, option, shown
from ..core.graph import Graph
from ..core.migrate import check_version
from ..core.model_spec import PAPER_CENTRE, PAPER_MARGIN, ModelSpec, completed_spec
from ..core.network import models
from ..core.options import TrainOptions
from ..core.progress import Progress, silent
from ..core.records import IN_PERCENT, Options, Positive, record_from_file, refuse_unused
from ..core.writing import PathLike, check_file, write_file
from ..files.sheets import protect
from ..readers.read_options import ReadOptions
from ..report import calculations
from ..report.statements import has_statement, theorem_latex
from ..theory.before_training import Case, log_stats
from ..theory.bounds import THEOREMS, Bound, make_bound
from ..theory.solving import Solution, solve
from ..theory.statistics import SMALLEST_PART, Stats
from ..theory.theorems import STATS_FORMS
from . import console
from .delivery import show_report
from .flags import Given, command_line, flags_of
from .inputs import MODEL_FLAGS, FeatureFlags, graph_from
from .ladder import Ladder, ladder_gaps, ladder_report
from .result import Result, ladder_of_result
from .run import Run, ladder_of_run

Levels = Mapping[str, list[Any]]
_STAND_INS = {
    **dict.fromkeys(("max_norm", "max_dimension", "matrix_count", "diffusion_norms", "margin"), 1),
    "layers": 0,
    "train_size": SMALLEST_PART,
}


def _combinations(levels: Levels) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield each combination of the listed values, and the part of it that varies between cases."""
    if (count := math.prod(map(len, levels.values()))) > limits.COMPARED_MODELS:
        raise InputError(
            f"{count:,} cases exceed the limit of {limits.COMPARED_MODELS}; list fewer"
        )
    for values in itertools.product(*levels.values()):
        chosen = dict(zip(levels, values, strict=True))
        yield chosen, {name: value for name, value in chosen.items() if len(levels[name]) > 1}


def _case(
    varied: dict[str, Any], decoder: str, stats: dict[str, Stats], spec: ModelSpec | None = None
) -> Case:
    """Return a case with the bound for each form's statistics."""
    family = models.DECODERS[decoder].family
    bounds = {form: make_bound(family, form, own) for form, own in stats.items()}
    return Case(varied, stats, bounds, spec)


def cases_from_stats(
    document: Mapping[str, Any], levels: Levels, source: object, forms: Sequence[str]
) -> list[Case]:
    """Return a case for each combination of `levels`, with the other statistics from `document`.

    A value in `levels` takes precedence over the document's.
    """
    fields = dict(document)
    check_version(fields.pop("format_version", 1), "statistics", source)
    cases = []
    for chosen, varied in _combinations(levels):
        given = {**fields, **chosen}
        if "diffusion_norms" in chosen:  # the flag gives the sum of the norms, not a list
            given["diffusion_norms"] = [chosen["diffusion_norms"]]
        decoder = given.pop("decoder", None) or "td"
        if decoder not in ("td", "sm"):
            raise InputError(f"from statistics, decoder must be td or sm, got {shown(decoder)}")
        stats = record_from_file(Stats, given, str(source)) if document else Stats.of(given)
        cases.append(_case(varied, decoder, dict.fromkeys(forms, stats)))
    return cases


def cases_from_graph(
    graph: Graph, levels: Levels, options: TrainOptions, forms: Sequence[str]
) -> list[Case]:
    """Return a case for each combination of `levels`, with statistics computed from the graph.

    Settings that are not given come from the preset, if one is named, or else from the central
    setting of the paper's experiments.
    """
    log, cases = paper_log(graph, options), []
    refuse_unused(options, log.unused)
    for chosen, varied in _combinations(levels):
        margin, delta = chosen.pop("margin", PAPER_MARGIN), chosen.pop("delta", options.delta)
        if preset := chosen.pop("model", None):
            spec = ModelSpec.preset(preset, **{"norm": PAPER_CENTRE.norm, **chosen})
        else:
            spec = completed_spec(chosen, "paper")
        stats = {form: log_stats(log, spec, margin, form, delta) for form in forms}
        cases.append(_case(varied, spec.decoder, stats, spec))
    return cases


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
        return ladder_of_result(run)
    if isinstance(run, str | os.PathLike):
        from .saved_ladder import ladder_of_folder

        return ladder_of_folder(run)
    raise InputError(
        f"expected a run or its folder, got a {type(run).__name__}; for a model that you trained "
        "yourself, import_model(model, data) gives a run"
    )


class _Question(Options):
    heading = "The question"

    form: Literal["paper", "explicit", "counting"] | None = None
    """Show this form alone: paper, explicit or counting. --solve takes paper by default."""
    solve: str | None = None
    """Find the value of this statistic that gives the gap, such as max_norm, layers, max_dimension,
    train_size, or sample_size, with which the pool grows too."""
    gap: Annotated[Positive, IN_PERCENT] | None = None
    """The gap to solve for. By default, one that is not vacuous."""

    @property
    def forms(self) -> Sequence[str]:
        """The forms of the theorem to compute."""
        if self.form or self.solve:
            return [self.form or "paper"]
        return STATS_FORMS


class _BoundOutputs(Options):
    heading = "Output"

    latex: bool = False
    """Print the whole theorem in LaTeX; for lists, a table; for a run, both."""
    plot: Path | None = None
    """Draw to this PNG, PDF or SVG file; with one list, each form against that factor."""
    overwrite: bool = False
    """Replace existing output."""
    as_json: bool = False
    """Print one JSON object."""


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


def _from_stats(file: Path | None, settings: Given, stats: Given, asked: _Question) -> list[Case]:
    """Return the cases for statistics that come from a file, from flags or from both."""
    if not (file or stats):
        raise InputError(
            "give a run's folder, a file of statistics, flags such as --matrix-count, or --data"
        )
    shared = {"layers", "decoder", "margin", "delta"}
    _refuse(
        [name for name in settings if name not in shared],
        "describes a model, so it needs --data; the statistics have --max-norm and the like",
    )
    document = dict(read_document(file)) if file else {}
    levels = _levels({**settings, **stats})
    if len(levels.get("diffusion_norms", ())) > 1:
        console.tell(f"Each value of {option('diffusion_norms')} is a case: a whole sum Σ k_r.")
    unknown = (asked.solve or "").replace("-", "_")
    if unknown in _STAND_INS and unknown not in document:  # the unknown itself need not be given
        levels.setdefault(unknown, [_STAND_INS[unknown]])
    return cases_from_stats(document, levels, file, asked.forms)


def _solved(cases: list[Case], asked: _Question) -> tuple[Case, Solution]:
    """Solve for the statistic that `--solve` names. Return the resulting case and the solution."""
    if len(cases) > 1:
        raise InputError(f"{option('solve')} takes one case; give single values, not lists")
    ((form, stats),) = cases[0].stats.items()
    decoder = "td" if cases[0].bounds[form].theorem == THEOREMS["td"] else "sm"
    found = solve(stats, asked.solve or "", asked.gap, form, decoder)
    return Case({}, {form: found.stats}, {form: found.bound}), found


def _show(cases: list[Case]) -> None:
    """Print one case in detail or several as a comparison, and then their assumptions."""
    case = cases[0]
    if len(cases) > 1:
        header, rows = calculations.comparison(cases)
        console.say("Bounds on the gap between the error on the pool and the training margin loss.")
        console.table(header, rows)
    else:
        forms, numbers = list(case.bounds), range(1, len(case.bounds) + 1)
        console.say(*calculations.headlines(case))
        console.table(["Statistic", *forms], calculations.stat_rows(case), numbers)
        console.table(["Term", *forms], calculations.term_rows(case), numbers)
        console.table(["The gap is multiplied by", *forms], calculations.driver_rows(case), numbers)
    stated = (x for case in cases for bound in case.bounds.values() for x in bound.assumptions)
    console.say("", "Assumptions:", *(f"- {x}" for x in dict.fromkeys(stated)))


def _theorems(found: Iterable[Bound]) -> str:
    """Return the LaTeX statements of those bounds that have one."""
    return "\n".join(theorem_latex(bound) for bound in found if has_statement(bound))


def _deliver(
    chosen: _BoundOutputs, fields: dict[str, Any], latex: str, show: Callable[[], None]
) -> None:
    """Print the output as JSON, as LaTeX, or else as text by calling `show`."""
    if chosen.as_json:
        console.emit({**fields, "latex": latex} if chosen.latex else fields)
    elif chosen.latex:
        print(latex)
    else:
        show()


def _deliver_cases(cases: list[Case], asked: _Question, chosen: _BoundOutputs) -> None:
    """Print the cases in the chosen format, after solving for a statistic if that was asked."""
    fields, answer = cases[0].to_dict(), []
    if len(cases) > 1:
        fields["comparison"] = [case.to_dict() for case in cases]
    if asked.solve:
        at_solution, found = _solved(cases, asked)
        answer = [calculations.solution_text(found, asked.gap)]
        own = {name: getattr(found, name) for name in ("field", "value", "is_at_limit")}
        fields["solved"] = {**own, "statement": answer[0], **at_solution.to_dict()}
        cases = [at_solution]

    def show() -> None:
        if not answer:
            return _show(cases)
        (bound,) = cases[0].bounds.values()
        console.say(*answer, "", "Assumptions:", *(f"- {x}" for x in bound.assumptions))

    if len(cases) > 1:
        return _deliver(chosen, fields, calculations.comparison_latex(cases), show)
    _deliver(chosen, fields, _theorems(cases[0].bounds.values()) if chosen.latex else "", show)


def _deliver_ladder(folder: Path, chosen: _BoundOutputs) -> None:
    """Print the table of bounds for a saved folder, and plot it if that was asked."""
    with console.progress_bar() as progress:
        ladder = bounds(folder, progress)
    report = ladder_report(ladder)
    if chosen.plot:
        from ..report.plots import ladder_figure, picture_bytes

        figure = ladder_figure(report.subject, ladder_gaps(ladder))
        write_file(chosen.plot, picture_bytes(figure, chosen.plot), chosen.overwrite)
    latex = f"{ladder.latex}\n\n{_theorems(ladder.values())}" if chosen.latex else ""
    _deliver(chosen, ladder.to_dict(), latex, lambda: show_report(report))


@command_line(
    "bound --data umls --layers 1,2,3 --plot bounds.png",
    "model layers norm form solve gap latex plot as_json",
    settings={**MODEL_FLAGS, **flags_of(Stats, only="margin delta")},
    stats=flags_of(Stats, omit="layers decoder margin delta own_matrices uniform"),
    question=_Question,
    options=flags_of(TrainOptions, only="negatives assume_uniform seed"),
    outputs=_BoundOutputs,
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
    data: Annotated[str | None, typer.Option(help="Take the statistics from this graph.")] = None,
) -> None:
    """Compute Theorem 4.4 or 4.5, or a run's ladder. Lists such as --layers 2,3 are compared."""
    chosen, asked = _BoundOutputs.of(outputs), _Question.of(question)
    if not asked.solve:
        refuse_unused(asked, {"gap": f"there is no {option('solve')}"})
    if plot := chosen.plot:
        from ..report.plots import picture_kind

        picture_kind(check_file(plot, chosen.overwrite))
    if file and data is not None:
        raise InputError("--data and a file of statistics or a folder exclude each other")
    if file and file.is_dir():
        others = {**settings, **stats, **question, **options, **reading, **features}
        _refuse(others, "has no effect on a saved run; omit it")
        return _deliver_ladder(file, chosen)
    if data is None:
        _refuse({**options, **reading, **features}, "is about a graph, so it needs --data")
        cases, inputs = _from_stats(file, settings, stats, asked), [file] if file else []
    else:
        _refuse(stats, "is computed from --data; omit one of them")
        graph = graph_from(data, reading, features)
        cases = cases_from_graph(graph, _levels(settings), TrainOptions.of(options), asked.forms)
        console.tell(*graph.notes, *calculations.width_notes(cases))
        inputs = list(graph.source.files)
    if plot:
        from ..report.plots import bound_figure, picture_bytes

        protect([plot], inputs)
        write_file(plot, picture_bytes(bound_figure(cases), plot), chosen.overwrite)
    _deliver_cases(cases, asked, chosen)
