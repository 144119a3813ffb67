"""Find what helps a curator to judge a triple: readable names and the pool's other columns."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..core.errors import InputError, option, shown
from ..core.graph import Data, Graph, Ids, locate
from ..core.writing import PathLike
from .columns import columns_of
from .headers import plain_name, role_named
from .json_lines import json_values
from .keyed import rows_in
from .read_options import NAME_ROLES, ReadOptions
from .reading import table_of
from .stored import Stored
from .table import checked_rows, rows_of
from .text_file import open_text

Names = PathLike | Mapping[str, str]


def _names_in_json(path: Path) -> dict[str, Any]:
    """Read a JSON object that maps each id to its readable name.

    A value is either the name itself or, as in CoDEx, an object with the name under "label".
    """
    values = json_values(open_text(Stored(path)))
    if len(values) != 1 or not isinstance(by_id := values[0][1], dict):
        raise InputError(f"{path} must hold one JSON object, with a name for each id")
    return {key: x.get("label") if isinstance(x, dict) else x for key, x in by_id.items()}


def _names_in_table(path: Path, ids: set[str]) -> dict[str, Any]:
    """Read a table that maps each id to its readable name.

    The column of ids is the one that holds the most of `ids`. The names come from a column headed
    "label" or "name", or else from the first other column.
    """
    rows = [[cell.strip() for cell in cells] for _, cells in rows_in(path)]
    columns = [x for x in zip_longest(*rows, fillvalue="") if any(x)]
    if len(columns) < 2:
        return {}
    keys = max(columns, key=lambda column: len(ids.intersection(column)))
    others = [column for column in columns if column is not keys]
    headed = [x for word in ("label", "name") for x in others if plain_name(x[0]) == word]
    # The rows are reversed so that an id with several names keeps the first.
    return dict(zip(keys[::-1], (headed or others)[0][::-1], strict=True))


def readable_names(sources: Sequence[Names], pool: Graph) -> dict[str, str]:
    """Return the readable name of each id, from files or mappings. Later sources win.

    Raise an error if a source names none of the pool's entities or relations.
    """
    found: dict[str, str] = {}
    ids = {*pool.entities, *pool.relations} if sources else set()
    for source in sources:
        if isinstance(source, Mapping):
            table, place = dict(source), "the names given"
        elif Stored(Path(source)).suffix == ".json":
            table, place = _names_in_json(Path(source)), str(source)
        else:
            table, place = _names_in_table(Path(source), ids), str(source)
        own = {str(key): _on_one_line(str(name)) for key, name in table.items() if name}
        if ids.isdisjoint(own):
            raise InputError(
                f"{place} has no name for anything in {pool.name}, such as "
                f"{shown(pool.entities[0])}; each row needs an id from that file, and then its "
                "readable name"
            )
        found |= own
    return found


def _on_one_line(text: str) -> str:
    """Return the text trimmed, with each run of whitespace replaced by one space."""
    return " ".join(text.split())


def _extra_columns(source: Data, graph: Graph) -> tuple[dict[str, pa.ChunkedArray], Ids]:
    """Return the extra columns of a graph's table by name, and each row's index in the graph.

    The graph does not keep those columns, so the table is read again. Columns of scores and labels
    are left out. The index is -1 for a row that is not in the graph.
    """
    origin, options = source, ReadOptions.of(graph.source.reading)
    if isinstance(source, Graph):
        origin = source.source.origin if source.source.table is None else source.source.table
    is_gone = isinstance(origin, Iterator) or (
        isinstance(origin, str | os.PathLike) and not os.path.exists(os.path.expanduser(origin))
    )
    table = table_of(origin, options) if graph.source.has_header and not is_gone else None
    if table is None or not {"skip", "split"} & {*(columns := columns_of(table, options)).roles}:
        return {}, np.empty(0, int)
    body, columns = checked_rows(table, columns)
    extra = {
        name.strip(): cells
        for name, role, cells in zip(columns.names, columns.roles, body.cells, strict=True)
        if role in ("skip", "split")
        and name.strip()
        and role_named(name) not in ("score", "label", "negated")
        and plain_name(name) not in NAME_ROLES
    }
    return extra, locate(rows_of(body, columns, options), graph)


def _by_triple(cells: pa.ChunkedArray, places: Ids, graph: Graph) -> list[list[str]]:
    """Return each triple's cells in a column, one for each row that holds the triple."""
    found: list[list[str]] = [[] for _ in range(len(graph))]
    for place, cell in zip(places[places >= 0], cells.filter(places >= 0).to_pylist(), strict=True):
        found[place].append(_on_one_line(cell))
    return found


def column_values(source: Data, graph: Graph, name: str) -> list[tuple[str, ...]]:
    """Return each triple's values in the column `name`, which may be head, relation or tail.

    A triple that occurs in several rows gets the distinct values of all those rows.
    """
    if name in NAME_ROLES:
        return [(triple[NAME_ROLES.index(name)],) for triple in graph.names()]
    others, places = _extra_columns(source, graph)
    fitting = [x for x in (name, *others) if x in others and plain_name(x) == plain_name(name)]
    if not fitting:
        raise InputError(
            f"{graph.name} has no column {shown(name)} to group by; choose one of "
            f"{', '.join([*NAME_ROLES, *map(shown, others)])}"
        )
    cells = _by_triple(others[fitting[0]], places, graph)
    # Values that differ only in case or Unicode form all take their commonest spelling.
    spellings: dict[str, str] = {}
    alike = {
        value: spellings.setdefault(unicodedata.normalize("NFKC", value).casefold(), value)
        for value, _ in Counter(chain.from_iterable(cells)).most_common()
    }
    return [tuple(x or "(blank)" for x in dict.fromkeys(map(alike.get, own))) for own in cells]


def carried_columns(
    source: Data, drawn: Graph, show: Sequence[str] | None
) -> tuple[dict[str, list[str]], list[str]]:
    """Return the pool's extra columns to copy to a sheet, and any notes for the user.

    Only the columns that `show` names are copied, because a sheet goes to other people. If `show`
    is None, a note lists the columns that could be added.
    """
    if show is not None and not show:
        return {}, []
    others, places = _extra_columns(source, drawn)
    choice = ", ".join(map(shown, others))
    if unknown := [name for name in show or () if name not in others]:
        raise InputError(
            f"{shown(unknown[0])} is not a column that a sheet can show: scores and labels stay "
            f"hidden, and {drawn.name} has {choice or 'no other'}"
        )
    if show is None and others:
        return {}, [f"The sheet shows the triples alone. {option('show')} can add any of {choice}."]
    cells = {name: _by_triple(others[name], places, drawn) for name in show or ()}
    return {name: ["".join(own[:1]) for own in cells[name]] for name in cells}, []
