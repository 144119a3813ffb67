"""One file of triples, in any of the text formats."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._base.errors import InputError, shown
from .columns import detect_columns
from .dialect import detect_dialect, first_filled, rows_of
from .graph import Graph, noted, where
from .merging import renamed, without_repeats
from .options import ReadOptions
from .rdf import rdf_syntax, read_rdf
from .table import graph_from_rows
from .text_file import open_text

Vocabulary = dict[str, str]


def read_vocabulary(path: Path, encoding: str | None) -> Vocabulary:
    """Names by id, in order of id, from lines of name and id under an optional count."""
    names: dict[int, str] = {}
    promised = None
    for number, line in enumerate(open_text(path, encoding).lines(), 1):
        text = line.rstrip("\r\n")
        name, _, digits = text.rstrip().rpartition("\t" if "\t" in text.strip() else " ")
        if not text.strip():
            continue
        if not re.fullmatch("[0-9]{1,18}", digits.strip()) or not (name or not names):
            raise InputError(
                f"line {number} of {path} must hold a name and an id, got {shown(text)}"
            )
        if not name:
            promised = int(digits)
        elif names.setdefault(int(digits), name) != name:
            raise InputError(f"line {number} of {path} gives the id {digits} a second name")
    if promised not in (None, len(names)):
        raise InputError(f"{path} promises {promised:,} names but holds {len(names):,}")
    if len(set(names.values())) < len(names):
        raise InputError(f"{path} gives one name to several ids; names must be distinct")
    return {str(key): names[key] for key in sorted(names)}


def vocabularies(folder: Path, encoding: str | None) -> tuple[Vocabulary, Vocabulary] | None:
    entities, relations = folder / "entity2id.txt", folder / "relation2id.txt"
    if not (entities.exists() and relations.exists()):
        return None
    return read_vocabulary(entities, encoding), read_vocabulary(relations, encoding)


def named(graph: Graph, entities: Vocabulary, relations: Vocabulary) -> Graph:
    """Replace ids by their names."""
    kinds = (
        ("entity", graph.entities, entities, [0, 2]),
        ("relation", graph.relations, relations, [1]),
    )
    for kind, ids, vocabulary, places in kinds:
        unknown = np.array([text.strip() not in vocabulary for text in ids])
        if len(rows := np.flatnonzero(unknown[graph.triples[:, places]].any(axis=1))):
            raise InputError(f"{where(graph, int(rows[0]))} has an id that {kind}2id.txt lacks")
    graph = renamed(graph, lambda x: entities[x.strip()], lambda x: relations[x.strip()])
    return without_repeats(graph)


def read_file(path: Path, options: ReadOptions) -> Graph:
    file = open_text(path, options.encoding)
    if not (options.delimiter or options.columns) and (syntax := rdf_syntax(file)):
        return noted(read_rdf(file, syntax), *file.notes)
    dialect = detect_dialect(file, options)
    sample = first_filled(rows_of(file, dialect), path)
    columns = detect_columns(sample, options, path)
    graph = graph_from_rows(rows_of(file, dialect), columns, options, str(path))
    return replace(graph, notes=(*file.notes, *dialect.notes, *graph.notes))
