"""CSV for spreadsheets, in which a user's text stays text."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

SHEET_VERSION = 1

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


def _guarded(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    risky = column.filter(column.str.contains(_AT_RISK)).unique().to_list()
    return column.replace(risky, [*map(guard, risky)]) if risky else column


def _heading(name: str) -> str:
    is_plain = name.isidentifier() and guard(name) == name
    return name if is_plain else '"' + guard(name).replace('"', '""') + '"'


def sheet_text(columns: Mapping[str, Any], newline: str = "\r\n") -> str:
    """All text is quoted, since a spreadsheet may split a bare cell at a semicolon too."""
    frame = pl.DataFrame(dict(columns), strict=False)
    body = pl.DataFrame([_guarded(column) for column in frame]).write_csv(
        include_header=False, line_terminator=newline, quote_style="non_numeric"
    )
    return ",".join(map(_heading, columns)) + newline + body
