"""Plots of how the measured gap and the bounds change with each factor of a sweep."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from pacbound.core.numbers import power_text
from pacbound.experiments.sweep_table import RunResult
from pacbound.experiments.trends import FACTORS, Interval, Series, Verdict, all_series, level_text
from pacbound.report.plots import DARK, GREY, LIGHT, as_text, new_figure, tidy

AXES = {
    "aggregator": "aggregator",
    "norm": "Frobenius norm s",
    "layers": "number of layers L",
    "width": "dimension d",
}
# For each comparison and each kind of gap, its mean change and that mean's interval.
Changes = Mapping[str, Mapping[str, tuple[float, Interval]]]
_STYLES = ((DARK, "o", "-"), (LIGHT, "s", "--"), (GREY, "^", "-."), ("black", "D", ":"))
_WITNESS_MARKERS = "x+12"


def centre_distance(run: RunResult, results: Sequence[RunResult], skipped: str = "") -> int:
    """Return the number of factors in which a run differs from their commonest values.

    Those are taken over the runs with the same data, features, encoder and decoder. The factor
    `skipped` is not counted.
    """
    peers = [x for x in results if x.key[:4] == run.key[:4]]
    commonest = {
        name: statistics.median_low(statistics.multimode(getattr(x, name) or 0 for x in peers))
        for name in FACTORS
        if name != skipped
    }
    return sum((getattr(run, name) or 0) != value for name, value in commonest.items())


def _central_series(results: Sequence[RunResult], factor: str) -> dict[str, dict[str, Series]]:
    """Return, by data and decoder, the factor's series that is nearest to the commonest settings.

    The data whose largest series has the most runs comes first.
    """
    found = [series for series in all_series(results) if series.factor == factor]
    found.sort(key=lambda series: centre_distance(series.runs[0], results, factor))
    by_data: dict[str, dict[str, Series]] = defaultdict(dict)
    for series in found:
        by_data[series.data].setdefault(series.decoder, series)
    return dict(
        sorted(by_data.items(), key=lambda item: -max(len(x.runs) for x in item[1].values()))
    )


def _draw(gaps: Axes, bounds: Axes, series: Series, places: Sequence[float], style: int) -> None:
    """Plot one series: its gaps and any witness bound on `gaps`, and two bounds on `bounds`.

    Those two, the printed and the layerwise bound, are divided by their values at the first level.
    """
    colour, marker, line = _STYLES[style % len(_STYLES)]
    groups = [series.at(level) for level in series.levels]
    points = [[100 * run.gap for run in runs] for runs in groups]
    spread = [statistics.stdev(values) if len(values) > 1 else 0 for values in points]
    for place, values in zip(places, points, strict=True):
        gaps.plot([place] * len(values), values, marker, color=colour, markersize=2.5, alpha=0.35)
    gaps.errorbar(
        places,
        [np.mean(x) for x in points],
        spread,
        color=colour,
        marker=marker,
        linestyle=line,
        capsize=3,
        label=as_text(f"{series.decoder}: measured gap, mean ± s.d."),
    )
    if None not in [run.witness_gap for run in series.runs]:
        limits = [100 * np.mean([run.witness_gap or 0 for run in runs]) for runs in groups]
        label = as_text(f"{series.decoder}: witness bound")
        gaps.plot(
            places, limits, ":", marker=_WITNESS_MARKERS[style % 4], color=colour, label=label
        )
    for form, name, size in (
        ("paper", "bound as printed", 7),
        ("layerwise", "layerwise bound", 3.5),
    ):
        means = _mean_bounds(series, form)
        bounds.plot(
            places,
            10 ** (means - means[0]).clip(-300, 300),
            color=colour,
            marker=marker,
            linestyle=line,
            markerfacecolor="white",
            markersize=size,
            linewidth=size / 5,
            label=as_text(f"{series.decoder}: {name}"),
        )


def _mean_bounds(series: Series, form: str) -> NDArray[np.float64]:
    """Return the mean over seeds of one form's log10 bound, at each level of the series."""
    groups = map(series.at, series.levels)
    return np.array([np.mean([getattr(x, f"{form}_log10_gap") for x in runs]) for runs in groups])


