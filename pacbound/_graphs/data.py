"""The forms in which a caller may hand over triples."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeGuard

from .graph import Graph


class DataFrame(Protocol):
    """What pacbound uses of a pandas data frame. It does not depend on pandas."""

    @property
    def iloc(self) -> Any: ...

    @property
    def columns(self) -> Any: ...

    def to_numpy(self) -> Any: ...


Column = Iterable[object]
# A data frame, columns by name, or rows such as tuples or those of an array.
Table = DataFrame | Mapping[str, Column] | Iterable[Iterable[object]]
Triples = Graph | Table
# A string is a file, a folder or the name of a known graph.
Data = str | os.PathLike[str] | Triples


def is_data_frame(table: object) -> TypeGuard[DataFrame]:
    return hasattr(table, "iloc")
