"""Read tables that give something for each name: its id, its features or its readable label."""

import re
from collections.abc import Mapping
from itertools import islice, product
from pathlib import Path

import numpy as np

from ..core.errors import InputError, shown
from ..core.graph import Graph, where
from ..core.merging import renamed, without_repeats
from .delimited import table_in
from .rows import Row
from .stored import Stored, without_packing
from .text_file import open_text

Vocabulary = dict[str, str]
# For each tool, the files that map ids to the names of entities and of relations.
_VOCABULARIES = {
    "OpenKE": {"entities": "entity2id.txt", "relations": "relation2id.txt"},
    "LibKGE": {"entities": "entity_ids.del", "relations": "relation_ids.del"},
    "PyKEEN": {"entities": "entity_to_id.tsv", "relations": "relation_to_id.tsv"},
}


def rows_in(path: Path) -> list[Row]:
    """Return the rows of a table with any number of columns, without comments or empty rows."""
    file = open_text(Stored(path), takes_options=False)
    first = next(file.lines(r"^\s*[^#\s]"), "")
    delimiter = next((mark for mark in "\t;," if mark in first), " ")
    rows = table_in(file, delimiter, quoted=delimiter in ";,").filled_rows()
    return [(line, cells) for line, cells in rows if not re.match("#( |$)", cells[0])]


def keyed_rows(path: Path) -> dict[str, tuple[int, list[str]]]:
    """Map each row's first cell to its line number and its remaining cells.

    Raise an error if two rows have the same first cell but differ in the others.
    """
    table: dict[str, tuple[int, list[str]]] = {}
    for line, cells in rows_in(path):
        while len(cells) > 1 and not cells[-1]:  # some writers end each row with a delimiter
            cells.pop()
        if table.setdefault(cells[0], (line, cells[1:]))[1] != cells[1:]:
            raise InputError(
                f"lines {table[cells[0]][0]} and {line} of {path} both describe {shown(cells[0])}"
            )
    return table


def vocabulary_files(files: Mapping[str, Stored], tool: str) -> dict[str, Stored]:
    """Return the files that name a tool's "entities" and its "relations", where they are present.

    OpenKE's are used only if both are there.
    """
    by_name = {without_packing(name): file for name, file in files.items()}
    found = {kind: by_name[name] for kind, name in _VOCABULARIES[tool].items() if name in by_name}
    return {} if tool == "OpenKE" and len(found) < 2 else found


def _read_vocabulary(stored: Stored, tool: str, encoding: str | None) -> Vocabulary:
    """Return the names in a tool's vocabulary file by id, in order of id.

    The first line may give the number of names. Raise an error if that is wrong, or if names and
    ids do not match one to one.
    """
    names: dict[int, str] = {}
    promised, has_header = None, tool == "PyKEEN"
    rows = table_in(open_text(stored, encoding), "\t", quoted=has_header).filled_rows()
    for line, cells in islice(rows, int(has_header), None):
        digits, name = cells[0], "\t".join(cells[1:])
        if tool == "OpenKE":  # the id comes last, after a tab or a space
            text = "\t".join(cells).rstrip()
            name, _, digits = text.rpartition("\t" if "\t" in text.strip() else " ")
        if not re.fullmatch("[0-9]{1,18}", digits.strip()) or (names and not name):
            raise InputError(
                f"line {line} of {stored.name} must hold a name and an id, got "
                f"{shown(name)} and {shown(digits)}"
            )
        if not name:
            promised = int(digits)
        elif names.setdefault(int(digits), name) != name:
            raise InputError(f"line {line} of {stored.name} gives the id {digits} a second name")
    if promised not in (None, len(names)):
        raise InputError(f"{stored.name} promises {promised:,} names but holds {len(names):,}")
    if len(set(names.values())) < len(names):
        raise InputError(f"{stored.name} gives one name to several ids; names must be distinct")
    return {str(key): names[key] for key in sorted(names)}


def with_names(
    graphs: list[Graph], files: Mapping[str, Stored], tool: str, encoding: str | None
) -> tuple[list[Graph], tuple[list[str], list[str]] | None]:
    """Return the graphs with the names from a tool's vocabulary `files` in place of their ids.

    If both files are there, also return all entities and all relations, in order of id. Raise an
    error for an id that has no name.
    """
    names = {kind: _read_vocabulary(file, tool, encoding) for kind, file in files.items()}
    for graph, (kind, file) in product(graphs, files.items()):
        is_unknown = np.array([text.strip() not in names[kind] for text in getattr(graph, kind)])
        ids = graph.triples[:, [0, 2] if kind == "entities" else [1]]
        if len(rows := np.flatnonzero(is_unknown[ids].any(axis=1))):
            raise InputError(f"{where(graph, rows[0])} has an id that {Path(file.name).name} lacks")
    entities, relations = names.get("entities", {}), names.get("relations", {})
    graphs = [
        renamed(graph, lambda x: entities.get(x.strip(), x), lambda x: relations.get(x.strip(), x))
        for graph in graphs
    ]
    in_order = ([*entities.values()], [*relations.values()]) if entities and relations else None
    return [*map(without_repeats, graphs)], in_order
