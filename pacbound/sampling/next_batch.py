"""Choose the next batch of a draw, also for a draw by groups or from a pool that has changed."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..claims.designs import ByGroups, ForRequirement
from ..claims.draw import Change, Draw, DrawnBatch, Intake
from ..claims.kept_pool import (
    CHECKSUM,
    GROUP,
    SCORE,
    checksums,
    packed,
    packed_numbers,
)
from ..claims.labels import has_label
from ..claims.subsets import merged_names
from ..core.graph import Graph, Mask, fingerprint, places_in, subset
from ..stats.groups import merged_for_budget, topped_up, uniform_part
from ..stats.holdout import most_unseen_errors
from ..stats.search import last_true

# The margins of error of the first pool and an addition have the smallest sum if each gets labels
# in proportion to its size to the power 2/3. An addition gets this many times more, to make up for
# its smaller share of δ.
_ADDITION_FACTOR = 1.5
_GUESSED_ERROR = 0.1


def with_groups(
    earlier: ByGroups, values: Sequence[tuple[str, ...]], is_known: Mask, labels: int
) -> tuple[ByGroups, str]:
    """Return the record of groups with any new ones, and each triple's packed combination of them.

    `values` has each triple's values in the column to group by, of which there may be several. The
    rarest values are merged, so that each group can get enough labels. The `earlier` groups stay as
    they are.
    """
    names, group_of = list(earlier.group_names), earlier.group_of()
    combinations = {x: place for place, x in enumerate(earlier.combinations)}
    counts = Counter(x for own, skip in zip(values, is_known, strict=True) if not skip for x in own)
    if new := sorted(counts.keys() - group_of.keys()):
        merged = merged_for_budget(np.array([counts[name] for name in new]), labels)
        group_of |= {new[x]: len(names) + i for i, members in enumerate(merged) for x in members}
        names += merged_names(new, merged, "groups", before=len(group_of) - len(new))
    keys = (tuple(sorted({group_of.get(x, 0) for x in own})) for own in values)
    numbers = np.array([combinations.setdefault(key, len(combinations)) for key in keys], np.int64)
    merged_values = {value: place for value, place in group_of.items() if value != names[place]}
    fields = {"group_names": names, "combinations": [*combinations], "merged_values": merged_values}
    return ByGroups.of(earlier, **fields), packed_numbers(numbers, GROUP)


def batch_from(draw: Draw, intake: Intake, size: int, sheet: str | None) -> list[DrawnBatch]:
    """Return the next batch from one intake, which is the first pool or one addition to it.

    The result is a list with that one batch, or an empty list if there is nothing to draw.
    """
    order, done = intake.order, sum(intake.sizes)
    if not (size := min(size, len(order) - done)):
        return []
    if not draw.by:
        rows = order[done : done + size].tolist() if draw.changes else ()
        return [DrawnBatch(size=size, sheet=sheet, rows=rows)]
    strata = np.unique(draw.strata[order], return_inverse=True)[1]
    is_drawn = np.isin(order, [row for batch in intake.batches for row in batch.rows])
    uniform = uniform_part(np.bincount(strata), done + size)
    uniform = max(intake.uniform, min(uniform, intake.uniform + size))
    places = np.flatnonzero(~is_drawn[:uniform]).tolist()
    is_drawn[places] = True
    places += topped_up(strata, is_drawn, size - len(places))
    return [
        DrawnBatch(size=size, sheet=sheet, rows=order[sorted(places)].tolist(), uniform=uniform)
    ]


def with_batch(draw: Draw, size: int | None, sheet: str) -> Draw:
    """Return the draw with `size` more triples, divided among the first pool and its additions.

    Without a size, each of them gets a batch as large as its first one.
    """
    intakes = [x for x in draw.intakes if x.is_open_ended == draw.is_open_ended]
    weights = np.array([sum(x.sizes) if x.is_open_ended and size else x.sizes[0] for x in intakes])
    ends = np.round(np.cumsum(weights) * (size or weights.sum()) / weights.sum()).astype(int)
    sizes = zip(intakes, np.diff(ends, prepend=0).tolist(), strict=True)
    batches = [batch for intake, own in sizes for batch in batch_from(draw, intake, own, sheet)]
    return Draw.of(draw, batches=(*draw.batches, *batches))


def with_change(
    draw: Draw,
    pool: Graph,
    is_known: Mask,
    values: Sequence[tuple[str, ...]],
    size: int | None,
    sheet: str,
) -> Draw:
    """Return the draw updated for a changed pool, with a batch drawn from any added triples.

    A draw for a precision gets no such batch, since its walk reaches the added triples in later
    batches. For a draw by groups, `values` has each triple's groups.
    """
    rows = places_in(checksums(pool), draw.kept_checksums())
    is_new, first, goal, groups = rows < 0, draw.intakes[0], draw.goal, ""
    added, growth = subset(pool, is_new), int((is_new & ~is_known).sum()) / len(first.order)
    planned = first.sizes[0] if draw.rounds > 1 else sum(first.sizes)
    size = size or math.ceil(planned * _ADDITION_FACTOR * growth ** (2 / 3))
    if isinstance(goal, ForRequirement):
        goal = ForRequirement.of(goal, has_passed=False)
    if isinstance(goal, ByGroups):
        own = [values[row] for row in np.flatnonzero(is_new).tolist()]
        goal, groups = with_groups(goal, own, is_known[is_new], size)
    change = Change(
        pool_sha256=fingerprint(pool),
        batches=len(draw.batches),
        added=len(added),
        checksums=packed_numbers(checksums(added), CHECKSUM),
        scores=packed_numbers(added.scores, SCORE),
        left_out=packed(is_known[is_new]),
        labelled_before=packed(has_label(added)),
        groups=groups,
    )
    draw = Draw.of(draw, changes=(*draw.changes, change), goal=goal)
    batch = batch_from(draw, draw.intakes[-1], size, sheet) if growth and not draw.precision else []
    return Draw.of(draw, batches=(*draw.batches, *batch))


def _likely_errors(checked: int, size: int, level: float) -> int:
    """Return the limit on the unseen errors if the checked triples had the guessed error rate."""
    return most_unseen_errors(round(_GUESSED_ERROR * checked), checked, size - checked, level)


def fresh_equivalent(draw: Draw, pool: Graph) -> int:
    """Forecast how many labels a fresh draw from the changed pool needs for as tight a limit.

    The comparison is with the limit that this draw is likely to give.
    """
    is_present = ~draw.is_left_out() & (places_in(draw.kept_checksums(), checksums(pool)) >= 0)
    most, size, is_drawn = 0, int(is_present.sum()), draw.is_drawn()
    for intake in draw.intakes:
        own = _likely_errors(sum(intake.sizes), len(intake.order), draw.delta * intake.share)
        most += min(own, int((is_present & ~is_drawn)[intake.order].sum()))
    limit = most / max(1, int((is_present & ~is_drawn).sum()))

    level = draw.delta_of_retry * draw.parts_of_delta

    def is_looser(labels: int) -> bool:
        return _likely_errors(labels, size, level) > limit * (size - labels)

    return last_true(is_looser, 0, size - 1) + 1
