"""Read the graph objects of PyKEEN, PyG, NetworkX and RDFLib, without importing those libraries."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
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

_RANDOM_NAME = re.compile("[0-9a-f]{32}")  # the random name that RDFLib's parsers give a blank node
_RELATION_ATTRIBUTES = ("relation", "predicate", "rel", "edge_type", "type", "label")
_VALIDATION_FILE = re.compile("(?i)(?<![a-z])(val|valid|validation|dev)(?![a-z])")
_PART_NAMES = {TRAINING: "training", VALIDATION: "validation", TEST: "test"}


@dataclass(frozen=True)
class Unpacked:
    """The triples of another library's object, in the object's own order.

    Each triple is paired with its part of the split. `columns` holds the edges' other attributes.
    `literal_rows` are RDF statements whose object is a literal, which are read only on request.
    """

    name: str
    marked: Marked
    notes: tuple[str, ...] = ()
    columns: dict[str, list[Any]] = field(default_factory=dict)
    literal_rows: Sequence[Edge] = ()


def class_names(thing: object, library: str) -> set[str]:
    """Return the names of the object's class and base classes that `library` defines."""
    return {x.__name__ for x in type(thing).__mro__ if x.__module__.partition(".")[0] == library}


def _from_factory(factory: Any, part: int = TRAINING) -> Unpacked:
    """Unpack a PyKEEN factory, as names if it has them and otherwise as ids."""
    triples = factory.triples if hasattr(factory, "entity_to_id") else factory.mapped_triples
    return Unpacked("the factory", [(tuple(row), part) for row in triples.reshape(-1, 3).tolist()])


def _from_pykeen_dataset(data: Any) -> Unpacked:
    """Unpack the three parts of a PyKEEN dataset, and raise an error for an inductive one."""
    if "InductiveDataset" in class_names(data, "pykeen"):
        raise InputError(
            f"data must be one graph, and this {type(data).__name__} is an inductive dataset, "
            "which has two; pass the factories of one, such as "
            "(data.inductive_inference, data.inductive_testing)"
        )
    factories = {TRAINING: data.training, VALIDATION: data.validation, TEST: data.testing}
    parts = [_from_factory(x, part) for part, x in factories.items() if x is not None]
    return Unpacked(type(data).__name__, [row for part in parts for row in part.marked])


def _from_pyg_dataset(data: Any) -> Unpacked:
    """Unpack the only graph of a PyG dataset, and raise an error if it has several."""
    if len(data) != 1:
        raise InputError(f"this PyG dataset holds {len(data):,} graphs; pass one of them")
    return _from_pyg(data[0])


def _from_pyg(data: Any) -> Unpacked:
    """Unpack PyG's `Data` or `HeteroData`."""
    name = "the HeteroData" if hasattr(data, "edge_items") else "the Data"
    return Unpacked(name, pyg_graphs.marked_edges(data), _pyg_notes(data))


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


def _from_networkx(source: Any) -> Unpacked:
    """Unpack a NetworkX graph."""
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
    marked = [((x[0], name, x[1]), TRAINING) for x, name in zip(edges, relations, strict=True)]
    # The table reader decides whether the other attributes are labels or scores.
    others = sorted(map(str, attributes - {chosen, *NAME_ROLES}))
    columns = {name: [own.get(name) for _, _, own in edges] for name in others}
    if not source.is_directed():
        notes.append("The graph is undirected: each edge was read once, in NetworkX's order.")
    return Unpacked("the NetworkX graph", marked, tuple(notes), columns)


def _from_rdflib(source: Any) -> Unpacked:
    """Unpack an RDFLib graph."""
    statements = [statement[:3] for statement in source]  # an RDFLib Dataset yields quads
    blanks = {term for x in statements for term in x if "BNode" in class_names(term, "rdflib")}
    names = {term: f"_:{term}" for term in blanks}
    names |= stable_names(statements, set(filter(_RANDOM_NAME.search, blanks)))
    literals = {
        x[2]: literal_name(x[2]) for x in statements if "Literal" in class_names(x[2], "rdflib")
    }
    names |= literals

    def rows(has_literal: bool) -> list[Any]:
        own = (x for x in statements if (x[2] in literals) == has_literal)
        return sorted({tuple(names.get(term, str(term)) for term in x) for x in own})

    # RDFLib iterates in no fixed order, so the rows are sorted.
    return Unpacked(
        "the RDFLib graph", [(row, TRAINING) for row in rows(False)], literal_rows=rows(True)
    )


# For each library and class, the function that unpacks its objects.
_CLASSES: dict[tuple[str, str], Callable[[Any], Unpacked]] = {
    ("pykeen", "CoreTriplesFactory"): _from_factory,
    ("pykeen", "Dataset"): _from_pykeen_dataset,
    ("pykeen", "InductiveDataset"): _from_pykeen_dataset,
    ("torch_geometric", "Dataset"): _from_pyg_dataset,
    ("torch_geometric", "Data"): _from_pyg,
    ("torch_geometric", "HeteroData"): _from_pyg,
    ("networkx", "Graph"): _from_networkx,
    ("rdflib", "Graph"): _from_rdflib,
}


def _from_class(source: object, libraries: Collection[str] | None = None) -> Unpacked | None:
    """Unpack an object of a known class, of these `libraries` if given. Otherwise return None."""
    for (library, name), unpack in _CLASSES.items():
        if library in (libraries or [library]) and name in class_names(source, library):
            return unpack(source)
    return None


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
    elif found := [
        *filter(None, (_from_class(part, ("pykeen", "torch_geometric")) for part in source))
    ]:
        if len(found) != len(source) or any(len({part for _, part in x.marked}) > 1 for x in found):
            raise InputError(
                f"expected a training part and its held-back parts, got {shown(source)}"
            )
        members = [[row for row, _ in x.marked] for x in found]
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
    return Unpacked(name, marked, notes)


def unpacked(source: object) -> Unpacked | None:
    """Unpack an object of a supported library, or a split of them. Otherwise return None."""
    return _from_class(source) or _from_split(source)


def rows_or_same(source: Any) -> Any:
    """Return the rows of a library's graph object or an Arrow frame, and anything else as is.

    The rows keep the object's own order, and include repeats.
    """
    if found := unpacked(source):
        return [row for row, _ in found.marked]
    return as_rows(source) if is_arrow_frame(source) else source


def read_object(found: Unpacked, options: ReadOptions) -> Graph:
    """Read the triples, and mark those of a split as training, validation or test triples."""
    notes, marked = found.notes, found.marked
    if options.literals:
        marked = marked + [(row, TRAINING) for row in found.literal_rows]
    elif skipped := len(found.literal_rows):
        notes = (f"Statements skipped because their object is a literal: {skipped:,}.",)

    def read_part(part: int) -> Graph:
        rows = [row for row, own in marked if own == part]
        names = {role: [row[place] for row in rows] for place, role in enumerate(NAME_ROLES)}
        return read_frame(names | found.columns, options, found.name)

    filled = sorted({TRAINING, *(part for _, part in marked)})
    graphs = [*map(read_part, filled)]
    if filled == [TRAINING]:
        return noted(graphs[0], *notes)
    parts, whole = np.repeat(filled, list(map(len, graphs))), joined(found.name, graphs)
    whole = with_source(whole, in_train=parts == TRAINING, in_validation=parts == VALIDATION)
    return noted(without_repeats(whole), *notes)
