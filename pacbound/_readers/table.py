"""From rows of text to a graph."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, dropwhile, islice
from typing import Any

import numpy as np

from .._base.documents import check_version
from .._base.errors import InputError
from .._base.sheets import SHEET_VERSION, unguard
from .._base.spelling import option
from .._graphs.graph import TRUE, Graph, Ids, Source, noted, with_source
from .._graphs.merging import renamed, without_repeats
from .cells import LabelColumn, ScoreColumn, is_label
from .columns import FORMAT_COLUMN, TRAINING_COLUMN, Columns, Row, is_comment
from .name_notes import name_notes
from .options import NAME_ROLES, ReadOptions

Chunk = tuple[Sequence[int], Sequence[Sequence[str]]]  # line numbers, and the cells by column
_CHUNK_ROWS = 500  # small enough to die young, which keeps the garbage collector quiet


class _Regular:
    """Passes on rows of the right width, and counts those that it skips."""

    def __init__(self, columns: Columns, source: object) -> None:
        self.columns, self.source = columns, source
        self.skipped: Counter[str] = Counter()

    def __call__(self, rows: Iterable[Row]) -> Iterator[Chunk]:
        first_line = self.columns.first_line
        remaining = dropwhile(lambda row: row[0] < first_line, rows)
        while chunk := list(islice(remaining, _CHUNK_ROWS)):
            if regular := self._if_regular(chunk):
                yield regular
            elif mended := [(n, cells) for n, raw in chunk if (cells := self._mend(n, raw))]:
                lines, table = zip(*mended, strict=True)
                yield lines, list(zip(*table, strict=True))

    def _if_regular(self, chunk: list[Row]) -> Chunk | None:
        """Checks whole columns at once, which is several times faster than row by row."""
        roles = self.columns.roles
        lines, table = zip(*chunk, strict=True)
        if set(map(len, table)) != {len(roles)} or self.columns.header in table:
            return None
        columns = list(zip(*table, strict=True))
        is_named = all(all(map(str.strip, columns[roles.index(role)])) for role in NAME_ROLES)
        return (lines, columns) if is_named else None

    def _mend(self, line: int, cells: list[str]) -> list[str] | None:
        roles, header = self.columns.roles, self.columns.header
        while len(cells) > len(roles) and not cells[-1].strip() and cells != header:
            cells = cells[:-1]
        if kind := _skipped_kind(cells, header):
            self.skipped[kind] += 1
            return None
        # Editors strip the delimiters after the last filled cell.
        lost = set(roles[len(cells) :])
        if lost <= {"empty"} or (header and lost <= {"label", "skip"} and not is_label(cells[-1])):
            cells = cells + [""] * (len(roles) - len(cells))
        fault = None
        if len(cells) != len(roles):
            fault = f"{len(cells)} fields where {len(roles)} are expected"
        elif blank := [role for role in NAME_ROLES if not cells[roles.index(role)].strip()]:
            fault = f"no {blank[0]}"
        if fault:
            remedy = f"mend it, or check {option('delimiter')} and {option('columns')}"
            if line == self.columns.first_line and not header:
                remedy = f"if it is a title, pass {option('skip_lines', line)}; otherwise {remedy}"
            raise InputError(f"line {line} of {self.source} has {fault}; {remedy}")
        return cells

    def notes(self) -> list[str]:
        return [f"{kind} skipped in {self.source}: {n:,}." for kind, n in self.skipped.items()]


def _skipped_kind(cells: list[str], header: list[str] | None) -> str | None:
    if not "".join(cells).strip("\x1a").strip():  # DOS ends a file with that character
        return "Empty rows"
    if cells == header:
        return "Repeated headers"
    return "Comment lines" if is_comment(cells) else None


def _ids(names: defaultdict[str, int], cells: Sequence[str]) -> Ids:
    return np.fromiter(map(names.__getitem__, cells), np.int64, len(cells))


def _check_unread(role: str, cells: Sequence[str], lines: Sequence[int], source: object) -> None:
    for text in dict.fromkeys(cell for cell in cells if cell.strip()):
        place = f"line {lines[cells.index(text)]} of {source}"
        if role == "empty":
            raise InputError(
                f"{place} fills a column that is empty above it; pass {option('columns')}"
            )
        check_version(text, SHEET_VERSION, place)


def _collect(chunks: Iterator[Chunk], roles: list[str], options: ReadOptions, source: str) -> Graph:
    entities: defaultdict[str, int] = defaultdict(count().__next__)
    relations: defaultdict[str, int] = defaultdict(count().__next__)
    labels, scores = LabelColumn(source, options), ScoreColumn(source, options)
    readers: dict[str, LabelColumn | ScoreColumn] = {
        "label": labels,
        "score": scores,
        TRAINING_COLUMN: LabelColumn(source, ReadOptions()),
    }
    parts: defaultdict[str, list[Any]] = defaultdict(list)
    for lines, columns in chunks:
        parts["line"].append(np.array(lines))
        for role, cells in zip(roles, columns, strict=True):
            if role in NAME_ROLES:
                parts[role].append(_ids(relations if role == "relation" else entities, cells))
            elif role in readers:
                parts[role].append(readers[role].read(cells, lines))
            elif role != "skip":
                _check_unread(role, cells, lines, source)
    scores.finish()
    if not parts:
        raise InputError(f"{source} holds no triples")
    whole = {role: np.concatenate(parts.pop(role)) for role in list(parts)}
    return Graph(
        source,
        list(entities),
        list(relations),
        np.stack([whole.pop(role) for role in NAME_ROLES], axis=1),
        whole.get("label", np.full(len(whole["line"]), TRUE, np.int8)),
        scores=whole.get("score"),
        source=Source(
            has_labels="label" in roles,
            labels_are_doubtful=labels.holds_only_ones and not options.columns,
            lines=whole["line"],
            seen_by_model=whole[TRAINING_COLUMN] == TRUE if TRAINING_COLUMN in whole else None,
        ),
    )


def graph_from_rows(
    rows: Iterable[Row], columns: Columns, options: ReadOptions, source: str
) -> Graph:
    roles, regular = list(columns.roles), _Regular(columns, source)
    header = [name.strip().lower() for name in columns.header or []]
    is_our_sheet = FORMAT_COLUMN in header[: len(roles)]
    if is_our_sheet:
        roles[header.index(FORMAT_COLUMN)] = "version"
    for place, name in enumerate(header[: len(roles)]):
        if name == TRAINING_COLUMN and roles[place] == "skip" and name not in roles:
            roles[place] = TRAINING_COLUMN
    graph = _collect(regular(rows), roles, options, source)
    if columns.promised_rows not in (None, len(graph)):
        raise InputError(
            f"line {columns.first_line - 1} of {source} promises {columns.promised_rows:,} triples "
            f"but {len(graph):,} follow, so the file may be cut short; if it is whole, pass "
            f"{option('skip_lines', columns.first_line - 1)} and give the order with "
            f"{option('columns')}"
        )
    if not columns.counts_lines:
        graph = with_source(graph, lines=None)
    if header:
        graph = with_source(graph, has_header=True, labels_are_doubtful=False)
    if is_our_sheet:
        graph = renamed(graph, unguard, unguard)
    tidy = str.strip if options.trim else str
    graph = without_repeats(renamed(graph, tidy, tidy))
    return noted(graph, *columns.notes, *regular.notes(), *name_notes(graph))
