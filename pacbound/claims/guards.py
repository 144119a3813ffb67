"""Test whether the checked triples look like the unseen ones, and whether the model saw any.

Passing a test proves nothing, so an assumption that passes is still assumed, not checked.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..core.errors import InputError, shown
from ..core.graph import (
    Graph,
    Ids,
    Mask,
    Scores,
    keys_of,
    locate,
    marked_as_training,
    subset,
    translate,
    where,
)
from ..core.merging import renamed
from ..core.splits import Split, cut_at_random
from ..stats.shift import clear_excess, clear_shift
from .learnt import Learnt
from .log import Log
from .reasons import Code, Reason

_HELD_SHARE = 0.1


def after_shift_test(log: Log, score: Callable[[Graph], Scores | None] | None) -> Log:
    """Return the log, marked as not uniform if checked and unseen triples clearly differ.

    The test compares their relations and any scores. It runs only if uniformity is merely assumed.
    The model behind `score` must have seen no checked label, or it would show a shift in any split.
    """
    if not log.design.is_on_word:
        return log
    scores = score(log.pool) if score else None
    covered_scores = None if scores is None else scores[log.covered]
    shift = clear_shift(log.is_checked, log.pool.triples[log.covered, 1], covered_scores)
    if shift is None:
        return log
    return log.not_uniform(Reason(Code.UNSEEN_DIFFER, {"shift": shift}))


def after_label_test(log: Log) -> Log:
    """Return the log, marked as not uniform if checked and unseen triples differ in their labels.

    The test compares their shares of true triples, so the unseen ones must have labels too. It runs
    only if uniformity is merely assumed.
    """
    is_true = log.signs[log.covered] > 0
    excess = clear_excess(log.is_checked, (is_true, ~is_true)) if log.design.is_on_word else None
    if excess is None:
        return log
    return log.not_uniform(Reason(Code.LABELS_DIFFER, {"excess": excess}))


def score_leak(log: Log) -> Reason | None:
    """Return why the scores suggest that the model has learnt from the draw, or None.

    Use it for a uniform draw whose model may have changed since. The drawn and the unseen triples
    should then have the same distribution of scores, unless the model has seen the labels.
    """
    assert log.pool.scores is not None
    shift = clear_shift(log.is_checked, None, log.pool.scores[log.covered])
    if shift is None:
        return None
    return Reason(Code.SCORE_LEAK, {"shift": shift})


def _times_among(wanted: Ids, held: Ids) -> Ids:
    """Return how often each value of `wanted` occurs in `held`."""
    ordered = np.sort(held)
    return np.searchsorted(ordered, wanted, "right") - np.searchsorted(ordered, wanted, "left")


def _pair_keys(triples: Ids, entities: int) -> Ids:
    """Return an integer for each triple that identifies its two entities, in either order."""
    ends = np.sort(triples[:, [0, 2]], axis=1)
    return ends[:, 0] * entities + ends[:, 1]


def is_linked(log: Log) -> Mask:
    """Return for each checked triple whether a support triple has the same two entities."""
    keys = _pair_keys(log.pool.triples, len(log.pool.entities))
    return np.isin(keys[log.split.checked], keys[log.split.support])


def pair_leak(log: Log, training: Graph) -> Reason | None:
    """Return why the checked labels seem to have leaked through the training triples, or None.

    A checked label may reach the model as another triple on the same two entities. That is often
    the same fact backwards, under its own relation or an inverse one. So test whether the checked
    triples' entity pairs occur in training clearly more often than the unseen triples' pairs do.
    """
    training, pool = spelt_alike(training, log.pool)
    entities, relations = len(pool.entities), len(pool.relations)
    covered = pool.triples[log.covered]
    known = translate(training, pool.entities, pool.relations)
    known = known[(known[:, 0] >= 0) & (known[:, 2] >= 0)]
    on_same_pair = _times_among(_pair_keys(covered, entities), _pair_keys(known, entities))
    backwards = _times_among(
        keys_of(covered[:, ::-1], entities, relations),
        keys_of(known[known[:, 1] >= 0], entities, relations),
    )
    # In a dense graph nearly every pair occurs in training, so also compare how often it does.
    marks = on_same_pair > 0, on_same_pair > np.median(on_same_pair), backwards > 0
    excess = clear_excess(log.is_checked, marks)
    if excess is None:
        return None
    return Reason(Code.PAIR_LEAK, {"excess": excess})


def with_pair_test(log: Log) -> Log:
    """Return the log, marked as not proven if `pair_leak` finds a leak through the support.

    The test runs only on a split that the user vouches for, since its support may hold the checked
    facts backwards.
    """
    if not log.design.is_on_word:
        return log
    return log.breached_by(pair_leak(log, subset(log.pool, log.split.support)))


def after_parts_test(log: Log) -> Log:
    """Return the log, marked as not proven if a published split's parts clearly differ.

    If the split is uniform, its checked facts have the same mix of relations as its training facts.
    And a random tenth of the training facts shares entity pairs with the other nine tenths as often
    as the checked facts do. The tests run only if uniformity is merely assumed.
    """
    split = log.split
    if not log.design.is_on_word:
        return log
    with_all = replace(log, split=Split(split.support[:0], split.checked, split.support))
    if shift := clear_shift(with_all.is_checked, log.pool.triples[with_all.covered, 1], None):
        return log.not_uniform(Reason(Code.PARTS_DIFFER, {"shift": shift}))
    held, rest = cut_at_random(split.support, _HELD_SHARE, seed=0)
    with_held = replace(log, split=Split(rest, split.checked, held))
    if len(held) and pair_leak(with_held, subset(log.pool, rest)):
        return log.breached_by(Reason(Code.PARTS_LINKED))
    return log


def after_learnt_test(log: Log, learnt: Learnt) -> Log:
    """Return a ranking's log, marked as not proven if the model learnt from any checked fact."""
    checked = subset(log.pool, log.split.checked)
    if not len(rows := np.flatnonzero(learnt.has_met(checked))):
        return log
    return log.breached_by(
        Reason(
            Code.LEARNT_CHECKED_FACTS,
            {
                "count": len(rows),
                "checked": len(checked),
                "first": shown(checked.names(rows[:1])[0]),
            },
        )
    )


