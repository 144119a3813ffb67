"""Give RDF blank nodes names that depend only on the graph, so that a draw can be repeated.

The standard algorithm for canonical RDF tries every order of the nodes that look alike, which can
take hours on fifty triples. This module takes just one order. Wherever those nodes form trees, the
resulting triples do not depend on which order that is.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

# For each blank node: whether it is the subject, the predicate, and the term at the other end.
Links = Mapping[Any, Sequence[tuple[bool, str, Any]]]


def _link_signatures(node: Any, links: Links, kinds: Mapping[Any, int]) -> list[tuple[Any, ...]]:
    """Describe each link of a node by its direction, its predicate and its other end.

    If the other end is a blank node too, it is described by its kind and not by its name.
    """
    return [
        (is_subject, predicate, kinds.get(other, -1), "" if other in kinds else repr(other))
        for is_subject, predicate, other in links[node]
    ]


def _kinds(links: Links) -> dict[Any, int]:
    """Sort the blank nodes into numbered kinds by colour refinement.

    Two nodes are of the same kind if nothing around them, however far away, tells them apart.
    """
    kinds, count = dict.fromkeys(links, 0), 1
    while True:
        views = {
            node: (kinds[node], *sorted(_link_signatures(node, links, kinds))) for node in links
        }
        numbers = {view: number for number, view in enumerate(sorted(set(views.values())))}
        kinds = {node: numbers[view] for node, view in views.items()}
        if len(numbers) <= count:
            return kinds
        count = len(numbers)


def stable_names(statements: Iterable[Sequence[Any]], blanks: Collection[Any]) -> dict[Any, str]:
    """Return a name for each of the `blanks`, derived from the structure of the graph."""
    links: defaultdict[Any, list[tuple[bool, str, Any]]] = defaultdict(list)
    for subject, predicate, thing in statements:
        if subject in blanks:
            links[subject].append((True, str(predicate), thing))
        if thing in blanks:
            links[thing].append((False, str(predicate), subject))
    kinds = _kinds(links)
    names: dict[Any, str] = {}
    # Name a node's neighbours right after it, so that two nodes that look alike never swap their
    # neighbours' names.
    waiting = sorted(links, key=kinds.__getitem__)
    while waiting:
        if (node := waiting.pop()) not in names:
            names[node] = f"_:anonymous{len(names)}"
            around = zip(_link_signatures(node, links, kinds), links[node], strict=True)
            ordered = sorted(around, key=lambda pair: pair[0])
            waiting += [other for _, (_, _, other) in ordered if other in kinds]
    return names
