"""Parquet files."""

import io

import polars as pl

from .._base import limits
from .._base.errors import InputError
from .frames import polars_table
from .options import ReadOptions
from .rows import Table
from .stored import Stored


def parquet_table(stored: Stored, options: ReadOptions) -> Table | None:
    if stored.start(5) != b"PAR1\x15":
        return None
    try:
        lazy = pl.scan_parquet(io.BytesIO(stored.content()))
        if lazy.select(pl.len()).collect().item() > limits.ROWS:
            raise InputError(f"{stored.name} has over {limits.ROWS:,} rows, the limit; split it")
        frame = lazy.collect()
    except pl.exceptions.PolarsError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{stored.name} is a damaged or cut-short Parquet file: {reason}"
        ) from None
    return polars_table(frame, stored.name, f"{stored.name} is a Parquet file")
