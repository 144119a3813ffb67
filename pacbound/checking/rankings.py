"""Recomputing the claims of a saved ranking from the ranks of its checked facts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..claims.claim import Claim
from ..claims.differences import RankedFacts
from ..claims.guards import after_parts_test, is_linked
from ..claims.held_facts import HeldFacts, facts_of, published_split
from ..claims.kept_pool import unpacked_marks
from ..claims.log import Log, on_trust
from ..claims.ranks import (
    METRICS,
    REPORTED_COVERAGE,
    Ranks,
    coverage_claim,
    metric_claim,
    ranks_in,
    set_level,
    top_k,
    unlinked_claim,
)
from ..claims.reasons import Code, Reason
from ..core.graph import Graph, Ids, Mask, Scores, locate, subset
from ..core.options import RankingPace
from ..core.splits import Split, in_order
from ..files.folder import PREDICTIONS
from ..learn.asking import Asker, NetworkRanker, Ranker
from ..readers.rank_tables import read_ranks
from ..readers.read_options import ReadOptions
from ..report.summaries import Summary, ranking_summary
from .stored import Checker, Fields, InputChanged, StoredResult

# Scores in double precision differ between processors by far less than this share of the largest.
_SCORE_NOISE = 1e-9


@dataclass(eq=False)
class RankChecker(Checker):
    """The checker for a result of `rank`.

    `list_lengths` holds the certified top-k length for each side (head or tail). It is filled in as
    the claims on that side's answer sets are computed.
    """

    log: Log
    ranks: Mapping[str, Ranks]
    is_linked: Mask
    list_lengths: dict[str, int | None] = field(default_factory=dict)

    def _coverage(self, name: str, saved: Fields, share: float) -> Claim | None:
        """Return the claim on how often a side's answer sets, or its top-k lists, hold the answer.

        Where the top-k lists were smaller, the ranking used them as its answer sets too.
        """
        kind, _, side = name.partition(":")
        own, level = self.ranks[side], self.log.level_for_any_model * share
        if own.fixed is None or own.log_shares is None:  # only the model can give those
            return None
        length = self.list_lengths[side] = top_k(own.fixed, REPORTED_COVERAGE, level)
        is_inside = own.fixed <= (length or 0)
        if kind == "sets" and not (length and is_inside.mean() == saved.get("measured")):
            is_inside = own.log_shares >= set_level(own.log_shares, REPORTED_COVERAGE, level)
        return coverage_claim(self.log, name, saved.get("title", name), is_inside, share)

    def claim(self, name: str, saved: Fields, share: float) -> Claim | None:
        """Recompute a metric, unlinked or coverage claim, or return None if it cannot."""
        filtered = {side: own.filtered for side, own in self.ranks.items()}
        if (kind := name.partition(":")[0]) in METRICS:
            return metric_claim(self.log, name, filtered, share, saved.get("estimator"))
        if name == "unlinked":
            return unlinked_claim(self.log, filtered.values(), self.is_linked, share)
        return self._coverage(name, saved, share) if kind in ("sets", "top") else None

    def joint_statement(self, name: str) -> str | None:
        """Return "ranking" for any name, since all claims of a ranking share δ."""
        return "ranking"

    def headline(self, claims: Mapping[str, Claim]) -> Claim | None:
        """Return the claim on the mean reciprocal rank, or None if there is none."""
        return claims.get("mrr")

    def summaries(self, claims: Mapping[str, Claim]) -> dict[str, Any]:
        """Return the ranking's JSON summary with its list lengths, less a training size of 0."""
        sets: dict[str, Summary] = {side: {} for side in self.ranks}
        for side, length in self.list_lengths.items():
            sets[side] = {"coverage": REPORTED_COVERAGE, "top_k": length}
        summary = ranking_summary(claims, self.log, "", sets)
        if not summary["sizes"]["training"]:  # the training facts of a given model are not saved
            del summary["sizes"]["training"]
        return summary


