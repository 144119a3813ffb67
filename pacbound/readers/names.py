"""Giving names their numbers, and noting those that look like mistakes."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from ..core.errors import InputError, option, shown
from .rows import Table

_MOST_WAITING_BYTES = 2**24
_NESTED = r"""^(\{ ?["'][^"']*["'] ?:.*\}|\[(["'{[].*|…)\])$"""
# How the letters of UTF-8 look in Windows-1252.
_GARBLED = r"[Â-ÅÎ-ÑØÙâ-é][\x{a1}-\x{bf}€‚ƒ„…†‡ˆ‰Š‹Œ˜™›œŸ]"


class Numbering:
    """Takes the names piece by piece, and holds each only once for long."""

    def __init__(self) -> None:
        self.known = pa.array([], pa.string())
        self.waiting: list[pa.Array] = []
        self.waiting_bytes = 0
        self.pieces: list[NDArray[np.int32]] = []

    def add(self, names: pa.Array) -> None:
        self.waiting.append(names)
        self.waiting_bytes += names.nbytes
        if self.waiting_bytes > max(_MOST_WAITING_BYTES, 4 * self.known.nbytes):
            self._number_waiting()

    def _number_waiting(self) -> None:
        """Arrow numbers in order of appearance, so the known names keep their numbers."""
        earlier = [self.known] if len(self.known) else []
        # The plain type takes less memory, but holds 2 GiB at most.
        kind = pa.large_string() if self.known.nbytes + self.waiting_bytes > 2**30 else pa.string()
        names = pa.chunked_array([piece.cast(kind) for piece in earlier + self.waiting])
        encoded = names.dictionary_encode().chunks
        self.pieces += [piece.indices.to_numpy() for piece in encoded[len(earlier) :]]
        self.known, self.waiting, self.waiting_bytes = encoded[-1].dictionary, [], 0

    def finish(self) -> tuple[pa.Array, list[NDArray[np.int32]]]:
        """The names in sorted order, so that no id depends on that of the rows, and the pieces."""
        self._number_waiting()
        pa.default_memory_pool().release_unused()
        order = compute.sort_indices(self.known)
        ids = np.empty(len(order), np.int32)
        ids[order.to_numpy()] = np.arange(len(order))
        names, pieces = self.known.take(order), [ids[piece] for piece in self.pieces]
        self.known, self.pieces = pa.array([], pa.string()), []
        return names, pieces


def _first_lookalikes(names: pa.Array) -> tuple[str, str] | None:
    is_ascii = compute.all(compute.string_is_ascii(names)).as_py()
    normal = names if is_ascii else compute.utf8_normalize(names, "NFKC")
    likenesses = compute.utf8_trim_whitespace(compute.utf8_lower(normal))
    if likenesses.equals(names):
        return None
    counts = likenesses.value_counts()
    for shared in counts.field("values").filter(compute.greater(counts.field("counts"), 1)):
        twins = names.filter(compute.equal(likenesses, shared))
        return twins[0].as_py(), twins[1].as_py()
    return None


def refuse_misread_names(names: pa.ChunkedArray, table: Table, is_certain: bool) -> None:
    """Refuse names that are lists or objects, or that the guessed encoding has garbled."""

    def first_match(pattern: str) -> str | None:
        found = names.filter(compute.match_substring_regex(names, pattern))
        return shown(found[0].as_py()) if len(found) else None

    if name := first_match(r"^\[…\]$" if is_certain else _NESTED):
        remedy = (
            f". If that text is a name, give every column's role in turn with {option('columns')}"
        )
        raise InputError(
            f"{table.name} has a list or an object in place of a name, such as {name}; give each "
            f"triple plain names{'' if '[…]' in name else remedy}"
        )
    if table.is_windows_text and (name := first_match(_GARBLED)):
        raise InputError(
            f"{table.name} seems to mix UTF-8 with another encoding, which garbles names such as "
            f"{name}; save it all in one, or give the file's {option('encoding')}"
        )


def name_notes(entities: pa.Array, relations: pa.Array, source: str) -> list[str]:
    names, notes = pa.chunked_array([entities, relations.cast(entities.type)]), []
    if len(spaced := names.filter(compute.not_equal(names, compute.utf8_trim_whitespace(names)))):
        notes.append(
            f"Names in {source} that begin or end with a space: {len(spaced):,}, such as "
            f"{shown(spaced[0].as_py())}. They were kept as they are; --trim strips the spaces."
        )
    if pair := _first_lookalikes(relations) or _first_lookalikes(entities):
        notes.append(
            f"Some names in {source} differ only in case, spacing or Unicode form, such as "
            f"{pair[0][:80]!a} and {pair[1][:80]!a}. They count as different names."
        )
    return notes
