"""Names are never changed, but those that look like slips are pointed out."""

import pyarrow as pa
from pyarrow import compute

from .._base.errors import shown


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
