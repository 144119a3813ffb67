"""Where a result's data came from."""

from typing import Any

from .._base.records import Record
from .._graphs.graph import Graph


class Origin(Record):
    """What it takes to read a graph again. `origin` is empty for one that came from memory."""

    origin: str
    options: dict[str, Any]


def origin_of(graph: Graph) -> Origin:
    return Origin(origin=graph.source.origin, options=graph.source.reading)
