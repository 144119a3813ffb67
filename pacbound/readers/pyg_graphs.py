"""Extract the edges of PyG's Data and HeteroData, with their split, without importing PyG."""

from collections.abc import Iterator
from typing import Any

from ..core.errors import InputError

Edge = tuple[Any, Any, Any]
Marked = list[tuple[Edge, int]]  # each edge with its part of the split
ONLY_RELATION = "edge"
# The parts of a split. A triple that is in several counts as being in the first of them.
TRAINING, VALIDATION, TEST = range(3)
_PARTS = {"train": TRAINING, "val": VALIDATION, "valid": VALIDATION, "test": TEST}
_SUPERVISED = ("pos_edge_label_index", "edge_label_index")
_NO_RELATIONS = (
    "RandomLinkSplit has dropped the edge_type of the edges that it held back, so they are no "
    "triples; split a HeteroData instead, or mark the training edges with train_mask"
)


def _stores(data: Any) -> Iterator[tuple[tuple[str, str, str] | None, Any]]:
    """Yield each edge type with its storage. A homogeneous graph has one, with the type None."""
    yield from data.edge_items() if hasattr(data, "edge_items") else [(None, data)]


def _edges(kind: tuple[str, str, str] | None, ends: Any, types: Any = None) -> list[Edge]:
    """Convert an edge index to triples.

    The relation comes from `kind`, the edge type of a heterogeneous graph, or else from `types`,
    which has an entry per edge.
    """
    heads, tails = ends.tolist()
    if kind:  # each node type has its own ids, so a name includes both type and id
        pairs = zip(heads, tails, strict=True)
        return [(f"{kind[0]}:{head}", kind[1], f"{kind[2]}:{tail}") for head, tail in pairs]
    relations = [ONLY_RELATION] * len(heads) if types is None else types.flatten().tolist()
    return list(zip(heads, relations, tails, strict=True))


def own_edges(kind: tuple[str, str, str] | None, store: Any, prefix: str = "") -> list[Edge]:
    """Return the triples of one edge_index, such as train_edge_index for the prefix train_."""
    return _edges(kind, store[f"{prefix}edge_index"], getattr(store, f"{prefix}edge_type", None))


def _parts_by_masks(store: Any, is_homogeneous: bool) -> list[int]:
    """Return the part of each edge, as train_mask, val_mask and test_mask give it."""
    count = store.edge_index.shape[1]
    if is_homogeneous and count == store.num_nodes and "y" in store:
        return [TRAINING] * count  # beside labels for the nodes, masks select nodes, not edges
    found = ((part, getattr(store, f"{name}_mask", None)) for name, part in _PARTS.items())
    masks = {part: mask.tolist() for part, mask in found if mask is not None and len(mask) == count}
    # Edges that are in no mask go to the training part if it has no mask, or else to the test part
    # if it has none, or else to validation. So if there is a test mask, they are never checked as
    # test edges.
    rest = next((part for part in (TRAINING, TEST) if part not in masks), VALIDATION)
    return [next((part for part in masks if masks[part][i]), rest) for i in range(count)]


def supervised_edges(data: Any) -> list[Edge] | None:
    """Return the true edges that RandomLinkSplit gave this part to predict.

    Its false edges are made up, so they are left out. Return None if the part has no edges to
    predict. Raise an error if the split has dropped their relations.
    """
    found: list[Edge] | None = None
    for kind, store in _stores(data):
        if "edge_type_index" in store or "pos_edge_type_index" in store:
            raise InputError(_NO_RELATIONS)
        key = next((key for key in _SUPERVISED if key in store), None)
        if key is None:
            continue
        ends, labels = store[key], getattr(store, key.removesuffix("_index"), None)
        if labels is not None and key == "edge_label_index":
            ends = ends[:, labels.flatten(1).any(1) if labels.ndim > 1 else labels != 0]
        edges = _edges(kind, ends)
        if kind is None and "edge_type" in store:
            if not set(edges) <= set(_edges(kind, store.edge_index)):
                raise InputError(_NO_RELATIONS)
            edges = []  # they are already in edge_index, where they have their relations
        found = [*(found or []), *edges]
    return found


def marked_edges(data: Any) -> Marked:
    """Return the edges in the object's own order, each with its part of the split."""
    if "train_edge_index" in data:  # its edge_index holds the same facts, with inverses
        names = [name for name in _PARTS if f"{name}_edge_index" in data]
        return [(edge, _PARTS[x]) for x in names for edge in own_edges(None, data, f"{x}_")]
    if "edge_index" not in data:
        raise InputError(f"this {type(data).__name__} has no edge_index, so it holds no triples")
    supervised = supervised_edges(data) or []
    marked: Marked = []
    for kind, store in _stores(data):
        if "edge_index" in store:
            parts = _parts_by_masks(store, is_homogeneous=kind is None)
            marked += zip(own_edges(kind, store), parts, strict=True)
    known = {edge for edge, _ in marked} if supervised else set()
    return marked + [(edge, TEST) for edge in supervised if edge not in known]


def edges_of_split(split: list[Any]) -> list[list[Edge]] | None:
    """Return each part's own edges, or None if RandomLinkSplit did not make these parts.

    The edge_index of a later part holds the edges of the earlier parts, so only the edges that it
    has to predict count as its own.
    """
    held = [supervised_edges(data) for data in split[1:]]
    if any(edges is None for edges in held):
        return None
    return [[edge for edge, _ in marked_edges(split[0])], *(edges or [] for edges in held)]
