"""The triples that a model learnt from. It knows them by heart, so they flatter any pool."""

import numpy as np

from .._base.errors import InputError, shown
from .._graphs.graph import Graph, marked_as_training, where


def refuse_marked(pool: Graph, remedy: str) -> None:
    if len(rows := np.flatnonzero(marked_as_training(pool))):
        raise InputError(
            f"{len(rows):,} triples of {pool.name} are marked in_training, first "
            f"{shown(pool.names(rows[:1])[0])} on {where(pool, int(rows[0]))}. The model has "
            f"seen them; {remedy}"
        )


def check_names(training: Graph, pool: Graph) -> list[str]:
    """Under other names no overlap can show. Returns notes where that is only likely."""
    shares_entity = not set(training.entities).isdisjoint(pool.entities)
    shares_relation = not set(training.relations).isdisjoint(pool.relations)
    has_ids = all(name.isdecimal() for name in training.relations)
    if not shares_relation and (has_ids or not shares_entity):
        raise InputError(
            f"the training triples, such as {shown(training.names(slice(1))[0])}, do not use the "
            f"names of {pool.name}, such as {shown(pool.names(slice(1))[0])}, so no overlap could "
            "show; give them by name and not by id, with their columns in the same order"
        )
    if shares_entity and shares_relation:
        return []
    kind = "relation" if shares_entity else "entity"
    return [
        f"{training.name} and {pool.name} share no {kind}. If they name the same ones "
        "differently, an overlap goes unnoticed."
    ]
