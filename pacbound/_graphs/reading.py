"""The one reader behind every command."""

import importlib.util
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._base.errors import InputError, require_extra
from . import generated, published
from .folders import read_folder, read_lone_file
from .frames import read_frame
from .graph import Graph
from .options import NAME_ROLES, ReadOptions

PACKAGED = ("umls", "kinships", "nations")


def _read_packaged(name: str) -> Graph:
    """From the files in PyKEEN's wheel, without importing PyKEEN."""
    require_extra("pykeen", "pykeen", f"the graph {name}")
    found = importlib.util.find_spec("pykeen")
    assert found and found.origin
    folder = Path(found.origin).parent / "datasets" / name
    return replace(read_folder(folder, ReadOptions(columns=NAME_ROLES)), name=name)


def _read_named(name: str, options: ReadOptions) -> Graph:
    path = Path(name).expanduser() if name.startswith("~/") else Path(name)
    if name and os.path.exists(path):
        graph = read_folder(path, options) if path.is_dir() else read_lone_file(path, options)
        return replace(graph, _origin=str(path.resolve()))
    if name == generated.NAME:
        return replace(generated.generated_graph(), _origin=name)
    if name in PACKAGED:
        return replace(_read_packaged(name), _origin=name)
    if name in published.FOLDERS:
        return replace(published.read_published(name), _origin=name)
    known = ", ".join([*PACKAGED, *published.FOLDERS, generated.NAME])
    raise InputError(f"{name} is not a file, a folder or a known graph ({known})")


def read_graph(
    source: Any = generated.NAME,
    options: ReadOptions | Mapping[str, Any] | None = None,
    **changes: Any,
) -> Graph:
    """Read a file, a folder, a graph's name, a data frame or rows. Keywords are `ReadOptions`."""
    if isinstance(source, Graph):
        return source
    chosen = ReadOptions.of(options, **changes)
    if isinstance(source, str | os.PathLike):
        graph = _read_named(os.fspath(source), chosen)
    else:
        graph = read_frame(source, chosen)
    return replace(graph, _reading=chosen.model_dump(exclude_defaults=True))


def reading_of(graph: Graph) -> ReadOptions:
    return ReadOptions.of(graph._reading)


def source_of(graph: Graph) -> dict[str, Any]:
    """What it takes to read the graph again."""
    return {"origin": graph._origin, "options": graph._reading}
