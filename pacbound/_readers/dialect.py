"""From lines to rows of cells: which delimiter, and whether quotes are syntax or text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from .._base import limits
from .._base.errors import InputError
from .._base.spelling import option
from .columns import Row, looks_like_header
from .options import DELIMITERS, ReadOptions
from .text_file import TextFile

SAMPLE_ROWS = 1_000
_ANNOUNCED = re.compile(r'"?sep=(.)"?[\r\n]*', re.IGNORECASE)
_SPACES = re.compile(r"[ \t]+")


@dataclass(frozen=True)
class Dialect:
    """`padded` says that a space follows each delimiter, as in `a, b, c`."""

    delimiter: str
    quoted: bool
    padded: bool = False
    skip_lines: int = 0
    doubts_line_breaks: bool = True
    notes: tuple[str, ...] = ()


def _plain_rows(lines: Iterable[str], dialect: Dialect) -> Iterator[Row]:
    numbered = enumerate(lines, dialect.skip_lines + 1)
    if dialect.delimiter == " ":
        return ((n, _SPACES.split(line.strip(" \t\r\n"))) for n, line in numbered)
    delimiter = dialect.delimiter
    if dialect.padded:
        padding = re.compile(f"{re.escape(delimiter)} *")
        return ((n, padding.split(line.rstrip("\r\n"))) for n, line in numbered)
    return ((n, line.rstrip("\r\n").split(delimiter)) for n, line in numbered)


def _quoted_rows(lines: Iterable[str], dialect: Dialect, source: object) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    delimiter, line = dialect.delimiter, dialect.skip_lines + 1
    skips = dialect.padded or delimiter == " "
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=skips)
    try:
        for cells in reader:
            following = dialect.skip_lines + reader.line_num + 1
            if following > line + 1 and dialect.doubts_line_breaks:
                _refuse_swallowed_rows(cells, delimiter, f"line {line} of {source}")
            yield line, cells
            line = following
    except csv.Error as error:
        raise InputError(
            f"line {line} of {source} has unbalanced quotes ({error}); "
            f"if quotes belong to the names, pass {option('quotes', False)}"
        ) from None


def _refuse_swallowed_rows(cells: list[str], delimiter: str, place: str) -> None:
    if any(re.search("[\r\n]", cell) and cell.count(delimiter) >= 2 for cell in cells):
        raise InputError(
            f"a quote on {place} runs on over the next rows; if quotes belong to the names, pass "
            f"{option('quotes', False)}, and if a name really spans lines, pass "
            f"{option('quotes', True)}"
        )


def rows_of(file: TextFile, dialect: Dialect) -> Iterator[Row]:
    lines = islice(file.lines(), dialect.skip_lines, None)
    if dialect.quoted and file.has_quotes:
        return _quoted_rows(lines, dialect, file.path)
    return _plain_rows(lines, dialect)


def first_filled(rows: Iterable[Row], source: object) -> list[Row]:
    """The rows from which the columns are detected."""
    sample = list(islice((row for row in rows if "".join(row[1]).strip()), SAMPLE_ROWS))
    if not sample:
        raise InputError(f"{source} holds no triples")
    return sample


def _loose_cells(line: str, delimiter: str) -> list[str]:
    """Good enough to count fields: quoted stretches hide their delimiters."""
    if delimiter != "\t":
        line = re.sub(r'"[^"]*"', lambda match: match[0].replace(delimiter, "_"), line)
    cells = line.split() if delimiter == " " else line.split(delimiter)
    return [cell.strip('" \r\n') for cell in cells]


def _detect_delimiter(lines: list[str], source: object) -> str:
    tables = {mark: [_loose_cells(line, mark) for line in lines] for mark in DELIMITERS.values()}
    for mark, table in tables.items():
        if any(looks_like_header(cells) for cells in table[:20]) and mark != " ":
            return mark
    widths = {mark: Counter(map(len, table)) for mark, table in tables.items()}
    wide = {mark: sum(n for width, n in widths[mark].items() if width >= 3) for mark in tables}
    if 2 * wide["\t"] >= len(lines):
        return "\t"
    fitting = [mark for mark in ";,|" if 2 * wide[mark] >= len(lines)]
    even = [mark for mark in fitting if len(widths[mark]) == 1]
    if len(even) > 1:
        raise InputError(
            f"every line of {source} splits evenly at both '{even[0]}' and '{even[1]}'; "
            f"say which with {option('delimiter')}"
        )
    if fitting:
        return (even or fitting)[0]
    # A table of two columns is refused for that, rather than split again at its names' spaces.
    everywhere = [mark for mark in "\t;,|" if 1 not in widths[mark]]
    if everywhere and (everywhere[0] == "\t" or not wide[" "]):
        return everywhere[0]
    return " " if wide[" "] else max(tables, key=lambda mark: len(lines) - widths[mark][1])


def _quotes_are_syntax(lines: list[str], delimiter: str, all_lines: list[str]) -> bool:
    """With tabs or spaces, only where a writer quoted every name, or just those that need it."""
    mark = re.escape(delimiter)
    cell = rf'"(?:[^"]|"")*+"|[^"{mark}]*+'
    well_formed = re.compile(rf"(?:{cell})(?:{mark}(?:{cell}))*+")
    bare = [line.rstrip("\r\n") for line in lines]
    if not all(well_formed.fullmatch(line) for line in bare):
        return False
    quoted = [re.findall(r'"((?:[^"]|"")*+)"', line) for line in bare]
    full_rows = [line for line in all_lines if line.count(delimiter) >= 2]
    if all(line.count('"') >= 6 for line in full_rows if any(map(str.isalnum, line))):
        return True
    needs = re.compile(rf'[",;{mark}]')
    return all(needs.search(text) or not text for cells in quoted for text in cells)


def detect_dialect(file: TextFile, options: ReadOptions) -> Dialect:
    skip = min(options.skip_lines, limits.ROWS)
    filled = (line for line in islice(file.lines(), skip, None) if line.strip(" \t;,|\r\n"))
    sample, delimiter = list(islice(filled, SAMPLE_ROWS)), options.delimiter
    if announced := _ANNOUNCED.fullmatch(next(islice(file.lines(), skip, None), "")):
        sample, skip, delimiter = sample[1:], skip + 1, delimiter or announced[1]
    if not sample:
        raise InputError(f"{file.path} holds no triples")
    # Titles, counts and comments say nothing about the delimiter.
    telling = [line for line in sample if not line.startswith("#") and not line.strip().isdecimal()]
    delimiter = delimiter or _detect_delimiter(telling or sample, file.path)
    notes, quoted = [], options.quotes
    if quoted is None:
        quoted = delimiter not in "\t "
        if file.has_quotes and not quoted:
            with_quotes = islice((line for line in file.lines() if '"' in line), SAMPLE_ROWS)
            quoted = _quotes_are_syntax(list(with_quotes), delimiter, telling)
            notes.append(
                f"Quotes in {file.path} were read as wrapping names; --no-quotes keeps them."
                if quoted
                else f"Quotes in {file.path} were kept as part of the names; --quotes removes them."
            )
    spaced = re.compile(rf"{re.escape(delimiter)}(?=[^ \r\n{re.escape(delimiter)}])")
    rows = [re.sub(r'"[^"]*"', "x", line) for line in telling if line.count(delimiter) >= 2]
    padded = delimiter != " " and bool(rows) and not any(map(spaced.search, rows))
    if padded:
        notes.append(f"The space after each delimiter in {file.path} was not read as text.")
    return Dialect(delimiter, quoted, padded, skip, options.quotes is None, tuple(notes))
