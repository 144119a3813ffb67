"""Match arrays with an entry per row of the user's data to the triples of the graph.

Such an array holds a model's scores, or says which rows the model was trained on.
"""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.graph import Data, Graph, Ids, Mask, Scores, is_data_frame
from ..readers.objects import rows_or_same, unpacked

_REMEDY = "pass graph = read_graph(data) as the data, and follow the order of graph.names()"


def as_numbers(given: Any) -> NDArray[Any] | None:
    """Return a list, array, tensor or series of numbers as an array, and None for anything else.

    Raise an error for two columns of floats, which are likely to be the scores of both classes.
    """
    if not (isinstance(given, list | tuple | range) or hasattr(given, "tolist")):
        return None
    # NumPy cannot take a tensor that is on a GPU, in bfloat16 or has a gradient.
    values = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(values, list | tuple | range) or not len(values):
        return None
    try:
        array = np.asarray(values)
    except ValueError:  # its items differ in length
        return None
    is_column = array.ndim == 1 or (array.ndim == 2 and 1 in array.shape and array.shape != (1, 3))
    if array.shape[1:] == (2,) and array.dtype.kind == "f":
        raise InputError("expected one score for each triple, got two; pass the second column")
    return array.ravel() if is_column and array.dtype.kind in "biuf" else None


def _graph_rows(data: Any, graph: Graph) -> Ids:
    """Return the index in the graph of each row of the data, in the user's order.

    Raise an error if the rows cannot be matched, because some were left out when they were read.
    """
    if unpacked(data):  # another library's graph, whose rows may have been reordered by split
        places = {triple: row for row, triple in enumerate(graph.names())}
        names = (tuple(map(str, triple)) for triple in rows_or_same(data))
        rows = np.array([places.get(triple, -1) for triple in names], np.int64)  # type: ignore[arg-type]
        is_whole = bool((rows >= 0).all())
    else:
        rows, lines = np.arange(len(graph)), graph.source.lines
        if isinstance(data, str | os.PathLike):
            is_whole = lines is None or (lines[0] <= 2 and bool((np.diff(lines) == 1).all()))
        else:
            column = next(iter(data.values())) if isinstance(data, Mapping) else data
            is_whole = hasattr(column, "__len__") and len(column) == len(graph)
    if not is_whole:
        raise InputError(
            f"an array must have an entry for each row of the data, but rows of {graph.name} were "
            f"left out as it was read, such as repeats; {_REMEDY}"
        )
    return rows


def _refuse_other_index(given: Any, data: Data) -> None:
    """Raise an error if a pandas series has a different index from the data frame."""
    is_series = hasattr(given, "iloc")
    if is_series and is_data_frame(data) and not given.index.equals(data.index):  # type: ignore[attr-defined]
        raise InputError("a series must have the data frame's index, in its order; reindex it")


def scores_by_row(given: Any, data: Data, graph: Graph) -> Scores:
    """Return the score of each triple of the graph, given one score for each row of the data.

    Raise an error if the scores do not match the rows, or the graph has no false triple.
    """
    _refuse_other_index(given, data)
    values, rows = as_numbers(given), _graph_rows(data, graph)
    assert values is not None
    if len(values) != len(rows):
        raise InputError(
            f"expected a score for each of the {len(rows):,} triples of {graph.name}, got "
            f"{len(values):,}"
        )
    if not graph.negatives:
        raise InputError(
            f"an array of scores needs false triples among the data, and {graph.name} has none; "
            "add some, with a label column, or pass a function that scores any named triples"
        )
    scores = np.full(len(graph), np.nan)
    scores[rows] = values
    return scores


def training_rows(given: Any, data: Data, graph: Graph) -> Mask:
    """Return a mask of the graph's training triples, given a mask or indices of the data's rows.

    Raise an error if they do not match the rows, are ambiguous, or name all triples or none.
    """
    values, rows = as_numbers(given), _graph_rows(data, graph)
    assert values is not None
    if hasattr(given, "get_indexer") and is_data_frame(data):  # a pandas index holds row labels
        if not data.index.is_unique:  # type: ignore[attr-defined]
            raise InputError("the data frame's index has repeats; pass a mask as training")
        values = data.index.get_indexer(given)  # type: ignore[attr-defined]
    is_mask = values.dtype.kind == "b" or (len(values) > 2 and np.isin(values, (0, 1)).all())
    index = getattr(data, "index", None) if is_data_frame(data) else None
    if not (is_mask or hasattr(given, "get_indexer") or index is None or [*index] == [*rows]):
        raise InputError(
            "the data frame's index is not 0, 1, 2 and so on, so plain numbers may be positions or "
            "row labels; pass a mask, or the training frame's own index, as training"
        )
    if is_mask:
        _refuse_other_index(given, data)
        if len(values) != len(rows):
            raise InputError(
                f"a mask needs an entry for each of the {len(rows):,} triples of {graph.name}, "
                f"got {len(values):,}"
            )
        values = np.flatnonzero(values)
    if len(wrong := values[~np.isin(values, np.arange(len(rows)))]):
        raise InputError(f"training indices must be from 0 to {len(rows) - 1:,}, got {wrong[0]}")
    in_train = np.isin(np.arange(len(graph)), rows[values.astype(np.int64)])
    if in_train.all() or not in_train.any():
        raise InputError(
            f"training must name some of the triples of {graph.name} and leave others unseen, but "
            f"names {int(in_train.sum()):,} of {len(graph):,}"
        )
    return in_train
