"""Store a checksum and a score per triple in a draw's record, to follow a pool that changes."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.graph import UNLABELLED, Graph, Mask, places_in, subset, with_source

Checksums = NDArray[np.uint64]
CHECKSUM, SCORE, GROUP, ROW = "<u8", "<f8", "<u4", "<u4"
DELETED = "(deleted)"


def packed_numbers(numbers: NDArray[Any] | None, kind: str) -> str:
    """Encode an array as base64 text, in the NumPy dtype `kind`. None gives an empty string."""
    return "" if numbers is None else base64.b64encode(numbers.astype(kind).tobytes()).decode()


def unpacked_numbers(text: str, kind: str) -> NDArray[Any]:
    """Decode the text from `packed_numbers` into an array of the NumPy dtype `kind`."""
    return np.frombuffer(base64.b64decode(text, validate=True), kind)


def _of_names(names: Sequence[str]) -> Checksums:
    """Return a 64-bit checksum of each name."""
    texts = (name.encode(errors="surrogatepass") for name in names)
    return np.frombuffer(b"".join(hashlib.sha256(x).digest()[:8] for x in texts), CHECKSUM)


def checksums(graph: Graph) -> Checksums:
    """Return a 64-bit checksum for each triple, computed from its three names.

    Saved records hold these checksums, so the computation must never change.
    """
    entities, found = _of_names(graph.entities), np.zeros(len(graph), np.uint64)
    for names, ids in zip(
        (entities, _of_names(graph.relations), entities), graph.triples.T, strict=True
    ):
        found = (found ^ names[ids]) * np.uint64(0x9E3779B97F4A7C15)
        found ^= found >> np.uint64(29)
    return found


def is_among(some: Checksums, others: Checksums) -> Mask:
    """Return for each checksum in `some` whether `others` holds it."""
    return np.isin(some, others, kind="sort")  # NumPy 2.0's other method overflows on 64 bits


def with_deleted(pool: Graph, ever: Checksums, sheets: Sequence[Graph]) -> tuple[Graph, Mask]:
    """Return a graph with a row for each checksum in `ever`, and which rows are still in the pool.

    A deleted triple gets its names from a sheet that holds it, and placeholder names otherwise.
    """
    places = places_in(ever, checksums(pool))
    is_present, whole = places >= 0, subset(pool, places.clip(min=0))
    entities = {
        name: place for place, name in enumerate([*dict.fromkeys([*pool.entities, DELETED])])
    }
    relations = {name: place for place, name in enumerate(pool.relations)}
    triples = np.where(
        is_present[:, None], whole.triples, [entities[DELETED], 0, entities[DELETED]]
    )
    for sheet in sheets:
        rows = places_in(checksums(sheet), ever)
        is_gone = (rows >= 0) & ~is_present[rows]
        for row, (head, relation, tail) in zip(rows[is_gone], sheet.names(is_gone), strict=True):
            ends = [entities.setdefault(name, len(entities)) for name in (head, tail)]
            triples[row] = ends[0], relations.setdefault(relation, len(relations)), ends[1]
    labels = np.where(is_present, whole.labels, UNLABELLED).astype(np.int8)
    whole = replace(
        whole, entities=[*entities], relations=[*relations], triples=triples, labels=labels
    )
    marks = whole.source.seen_by_model
    return with_source(
        whole, seen_by_model=None if marks is None else marks & is_present
    ), is_present


def packed(marks: Mask) -> str:
    """Encode a mask as base64 text, with one bit per triple. The text is empty if no bit is set."""
    return base64.b64encode(np.packbits(marks).tobytes()).decode() if marks.any() else ""


def unpacked_marks(text: str, size: int) -> Mask:
    """Decode the text from `packed` into a mask of this size."""
    if not text:
        return np.zeros(size, bool)
    return np.unpackbits(np.frombuffer(base64.b64decode(text), np.uint8), count=size).astype(bool)
