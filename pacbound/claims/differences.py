"""Claims on the difference between two models, from their disagreements or from their ranks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError, shown
from ..core.graph import UNLABELLED, Graph, Ids, Scores, locate
from ..core.options import DrawOptions
from ..core.splits import Split
from .claim import Claim, Limits, Quantity, Wording, claim_of
from .designs import ForComparison
from .disagreements import Disagreements
from .draw import scores_changed
from .drawn import Drawn
from .estimators import HOLDOUT_CHANGE
from .log import Assumption, Log
from .question import under_draw
from .ranks import Ranks, values_per_fact
from .reasons import Code, Reason

_UNIFORM = "The checked triples are a uniform draw from those on which the two models differ."
_SAME_ANSWERS = Assumption(
    "Both models' answers are those that the draw recorded, before any label."
)
RankedFacts = tuple[Graph, Mapping[str, Ranks]]


def sign_of(limits: Claim | Limits) -> int:
    """Return the sign of a difference, or 0 if its limits include 0."""
    assert limits.low is not None and limits.high is not None
    return int(limits.low > 0) - int(limits.high < 0)


def model_names(first: Graph, second: Graph) -> tuple[str, str]:
    """Return what to call the models behind two tables."""
    if first.name == second.name:
        return "the first model", "the second model"
    return first.name, second.name


def disagreement_log(found: Disagreements, drawn: Drawn, options: DrawOptions) -> Log:
    """Return the log of a draw from two models' disagreements."""
    pool, is_drawn = drawn.pool, drawn.pool.labels != UNLABELLED
    has_changed = drawn.scores_changed and scores_changed(drawn.draw, found.swapped())
    log = Log(
        pool,
        pool.name,
        Split(np.empty(0, np.int64), np.flatnonzero(is_drawn), np.flatnonzero(~is_drawn)),
        drawn.draw.design(),
        pool.notes,
        dict.fromkeys(
            ("assume_uniform", "assume_fixed_filter"), "it applies only to tables of ranks"
        ),
        sampling=_UNIFORM,
        premises=(_SAME_ANSWERS,),
        breach=Reason(Code.CHANGED_ANSWERS) if has_changed else None,
        files=(*pool.source.files, *drawn.files),
    )
    return under_draw(log, drawn, options)


def error_difference(
    log: Log, found: Disagreements, drawn: Drawn, names: tuple[str, str]
) -> tuple[Claim, dict[str, int]]:
    """Return the claim on the first model's error minus the second's, and the counts behind it."""
    pool = log.pool
    assert pool.scores is not None
    goal = drawn.draw.goal
    size = len(found.pool) - (len(found.triples) - len(pool))
    size -= goal.known_agreements if isinstance(goal, ForComparison) else 0

    def clause(claim: Claim) -> str:
        low, high = (round((end or 0) * size) for end in (claim.low, claim.high))
        return (
            f"of {size:,} triples, the errors of {names[0]} less those of {names[1]} number from "
            f"{low:+,} to {high:+,}"
        )

    # 1 where the first model errs, −1 where the second does, and 0 where the label is unsure.
    changes = -(pool.scores * log.signs)[log.split.checked]
    quantity = Quantity(
        "difference",
        "The first's error less the second's",
        "the triples that either model answers",
        changes,
        unseen=len(log.split.unseen),
        zeros=size - len(pool),
        wording=Wording("change", clause=clause),
    )
    counts = {"pool": size, "disagreements": len(pool), "checked": len(changes)}
    outcomes = {"first_right": -1, "second_right": 1, "unsure": 0}
    counts |= {name: int((changes == value).sum()) for name, value in outcomes.items()}
    return claim_of(log, quantity, HOLDOUT_CHANGE), counts


def _paired_rows(first: Graph, second: Graph) -> Ids:
    """Return the row of `second` for each fact of `first`. Raise an error if their facts differ."""
    for own, other in ((first, second), (second, first)):
        if len(lacking := np.flatnonzero(locate(own, other) < 0)):
            raise InputError(
                f"{len(lacking):,} facts of {own.name} are not in {other.name}, first "
                f"{shown(own.names(lacking[:1])[0])}; rank the same facts with both models"
            )
    return locate(first, second)


def _filter_breach(first: Ranks, second: Ranks, has_users_word: bool) -> Reason | None:
    """Return why the filters of two rankings rule out a guarantee, or None if they do not.

    Both must be filtered by the same facts, and those facts must not depend on the draw.
    """
    has_fixed = first.fixed is not None and second.fixed is not None
    if first.training_checksum and second.training_checksum:
        if first.training_checksum != second.training_checksum:
            return Reason(Code.OTHER_FILTERS)
        if has_fixed:
            return None
    if has_users_word:
        return None
    return Reason(Code.UNKNOWN_FILTER) if has_fixed else Reason(Code.MOVING_FILTER)


@dataclass(frozen=True, eq=False)
class RankChanges:
    """How two models' ranks of the same facts differ.

    Attributes:
        by_metric: For each metric, the first model's value minus the second's on each fact.
        breach: Why the ranks cannot be compared with a guarantee, or None.
        uses_fixed: Whether the compared ranks are those filtered by the training facts alone.
        usual: Each model's MRR when all known facts filter the ranks.
    """

    by_metric: dict[str, Scores]
    breach: Reason | None
    uses_fixed: bool
    usual: list[float]


def rank_changes(first: RankedFacts, second: RankedFacts, has_users_word: bool) -> RankChanges:
    """Return the differences between two models' ranking metrics, fact by fact.

    `has_users_word` says that the user vouches that the same training facts filtered both.
    """
    rows, both = _paired_rows(first[0], second[0]), (first[1], second[1])
    sides = sorted(both[0].keys() & both[1].keys())
    if not sides:
        raise InputError("one table ranks heads and the other tails; give both the same columns")
    breaches = (_filter_breach(both[0][x], both[1][x], has_users_word) for x in sides)
    breach = next(filter(None, breaches), None)
    uses_fixed = not breach and all(x[side].fixed is not None for x in both for side in sides)

    def used(ranks: Ranks) -> Scores:
        return ranks.fixed if uses_fixed and ranks.fixed is not None else ranks.filtered

    of_first, of_second = (values_per_fact(used(own[side]) for side in sides) for own in both)
    changes = {metric: values - of_second[metric][rows] for metric, values in of_first.items()}
    usual = [values_per_fact(own[side].filtered for side in sides)["mrr"].mean() for own in both]
    return RankChanges(changes, breach, uses_fixed, usual)
