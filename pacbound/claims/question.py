"""Decide what an audit may claim, given the rule and scores that its draw recorded beforehand."""

from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np

from ..core.errors import InputError, option
from ..core.options import DrawOptions, RuleOptions, names_no_rule
from .draw import Draw
from .drawn import Drawn
from .guards import score_leak
from .log import Assumption, Log, on_word
from .reasons import Code, Reason

THRESHOLD_SHARE = 0.25
UNSEEN_BY_MODEL = on_word("the model has not seen the checked labels")
_SAME_SCORES = Assumption("Checked: the scores are those that the draw recorded.")
_FIXED_RULE = Assumption("Checked: the rule was fixed before any label was seen.")
_ANY_RULE = Assumption(
    "The threshold may have been chosen in any way: the limit holds for all of them."
)
_ALL_THRESHOLDS = (
    "The draw did not record this rule, so the limit holds for all thresholds at once, and is "
    "wider."
)
Rule = TypeVar("Rule", bound=RuleOptions)


class Asked(Protocol):
    """The options of an audit that decide which assumptions and level its claims get."""

    threshold: float | None
    all_accepted: bool
    lower_is_better: bool
    threshold_share: float
    max_error: float | None
    tries: int
    assume_frozen: bool


def is_recorded_rule(asked: Asked | RuleOptions, draw: Draw) -> bool:
    """Return whether the draw fixed this rule. A draw without a threshold accepts every triple."""
    if draw.threshold is None:
        return asked.all_accepted
    return (asked.threshold, asked.lower_is_better) == (draw.threshold, draw.lower_is_better)


def with_recorded_rule(options: Rule, draw: Draw) -> Rule:
    """Return the options with the draw's rule, unless they give a rule or one is to be fitted."""
    options = options.of(options, lower_is_better=options.lower_is_better or draw.lower_is_better)
    if draw.precision and (
        options.threshold is not None or options.lower_is_better != draw.lower_is_better
    ):
        raise InputError(
            "the draw fixed a precision and an order of the scores, which take the place of a "
            f"rule; omit {option('threshold')} and {option('lower_is_better')}, or for another "
            "order, draw afresh"
        )
    if not names_no_rule(options) or (draw.is_uniform and not (draw.has_rule or draw.require)):
        return options
    if draw.changes and draw.scores and not (draw.has_rule or draw.require or draw.by):
        raise InputError(  # the draw's first result may have had a fitted threshold
            "no threshold can be fitted once a pool has changed; pass "
            f"{option('threshold')} or {option('all_accepted', True)}"
        )
    return options.of(options, threshold=draw.threshold, all_accepted=draw.threshold is None)


def under_draw(log: Log, drawn: Drawn, options: DrawOptions) -> Log:
    """Return the log with its draw's assumptions, and with that draw's part of δ."""
    draw, tries = drawn.draw, options.tries
    log = replace(log, tries=tries * draw.parts_of_delta).breached_by(drawn.breach(options))
    log = log.resting_on(*drawn.premises).saying(*draw.caveats())
    if tries > 1:
        log = log.assuming(
            f"at most {tries:,} rules or models were tried, all fixed before the labels"
        )
    return log


def for_recorded_scores(log: Log, drawn: Drawn, asked: Asked) -> Log:
    """Return the log for a rule on the scores that the draw recorded, at a level that covers it.

    If the rule was not fixed before the labels, δ is divided among all possible thresholds, unless
    the user has stated a number of tries.
    """
    draw = drawn.draw
    fits_as_planned = log.is_refitted and asked.threshold_share == THRESHOLD_SHARE
    if (
        is_recorded_rule(asked, draw)
        or fits_as_planned
        or (asked.all_accepted and not draw.scores_sha256)
    ):
        return log.resting_on(_FIXED_RULE)
    if asked.tries > 1:
        return log
    scores = draw.kept_scores() if draw.scores else log.pool.scores
    # As a threshold moves past D scores in either direction, the answers change at most 2 D times,
    # and the members of a confident subset at most as often.
    rules = 8 * (len(np.unique(0 if scores is None else scores)) + 1)
    if log.is_refitted:  # each share leaves other rows to check
        rules *= len(log.split.support) + len(log.split.checked)
    return replace(log, tries=log.tries * rules).resting_on(_ANY_RULE).saying(_ALL_THRESHOLDS)


def for_question(log: Log, drawn: Drawn, asked: Asked) -> Log:
    """Return the log with the assumptions that an audit's rule and scores need.

    If the audit uses scores that the draw did not record, its claims are not proven, unless the
    user vouches that the scores do not depend on the labels, or states a number of tries.
    """
    uses_scores = log.pool.scores is not None and bool(asked.max_error or not asked.all_accepted)
    if drawn.scores_changed is False:
        is_through_kept_scores = bool(drawn.draw.changes or drawn.draw.precision)
        log = log.resting_on(*[_SAME_SCORES] * (uses_scores and not is_through_kept_scores))
        return for_recorded_scores(log, drawn, asked)
    if not uses_scores:
        return for_recorded_scores(replace(log, trusts_scores=False), drawn, asked)
    log = log.resting_on(UNSEEN_BY_MODEL)
    log = log.breached_by(score_leak(log)) if drawn.draw.is_uniform else log
    if asked.assume_frozen:
        return log.assuming("the model and its threshold were made without the drawn labels")
    return log if asked.tries > 1 else log.breached_by(Reason(Code.UNRECORDED_SCORES))
