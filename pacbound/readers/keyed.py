"""Read tables that give something for each name: its id, its features or its readable label."""

import re
from collections.abc import Mapping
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
    "OpenKE": ("entity2id.txt", "relation2id.txt"),
    "LibKGE": ("entity_ids.del", "relation_ids.del"),
    "PyKEEN": ("entity_to_id.tsv", "relation_to_id.tsv"),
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


def _names_and_ids(stored: Stored, tool: str, encoding: str | None) -> list[tuple[int, str, str]]:
    """Return the line number, the name and the id of each row in a tool's vocabulary file."""
    file = open_text(stored, encoding)
    rows = list(table_in(file, "\t", quoted=tool == "PyKEEN").filled_rows())
    if tool != "OpenKE":  # the id comes first, and PyKEEN writes a header
        return [(line, "\t".join(cells[1:]), cells[0]) for line, cells in rows[tool == "PyKEEN" :]]
    texts = [(line, "\t".join(cells).rstrip()) for line, cells in rows]
    return [(line, *x.rpartition("\t" if "\t" in x.strip() else " ")[::2]) for line, x in texts]


def _read_vocabulary(stored: Stored, tool: str, encoding: str | None) -> Vocabulary:
    """Read and check a vocabulary file, and return its names by id, in order of id.

    The first line may give the number of names.
    """
    names: dict[int, str] = {}
    promised = None
    for line, name, digits in _names_and_ids(stored, tool, encoding):
        if not re.fullmatch("[0-9]{1,18}", digits.strip()) or not (name or not names):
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


class Vocabularies:
    """The entity and relation names that a tool's numeric ids stand for.

    They are read from whichever of the tool's two vocabulary files are among `files`. OpenKE's are
    used only if both are there.
    """

    def __init__(self, files: Mapping[str, Stored], tool: str, encoding: str | None) -> None:
        by_name = {without_packing(name): file for name, file in files.items()}
        found = [by_name.get(name) for name in _VOCABULARIES[tool]]
        if tool == "OpenKE" and None in found:
            found = [None, None]
        self.found, self.files = found, [file for file in found if file]
        self.entities, self.relations = (
            _read_vocabulary(file, tool, encoding) if file else None for file in found
        )

    def named(self, graph: Graph) -> Graph:
        """Return the graph with names in place of its ids. An unknown id raises an error."""
        kinds = (graph.entities, self.entities, [0, 2]), (graph.relations, self.relations, [1])
        for file, (ids, names, places) in zip(self.found, kinds, strict=True):
            if file is None or names is None:
                continue
            unknown = np.array([text.strip() not in names for text in ids])
            for row in np.flatnonzero(unknown[graph.triples[:, places]].any(axis=1))[:1]:
                lacking = Path(file.name).name
                raise InputError(f"{where(graph, int(row))} has an id that {lacking} lacks")
        entities, relations = self.entities or {}, self.relations or {}
        graph = renamed(
            graph, lambda x: entities.get(x.strip(), x), lambda x: relations.get(x.strip(), x)
        )
        return without_repeats(graph)
