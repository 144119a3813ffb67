"""What all figures share. Shape and shade tell series apart, so greyscale loses nothing."""

import io
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from .._base.errors import InputError

DARK, LIGHT, GREY = "#17406d", "#e08a1e", "#8a8f98"
# Without a date, the same figure gives the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), layout="constrained")


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)


def as_powers(axis: Axis) -> None:
    """For an axis of logarithms, which may lie beyond the range of a float."""
    axis.set_major_locator(MaxNLocator(6, integer=True))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"$10^{{{value:g}}}$"))


def as_text(name: str) -> str:
    """Matplotlib would read what stands between two dollar signs as a formula."""
    return name.replace("$", r"\$")


def picture_kind(path: Path) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise InputError(f"a picture's name must end in .png, .pdf or .svg, got {path}")
    return kind


def picture_bytes(figure: Figure, path: Path) -> bytes:
    buffer, kind = io.BytesIO(), picture_kind(path)
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(buffer, format=kind, dpi=150, metadata=_METADATA[kind])
    return buffer.getvalue()
