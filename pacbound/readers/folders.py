"""Read a folder or zip archive that holds a split into training, validation and test files.

Besides plain files such as train.txt, the layouts of CoDEx, OpenKE, LibKGE and PyKEEN are known.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.errors import InputError, shown
from ..core.graph import FALSE, TRUE, Graph, locate, noted, where, with_files, with_source
from ..core.merging import dropping_remedy, joined, renamed, without_repeats
from .formats import read_file
from .keyed import Vocabularies
from .odd_rows import refuse_lone_first_row
from .read_options import NAME_ROLES, ReadOptions
from .stored import Stored, files_in, without_packing

PAPER_PARTS = [
    f"{part}_{sign}.txt" for part in ("train", "valid", "test") for sign in ("pos", "neg")
]
_STEMS = ("train", "training", "valid", "val", "dev", "validation", "test", "testing")
_NAMED = ("txt", "tsv", "csv", "nt", "ttl", "nq", "jsonl", "json", "parquet", "xlsx", "")
# The endings of files that hold ids in place of names, each with the tool that writes them.
_PYKEEN_FILE = "numeric_triples.tsv"
_ID_ENDINGS = {"2id.txt": "OpenKE", ".del": "LibKGE", f"/{_PYKEEN_FILE}": "PyKEEN"}
_ENDINGS = [*(f".{x}".rstrip(".") for x in _NAMED), *_ID_ENDINGS]
_PART = re.compile(
    rf"({'|'.join(_STEMS)})(?:_triples)?(?:[_.-](pos|neg)(?:itives?|atives?)?)?"
    rf"({'|'.join(map(re.escape, _ENDINGS))})"
)
_NO_DATA = re.compile(r"(?i)(.*/)?(readme|licen[cs]e|citation).*|.*\.(md|py|pyc|sh|png|pdf|html)")


@dataclass(frozen=True)
class _Part:
    """One file of a split, described by the pieces of its name.

    `sign` is "pos" or "neg" if the name says that all its triples are true or false.
    """

    name: str
    stem: str
    sign: str | None
    ending: str

    @property
    def is_training(self) -> bool:
        return self.stem.startswith("train")

    @property
    def is_test(self) -> bool:
        return self.stem.startswith("test")

    @property
    def tool(self) -> str | None:
        """The tool whose ids the file may hold, or None.

        The paper's files take their names from vocabulary files in OpenKE's format.
        """
        return _ID_ENDINGS.get(self.ending, "OpenKE" if self.name in PAPER_PARTS else None)


def _parts(files: Mapping[str, Stored]) -> list[_Part]:
    """Choose one file for each part of the split, with the training file first.

    If a part exists in several formats, the training file's format is preferred. The list is empty
    if there is no training file.
    """
    matches = [(name, _PART.fullmatch(without_packing(name))) for name in files]
    found = [_Part(name, match[1], match[2], match[3]) for name, match in matches if match]
    found.sort(key=lambda part: (part.sign != "pos", _ENDINGS.index(part.ending)))
    first = next((x for x in found if x.is_training and x.sign != "neg"), None)
    if first is None:
        name = next((x for x in files if without_packing(x) == _PYKEEN_FILE), "")
        return [_Part(name, "train", None, f"/{_PYKEEN_FILE}")] if name else []
    chosen: dict[tuple[str, bool], _Part] = {}
    for part in sorted(found, key=lambda part: part.ending != first.ending):
        if part.ending == first.ending or not {part.ending, first.ending} & _ID_ENDINGS.keys():
            chosen.setdefault((part.stem, part.sign == "neg"), part)
    return [chosen[key] for key in sorted(chosen, key=lambda x: (_STEMS.index(x[0]), x[1]))]


def _read_part(part: _Part, stored: Stored, options: ReadOptions) -> Graph:
    """Read one file of a split, and label its triples if its name says pos or neg."""
    if part.sign or part.tool == "LibKGE":
        options = ReadOptions.of(options, columns=options.columns or NAME_ROLES)
    graph = read_file(stored, options)
    if not part.sign:
        return graph
    labels = np.full(len(graph), TRUE if part.sign == "pos" else FALSE, np.int8)
    return with_source(replace(graph, labels=labels), has_labels=True)


def _with_own_blank_nodes(graph: Graph, part: _Part) -> Graph:
    """Append the file's name to the names of its RDF blank nodes.

    In RDF, _:a in one file is not the same node as _:a in another. A graph is recognised as RDF by
    having no line numbers, and other graphs are returned unchanged.
    """
    if graph.source.lines is not None:
        return graph
    return renamed(graph, lambda x: f"{x}@{part.name}" if x.startswith("_:") else x, str)


def _first_overlap(graphs: list[Graph], options: ReadOptions) -> str | None:
    """Describe the triples that occur in more than one file, or return None if there are none.

    Raise an error if two files give a triple different labels, unless `drop_contradictions` is set.
    """
    overlaps = []
    for number, graph in enumerate(graphs):
        for earlier in graphs[:number]:
            rows = locate(graph, earlier)
            torn = np.flatnonzero((rows >= 0) & (earlier.labels[rows] != graph.labels))
            if len(torn) and not options.drop_contradictions:
                raise InputError(
                    f"{where(graph, int(torn[0]))} and {where(earlier, rows[torn[0]])} give the "
                    f"triple {shown(graph.names(torn[:1])[0])} different labels (such triples in "
                    f"all: {len(torn):,}); remove them from one{dropping_remedy()}"
                )
            if len(shared := np.flatnonzero(rows >= 0)):
                overlaps.append(
                    f"{len(shared):,} of the triples in {graph.name} are also in {earlier.name}, "
                    f"first {shown(graph.names(shared[:1])[0])} on {where(graph, int(shared[0]))}"
                )
    return "; ".join(overlaps) or None


def _read_split(
    name: str, parts: list[_Part], files: Mapping[str, Stored], options: ReadOptions
) -> tuple[Graph, list[Stored]]:
    """Join the files of a split into one graph, and return it with the files that were used."""
    used = [files[part.name] for part in parts]
    empty = [x for x in parts[1:] if files[x.name].start(16).strip() in (b"", b"0")]
    parts, names = [part for part in parts if part not in empty], None
    graphs = [_read_part(part, files[part.name], options) for part in parts]
    refuse_lone_first_row(graphs[0], options)
    graphs[1:] = map(_with_own_blank_nodes, graphs[1:], parts[1:])
    if tool := parts[0].tool:
        folder = Path(parts[0].name).parent
        beside = {Path(x).name: file for x, file in files.items() if Path(x).parent == folder}
        known = Vocabularies(beside, tool, options.encoding)
        graphs, used = [known.named(graph) for graph in graphs], used + known.files
        if known.entities and known.relations:
            names = list(known.entities.values()), list(known.relations.values())
    graph = joined(name, graphs, names)
    if not all(part.is_training for part in parts):
        in_train = np.repeat([part.is_training for part in parts], list(map(len, graphs)))
        graph = with_source(graph, in_train=in_train)
    if any(part.is_test for part in parts):
        marks = [not (part.is_training or part.is_test) for part in parts]
        graph = with_source(graph, in_validation=np.repeat(marks, list(map(len, graphs))))
    if overlap := _first_overlap(graphs, options):
        distinct = without_repeats(graph, options.drop_contradictions)
        graph = replace(with_source(distinct, overlap=overlap), notes=graph.notes)
        fate = "Each counts once, in the earlier part"
        if options.drop_contradictions:
            fate += ", unless its labels differ: then it is left out"
        graph = noted(graph, f"{overlap}. {fate}.")
    return noted(graph, *(f"{files[part.name].name} is empty." for part in empty)), used


def _read_alone(stored: Stored, options: ReadOptions) -> Graph:
    """Read a file that is not part of a split, and check that its first row is not a header."""
    graph = read_file(stored, options)
    refuse_lone_first_row(graph, options)
    return graph


def _read_lone_file(path: Path, options: ReadOptions) -> Graph:
    """Read a single file. If it holds a tool's ids, take the names from the files beside it."""
    graph, name = _read_alone(Stored(path), options), f"/{without_packing(path.name)}"
    tools = [tool for ending, tool in _ID_ENDINGS.items() if name.endswith(ending)]
    if not tools:
        return graph
    neighbours = {other.name: Stored(other) for other in path.parent.iterdir()}
    known = Vocabularies(neighbours, tools[0], options.encoding)
    if not known.files:
        return graph
    listed = " and ".join(file.path.name for file in known.files)
    graph = with_files(known.named(graph), *(file.path for file in known.files))
    return noted(graph, f"Names come from {listed}.")


