"""Triples from memory: a data frame, an array, rows, or a dict of columns."""

from collections.abc import Iterable, Mapping
from typing import Any

from .._base.errors import InputError, shown
from .._graphs.data import Table, is_data_frame
from .._graphs.graph import Graph, with_source
from .columns import Columns, Row, detect_columns, looks_like_header, roles_from_header
from .dialect import first_filled
from .options import ReadOptions
from .table import graph_from_rows

_FOR_FILES = ("delimiter", "encoding", "quotes", "skip_lines")


def _text(value: Any) -> str:
    """A missing value is an empty cell, unlike the text "nan"."""
    if isinstance(value, str):
        return str(value)
    return "" if value is None or str(value) in ("nan", "<NA>", "NaT") else str(value)


def _values(column: Any) -> list[Any]:
    return column.tolist() if hasattr(column, "tolist") else list(column)


def header_and_rows(table: Any) -> tuple[list[str], Iterable[Any]]:
    if is_data_frame(table):
        columns = [table.iloc[:, i].tolist() for i in range(len(table.columns))]
        names = list(table.columns)
    elif isinstance(table, Mapping):
        columns, names = [_values(column) for column in table.values()], list(table)
    else:
        return [], _values(table)
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"columns must be equally long, got {[len(x) for x in columns]}")
    return [name for name in names if isinstance(name, str)], zip(*columns, strict=True)


def read_frame(table: Table, options: ReadOptions, name: str = "the table") -> Graph:
    try:
        header, values = header_and_rows(table)
        rows: list[Row] = [
            (number, [row] if isinstance(row, str) else [_text(value) for value in row])
            for number, row in enumerate(values, 1)
        ]
    except (TypeError, IndexError):
        raise InputError(f"expected a path, a data frame or rows, got {shown(table)}") from None
    sample = first_filled(rows, name)
    if header and not options.columns:
        roles, notes = roles_from_header((0, header), sample, name)
        columns = Columns(tuple(roles), 1, header, notes=tuple(notes))
    else:
        has_header = not header and looks_like_header(sample[0][1])
        if not header and options.header is not None:
            has_header = options.header
        columns = detect_columns(sample, ReadOptions.of(options, header=has_header), name)
    unused = dict.fromkeys(_FOR_FILES, "the table is in memory")
    return with_source(graph_from_rows(rows, columns, options, name), unused=unused)
