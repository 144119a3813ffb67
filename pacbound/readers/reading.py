"""Read triples from any kind of source. Every command reads its data through this module."""

import importlib.util
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, Keywords, current_spelling, require_extra, spelled
from ..core.graph import Data, Graph, is_data_frame, with_source
from ..core.records import refuse_unused
from . import generated, published
from .folders import data_in, read_path
from .formats import file_table
from .frames import memory_table, read_frame
from .headers import TRAINING_COLUMN
from .objects import read_object, rows_or_same, unpacked
from .read_options import NAME_ROLES, ReadOptions
from .rows import Table

PACKAGED = ("umls", "kinships", "nations")
_KNOWN = (*PACKAGED, *published.GRAPHS, generated.NAME)


def _read_packaged(name: str) -> Graph:
    """Read a graph from the files that come with PyKEEN, without importing PyKEEN."""
    require_extra("pykeen", "pykeen", f"the graph {name}")
    found = importlib.util.find_spec("pykeen")
    assert found and found.origin
    folder = Path(found.origin).parent / "datasets" / name
    return replace(read_path(folder, ReadOptions(columns=NAME_ROLES)), name=name)


def _read_known(name: str) -> Graph:
    """Read a graph that pacbound knows by name: generated, packaged with PyKEEN, or published."""
    if name == generated.NAME:
        return generated.generated_graph()
    if name in PACKAGED:
        return _read_packaged(name)
    if name in published.GRAPHS:
        return published.read_published(name)
    raise InputError(f"{name} is not a file, a folder or a known graph ({', '.join(_KNOWN)})")


def _path_of(name: str) -> Path:
    """Return the name as a path, with a leading "~/" expanded to the home folder."""
    return Path(name).expanduser() if name.startswith("~/") else Path(name)


def _read_named(name: str, options: ReadOptions) -> Graph:
    """Read the file or folder of this name if it exists, and otherwise the known graph."""
    path = _path_of(name)
    # `certify umls --out umls` leaves a folder of that name, which is not the graph.
    is_its_result = name in _KNOWN and (path / "result.json").exists()
    if name and os.path.exists(path) and not is_its_result:
        return with_source(read_path(path, options), origin=str(path.resolve()))
    unused = dict.fromkeys(
        ReadOptions.model_fields, f"{name} is a known graph, which is always read in the same way"
    )
    return with_source(_read_known(name), origin=name, unused=unused)


def read_graph(
    source: Data = generated.NAME,
    options: ReadOptions | Mapping[str, Any] | None = None,
    **changes: Any,
) -> Graph:
    """Read triples.

    Args:
        source: A file, a folder, a known graph's name, a data frame, a dict of columns, or rows.
            Or a PyKEEN `TriplesFactory` or `Dataset`, PyG's `Data` or `HeteroData`, or a NetworkX
            or RDFLib graph. A `Graph` comes back as it is.
        options: A `ReadOptions`, or a dict of its fields.
        **changes: Fields of `ReadOptions`. One that such a source has no use for is refused.

    Returns:
        The distinct triples, with notes on whatever was skipped.

    Examples:
        >>> pacbound.read_graph([("oak ", "near", "ash")], trim=True).entities
        ['ash', 'oak']
    """
    return _without_question(read_pool(source, ReadOptions.of(options, **changes)), source)


def _without_question(graph: Graph, source: Data) -> Graph:
    """Return the graph, or raise an error if reading it left an open question on its labels.

    A `Graph` that the caller passed in as the source is not checked.
    """
    if graph.source.question and graph is not source:
        raise InputError(graph.source.question)
    return graph


def read_pool(source: Data, options: ReadOptions, literals: bool = False) -> Graph:
    """Read candidate triples, and raise an error for any option that the source cannot use.

    Candidates are not assumed to be true, so an open question about a column that may hold labels
    is not an error here. `literals` is the default for the option of that name.
    """
    keeps_literals = literals and options.literals is None
    graph = read_source(
        source, ReadOptions.of(options, literals=True) if keeps_literals else options
    )
    unused = graph.source.unused
    if graph is source:
        unused = dict.fromkeys(ReadOptions.model_fields, f"{graph.name} has been read already")
    refuse_unused(options, unused)
    return graph


def read_source(source: Data, options: ReadOptions) -> Graph:
    """Read any source, without refusing the options that it has no use for.

    This suits options that were not given for this source alone, and so need not all apply.
    """
    if isinstance(source, Graph):
        return source
    if isinstance(source, str | os.PathLike):
        graph = _read_named(os.fspath(source), options)
    elif found := unpacked(source):
        graph = read_object(found, options)
    else:
        graph = read_frame(source, options)
    return with_source(graph, reading=options.model_dump(exclude_defaults=True))


def table_of(source: Data, options: ReadOptions) -> Table | None:
    """Return the source as a table with all its columns.

    Return None if it is not a single table, as with a folder or a `Graph`.
    """
    if isinstance(source, Graph) or unpacked(source):
        return None
    if not isinstance(source, str | os.PathLike):
        return memory_table(source)
    data = data_in(_path_of(os.fspath(source)))
    return None if isinstance(data, dict) else file_table(data, options)


def as_pool(data: Data, options: ReadOptions | None = None, literals: bool = False) -> Graph:
    """Read candidate triples for a function that takes data but no reading options.

    In Python, an error that suggests a reading option tells the user to pass it to `read_graph`.
    """
    spelling = current_spelling()
    with spelled(Keywords("read_graph") if isinstance(spelling, Keywords) else spelling):
        return read_pool(data, options or ReadOptions(), literals)


def as_graph(data: Data) -> Graph:
    """Read triples as `as_pool` does, but raise an error if their labels are in doubt."""
    return _without_question(as_pool(data), data)


def with_columns(triples: Data, **columns: Any) -> Graph:
    """Read triples together with separate columns, such as scores or labels.

    Columns that are None are left out.
    """
    given = {name: column for name, column in columns.items() if column is not None}
    if not given:
        return as_pool(triples)
    rows = rows_or_same(triples)
    if isinstance(triples, Graph):
        rows = triples.names()
        if triples.source.seen_by_model is not None:
            given[TRAINING_COLUMN] = triples.source.seen_by_model
    elif is_data_frame(triples):
        rows = triples.to_numpy()
    table = np.asarray(rows.tolist() if hasattr(rows, "tolist") else rows, dtype=object)
    if table.ndim != 2 or table.shape[1] != 3:
        raise InputError(
            f"with scores or labels, triples must have shape (n, 3), got {table.shape}"
        )
    return as_graph({**dict(zip(NAME_ROLES, table.T, strict=True)), **given})
