"""Convert a table of text to a graph: number its names, and read its labels and scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from ..core.errors import InputError, option, shown
from ..core.graph import FALSE, TRUE, UNSURE, Graph, Ids, with_source
from ..core.merging import renamed, without_repeats
from ..core.migrate import check_version
from ..core.spreadsheet import unguard
from .cells import distinct_cells, read_labels, read_numbers, spellings_in
from .columns import columns_of
from .headers import TRAINING_COLUMN, Columns
from .odd_rows import refuse_later_header, refuse_marked_up_rows
from .read_options import NAME_ROLES, ROLES, ReadOptions, roles_in_turn
from .regular import Body, regular_rows
from .rows import Table, as_mask, is_blank
from .unread_columns import with_unread_columns

_NESTED = r"""^(\{ ?["'][^"']*["'] ?:.*\}|\[(["'{[].*|…)\])$"""
# What non-ASCII letters look like when UTF-8 is wrongly decoded as Windows-1252.
_GARBLED = r"[Â-ÅÎ-ÑØÙâ-é][\x{a1}-\x{bf}€‚ƒ„…†‡ˆ‰Š‹Œ˜™›œŸ]"


def _numbered(columns: Sequence[pa.ChunkedArray]) -> tuple[pa.Array, NDArray[np.int32]]:
    """Return the sorted distinct names in the columns, and for each column a row of their ids.

    Sorting makes the ids independent of the order of the table's rows.
    """
    # Arrow keeps freed memory for reuse, and nothing else can use it until it is released.
    pa.default_memory_pool().release_unused()
    cells = pa.chunked_array([piece for column in columns for piece in column.chunks])
    # Arrow's string type takes less memory than large_string, but holds 2 GiB at most.
    encoded = cells.cast("large_string" if cells.nbytes > 2**30 else "string").dictionary_encode()
    names = encoded.chunks[-1].dictionary
    order = compute.sort_indices(names).to_numpy()
    ids = np.empty(len(order), np.int32)
    ids[order] = np.arange(len(order))
    pieces = [ids[piece.indices.to_numpy()] for piece in encoded.chunks]
    return names.take(order), np.concatenate(pieces).reshape(len(columns), -1)


def _first_lookalikes(names: pa.Array) -> tuple[str, str] | None:
    """Return two names that differ only in case, outer spaces or Unicode form, or None."""
    is_ascii = compute.all(compute.string_is_ascii(names)).as_py()
    normal = names if is_ascii else compute.utf8_normalize(names, "NFKC")
    likenesses = compute.utf8_trim_whitespace(compute.utf8_lower(normal))
    if likenesses.equals(names):
        return None
    counts = likenesses.value_counts()
    for shared in counts.field("values").filter(compute.greater(counts.field("counts"), 1)):
        twins = names.filter(compute.equal(likenesses, shared))
        return twins[0].as_py(), twins[1].as_py()
    return None


def _checked_names(
    entities: pa.Array, relations: pa.Array, table: Table, is_certain: bool
) -> list[str]:
    """Return notes on names that have spaces around them or that look almost the same.

    Raise an error if a name is a list or an object, or was garbled by a guessed encoding.
    `is_certain` says that the user gave every column's role. Text that merely looks like a list or
    an object is then accepted as a name.
    """
    names, notes = pa.chunked_array([entities, relations.cast(entities.type)]), []

    def first_match(pattern: str) -> str | None:
        found = names.filter(compute.match_substring_regex(names, pattern))
        return shown(found[0].as_py()) if len(found) else None

    if name := first_match(r"^\[…\]$" if is_certain else _NESTED):
        remedy = (
            f". If that text is a name, give every column's role in turn with {option('columns')}"
        )
        raise InputError(
            f"{table.name} has a list or an object in place of a name, such as {name}; give each "
            f"triple plain names{'' if '[…]' in name else remedy}"
        )
    if table.is_windows_text and (name := first_match(_GARBLED)):
        raise InputError(
            f"{table.name} seems to mix UTF-8 with another encoding, which garbles names such as "
            f"{name}; save it all in one, or give the file's {option('encoding')}"
        )
    if len(spaced := names.filter(compute.not_equal(names, compute.utf8_trim_whitespace(names)))):
        notes.append(
            f"Names in {table.name} that begin or end with a space: {len(spaced):,}, such as "
            f"{shown(spaced[0].as_py())}. They were kept as they are; --trim strips the spaces."
        )
    if pair := _first_lookalikes(relations) or _first_lookalikes(entities):
        notes.append(
            f"Some names in {table.name} differ only in case, spacing or Unicode form, such as "
            f"{pair[0][:80]!a} and {pair[1][:80]!a}. They count as different names."
        )
    return notes


def _names(body: Body, role: str, columns: Columns, options: ReadOptions) -> pa.ChunkedArray:
    """Take the heads, relations or tails out of the body, with any types in front of them."""
    names = body.pop(columns.roles.index(role))
    if f"{role}_type" in columns.roles:
        kinds = body.cells[columns.roles.index(f"{role}_type")]
        names = compute.binary_join_element_wise(kinds, names, ":")
    return compute.utf8_trim_whitespace(names) if options.trim or columns.is_markdown else names


def _triples(body: Body, columns: Columns, options: ReadOptions) -> Graph:
    """Number the names and check them, and return a graph in which every triple is true."""
    relations, (middles,) = _numbered([_names(body, "relation", columns, options)])
    entities, (heads, tails) = _numbered(
        [_names(body, x, columns, options) for x in ("head", "tail")]
    )
    notes = _checked_names(entities, relations, body.table, bool(roles_in_turn(options)))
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
    graph: Graph, cells: dict[str, pa.ChunkedArray], lines: Ids, options: ReadOptions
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
    """Return a graph with one triple for each row, including repeated rows.

    The columns of names are taken out of `body`, since they fill most of the memory. Raise an error
    for a cell or a row that cannot be what its place says.
    """
    table, source, roles = body.table, body.table.name, columns.roles
    for place, role in enumerate(roles):
        if role == "empty" and len(filled := body.lines[~is_blank(body.cells[place])]):
            raise InputError(
                f"line {filled[0]} of {source} fills a column that is empty above it; pass "
                + option("columns")
            )
    graph = _triples(body, columns, options)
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
        graph,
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
    return without_repeats(graph, options.drop_contradictions, options.merge_scores)
