"""Read the graph objects of PyKEEN, PyG, NetworkX and RDFLib, without importing those libraries."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np

from ..core.errors import InputError, shown
from ..core.graph import Graph, noted, with_source
from ..core.merging import joined, without_repeats
from . import pyg_graphs
from .blank_nodes import stable_names
from .cells import is_label
from .frames import as_rows, cell_text, is_arrow_frame, keys_in, read_frame
from .pyg_graphs import ONLY_RELATION, TEST, TRAINING, VALIDATION, Edge, Marked
from .rdf import literal_name
from .read_options import NAME_ROLES, ReadOptions

Columnar = dict[str, Sequence[Any]]
_RANDOM_NAME = re.compile("[0-9a-f]{32}")  # the random name that RDFLib's parsers give a blank node
_RELATION_ATTRIBUTES = ("relation", "predicate", "rel", "edge_type", "type", "label")
_VALIDATION_FILE = re.compile("(?i)(?<![a-z])(val|valid|validation|dev)(?![a-z])")
_PART_NAMES = {TRAINING: "training", VALIDATION: "validation", TEST: "test"}


@dataclass(frozen=True)
class Unpacked:
    """The triples of another library's object, as named columns in the object's own order.

    For a split, `parts` says whether each row is for training, validation or testing.
    """

    name: str
    columns: Columnar
    notes: tuple[str, ...] = ()
    parts: Sequence[int] = ()
    # RDF statements whose object is a literal. They are read only if the options ask for them.
    literal_rows: Sequence[tuple[str, ...]] = ()


def class_names(thing: object, library: str) -> set[str]:
    """Return the names of the object's class and base classes that `library` defines."""
    return {x.__name__ for x in type(thing).__mro__ if x.__module__.partition(".")[0] == library}


def _part(heads: Sequence[Any], relations: Sequence[Any], tails: Sequence[Any]) -> Columnar:
    return dict(zip(NAME_ROLES, (heads, relations, tails), strict=True))


def _columns(rows: Sequence[Sequence[Any]]) -> Columnar:
    return {role: [row[place] for row in rows] for place, role in enumerate(NAME_ROLES)}


def _of_marked(name: str, marked: Marked, notes: tuple[str, ...] = ()) -> Unpacked:
    """Build an `Unpacked` from triples that are each paired with their part of the split."""
    return Unpacked(name, _columns([row for row, _ in marked]), notes, [x for _, x in marked])


def _rows(found: Unpacked) -> list[Edge]:
    return list(zip(*(found.columns[role] for role in NAME_ROLES), strict=True))


def _factory_rows(factory: Any) -> list[Edge]:
    """Return the triples of a PyKEEN factory, as names if it has them and otherwise as ids."""
    has_names = hasattr(factory, "entity_to_id")
    return list((factory.triples if has_names else factory.mapped_triples).reshape(-1, 3).tolist())


def _from_pykeen(source: Any) -> Unpacked | None:
    """Unpack a PyKEEN factory or dataset, or return None for any other object."""
    classes = class_names(source, "pykeen")
    if "CoreTriplesFactory" in classes:
        return Unpacked("the factory", _columns(_factory_rows(source)))
    if "InductiveDataset" in classes:
        raise InputError(
            f"data must be one graph, and this {type(source).__name__} is an inductive dataset, "
            "which has two; pass the factories of one, such as "
            "(data.inductive_inference, data.inductive_testing)"
        )
    if "Dataset" not in classes:
        return None
    factories = {TRAINING: source.training, VALIDATION: source.validation, TEST: source.testing}
    marked = [
        (row, part) for part, x in factories.items() if x is not None for row in _factory_rows(x)
    ]
    return _of_marked(type(source).__name__, marked)