def _table(path: str | Path, reading: ReadOptions) -> RankedFacts:
    """Read a table of ranks, and return its facts and their ranks for each side."""
    facts, columns = read_ranks(path, reading)
    return facts, ranks_in(columns)


def stored_ranks(stored: StoredResult, name: str, copy: str) -> RankedFacts:
    """Read an input table of ranks, or the folder's `copy` if the ranks came from no file."""
    if stored.has_file(name):
        return _table(*stored.place(name))
    stored.notes.append(
        f"The model is not in the folder, so the ranks in {copy} are taken as given."
    )
    return _table(stored.saved.path / copy, ReadOptions())


def facts_log(stored: StoredResult, facts: Graph, split: Split | None = None) -> Log:
    """Return the log of ranked facts. Without a split, all of them are checked."""
    rows, options = np.arange(len(facts)), stored.options
    design = on_trust(
        options.assume_uniform, options.delta, stored.reason or Reason(Code.GIVEN_CHECKED_FACTS)
    )
    log = Log(facts, "", split or Split(rows[:0], rows, rows[:0]), design, ())
    return stored.charged(log)


def _as_saved(asker: Asker, ranker: Ranker, facts: Ids, saved: Ranks | None) -> Ranks:
    """Return the model's ranks, using each saved rank that rounding of the scores could explain."""
    found = asker.ranks(ranker, facts)
    if saved is None or saved.fixed is None or found.fixed is None:
        return found
    if np.array_equal([found.filtered, found.fixed], [saved.filtered, saved.fixed]):
        return found
    best, worst = (asker.ranks(ranker, facts, nudge=x) for x in (_SCORE_NOISE, -_SCORE_NOISE))

    def chosen(kind: str) -> Scores:
        """Return each saved rank that is within the possible range, else the computed one."""
        own = getattr(saved, kind)
        is_possible = (getattr(best, kind) <= own) & (own <= getattr(worst, kind))
        return np.where(is_possible, own, getattr(found, kind))

    return replace(found, filtered=chosen("filtered"), fixed=chosen("fixed"))


def _with_model(stored: StoredResult) -> RankChecker:
    """Return a checker that ranks the checked facts again with the saved model."""
    pool, options = in_order(facts_of(stored.graph("data"))), stored.options
    split = stored.split(len(pool))
    if options.split or options.keep_split:
        split = published_split(pool, RankingPace(split=options.split))
    log = facts_log(stored, pool, split)
    stored.check_data(log)
    if options.split or options.keep_split:
        log = after_parts_test(log)
    ranker, saved = NetworkRanker(stored.predictor), {}
    training, checked, known = HeldFacts(log).ids(ranker.entities, ranker.relations)
    if stored.intact_predictions:
        facts, ranks = _table(stored.intact_predictions, ReadOptions())
        if np.array_equal(locate(facts, subset(pool, split.checked)), np.arange(len(checked))):
            saved = dict(ranks)
    askers = {side: Asker.of(side, len(ranker.entities), training, known) for side in ranker.sides}
    ranks = {side: _as_saved(x, ranker, checked, saved.get(side)) for side, x in askers.items()}
    return RankChecker(log.breached_by(stored.reason), ranks, is_linked(log))


def rank_checker(stored: StoredResult) -> RankChecker:
    """Read the evidence of a saved ranking, and rank again if the folder holds the model."""
    if stored.saved.provenance.inputs.get("data"):
        return _with_model(stored)
    facts, ranks = stored_ranks(stored, "ranks", PREDICTIONS)
    if len(facts) != stored.basis.checked:
        raise InputChanged("the data have changed: the table has another number of facts")
    copy = stored.has_file("ranks") and stored.intact_predictions
    if copy and (locate(facts, _table(copy, ReadOptions())[0]) < 0).any():
        raise InputChanged("the data have changed: the table has other facts")
    log = facts_log(stored, facts).breached_by(stored.reason)
    return RankChecker(log, ranks, unpacked_marks(stored.basis.linked, len(facts)))
