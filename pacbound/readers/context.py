"""Find what helps a curator to judge a triple: readable names and the pool's other columns."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, option, shown
from ..core.graph import Data, Graph, locate, with_source
from ..core.writing import PathLike
from .columns import columns_of
from .headers import plain_name, role_named
from .json_lines import json_values
from .keyed import rows_in
from .read_options import NAME_ROLES, ReadOptions
from .reading import table_of
from .regular import regular_rows
from .rows import Table
from .stored import Stored
from .table import graph_of, rows_of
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
                f"{shown(pool.entities[0])}; each row needs that, and then its readable name"
            )
        found |= own
    return found


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _table_behind(source: Data, graph: Graph) -> Table | None:
    """Reopen the table that a graph came from, or return None if it has no header or is gone."""
    place = source
    if isinstance(source, Graph):
        place = source.source.origin if source.source.table is None else source.source.table
    is_gone = isinstance(place, str | os.PathLike) and not os.path.exists(os.path.expanduser(place))
    if not graph.source.has_header or is_gone or isinstance(place, Iterator):
        return None
    return table_of(place, ReadOptions.of(graph.source.reading))


def other_columns(source: Data, drawn: Graph) -> dict[str, list[str]]:
    """Return the drawn triples' cells in the table's extra columns, by column name.

    The graph does not keep those columns, so the table is read again. Columns of scores and labels
    are left out.
    """
    lines, options = drawn.source.lines, ReadOptions.of(drawn.source.reading)
    if (table := _table_behind(source, drawn)) is None:
        return {}
    columns = columns_of(table, options)
    wanted = {
        name.strip(): column
        for column, (name, role) in enumerate(
            zip(columns.header or [], columns.roles, strict=False)
        )
        if role in ("skip", "split")
        and name.strip()
        and role_named(name) not in ("score", "label", "negated")
        if plain_name(name) not in NAME_ROLES
    }
    if not wanted:
        return {}
    if lines is None:  # the graph kept no line numbers, so look up its rows' positions
        numbered = graph_of(replace(table, counts_lines=True), options)
        assert numbered.source.lines is not None
        lines = numbered.source.lines[locate(drawn, numbered)]
    rows: dict[int, list[str]] = {}
    for chunk in regular_rows(table, columns, []):
        rows.update(chunk.where(np.isin(chunk.lines, lines)).rows())
    return {
        name: [
            _on_one_line("".join(rows.get(line, [])[column : column + 1]))
            for line in lines.tolist()
        ]
        for name, column in wanted.items()
    }


def column_values(source: Data, graph: Graph, name: str) -> list[tuple[str, ...]]:
    """Return each triple's values in the column `name`, which may be head, relation or tail.

    A triple that occurs in several rows gets the distinct values of all those rows.
    """
    if name in NAME_ROLES:
        return [(triple[NAME_ROLES.index(name)],) for triple in graph.names()]
    rows, options = graph, ReadOptions.of(graph.source.reading)
    if table := _table_behind(source, graph):
        rows = rows_of(replace(table, counts_lines=True), columns_of(table, options), options)
    others = other_columns(source, with_source(rows, reading=graph.source.reading))
    column = next(
        (x for x in (name, *others) if x in others and plain_name(x) == plain_name(name)), None
    )
    if column is None:
        raise InputError(
            f"{graph.name} has no column {shown(name)} to group by; choose one of "
            f"{', '.join([*NAME_ROLES, *map(shown, others)])}"
        )
    # Values that differ only in case or Unicode form all take their commonest spelling.
    spellings: dict[str, str] = {}
    alike = {
        value: spellings.setdefault(unicodedata.normalize("NFKC", value).casefold(), value)
        for value, _ in Counter(others[column]).most_common()
    }
    found: list[dict[str, None]] = [{} for _ in range(len(graph))]
    for place, value in zip(locate(rows, graph).tolist(), others[column], strict=True):
        if place >= 0:
            found[place][alike[value]] = None
    return [tuple(value or "(blank)" for value in own) for own in found]


def carried_columns(
    source: Data, drawn: Graph, show: Sequence[str] | None
) -> tuple[dict[str, list[str]], list[str]]:
    """Return the pool's extra columns to copy to a sheet, and any notes for the user.

    Only the columns that `show` names are copied, because a sheet goes to other people. If `show`
    is None, a note lists the columns that could be added.
    """
    others = {} if show is not None and not show else other_columns(source, drawn)
    choice = ", ".join(map(shown, others))
    if unknown := [name for name in show or () if name not in others]:
        raise InputError(
            f"{shown(unknown[0])} is no column that a sheet can show: scores and labels stay "
            f"hidden, and {drawn.name} has {choice or 'no other'}"
        )
    if show is None and others:
        return {}, [f"The sheet shows the triples alone. {option('show')} can add any of {choice}."]
    return {name: others[name] for name in show or ()}, []
