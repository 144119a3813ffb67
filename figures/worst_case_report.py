"""Print the manual's table of worst_case.csv. plot_trends.py draws its figure."""

import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from figures.trend_plots import AXES
from figures.worst_case_runs import (
    DECODERS,
    PAPER,
    RUNS,
    SMALL_NORM,
    SMALLER,
    Setting,
    along,
    centre,
)
from pacbound.core.numbers import power_text
from pacbound.experiments.sweep_table import RunResult
from pacbound.experiments.trends import level_text
from pacbound.report.markdown import markdown_table
from pacbound.report.plots import DARK, GREY, LIGHT, as_powers, new_figure, tidy

NEAR = 0.005  # a worst case that is this close to the trivial bound counts as reaching it
_THEOREMS = {"td": "Theorem 4.4 (TD)", "sm": "Theorem 4.5 (SM)"}


def worst_case_table() -> str:
    """Return a row for each data set and decoder, at the paper's norm and at the smaller ones."""
    table, rows = RUNS.read(), []
    for data, smaller in SMALLER.items():
        for decoder in DECODERS:
            runs = list(table[centre(data, decoder)].values())
            low, high = (f"{pick(run.gap for run in runs):.4f}" for pick in (min, max))
            norms, trivial = (*smaller, PAPER[data][2]), runs[0].trivial_bound
            gaps = {norm: table[centre(data, decoder, norm=norm)][0].gap for norm in norms}
            onset = next((f"{s:g}" for s, gap in gaps.items() if gap >= trivial - NEAR), "none")
            rows.append(
                [
                    data,
                    decoder.upper(),
                    f"{norms[-1]:g}",
                    power_text(runs[0].paper_log10_gap),
                    f"{trivial:.4f}",
                    low if low == high else f"{low} to {high}",
                    ", ".join(f"{gaps[norm]:.3f} at {norm}" for norm in smaller),
                    onset,
                ]
            )
    header = ["Data", "Decoder", "s", "The theorem", "Trivial bound", "Worst case found"]
    return markdown_table([*header, "At a smaller s", "Trivial from s"], rows)


def _ordinary_gap(results: Sequence[RunResult], setting: Setting) -> float:
    """Return the mean gap of the ordinarily trained networks at a setting, or NaN without any."""
    wanted = setting.model_dump(exclude={"split", "features"})
    wanted |= {"features": "given" if setting.features else "none", "entity_radius": None}
    wanted |= {"encoder": "ramp", "normalise": "exact"}
    gaps = [run.gap for run in results if run.model_dump(include=set(wanted)) == wanted]
    return float(np.mean(gaps)) if gaps else math.nan


def _draw(
    bounds: Axes, gaps: Axes, factor: str, decoder: str, results: Sequence[RunResult]
) -> None:
    table, settings = RUNS.read(), along(factor, decoder)
    runs, levels = [table[x][0] for x in settings], [getattr(x, factor) for x in settings]
    places = levels if factor == "norm" else range(len(levels))
    line: dict[str, Any] = {"marker": "o", "color": DARK}
    if decoder == "sm":
        line = {"marker": "s", "color": LIGHT}
    name = decoder.upper()
    heights = [run.paper_log10_gap for run in runs]
    bounds.plot(places, heights, linestyle="-.", label=_THEOREMS[decoder], **line)
    gaps.plot(places, [run.gap for run in runs], label=f"worst case ({name})", **line)
    small = along(factor, decoder, norm=SMALL_NORM) if factor in ("layers", "aggregator") else []
    label = f"worst case at s = {SMALL_NORM} ({name})"
    thin: dict[str, Any] = {"linewidth": 0.8, "markersize": 3.5, "label": label}
    gaps.plot(places[: len(small)], [table[x][0].gap for x in small], **thin, **line)
    ordinary = [_ordinary_gap(results, x) for x in settings]
    gaps.plot(places, ordinary, "--", mfc="white", label=f"measured gap ({name})", **line)
    if decoder == DECODERS[-1]:
        gaps.axhline(runs[0].trivial_bound, color="black", linestyle=":", label="trivial bound")
        bounds.axhline(math.log10(runs[0].trivial_bound), color="black", linestyle=":")
    if factor != "norm":
        gaps.set_xticks(places, map(level_text, levels))
    data = settings[0].data + " with features" * settings[0].features
    bounds.set_title(data, fontsize=10, color=GREY)


def worst_case_figure(results: Sequence[RunResult]) -> Figure:
    """Draw the theorems above, and the gaps that they limit below, against each factor."""
    figure = new_figure(10, 6)
    grid = figure.subplots(2, 4, sharex="col", sharey="row", height_ratios=(2, 3))
    for (bounds, gaps), factor in zip(
        grid.T, ("layers", "norm", "aggregator", "width"), strict=True
    ):
        for decoder in DECODERS:
            _draw(bounds, gaps, factor, decoder, results)
        gaps.set_xlabel(AXES[factor])
        gaps.margins(x=0.12)
        as_powers(bounds.yaxis)
        tidy(bounds)
        tidy(gaps)
    grid[0, 0].set_ylabel("bound on the gap, as printed")
    grid[1, 0].set_ylabel("gap")
    lines = [x for axes in grid[:, 0] for x in axes.get_legend_handles_labels()[0]]
    lines.sort(key=lambda line: (line.get_label() == "trivial bound", line.get_label()))
    figure.legend(handles=lines, loc="outside upper center", ncols=5, frameon=False, fontsize=9)
    return figure


if __name__ == "__main__":
    print(worst_case_table())
