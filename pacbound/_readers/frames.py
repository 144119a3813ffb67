"""Triples from memory: a data frame, an array, rows, or a dict of columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from .._base.errors import InputError, shown
from .._graphs.data import is_data_frame
from .._graphs.graph import Graph
from .headers import looks_like_header
from .options import ReadOptions, for_text_only
from .rows import Table, chunks_of
from .table import graph_of


def cell_text(value: Any) -> str:
    """A missing value is an empty cell, unlike the text "nan"."""
    if isinstance(value, str):
        return str(value)
    return "" if value is None or str(value) in ("nan", "<NA>", "NaT") else str(value)


def _values(column: Any) -> list[Any]:
    return column.tolist() if hasattr(column, "tolist") else list(column)


def _header_and_rows(table: Any) -> tuple[list[Any], Iterable[Any]]:
    if is_data_frame(table):
        columns = [table.iloc[:, i].tolist() for i in range(len(table.columns))]
        names = list(table.columns)
    elif isinstance(table, Mapping):
        columns, names = [_values(column) for column in table.values()], list(table)
    else:
        rows = _values(table)
        return records_as_rows(rows) if rows and isinstance(rows[0], Mapping) else ([], rows)
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"columns must be equally long, got {[len(x) for x in columns]}")
    return names, zip(*columns, strict=True)


def records_as_rows(records: Sequence[Mapping[Any, Any]]) -> tuple[list[Any], list[list[Any]]]:
    """A key may first come in any of them."""
    names = list(dict.fromkeys(name for record in records for name in record))
    return names, [[record.get(name) for name in names] for record in records]


def polars_table(frame: pl.DataFrame, name: str, reason: str) -> Table:
    def as_text(place: int, kind: pl.DataType) -> pl.Expr:
        if kind.is_nested() or kind in (pl.Binary, pl.Object, pl.Duration):
            return pl.lit("")
        own = pl.nth(place).fill_nan(None) if kind.is_float() else pl.nth(place)
        return own.cast(pl.String).fill_null("")

    cells = {str(place): as_text(place, kind) for place, kind in enumerate(frame.dtypes)}

    def chunks() -> Iterable[pl.DataFrame]:
        for number, some in enumerate(frame.iter_slices(100_000)):
            yield some.select(**cells).with_row_index("line", 1 + 100_000 * number)

    return Table(name, chunks, frame.columns, unused=for_text_only(reason))


def memory_table(table: Any, name: str = "the table") -> Table:
    reason = "the table is in memory"
    if isinstance(table, pl.DataFrame):
        return polars_table(table, name, reason)
    try:
        names, values = _header_and_rows(table)
        rows = ([row] if isinstance(row, str) else [*map(cell_text, row)] for row in values)
        chunks = list(chunks_of(enumerate(rows, 1)))
    except (TypeError, IndexError, AttributeError, UnicodeError):
        raise InputError(f"expected a path, a data frame or rows, got {shown(table)}") from None
    header = [*map(str, names)] if any(isinstance(x, str) for x in names) else None
    return Table(name, lambda: chunks, header, unused=for_text_only(reason))


def header_choice(table: Table, options: ReadOptions) -> ReadOptions:
    """Rows that a program passes have no title, and no header but a plain one."""
    if options.header is not None:
        return options
    return ReadOptions.of(options, header=looks_like_header(table.sample()[0][1]))


def read_frame(given: Any, options: ReadOptions, name: str = "the table") -> Graph:
    table = memory_table(given, name)
    return graph_of(table, header_choice(table, options))
