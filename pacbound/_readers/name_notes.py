"""Names are never changed, but those that look like slips are pointed out."""

import polars as pl

from .._base.errors import shown
from .._graphs.graph import Graph


def _first_lookalikes(names: pl.Series) -> tuple[str, str] | None:
    is_ascii = (names.str.len_bytes() == names.str.len_chars()).all()
    normal = names if is_ascii else names.str.normalize("NFKC")
    likenesses = normal.str.to_lowercase().str.strip_chars()
    if likenesses.hash().n_unique() == len(names):  # needs far less memory than the names would
        return None
    twins = names.filter(likenesses == likenesses.filter(~likenesses.is_first_distinct()).first())
    return (twins[0], twins[1]) if len(twins) > 1 else None


def name_notes(graph: Graph) -> list[str]:
    entities, relations, notes = pl.Series(graph.entities), pl.Series(graph.relations), []
    names = pl.concat([entities, relations])
    if len(spaced := names.filter(names != names.str.strip_chars())):
        notes.append(
            f"Names in {graph.name} that begin or end with a space: {len(spaced):,}, such as "
            f"{shown(spaced[0])}. They were kept as they are; --trim strips the spaces."
        )
    if pair := _first_lookalikes(relations) or _first_lookalikes(entities):
        notes.append(
            f"Some names in {graph.name} differ only in case, spacing or Unicode form, such as "
            f"{pair[0][:80]!a} and {pair[1][:80]!a}. They count as different names."
        )
    return notes
