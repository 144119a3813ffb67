"""Read Parquet files."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ..core import limits
from ..core.errors import InputError
from .frames import NOT_TEXT, column_text
from .read_options import ReadOptions, for_text_only
from .rows import Chunk, Table
from .stored import Stored, allowed_bytes, too_large

_BATCH_ROWS = 100_000
_BYTES_PER_CELL = 8  # the least memory that a cell takes once it is read


def _chunks(file: Any, stored: Stored, packed: int) -> Iterator[Chunk]:
    """Yield the rows as text, and raise an error if they take more memory than is allowed.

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
    first = 1
    for batch in file.iter_batches(rows, columns=plain):
        read, nested = map(column_text, batch.columns), pa.repeat(NOT_TEXT, len(batch))
        columns = [next(read) if name in plain else nested for name in schema.names]
        if (size := size + sum(column.nbytes for column in columns)) > allowed:
            raise too_large(stored.name, packed)
        yield Chunk.even(first, columns)
        first += len(batch)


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
        chunks = list(_chunks(file, stored, len(content)))
    except (pa.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{stored.name} is a damaged or cut-short Parquet file: {reason}"
        ) from None
    unused = for_text_only(f"{stored.name} is a Parquet file")
    return Table(stored.name, lambda: chunks, file.schema_arrow.names, unused=unused)
