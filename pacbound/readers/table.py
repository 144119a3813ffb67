"""Convert a table of text to a graph."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from ..core.errors import InputError, option
from ..core.graph import FALSE, TRUE, UNSURE, Graph, Source
from ..core.merging import renamed, without_repeats
from ..core.migrate import check_version
from ..core.spreadsheet import unguard
from .cells import LabelColumn, ScoreColumn, distinct_cells
from .columns import columns_of
from .headers import TRAINING_COLUMN, Columns
from .names import Numbering, name_notes, refuse_misread_names
from .odd_rows import refuse_later_header, refuse_marked_up_rows
from .read_options import NAME_ROLES, ROLES, ReadOptions, roles_in_turn
from .regular import regular_rows
from .rows import Table, as_mask


def _check_unread(role: str, text: str, place: str) -> None:
    """Check a cell in a column that must stay empty, or that holds a sheet's format version."""
    if text.strip() and role == "empty":
        raise InputError(f"{place} fills a column that is empty above it; pass {option('columns')}")
    if text.strip():
        check_version(text, "sheet", place)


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


def rows_of(table: Table, columns: Columns, options: ReadOptions) -> Graph:
    """Return a graph with one triple for each row of data, including repeated rows."""
    source, roles, trims = table.name, columns.roles, options.trim or columns.is_markdown
    labels, scores = LabelColumn(source, options, "negated" in roles), ScoreColumn(source, options)
    readers: dict[str, Any] = {"label": labels, "negated": labels, "score": scores}
    readers[TRAINING_COLUMN] = LabelColumn(source, ReadOptions())
    entities, relations = Numbering(), Numbering()
    parts: defaultdict[str, list[Any]] = defaultdict(list)
    notes = [*table.notes, *columns.notes]
    for rows in regular_rows(table, columns, notes):
        parts["line"].append(rows.lines)
        for role, numbering in zip(NAME_ROLES, (entities, relations, entities), strict=True):
            names = rows.column(roles.index(role))
            if f"{role}_type" in roles:
                kinds = rows.column(roles.index(f"{role}_type"))
                names = compute.binary_join_element_wise(kinds, names, ":")
            numbering.add(compute.utf8_trim_whitespace(names) if trims else names)
        for place, role in enumerate(roles):
            if role in readers:
                parts[role].append(readers[role].read(rows.column(place), rows.lines))
            elif role == "split":
                says_train = compute.match_substring_regex(rows.column(place), r"(?i)^\s*train")
                parts[role].append(as_mask(says_train))
            elif role in ("empty", "version"):
                for text, line in distinct_cells(rows.column(place), rows.lines)[0]:
                    _check_unread(role, text, f"line {line} of {source}")
    scores.finish()
    if not parts:
        raise InputError(f"{source} holds no triples")
    graph = _triples(entities, relations, table, is_certain=bool(roles_in_turn(options)))
    whole = {role: np.concatenate(pieces) for role, pieces in parts.items()}
    if (denied := whole.get("negated")) is not None:
        whole["label"] = np.select([denied == TRUE, denied == UNSURE], [FALSE, UNSURE], TRUE)
    marks = [whole[role] == TRUE for role in (TRAINING_COLUMN, "split") if role in whole]
    is_guessed = not (options.columns or columns.header)
    in_turn = [role if role in ROLES else "skip" for role in roles]
    if is_guessed and labels.spellings in ({"0"}, {"-1"}):
        skipping = ",".join(role if role in NAME_ROLES else "skip" for role in roles)
        raise InputError(
            f"{source} has no header, and its last column is the same number in every row. If "
            f"that makes every triple false, pass {option('columns', ','.join(in_turn))}; if it "
            f"is something else, {option('columns', skipping)}"
        )
    graph = replace(
        graph,
        labels=whole.get("label", graph.labels).astype(np.int8),
        scores=whole.get("score"),
        notes=(*notes, *graph.notes),
        source=Source(
            unused=table.unused,
            has_header=bool(columns.header),
            # A "negated" column does not count: it is part of the statement, and does not show that
            # anyone checked the triple.
            has_labels="label" in roles,
            labels_are_doubtful=is_guessed and labels.spellings == {"1"},
            question=columns.question,
            lines=whole["line"] if table.counts_lines else None,
            seen_by_model=np.any(marks, axis=0) if marks else None,
        ),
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
    if "version" in columns.roles:
        tidy = (lambda name: unguard(name).strip()) if options.trim else unguard
        graph = renamed(graph, tidy, tidy)
    return graph


def graph_of(table: Table, options: ReadOptions) -> Graph:
    """Detect the table's columns, and return its distinct triples as a graph."""
    graph = rows_of(table, columns_of(table, options), options)
    return without_repeats(graph, options.drop_contradictions, options.merge_scores)
