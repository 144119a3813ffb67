"""CSV for spreadsheets, in which a user's text stays text."""

import csv
import functools
import io
import re
from collections.abc import Iterable, Sequence

SHEET_VERSION = 1

# Spreadsheets run what starts like a formula, and rewrite what looks like a number or a date.
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_AT_RISK = re.compile(
    rf"[=+\-@'#\s]|.*\s$|[\d.,(€$£][\d\s.,:/%()eE+\-]*([ap]m)?$|(true|false)$"
    rf"|(\d+[\s\-/]?)?({_MONTHS})[a-z]*[\s\-/.,]*[\d\s,]*(?<![a-z])$|\d+[\s\-/]?({_MONTHS})[a-z]*$",
    re.IGNORECASE | re.DOTALL,
)


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run or rewrite."""
    return f"'{text}" if _AT_RISK.match(text) else text


def unguard(text: str) -> str:
    """Undo `guard`, also where a spreadsheet has already dropped the apostrophe."""
    return text[1:] if text.startswith("'") and _AT_RISK.match(text[1:]) else text


def sheet_text(
    header: Sequence[str], rows: Iterable[Sequence[object]], newline: str = "\r\n"
) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator=newline)
    writer.writerow(header)
    guarded = functools.cache(guard)
    writer.writerows([guarded(x) if isinstance(x, str) else x for x in row] for row in rows)
    return buffer.getvalue()
