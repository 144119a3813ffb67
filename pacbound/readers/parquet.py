"""Read Parquet files."""

from typing import Any

import pyarrow as pa

from ..core import limits
from ..core.errors import InputError
from .frames import NOT_TEXT, arrow_table, column_text
from .read_options import ReadOptions
from .rows import Table
from .stored import Stored, allowed_bytes, too_large

_BATCH_ROWS = 100_000
_BYTES_PER_CELL = 8  # the least memory that a cell takes once it is read


def _as_text(file: Any, stored: Stored, packed: int) -> pa.Table:
    """Read all columns as text, and raise an error if they take more memory than is allowed.

    Parquet may store a name once and use it in every row, so the size is counted batch by batch
    during unpacking. `packed` is the size of the file in bytes.
    """
    allowed, schema, metadata = allowed_bytes(packed), file.schema_arrow, file.metadata
    plain = [field.name for field in schema if not pa.types.is_nested(field.type)]
    groups = [metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)]
    size = _BYTES_PER_CELL * metadata.num_rows * len(schema)
    if max(size, sum(groups)) > allowed:
        raise too_large(stored.name, packed)
    # No row is larger than its row group, so no batch of this many rows can exceed the limit by
    # much.
    rows = max(1, min(_BATCH_ROWS, allowed // max([1, *groups])))
    pieces: list[list[pa.Array]] = [[] for _ in schema]
    for batch in file.iter_batches(rows, columns=plain):
        read = iter(batch.columns)
        for own, field in zip(pieces, schema, strict=True):
            is_plain = field.name in plain
            own.append(column_text(next(read)) if is_plain else pa.repeat(NOT_TEXT, len(batch)))
            size += own[-1].nbytes
        if size > allowed:
            raise too_large(stored.name, packed)
    columns = [pa.chunked_array(own, pa.string()) for own in pieces]
    return pa.table(columns, names=schema.names).combine_chunks()


def parquet_table(stored: Stored, options: ReadOptions) -> Table | None:
    """Return the table in a Parquet file, or None if the file has another format."""
    if stored.start(5) != b"PAR1\x15":
        return None
    from pyarrow import parquet

    try:
        content = stored.content()
        file = parquet.ParquetFile(pa.BufferReader(content))
        if file.metadata.num_rows > limits.ROWS:
            raise InputError(f"{stored.name} has over {limits.ROWS:,} rows, the limit; split it")
        frame = _as_text(file, stored, len(content))
    except (pa.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{stored.name} is a damaged or cut-short Parquet file: {reason}"
        ) from None
    return arrow_table(frame, stored.name, f"{stored.name} is a Parquet file")
