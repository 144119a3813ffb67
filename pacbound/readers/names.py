"""Assign ids to entity and relation names, and report names that look like mistakes."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from ..core.errors import InputError, option, shown
from .rows import Table

_MOST_WAITING_BYTES = 2**24
_NESTED = r"""^(\{ ?["'][^"']*["'] ?:.*\}|\[(["'{[].*|…)\])$"""
# What non-ASCII letters look like when UTF-8 is wrongly decoded as Windows-1252.
_GARBLED = r"[Â-ÅÎ-ÑØÙâ-é][\x{a1}-\x{bf}€‚ƒ„…†‡ˆ‰Š‹Œ˜™›œŸ]"


class Numbering:
    """An assignment of ids to names that arrive in pieces.

    Added names wait in a buffer and are numbered in batches. After that each distinct name is
    stored only once, which saves memory.
    """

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
        """Replace the buffered names by provisional ids.

        Arrow numbers values in order of first appearance. The known names are put first, so they
        keep their ids.
        """
        earlier = [self.known] if len(self.known) else []
        # Arrow's string type takes less memory than large_string, but holds 2 GiB at most.
        kind = pa.large_string() if self.known.nbytes + self.waiting_bytes > 2**30 else pa.string()
        names = pa.chunked_array([piece.cast(kind) for piece in earlier + self.waiting])
        encoded = names.dictionary_encode().chunks
        self.pieces += [piece.indices.to_numpy() for piece in encoded[len(earlier) :]]
        self.known, self.waiting, self.waiting_bytes = encoded[-1].dictionary, [], 0

    def finish(self) -> tuple[pa.Array, list[NDArray[np.int32]]]:
        """Return the sorted distinct names, and each added piece as indices into them.

        Sorting makes the ids independent of the order of the rows.
        """
        self._number_waiting()
        pa.default_memory_pool().release_unused()
        order = compute.sort_indices(self.known)
        ids = np.empty(len(order), np.int32)
        ids[order.to_numpy()] = np.arange(len(order))
        names, pieces = self.known.take(order), [ids[piece] for piece in self.pieces]
        self.known, self.pieces = pa.array([], pa.string()), []
        return names, pieces


def _first_lookalikes(names: pa.Array) -> tuple[str, str] | None:
    """Return two names that differ only in case, outer spaces or Unicode form, or None."""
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
    """Raise an error if a name is a list or an object, or was garbled by a guessed encoding.

    `is_certain` says that the user gave every column's role. Text that merely looks like a list or
    an object is then accepted as a name.
    """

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
    """Return notes on names that have spaces around them or that look almost the same."""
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
