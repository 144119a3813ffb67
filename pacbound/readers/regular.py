"""Select the rows of a table that are triples, and count or refuse the other rows."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyarrow import compute

from ..core.errors import InputError, option
from ..core.graph import Ids, Mask
from .cells import is_label, is_number
from .headers import Columns
from .read_options import NAME_ROLES, RANK_ROLES
from .rows import SAMPLE_ROWS, Chunk, Row, Table, as_mask, is_blank

LEFT_OUT = "Rows that lack a head, a relation or a tail were left out"
_MOST_REMARKS = 10  # more odd rows than this below a table are taken for a second table
_FENCE = "```"  # a Markdown code fence, which language models put above and below a table


@dataclass(frozen=True)
class Body:
    """The rows of a table that are triples: their line numbers, and their cells by column."""

    table: Table
    lines: Ids
    cells: list[pa.ChunkedArray]
    notes: list[str]

    def first_values(self, place: int) -> list[str]:
        """Return the non-blank cells in a column's first rows, stripped and in lower case."""
        return [x.strip().lower() for x in self.cells[place][:SAMPLE_ROWS].to_pylist() if x.strip()]

    def pop(self, place: int) -> pa.ChunkedArray:
        """Return a column and leave an empty one in its place, so that its memory can be freed."""
        column, self.cells[place] = self.cells[place], pa.chunked_array([], pa.string())
        return column


def is_comment(cells: list[str]) -> bool:
    """Return whether a row starts with # or a Markdown fence and is too short to be a triple."""
    return cells[0].startswith(("#", _FENCE)) and sum(bool(x.strip()) for x in cells) < 3


def _is_no_triple(rows: Chunk, columns: Columns) -> Mask:
    """Return a mask of the rows that lack cells or names, are too long, or repeat the header."""

    def lacks_more_than(*roles: str) -> Mask:
        return rows.widths <= max(i for i, role in enumerate(columns.roles) if role not in roles)

    is_odd, places = lacks_more_than("empty"), [*map(columns.roles.index, NAME_ROLES)]
    if header := columns.header:
        # Editors strip trailing delimiters, so a row may lack its optional last cells. But a short
        # row that ends in a label must have lost some other cell.
        may_pass = is_odd & ~lacks_more_than("label", "negated", "split", "skip", "unused")
        is_odd[may_pass] = [is_label(cells[-1]) for _, cells in rows.where(may_pass).rows()]
        same = [as_mask(compute.equal(rows.column(i), "".join(header[i : i + 1]))) for i in places]
        is_odd |= np.all(same, axis=0)
    has_gap = np.any([is_blank(rows.column(place)) for place in places], axis=0)
    return is_odd | has_gap | ~rows.is_blank_from(len(columns.roles))


def _skipped_kind(cells: list[str], header: list[str] | None) -> str | None:
    """Return the kind of a row that can safely be skipped, as words for a note, or else None."""
    if not "".join(cells).strip().strip("\x1a"):  # DOS ends a file with that character
        return "Empty rows"
    if header and cells[: len(header)] == header:
        return "Repeated headers"
    return "Comment lines" if is_comment(cells) else None


def _may_be_left_out(cells: list[str], roles: tuple[str, ...], is_below: bool) -> bool:
    """Return whether a row is a total or a remark below the table, or a triple with a gap.

    Some rows with a gap must not be left out: a row of pacbound's own sheets, because of its label,
    and a ranked fact, because it may be one that the model missed.
    """
    filled = {role: x for role, x in zip(roles, cells, strict=False) if x.strip()}
    names = [x for role, x in filled.items() if role in NAME_ROLES]
    # A remark is one cell, unless the commas of a sentence split it, in which case the later cells
    # start with a space. A total is a word and a number, as in MRR,0.52.
    is_total = [*map(is_number, names)] == [False, True]
    is_remark = is_below and (is_total or all(x.startswith(" ") for x in names[1:]))
    is_whole = len(cells) >= len(roles) and not "".join(cells[len(roles) :]).strip()
    is_needed = {*RANK_ROLES} & {*roles} or ("version" in roles and "label" in filled)
    has_gap = is_whole and len(names) < len(NAME_ROLES) and not is_needed
    return "version" not in filled and (has_gap or is_remark)


def _refusal(line: int, cells: list[str], columns: Columns, table: Table) -> InputError:
    """Return the error for a row that is not a triple, with advice on what to check."""
    roles = columns.roles
    fault = f"{len(cells)} fields where {len(roles)} are expected"
    if len(cells) >= len(roles) and not "".join(cells[len(roles) :]).strip():
        fault = "no " + min(NAME_ROLES, key=lambda role: len(cells[roles.index(role)].strip()))
    suspects = [option(name) for name in ("delimiter", "columns") if name not in table.unused]
    remedy = f"mend it, or check {' and '.join(suspects)}"
    if line == columns.first_line and not columns.header and "skip_lines" not in table.unused:
        remedy = f"if it is a title, pass {option('skip_lines', line)}; otherwise {remedy}"
    return InputError(f"line {line} of {table.name} has {fault}; {remedy}")


def regular_rows(table: Table, columns: Columns) -> Body:
    """Return the rows that are triples, with notes that count the others.

    Raise an error for a row that is no triple and cannot safely be left out.
    """
    skipped = Counter({"Empty rows": 0})
    odd: list[Row] = []
    kept, fences, count = [], [], 0
    for chunk in table.chunks():
        rows = chunk.where(chunk.lines >= columns.first_line)
        is_empty = rows.is_blank_from(0)
        skipped["Empty rows"] += int(is_empty.sum())
        if is_empty.all():
            continue
        rows = rows.where(~is_empty)
        is_odd = _is_no_triple(rows, columns)
        for line, cells in rows.where(is_odd).rows():
            if kind := _skipped_kind(cells, columns.header):
                skipped[kind] += 1
                fences += [line] if cells[0].startswith(_FENCE) else []
            else:
                odd.append((line, cells))
        rows = rows.where(~is_odd)
        kept.append((rows.lines, [rows.column(i) for i in range(len(columns.roles))]))
        count += len(rows.lines)
        if len(odd) > count + 100_000:
            break  # the table is refused below, so the rest need not be read
    lines = np.concatenate([np.empty(0, int), *(lines for lines, _ in kept)])
    last = lines.max(initial=0)
    # Many gaps mean that the columns are wrong, or that an empty cell repeats the one above it.
    gaps = sum(line <= last for line, _ in odd)
    are_few = count and 2 * gaps <= count and len(odd) - gaps <= _MOST_REMARKS
    for line, cells in odd:
        if not (are_few and _may_be_left_out(cells, columns.roles, line > last)):
            raise _refusal(line, cells, columns, table)
    if not count:
        raise InputError(f"{table.name} holds no triples")
    # A sentence outside a table in Markdown fences may have as many commas as a row, and so be
    # mistaken for a triple.
    if fence := next((line for line in fences if lines[0] < line < last), None):
        raise InputError(
            f"line {fence} of {table.name} is a Markdown fence with text on both sides; keep "
            "only the table's rows"
        )
    notes = [f"{kind} skipped in {table.name}: {n:,}." for kind, n in skipped.items() if n]
    if odd:
        notes.append(f"{LEFT_OUT} of {table.name}: {len(odd):,}, the first on line {odd[0][0]}.")
    by_column = zip(*(pieces for _, pieces in kept), strict=True)
    return Body(table, lines, [*map(pa.chunked_array, by_column)], notes)
