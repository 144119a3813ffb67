"""A table of text, whatever it was stored as: chunks of numbered rows of cells."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
import polars as pl

from .._base.errors import InputError

Row = tuple[int, list[str]]
# Its first column is `line`. Then comes a column per cell if all rows are as long, and otherwise
# `cells`, a list of any length.
Chunk = pl.DataFrame
CELLS, LINE = pl.col("cells"), pl.col("line")
SAMPLE_ROWS = 1_000
_CHUNK_ROWS = 20_000


def is_blank(text: pl.Expr) -> pl.Expr:
    """DOS ends a file with the character 1A."""
    return ~text.str.contains(r"[^\s\x1a\x1c-\x1f]").fill_null(False)


IS_EMPTY = is_blank(CELLS.list.join(""))


def cell(chunk: Chunk, place: int) -> pl.Expr:
    """Empty in a row that is too short."""
    if "cells" in chunk.columns:
        return CELLS.list.get(place, null_on_oob=True).fill_null("")
    return pl.nth(place + 1) if place + 1 < chunk.width else pl.repeat("", pl.len())


def as_lists(chunk: Chunk) -> Chunk:
    if "cells" in chunk.columns:
        return chunk
    return chunk.select(LINE, cells=pl.concat_list(pl.exclude("line")))


def from_line(chunk: Chunk, first: int) -> Chunk:
    return chunk[int(chunk["line"].search_sorted(min(first, 2**31))) :]


@dataclass(frozen=True)
class Table:
    """`header` is given where the format keeps it apart from the rows.

    `unused` names the reading options that the format has no use for. Without `counts_lines`,
    a row's number is not its line.
    """

    name: str
    chunks: Callable[[], Iterable[Chunk]]
    header: list[str] | None = None
    notes: tuple[str, ...] = ()
    unused: Mapping[str, str] = field(default_factory=dict)
    counts_lines: bool = True
    gaps_are_empty_lines: bool = False

    def filled_rows(self) -> Iterator[Row]:
        for chunk in self.chunks():
            yield from as_lists(chunk).filter(~IS_EMPTY).iter_rows()

    def sample(self) -> list[Row]:
        """The rows from which the columns are detected."""
        if rows := list(islice(self.filled_rows(), SAMPLE_ROWS)):
            return rows
        raise InputError(f"{self.name} holds no triples")


def chunks_of(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Chunk]:
    """Polars takes long columns far faster than many short lists."""
    remaining = iter(rows)
    while some := list(islice(remaining, _CHUNK_ROWS)):
        lines, table = [line for line, _ in some], [cells or [""] for _, cells in some]
        if len(set(map(len, table))) == 1 and len(table[0]) < 100:
            columns = {str(place): cells for place, cells in enumerate(zip(*table, strict=True))}
            yield pl.DataFrame({"line": lines, **columns})
            continue
        flat = {
            "line": np.repeat(lines, list(map(len, table))),
            "cells": list(chain.from_iterable(table)),
        }
        yield pl.DataFrame(flat).group_by("line", maintain_order=True).agg(CELLS)
