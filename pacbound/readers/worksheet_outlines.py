"""What a workbook's XML tells of each worksheet, before calamine unpacks it."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field

_EXCEL_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')
_OPEN_DOCUMENT_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)\b(?!-)([^>]*)>")
_REPEATS = re.compile(rb'number-(?:rows|columns)-repeated="(\d{1,9})"')
_ROWS_SPANNED = re.compile(rb'number-rows-spanned="(\d{1,9})"')

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of the first cell and of the last, counted from 0."""


@dataclass
class Outline:
    """How far the filled cells reach, and how many of them the file spells out.

    Only OpenDocument has `merges` here, since calamine gives those of the other formats.
    """

    rows: int = 0
    columns: int = 0
    cells: int = 0
    merges: list[Merge] = field(default_factory=list)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))


def _excel_outline(xml: bytes) -> Outline:
    cells = _EXCEL_CELL.findall(xml)
    columns = max(map(_column_number, {letters for letters, _ in cells}), default=0)
    return Outline(max((int(row) for _, row in cells), default=0), columns, len(cells))


def _count(pattern: re.Pattern[bytes], attributes: bytes) -> int:
    found = pattern.search(attributes)
    return int(found[1]) if found else 1


def _open_document_outlines(xml: bytes) -> list[Outline]:
    found, outline, row, column = [], Outline(), 0, 0
    for element in _OPEN_DOCUMENT_TAG.finditer(xml):
        tag, attributes = element.groups()
        repeats = _count(_REPEATS, attributes)
        if tag == b"table":
            outline, row = Outline(), 0
            found.append(outline)
        elif tag == b"table-row":
            row, column = row + repeats, 0
        else:
            left, column = column, column + repeats
            if b"value-type" in attributes:
                outline.rows, outline.columns = row, max(outline.columns, column)
                outline.cells += 1
            if (height := _count(_ROWS_SPANNED, attributes)) > 1:
                top = row - 1
                outline.merges.append(((top, left), (top + height - 1, column - 1)))
    return found


def is_open_document(archive: zipfile.ZipFile) -> bool:
    return "content.xml" in archive.namelist()


def outlines(archive: zipfile.ZipFile) -> Iterator[Outline]:
    """One for each worksheet of an .xlsx or .ods file. The latter's are in the sheets' order."""
    if is_open_document(archive):
        yield from _open_document_outlines(archive.read("content.xml"))
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            yield _excel_outline(archive.read(name))
