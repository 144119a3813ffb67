"""Assign ids to entity and relation names, and report names that look like mistakes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from ..core.errors import InputError, option, shown
from .rows import Table

_NESTED = r"""^(\{ ?["'][^"']*["'] ?:.*\}|\[(["'{[].*|…)\])$"""
# What non-ASCII letters look like when UTF-8 is wrongly decoded as Windows-1252.
_GARBLED = r"[Â-ÅÎ-ÑØÙâ-é][\x{a1}-\x{bf}€‚ƒ„…†‡ˆ‰Š‹Œ˜™›œŸ]"


def numbered(columns: Sequence[pa.ChunkedArray]) -> tuple[pa.Array, NDArray[np.int32]]:
    """Return the sorted distinct names in the columns, and for each column a row of their ids.

    Sorting makes the ids independent of the order of the table's rows.
    """
    cells = pa.chunked_array([piece for column in columns for piece in column.chunks])
    # Arrow's string type takes less memory than large_string, but holds 2 GiB at most.
    encoded = cells.cast("large_string" if cells.nbytes > 2**30 else "string").dictionary_encode()
    names = encoded.chunks[-1].dictionary
    order = compute.sort_indices(names).to_numpy()
    ids = np.empty(len(order), np.int32)
    ids[order] = np.arange(len(order))
    pieces = [ids[piece.indices.to_numpy()] for piece in encoded.chunks]
    return names.take(order), np.concatenate(pieces).reshape(len(columns), -1)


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


def checked_names(
    entities: pa.Array, relations: pa.Array, table: Table, is_certain: bool
) -> list[str]:
    """Return notes on names that have spaces around them or that look almost the same.

    Raise an error if a name is a list or an object, or was garbled by a guessed encoding.
    `is_certain` says that the user gave every column's role. Text that merely looks like a list or
    an object is then accepted as a name.
    """
    names, notes = pa.chunked_array([entities, relations.cast(entities.type)]), []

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
    if len(spaced := names.filter(compute.not_equal(names, compute.utf8_trim_whitespace(names)))):
        notes.append(
            f"Names in {table.name} that begin or end with a space: {len(spaced):,}, such as "
            f"{shown(spaced[0].as_py())}. They were kept as they are; --trim strips the spaces."
        )
    if pair := _first_lookalikes(relations) or _first_lookalikes(entities):
        notes.append(
            f"Some names in {table.name} differ only in case, spacing or Unicode form, such as "
            f"{pair[0][:80]!a} and {pair[1][:80]!a}. They count as different names."
        )
    return notes
