"""Claims on a frozen model's MRR, Hits@k and answer sets, and on differences between models.

The unit of sampling is a fact, since its head rank and its tail rank are far from independent.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.graph import Mask, Scores
from ..core.numbers import floor_text
from ..readers.rank_tables import CHECKSUM_COLUMN
from ..stats.betting import misses_at_most
from ..stats.search import last_true
from .claim import Claim, Estimator, Family, Limits, Quantity, Wording, claim_of
from .estimators import BETTING, BETTING_CHANGE, BINOMIAL
from .log import Log

SIDES = ("head", "tail")
# Each metric's name as a claim, mapped to its key in a ranking's JSON.
METRICS = {"mrr": "mrr", "hits@1": "hits_at_1", "hits@3": "hits_at_3", "hits@10": "hits_at_10"}
_CUTS = {"hits@1": 1, "hits@3": 3, "hits@10": 10}
SAME_SOURCE = "the checked facts and all others from the same source, taken together"
REPORTED_COVERAGE = 0.9
_HEADLINE_SHARE = 0.8
# The cutoff on log-softmax scores is lowered by this much, since a model's floating-point results
# vary with the batch.
_BATCH_NOISE = 1e-4
_ABOUT_METRICS = (
    "For each checked fact the model ranked every entity as its head, or as its tail. MRR is the "
    "mean of one over the true answer's rank, and Hits@k is the share of answers among the first k."
)
_LIMITS = Family("The limits", f"{_ABOUT_METRICS} Other known answers were left out.")
_CHANGES = Family("The first model's metric less the second's", _ABOUT_METRICS)
_SETS = Family(
    "Answer sets",
    "A set holds the answers that the model finds likely enough, without the training facts. It "
    "is the smallest such set that holds the true answer for the stated share of facts. A top-k "
    "list needs the stated length to do the same.",
)


@dataclass(frozen=True, eq=False)
class Ranks:
    """The rank of each fact's true answer, for one side: heads or tails.

    A fact that the model cannot rank has the rank ∞. `filtered` leaves out every other known
    answer, and `fixed` leaves out only the training facts. `log_shares` is the logarithm of the
    true answer's softmax probability. `training_checksum` identifies the training facts, so that
    these ranks are not compared with ranks that other facts filtered. A table of ranks may lack the
    last three.
    """

    filtered: Scores
    fixed: Scores | None = None
    log_shares: Scores | None = None
    training_checksum: int | None = None


class Shares(NamedTuple):
    """The shares of δ for the MRR's limit and for each other limit, so that all hold at once."""

    headline: float
    other: float

    @classmethod
    def with_others(cls, count: int) -> "Shares":
        """Return the shares for the limit on the MRR and `count` other limits."""
        return cls(_HEADLINE_SHARE, (1 - _HEADLINE_SHARE) / count)

    @classmethod
    def of_ranking(cls, sides: int) -> "Shares":
        """Return the shares for all limits of a ranking with this many sides.

        Besides the metrics, each side has an answer set and a top-k list, and one limit is on the
        unlinked facts.
        """
        columns = 1 if sides == 1 else sides + 1
        return cls.with_others(columns * len(METRICS) - 1 + 2 * sides + 1)

    def of(self, name: str) -> float:
        """Return the share of δ for the named metric: the headline's for MRR, else the other."""
        return self.headline if name == "mrr" else self.other


def values_per_fact(ranks: Iterable[Scores]) -> dict[str, Scores]:
    """Return each metric's value for each fact, averaged over the sides whose ranks are given."""
    table = np.stack(list(ranks))
    hits = {name: (table <= cut).mean(axis=0) for name, cut in _CUTS.items()}
    return {"mrr": (1 / table).mean(axis=0), **hits}


def _title(metric: str) -> str:
    """Return a metric's name for display: "MRR" in capitals, and any other capitalised."""
    return metric.upper() if metric == "mrr" else metric.capitalize()


def metric_claim(
    log: Log, name: str, ranks: Mapping[str, Scores], share: float, estimator: str | None = None
) -> Claim:
    """Return the claim on one metric, over all sides (as in "mrr") or one (as in "mrr:head").

    Hits@k on a single side is a count, so by default it gets the exact binomial limit.
    """
    metric, _, side = name.partition(":")
    own = {side: ranks[side]} if side else ranks
    sides = f"{next(iter(own))}s" if len(own) == 1 else "both sides"

    def clause(claim: Claim) -> str:
        assert claim.low is not None
        title = f"{claim.title} of {sides}" if len(own) == 1 else claim.title
        return f"the filtered {title} is at least {floor_text(claim.low)} over {claim.triples}"

    wording = Wording("score", True, _LIMITS, sides.capitalize(), clause)
    values = values_per_fact(own.values())[metric]
    is_exact = metric in _CUTS and len(own) == 1 and estimator != BETTING.name
    quantity = Quantity(name, _title(metric), SAME_SOURCE, values, wording=wording)
    return claim_of(log, quantity, BINOMIAL if is_exact else BETTING, share)


