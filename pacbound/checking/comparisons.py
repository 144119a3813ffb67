"""Recomputing a saved comparison's claims from its labelled disagreements or tables of ranks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..claims.claim import Claim
from ..claims.differences import (
    disagreement_log,
    error_difference,
    model_names,
    rank_changes,
)
from ..claims.disagreements import disagreements_of, rules_under
from ..claims.drawn import pool_at_stage
from ..claims.ranks import METRICS, change_claim
from ..files.folder import PREDICTIONS, SECOND_RANKS
from ..report.summaries import comparison_summary
from .rankings import facts_log, stored_ranks
from .stored import Checker, Fields, StoredResult


@dataclass(eq=False)
class ComparisonChecker(Checker):
    """The checker for a result of `compare`.

    `make` computes a claim from its name and its share of δ. `names` lists the claims that it can
    compute, the headline first.
    """

    names: tuple[str, ...]
    make: Callable[[str, float], Claim]
    counts: Mapping[str, int]

    def claim(self, name: str, saved: Fields, share: float) -> Claim | None:
        """Recompute a comparison's named claim at this share of δ, or return None if unknown."""
        return self.make(name, share) if name in self.names else None

    def joint_statement(self, name: str) -> str | None:
        """Return "comparison" for any name, since all claims of a comparison share δ."""
        return "comparison"

    def headline(self, claims: Mapping[str, Claim]) -> Claim | None:
        """Return the comparison's first claim, or None if it is not among the claims."""
        return claims.get(self.names[0])

    def summaries(self, claims: Mapping[str, Claim]) -> dict[str, Any]:
        """Return the comparison's JSON summary, rebuilt from the claims and the counts."""
        return comparison_summary(claims, claims[self.names[0]], self.counts)


def _of_ranks(stored: StoredResult) -> ComparisonChecker:
    """Return the checker for a comparison of two tables of ranks."""
    first = stored_ranks(stored, "data", PREDICTIONS)
    second = stored_ranks(stored, "second", SECOND_RANKS)
    found = rank_changes(first, second, stored.options.assume_fixed_filter)
    log, names = (
        facts_log(stored, first[0]).breached_by(found.breach),
        model_names(first[0], second[0]),
    )

    def make(name: str, share: float) -> Claim:
        return change_claim(log, name, found.by_metric[name], names, share)

    return ComparisonChecker(tuple(METRICS), make, {"checked": len(first[0])})


def comparison_checker(stored: StoredResult) -> ComparisonChecker:
    """Read the evidence of a saved comparison."""
    options = stored.options
    if options.ranks:
        return _of_ranks(stored)
    first, second = stored.graph("data"), stored.graph("second")
    found = disagreements_of(first, second, rules_under(options, options.draw))
    drawn = pool_at_stage(found.triples, options, None, stored.basis)
    log, names = disagreement_log(found, drawn, options), model_names(first, second)
    stored.check_data(log)
    log = stored.charged(log).breached_by(stored.reason)

    def make(name: str, share: float) -> Claim:
        return replace(error_difference(log.with_share(share), found, drawn, names)[0], share=share)

    return ComparisonChecker(("difference",), make, error_difference(log, found, drawn, names)[1])
