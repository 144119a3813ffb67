"""One file of triples, in any of the text formats."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .._base.errors import InputError, shown
from .._graphs.graph import Graph, where, with_files
from .._graphs.merging import renamed, without_repeats
from .delimited import read_delimited
from .options import ReadOptions
from .rdf import read_rdf
from .text_file import TextFile, open_text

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


# Each returns None for a file that is not in its format. Delimited text takes what is left.
TEXT_FORMATS: tuple[Callable[[TextFile, ReadOptions], Graph | None], ...] = (read_rdf,)


def read_file(path: Path, options: ReadOptions) -> Graph:
    file = open_text(path, options.encoding)
    for read in TEXT_FORMATS:
        if (graph := read(file, options)) is not None:
            return with_files(graph, path)
    return with_files(read_delimited(file, options), path)