def _from_pyg(source: Any) -> Unpacked | None:
    """Unpack a PyG graph or a dataset of one graph, or return None for any other object."""
    classes = class_names(source, "torch_geometric")
    if "Dataset" in classes:
        if len(source) != 1:
            raise InputError(f"this PyG dataset holds {len(source):,} graphs; pass one of them")
        return _from_pyg(source[0])
    if not classes & {"Data", "HeteroData"}:
        return None
    name = "the HeteroData" if "HeteroData" in classes else "the Data"
    return _of_marked(name, pyg_graphs.marked_edges(source), _pyg_notes(source))


def _pyg_notes(data: Any) -> tuple[str, ...]:
    """Return notes on how the edge labels and relations of a PyG graph were read."""
    keys, notes = data.keys(), []
    if any("edge_label" in key for key in keys):
        notes.append("Every edge was read as true, and of edge_label_index all but the 0s.")
    if not hasattr(data, "edge_items") and not any("edge_type" in key for key in keys):
        notes.append(f"It has no edge_type, so every relation is called {ONLY_RELATION!r}.")
    return tuple(notes)


def _relation_attribute(edges: Sequence[Any]) -> str | None:
    """Return the name of the edge attribute that holds the relation, or None.

    In a graph made for drawing, "label" holds the relation. It is passed over if all its values are
    labels such as yes or no.
    """
    for name in _RELATION_ATTRIBUTES:
        values = {cell_text(own[name]) for _, _, own in edges if name in own}
        if values and not (name == "label" and all(map(is_label, values))):
            return name
    return None


def _from_networkx(source: Any) -> Unpacked | None:
    """Unpack a NetworkX graph, or return None for any other object."""
    if "Graph" not in class_names(source, "networkx"):
        return None
    edges = list(source.edges(data=True))
    attributes = set(keys_in([own for _, _, own in edges], "the NetworkX graph"))
    chosen = _relation_attribute(edges)
    keys = [key for _, _, key in source.edges(keys=True)] if source.is_multigraph() else [None]
    if chosen:
        relations = [own.get(chosen) for _, _, own in edges]
        notes = [f"The relations come from the edges' attribute {chosen!r}."]
    elif all(isinstance(key, str) for key in keys):
        relations, notes = keys, ["The relations come from the edges' keys."]
    else:
        relations = [ONLY_RELATION] * len(edges)
        notes = [f"No edge has an attribute 'relation', so each is called {ONLY_RELATION!r}."]
    part = _part([edge[0] for edge in edges], relations, [edge[1] for edge in edges])
    # Pass on the other attributes as columns. The table reader decides whether they are labels or
    # scores.
    for name in sorted(map(str, attributes - {chosen, *NAME_ROLES})):
        part[name] = [own.get(name) for _, _, own in edges]
    if not source.is_directed():
        notes.append("The graph is undirected: each edge was read once, in NetworkX's order.")
    return Unpacked("the NetworkX graph", part, tuple(notes))


def _from_rdflib(source: Any) -> Unpacked | None:
    """Unpack an RDFLib graph, or return None for any other object."""
    if "Graph" not in class_names(source, "rdflib"):
        return None
    statements = [statement[:3] for statement in source]  # an RDFLib Dataset yields quads
    blanks = {term for x in statements for term in x if "BNode" in class_names(term, "rdflib")}
    names = {term: f"_:{term}" for term in blanks}
    names |= stable_names(statements, set(filter(_RANDOM_NAME.search, blanks)))
    literals = {
        x[2]: literal_name(x[2]) for x in statements if "Literal" in class_names(x[2], "rdflib")
    }
    names |= literals

    def rows(has_literal: bool) -> list[tuple[str, ...]]:
        own = (x for x in statements if (x[2] in literals) == has_literal)
        return sorted({tuple(names.get(term, str(term)) for term in x) for x in own})

    # RDFLib iterates in no fixed order, so the rows are sorted.
    return Unpacked("the RDFLib graph", _columns(rows(False)), literal_rows=rows(True))