def only_file(path: Path, files: Mapping[str, Stored]) -> Stored | None:
    """Return the only data file in a zip archive, or None for a folder or any other archive."""
    data = [file for name, file in files.items() if not _NO_DATA.fullmatch(name)]
    return data[0] if len(data) == 1 and not path.is_dir() else None


def read_path(path: Path, options: ReadOptions) -> Graph:
    """Read a graph from a file, a folder or a zip archive."""
    files = files_in(path)
    if files is None:
        return _read_lone_file(path, options)
    if only := only_file(path, files):
        return _read_alone(only, options)
    data = {name: file for name, file in files.items() if not _NO_DATA.fullmatch(name)}
    if not (parts := _parts(data)):
        remedy = "name a file in it" if path.is_dir() else "unpack it, and name a file in it"
        if any("edge.csv" in name for name in data):
            remedy = "OGB's raw files are not read, so join them into a table of triples"
        raise InputError(
            f"{path} holds no training file, such as train.txt, train2id.txt or train_pos.txt, "
            f"among {shown(list(data))}; {remedy}"
        )
    graph, used = _read_split(str(path), parts, data, options)
    graph = with_files(graph, *(file.path for file in used))
    if unread := [name for name, file in data.items() if file not in used]:
        listed = ", ".join(unread[:30]) + (f" and {len(unread) - 30:,} more" if unread[30:] else "")
        return noted(graph, f"These files of {path} were not read as triples: {listed}.")
    return graph
