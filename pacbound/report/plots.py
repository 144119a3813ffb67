"""The style that all plots share, and the plots of the bound calculator and the table of bounds."""

import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ..core.errors import InputError
from ..core.numbers import power_text
from ..core.records import from_percent
from ..theory.before_training import Case
from .calculations import driver_name, drivers_of
from .ladders import IN_ERRORS, Gap, Kind

DARK, LIGHT, GREY, GREEN = "#17406d", "#e08a1e", "#8a8f98", "#2f8f6b"
_LINEAR_BELOW = -3  # the power of ten under which the ladder's axis is linear
LADDER_SIZE = 7.5, 4.4
_KINDS: dict[Kind, dict[str, Any]] = {
    "proven": {"color": DARK, "label": "proven bound"},
    "not proven": {"color": "white", "hatch": "///", "label": "bound that is not proven"},
    "measured": {"color": LIGHT, "label": "gap of a network"},
}
Values = Mapping[str, Sequence[float]]
# Without a date, the same figure gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}


def new_figure(width: float, height: float) -> Figure:
    """Return an empty figure of this size in inches, with constrained layout."""
    return Figure((width, height), layout="constrained")


def tidy(axes: Axes) -> None:
    """Hide the top and right borders of a plot, and set the size of its tick labels."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)


def as_powers(axis: Axis) -> None:
    """Label an axis of log10 values as powers of ten, which may be too large for a float."""
    axis.set_major_locator(MaxNLocator(6, integer=True))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"$10^{{{value:g}}}$"))


def as_text(name: str) -> str:
    """Escape dollar signs, since Matplotlib reads text between two of them as a formula."""
    return name.replace("$", r"\$")


def picture_kind(path: Path) -> str:
    """Return "png", "pdf" or "svg" by the path's suffix, or raise an error for any other."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise InputError(f"a picture's name must end in .png, .pdf or .svg, got {path}")
    return kind


def picture_bytes(figure: Figure, path: Path) -> bytes:
    """Return the figure rendered in the format that the path names, without writing the file."""
    buffer, kind = io.BytesIO(), picture_kind(path)
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(buffer, format=kind, dpi=150, metadata=_METADATA[kind])
    return buffer.getvalue()


_FORMS = {
    "paper": ("paper form (no guarantee)", LIGHT, "s"),
    "explicit": ("explicit form", DARK, "o"),
    "counting": ("counting form", GREEN, "^"),
}
_FREE: dict[str, Any] = {
    "color": "black",
    "linestyle": ":",
    "label": "trivial bound (a larger bound is vacuous)",
}


def _bars(figure: Figure, names: Sequence[str], values: Values, upward: bool) -> Axes:
    """Draw a group of horizontal bars for each name, with one bar per form, from log10 values.

    With `upward` the values are bounds: their labels are rounded up, and the bars start below the
    smallest. Otherwise the bars start at 1.
    """
    axes, places, height = figure.subplots(), np.arange(len(names)), 0.8 / len(values)
    left = min(0, math.floor(min(map(min, values.values())))) - 1 if upward else 0
    for number, (form, logs) in enumerate(values.items()):
        label, colour, _ = _FORMS[form]
        middles = places + height * (number - (len(values) - 1) / 2)
        bars = axes.barh(middles, np.subtract(logs, left), height, left, color=colour, label=label)
        axes.bar_label(bars, [power_text(x, upward) for x in logs], padding=3, fontsize=8)
    axes.set_yticks(places, [as_text(name) for name in names])
    axes.invert_yaxis()
    axes.margins(x=0.15)
    as_powers(axes.xaxis)
    return axes


def _drivers_plot(case: Case) -> Axes:
    """Plot how much a change of each factor multiplies one case's gap."""
    drivers = drivers_of(case)
    values = {form: [growth[form] for growth in drivers.values()] for form in case.bounds}
    figure = new_figure(7, 1.6 + 0.5 * len(drivers))
    axes = _bars(figure, [driver_name(name) for name in drivers], values, upward=False)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xlabel("the gap is multiplied by")
    return axes


def _cases_plot(cases: Sequence[Case], values: Values, free: Sequence[float]) -> Axes:
    """Return new axes with each case's bounds as bars. `free` has log10 of each trivial bound."""
    names = [", ".join(f"{key} {value}" for key, value in x.varied.items()) for x in cases]
    axes = _bars(new_figure(7, 1.6 + 0.55 * len(names)), names, values, upward=True)
    axes.vlines(free, np.arange(len(free)) - 0.5, np.arange(len(free)) + 0.5, **_FREE)
    axes.set_xlabel("bound on the gap")
    return axes


