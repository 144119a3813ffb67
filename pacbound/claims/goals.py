"""A draw with a goal: what its labels have settled, and how many more would help."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import command, option
from ..core.graph import FALSE, TRUE
from ..stats.buying import Purchases
from ..stats.holdout import share_above
from ..stats.precision import longest_list
from ..stats.sequential import labels_to_go, p_value
from .claim import TESTED, Estimator, Limits, Quantity, Wording, claim_of
from .classifier import Finding, Predictions, errors_of, observe, unseen_error
from .drawn import Drawn
from .estimators import HOLDOUT, less_known
from .log import Log
from .strata import Strata, estimator_of
from .subsets import accepted_clause, with_known_false

_RANKING = "The order of the list and the precision were fixed before any label."
# More labels are said to help while each is likely to add this many facts.
_LEAST_GAIN = 0.2


@dataclass(frozen=True)
class Outlook:
    """`next_batch` is 0 where more labels would not help."""

    next_batch: int
    advice: str


def _how_to_add(count: int) -> str:
    return f"Draw them with {command('sample')}, {option('extend')} and {option('size', count)}."


def precision_finding(log: Log, drawn: Drawn) -> Finding:
    """The claim is on the facts to add, and no other triples."""
    (places, tops), labels = drawn.ranked, log.pool.labels
    found = longest_list(tops, labels[places], log.level_for_all_sizes)
    listed = np.sort(places[found.ranks])
    accepted = listed[with_known_false(log)[listed] != FALSE]
    count, labelled = len(accepted), int((labels[accepted] == TRUE).sum())
    most = less_known(found.most, len(listed) - count, count - labelled)
    quantity = Quantity(
        "accepted",
        "Error among the facts to add",
        "the facts to add",
        np.zeros(labelled),
        count - labelled,
        wording=Wording(clause=accepted_clause),
    )
    limits = Limits(None, share_above(most, count), most, {"count": count, "top": found.top})
    estimator = Estimator("sequential", lambda *_: limits, TESTED, _RANKING, spans_batches=True)
    margins = np.full(len(labels), -1.0)
    margins[accepted] = 1
    is_wrong = labels != TRUE
    return Finding(
        f"the longest list that is certified at {100 * tops.precision:g}% precision",
        replace(claim_of(log, quantity, estimator), measured=None),
        replace(
            observe(log, is_wrong[log.split.checked], is_wrong[log.split.unseen]),
            settled_limit=None,
        ),
        Predictions(margins, drawn.kept_scores(), True, drawn.draw.lower_is_better),
        rows=(("Facts to add", f"{count:,}, of which {labelled:,} were labelled true"),),
        is_uniform=False,
        accepted=accepted,
    )


def _precision_outlook(log: Log, drawn: Drawn) -> Outlook:
    places, tops = drawn.ranked
    room = len(log.split.unseen) - 1
    size = min(drawn.draw.batches[-1].size, room)
    purchases = Purchases(tops, log.pool.labels[places], log.level_for_all_sizes, size)
    ahead = min(purchases.ahead, room)
    gain = purchases.gain(ahead)
    if not room or gain < _LEAST_GAIN * ahead:
        return Outlook(0, "More labels are not likely to lengthen the list by much.")
    advice = f"Another {size:,} labels are likely to add about {purchases.gain(size):,} facts"
    if ahead > size:
        advice += f", and {ahead:,} about {gain:,}"
    return Outlook(size, f"{advice}. {_how_to_add(size)}")


def _gate_outlook(log: Log, drawn: Drawn, finding: Finding, strata: Strata | None) -> Outlook:
    """Each verdict against the requirement is a sequential test of its own."""
    target, error, level = drawn.draw.require, finding.error, log.level_for_all_sizes
    assert target and error.most is not None and error.unseen
    goal = f"The requirement of {100 * target:g}%"
    if not error.proven or error.delta > drawn.draw.delta:
        return Outlook(0, f"{goal} cannot be met with this draw, whatever the further labels.")
    if error.most <= target * error.unseen * (1 + 1e-15):
        return Outlook(0, f"{goal} is met, so no more labels are needed.")
    if strata:
        more = min(max(10, drawn.draw.size // 2), error.unseen - 1)
        if not more or 1 - (strata.accuracy().high or 0) > target:
            return Outlook(0, f"{goal} cannot be met: the labels show that the error is higher.")
        return Outlook(more, f"{goal} is not settled yet: label {more:,} more. {_how_to_add(more)}")
    places, size = drawn.places_of(drawn.draw.rows()), len(log.pool)
    is_wrong = errors_of(log, finding.predictions.margins)[places]
    is_unsure, right_needed = log.signs[places] == 0, size - math.floor(target * size)
    if p_value(~is_wrong | is_unsure, size, right_needed) <= level:
        return Outlook(0, f"{goal} cannot be met: the labels show that the error is higher.")
    if p_value(~is_wrong, size, right_needed) <= level:
        return Outlook(0, f"{goal} cannot be met while so many rows are unsure. Settle those.")
    if not (more := labels_to_go(is_wrong, size, target, level)):
        return Outlook(0, f"{goal} cannot be met short of labelling every triple.")
    return Outlook(more, f"{goal} is not settled yet: label {more:,} more. {_how_to_add(more)}")


def finding_for_draw(
    log: Log, drawn: Drawn, plain: Finding, threshold: float | None
) -> tuple[Finding, Strata | None]:
    """Return what this draw's design allows, in place of what one uniform batch would give."""
    draw, predictions = drawn.draw, plain.predictions
    if draw.precision:
        return precision_finding(log, drawn), None
    found = replace(plain, observed=replace(plain.observed, settled_limit=None))
    if not draw.is_uniform:
        strata = Strata.of_draw(log, drawn, predictions, threshold)
        return replace(found, error=strata.error(), is_frozen=False, is_uniform=False), strata
    if (estimator := estimator_of(draw, draw.intakes[0])) is HOLDOUT or log.is_refitted:
        return plain, None
    places = drawn.places_of(draw.rows())  # a sequential limit reads them in order
    quantity = unseen_error(
        log, errors_of(log, predictions.margins)[places], predictions.accepts_all
    )
    quantity = replace(quantity, unsure=int((log.signs[places] == 0).sum()))
    return replace(found, error=claim_of(log, quantity, estimator)), None


def outlook_of(log: Log, drawn: Drawn, finding: Finding, strata: Strata | None) -> Outlook | None:
    if drawn.draw.precision:
        return _precision_outlook(log, drawn)
    return _gate_outlook(log, drawn, finding, strata) if drawn.draw.require else None
