"""The bound command."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from .._base.documents import read_document
from .._base.errors import InputError
from .._base.spelling import option
from .._base.writing import check_file, write_file
from .._formulas.theorems import STATS_FORMS
from .._ladder.case import Case
from .._reports import calculations
from .._settings.options import TrainOptions
from .._storage.protecting import protect
from .._workflows.bound import cases_from_graph, cases_from_stats
from . import console, flags
from .flags import AsJson, Given, Overwrite, flag, with_flags
from .inputs import graph_from

_stat = functools.partial(flag, str, panel="Statistics (without --data)")
_STATS = {
    "max_dimension": _stat("d, the largest dimension, inputs included."),
    "matrix_count": _stat("N_w, the number of learnable matrices."),
    "max_norm": _stat("s, the largest Frobenius norm; the same as --norm."),
    "diffusion_norms": _stat("Each k_r, parted by commas, or their sum."),
    "train_size": _stat("m."),
    "total_size": _stat("N."),
    "entity_norm": _stat("The spectral norm of the entity features."),
    "relation_norm": _stat("The spectral norm of the relation features."),
    "lipschitz_phi": _stat("C_φ."),
    "lipschitz_rho": _stat("C_ρ."),
    "lipschitz_psi": _stat("C_ψ."),
    "lipschitz_distance": _stat("C_dist: √width for a TD decoder with the L1 norm."),
    "margin_loss": _stat("L_γ on the training triples."),
    "independent_graph": flag(
        bool,
        "The graph was built without the training triples.",
        "--independent-graph",
        panel="Statistics (without --data)",
    ),
}
_SETTINGS = {**flags.MODEL, "margin": flag(str, "γ."), "delta": flag(str, "δ. Default 0.05.")}


def _levels(given: Given) -> dict[str, list[Any]]:
    """Each flag's values to compare. The k_r, also parted by commas, are a single value."""
    levels = {}
    for name, value in given.items():
        values = [text.strip() for text in value.split(",")] if isinstance(value, str) else [value]
        levels[name] = [values] if name == "diffusion_norms" else values
    return levels


def _refuse(names: Iterable[str], reason: str) -> None:
    for name in names:
        raise InputError(f"{option(name)} {reason}")


def _from_stats(file: Path | None, settings: Given, stats: Given) -> list[Case]:
    if not (file or stats):
        raise InputError("give a file of statistics, flags such as --matrix-count, or --data DATA")
    if "norm" in settings:
        if "max_norm" in stats:
            raise InputError("--norm is the same as --max-norm; give one")
        stats["max_norm"] = settings.pop("norm")
    shared = {"layers", "decoder", "margin", "delta"}
    _refuse(
        [name for name in settings if name not in shared],
        "describes a model, so it needs --data",
    )
    return cases_from_stats(
        read_document(file) if file else {}, _levels({**settings, **stats}), file
    )


def _show(cases: list[Case]) -> None:
    case = cases[0]
    if len(cases) > 1:
        header, rows = calculations.comparison(cases)
        console.say("Bounds on the gap between the error on the pool and the training margin loss.")
        console.table(header, rows)
    else:
        console.say(*calculations.headlines(case))
        console.table(["Statistic", *STATS_FORMS], calculations.stat_rows(case), [1, 2])
        console.table(["Term", *STATS_FORMS], calculations.term_rows(case), [1, 2])
        console.table(
            ["The gap is multiplied by", *STATS_FORMS],
            calculations.driver_rows(case),
            [1, 2],
        )
    stated = (x for case in cases for bound in case.bounds.values() for x in bound.assumptions)
    console.say("", "Assumptions:", *(f"- {x}" for x in dict.fromkeys(stated)))


def _as_latex(cases: list[Case]) -> str:
    if len(cases) > 1:
        return calculations.comparison_latex(cases)
    return calculations.chains_latex(cases[0].bounds)


def _as_json(cases: list[Case], with_latex: bool) -> dict[str, Any]:
    fields = cases[0].to_dict()
    if len(cases) > 1:
        fields["comparison"] = [case.to_dict() for case in cases]
    if with_latex:
        fields["latex"] = _as_latex(cases)
    return fields


@with_flags(
    settings=_SETTINGS,
    stats=_STATS,
    options={**flags.NEGATIVES, **flags.ASSUME, **flags.SEED},
    reading=flags.READING,
    features=flags.FEATURES,
)
def bound(
    settings: Given,
    stats: Given,
    options: Given,
    reading: Given,
    features: Given,
    file: Annotated[Path | None, typer.Argument(help="Statistics, as JSON or TOML.")] = None,
    data: Annotated[str | None, typer.Option(help="Take the statistics from this graph.")] = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print LaTeX.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw to this PNG, PDF or SVG file.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Compute Theorem 4.4 or 4.5. Lists such as --layers 2,3 give a comparison."""
    if plot:
        from .._reports.drawing import picture_kind

        picture_kind(check_file(plot, overwrite))
    if data is None:
        _refuse({**options, **reading, **features}, "is about a graph, so it needs --data")
        cases, inputs = _from_stats(file, settings, stats), [file] if file else []
    else:
        if file:
            raise InputError("--data and a file of statistics exclude each other")
        _refuse(stats, "is computed from --data; omit one of them")
        graph = graph_from(data, reading, features)
        cases = cases_from_graph(graph, _levels(settings), TrainOptions.of(options))
        console.tell(*graph.notes)
        inputs = list(graph.source.files)
    if plot:
        from .._reports.bound_plots import bound_figure
        from .._reports.drawing import picture_bytes

        protect([plot], inputs)
        write_file(plot, picture_bytes(bound_figure(cases), plot), overwrite)
    if as_json:
        console.emit(_as_json(cases, latex))
    elif latex:
        print(_as_latex(cases))
    else:
        _show(cases)
