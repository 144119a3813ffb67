"""From a table of text to a graph."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._base.documents import check_version
from .._base.errors import InputError
from .._base.sheets import SHEET_VERSION, unguard
from .._base.spelling import option
from .._graphs.graph import FALSE, TRUE, UNSURE, Graph, Source, noted
from .._graphs.merging import renamed, without_repeats
from .cells import SPELLINGS, LabelColumn, ScoreColumn
from .columns import Columns, columns_of, is_comment
from .headers import TRAINING_COLUMN
from .name_notes import name_notes
from .options import NAME_ROLES, ReadOptions
from .rows import CELLS, IS_EMPTY, Chunk, Table, as_lists, cell, from_line, is_blank


def _has_wrong_width(columns: Columns) -> pl.Expr:
    """Editors add delimiters after the last filled cell, and strip them."""
    roles, width = columns.roles, CELLS.list.len()

    def needed(may_be_lost: set[str]) -> int:
        return 1 + max(place for place, role in enumerate(roles) if role not in may_be_lost)

    is_short = width < needed({"empty"})
    if columns.header:  # but a row that ends in a label has lost another cell
        ends_in_label = CELLS.list.last().str.strip_chars().str.to_lowercase().is_in([*SPELLINGS])
        is_short &= (width < needed({"label", "negated", "skip"})) | ends_in_label
    return is_short | ~is_blank(CELLS.list.slice(len(roles)).list.join(""))


def _faulty_row(line: int, cells: list[str], columns: Columns, source: str) -> InputError:
    roles, fault = columns.roles, f"{len(cells)} fields where {len(columns.roles)} are expected"
    if len(cells) >= len(roles) and not "".join(cells[len(roles) :]).strip():
        fault = "no " + min(NAME_ROLES, key=lambda role: len(cells[roles.index(role)].strip()))
    remedy = f"mend it, or check {option('delimiter')} and {option('columns')}"
    if line == columns.first_line and not columns.header:
        remedy = f"if it is a title, pass {option('skip_lines', line)}; otherwise {remedy}"
    return InputError(f"line {line} of {source} has {fault}; {remedy}")


def _is_no_triple(rows: Chunk, columns: Columns) -> pl.Expr:
    names = {place: cell(rows, place) for place in map(columns.roles.index, NAME_ROLES)}
    marks = [is_blank(name) for name in names.values()]
    if header := columns.header:
        marks.append(pl.all_horizontal(x == "".join(header[i : i + 1]) for i, x in names.items()))
    if "cells" in rows.columns:
        marks.append(_has_wrong_width(columns))
    return pl.any_horizontal(marks)


def regular_rows(table: Table, columns: Columns, skipped: Counter[str]) -> Iterator[Chunk]:
    """The chunks, without the rows that are no triples. Those are counted, or refused."""
    header, expected_line = columns.header or [], columns.first_line
    for chunk in table.chunks():
        rows = from_line(chunk, columns.first_line)
        if len(rows) and table.gaps_are_empty_lines:
            skipped["Empty rows"] += rows["line"][-1] + 1 - expected_line - len(rows)
            expected_line = rows["line"][-1] + 1
        if rows.width != 1 + len(columns.roles):
            rows = as_lists(rows)
        marks = rows.select(_is_no_triple(rows, columns)).to_series()
        if marks.any():
            odd, rows = as_lists(rows.filter(marks)).filter(~IS_EMPTY), rows.filter(~marks)
            skipped["Empty rows"] += int(marks.sum()) - len(odd)
            for line, cells in odd.iter_rows():
                is_header = bool(header) and cells[: len(header)] == header
                if not is_header and not is_comment(cells):
                    raise _faulty_row(line, cells, columns, table.name)
                skipped["Repeated headers" if is_header else "Comment lines"] += 1
        if len(rows):
            yield rows


def _check_unread(role: str, cells: pl.Series, lines: pl.Series, source: str) -> None:
    firsts = cells.is_first_distinct() & (cells.str.strip_chars() != "")
    for text, line in zip(cells.filter(firsts), lines.filter(firsts), strict=True):
        if role == "empty":
            raise InputError(
                f"line {line} of {source} fills a column that is empty above it; pass "
                f"{option('columns')}"
            )
        check_version(text, SHEET_VERSION, f"line {line} of {source}")


def _numbered(column: pl.Series) -> tuple[list[str], NDArray[np.int32]]:
    """The names in sorted order, so that no id depends on the order of the rows."""
    distinct = column.unique()
    known = pl.DataFrame({"name": distinct.cast(pl.String), "code": distinct.to_physical()})
    names, codes = known.sort("name", "code").get_columns()
    ids = np.empty(codes.to_numpy().max() + 1, np.int32)
    ids[codes.to_numpy()] = np.arange(len(codes))
    return names.to_list(), ids[column.to_physical().to_numpy()]


def _collect(table: Table, columns: Columns, options: ReadOptions) -> Graph:
    source, roles, trims = table.name, columns.roles, options.trim or columns.is_markdown
    labels, scores = LabelColumn(source, options), ScoreColumn(source, options)
    marks = LabelColumn(source, ReadOptions())
    readers: dict[str, LabelColumn | ScoreColumn] = {
        "label": labels,
        "negated": labels,
        "score": scores,
        TRAINING_COLUMN: marks,
    }
    parts: defaultdict[str, list[Any]] = defaultdict(list)
    skipped: Counter[str] = Counter()
    for rows in regular_rows(table, columns, skipped):
        parts["line"].append(rows["line"].to_numpy())
        for place, role in enumerate(roles):
            if role == "skip":
                continue
            cells = rows.select(cell(rows, place)).to_series()
            if role in NAME_ROLES:
                parts[role].append(
                    (cells.str.strip_chars() if trims else cells).cast(pl.Categorical)
                )
            elif role in readers:
                parts[role].append(readers[role].read(cells, rows["line"]))
            else:
                _check_unread(role, cells, rows["line"], source)
    scores.finish()
    if not parts:
        raise InputError(f"{source} holds no triples")
    entities, ends = _numbered(pl.concat(parts.pop("head") + parts.pop("tail"), rechunk=True))
    relations, middles = _numbered(pl.concat(parts.pop("relation"), rechunk=True))
    heads, tails = np.split(ends, 2)
    whole = {role: np.concatenate(pieces) for role, pieces in parts.items()}
    if (denied := whole.get("negated")) is not None:
        whole["label"] = np.select([denied == TRUE, denied == UNSURE], [FALSE, UNSURE], TRUE)
    return Graph(
        source,
        entities,
        relations,
        np.stack([heads, middles, tails], axis=1, dtype=np.int64),
        whole.get("label", np.full(len(heads), TRUE, np.int8)).astype(np.int8),
        tuple(f"{kind} skipped in {source}: {n:,}." for kind, n in skipped.items() if n),
        scores=whole.get("score"),
        source=Source(
            unused=table.unused,
            has_header=bool(columns.header),
            has_labels="label" in roles,  # a negation is part of a statement, and nobody's check
            labels_are_doubtful=labels.holds_only_ones and not (options.columns or columns.header),
            lines=whole["line"] if table.counts_lines else None,
            seen_by_model=whole[TRAINING_COLUMN] == TRUE if TRAINING_COLUMN in whole else None,
        ),
    )


def rows_as_graph(table: Table, columns: Columns, options: ReadOptions) -> Graph:
    """A triple for each row, repeats included."""
    graph = _collect(table, columns, options)
    if columns.promised_rows not in (None, len(graph)):
        raise InputError(
            f"line {columns.first_line - 1} of {table.name} promises {columns.promised_rows:,} "
            f"triples but {len(graph):,} follow, so the file may be cut short; if it is whole, "
            f"pass {option('skip_lines', columns.first_line - 1)} and give the order with "
            f"{option('columns')}"
        )
    if "version" in columns.roles:
        tidy = (lambda name: unguard(name).strip()) if options.trim else unguard
        return renamed(graph, tidy, tidy)
    return graph


def graph_of(table: Table, options: ReadOptions, columns: Columns | None = None) -> Graph:
    columns = columns or columns_of(table, options)
    graph = rows_as_graph(table, columns, options)
    graph = without_repeats(graph, options.drop_contradictions, options.merge_scores)
    return noted(graph, *table.notes, *columns.notes, *name_notes(graph))
