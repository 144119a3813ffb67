"""Which delimiter a file has, and whether its quotes are syntax or text."""

import re
from dataclasses import dataclass
from itertools import islice

from ..core.errors import InputError, option
from .headers import looks_like_header
from .read_options import DELIMITERS, ReadOptions
from .text_file import TextFile

QUOTED = r'"(?:[^"]|"")*"'
_ANNOUNCED = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1_000, 5_000


@dataclass(frozen=True)
class Dialect:
    """`padded` says that a space follows each delimiter, as in `a, b, c`."""

    delimiter: str
    quoted: bool
    padded: bool = False
    skip_lines: int = 0
    doubts_line_breaks: bool = True
    notes: tuple[str, ...] = ()


def _delimiter(lines: list[str], source: str) -> str:
    """CleverCSV takes a third of a second to load, so it is asked only where there is a choice."""
    text = "\n".join(lines)[:_SAMPLE_CHARACTERS]
    headed = [x for x in "\t;,|" if any(looks_like_header(line.split(x)) for line in lines[:20])]
    fitting = [x for x in "\t;,|" if 2 * sum(line.count(x) >= 2 for line in lines) >= len(lines)]
    marks = headed[:1] or fitting or [x for x in DELIMITERS.values() if x in text] or ["\t"]
    if len(marks) == 1 or marks[0] == "\t":
        return marks[0]
    from clevercsv import Detector

    found = Detector().detect(text, delimiters=marks)
    # Where two marks would each give a table, a wrong pick would go unnoticed.
    even = [x for x in fitting if len({line.count(x) for line in lines}) == 1]
    if found and found.delimiter and len(even) < 2:
        return str(found.delimiter)
    raise InputError(
        f"the columns of {source} may be parted by {' or '.join(map(repr, marks))}; say which "
        f"with {option('delimiter')}"
    )


def _quotes_are_syntax(with_quotes: list[str], delimiter: str, lines: list[str]) -> bool:
    """With tabs or spaces, only where a writer quoted every name, or just those that need it."""
    cell = rf'(?:"(?:[^"]|"")*+"|[^"{delimiter}]*+)'
    if not all(re.fullmatch(rf"{cell}(?:{delimiter}{cell})*+", line) for line in with_quotes):
        return False
    rows = [x for x in lines if x.count(delimiter) >= 2 and any(map(str.isalnum, x))]
    inner = [text[1:-1] for line in with_quotes for text in re.findall(QUOTED, line)]
    needs_them = re.compile(rf'[",;{delimiter}]|^$')
    return all(row.count('"') >= 6 for row in rows) or all(map(needs_them.search, inner))


def _is_padded(lines: list[str], delimiter: str) -> bool:
    """Some writers leave the space out before a quote."""
    rows = "\n".join(re.sub(r'"[^"]*"', '"', x) for x in lines if x.count(delimiter) >= 2)
    mark = re.escape(delimiter)
    return f"{delimiter} " in rows and not re.search(rf'{mark}[^ \n"{mark}]', rows)


def detect_dialect(file: TextFile, options: ReadOptions) -> Dialect:
    skip, delimiter = options.skip_lines, options.delimiter
    sample = list(islice(file.lines(r"[^ \t;,|]", skip), _SAMPLE_LINES))
    if announced := _ANNOUNCED.fullmatch("".join(sample[:1])):
        sample, skip, delimiter = sample[1:], skip + 1, delimiter or announced[1]
    if not sample:
        raise InputError(f"{file.name} holds no triples")
    # Counts and comments say nothing about the delimiter.
    telling = [line for line in sample if not line.startswith("#") and not line.strip().isdecimal()]
    delimiter = delimiter or _delimiter(telling or sample, file.name)
    notes, quoted = [], options.quotes
    if quoted is None:
        quoted = delimiter not in "\t "
        if file.has_quotes and not quoted:
            with_quotes = list(islice(file.lines('"'), _SAMPLE_LINES))
            quoted = _quotes_are_syntax(with_quotes, delimiter, telling)
            notes.append(
                f"Quotes in {file.name} were read as wrapping names; --no-quotes keeps them."
                if quoted
                else f"Quotes in {file.name} were kept as part of the names; --quotes removes them."
            )
    padded = delimiter != " " and _is_padded(telling, delimiter)
    if padded:
        notes.append(f"The space after each delimiter in {file.name} was not read as text.")
    return Dialect(delimiter, quoted, padded, skip, options.quotes is None, tuple(notes))
