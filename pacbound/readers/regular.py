"""Which rows of a table are triples. The others are counted, or refused by their line."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from pyarrow import compute

from ..core.errors import InputError, option
from ..core.graph import Mask
from .cells import is_label
from .columns import FENCE, Columns, is_comment
from .read_options import NAME_ROLES
from .rows import Chunk, Table, as_mask, is_blank


def _is_short(rows: Chunk, columns: Columns) -> Mask:
    """Editors strip the delimiters after the last filled cell."""

    def lacks_more_than(*roles: str) -> Mask:
        return rows.widths <= max(i for i, role in enumerate(columns.roles) if role not in roles)

    is_short = lacks_more_than("empty")
    if columns.header:  # but a row that ends in a label has lost another cell
        may_pass = is_short & ~lacks_more_than("label", "negated", "split", "skip")
        is_short[may_pass] = [is_label(cells[-1]) for _, cells in rows.where(may_pass).rows()]
    return is_short


def _is_no_triple(rows: Chunk, columns: Columns) -> Mask:
    names = {place: rows.column(place) for place in map(columns.roles.index, NAME_ROLES)}
    marks = [*map(is_blank, names.values()), _is_short(rows, columns)]
    marks.append(~rows.is_blank_from(len(columns.roles)))
    if header := columns.header:
        same = [as_mask(compute.equal(x, "".join(header[i : i + 1]))) for i, x in names.items()]
        marks.append(np.all(same, axis=0))
    is_marked: Mask = np.any(marks, axis=0)
    return is_marked


def _skipped_kind(line: int, cells: list[str], columns: Columns, table: Table) -> str:
    roles, header = columns.roles, columns.header
    if not "".join(cells).strip().strip("\x1a"):  # DOS ends a file with that character
        return "Empty rows"
    if header and cells[: len(header)] == header:
        return "Repeated headers"
    if is_comment(cells):
        return "Comment lines"
    fault = f"{len(cells)} fields where {len(roles)} are expected"
    if len(cells) >= len(roles) and not "".join(cells[len(roles) :]).strip():
        fault = "no " + min(NAME_ROLES, key=lambda role: len(cells[roles.index(role)].strip()))
    suspects = [option(name) for name in ("delimiter", "columns") if name not in table.unused]
    remedy = f"mend it, or check {' and '.join(suspects)}"
    if line == columns.first_line and not header:
        remedy = f"if it is a title, pass {option('skip_lines', line)}; otherwise {remedy}"
    raise InputError(f"line {line} of {table.name} has {fault}; {remedy}")


def _refuse_rows_outside(fences: list[int], lines: list[int], table: Table) -> None:
    """A sentence beside a fenced table may have as many commas as its rows."""
    for fence in fences:
        if lines and lines[0] < fence < lines[-1]:
            raise InputError(
                f"line {fence} of {table.name} is a Markdown fence with text on both sides; keep "
                "only the table's rows"
            )


def regular_rows(table: Table, columns: Columns, skipped: Counter[str]) -> Iterator[Chunk]:
    fences: list[int] = []
    ends: list[int] = []  # each chunk's first and last line
    for chunk in table.chunks():
        rows = chunk.from_line(columns.first_line)
        is_empty = rows.is_blank_from(0)
        skipped["Empty rows"] += int(is_empty.sum())
        rows = rows.where(~is_empty)
        if len(rows) and (is_odd := _is_no_triple(rows, columns)).any():
            for line, cells in rows.where(is_odd).rows():
                skipped[_skipped_kind(line, cells, columns, table)] += 1
                if cells[0].startswith(FENCE):
                    fences.append(line)
            rows = rows.where(~is_odd)
        if len(rows):
            ends += rows.lines[[0, -1]].tolist()
            yield rows
    _refuse_rows_outside(fences, ends, table)
