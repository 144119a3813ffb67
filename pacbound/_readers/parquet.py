"""Parquet files."""

import pyarrow as pa

from .._base import limits
from .._base.errors import InputError
from .frames import arrow_table
from .options import ReadOptions
from .rows import Table
from .stored import Stored


def parquet_table(stored: Stored, options: ReadOptions) -> Table | None:
    if stored.start(5) != b"PAR1\x15":
        return None
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(stored.content()))
        if file.metadata.num_rows > limits.ROWS:
            raise InputError(f"{stored.name} has over {limits.ROWS:,} rows, the limit; split it")
        frame = file.read()
    except (pa.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{stored.name} is a damaged or cut-short Parquet file: {reason}"
        ) from None
    return arrow_table(frame, stored.name, f"{stored.name} is a Parquet file")
