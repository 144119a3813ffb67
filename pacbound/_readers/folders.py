"""Folders that hold a published split: the paper's layout, OpenKE's, CoDEx's, train.txt's."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from .._base.errors import InputError
from .._graphs.graph import FALSE, TRUE, Graph, noted, with_files, with_source
from .._graphs.merging import joined, refuse_overlap
from .files import named, read_file, vocabularies
from .options import NAME_ROLES, ReadOptions

PAPER_PARTS = [
    f"{part}_{sign}.txt" for part in ("train", "valid", "test") for sign in ("pos", "neg")
]
_STEMS = ("train", "valid", "dev", "validation", "test")
_FALSE_PART = "_negatives"  # CoDEx keeps the false triples of valid.txt in valid_negatives.txt
_ENDINGS = [
    f"{ending}{packed}"
    for ending in (".txt", ".tsv", ".csv", ".nt", ".ttl", "2id.txt")
    for packed in ("", ".gz")
]


def _part_files(folder: Path) -> list[Path]:
    if (folder / PAPER_PARTS[0]).exists():
        return [folder / name for name in PAPER_PARTS]
    for ending in _ENDINGS:
        if (folder / f"train{ending}").exists():
            names = [f"{stem}{kind}{ending}" for stem in _STEMS for kind in ("", _FALSE_PART)]
            return [folder / name for name in names if (folder / name).exists()]
    raise InputError(
        f"{folder} holds none of train.txt, train2id.txt and train_pos.txt; name a file in it"
    )


def _read_part(path: Path, options: ReadOptions) -> Graph:
    if path.name not in PAPER_PARTS and _FALSE_PART not in path.name:
        return read_file(path, options)
    graph = read_file(path, ReadOptions.of(options, columns=options.columns or NAME_ROLES))
    label = TRUE if "_pos" in path.name else FALSE
    return with_source(replace(graph, labels=np.full(len(graph), label, np.int8)), has_labels=True)


def _is_empty(path: Path) -> bool:
    return path.is_file() and path.stat().st_size < 16 and path.read_bytes().strip() in (b"", b"0")


def read_folder(folder: Path, options: ReadOptions) -> Graph:
    found = _part_files(folder)
    paths = found[:1] + [path for path in found[1:] if not _is_empty(path)]
    parts = [_read_part(path, options) for path in paths]
    holds_ids = paths[0].name in PAPER_PARTS or "2id" in paths[0].name
    names = None
    if holds_ids and (known := vocabularies(folder, options.encoding)):
        parts = [named(part, *known) for part in parts]
        names = list(known[0].values()), list(known[1].values())
    for i, part in enumerate(parts):
        for earlier in parts[:i]:
            refuse_overlap(part, earlier, "remove them from one, or join the files into one")
    in_train = [
        np.full(len(x), p.name.startswith("train")) for x, p in zip(parts, paths, strict=True)
    ]
    graph = with_files(joined(str(folder), parts, names), *folder.glob("*2id.txt"))
    if not all(mask.all() for mask in in_train):
        graph = with_source(graph, in_train=np.concatenate(in_train))
    return noted(graph, *(f"{path} is empty." for path in found if path not in paths))


def read_lone_file(path: Path, options: ReadOptions) -> Graph:
    """An OpenKE file takes its names from the id files beside it."""
    graph = read_file(path, options)
    if "2id" in path.name and (known := vocabularies(path.parent, options.encoding)):
        return noted(named(graph, *known), "Names come from entity2id.txt and relation2id.txt.")
    return graph
