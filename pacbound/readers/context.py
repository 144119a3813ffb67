"""Find what helps a curator to judge a triple: readable names and the pool's other columns."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from ..core.errors import InputError, option, shown
from ..core.graph import Data, Graph, locate
from ..core.writing import PathLike
from .columns import columns_of
from .headers import plain_name, role_named
from .json_lines import json_values
from .keyed import rows_in
from .read_options import NAME_ROLES, ReadOptions
from .reading import table_of
from .regular import whole_columns
from .stored import Stored
from .table import rows_of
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


def _extra_cells(
    source: Data, graph: Graph, is_wanted: Callable[[str], bool]
) -> dict[str, list[list[str]]]:
    """Return, by column name, each triple's cells in the extra columns of the graph's table.

    The graph does not keep those columns, so the table is read again. A triple has a cell for each
    row that it occurs in. Columns of scores and labels are left out, and so are the cells of any
    column whose name is not wanted.
    """
    origin, options = source, ReadOptions.of(graph.source.reading)
    if isinstance(source, Graph):
        origin = source.source.origin if source.source.table is None else source.source.table
    is_gone = isinstance(origin, str | os.PathLike) and not os.path.exists(
        os.path.expanduser(origin)
    )
    can_reopen = graph.source.has_header and not (is_gone or isinstance(origin, Iterator))
    if not can_reopen or (table := table_of(origin, options)) is None:
        return {}
    columns = columns_of(table, options)
    places = {
        name.strip(): place
        for place, name in enumerate(columns.names)
        if columns.roles[place] in ("skip", "split")
        and name.strip()
        and role_named(name) not in ("score", "label", "negated")
        and plain_name(name) not in NAME_ROLES
    }
    found: dict[str, list[list[str]]] = {name: [] for name in places}
    if wanted := [*filter(is_wanted, places)]:
        owners = locate(rows_of(table, columns, options), graph)
        cells = whole_columns(table, columns, map(places.__getitem__, wanted))
        for name, column in zip(wanted, cells, strict=True):
            found[name] = [[] for _ in range(len(graph))]
            for owner, cell in zip(
                owners[owners >= 0], column.filter(owners >= 0).to_pylist(), strict=True
            ):
                found[name][owner].append(_on_one_line(cell))
    return found


def column_values(source: Data, graph: Graph, name: str) -> list[tuple[str, ...]]:
    """Return each triple's values in the column `name`, which may be head, relation or tail.

    A triple that occurs in several rows gets the distinct values of all those rows.
    """
    if name in NAME_ROLES:
        return [(triple[NAME_ROLES.index(name)],) for triple in graph.names()]
    others = _extra_cells(source, graph, lambda x: plain_name(x) == plain_name(name))
    cells = others.get(name) or next(filter(None, others.values()), None)
    if cells is None:
        raise InputError(
            f"{graph.name} has no column {shown(name)} to group by; choose one of "
            f"{', '.join([*NAME_ROLES, *map(shown, others)])}"
        )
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
    others = _extra_cells(source, drawn, lambda name: name in (show or ()))
    choice = ", ".join(map(shown, others))
    if unknown := [name for name in show or () if name not in others]:
        raise InputError(
            f"{shown(unknown[0])} is no column that a sheet can show: scores and labels stay "
            f"hidden, and {drawn.name} has {choice or 'no other'}"
        )
    if show is None and others:
        return {}, [f"The sheet shows the triples alone. {option('show')} can add any of {choice}."]
    return {name: ["".join(own[:1]) for own in others[name]] for name in show or ()}, []
