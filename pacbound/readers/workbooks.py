"""Excel and OpenDocument workbooks, through calamine."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ..core.errors import InputError, option, shown
from .frames import cell_text
from .headers import looks_like_header
from .read_options import ReadOptions, for_text_only
from .rows import Row, Table, chunks_of, is_too_sparse
from .stored import Stored, allowed_bytes, too_large

_EXCEL_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
_OPEN_DOCUMENT_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)\b(?!-)([^>]*)>")
_REPEATS = re.compile(rb'number-(?:rows|columns)-repeated="(\d{1,9})"')


class Extent(NamedTuple):
    """`cells` counts the filled ones that the file spells out."""

    rows: int = 0
    columns: int = 0
    cells: int = 0

    def with_cell(self, row: int, column: int) -> "Extent":
        return Extent(max(self.rows, row), max(self.columns, column), self.cells + 1)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))


def _excel_extent(xml: bytes) -> Extent:
    cells = _EXCEL_CELL.findall(xml)
    columns = max(map(_column_number, {letters for letters, _ in cells}), default=0)
    return Extent(max((int(row) for _, row in cells), default=0), columns, len(cells))


def _open_document_extents(xml: bytes) -> Iterator[Extent]:
    extent, row, column = Extent(), 0, 0
    for found in _OPEN_DOCUMENT_TAG.finditer(xml):
        tag, attributes = found.groups()
        repeats = int(x[1]) if (x := _REPEATS.search(attributes)) else 1
        if tag == b"table":
            yield extent
            extent, row = Extent(), 0
        elif tag == b"table-row":
            row, column = row + repeats, 0
        else:
            column += repeats
            if b"value-type" in attributes:
                extent = extent.with_cell(row, column)
    yield extent


def extents(archive: zipfile.ZipFile) -> Iterator[Extent]:
    """One for each worksheet of an .xlsx or .ods file."""
    for name in archive.namelist():
        if name == "content.xml":
            yield from _open_document_extents(archive.read(name))
        elif name.startswith("xl/worksheets/") and name.endswith(".xml"):
            yield _excel_extent(archive.read(name))


_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def _text(value: Any) -> str:
    """A workbook has no integers, and shows 7.0 as 7."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else cell_text(value)


def _refuse_sparse(extent: Extent, source: str) -> None:
    if is_too_sparse(*extent):
        raise InputError(
            f"a worksheet of {source} reaches to row {extent.rows:,} and column "
            f"{extent.columns:,}, and is nearly empty; delete the stray cells out there"
        )


def _unmerged(rows: list[list[Any]], ranges: Any) -> list[list[Any]]:
    """A cell that is merged over several rows speaks for each of them."""
    for (first, column), (last, _) in ranges or ():
        for row in rows[first + 1 : last + 1]:
            row[column : column + 1] = rows[first][column : column + 1]
    return rows


def _worksheets(stored: Stored) -> dict[str, list[Row]]:
    """Those that are not empty."""
    import python_calamine

    content = stored.content()
    try:
        if content.startswith(_MARKS[0]):
            archive = zipfile.ZipFile(io.BytesIO(content))
            if sum(part.file_size for part in archive.infolist()) > allowed_bytes(len(content)):
                raise too_large(stored.name, len(content))
            for extent in extents(archive):
                _refuse_sparse(extent, stored.name)
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {}
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name)
            # An .xls file cannot be looked into beforehand, and spends some bytes on each cell.
            last_row, last_column = sheet.end or (0, 0)
            _refuse_sparse(Extent(last_row + 1, last_column + 1, len(content)), stored.name)
            sheets[name] = _unmerged(
                sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges
            )
    except (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{stored.name} is a damaged, cut-short or locked workbook or zip archive: {error}"
        ) from None
    return {
        name: [(line, [*map(_text, row)]) for line, row in enumerate(rows, 1)]
        for name, rows in sheets.items()
        if rows
    }


def _chosen(sheets: dict[str, list[Row]], wanted: str | None, source: str) -> str:
    if not sheets:
        raise InputError(f"{source} holds no triples")
    headed = [x for x, rows in sheets.items() if any(looks_like_header(y) for _, y in rows[:20])]
    fitting = [name for name in sheets if name == wanted] if wanted else headed or list(sheets)
    if len(fitting) == 1:
        return fitting[0]
    raise InputError(
        f"{source} has the worksheets {', '.join(map(shown, sheets))}; name the one to read, as "
        f"in {option('worksheet', next(iter(fitting or sheets)))}"
    )


def workbook_table(stored: Stored, options: ReadOptions) -> Table | None:
    if stored.start(4) not in _MARKS:
        return None
    sheets = _worksheets(stored)
    chosen = _chosen(sheets, options.worksheet, stored.name)
    chunks = list(chunks_of(sheets.pop(chosen)[options.skip_lines :]))
    unused = for_text_only(f"{stored.name} is a workbook")
    del unused["worksheet"], unused["skip_lines"]
    table = Table(stored.name, lambda: chunks, unused=unused)
    if not sheets:
        return table
    note = f"These worksheets of {stored.name} were not read: {', '.join(map(shown, sheets))}."
    return replace(table, notes=(note,))
