"""Read a folder or zip archive that holds a split into training, validation and test files.

Besides plain files such as train.txt, the layouts of CoDEx, OpenKE, LibKGE and PyKEEN are known.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.errors import InputError, shown
from ..core.graph import FALSE, TRUE, Graph, locate, noted, where, with_files, with_source
from ..core.merging import dropping_remedy, joined, renamed, without_repeats
from .formats import read_file
from .keyed import vocabulary_files, with_names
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
Part = tuple[str, str | None]  # a stem such as "train", and any sign: "pos" or "neg"
_NO_DATA = re.compile(r"(?i)(.*/)?(readme|licen[cs]e|citation).*|.*\.(md|py|pyc|sh|png|pdf|html)")


def _parts(files: Mapping[str, Stored]) -> tuple[dict[str, Part], str | None]:
    """Return the part that each file of a split holds, and the tool whose ids it uses, if any.

    The training file comes first, and there are no parts without one. If a part exists in several
    formats, the training file's format is preferred. The paper's files take their names from
    vocabulary files in OpenKE's format.
    """
    matches = [(name, _PART.fullmatch(without_packing(name))) for name in files]
    found = [(name, match[1], match[2], match[3]) for name, match in matches if match]
    found.sort(key=lambda x: (x[2] != "pos", _ENDINGS.index(x[3])))
    training = [(name, end) for name, stem, sign, end in found if "train" in stem and sign != "neg"]
    if not training:
        return {x: ("train", None) for x in files if without_packing(x) == _PYKEEN_FILE}, "PyKEEN"
    first, usual = training[0]
    chosen: dict[tuple[int, bool], tuple[str, Part]] = {}
    for name, stem, sign, ending in sorted(found, key=lambda x: x[3] != usual):
        if ending == usual or not {ending, usual} & _ID_ENDINGS.keys():
            chosen.setdefault((_STEMS.index(stem), sign == "neg"), (name, (stem, sign)))
    tool = _ID_ENDINGS.get(usual, "OpenKE" if first in PAPER_PARTS else None)
    return dict(chosen[key] for key in sorted(chosen)), tool


def _read_part(stored: Stored, sign: str | None, tool: str | None, options: ReadOptions) -> Graph:
    """Read one file of a split, and label its triples if its name says pos or neg."""
    if sign or tool == "LibKGE":
        options = ReadOptions.of(options, columns=options.columns or NAME_ROLES)
    graph = read_file(stored, options)
    if not sign:
        return graph
    labels = np.full(len(graph), TRUE if sign == "pos" else FALSE, np.int8)
    return with_source(replace(graph, labels=labels), has_labels=True)


def _with_own_blank_nodes(graph: Graph, file_name: str) -> Graph:
    """Append the file's name to the names of its RDF blank nodes.

    In RDF, _:a in one file is not the same node as _:a in another. A graph is recognised as RDF by
    having no line numbers, and other graphs are returned unchanged.
    """
    if graph.source.lines is not None:
        return graph
    return renamed(graph, lambda x: f"{x}@{file_name}" if x.startswith("_:") else x, str)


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


def _read_split(path: Path, files: Mapping[str, Stored], options: ReadOptions) -> Graph:
    """Join the files of a split into one graph, with a note on any file that was not used."""
    parts, tool = _parts(files)
    if not parts:
        remedy = "name a file in it" if path.is_dir() else "unpack it, and name a file in it"
        if any("edge.csv" in name for name in files):
            remedy = "OGB's raw files are not read, so join them into a table of triples"
        raise InputError(
            f"{path} holds no training file, such as train.txt, train2id.txt or train_pos.txt, "
            f"among {shown(list(files))}; {remedy}"
        )
    empty = [name for name in [*parts][1:] if files[name].start(16).strip() in (b"", b"0")]
    filled = [name for name in parts if name not in empty]
    graphs = [_read_part(files[name], parts[name][1], tool, options) for name in filled]
    refuse_lone_first_row(graphs[0], options)
    graphs[1:] = map(_with_own_blank_nodes, graphs[1:], filled[1:])
    beside = {Path(x).name: files[x] for x in files if Path(x).parent == Path(filled[0]).parent}
    vocabularies = vocabulary_files(beside, tool) if tool else {}
    names = None
    if tool:
        graphs, names = with_names(graphs, vocabularies, tool, options.encoding)
    graph = joined(str(path), graphs, names)
    stems = np.repeat([_STEMS.index(parts[name][0]) for name in filled], list(map(len, graphs)))
    in_train, in_test = stems <= _STEMS.index("training"), stems >= _STEMS.index("test")
    graph = with_source(
        graph,
        in_train=None if in_train.all() else in_train,
        in_validation=~(in_train | in_test) if in_test.any() else None,
    )
    if overlap := _first_overlap(graphs, options):
        distinct = without_repeats(graph, options.drop_contradictions)
        graph = replace(with_source(distinct, overlap=overlap), notes=graph.notes)
        fate = "Each counts once, in the earlier part"
        if options.drop_contradictions:
            fate += ", unless its labels differ: then it is left out"
        graph = noted(graph, f"{overlap}. {fate}.")
    used = [*map(files.__getitem__, parts), *vocabularies.values()]
    notes = [f"{files[name].name} is empty." for name in empty]
    if unread := [name for name, file in files.items() if file not in used]:
        listed = ", ".join(unread[:30]) + (f" and {len(unread) - 30:,} more" if unread[30:] else "")
        notes.append(f"These files of {path} were not read as triples: {listed}.")
    return noted(with_files(graph, *(file.path for file in used)), *notes)


def data_in(path: Path) -> Stored | dict[str, Stored]:
    """Return the file at a path or the only one in a zip archive, or else all data files."""
    if (files := files_in(path)) is None:
        return Stored(path)
    data = {name: file for name, file in files.items() if not _NO_DATA.fullmatch(name)}
    return data.popitem()[1] if len(data) == 1 and not path.is_dir() else data


def read_path(path: Path, options: ReadOptions) -> Graph:
    """Read a graph from a file, a folder or a zip archive.

    If a single file holds a tool's ids, the names are taken from the files beside it.
    """
    if isinstance(data := data_in(path), dict):
        return _read_split(path, data, options)
    graph, name = read_file(data, options), f"/{without_packing(path.name)}"
    refuse_lone_first_row(graph, options)
    tool = next((tool for ending, tool in _ID_ENDINGS.items() if name.endswith(ending)), None)
    files = tool and vocabulary_files({x.name: Stored(x) for x in path.parent.iterdir()}, tool)
    if not (tool and files):
        return graph
    (graph,), _ = with_names([graph], files, tool, options.encoding)
    graph = with_files(graph, *(file.path for file in files.values()))
    return noted(graph, f"Names come from {' and '.join(x.path.name for x in files.values())}.")
