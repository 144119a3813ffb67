"""Represent a table from any format as chunks of numbered rows, whose cells are text.

The cells are kept in Arrow arrays. Polars is not used, because it would hang in a process that a
user's program forks.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
from pyarrow import compute

from ..core import limits
from ..core.errors import InputError
from ..core.graph import Ids, Mask

Row = tuple[int, list[str]]
SAMPLE_ROWS = 1_000


def is_too_sparse(rows: int, columns: int, filled: int) -> bool:
    """Return whether a table is both very large and nearly empty, with `filled` cells in use."""
    return rows * columns > max(limits.SPARSE_CELLS, limits.SPARSE_RATIO * filled)


def cells_at(rows: Iterable[Row], place: int) -> list[str]:
    """Return the cells of one column, without those that are blank or missing."""
    return [cell for _, cells in rows for cell in cells[place : place + 1] if cell.strip()]


def as_mask(flags: pa.Array) -> Mask:
    """Return an Arrow array of booleans as a NumPy array."""
    return np.asarray(flags.to_numpy(zero_copy_only=False))


def is_blank(cells: pa.Array) -> Mask:
    """Return a mask of the cells that are empty or hold only whitespace."""
    return as_mask(compute.utf8_is_space(cells)) | (compute.binary_length(cells).to_numpy() == 0)


@dataclass(frozen=True, eq=False)
class Chunk:
    """Some rows of a table, stored by column.

    `lines` holds each row's line number and `widths` its number of cells. A row that is shorter
    than the others has empty text in the remaining columns.
    """

    lines: Ids
    widths: Ids
    columns: list[pa.Array]

    @classmethod
    def even(cls, first_line: int, columns: list[pa.Array]) -> "Chunk":
        """Build a chunk of rows that have the same width and are on consecutive lines."""
        size = len(columns[0])
        return cls(first_line + np.arange(size), np.full(size, len(columns)), columns)

    @cached_property
    def _no_cells(self) -> pa.Array:
        """Return a column with an empty string for each row."""
        return pa.repeat("", len(self.lines))

    def column(self, place: int) -> pa.Array:
        """Return the column at this index, or empty cells if the chunk has no such column."""
        return self.columns[place] if place < len(self.columns) else self._no_cells

    def where(self, is_kept: Mask) -> "Chunk":
        """Return the rows that a mask selects."""
        if is_kept.all():
            return self
        kept = pa.array(is_kept)
        columns = [column.filter(kept) for column in self.columns]
        return Chunk(self.lines[is_kept], self.widths[is_kept], columns)

    def is_blank_from(self, place: int) -> Mask:
        """Return a mask of the rows that are blank in column `place` and in all later ones."""
        blank = np.ones(len(self.lines), bool)
        for column in self.columns[place:]:
            if blank.any():
                blank &= is_blank(column)
        return blank

    def rows(self) -> Iterator[Row]:
        """Yield each row's line number and its cells, without the padding of short rows."""
        # Convert a few rows at a time, since callers often want only the first ones.
        for start in range(0, len(self.lines), SAMPLE_ROWS):
            some = slice(start, start + SAMPLE_ROWS)
            table = zip(*(column[some].to_pylist() for column in self.columns), strict=True)
            for line, width, cells in zip(self.lines[some], self.widths[some], table, strict=True):
                yield int(line), list(cells[:width])


def chunks_of(rows: Iterable[tuple[int, Sequence[str]]], size: int = 20_000) -> Iterator[Chunk]:
    """Yield numbered rows of any widths as chunks of at most `size` rows."""
    remaining = iter(rows)
    while some := list(islice(remaining, size)):
        lists = [cells or [""] for _, cells in some]
        widths = np.array([*map(len, lists)])
        # Use smaller chunks if a few long rows would force much padding on all the others.
        if widths.max() > 10 * widths.mean():
            yield from chunks_of(some, len(some) // 2)
        else:
            columns = [pa.array(x, pa.string()) for x in zip_longest(*lists, fillvalue="")]
            yield Chunk(np.array([line for line, _ in some]), widths, columns)


@dataclass(frozen=True)
class Table:
    """A table of text, whatever format it was stored in.

    Each call of `chunks` goes through the rows from the start. `header` is set only if the format
    keeps the header apart from the rows. `unused` maps each reading option that the format has no
    use for to the reason. If `counts_lines` is false, a row's number is not a line number.
    `is_windows_text` says that the encoding was guessed to be Windows-1252.
    """

    name: str
    chunks: Callable[[], Iterable[Chunk]]
    header: list[str] | None = None
    notes: tuple[str, ...] = ()
    unused: Mapping[str, str] = field(default_factory=dict)
    counts_lines: bool = True
    is_windows_text: bool = False

    def filled_rows(self) -> Iterator[Row]:
        """Yield the line number and the cells of each row that is not wholly blank."""
        for chunk in self.chunks():
            yield from chunk.where(~chunk.is_blank_from(0)).rows()

    def sample(self) -> list[Row]:
        """Return the first non-empty rows, from which the columns are detected."""
        if rows := list(islice(self.filled_rows(), SAMPLE_ROWS)):
            return rows
        raise InputError(f"{self.name} holds no triples")
