"""Convert a table of text to a graph."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyarrow import compute

from ..core.errors import InputError, option
from ..core.graph import FALSE, TRUE, UNSURE, Graph, Ids, with_source
from ..core.merging import renamed, without_repeats
from ..core.migrate import check_version
from ..core.spreadsheet import unguard
from .cells import distinct_cells, read_labels, read_numbers, spellings_in
from .columns import columns_of
from .headers import TRAINING_COLUMN, Columns
from .names import checked_names, numbered
from .odd_rows import refuse_later_header, refuse_marked_up_rows
from .read_options import NAME_ROLES, ROLES, ReadOptions, roles_in_turn
from .regular import Body, regular_rows
from .rows import Table, as_mask, is_blank
from .unread_columns import with_unread_columns


def _triples(body: Body, columns: Columns, options: ReadOptions) -> Graph:
    """Number the names and check them, and return a graph in which every triple is true."""
    cells = dict(zip(columns.roles, body.cells, strict=True))
    for role in NAME_ROLES:
        if kinds := cells.get(f"{role}_type"):
            cells[role] = compute.binary_join_element_wise(kinds, cells[role], ":")
        if options.trim or columns.is_markdown:
            cells[role] = compute.utf8_trim_whitespace(cells[role])
    entities, (heads, tails) = numbered([cells["head"], cells["tail"]])
    relations, (middles,) = numbered([cells["relation"]])
    notes = checked_names(entities, relations, body.table, bool(roles_in_turn(options)))
    # Arrow keeps freed memory for reuse, and Python cannot use it until it is released.
    pa.default_memory_pool().release_unused()
    return Graph(
        body.table.name,
        entities.to_numpy(zero_copy_only=False).tolist(),
        relations.to_numpy(zero_copy_only=False).tolist(),
        np.stack([heads, middles, tails], axis=1, dtype=np.int64),
        np.full(len(heads), TRUE, np.int8),
        (*body.table.notes, *columns.notes, *body.notes, *notes),
    )


def _with_cells(
    graph: Graph, cells: dict[str, pa.Array], lines: Ids, options: ReadOptions
) -> Graph:
    """Return the graph with the labels, scores and training marks in these columns, by role."""
    source, given, marks = graph.name, options.labels or {}, []
    if "label" in cells:
        graph = replace(graph, labels=read_labels(cells["label"], lines, source, given))
    if "negated" in cells:
        denied = read_labels(cells["negated"], lines, source, {"not": "true", **given})
        labels = np.select([denied == TRUE, denied == UNSURE], [FALSE, UNSURE], TRUE)
        graph = replace(graph, labels=labels.astype(np.int8))
    if "score" in cells:
        graph = replace(graph, scores=read_numbers(cells["score"], lines, source, options))
    if TRAINING_COLUMN in cells:
        marks.append(read_labels(cells[TRAINING_COLUMN], lines, source, {}) == TRUE)
    if "split" in cells:
        marks.append(as_mask(compute.match_substring_regex(cells["split"], r"(?i)^\s*train")))
    if "version" in cells:
        for text, line in distinct_cells(cells["version"], lines)[0]:
            if text.strip():
                check_version(text, "sheet", f"line {line} of {source}")
        tidy = (lambda name: unguard(name).strip()) if options.trim else unguard
        graph = renamed(graph, tidy, tidy)
    return with_source(graph, seen_by_model=np.any(marks, axis=0) if marks else None)


def rows_of(body: Body, columns: Columns, options: ReadOptions) -> Graph:
    """Return a graph with one triple for each row, including repeated rows."""
    table, source, roles = body.table, body.table.name, columns.roles
    for role, column in zip(roles, body.cells, strict=True):
        if role == "empty" and len(filled := body.lines[~is_blank(column)]):
            raise InputError(
                f"line {filled[0]} of {source} fills a column that is empty above it; pass "
                + option("columns")
            )
    cells = dict(zip(roles, body.cells, strict=True))
    is_guessed = "label" in roles and not (options.columns or columns.header)
    guessed_labels = spellings_in(cells["label"]) if is_guessed else set()
    in_turn = [role if role in ROLES else "skip" for role in roles]
    if guessed_labels in ({"0"}, {"-1"}):
        skipping = ",".join(role if role in NAME_ROLES else "skip" for role in roles)
        raise InputError(
            f"{source} has no header, and its last column is the same number in every row. If "
            f"that makes every triple false, pass {option('columns', ','.join(in_turn))}; if it "
            f"is something else, {option('columns', skipping)}"
        )
    graph = with_source(
        _triples(body, columns, options),
        unused=table.unused,
        has_header=bool(columns.header),
        # A "negated" column does not count: it is part of the statement, and does not show that
        # anyone checked the triple.
        has_labels="label" in roles,
        labels_are_doubtful=guessed_labels == {"1"},
        question=columns.question,
        lines=body.lines if table.counts_lines else None,
    )
    if columns.promised_rows not in (None, len(graph)):
        raise InputError(
            f"line {columns.first_line - 1} of {table.name} promises {columns.promised_rows:,} "
            f"triples but {len(graph):,} follow, so the file may be cut short; if it is whole, "
            f"pass {option('skip_lines', columns.first_line - 1)} and "
            f"{option('columns', ','.join(in_turn))}"
        )
    refuse_later_header(graph, options)
    if not options.columns:
        refuse_marked_up_rows(graph, in_turn)
    return _with_cells(graph, cells, body.lines, options)


def checked_rows(table: Table, columns: Columns) -> tuple[Body, Columns]:
    """Return the rows that are triples, and the roles after checking the columns that had none."""
    body = regular_rows(table, columns)
    checked = with_unread_columns(body, columns)
    if checked.roles.index("head") != columns.roles.index("head"):
        body = regular_rows(table, checked)  # other rows may have a gap in the new columns
    return body, checked


def graph_of(table: Table, options: ReadOptions) -> Graph:
    """Detect the table's columns, and return its distinct triples as a graph."""
    graph = rows_of(*checked_rows(table, columns_of(table, options)), options)
    pa.default_memory_pool().release_unused()
    return without_repeats(graph, options.drop_contradictions, options.merge_scores)
