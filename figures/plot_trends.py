"""Draw a figure for each of the paper's claims, the ladder, labels and penalty, as PNG and PDF.

With no arguments it draws the committed results, and needs no data or network.
"""

# ruff: noqa: E402
import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pacbound.core.documents import read_document

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))  # so that a clone draws with its own code

import pacbound
from figures.penalty_report import penalty_figure
from figures.self_certified_report import labels_figure
from figures.self_certified_runs import RUNS
from pacbound.commands.console import progress_bar, tell
from pacbound.core.errors import Flags, spelled
from pacbound.core.model_spec import model_name
from pacbound.core.writing import check_file, strict_json, write_file
from pacbound.experiments.predictors import PREDICTORS_HEADER, predictor_rows
from pacbound.experiments.sweep_table import RunResult, read_results
from pacbound.experiments.trend_plots import centre_distance, changes_figure, trend_figure
from pacbound.experiments.trends import HEADER, SHARING, underfit_notes, verdicts
from pacbound.report.markdown import markdown_table
from pacbound.report.plots import ladder_figure, picture_bytes
from pacbound.theory.bounds import RUNGS
from pacbound.theory.ladder import BY_WEIGHTS

NAMES = {"aggregator": "aggregator", "norm": "norm", "layers": "layers", "width": "dimension"}
# For each remedy that the paper recommends, its figure's title and its factors.
REMEDIES = {
    "sharing": ("Giving up parameter sharing", (SHARING,)),
    "normalising": ("Giving up normalisation", ("normalise", "entity_radius")),
}
COMMITTED_GRIDS = ("paper", "depth", "dimension", "sharing", "normalising")


def measured_ladder(data: str) -> dict[str, Any]:
    """Of `pacbound train DATA`, whose every rung but the printed one is proven."""
    run = pacbound.train(data)
    ladder = pacbound.bounds(run)
    return {
        "title": f"{data}: {model_name(run.predictor.spec)}",
        "rungs": {RUNGS[x]: y.log10_gap for x, y in ladder.items() if math.isfinite(y.log10_gap)},
        "measured_gap": ladder.measured_gap,
        "free_bound": ladder.free_bound,
    }


def sweep_ladder(results: Sequence[RunResult]) -> dict[str, Any]:
    """Of the run at a sweep's centre. Its table does not give the free bound."""
    run = min(results, key=lambda run: centre_distance(run, results))
    heights = {form: getattr(run, f"{form}_log10_gap") for form in BY_WEIGHTS}
    not_positive = {}
    if (run.witness_gap or 0) > 0:
        heights["witness"] = math.log10(run.witness_gap or 0)
    elif run.witness_gap is not None:
        not_positive[RUNGS["witness"]] = run.witness_gap
    return {
        "title": f"{run.data}: {run.decoder.upper()} under the paper's protocol, seed {run.seed}",
        "rungs": {RUNGS[form]: x for form, x in heights.items() if x is not None},
        "measured_gap": run.gap,
        "free_bound": None,
        "not_positive": not_positive,
    }


def verdicts_table(results: Sequence[RunResult]) -> str:
    return markdown_table(HEADER, [verdict.cells() for verdict in verdicts(results)])


def predictors_table(results: Sequence[RunResult]) -> str:
    return markdown_table(PREDICTORS_HEADER, predictor_rows(results))


def verdicts_page(results: Sequence[RunResult]) -> str:
    return (
        "# Verdicts on the paper's claims\n\n`plot_trends.py` writes this page from `results.csv`. "
        "[The experiments](../docs/experiments.md#verdicts) say how to read it.\n\n"
        + verdicts_table(results)
    )


def rerun(grids: Sequence[str], table: Path) -> dict[str, Any]:
    with progress_bar() as progress:
        sweeps = [pacbound.sweep(grid, table, progress=progress, tell=tell) for grid in grids]
    if failures := [failure for sweep in sweeps for failure in sweep.failures]:
        raise pacbound.InputError(failures[0])
    ladder = measured_ladder(sweeps[0].results[0].data)
    write_file(table.with_name("ladder.json"), strict_json(ladder), overwrite=True)
    return ladder


def draw(arguments: argparse.Namespace) -> None:
    is_own = arguments.sweep or arguments.rerun is not None
    folder = arguments.out or (Path("trends") if is_own else HERE)
    # The committed pictures are there to be drawn again; a user's own are not replaced unasked.
    overwrite = arguments.overwrite or folder == HERE
    for name in (*NAMES.values(), *REMEDIES, "ladder", *([] if is_own else ["labels", "penalty"])):
        check_file(folder / f"{name}.png", overwrite)
        check_file(folder / f"{name}.pdf", overwrite)
    table, ladder = arguments.sweep or HERE / "results.csv", None
    if arguments.rerun is not None:
        table = arguments.sweep or folder / "rerun.csv"
        ladder = rerun(arguments.rerun or COMMITTED_GRIDS, table)
    elif not is_own:
        ladder = read_document(HERE / "ladder.json")
    if not (results := read_results(table)):
        raise pacbound.InputError(f"{table} holds no runs")
    if arguments.rerun is None:  # a sweep says so itself
        tell(*underfit_notes(results))
    figures = {name: trend_figure(results, factor) for factor, name in NAMES.items()}
    found = verdicts(results)
    for name, (title, factors) in REMEDIES.items():
        figures[name] = changes_figure([x for x in found if x.series.factor in factors], title)
    figures["ladder"] = ladder_figure(**(ladder or sweep_ladder(results)))
    if not is_own:
        figures["labels"] = labels_figure(RUNS.read())
        figures["penalty"] = penalty_figure()
    for name, figure in figures.items():
        if figure is None:
            print(f"No {name} figure: no runs differ in that factor alone.", file=sys.stderr)
            continue
        for path in (folder / f"{name}.png", folder / f"{name}.pdf"):
            write_file(path, picture_bytes(figure, path), overwrite)
        print(f"Drew {folder / name}.png and .pdf")
    if not is_own:
        write_file(folder / "verdicts.md", verdicts_page(results), overwrite)
    if arguments.verdicts:
        print(verdicts_table(results), predictors_table(results), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", nargs="?", type=Path, help="your own table from pacbound sweep")
    parser.add_argument("--out", type=Path, help="the folder to draw in; for your own runs, trends")
    parser.add_argument(
        "--rerun",
        nargs="*",
        metavar="GRID",
        help=f"measure afresh; by default {', '.join(COMMITTED_GRIDS)}, which take hours",
    )
    parser.add_argument(
        "--verdicts", action="store_true", help="also print the verdicts, and what predicts the gap"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing pictures")
    try:
        with spelled(Flags()):
            draw(parser.parse_args())
    except pacbound.InputError as error:
        parser.exit(2, f"plot_trends: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "plot_trends: interrupted; finished runs are kept\n")


if __name__ == "__main__":
    main()
