"""Text whose columns are parted by tabs, commas or another character.

Polars parses each block of lines that are all alike. It counts no lines, cannot tell a short row
from an empty cell, and stumbles on a name such as 12". So the other blocks are split, by the csv
module if they have quotes.
"""

import csv
import io
from collections.abc import Iterator
from itertools import islice

import polars as pl

from .._base import limits
from .._base.errors import InputError
from .._base.spelling import option
from .dialect import Dialect, detect_dialect
from .options import ReadOptions
from .rows import LINE, Chunk, Row, Table, chunks_of, from_line
from .text_file import TEXT, Block, TextFile


def _lines_are_alike(block: Block, mark: str, is_quoted: bool) -> bool:
    """In their number of cells. Where the sum fits, Polars refuses any line with too many."""
    first = block.plain.partition("\n")[0]
    if not is_quoted:
        return 0 < first.count(mark) * block.line_count == block.plain.count(mark)
    marks, mark = "".join(first.split('"')[::2]).count(mark), pl.escape_regex(mark)
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
    line = f"{cell}(?:{mark}{cell}){{{marks}}}"
    return (
        0 < marks < 100 and pl.Series([block.plain]).str.contains(rf"^(?:{line}\n)*{line}$").all()
    )


def _even_chunk(block: Block, dialect: Dialect, is_quoted: bool) -> Chunk | None:
    mark, quote = dialect.delimiter, '"' if is_quoted else None
    if mark == " " or dialect.padded or not mark.isascii():
        return None
    if not _lines_are_alike(block, mark, is_quoted):
        return None
    try:
        frame = pl.read_csv(
            block.plain.encode(),
            has_header=False,
            separator=mark,
            quote_char=quote,
            infer_schema=False,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    return frame.fill_null("").with_row_index("line", block.first_line)


def _split_chunk(block: Block, dialect: Dialect) -> Chunk:
    text, mark = TEXT, dialect.delimiter
    if mark == " ":
        text = TEXT.str.strip_chars(" \t").str.replace_all(r"[ \t]+", " ")
    elif dialect.padded:
        text = TEXT.str.replace_all(f"{pl.escape_regex(mark)} +", mark.replace("$", "$$"))
    return block.filled_lines().select(LINE, cells=text.str.split(mark))


def _quoted_rows(
    block: Block, later: Iterator[Block], dialect: Dialect, name: str
) -> Iterator[Row]:
    """Those of this block, and of any later ones into which a quote runs on."""
    mark, taken = dialect.delimiter, [block]
    start = line = max(block.first_line, dialect.skip_lines + 1)

    def lines() -> Iterator[str]:
        yield from islice(io.StringIO(block.raw, newline=""), start - block.first_line, None)
        for another in later:
            taken[0] = another
            yield from io.StringIO(another.raw, newline="")

    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    skips = dialect.padded or mark == " "
    reader = csv.reader(lines(), delimiter=mark, strict=True, skipinitialspace=skips)
    remedy = f"if quotes belong to the names, pass {option('quotes', False)}"
    while line < taken[0].first_line + taken[0].line_count:
        try:
            cells = next(reader, [])
        except csv.Error as error:
            raise InputError(
                f"line {line} of {name} has unbalanced quotes ({error}); {remedy}"
            ) from None
        is_doubtful = start + reader.line_num > line + 1 and dialect.doubts_line_breaks
        if is_doubtful and any(len(x.splitlines()) > 1 and x.count(mark) >= 2 for x in cells):
            raise InputError(
                f"a quote on line {line} of {name} runs on over the next rows; {remedy}, and if a "
                f"cell really spans lines, pass {option('quotes', True)}"
            )
        if cells:
            yield line, cells
        line = max(start + reader.line_num, line + 1)


def table_in(file: TextFile, dialect: Dialect) -> Table:
    def chunks() -> Iterator[Chunk]:
        for block in (blocks := file.blocks()):
            is_quoted = dialect.quoted and '"' in block.plain
            if (even := _even_chunk(block, dialect, is_quoted)) is not None:
                yield from_line(even, dialect.skip_lines + 1)
            elif is_quoted:
                yield from chunks_of(_quoted_rows(block, blocks, dialect, file.name))
            else:
                yield from_line(_split_chunk(block, dialect), dialect.skip_lines + 1)

    notes, unused = (*file.notes, *dialect.notes), {"worksheet": f"{file.name} is no workbook"}
    may_span_lines = dialect.quoted and file.has_quotes
    return Table(file.name, chunks, None, notes, unused, gaps_are_empty_lines=not may_span_lines)


def delimited_table(file: TextFile, options: ReadOptions) -> Table:
    return table_in(file, detect_dialect(file, options))