def _factor_plot(name: str, levels: Sequence[float], values: Values, free: Sequence[float]) -> Axes:
    """Plot each form's bound against one numeric setting, with the trivial bound `free`."""
    axes, order = new_figure(7, 4.4).subplots(), np.argsort(levels)
    for form, logs in values.items():
        label, colour, marker = _FORMS[form]
        axes.plot(np.sort(levels), np.take(logs, order), color=colour, marker=marker, label=label)
    axes.plot(np.sort(levels), np.take(free, order), **_FREE)
    if min(levels) > 0 and max(levels) > 30 * min(levels):
        axes.set_xscale("log")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=all(x % 1 == 0 for x in levels)))
    axes.set(xlabel=name, ylabel="bound on the gap")
    as_powers(axes.yaxis)
    return axes


def _numbers(cases: Sequence[Case]) -> list[float] | None:
    """Return the varied setting's values if the cases differ in just one number, or else None."""
    try:
        return [float(from_percent(level)) for (level,) in (x.varied.values() for x in cases)]
    except ValueError:
        return None


def bound_figure(cases: Sequence[Case]) -> Figure:
    """Return the plot that suits the calculator's cases.

    For one case it shows how each factor affects the gap. If the cases differ in just one number,
    it shows each form against that number. Otherwise it shows the cases side by side.
    """
    values = {form: [x.bounds[form].log10_gap for x in cases] for form in cases[0].bounds}
    # With a margin loss of 1 nothing is left to bound, and there is no line to draw.
    free = [math.log10(x.free_bound) if x.free_bound > 0 else math.nan for x in cases]
    if len(cases) == 1:
        axes = _drivers_plot(cases[0])
    elif levels := _numbers(cases):
        axes = _factor_plot(next(iter(cases[0].varied)), levels, values, free)
    else:
        axes = _cases_plot(cases, values, free)
    tidy(axes)
    figure = axes.figure
    assert isinstance(figure, Figure)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def _place(log10_size: float) -> float:
    """Return a gap's distance from 0 on an axis that is linear near 0, and logarithmic beyond."""
    return float(np.logaddexp(0, (log10_size - _LINEAR_BELOW) * math.log(10)) / math.log(10))


def _mark_gaps(axes: Axes, places: Sequence[float]) -> None:
    """Scale the axis to these places, with room for their labels, and mark 0 and powers of ten."""
    lowest, highest = min(0, *places), max(_place(0), *places)
    ticks, step = {0.0: "0"}, math.ceil((highest - lowest) / 8)
    for power in range(-step * (-_LINEAR_BELOW // step), math.ceil(highest), step):
        if step / 2 < (place := _place(power)) <= highest:
            ticks[place] = f"$10^{{{power}}}$"
            if -place >= lowest - step / 2:
                ticks[-place] = f"$-10^{{{power}}}$"
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xlim(min(lowest, *ticks), highest + 0.15 * (highest - lowest))


def draw_ladder(axes: Axes, title: str, gaps: Sequence[Gap]) -> Figure:
    """Draw one model's bounds and gaps as bars from 0, and the trivial bound as a line.

    The rows in 0-1 error come last, below the end of that line, which does not apply to them.
    """
    places = {gap: gap.sign * _place(gap.log10_size) for gap in gaps}
    bars = sorted((gap for gap in gaps if gap.kind != "trivial"), key=lambda gap: -places[gap])
    bars.sort(key=lambda gap: gap.name.endswith(IN_ERRORS))
    end_of_line = sum(gap.name.endswith(IN_ERRORS) for gap in bars) / len(bars)
    for kind, style in _KINDS.items():
        if rows := [row for row, gap in enumerate(bars) if gap.kind == kind]:
            axes.barh(rows, [places[bars[row]] for row in rows], 0.62, edgecolor="black", **style)
    for row, gap in enumerate(bars):
        end, box = (max(places[gap], 0), row), {"color": "white", "pad": 1}
        axes.annotate(gap.text, end, (4, 0), textcoords="offset points", va="center", bbox=box)
    for gap in places.keys() - bars:
        axes.axvline(places[gap], end_of_line, **{**_FREE, "label": f"trivial bound, {gap.text}"})
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(bars)), [gap.name for gap in bars])
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.set_xlabel("gap: the error on the pool less the loss on the training triples")
    axes.set_title(as_text(title), fontsize=11)
    axes.legend(loc="lower right", frameon=False, fontsize=9)
    _mark_gaps(axes, list(places.values()))
    tidy(axes)
    figure = axes.figure.figure  # the axes may be in a subfigure
    assert isinstance(figure, Figure)
    return figure


def ladder_figure(title: str, gaps: Sequence[Gap]) -> Figure:
    """Return a new figure of one model's bounds and gaps, without using pyplot."""
    return draw_ladder(new_figure(*LADDER_SIZE).subplots(), title, gaps)
