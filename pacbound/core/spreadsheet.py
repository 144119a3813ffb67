"""Writing CSV so that a spreadsheet does not turn a user's text into formulas, numbers or dates."""

import io
import re
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from pyarrow import compute, csv

# Spreadsheets run what starts like a formula, and rewrite what looks like a number or a date.
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_AT_RISK = (
    r"(?is)^([=+\-@'#\s]|.*\s$|[\d.,(€$£][\d\s.,:/%()eE+\-]*([ap]m)?$|(true|false)$"
    rf"|(\d+[\s\-/]?)?{_MONTH}[\d\s\-/.,]+$|\d+[\s\-/]?{_MONTH}$)"
)
_is_at_risk = re.compile(_AT_RISK).match


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run or rewrite."""
    return f"'{text}" if _is_at_risk(text) else text


def unguard(text: str) -> str:
    """Undo `guard`, also where a spreadsheet has already dropped the apostrophe."""
    return text[1:] if text.startswith("'") and _is_at_risk(text[1:]) else text


def _guarded(column: pa.Array) -> pa.Array:
    """Return a column with `guard` applied to each text, and with empty texts as nulls."""
    if pa.types.is_dictionary(column.type):
        return _guarded(column.dictionary).take(column.indices)
    if not pa.types.is_string(column.type):
        return column
    # Arrow's regex knows only ASCII digits and spaces, so it just picks the cells for `guard`.
    is_risky = compute.match_substring_regex(column, f"{_AT_RISK}|[^ -~]").fill_null(False)
    guarded = pa.array(map(guard, column.filter(is_risky).to_pylist()), pa.string())
    column = compute.replace_with_mask(column, is_risky, guarded)
    return compute.if_else(compute.equal(column, ""), None, column)  # an empty cell needs no quotes


def _heading(name: str) -> str:
    """Return a column's name as a CSV cell, guarded and quoted unless it is a safe identifier."""
    is_plain = name.isidentifier() and guard(name) == name
    return name if is_plain else '"' + guard(name).replace('"', '""') + '"'


def sheet_text(columns: Mapping[str, Any], newline: str = "\r\n") -> str:
    """Return the columns as CSV, with text guarded against a spreadsheet's rewriting.

    Every text cell under the header is quoted, since a spreadsheet may also split an unquoted one
    at a semicolon.
    """
    arrays = [x if isinstance(x, pa.Array) else pa.array(x) for x in columns.values()]
    body, table = io.BytesIO(), pa.table([*map(_guarded, arrays)], names=list(columns))
    csv.write_csv(table, body, csv.WriteOptions(include_header=False))
    text = ",".join(map(_heading, columns)) + "\n" + body.getvalue().decode()
    has_cell_of_two_lines = text.count("\n") > 1 + len(table)
    return text if has_cell_of_two_lines else text.replace("\n", newline)