def refuse_marked(pool: Graph, remedy: str) -> None:
    """Raise an error if the pool marks any of its triples as a training triple."""
    if len(rows := np.flatnonzero(marked_as_training(pool))):
        raise InputError(
            f"{len(rows):,} triples of {pool.name} are marked in_training or split=train, first "
            f"{shown(pool.names(rows[:1])[0])} on {where(pool, int(rows[0]))}. The model has "
            f"seen them; {remedy}"
        )


def _folded(name: str) -> str:
    """Return a name with its letter case, spaces, underscores and Unicode form normalised."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _local(name: str) -> str:
    """Return a normalised name without its IRI namespace or prefix."""
    return _folded(re.split("[/#:]", name.strip("<>/"))[-1])


def _spelling(own: Sequence[str], others: Sequence[str]) -> Callable[[str], str]:
    """Return the function that normalises names so that the two lists can be compared.

    It keeps namespaces, since they tell names apart. But if the lists then share no name, one of
    them probably omits its namespaces, so the function drops them.
    """
    return _local if set(map(_folded, own)).isdisjoint(map(_folded, others)) else _folded


def spelt_alike(training: Graph, pool: Graph) -> tuple[Graph, Graph]:
    """Return both graphs with normalised names, so that their triples can be matched.

    Two programs seldom write a name in the same way. The rows keep their order.
    """
    entity = _spelling(training.entities, pool.entities)
    relation = _spelling(training.relations, pool.relations)
    return renamed(training, entity, relation), renamed(pool, entity, relation)


def is_trained_on(pool: Graph, training: Graph) -> Mask:
    """Return which of the pool's triples are training triples, ignoring differences in spelling."""
    training, pool = spelt_alike(training, pool)
    return locate(pool, training) >= 0


def refuse_trained(pool: Graph, training: Graph, remedy: str) -> None:
    """Raise an error if any of the pool's triples is a training triple, however it is spelt."""
    if len(rows := np.flatnonzero(is_trained_on(pool, training))):
        spelling = (
            "" if (locate(subset(pool, rows), training) >= 0).all() else ", apart from spelling"
        )
        raise InputError(
            f"{len(rows):,} of the triples in {pool.name} are also in {training.name}{spelling}, "
            f"first {shown(pool.names(rows[:1])[0])} on {where(pool, int(rows[0]))}; {remedy}"
        )


def check_names(training: Graph, pool: Graph) -> list[str]:
    """Raise an error if the training triples clearly use other names than the pool does.

    An overlap between the two could then not be detected. If different naming is only likely,
    return a note that says so.
    """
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
