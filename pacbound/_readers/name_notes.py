"""Names are never changed, but those that look like slips are pointed out."""

import unicodedata
from collections.abc import Sequence

from .._graphs.graph import Graph


def _first_lookalikes(names: Sequence[str]) -> tuple[str, str] | None:
    seen: dict[str, str] = {}
    for name in names:
        likeness = unicodedata.normalize("NFKC", name).casefold().strip()
        if seen.setdefault(likeness, name) != name:
            return seen[likeness], name
    return None


def name_notes(graph: Graph) -> list[str]:
    notes = []
    if spaced := [name for name in (*graph.entities, *graph.relations) if name != name.strip()]:
        notes.append(
            f"Names in {graph.name} that begin or end with a space: {len(spaced):,}, such as "
            f"{spaced[0]!r}. They were kept as they are; --trim strips the spaces."
        )
    if pair := _first_lookalikes(graph.relations) or _first_lookalikes(graph.entities):
        notes.append(
            f"Some names in {graph.name} differ only in case, spacing or Unicode form, such as "
            f"{pair[0]!a} and {pair[1]!a}. They count as different names."
        )
    return notes
