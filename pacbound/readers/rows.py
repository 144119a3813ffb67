"""A table of text, whatever it was stored as: chunks of numbered rows of cells.

They are Arrow arrays. Polars would hang in a process that a user's program forks.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import compute

from ..core import limits
from ..core.errors import InputError
from ..core.graph import Ids, Mask

Row = tuple[int, list[str]]
SAMPLE_ROWS = 1_000
_CHUNK_ROWS = 20_000


def is_too_sparse(rows: int, columns: int, filled: int) -> bool:
    return rows * columns > max(limits.SPARSE_CELLS, limits.SPARSE_RATIO * filled)


def as_mask(flags: pa.Array) -> Mask:
    mask: Mask = flags.to_numpy(zero_copy_only=False)
    return mask


def is_blank(cells: pa.Array) -> Mask:
    return as_mask(compute.utf8_is_space(cells)) | (compute.binary_length(cells).to_numpy() == 0)


@dataclass(frozen=True, eq=False)
class Chunk:
    """A row has as many cells as `widths` says. In the later columns it is empty."""

    lines: Ids
    widths: Ids
    columns: list[pa.Array]

    @classmethod
    def even(cls, first_line: int, columns: list[pa.Array]) -> "Chunk":
        size = len(columns[0])
        return cls(first_line + np.arange(size), np.full(size, len(columns)), columns)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, place: int) -> pa.Array:
        return self.columns[place] if place < len(self.columns) else pa.repeat("", len(self))

    def where(self, is_kept: Mask) -> "Chunk":
        if is_kept.all():
            return self
        kept = pa.array(is_kept)
        return Chunk(
            self.lines[is_kept], self.widths[is_kept], [x.filter(kept) for x in self.columns]
        )

    def is_blank_from(self, place: int) -> Mask:
        blank = np.ones(len(self), bool)
        for column in self.columns[place:]:
            if blank.any():
                blank &= is_blank(column)
        return blank

    def is_filled(self, places: Iterable[int]) -> Mask:
        return np.logical_not(np.any([is_blank(self.column(place)) for place in places], axis=0))

    def rows(self) -> Iterator[Row]:
        for start in range(0, len(self), SAMPLE_ROWS):  # often no more are wanted
            some = slice(start, start + SAMPLE_ROWS)
            table = zip(*(column[some].to_pylist() for column in self.columns), strict=True)
            for line, width, cells in zip(self.lines[some], self.widths[some], table, strict=True):
                yield int(line), list(cells[:width])


def chunks_of_lists(lines: Ids, lists: pa.ListArray) -> Iterator[Chunk]:
    widths = lists.value_lengths().to_numpy().astype(np.int64)
    if not len(widths):
        return
    if widths.max() * len(widths) > 10 * widths.sum():  # one long row must not widen thousands
        for half in (slice(len(lines) // 2), slice(len(lines) // 2, None)):
            yield from chunks_of_lists(lines[half], lists[half])
        return
    starts = lists.offsets.to_numpy()[:-1]
    places = (pa.array(starts + place, mask=widths <= place) for place in range(widths.max()))
    yield Chunk(lines, widths, [lists.values.take(own).fill_null("") for own in places])


def chunks_of(rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Chunk]:
    remaining = iter(rows)
    while some := list(islice(remaining, _CHUNK_ROWS)):
        lists = pa.array([cells or [""] for _, cells in some], pa.list_(pa.string()))
        yield from chunks_of_lists(np.array([line for line, _ in some]), lists)


@dataclass(frozen=True)
class Table:
    """`header` is given where the format keeps it apart from the rows.

    `unused` names the reading options that the format has no use for. Without `counts_lines`,
    a row's number is not its line. That it `is_windows_text` is the decoder's guess.
    """

    name: str
    chunks: Callable[[], Iterable[Chunk]]
    header: list[str] | None = None
    notes: tuple[str, ...] = ()
    unused: Mapping[str, str] = field(default_factory=dict)
    counts_lines: bool = True
    is_windows_text: bool = False

    def filled_rows(self) -> Iterator[Row]:
        for chunk in self.chunks():
            yield from chunk.where(~chunk.is_blank_from(0)).rows()

    def sample(self) -> list[Row]:
        """The rows from which the columns are detected."""
        if rows := list(islice(self.filled_rows(), SAMPLE_ROWS)):
            return rows
        raise InputError(f"{self.name} holds no triples")
