"""Read triples from memory: from a data frame, an array, rows, or a dict of columns."""

import re
import uuid
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import pyarrow as pa
from pyarrow import compute

from ..core.errors import InputError, shown
from ..core.graph import Graph, is_data_frame
from .headers import looks_like_header
from .read_options import NAME_ROLES, ReadOptions, for_text_only, named_columns
from .rows import Chunk, Table, chunks_of, is_too_sparse
from .table import graph_of

NOT_TEXT = "[…]"
_NO_TEXT = re.compile("[\0-\x08\ufffd]")  # U+FFFD replaces bytes that are not valid UTF-8


def cell_text(value: Any) -> str:
    """Return a value as text. A missing value is an empty cell, unlike the text "nan".

    Bytes that are not text are written as a UUID if there are 16, and otherwise in hexadecimal.
    """
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes):
        if not _NO_TEXT.search(text := value.decode(errors="replace")):
            return text
        return str(uuid.UUID(bytes=value)) if len(value) == 16 else f"0x{value.hex()}"
    # A list of equal values, such as the answers of a single annotator, counts as that value.
    if isinstance(value, list) and len({*map(repr, value)}) < 2:
        return cell_text(value[0]) if value else ""
    return "" if value is None or str(value) in ("nan", "<NA>", "NaT") else str(value)


def _values(column: Any) -> list[Any]:
    """Return a column's values as a Python list."""
    return column.tolist() if hasattr(column, "tolist") else list(column)


def _header_and_rows(table: Any) -> tuple[list[Any], Iterable[Any]]:
    """Return the column names, if any, and the rows of a pandas frame, a dict or a sequence."""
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


def keys_in(records: Sequence[Mapping[Any, Any]], source: str) -> list[Any]:
    """Return every key that occurs in any record, in order of first appearance.

    Raise an error if a table with a column for each key would be huge and nearly empty.
    """
    keys = list(dict.fromkeys(key for record in records for key in record))
    if is_too_sparse(len(records), len(keys), sum(map(len, records))):
        raise InputError(
            f"the {len(records):,} rows of {source} have {len(keys):,} different keys, such as "
            f"{shown(keys[-1])}, and each is a column; give every row the same few"
        )
    return keys


def flattened(record: Mapping[Any, Any]) -> dict[Any, Any]:
    """Flatten the nested objects of a record into fields with dotted names, such as source.id.

    A list that holds exactly one object is treated as that object.
    """
    flat: dict[Any, Any] = {}
    for key, value in record.items():
        inner = value[0] if isinstance(value, list) and len(value) == 1 else value
        if isinstance(inner, Mapping):
            flat |= {f"{key}.{name}": x for name, x in flattened(inner).items()}
        else:
            flat[key] = value
    return flat


def records_as_rows(
    records: Sequence[Mapping[Any, Any]], source: str = "the table"
) -> tuple[list[Any], list[list[Any]]]:
    """Flatten the records, and return their field names and a row of values for each."""
    records = [*map(flattened, records)]
    names = keys_in(records, source)
    return names, [[record.get(name) for name in names] for record in records]


def column_text(column: pa.Array) -> pa.Array:
    """Return the cells as text, with `NOT_TEXT` for those that have no text form, like lists."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type == pa.uuid() or "binary" in str(column.type).partition("<")[0]:
        return pa.array(map(cell_text, column.to_pylist()), pa.string())
    if pa.types.is_floating(column.type):
        column = compute.if_else(compute.is_nan(column), None, column)
    try:
        return column.cast(pa.string()).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.repeat(NOT_TEXT, len(column))


def is_arrow_frame(table: object) -> bool:
    """Return whether this is an Arrow-compatible frame, such as Polars', but not pandas'."""
    return hasattr(table, "__arrow_c_stream__") and not is_data_frame(table)


def as_rows(frame: Any) -> list[tuple[Any, ...]]:
    """Return the rows of an Arrow-compatible frame as tuples.

    If it has columns called head, relation and tail, only those are returned.
    """
    table = pa.table(frame)
    table = table.select(NAME_ROLES) if set(NAME_ROLES) <= set(table.column_names) else table
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def memory_table(table: Any, name: str = "the table") -> Table:
    """Convert a data frame, an array, rows or a dict of columns to a table of text."""
    unused = for_text_only("the table is in memory")
    if is_arrow_frame(table) and "Object" in map(str, getattr(table, "dtypes", ())):
        table = table.to_dict()  # Polars would give Arrow the objects' addresses
    if is_arrow_frame(table):
        frame = table.to_arrow() if hasattr(table, "to_arrow") else pa.table(table)
        batches = frame.to_batches(100_000) if frame.num_columns else []
        starts = accumulate(map(len, batches), initial=1)
        chunks = [Chunk.even(next(starts), [*map(column_text, x.columns)]) for x in batches]
        return Table(name, lambda: chunks, frame.column_names, unused=unused)
    try:
        names, values = _header_and_rows(table)
        rows = ([row] if isinstance(row, str) else [*map(cell_text, row)] for row in values)
        chunks = list(chunks_of(enumerate(rows, 1)))
    except (TypeError, IndexError, AttributeError, UnicodeError):
        raise InputError(f"expected a path, a data frame or rows, got {shown(table)}") from None
    header = [*map(str, names)] if any(isinstance(x, str) for x in names) else None
    return Table(name, lambda: chunks, header, unused=unused)


def read_frame(given: Any, options: ReadOptions, name: str = "the table") -> Graph:
    """Read a graph from a table in memory.

    Unlike a file, such a table has no title lines. Unless the options say otherwise, its first row
    is a header only if it names the head, the relation and the tail.
    """
    table = memory_table(given, name)
    if options.header is None and not named_columns(options):
        options = ReadOptions.of(options, header=looks_like_header(table.sample()[0][1]))
    return graph_of(table, options)
