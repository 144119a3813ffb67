"""Read Excel and OpenDocument workbooks, using calamine.

If a workbook is stored as XML, that is scanned first to check the size of its worksheets.
"""

import io
import re
import zipfile
import zlib
from typing import Any

from ..core.errors import InputError, option, shown
from .frames import cell_text
from .headers import looks_like_header
from .read_options import ReadOptions, for_text_only
from .rows import Row, Table, chunks_of, is_too_sparse
from .stored import Stored, allowed_bytes, too_large

_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_EXCEL_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
_OPEN_DOCUMENT_TAG = re.compile(rb"<table:(?:covered-)?table-(row|cell)\b(?!-)([^>]*)>")
_REPEATS = re.compile(rb'number-(?:rows|columns)-repeated="(\d{1,9})"')
_ROWS_SPANNED = re.compile(rb'number-rows-spanned="(\d{1,9})"')

Merge = tuple[tuple[int, int], tuple[int, int]]
"""A merged range: the row and column of its first and of its last cell, counted from 0."""


def _refuse_sparse(rows: int, columns: int, filled: int, source: str) -> None:
    """Raise an error if a worksheet with `filled` cells in use is very large and nearly empty."""
    if is_too_sparse(rows, columns, filled):
        raise InputError(
            f"a worksheet of {source} reaches to row {rows:,} and column {columns:,}, and is "
            "nearly empty; delete the stray cells out there"
        )


def _column_number(letters: bytes) -> int:
    """Return the number of a spreadsheet column from its letters, counting A as 1."""
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))


def _count(pattern: re.Pattern[bytes], attributes: bytes) -> int:
    """Return the number that the pattern finds in an XML tag's attributes, or 1 if none."""
    found = pattern.search(attributes)
    return int(found[1]) if found else 1


def _open_document_merges(xml: bytes, source: str) -> list[Merge]:
    """Return the merged ranges of one OpenDocument worksheet, which calamine does not report.

    Raise an error if the worksheet is very large and nearly empty.
    """
    merges, row, column = [], 0, 0
    last_row = last_column = filled = 0
    for tag, attributes in _OPEN_DOCUMENT_TAG.findall(xml):
        if tag == b"row":
            row, column = row + _count(_REPEATS, attributes), 0
            continue
        left, column = column, column + _count(_REPEATS, attributes)
        if b"value-type" in attributes:
            last_row, last_column, filled = row, max(last_column, column), filled + 1
        if (height := _count(_ROWS_SPANNED, attributes)) > 1:
            merges.append(((row - 1, left), (row + height - 2, column - 1)))
    _refuse_sparse(last_row, last_column, filled, source)
    return merges


def _text(value: Any) -> str:
    """Return a cell's value as text, with 7.0 written as 7.

    A workbook stores integers as floats, but shows them without a decimal point.
    """
    return str(int(value)) if isinstance(value, float) and value.is_integer() else cell_text(value)


def _scanned(content: bytes, source: str) -> list[list[Merge]]:
    """Raise an error if a zipped workbook would be too costly to unpack.

    Return each worksheet's merged ranges for an .ods file, and an empty list for other formats.
    """
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(part.file_size for part in archive.infolist()) > allowed_bytes(len(content)):
        raise too_large(source, len(content))
    for name in archive.namelist():
        if name == "content.xml":
            sheets = re.split(rb"<table:table\b(?!-)", archive.read(name))[1:]
            return [_open_document_merges(sheet, source) for sheet in sheets]
        if re.fullmatch(r"xl/worksheets/.*\.xml", name):
            cells = _EXCEL_CELL.findall(archive.read(name))
            columns = max(map(_column_number, {letters for letters, _ in cells}), default=0)
            rows = max((int(row) for _, row in cells), default=0)
            _refuse_sparse(rows, columns, len(cells), source)
    return []


def _unmerged(rows: list[list[Any]], merges: list[Merge]) -> list[list[Any]]:
    """Copy the value of each cell that is merged over several rows into all of them, in place."""
    for (top, left), (bottom, right) in merges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : right + 1] = rows[top][left : right + 1]
    return rows


def _worksheets(stored: Stored) -> dict[str, list[Row]]:
    """Return the rows of each non-empty worksheet as text, by the worksheet's name."""
    import python_calamine

    content = stored.content()
    try:
        open_document = _scanned(content, stored.name) if content.startswith(_MARKS[0]) else []
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {}
        for place, name in enumerate(book.sheet_names):
            sheet = book.get_sheet_by_name(name, load_merged_cells=not open_document)
            # An .xls file cannot be scanned beforehand, so check it here. Each cell takes some
            # bytes, so the file's size is an upper limit on the number of cells.
            last_row, last_column = sheet.end or (0, 0)
            _refuse_sparse(last_row + 1, last_column + 1, len(content), stored.name)
            merges = open_document[place] if open_document else sheet.merged_cell_ranges
            sheets[name] = _unmerged(sheet.to_python(skip_empty_area=False), merges)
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
    """Return the name of the worksheet to read, or raise an error if the choice is unclear.

    It is the one that the user asked for, or else the only one with a header, or the only one.
    """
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
    """Read the chosen worksheet as a table, or return None if the file is not a workbook.

    The table has a note that lists any other worksheets.
    """
    if stored.start(4) not in _MARKS:
        return None
    sheets = _worksheets(stored)
    chosen = _chosen(sheets, options.worksheet, stored.name)
    chunks = list(chunks_of(sheets.pop(chosen)[options.skip_lines :]))
    unused = for_text_only(f"{stored.name} is a workbook", but=("worksheet", "skip_lines"))
    note = f"These worksheets of {stored.name} were not read: {', '.join(map(shown, sheets))}."
    return Table(stored.name, lambda: chunks, None, (note,) if sheets else (), unused)
