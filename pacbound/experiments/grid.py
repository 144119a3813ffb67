"""Expanding a sweep file or a preset into its list of runs."""

import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..core import limits
from ..core.documents import read_document
from ..core.errors import InputError, shown
from ..core.migrate import check_version
from ..core.writing import PathLike
from .sweep_table import RunSettings

_PRESETS = Path(__file__).with_name("presets")
PRESET_NAMES = ("paper", "depth", "dimension", "sharing", "normalising", "quick")


def read_grid(source: PathLike | Mapping[str, Any]) -> tuple[list[RunSettings], Path]:
    """Return a sweep's distinct runs, and the folder in which their data files are looked up.

    Raise an error if the source is missing or malformed, or has too many runs.
    """
    if isinstance(source, Mapping):
        return _expand(dict(source), "the sweep"), Path()
    if not Path(source).is_file() and source in PRESET_NAMES:
        return _expand(read_document(_PRESETS / f"{source}.toml"), source), Path()
    if not Path(source).exists():
        raise InputError(f"{source} is neither a file nor a preset ({', '.join(PRESET_NAMES)})")
    return _expand(read_document(source), source), Path(source).parent


def _expand(document: dict[str, Any], source: object) -> list[RunSettings]:
    """Return the distinct runs of a parsed sweep file, sorted by seed.

    `source` names the file in error messages.
    """
    check_version(document.pop("format_version", 1), "sweep file", source)
    blocks = document.pop("grid", [{}])
    blocks = [blocks] if isinstance(blocks, dict) else blocks
    try:
        if not blocks or not isinstance(blocks, list) or any(type(b) is not dict for b in blocks):
            raise InputError("grid must be one or more [[grid]] tables")
        products = [axes for block in blocks for axes in _products({**document, **block})]
        size = sum(math.prod(map(len, axes.values())) for axes in products)
        if size > limits.GRID_RUNS:
            raise InputError(
                f"{size:,} runs exceed the limit of {limits.GRID_RUNS:,}; split the grid"
            )
        runs = [
            RunSettings.of(dict(zip(axes, values, strict=True)))
            for axes in products
            for values in itertools.product(*axes.values())
        ]
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    # Start all runs of one seed before the next, so that a sweep that is cut short can still
    # compare settings on the same seeds.
    return sorted(dict.fromkeys(runs), key=lambda run: run.seed)


def _products(block: dict[str, Any]) -> Iterator[dict[str, list[Any]]]:
    """Yield the grids of one block, each as a mapping from a setting to its list of values.

    The first has the block's own values. Each further one replaces one setting's values with those
    in the block's `vary` table.
    """
    vary = block.pop("vary", {})
    if not isinstance(vary, dict):
        raise InputError(f"vary must be a table such as {{ layers = [1, 3] }}, got {shown(vary)}")
    centre = {name: _levels(name, value) for name, value in block.items()}
    yield centre
    for name, value in vary.items():
        yield {**centre, name: _levels(name, value)}


def _levels(name: str, value: Any) -> list[Any]:
    """Return a setting's value as a list of values. Raise an error if it is an empty list."""
    if value == []:
        raise InputError(f"{name} is an empty list; give it a value")
    return value if isinstance(value, list) else [value]