def _order_of(split: Sequence[Any]) -> tuple[int, ...]:
    """Return whether each member of a split is the training, the validation or the test part.

    The order follows the library's convention: PyKEEN puts testing before validation, and PyG after
    it. A PyKEEN factory remembers the file that it was read from, and a name such as valid.txt
    overrules the convention.
    """
    if not all(class_names(part, "pykeen") for part in split):
        return (TRAINING, TEST) if len(split) == 2 else (TRAINING, VALIDATION, TEST)
    files = (PurePath(str(part.metadata.get("path", ""))).name for part in split)
    named = [place for place, name in enumerate(files) if _VALIDATION_FILE.search(name)]
    order = (TRAINING, VALIDATION, TEST) if named == [1] else (TRAINING, TEST, VALIDATION)
    return order[: len(split)]


def _from_split(source: Any) -> Unpacked | None:
    """Unpack a training part and one or two held-back parts, as `factory.split()` returns them."""
    if not isinstance(source, list | tuple) or len(source) not in (2, 3):
        return None
    is_pyg = all(class_names(part, "torch_geometric") & {"Data", "HeteroData"} for part in source)
    if is_pyg and (members := pyg_graphs.edges_of_split(list(source))):
        notes = _pyg_notes(source[0])
    elif found := [x for part in source if (x := _from_pykeen(part) or _from_pyg(part))]:
        if len(found) != len(source) or any(len(set(x.parts)) > 1 for x in found):
            raise InputError(
                f"expected a training part and its held-back parts, got {shown(source)}"
            )
        members = [*map(_rows, found)]
        notes = tuple(dict.fromkeys(note for x in found for note in x.notes))
    else:
        return None
    order, name = _order_of(source), "the split"
    # The order goes into the name, which every result states, so that a wrong order is noticed.
    if len(order) == 3:
        name += f" ({', '.join(_PART_NAMES[part] for part in order)})"
        place = order.index(TEST)
        notes += (
            f"The {'second' if place == 1 else 'third'} part, of {len(members[place]):,} triples, "
            "was read as the test part, on which a ranking is checked. If the model was tuned on "
            "it, swap the last two parts.",
        )
    marked = [(row, part) for rows, part in zip(members, order, strict=True) for row in rows]
    return _of_marked(name, marked, notes)


_LIBRARIES: tuple[Callable[[Any], Unpacked | None], ...] = (
    _from_pykeen,
    _from_pyg,
    _from_networkx,
    _from_rdflib,
    _from_split,
)


def unpacked(source: object) -> Unpacked | None:
    """Unpack an object of a supported library, or a split of them. Otherwise return None."""
    return next((found for unpack in _LIBRARIES if (found := unpack(source))), None)


def rows_or_same(source: Any) -> Any:
    """Return the rows of a library's graph object or an Arrow frame, and anything else as is.

    The rows keep the object's own order, and include repeats.
    """
    found = unpacked(source)
    if found is None:
        return as_rows(source) if is_arrow_frame(source) else source
    return _rows(found)


def read_object(found: Unpacked, options: ReadOptions) -> Graph:
    """Read the triples, and mark those of a split as training, validation or test triples."""
    if found.literal_rows and options.literals:
        found = replace(found, columns=_columns([*_rows(found), *found.literal_rows]))
    elif skipped := len(found.literal_rows):
        note = f"Statements skipped because their object is a literal: {skipped:,}."
        found = replace(found, notes=(note,))
    filled = sorted({TRAINING, *found.parts})
    if filled == [TRAINING]:
        return noted(read_frame(found.columns, options, found.name), *found.notes)
    rows = list(zip(_rows(found), found.parts, strict=True))
    tables = (_columns([row for row, own in rows if own == part]) for part in filled)
    graphs = [read_frame(table, options, found.name) for table in tables]
    parts, whole = np.repeat(filled, list(map(len, graphs))), joined(found.name, graphs)
    whole = with_source(whole, in_train=parts == TRAINING, in_validation=parts == VALIDATION)
    return noted(without_repeats(whole), *found.notes)