def metric_claims(log: Log, ranks: Mapping[str, Scores], shares: Shares) -> list[Claim]:
    """Return the claims on each metric over all sides, and where there are two also for each."""
    suffixes = ["", *(f":{side}" for side in ranks if len(ranks) > 1)]
    names = [metric + suffix for suffix in suffixes for metric in METRICS]
    return [metric_claim(log, name, ranks, shares.of(name)) for name in names]


def unlinked_claim(log: Log, ranks: Iterable[Scores], is_linked: Mask, share: float) -> Claim:
    """Return the claim on the MRR of the facts whose two entities no training fact links.

    A fact is easy if the model learnt its reverse. Given the training facts, the unlinked facts are
    a fixed set, so a limit on them is valid.
    """
    values = values_per_fact(ranks)["mrr"][~is_linked]
    triples = "the facts whose entities no training fact links"
    quantity = Quantity("unlinked", "MRR", triples, values, wording=Wording("score", True))
    return claim_of(log, quantity, BETTING, share)


def _allowed_misses(size: int, coverage: float, level: float) -> int | None:
    """Return the most misses among `size` facts that still certify `coverage`, or None if none do.

    A larger answer set never has more misses, so searching for the smallest takes no share of δ.
    """

    def suffices(misses: int) -> bool:
        return 1 - misses_at_most(misses, size, level) >= coverage

    return last_true(suffices, 0, size - 1) if suffices(0) else None


def sets_can_cover(unknown: int, size: int, coverage: float, level: float) -> bool:
    """Return whether the `unknown` facts are few enough to leave `coverage` within reach.

    A fact with a name that the model does not know is in no answer set, however large.
    """
    return unknown <= (_allowed_misses(size, coverage, level) or 0)


def set_level(log_shares: Scores, coverage: float, level: float) -> float:
    """Return the highest cutoff on the log-softmax score whose answer sets certify `coverage`.

    If there is none, return −∞, at which a set holds every answer that is not a training fact.
    """
    misses = _allowed_misses(len(log_shares), coverage, level)
    return -np.inf if misses is None else float(np.sort(log_shares)[misses]) - _BATCH_NOISE


def top_k(ranks: Scores, coverage: float, level: float) -> int | None:
    """Return the smallest k for which top-k lists certify `coverage`, or None if there is none."""
    misses = _allowed_misses(len(ranks), coverage, level)
    length = np.inf if misses is None else np.sort(ranks)[::-1][misses]
    return int(length) if np.isfinite(length) else None


def coverage_claim(log: Log, name: str, title: str, is_inside: Mask, share: float) -> Claim:
    """Return the claim that answer sets hold the true answer for `REPORTED_COVERAGE` of the facts.

    The sets must have been chosen by `set_level` or `top_k`, for that coverage and this share of δ.
    """
    wording = Wording(is_higher_better=True, family=_SETS)
    chosen = Estimator("smallest sets", lambda *_: Limits(low=REPORTED_COVERAGE), BINOMIAL.proof)
    return claim_of(
        log, Quantity(name, title, SAME_SOURCE, is_inside, wording=wording), chosen, share
    )


def change_claim(
    log: Log, metric: str, changes: Scores, names: tuple[str, str], share: float
) -> Claim:
    """Return the claim on two models' difference in a metric, from its value on each fact."""

    def clause(claim: Claim) -> str:
        assert claim.low is not None and claim.high is not None
        title = claim.title if log.breach else f"training-filtered {claim.title}"
        low, high = float(floor_text(claim.low)), 0 - float(floor_text(-claim.high))
        return (
            f"over the checked facts and all others from the same source, the {title} of "
            f"{names[0]} less that of {names[1]} is from {low:+.3f} to {high:+.3f}"
        )

    wording = Wording("change", is_higher_better=True, family=_CHANGES, clause=clause)
    quantity = Quantity(metric, _title(metric), SAME_SOURCE, changes, wording=wording)
    return claim_of(log, quantity, BETTING_CHANGE, share)


def ranks_in(columns: Mapping[str, Any]) -> dict[str, Ranks]:
    """Return each side's ranks, from the columns of a table of ranks."""
    checksums = np.unique(columns.get(CHECKSUM_COLUMN, []))
    checksum = int(checksums[0]) if len(checksums) == 1 and np.isfinite(checksums[0]) else None
    return {
        side: Ranks(columns[f"{side}_rank"], columns.get(f"{side}_fixed_rank"), None, checksum)
        for side in SIDES
        if f"{side}_rank" in columns
    }
