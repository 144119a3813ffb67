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
from .names import Numbering, name_notes, refuse_misread_names
from .odd_rows import refuse_later_header, refuse_marked_up_rows
from .read_options import NAME_ROLES, ROLES, ReadOptions, roles_in_turn
from .regular import regular_rows
from .rows import Table, as_mask

_CELL_ROLES = ("label", "negated", "score", "split", "version", TRAINING_COLUMN)


def _triples(entities: Numbering, relations: Numbering, table: Table, is_certain: bool) -> Graph:
    """Build a graph from the numbered names, check the names, and label every triple true.

    The pieces in `entities` alternate: the heads of one chunk, and then its tails.
    """
    (entity_names, ends), (relation_names, middles) = entities.finish(), relations.finish()
    triples = np.empty((sum(map(len, middles)), 3), np.int64)
    for place, pieces in enumerate((ends[0::2], middles, ends[1::2])):
        np.concatenate(pieces, out=triples[:, place])
    del ends, middles, pieces
    every = pa.chunked_array([entity_names, relation_names.cast(entity_names.type)])
    refuse_misread_names(every, table, is_certain)
    notes = name_notes(entity_names, relation_names, table.name)
    # Arrow keeps freed memory for reuse, and Python cannot use it until it is released.
    pa.default_memory_pool().release_unused()
    names = (x.to_numpy(zero_copy_only=False).tolist() for x in (entity_names, relation_names))
    labels = np.full(len(triples), TRUE, np.int8)
    return Graph(table.name, next(names), next(names), triples, labels, (*notes,))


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


def rows_of(table: Table, columns: Columns, options: ReadOptions) -> Graph:
    """Return a graph with one triple for each row of data, including repeated rows."""
    source, roles, trims = table.name, columns.roles, options.trim or columns.is_markdown
    entities, relations = Numbering(), Numbering()
    pieces: dict[str, list[pa.Array]] = {role: [] for role in roles if role in _CELL_ROLES}
    notes, numbers = [*table.notes, *columns.notes], []
    for rows in regular_rows(table, columns, notes):
        numbers.append(rows.lines)
        for role, numbering in zip(NAME_ROLES, (entities, relations, entities), strict=True):
            names = rows.column(roles.index(role))
            if f"{role}_type" in roles:
                kinds = rows.column(roles.index(f"{role}_type"))
                names = compute.binary_join_element_wise(kinds, names, ":")
            numbering.add(compute.utf8_trim_whitespace(names) if trims else names)
        for place, role in enumerate(roles):
            if role in pieces:
                pieces[role].append(rows.column(place).cast(pa.large_string()))
            elif role == "empty" and len(filled := rows.lines[rows.is_filled([place])]):
                raise InputError(
                    f"line {filled[0]} of {source} fills a column that is empty above it; pass "
                    + option("columns")
                )
    if not numbers:
        raise InputError(f"{source} holds no triples")
    graph = _triples(entities, relations, table, is_certain=bool(roles_in_turn(options)))
    lines, cells = np.concatenate(numbers), {x: pa.concat_arrays(pieces[x]) for x in pieces}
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
        replace(graph, notes=(*notes, *graph.notes)),
        unused=table.unused,
        has_header=bool(columns.header),
        # A "negated" column does not count: it is part of the statement, and does not show that
        # anyone checked the triple.
        has_labels="label" in roles,
        labels_are_doubtful=guessed_labels == {"1"},
        question=columns.question,
        lines=lines if table.counts_lines else None,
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
    return _with_cells(graph, cells, lines, options)


def graph_of(table: Table, options: ReadOptions) -> Graph:
    """Detect the table's columns, and return its distinct triples as a graph."""
    graph = rows_of(table, columns_of(table, options), options)
    return without_repeats(graph, options.drop_contradictions, options.merge_scores)
