"""Detect the format of a single file of triples, and read it."""

import re
from collections.abc import Callable

from ..core.errors import InputError
from ..core.graph import Graph, with_files
from .delimited import delimited_table
from .json_lines import json_table
from .parquet import parquet_table
from .rdf import rdf_table
from .read_options import ReadOptions
from .rows import Table
from .stored import Stored
from .table import graph_of
from .text_file import TextFile, open_text
from .workbooks import workbook_table

# Each reader returns None for a file that is not in its format. A file that none of them takes is
# read as delimited text.
BINARY_FORMATS: tuple[Callable[[Stored, ReadOptions], Table | None], ...] = (
    parquet_table,
    workbook_table,
)
TEXT_FORMATS: tuple[Callable[[TextFile, ReadOptions], Table | None], ...] = (rdf_table, json_table)
_UNREAD_FORMATS = {
    rb"\x28\xb5\x2f\xfd": "packed with zstd; unpack it, or pack it with gzip",
    rb"(---\s+)?\{[a-z_]+: ": "YAML, as a trace of LibKGE is; write it as a table with a header",
    rb"ARROW1\0": "a Feather file; save the table as Parquet or CSV",
    rb"\x80[\x04\x05]\x95": "a pickle, which could run code; save the table as Parquet or CSV",
    rb"(?i)\s*<(table[ >]|html|!doctype html)": "HTML; save the table as CSV",
    rb"(?s).{257}ustar": "a tar archive; unpack it, and name its folder",
}


def file_table(stored: Stored, options: ReadOptions) -> Table:
    """Detect a file's format, and return its content as a table of text."""
    opening = stored.start(262)
    for mark, what in _UNREAD_FORMATS.items():
        if re.match(mark, opening):
            raise InputError(f"{stored.name} is {what}")
    for open_binary in BINARY_FORMATS:
        if table := open_binary(stored, options):
            return table
    file = open_text(stored, options.encoding)
    for open_as in TEXT_FORMATS:
        if table := open_as(file, options):
            return table
    return delimited_table(file, options)


def read_file(stored: Stored, options: ReadOptions) -> Graph:
    """Read one file as a graph, and list the file in the graph's source."""
    return with_files(graph_of(file_table(stored, options), options), stored.path)
