"""Draw a figure for each of the paper's claims and for our other experiments, as PNG and PDF.

With no arguments it draws the committed results, and needs no data or network.
"""

# ruff: noqa: E402
import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pacbound.core.documents import read_document

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))  # so that a clone draws with its own code

import pacbound
from figures.penalty_report import penalty_figure
from figures.predictors import PREDICTORS_HEADER, predictor_rows
from figures.self_certified_report import labels_figure
from figures.self_certified_runs import RUNS
from figures.sharing_report import sharing_changes, sharing_table
from figures.trend_plots import (
    centre_distance,
    changes_figure,
    trend_figure,
    verdict_changes,
)
from figures.worst_case_report import worst_case_figure
from pacbound.cli.console import progress_bar, tell
from pacbound.core.errors import Flags, spelled
from pacbound.core.model_spec import model_name
from pacbound.core.writing import check_file, strict_json, write_file
from pacbound.experiments.sweep_table import RunResult, read_results
from pacbound.experiments.trends import HEADER, underfit_notes, verdicts
from pacbound.report.ladders import Gap
from pacbound.report.markdown import markdown_table
from pacbound.report.plots import ladder_figure, picture_bytes
from pacbound.results.ladder import ladder_gaps
from pacbound.theory.bounds import FORM_TITLES
from pacbound.theory.ladder import BY_WEIGHTS

NAMES = {"aggregator": "aggregator", "norm": "norm", "layers": "layers", "width": "dimension"}
NORMALISING = "normalise", "entity_radius"
OF_OUR_RUNS_ONLY = "worst_case", "sharing", "labels", "penalty"
COMMITTED_GRIDS = ("paper", "depth", "dimension", "sharing", "normalising")


def measured_ladder(data: str) -> dict[str, Any]:
    """Return the title and the rows of the picture of `pacbound train DATA`."""
    run = pacbound.train(data)
    gaps = ladder_gaps(pacbound.bounds(run))
    return {"title": f"{data}: {model_name(run.predictor.spec)}", "gaps": [*map(list, gaps)]}


def sweep_ladder(results: Sequence[RunResult]) -> dict[str, Any]:
    """Return the same for the run at a sweep's centre. Its table does not say what is proven."""
    run = min(results, key=lambda run: centre_distance(run, results))
    heights = {form: getattr(run, f"{form}_log10_gap") for form in BY_WEIGHTS}
    gaps = [
        Gap.of_logarithm(f"Bound, {FORM_TITLES[form]}", "not proven", height)
        for form, height in heights.items()
        if height is not None
    ]
    if run.witness_gap is not None:
        gaps.append(Gap.of(f"Bound, {FORM_TITLES['witness']}", "not proven", run.witness_gap))
    return {
        "title": f"{run.data}: {run.decoder.upper()} under the paper's protocol, seed {run.seed}",
        "gaps": [*gaps, Gap.of("Measured gap", "measured", run.gap)],
    }


def verdicts_table(results: Sequence[RunResult]) -> str:
    return markdown_table(HEADER, [verdict.cells() for verdict in verdicts(results)])


def predictors_table(results: Sequence[RunResult]) -> str:
    return markdown_table(PREDICTORS_HEADER, predictor_rows(results))


def verdicts_page(results: Sequence[RunResult]) -> str:
    return (
        "# Verdicts on the paper's claims\n\n`plot_trends.py` writes this page from `results.csv` "
        "and `sharing.csv`. [The experiments](../docs/experiments.md#verdicts) say how to read it."
        "\n\n## Ordinarily trained networks\n\nThese verdicts are on the measured gap of a network "
        "that was trained by the paper's protocol. The theorems speak of the worst-case gap "
        "instead, and `pytest -k monotonicity` asserts that it rises with all four factors.\n\n"
        f"{verdicts_table(results)}\n## Parameter sharing\n\nEach cell is the change in percentage "
        f"points when sharing is given up, on UMLS-43.\n\n{sharing_table()}"
    )


def rerun(grids: Sequence[str], table: Path) -> dict[str, Any]:
    """Measure the grids' runs into a table. Return the ladder, which is saved beside it."""
    with progress_bar() as progress:
        sweeps = [pacbound.sweep(grid, table, progress=progress, tell=tell) for grid in grids]
    if failures := [failure for sweep in sweeps for failure in sweep.failures]:
        raise pacbound.InputError(failures[0])
    ladder = measured_ladder("umls" if grids is COMMITTED_GRIDS else sweeps[0].results[0].data)
    write_file(table.with_name("ladder.json"), strict_json(ladder), overwrite=True)
    return ladder


def draw(arguments: argparse.Namespace) -> None:
    is_own = arguments.sweep or arguments.rerun is not None
    folder = arguments.out or (Path("trends") if is_own else HERE)
    # The committed pictures are there to be drawn again; a user's own are not replaced unasked.
    overwrite = arguments.overwrite or folder == HERE
    for name in (*NAMES.values(), "normalising", "ladder", *(() if is_own else OF_OUR_RUNS_ONLY)):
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
    changes = verdict_changes([x for x in verdicts(results) if x.series.factor in NORMALISING])
    figures["normalising"] = changes_figure(changes, "Giving up normalisation")
    ladder = ladder or sweep_ladder(results)
    figures["ladder"] = ladder_figure(ladder["title"], [Gap(*row) for row in ladder["gaps"]])
    if not is_own:
        figures["worst_case"] = worst_case_figure(results)
        figures["sharing"] = changes_figure(sharing_changes(), "Giving up parameter sharing")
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
