"""Text whose columns are parted by tabs, commas or another character.

Polars parses a file without quotes. It would stumble on a name such as 12", and count no lines, so
the csv module parses the others.
"""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from .._base import limits
from .._base.errors import InputError
from .._base.spelling import option
from .dialect import Dialect, detect_dialect
from .options import ReadOptions
from .rows import LINE, Chunk, Row, Table, chunks_of, from_line
from .text_file import TEXT, Block, TextFile


def _even_chunk(block: Block, mark: str) -> Chunk | None:
    """None unless all its lines have as many cells. Polars refuses only those with too many."""
    width = block.plain.partition("\n")[0].count(mark) + 1
    if width < 2 or block.plain.count(mark) != (width - 1) * block.line_count or not mark.isascii():
        return None
    try:
        frame = pl.read_csv(
            block.plain.encode(),
            has_header=False,
            separator=mark,
            quote_char=None,
            infer_schema=False,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    return frame.fill_null("").with_row_index("line", block.first_line)


def _plain_chunks(file: TextFile, dialect: Dialect) -> Iterator[Chunk]:
    text, mark = TEXT, dialect.delimiter
    if mark == " ":
        text = TEXT.str.strip_chars(" \t").str.replace_all(r"[ \t]+", " ")
    elif dialect.padded:
        text = TEXT.str.replace_all(f"{pl.escape_regex(mark)} +", mark.replace("$", "$$"))
    for block in file.blocks():
        chunk = _even_chunk(block, mark) if text is TEXT else None
        if chunk is None:
            chunk = block.filled_lines().select(LINE, cells=text.str.split(mark))
        yield from_line(chunk, dialect.skip_lines + 1)


def _quoted_rows(file: TextFile, dialect: Dialect) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    mark, line = dialect.delimiter, dialect.skip_lines + 1
    every_line = chain.from_iterable(io.StringIO(block.raw, newline="") for block in file.blocks())
    lines, skips = islice(every_line, dialect.skip_lines, None), dialect.padded or mark == " "
    reader = csv.reader(lines, delimiter=mark, strict=True, skipinitialspace=skips)
    remedy = f"if quotes belong to the names, pass {option('quotes', False)}"
    try:
        for cells in reader:
            following = dialect.skip_lines + reader.line_num + 1
            is_doubtful = following > line + 1 and dialect.doubts_line_breaks
            if is_doubtful and any(len(x.splitlines()) > 1 and x.count(mark) >= 2 for x in cells):
                raise InputError(
                    f"a quote on line {line} of {file.name} runs on over the next rows; {remedy}, "
                    f"and if a cell really spans lines, pass {option('quotes', True)}"
                )
            if cells:
                yield line, cells
            line = following
    except csv.Error as error:
        raise InputError(
            f"line {line} of {file.name} has unbalanced quotes ({error}); {remedy}"
        ) from None


def table_in(file: TextFile, dialect: Dialect) -> Table:
    is_quoted = dialect.quoted and file.has_quotes

    def chunks() -> Iterator[Chunk]:
        return chunks_of(_quoted_rows(file, dialect)) if is_quoted else _plain_chunks(file, dialect)

    notes, unused = (*file.notes, *dialect.notes), {"worksheet": f"{file.name} is no workbook"}
    return Table(file.name, chunks, None, notes, unused, gaps_are_empty_lines=not is_quoted)


def delimited_table(file: TextFile, options: ReadOptions) -> Table:
    return table_in(file, detect_dialect(file, options))