def _scale_bounds(axes: Axes, panel: dict[str, Series]) -> None:
    """Title the bounds' axes with their starting values, and use a log scale if they grow far.

    The decoders' bounds lie many powers of ten apart, so each is drawn relative to its first value.
    """
    starts = (
        f"{name} {power_text(_mean_bounds(x, 'paper')[0])}"
        for name, x in sorted(panel.items(), reverse=True)
    )
    axes.set_title(as_text(f"as printed, from {', '.join(starts)}"), fontsize=8)
    if axes.get_ylim()[1] > 20:
        axes.set_yscale("log")
        axes.minorticks_off()


def trend_figure(results: Sequence[RunResult], factor: str) -> Figure | None:
    """Plot the measured gap and the bounds against one factor, with a pair of panels per graph.

    Return None if no runs differ in this factor alone.
    """
    panels = _central_series(results, factor)
    if not panels:
        return None
    is_alone = len(panels) == 1
    figure = new_figure(7.5, 3.6) if is_alone else new_figure(max(7.5, 2.9 * len(panels)), 5.4)
    grid = figure.subplots(1, 2).reshape(2, 1) if is_alone else figure.subplots(2, len(panels))
    decoders = sorted({name for panel in panels.values() for name in panel}, reverse=True)
    for (gaps, bounds), (data, panel) in zip(grid.T, panels.items(), strict=True):
        levels = sorted({level for series in panel.values() for level in series.levels})
        for name in sorted(panel, reverse=True):
            shift = 0.06 * (decoders.index(name) - (len(decoders) - 1) / 2)
            places = [levels.index(level) + shift for level in panel[name].levels]
            _draw(gaps, bounds, panel[name], places, decoders.index(name))
        counts = sorted({len(x.at(level)) for x in panel.values() for level in x.levels})
        seeds = " to ".join(map(str, dict.fromkeys((counts[0], counts[-1]))))
        unit = "seed" if seeds == "1" else "seeds"
        gaps.set_title(as_text(f"{data}, {seeds} {unit}"), fontsize=10)
        _scale_bounds(bounds, panel)
        for axes in (gaps, bounds):
            axes.set_xticks(range(len(levels)), map(level_text, levels))
            axes.set_xlim(-0.3, len(levels) - 0.7)
            axes.set_xlabel(AXES[factor] if is_alone or axes is bounds else "")
            tidy(axes)
    grid[0, 0].set_ylabel("gap (percentage points)")
    grid[1, 0].set_ylabel("bound ÷ bound at the first level")
    lines = {
        label: line
        for axes in grid.flat
        for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    labels = sorted(lines, key=lambda label: label.partition(": ")[::-1])
    figure.legend(
        [lines[x] for x in labels],
        labels,
        loc="outside upper center",
        ncols=3 if is_alone else 4,
        frameon=False,
        fontsize=8,
    )
    return figure


def verdict_changes(found: Sequence[Verdict]) -> Changes:
    """Return each verdict's mean change and interval, for both kinds of measured gap."""
    return {
        "{0}\n{2} on {1}, {3}".format(*verdict.cells()): {
            "Measured gap": (verdict.change, verdict.interval),
            "Measured gap in 0-1 error": (verdict.plain_change, verdict.plain_interval),
        }
        for verdict in found
    }


def changes_figure(changes: Changes, title: str) -> Figure | None:
    """Plot each comparison's mean change and its interval, with a panel per kind of gap.

    Return None if there is no comparison.
    """
    if not changes:
        return None
    kinds, places = list(next(iter(changes.values()))), range(len(changes))
    figure = new_figure(3 + 2.4 * len(kinds), 1.9 + 0.38 * len(changes))
    for axes, kind in zip(figure.subplots(1, len(kinds), sharey=True), kinds, strict=True):
        found = [row[kind] for row in changes.values()]
        reaches = [100 * (interval[1] - mean) if interval else 0 for mean, interval in found]
        means, label = [100 * mean for mean, _ in found], "mean over seeds, with its 95% interval"
        axes.errorbar(means, places, xerr=reaches, fmt="o", color=DARK, capsize=3, label=label)
        axes.axvline(0, color="black", linewidth=0.8, label="no change; the paper expects a rise")
        axes.set_title(kind, fontsize=10)
        axes.set_xlabel("change (percentage points)")
        tidy(axes)
    axes = figure.axes[0]
    axes.set_yticks(places, map(as_text, changes), fontsize=8)
    axes.invert_yaxis()
    legend: dict[str, Any] = {"loc": "outside upper center", "ncols": 2, "frameon": False}
    figure.legend(*axes.get_legend_handles_labels(), title=title, **legend)
    return figure
