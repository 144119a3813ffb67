"""Read a sheet that a curator has filled in and saved from a spreadsheet program."""

import csv
import re
from pathlib import Path

from ..core.errors import InputError
from ..core.graph import Graph, with_files
from .delimited import table_in
from .headers import FORMAT_COLUMN
from .read_options import ReadOptions
from .reading import read_pool
from .rows import Table, chunks_of
from .stored import Stored
from .table import graph_of
from .text_file import open_text, opening_of

KEEP_HEADER = f"keep the header that the sheet came with: head,relation,tail,label,{FORMAT_COLUMN}"
# Matches the last field of a row that pacbound wrote, followed by the end of a spreadsheet cell. It
# shows that the spreadsheet put the whole row into one cell.
_ONE_COLUMN = re.compile(rf',({FORMAT_COLUMN}|1)("?;|"$)', re.MULTILINE)
_SEMICOLONS = "was saved by a spreadsheet that expects semicolons, and had each row in one cell"


def _from_one_column(path: Path, options: ReadOptions) -> Graph:
    """Read a sheet in which a spreadsheet has put each whole row into a single cell.

    The curator may have typed the label into that cell, or into a cell beside it.
    """
    saved = table_in(open_text(Stored(path)), ";", quoted=True, doubts_line_breaks=False)
    lines, rows = zip(*saved.filled_rows(), strict=True)
    split = list(csv.reader(row[0] for row in rows))
    if len(split) != len(rows):
        raise InputError("its quotes are unbalanced")
    for line, cells, (_, *beside) in zip(lines[1:], split[1:], rows[1:], strict=True):
        if typed := [cell for cell in beside if cell.strip()]:
            if len(cells) != len(split[0]) or len(typed) > 1 or cells[3].strip():
                raise InputError(f"line {line} does not hold one row and one label")
            cells[3] = typed[0]
    table = Table(str(path), lambda: chunks_of(zip(lines, split, strict=True)))
    return with_files(graph_of(table, options), path)


def read_filled_sheet(path: Path, options: ReadOptions) -> Graph:
    """Read a filled sheet, even if a spreadsheet has saved each of its rows as one cell."""
    opening = opening_of(path)
    if f",{FORMAT_COLUMN}" in opening and _ONE_COLUMN.search(opening):
        try:
            return _from_one_column(path, options)
        except (InputError, IndexError, csv.Error) as error:
            raise InputError(
                f"{path} {_SEMICOLONS}, and cannot be split again ({error}). Import the blank "
                "sheet with commas as the separator and copy the labels over; a .xlsx sheet opens "
                "alike everywhere"
            ) from None
    try:
        return read_pool(path, options)
    except InputError as error:
        if not opening or "label" in opening:
            raise
        raise InputError(f"{error}. It seems to have lost its first line; {KEEP_HEADER}") from None
