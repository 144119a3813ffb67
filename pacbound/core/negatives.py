"""False triples made by replacing the head or the tail of true ones."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, option
from .graph import FALSE, TRUE, Graph, Ids, Mask, canonical_order, keys, keys_of, noted
from .randomness import Stream

Negatives = Literal["uniform", "plausible"]
_OWN_ATTEMPTS, _ATTEMPTS = 100, 400


def among(wanted: NDArray[Any], sorted_keys: NDArray[Any]) -> Mask:
    """Return a mask of the `wanted` keys that occur in `sorted_keys`."""
    places = np.searchsorted(sorted_keys, wanted).clip(max=len(sorted_keys) - 1)
    found: Mask = sorted_keys[places] == wanted
    return found


def corrupt(facts: Ids, entities: int, rng: Stream) -> Ids:
    """Return the triples, each with its head or tail replaced by a uniformly random entity."""
    changed = facts.copy()
    places = 2 * rng.below(2, len(facts))
    changed[np.arange(len(facts)), places] = rng.below(entities, len(facts))
    return changed


class _Plausible:
    """A corrupter that replaces a head or tail by an entity seen there under the same relation."""

    def __init__(self, facts: Ids, relations: int) -> None:
        slots = [np.stack([2 * facts[:, 1] + side, facts[:, 2 * side]], 1) for side in (0, 1)]
        slot, self.entities = np.unique(np.concatenate(slots), axis=0).T
        self.starts = np.searchsorted(slot, np.arange(2 * relations + 1))

    def __call__(self, facts: Ids, entities: int, rng: Stream) -> Ids:
        """Return the facts with a head or tail redrawn from those seen with the same relation."""
        changed, sides = facts.copy(), rng.below(2, len(facts))
        slots = 2 * facts[:, 1] + sides
        chosen = self.starts[slots] + rng.below(np.diff(self.starts)[slots], len(facts))
        changed[np.arange(len(facts)), 2 * sides] = self.entities[chosen]
        return changed


def with_negatives(graph: Graph, kind: Negatives, rng: Stream) -> Graph:
    """Return the graph with one distinct, generated false triple added for each true one.

    A generated triple is never one that the graph already holds. If too few are found, a note says
    so, and if none is found an error is raised.
    """
    order = canonical_order(graph)
    facts = waiting = order[graph.labels[order] == TRUE]
    sizes, wanted = (len(graph.entities), len(graph.relations)), len(waiting)
    change = corrupt if kind == "uniform" else _Plausible(graph.triples[waiting], sizes[1])
    known, made_keys = np.sort(keys(graph)), keys(graph)[:1]
    made, parents = [], []
    for attempt in range(_ATTEMPTS):
        if attempt >= _OWN_ATTEMPTS:  # these facts seem to have no corruption left, so use others
            waiting = facts[rng.below(wanted, len(waiting))]
        tried = change(graph.triples[waiting], sizes[0], rng)
        distinct, rows = np.unique(keys_of(tried, *sizes), return_index=True)
        is_new = ~among(distinct, known) & ~among(distinct, made_keys)
        made.append(tried[rows[is_new]])
        parents.append(waiting[rows[is_new]])
        made_keys = np.sort(np.concatenate([made_keys, distinct[is_new]]), kind="stable")
        waiting = np.delete(waiting, rows[is_new])
        if not len(waiting):
            break
    if len(waiting) == wanted:
        other = "" if kind == "uniform" else f", or try {option('negatives', 'uniform')}"
        raise InputError(
            f"no {kind} false triple can be made from {graph.name}, since every candidate is "
            f"true; label some false triples{other}"
        )
    in_train = graph.source.in_train
    if in_train is not None:  # a false triple joins the same part of the split as its true one
        in_train = np.append(in_train, in_train[np.concatenate(parents)])
    pool = replace(
        graph,
        triples=np.concatenate([graph.triples, *made]),
        labels=np.append(graph.labels, np.full(wanted - len(waiting), FALSE, np.int8)),
        scores=None,
        source=replace(
            graph.source, in_train=in_train, in_validation=None, lines=None, seen_by_model=None
        ),
    )
    if not len(waiting):
        return pool
    return noted(
        pool, f"The pool is {len(waiting):,} false triples short: no more {kind} ones were found."
    )
