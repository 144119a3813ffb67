"""Read text whose columns are separated by tabs, commas or another character.

Arrow parses every block of text that is regular: one row on each line, all equally wide. Python's
`csv` module, which is slower, parses the other blocks and finds what is wrong with them.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from ..core import limits
from ..core.errors import InputError, option
from .headers import looks_like_header
from .read_options import DELIMITERS, ReadOptions
from .rows import Chunk, Row, Table, chunks_of
from .text_file import TextFile, line_ends

_QUOTED = r'"(?:[^"]|"")*"'
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1_000, 5_000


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
        f"the columns of {source} may be separated by {' or '.join(map(repr, marks))}; say which "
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


def _is_well_quoted(text: str, delimiter: str) -> bool:
    """Return whether every quote that opens a cell is closed at the end of that cell."""
    ends = rf"\r\n\x{{{ord(delimiter):x}}}"
    rows = rf'^(?:(?:{_QUOTED}|[^"{ends}][^{ends}]*)?[{ends}])*$'
    return bool(compute.match_substring_regex(pa.scalar(text), rows).as_py())


def _unpadded(text: str, delimiter: str, quoted: bool) -> str:
    """Return the text without the spaces after each delimiter, except for those inside quotes.

    If the delimiter is a space, tabs count as spaces, and those at the ends of a line go too.
    """
    scalar, replace_all = pa.scalar(text), compute.replace_substring_regex
    if delimiter == " ":
        scalar = replace_all(text.replace("\t", " "), r"(?m)^ +| +$| *(\r) *", r"\1")
    kept = _QUOTED if quoted else r"\x00"
    return str(replace_all(scalar, f"({kept})|({re.escape(delimiter)}) +", r"\1\2").as_py())


def _regular_columns(text: str, delimiter: str, quoted: bool) -> list[pa.Array] | None:
    """Parse a block of text with Arrow, or return None if the block is not regular."""
    rows = text.rstrip("\r\n") if delimiter in text else ""  # stripping many blank lines is slow
    last_line = rows.rpartition("\n" if "\n" in rows else "\r")[2]
    width = 1 + (re.sub(r'"[^"]*"', "", last_line) if quoted else last_line).count(delimiter)
    if width > limits.COLUMNS or not delimiter.isascii():
        return None
    types = {str(place): pa.string() for place in range(width)}
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(text.encode()),
            arrow_csv.ReadOptions(column_names=[*types], use_threads=False, block_size=2**24),
            arrow_csv.ParseOptions(
                delimiter=delimiter, quote_char=quoted and '"', ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(column_types=types, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    spans_lines = '"' in text and len(table) != line_ends(text)
    return None if spans_lines else [column.combine_chunks() for column in table.columns]


def _holds_rows(cells: list[str], delimiter: str) -> bool:
    """Return whether a quoted cell seems to have run on over the following rows.

    It does if one of its later lines has enough delimiters to be a row that reaches the cell's own
    column. A stray quote is then the likely cause.
    """
    return any(
        line.count(delimiter) >= max(place, 2)
        for place, cell in enumerate(cells)
        for line in re.split("[\r\n]", cell)[1:]
    )


def table_in(
    file: TextFile,
    delimiter: str,
    quoted: bool,
    padded: bool = False,
    skip_lines: int = 0,
    doubts_line_breaks: bool = True,
) -> Table:
    """Return the table in a text file whose delimiter is known. Rows are parsed on demand.

    `quoted` says that quotes wrap cells and are not part of them. `padded` says that a space
    follows each delimiter, as in `a, b, c`. With `doubts_line_breaks`, a cell that spans
    lines is refused if it seems to contain further rows.

    This raises the `csv` module's limit on the size of a cell to pacbound's limit on a line.
    """
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    padded = padded or delimiter == " "

    def irregular_rows(first_line: int, texts: Iterable[str]) -> Iterator[Row]:
        """Yield numbered CSV rows, and raise an error for bad quotes or too many fields."""
        reader = csv.reader(
            chain.from_iterable(io.StringIO(text, newline="") for text in texts),
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            strict=True,
        )
        line = first_line
        try:
            for cells in reader:
                if len(cells) > limits.COLUMNS:
                    raise InputError(
                        f"line {line} of {file.name} has {len(cells):,} fields, past the limit of "
                        f"{limits.COLUMNS:,}"
                    )
                following = first_line + reader.line_num
                if following > line + 1 and doubts_line_breaks and _holds_rows(cells, delimiter):
                    raise InputError(
                        f"a quote on line {line} of {file.name} runs on over the next rows; if "
                        f"quotes belong to the names, pass {option('quotes', False)}, and if a "
                        f"cell really spans lines, pass {option('quotes', True)}"
                    )
                yield line, cells
                line = following
        except csv.Error:
            raise InputError(
                f"line {line} of {file.name} has unbalanced quotes; if they belong to the names, "
                f"pass {option('quotes', False)}"
            ) from None

    def chunks() -> Iterator[Chunk]:
        """Yield the file's rows in chunks, using the CSV parser for irregular blocks."""
        blocks = file.blocks(skip_lines, newline="")
        for line, raw in blocks:
            text = _unpadded(raw, delimiter, quoted) if padded else raw
            if quoted and '"' in text and not _is_well_quoted(text, delimiter):
                # A cell may go on in the next block, so the rest of the file is parsed as one.
                rest = chain([raw], (more for _, more in blocks))
                texts = [_unpadded("".join(rest), delimiter, quoted)] if padded else rest
                yield from chunks_of(irregular_rows(line, texts))
            elif columns := _regular_columns(text, delimiter, quoted):
                yield Chunk.even(line, columns)
            else:
                yield from chunks_of(irregular_rows(line, [text]))

    unused = {"worksheet": f"{file.name} is not a workbook"}
    return Table(file.name, chunks, None, file.notes, unused, is_windows_text=bool(file.notes))


def delimited_table(file: TextFile, options: ReadOptions) -> Table:
    """Find the delimiter, and whether quotes are syntax or text, and return the table."""
    skip, delimiter = options.skip_lines, options.delimiter
    sample = list(islice(file.lines(r"[^ \t;,|]", skip), _SAMPLE_LINES))
    if announced := re.fullmatch(r'(?i)"?sep=(.)"?', "".join(sample[:1])):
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
    table = table_in(file, delimiter, quoted, padded, skip, options.quotes is None)
    return replace(table, notes=(*table.notes, *notes))
