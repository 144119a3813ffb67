"""Merge small groups, and divide a budget of labels among groups.

These choices depend only on the groups' sizes, so that no label can influence them.
"""

import heapq

import numpy as np

from ..core.graph import Ids, Mask
from .search import last_true

# The checked triples that a group must expect in order to stay alone, and that a merged group must
# expect. With fewer than the first number, a group's limit would be near 100%.
_FEWEST_ALONE, _FEWEST_MERGED = 8, 50
_LABELS_PER_GROUP = 30
_EVEN_SHARE, _MOST_UNIFORM = 0.75, 0.8


def merged_for_uniform_draw(sizes: Ids, checked: int) -> list[list[int]]:
    """Merge the groups that would get too few of the `checked` triples of a uniform draw.

    It returns the members of each resulting group, starting with the largest original groups.
    """
    rate, merged = checked / sizes.sum(), []
    waiting: list[int] = []
    expected = 0.0
    for group in np.argsort(-sizes, kind="stable").tolist():
        waiting.append(group)
        expected += rate * sizes[group]
        if expected >= (_FEWEST_ALONE if len(waiting) == 1 else _FEWEST_MERGED):
            merged.append(waiting)
            waiting, expected = [], 0.0
    if waiting and merged and len(merged[-1]) > 1:
        return [*merged[:-1], merged[-1] + waiting]
    return [*merged, waiting] if waiting else merged


def merged_for_budget(sizes: Ids, labels: int) -> list[list[int]]:
    """Merge the smallest groups into one, to leave only as many groups as the labels can serve.

    It returns the members of each resulting group. The merged one comes last.
    """
    alone = max(2, labels // _LABELS_PER_GROUP) - 1
    by_size = np.argsort(-sizes, kind="stable").tolist()
    return [members for members in (*([x] for x in by_size[:alone]), by_size[alone:]) if members]


def uniform_part(sizes: Ids, labels: int) -> int:
    """Return how many of the labels can be drawn uniformly from the whole pool.

    Enough must remain for each group to get most of an equal share of the labels.
    """
    even = _EVEN_SHARE * labels / len(sizes)
    floors = np.where(sizes <= 2 * even, sizes, even)

    def is_affordable(count: int) -> bool:
        return bool(np.maximum(floors, count * sizes / sizes.sum()).sum() <= labels)

    return last_true(is_affordable, 0, int(_MOST_UNIFORM * labels))


def topped_up(groups_in_order: Ids, is_drawn: Mask, count: int) -> list[int]:
    """Choose `count` more triples, each from the group that has the fewest drawn so far.

    It returns their places in the draw's order. Within a group, triples are taken in that order.

    Once half of a group is drawn, the rest of it is taken next, since little could be said about a
    small unlabelled remainder.
    """
    have, sizes = np.bincount(groups_in_order, is_drawn), np.bincount(groups_in_order)
    queues = [
        np.flatnonzero((groups_in_order == group) & ~is_drawn)[:count].tolist()
        for group in range(len(have))
    ]
    turns = (
        (min(have[group] + turn, sizes[group] / 2), group, place)
        for group, queue in enumerate(queues)
        for turn, place in enumerate(queue)
    )
    return [place for *_, place in heapq.nsmallest(count, turns)]
