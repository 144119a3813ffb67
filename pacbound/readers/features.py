"""Read or compute entity and relation features, from arrays, tables keyed by name, or text."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from ..core.errors import InputError, import_extra, option, option_name, shown
from ..core.graph import Graph, noted, with_files
from ..core.writing import PathLike
from . import published
from .cells import is_number, read_numbers
from .keyed import keyed_rows

Features = NDArray[np.float32]
GivenFeatures = PathLike | Mapping[str, ArrayLike] | ArrayLike
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def _require_all(names: Sequence[str], table: Mapping[str, Any], source: object) -> None:
    """Raise an error if any of the names has no row in the table."""
    if missing := [name for name in names if name not in table]:
        raise InputError(
            f"{source} has no row for {len(missing):,} names, first {shown(missing[0])}"
        )


def _from_table(path: Path, names: Sequence[str]) -> NDArray[np.float64]:
    """Read a table file keyed by name, and return its numbers in the order of `names`."""
    table = keyed_rows(path)
    _require_all(names, table, path)
    width = len(table[names[0]][1])
    for line, cells in map(table.__getitem__, names):
        if len(cells) != width or not all(map(is_number, cells)):
            raise InputError(f"line {line} of {path} must hold a name and {width} numbers")
    lines, rows = zip(*(table[name] for name in names), strict=True)
    texts = pa.array([cell for row in rows for cell in row], pa.string())
    return read_numbers(texts, np.repeat(lines, width), path, None).reshape(len(names), width)


def _matrix(source: Any, names: Sequence[str], row_counts: Sequence[int], kind: str) -> Features:
    """Load features from an array, a mapping or a file, and check their shape and values."""
    place = source if isinstance(source, str | os.PathLike) else f"the {kind} features"
    try:
        if isinstance(source, Mapping):
            _require_all(names, source, place)
            source = [source[name] for name in names]
        elif place is source and Path(source).suffix.lower() == ".npy":
            source = np.load(source, mmap_mode="r", allow_pickle=False)
        elif place is source:
            source = _from_table(Path(source), names)
        with np.errstate(over="ignore"):
            matrix = np.array(source, dtype=np.float32)
    except InputError:
        raise
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise InputError(f"cannot read {place} as an array of numbers: {error}") from None
    if matrix.ndim != 2 or len(matrix) not in row_counts or not matrix.shape[1]:
        raise InputError(
            f"{place} must have {' or '.join(map(str, row_counts))} rows, in the order of the "
            f"graph's {kind} names, got shape {matrix.shape}; a table keyed by name needs no order"
        )
    if not np.isfinite(matrix).all() or not matrix.any():
        raise InputError(f"{place} must hold finite numbers, not all of them 0")
    return matrix


def _with_inverses(rows: Features, relations: int) -> Features:
    """Add rows for the inverse relations and the self-loop, unless they are there already.

    An inverse gets the negated row of its relation, and the self-loop gets a row of zeros.
    """
    if len(rows) > relations:
        return rows
    return np.concatenate([rows, -rows, np.zeros_like(rows[:1])])


def principal_components(rows: NDArray[np.floating], size: int) -> Features:
    """Project the rows onto their first `size` principal components."""
    centred = rows - rows.mean(axis=0) if len(rows) > 1 else rows
    _, _, axes = np.linalg.svd(centred.astype(float), full_matrices=False)
    axes = axes[:size]
    # The sign of an axis is arbitrary. Fixing it keeps the features the same on every machine.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return (centred @ axes.T).astype(np.float32)


def _from_text(graph: Graph, size: int, descriptions: Any) -> tuple[Features, Features]:
    """Return entity and relation features by embedding the names and any descriptions."""
    library = import_extra("sentence_transformers", "text", "computing text features")
    if isinstance(descriptions, str | os.PathLike):
        table = keyed_rows(Path(descriptions))
        descriptions = {name: " ".join(cells) for name, (_, cells) in table.items()}
    if descriptions and not descriptions.keys() & {*graph.entities, *graph.relations}:
        raise InputError(f"no description belongs to a name in {graph.name}; key them by name")
    try:
        encoder = library.SentenceTransformer(TEXT_MODEL, device="cpu")
    except OSError as error:
        raise InputError(
            f"cannot download {TEXT_MODEL} ({type(error).__name__}); run once with a network, "
            "or give features in a file"
        ) from None

    def embed(names: Sequence[str]) -> Features:
        texts = [f"{name.replace('_', ' ')} {(descriptions or {}).get(name, '')}" for name in names]
        return principal_components(encoder.encode(texts, show_progress_bar=False), size)

    return embed(graph.entities), embed(graph.relations)


def with_features(
    graph: Graph,
    entities: GivenFeatures | None = None,
    relations: GivenFeatures | None = None,
    text_dimension: int | None = None,
    descriptions: PathLike | Mapping[str, str] | None = None,
) -> Graph:
    """Give a graph features in place of one-hot inputs.

    Args:
        graph: What `read_graph` returned.
        entities: An array or .npy file in the order of `graph.entities`, or a dict or table file
            keyed by name.
        relations: The same for the relations.
        text_dimension: Compute whichever of the two is not given from the names, and reduce it to
            this dimension by PCA.
        descriptions: Text to embed beside each name, as a dict or a table file.

    Returns:
        The same triples, with the features.

    Examples:
        >>> graph = pacbound.read_graph([("ash", "near", "oak")])
        >>> pacbound.with_features(graph, {"ash": [1, 0], "oak": [0.5, 2]}).entity_features.shape
        (2, 2)
    """
    if descriptions is not None and text_dimension is None:
        raise InputError(
            f"descriptions are read for text features only; give {option('text_dimension')} too"
        )
    if text_dimension is not None:
        if not isinstance(text_dimension, int) or text_dimension < 1:
            raise InputError(
                f"{option_name('text_dimension')} must be 1 or more, got {shown(text_dimension)}"
            )
        if entities is not None and relations is not None:
            raise InputError(
                f"{option('text_dimension')} has no effect, since both kinds of features are "
                "given; omit it"
            )
        computed = _from_text(graph, text_dimension, descriptions)
        entities = computed[0] if entities is None else entities
        relations = computed[1] if relations is None else relations
        graph = noted(graph, f"Text features come from {TEXT_MODEL}, reduced by PCA.")
    files = [x for x in (entities, relations, descriptions) if isinstance(x, str | os.PathLike)]
    graph = with_files(graph, *map(Path, files))
    if entities is not None:
        rows = _matrix(entities, graph.entities, [len(graph.entities)], "entity")
        graph = replace(graph, entity_features=rows)
    if relations is not None:
        count = len(graph.relations)
        rows = _matrix(relations, graph.relations, [count, 2 * count + 1], "relation")
        graph = replace(graph, relation_features=_with_inverses(rows, count))
    return graph


def with_given_features(graph: Graph) -> Graph:
    """Return the graph with the features from its folder, or the paper's for FB15K237."""
    is_published = graph.source.origin in published.GRAPHS
    folder = Path(graph.source.origin)
    if is_published:
        folder = published.folder_of(graph.source.origin)
    files = [folder / f"{kind}_features.npy" for kind in ("entity", "relation")]
    if files[0].is_file():
        return with_features(graph, files[0], files[1] if files[1].is_file() else None)
    if graph.source.origin == "FB15K237":
        entities, relations = map(published.published_features, ("entity", "relation"))
        return with_features(graph, entities, relations)
    raise InputError(f"{graph.name} comes with no features: there is no {files[0].name} in it")
