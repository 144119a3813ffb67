"""Answering a query with a set that holds the true answer with a certified probability.

This module does not import torch.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from ..claims.ranks import set_level, sets_can_cover, top_k
from ..core.errors import InputError, shown
from ..core.graph import Ids, Scores, positions
from ..core.records import OpenShare, Record
from .asking import Asker, Ranker, SetRule


class _Wish(Record):
    """Validates the coverage that the user asks for."""

    coverage: OpenShare


@dataclass(frozen=True, eq=False)
class AnswerSets:
    """A model, with the calibration data needed to answer a query with a certified set.

    Attributes:
        training: The facts that the model learnt from, in its ids.
        log_shares: For each side (head or tail), the log softmax probability of each checked
            fact's true answer.
        ranks: For each side, the ranks of those answers once the training facts are left out. A
            side that is missing here gets no top-k lists.
        sample: Some checked facts, on whose queries the sets' sizes are compared.
        unknown: How many checked facts have a name that the model does not know.
        level: The probability with which one claim of coverage may fail.
        withheld: Why the coverage is not proven, or None if it is.
        chosen: A cache of the rule that was chosen for each side and coverage.
    """

    ranker: Ranker
    training: Ids
    log_shares: Mapping[str, Scores]
    ranks: Mapping[str, Scores]
    sample: Ids
    unknown: int
    level: float
    withheld: str | None
    chosen: dict[tuple[str, float], SetRule] = field(default_factory=dict)

    @cached_property
    def _askers(self) -> dict[str, Asker]:
        """Return an `Asker` for each side, to which only the training facts are known."""
        size = len(self.ranker.entities)
        return {x: Asker.of(x, size, self.training, self.training) for x in self.log_shares}

    def can_cover(self, side: str, coverage: float) -> bool:
        """Return whether few enough checked facts have unknown names to reach this coverage.

        A fact with a name that the model does not know is in no set, however large.
        """
        return sets_can_cover(self.unknown, len(self.log_shares[side]), coverage, self.level)

    def by_share(self, side: str, coverage: float) -> SetRule:
        """Return the rule that reaches this coverage by a threshold on the softmax probability."""
        return SetRule(set_level(self.log_shares[side], coverage, self.level))

    def list_length(self, side: str, coverage: float) -> int | None:
        """Return the smallest k whose top-k lists are certified for this coverage, or None."""
        return top_k(self.ranks[side], coverage, self.level) if side in self.ranks else None

    def _smaller(self, side: str, coverage: float) -> SetRule:
        """Return the threshold rule or the top-k rule, whichever gives smaller sets on average.

        Both rules are certified together, so the choice between them may be made on any grounds.
        """
        rule, length = self.by_share(side, coverage), self.list_length(side, coverage)
        if length and self._askers[side].mean_set_sizes(self.ranker, self.sample, rule)[0] > length:
            return SetRule(length=length)
        return rule

    def answers(
        self, head: str | None, relation: str, tail: str | None, coverage: float
    ) -> list[str]:
        """Return the names in the certified answer set of one query, best first.

        Exactly one of `head` and `tail` is None: the one that is asked for. If the coverage is not
        proven, a warning says why. Raise an error for a name or a side that the model cannot score,
        or a coverage that no set can reach.
        """
        if (head is None) == (tail is None):
            raise InputError("give a head or a tail, and None for the one that is asked for")
        side, given = ("tail", head) if tail is None else ("head", tail)
        if side not in self.log_shares:
            raise InputError(f"answer sets need a model that scores every {side}")
        ranker, coverage = self.ranker, _Wish(coverage=coverage).coverage
        entity, number = (
            positions([str(given)], ranker.entities),
            positions([relation], ranker.relations),
        )
        if min(entity[0], number[0]) < 0:
            raise InputError(
                f"the model does not know {shown(given if entity[0] < 0 else relation)}"
            )
        if not self.can_cover(side, coverage):
            raise InputError(
                f"{self.unknown:,} of the {len(self.log_shares[side]):,} checked facts have a "
                "name that the model does not know, so no set can be shown to cover "
                f"{100 * coverage:g}%; ask for a lower coverage"
            )
        if self.withheld:
            warnings.warn(f"No guarantee: {self.withheld}.", stacklevel=3)
        if (side, coverage) not in self.chosen:
            self.chosen[side, coverage] = self._smaller(side, coverage)
        rule = self.chosen[side, coverage]
        found = self._askers[side].answer_set(ranker, entity[0], number[0], rule)
        return [ranker.entities[i] for i in found.tolist()]
