"""Find the triples on which two models disagree. On each, exactly one of the two is right."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import InputError, option, shown
from ..core.graph import (
    UNLABELLED,
    Graph,
    Mask,
    locate,
    marked_as_training,
    noted,
    subset,
    with_source,
)
from ..core.merging import joined
from ..core.options import TwoRules, names_no_rule
from ..core.splits import in_order
from ..core.writing import PathLike
from .draw_records import read_record, record_path
from .guards import check_names


@dataclass(frozen=True, eq=False)
class Disagreements:
    """The triples on which two models disagree, and the pool that they come from.

    The score of each of the `triples` is 1 if the first model accepts it, and −1 otherwise. `pool`
    holds every triple that either model answers, except those that one of them was trained on.
    """

    triples: Graph
    pool: Graph

    def swapped(self) -> Graph:
        """Return the disagreements as they would be with the two models in reverse order."""
        assert self.triples.scores is not None
        return replace(self.triples, scores=-self.triples.scores)


def rules_under(given: TwoRules, record: PathLike | None) -> TwoRules:
    """Return the rules for what the two models accept: those given, or else the draw's own.

    A given rule cannot change the question, since the draw's checksum rejects any other set of
    disagreements.
    """
    if not record:
        return given
    draw = read_record(record_path(record))
    rule = draw if names_no_rule(given) else given
    return TwoRules(
        threshold=rule.threshold,
        all_accepted=rule.all_accepted,
        second_threshold=given.second_threshold,
        lower_is_better=given.lower_is_better or draw.lower_is_better,
    )


def _accepts(table: Graph, pool: Graph, threshold: float | None, lower_is_better: bool) -> Mask:
    """Return whether the model behind `table` accepts each triple of the pool.

    Without a threshold, the table is taken as the list of accepted triples.
    """
    rows = locate(pool, table)
    if threshold is None:
        return rows >= 0
    if table.scores is None:
        raise InputError(
            f"{table.name} has no score column; call it score in the header, or pass "
            f"{option('all_accepted', True)} if both files are lists of accepted triples"
        )
    if len(lacking := np.flatnonzero(rows < 0)):
        raise InputError(
            f"{table.name} lacks {len(lacking):,} of the other file's triples, first "
            f"{shown(pool.names(lacking[:1])[0])}; score the same triples with both models, or "
            f"pass {option('all_accepted', True)} if the files are lists of accepted triples"
        )
    return table.scores[rows] < threshold if lower_is_better else table.scores[rows] > threshold


def _is_marked(table: Graph, pool: Graph) -> Mask:
    """Return whether `table` marks each triple of the pool as a training triple."""
    rows = locate(pool, table)
    return (rows >= 0) & marked_as_training(table)[rows]


def disagreements_of(first: Graph, second: Graph, rules: TwoRules) -> Disagreements:
    """Return the triples on which two models disagree. Raise an error if there are none."""
    if names_no_rule(rules):
        raise InputError(
            f"say what the two models accept: {option('threshold')}, with "
            f"{option('second_threshold')} if the second has its own, or "
            f"{option('all_accepted', True)}"
        )
    notes = check_names(second, first) if rules.all_accepted else []
    only_second = subset(second, locate(second, first) < 0)
    pool = in_order(joined(f"{first.name} and {second.name}", [first, only_second]))
    # The tables' own labels are not those of a draw from the disagreements.
    pool = with_source(
        replace(pool, labels=np.full(len(pool), UNLABELLED, np.int8)), has_labels=False
    )
    is_trained = _is_marked(first, pool) | _is_marked(second, pool)
    if is_trained.any():
        notes.append(f"{is_trained.sum():,} triples marked in_training are left out of the pool.")
    pool = noted(subset(pool, ~is_trained), *notes)
    own_threshold = rules.threshold if rules.second_threshold is None else rules.second_threshold
    by_first, by_second = (
        _accepts(first, pool, rules.threshold, rules.lower_is_better),
        _accepts(second, pool, own_threshold, rules.lower_is_better),
    )
    if (by_first == by_second).all():
        raise InputError(f"{pool.name} give the same answer to every triple, so they err alike")
    differing = subset(replace(pool, scores=np.where(by_first, 1.0, -1.0)), by_first != by_second)
    return Disagreements(replace(differing, name=f"the disagreements of {pool.name}"), pool)
