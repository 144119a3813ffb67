"""Limits on both sides of the difference between two frozen models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._certificates.betting import mean_at_least
from .._certificates.holdout import most_unseen_errors
from .._certificates.planning import MOST_LABELS, plan
from .._graphs.graph import Scores
from .ranking import values_per_fact

Better = Literal["first", "second"] | None


@dataclass(frozen=True)
class Difference:
    """The first model's value less the second's lies from `low` to `high`.

    Attributes:
        low: The lower limit.
        high: The upper limit.
        estimate: What the checked triples suggest, which guarantees nothing.

    Examples:
        >>> facts = {"head": list("abcd"), "relation": ["r"] * 4, "tail": list("efgh")}
        >>> first, second = {**facts, "tail_rank": [1] * 4}, {**facts, "tail_rank": [2] * 4}
        >>> pacbound.compare(first, second, ranks=True).difference.estimate
        0.5
    """

    low: float
    high: float
    estimate: float

    def sign(self) -> int:
        """0 where the limits leave it open."""
        return int(self.low > 0) - int(self.high < 0)


@dataclass(frozen=True)
class Wins:
    """Among the checked disagreements: who was right, and how many stayed unsure."""

    first: int
    second: int
    unsure: int

    @property
    def checked(self) -> int:
        return self.first + self.second + self.unsure


def error_difference(wins: Wins, disagreements: int, pool: int, level: float) -> Difference:
    """In errors, as a share of the pool. An unsure row counts against each end in turn."""

    def most_wins(seen: int) -> int:
        may_be, unseen = seen + wins.unsure, disagreements - wins.checked
        return may_be + most_unseen_errors(may_be, wins.checked, unseen, level / 2)

    # A win of the second model is an error of the first.
    low, high = (
        disagreements - 2 * most_wins(wins.first),
        2 * most_wins(wins.second) - disagreements,
    )
    estimate = (wins.second - wins.first) / wins.checked * disagreements / pool
    return Difference(low / pool, high / pool, estimate)


def labels_to_tell(wins: Wins, disagreements: int, delta: float) -> int | None:
    """A forecast for a fresh draw, if the wins go on as they have. None if it takes them all."""
    against_leader = (min(wins.first, wins.second) + wins.unsure + 1) / (wins.checked + 2)
    return plan(0.5, against_leader, disagreements, delta / 2).labels


def metric_difference(changes: Scores, level: float) -> Difference:
    """From each fact's difference, which lies from −1 to 1."""
    low = 2 * mean_at_least((1 + changes) / 2, level / 2) - 1
    high = 1 - 2 * mean_at_least((1 - changes) / 2, level / 2)
    return Difference(low, high, float(changes.mean()))


def metric_changes(first: Mapping[str, Scores], second: Mapping[str, Scores]) -> dict[str, Scores]:
    of_second = values_per_fact(second)
    return {name: values - of_second[name] for name, values in values_per_fact(first).items()}


def facts_to_tell(changes: Scores, level: float) -> int | None:
    """A forecast: how many facts like these would settle which model is better."""
    repeats = 2
    while repeats * len(changes) <= MOST_LABELS:
        if metric_difference(np.tile(changes, repeats), level).sign():
            return repeats * len(changes)
        repeats *= 2
    return None
