"""Say whether a draw's labels have met its goal, and how many more labels would help."""

import math
from dataclasses import dataclass

from ..claims.classifier import Finding, errors_of
from ..claims.draw import Draw
from ..claims.drawn import Drawn
from ..claims.log import Log
from ..claims.strata import Strata
from ..core.errors import command, option
from ..core.graph import TRUE
from ..stats.sequential import labels_to_go, p_value
from .walking import BATCH, labels_to_plan, planner_for, usual_size

# More labels are advised only if each is likely to add at least this many facts to the list.
_LEAST_GAIN = 0.2


@dataclass(frozen=True)
class Outlook:
    """Advice on whether to label more, with the size of the next batch, or 0 if none would help."""

    next_batch: int
    advice: str


def _how_to_add(count: int) -> str:
    """Return a sentence that says how to extend the draw by `count` triples."""
    return (
        f"Draw them with {command('sample')}, {option('extend')} and {option('size', count)}, and "
        f"name a new sheet with {option('out')}. If {command('label')} made this draw, run that "
        f"again with a larger {option('budget')} instead."
    )


def _precision_outlook(drawn: Drawn, finding: Finding, precision: float) -> Outlook:
    """Return advice for a draw for a precision, from how many facts more labels would add."""
    walk, count = drawn.walk(), finding.error.details["count"]
    room = int(walk.is_open.sum()) - 1
    size = min(usual_size(drawn.draw), room)
    ahead = min(labels_to_plan(drawn.draw, size), room)
    if size > 0 and (planner := planner_for(drawn, precision, ahead)):
        gain, far_gain = (max(0, planner.likely_length(x) - count) for x in (size, ahead))
    else:  # at the end of the list, each true label among those passed over adds a fact
        latest = walk.labels[walk.rows[walk.is_chosen][-BATCH:]] == TRUE
        unlisted = room + 1 + len(walk.true_rows) - count
        gain = far_gain = min(unlisted, size * int(latest.sum()) // max(1, len(latest)))
        ahead = size
    if size < 1 or far_gain < _LEAST_GAIN * ahead:
        return Outlook(0, "More labels are not likely to add many facts.")
    advice = f"Another {size:,} labels are likely to add about {gain:,} facts"
    if ahead > size:
        advice += f", and {ahead:,} more labels about {far_gain:,} facts"
    return Outlook(size, f"{advice}. {_how_to_add(size)}")


def has_lost_too_many(deleted: int, draw: Draw) -> bool:
    """Return whether so many undrawn triples were deleted that further batches would not help.

    A deleted triple that is drawn counts as an error, which uses up part of the required error.
    """
    return deleted > draw.candidates() * (draw.require or 0) / 5


def _requirement_outlook(
    log: Log, drawn: Drawn, finding: Finding, strata: Strata | None
) -> Outlook:
    """Return advice on whether the required error is met, out of reach or not yet settled.

    Each verdict that the labels rule out the requirement comes from a sequential test of its own.
    """
    target, error, level = drawn.draw.require, finding.error, log.level_for_all_sizes
    assert target and error.most is not None and error.unseen
    goal = f"The requirement of {100 * target:g}%"
    if not error.proven or error.delta > drawn.draw.delta:
        return Outlook(0, f"{goal} cannot be met with this draw, whatever the further labels.")
    if error.most <= target * error.unseen * (1 + 1e-15):
        return Outlook(0, f"{goal} is met, so no more labels are needed.")
    if strata:
        if has_lost_too_many(drawn.draw.candidates() - drawn.draw.size - error.unseen, drawn.draw):
            return Outlook(
                0, f"{goal} is not met. After so many deletions, meeting it takes a fresh draw."
            )
        more = min(max(10, drawn.draw.size // 2), error.unseen - 1)
        if 1 - (strata.accuracy().high or 0) > target:
            return Outlook(0, f"{goal} cannot be met: the labels show that the error is higher.")
        if not more:
            return Outlook(0, f"{goal} cannot be met short of labelling every triple.")
        return Outlook(more, f"{goal} is not settled yet: label {more:,} more. {_how_to_add(more)}")
    places, size = drawn.places_of(drawn.draw.rows()), len(log.pool)
    is_wrong = errors_of(log, finding.predictions.margins)[places]
    is_unsure, right_needed = log.signs[places] == 0, size - math.floor(target * size)
    # A few early errors can make the test reject, although the later labels speak against that.
    surely_wrong = is_wrong & ~is_unsure
    if surely_wrong.mean() > target and p_value(~surely_wrong, size, right_needed) <= level:
        return Outlook(0, f"{goal} cannot be met: the labels show that the error is higher.")
    if is_wrong.mean() > target and p_value(~is_wrong, size, right_needed) <= level:
        return Outlook(
            0, f"{goal} cannot be met while so many rows are unsure. Label those yes or no."
        )
    if not (more := labels_to_go(is_wrong, size, target, level)):
        return Outlook(0, f"{goal} cannot be met short of labelling every triple.")
    return Outlook(more, f"{goal} is not settled yet: label {more:,} more. {_how_to_add(more)}")


def outlook_of(
    log: Log, drawn: Drawn, finding: Finding, strata: Strata | None, precision: float | None
) -> Outlook | None:
    """Return advice on further labels, or None without a precision or a requirement to meet."""
    if precision:
        return _precision_outlook(drawn, finding, precision)
    return _requirement_outlook(log, drawn, finding, strata) if drawn.draw.require else None
