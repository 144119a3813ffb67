"""Read text whose columns are separated by tabs, commas or another character, using Arrow."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from ..core import limits
from ..core.errors import InputError, option
from .headers import looks_like_header
from .read_options import DELIMITERS, ReadOptions
from .rows import Chunk, Table, chunks_of_lists
from .text_file import LINE_END, Block, TextFile, line_ends

_STAND_IN = "\x1f"  # replaces a multi-byte delimiter, which Arrow does not accept
_QUOTED = r'"(?:[^"]|"")*"'
_ANNOUNCED = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1_000, 5_000


@dataclass(frozen=True)
class Dialect:
    """The way in which a file of delimited text is written.

    `quoted` says that quotes wrap cells and are not part of them. `padded` says that a space
    follows each delimiter, as in `a, b, c`. With `doubts_line_breaks`, a cell that spans lines is
    refused if it seems to contain further rows.
    """

    delimiter: str
    quoted: bool
    padded: bool = False
    skip_lines: int = 0
    doubts_line_breaks: bool = True


def _delimiter(lines: list[str], source: str) -> str:
    """Detect the delimiter from sample lines, and raise an error if it is ambiguous.

    CleverCSV takes a third of a second to load, so it is used only if there are several candidates.
    """
    text = "\n".join(lines)[:_SAMPLE_CHARACTERS]
    headed = [x for x in "\t;,|" if any(looks_like_header(line.split(x)) for line in lines[:20])]
    fitting = [x for x in "\t;,|" if 2 * sum(line.count(x) >= 2 for line in lines) >= len(lines)]
    marks = headed[:1] or fitting or [x for x in DELIMITERS.values() if x in text] or ["\t"]
    if len(marks) == 1 or marks[0] == "\t":
        return marks[0]
    from clevercsv import Detector

    found = Detector().detect(text, delimiters=marks)
    # If two delimiters would each give a regular table, a wrong choice would go unnoticed.
    even = [x for x in fitting if len({line.count(x) for line in lines}) == 1]
    if found and found.delimiter and len(even) < 2:
        return str(found.delimiter)
    raise InputError(
        f"the columns of {source} may be parted by {' or '.join(map(repr, marks))}; say which "
        f"with {option('delimiter')}"
    )


def _quotes_are_syntax(with_quotes: list[str], delimiter: str, lines: list[str]) -> bool:
    """Return whether quotes wrap the cells of a file that is separated by tabs or spaces.

    They do only if they are well formed, and the writer quoted either every name or just the names
    that need it. Otherwise they are part of the names.
    """
    cell = rf'(?:"(?:[^"]|"")*+"|[^"{delimiter}]*+)'
    if not all(re.fullmatch(rf"{cell}(?:{delimiter}{cell})*+", line) for line in with_quotes):
        return False
    rows = [x for x in lines if x.count(delimiter) >= 2 and any(map(str.isalnum, x))]
    inner = [text[1:-1] for line in with_quotes for text in re.findall(_QUOTED, line)]
    needs_them = re.compile(rf'[",;{delimiter}]|^$')
    return all(row.count('"') >= 6 for row in rows) or all(map(needs_them.search, inner))


def _is_padded(lines: list[str], delimiter: str) -> bool:
    """Return whether a space follows every delimiter.

    The space may be missing before a quote, since some writers leave it out there.
    """
    rows = "\n".join(re.sub(r'"[^"]*"', '"', x) for x in lines if x.count(delimiter) >= 2)
    mark = re.escape(delimiter)
    return f"{delimiter} " in rows and not re.search(rf'{mark}[^ \n"{mark}]', rows)


def _tidied(text: str, dialect: Dialect) -> str:
    """Rewrite the text to have a one-byte delimiter and no padding, as Arrow requires."""
    mark, replace_all = dialect.delimiter, compute.replace_substring_regex
    if mark == " " or dialect.padded:
        scalar = pa.scalar(text.replace("\t", " ") if mark == " " else text)
        if mark == " ":
            scalar = replace_all(scalar, r"(?m)^ +| +$| *(\r) *", r"\1")
        kept = _QUOTED if dialect.quoted else r"\x00"
        text = replace_all(scalar, f"({kept})|({re.escape(mark)}) +", r"\1\2").as_py()
    return text if mark.isascii() else text.replace(mark, _STAND_IN)


def _well_quoted_length(text: str, mark: str) -> int:
    """Return the length of the leading part of the text in which the quotes are well formed.

    That means that every quote that opens a cell is closed at the end of the cell. Arrow would
    accept other quotes without an error.
    """
    others = rf"[^\r\n{re.escape(mark)}]"
    cell = rf'(?:{_QUOTED}|(?:[^"\r\n{re.escape(mark)}]{others}*)?)'
    cells = rf"^(?:{cell}[\r\n{re.escape(mark)}])*"
    if compute.match_substring_regex(pa.scalar(text), f"{cells}{cell}$").as_py():
        return len(text)
    return len(compute.extract_regex(pa.array([text]), f"(?P<start>{cells})")[0]["start"].as_py())


def _whole_rows(file: TextFile, dialect: Dialect, mark: str) -> Iterator[Block]:
    """Yield the file's text, ready for Arrow, in blocks that hold only whole rows.

    A block that ends inside a quoted cell is joined to the next. Unbalanced quotes raise an error.
    """
    blocks = file.blocks(dialect.skip_lines)
    for block in blocks:
        raw, text = block.text, _tidied(block.text, dialect)
        while (
            dialect.quoted and '"' in text and (end := _well_quoted_length(text, mark)) < len(text)
        ):
            more = next(blocks, None) if len(text) - end < limits.LINE_CHARACTERS else None
            if more is None:
                raise InputError(
                    f"line {block.first_line + line_ends(text[:end])} of {file.name} has "
                    "unbalanced quotes; if they belong to the names, pass "
                    + option("quotes", False)
                )
            raw += more.text
            text = _tidied(raw, dialect)
        yield Block(block.first_line, text)


def _parse(
    text: str, mark: str, quoted: bool, width: int
) -> tuple[list[pa.Array], list[csv.InvalidRow]]:
    """Return the columns of the rows that have `width` cells, and the other rows unparsed."""
    names, others, content = [str(place) for place in range(width)], [], text.encode()

    def set_aside(row: csv.InvalidRow) -> str:
        others.append(row)
        return "skip"

    table = csv.read_csv(
        pa.BufferReader(content),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
        csv.ParseOptions(
            delimiter=mark,
            quote_char=quoted and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return [column.combine_chunks() for column in table.columns], others


def _as_lists(columns: list[pa.Array]) -> pa.ListArray:
    """Convert columns to an array that holds one list of cells per row."""
    rows, width = len(columns[0]), len(columns)
    order = (np.arange(rows)[:, None] + rows * np.arange(width)).ravel()
    starts = np.arange(rows + 1, dtype=np.int32) * width
    return pa.ListArray.from_arrays(starts, pa.concat_arrays(columns).take(order))


def _checked_width(width: int, name: str) -> int:
    if width > limits.COLUMNS:
        raise InputError(
            f"{name} has a row of {width:,} fields, past the limit of {limits.COLUMNS:,}"
        )
    return width


def parsed(block: Block, mark: str, quoted: bool, name: str) -> Iterator[Chunk]:
    """Parse a block of text, and yield its rows in chunks with their line numbers.

    Arrow parses only one number of columns at a time, so rows of other widths are parsed separately
    and then put back in order.
    """
    text = block.text if block.text.endswith(("\n", "\r")) else block.text + "\n"
    last_lines = text[-10_000:].splitlines()[-9:]
    bare = [re.sub(r'"[^"]*"', "", line) if quoted else line for line in last_lines]
    width = _checked_width(1 + statistics.mode(line.count(mark) for line in bare), name)
    columns, others = _parse(text, mark, quoted, width)
    size = len(columns[0]) + len(others)
    if not others and size == block.line_count:
        yield Chunk.even(block.first_line, columns)
        return
    by_width = defaultdict(list)
    for row in others:
        by_width[_checked_width(row.actual_columns, name)].append(row)
    places = [np.delete(np.arange(size), [row.number - 1 for row in others])]
    lists = [_as_lists(columns)]
    for own_width, rows in by_width.items():
        places.append(np.array([row.number - 1 for row in rows]))
        own = "".join(row.text + "\n" for row in rows)
        lists.append(_as_lists(_parse(own, mark, quoted, own_width)[0]))
    merged = pa.concat_arrays(lists).take(np.concatenate(places).argsort(kind="stable"))
    lines = block.first_line + np.arange(size)
    if size < block.line_count:  # some cells span lines
        breaks = compute.count_substring_regex(merged.values, LINE_END).to_numpy()
        lines += np.append(0, breaks.cumsum())[merged.offsets.to_numpy()[:-1]]
    yield from chunks_of_lists(lines, merged)


def _refuse_swallowed_rows(chunk: Chunk, mark: str, name: str) -> None:
    """Raise an error if a quoted cell seems to have run on over the following rows.

    A cell may span lines, unless one of its later lines has enough delimiters to be a row that
    reaches the cell's own column. A stray quote is then the likely cause.
    """
    for place, column in enumerate(chunk.columns):
        row = rf"[\r\n](?:[^\r\n]*{re.escape(mark)}){{{min(max(place, 2), 100)}}}"
        if (first := compute.match_substring_regex(column, row).index(True).as_py()) >= 0:
            raise InputError(
                f"a quote on line {chunk.lines[first]} of {name} runs on over the next rows; if "
                f"quotes belong to the names, pass {option('quotes', False)}, and if a cell "
                f"really spans lines, pass {option('quotes', True)}"
            )


def table_in(file: TextFile, dialect: Dialect, *notes: str) -> Table:
    """Return the table in a text file whose dialect is known. Rows are parsed on demand."""
    mark = given if (given := dialect.delimiter).isascii() else _STAND_IN

    def chunks() -> Iterator[Chunk]:
        for block in _whole_rows(file, dialect, mark):
            found = list(parsed(block, mark, dialect.quoted, file.name))
            spans_lines = sum(map(len, found)) < block.line_count
            for chunk in found:
                if spans_lines and dialect.doubts_line_breaks:
                    _refuse_swallowed_rows(chunk, mark, file.name)
                if mark != given:
                    own = [compute.replace_substring(x, mark, given) for x in chunk.columns]
                    chunk = replace(chunk, columns=own)
                yield chunk

    notes, unused = (*file.notes, *notes), {"worksheet": f"{file.name} is no workbook"}
    return Table(file.name, chunks, None, notes, unused, is_windows_text=bool(file.notes))


def delimited_table(file: TextFile, options: ReadOptions) -> Table:
    """Find the delimiter, and whether quotes are syntax or text, and return the table."""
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
    return table_in(file, Dialect(delimiter, quoted, padded, skip, options.quotes is None), *notes)
