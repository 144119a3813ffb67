"""Writing the sheet on which a person labels triples, as CSV or as an Excel workbook."""

import datetime
import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..core.errors import InputError, shown
from ..core.graph import Graph
from ..core.migrate import NEWEST
from ..readers.headers import FORMAT_COLUMN
from ..readers.read_options import NAME_ROLES
from .sheets import csv_sheet

SHEET_SUFFIXES = (".csv", ".xlsx")
_CELL_CHARACTERS, _WORKSHEET_ROWS = 32_767, 1_048_576  # Excel's limits
_ANSWERS = ["yes", "no", "unsure"]
_INSTRUCTIONS = (
    "Each row of the worksheet Labels states a fact. Say whether it is true.",
    "Choose yes, no or unsure in the yellow column.",
    "Answer every row, the hard ones too. If you cannot tell, choose unsure and do not guess.",
    "The model's own answers are left out on purpose.",
    "You may sort and filter the rows, and add columns for remarks.",
    "Keep the first row, and do not change the columns head, relation and tail.",
    "If several people label these rows, each fills in a copy, without conferring.",
    "Save the file as a workbook, and send it back.",
)
# The triple's columns are kept narrow, so that the label is in view beside them. Longer names wrap.
_WIDEST_OF_TRIPLE, _WIDEST_COLUMN, _LINE_HEIGHT, _MOST_LINES = 36, 60, 15, 20
_IRI = re.compile(r"<?https?://\S*[/#]([^/#\s>]+)/?>?")
SheetColumns = Mapping[str, Sequence[Any]]


def _with_short_iris(readable: Mapping[str, str], drawn: Graph) -> dict[str, str]:
    """Return `readable`, with each IRI that has no readable name mapped to its last part.

    An IRI is left whole if its last part would look the same as another name in the sheet.
    """
    unnamed = {name for triple in drawn.names() for name in triple} - readable.keys()
    short = {x: unquote(iri[1]) if (iri := _IRI.fullmatch(x)) else x for x in unnamed}
    uses = Counter(short.values())
    return {**{x: y for x, y in short.items() if x != y and uses[y] == 1}, **readable}


def label_columns(drawn: Graph, readable: Mapping[str, str], carried: SheetColumns) -> SheetColumns:
    """Return a blank sheet's columns: the triple, the label, `carried` and the format's version.

    The label is always the fourth column. If there are `readable` names, they fill the first three,
    and the pool's own names move to the right.
    """
    own = dict(zip(NAME_ROLES, zip(*drawn.names(), strict=True), strict=True))
    rest = {"label": [""] * len(drawn), **carried}
    version = {FORMAT_COLUMN: [NEWEST["sheet"]] * len(drawn)}
    if not readable:
        return {**own, **rest, **version}
    names = {f"{role}_name": [readable.get(x, x) for x in own[role]] for role in NAME_ROLES}
    return {**names, **{x: cells for x, cells in rest.items() if x not in names}, **own, **version}


def _check_fit(columns: SheetColumns) -> None:
    """Raise an error if there are too many rows, or too long a name, for an Excel worksheet."""
    longest = max((name for role in NAME_ROLES for name in columns[role]), key=len)
    if len(longest) > _CELL_CHARACTERS or len(columns["label"]) >= _WORKSHEET_ROWS:
        raise InputError(
            f"a worksheet holds {_WORKSHEET_ROWS - 1:,} rows and {_CELL_CHARACTERS:,} characters "
            f"in a cell, but there are {len(columns['label']):,} rows and the name "
            f"{shown(longest)} has {len(longest):,}; write the sheet as .csv"
        )


def _write_labels(book: Any, columns: SheetColumns) -> None:
    """Add the worksheet Labels to a workbook, with a drop-down list in the label column."""
    page, last_row = book.add_worksheet("Labels"), len(columns["label"])
    as_text = {"num_format": "@", "valign": "top", "text_wrap": True}
    heading = book.add_format({"bold": True, "bottom": 1, "num_format": "@"})
    plain = book.add_format(as_text)
    unwrapped = book.add_format({**as_text, "text_wrap": False, "font_color": "#808080"})
    to_fill = book.add_format({**as_text, "bg_color": "#FFF6CC", "border": 4})
    place, lines = list(columns).index("label"), [1] * last_row
    for column, (name, cells) in enumerate(columns.items()):
        longest = max(len(name) + 3, 8, *(len(str(cell)) for cell in cells))
        width = min(longest + 2, _WIDEST_OF_TRIPLE if column < place else _WIDEST_COLUMN)
        page.set_column(column, column, width, None, {"hidden": name == FORMAT_COLUMN})
        page.write_string(0, column, name, heading)
        # Where readable names are shown, nobody needs to read the pool's own, so those do not wrap.
        wraps = column < place or name not in NAME_ROLES
        for row, cell in enumerate(map(str, cells)):
            style = to_fill if column == place else plain if wraps else unwrapped
            page.write_string(row + 1, column, cell, style)
            if wraps and len(cell) > width - 2:
                lines[row] = max(lines[row], 1 + len(cell) // (width - 5))
    for row, count in enumerate(lines, 1):
        # Not every spreadsheet makes room for wrapped text by itself.
        page.set_row(row, _LINE_HEIGHT * min(count, _MOST_LINES))
    choices = {"validate": "list", "source": _ANSWERS, "error_message": "Choose yes, no or unsure."}
    page.data_validation(1, place, last_row, place, choices)
    page.autofilter(0, 0, last_row, len(columns) - 1)
    page.freeze_panes(1, 0)
    page.set_selection(1, place, 1, place)


def _workbook(columns: SheetColumns) -> bytes:
    """Return an .xlsx file with a worksheet to label and a worksheet of instructions."""
    import xlsxwriter

    _check_fit(columns)
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        # Use a fixed date, so that the same draw always gives the same file.
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        _write_labels(book, columns)
        page = book.add_worksheet("Instructions")
        page.set_column(0, 0, 100)
        page.write_string(0, 0, "How to fill in this workbook", book.add_format({"bold": True}))
        page.write_column(2, 0, _INSTRUCTIONS)
    return buffer.getvalue()


def label_sheet(path: Path, columns: SheetColumns) -> str | bytes:
    """Return a sheet's content: a workbook if the path ends in .xlsx, and otherwise CSV."""
    return _workbook(columns) if path.suffix.lower() == ".xlsx" else csv_sheet(columns)


def blank_sheet(
    path: Path, drawn: Graph, readable: Mapping[str, str], carried: SheetColumns
) -> str | bytes:
    """Return the content of a sheet for the drawn triples, with an empty label column.

    IRIs are shortened only in a workbook, since programs read a CSV file's columns by position.
    """
    has_names = any(f"{role}_name" in carried for role in NAME_ROLES)
    if path.suffix.lower() == ".xlsx" and not has_names:
        readable = _with_short_iris(readable, drawn)
    return label_sheet(path, label_columns(drawn, readable, carried))
