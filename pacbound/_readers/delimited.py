"""Text whose columns are parted by tabs, commas or another character."""

from dataclasses import replace

from .._graphs.graph import Graph
from .columns import detect_columns
from .dialect import detect_dialect, first_filled, rows_of
from .options import ReadOptions
from .table import graph_from_rows
from .text_file import TextFile


def read_delimited(file: TextFile, options: ReadOptions) -> Graph:
    dialect = detect_dialect(file, options)
    columns = detect_columns(first_filled(rows_of(file, dialect), file.path), options, file.path)
    graph = graph_from_rows(rows_of(file, dialect), columns, options, str(file.path))
    return replace(graph, notes=(*file.notes, *dialect.notes, *graph.notes))
