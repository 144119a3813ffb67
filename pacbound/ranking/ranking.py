"""Ranking the checked facts, or reading their ranks, and the limits that follow from them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..claims.claim import Claim
from ..claims.guards import is_linked
from ..claims.held_facts import HeldFacts, checked_facts_log, own_split
from ..claims.kept_pool import packed
from ..claims.learnt import Learnt
from ..claims.log import Basis, Log, on_word
from ..claims.ranks import (
    REPORTED_COVERAGE,
    Ranks,
    Shares,
    coverage_claim,
    metric_claims,
    ranks_in,
    unlinked_claim,
)
from ..core.errors import InputError, shown
from ..core.graph import Data, Graph, subset
from ..core.model_spec import ModelSpec
from ..core.options import LearningOptions, PaceOptions, RankOptions
from ..core.progress import Progress
from ..core.records import refuse_unused
from ..files.folder import provenance_of
from ..learn.answer_sets import AnswerSets
from ..learn.asking import Asker, NetworkRanker, Ranker, SetRule
from ..readers.rank_tables import read_ranks
from ..readers.read_options import ReadOptions
from ..report.summaries import Summary, ranking_summary
from ..results.ranking import ranking_result
from ..results.result import Result

if TYPE_CHECKING:
    from ..learn.learner import Trained


# The most queries on which to measure the answer sets' mean size. It is only an estimate.
_SIZED_SETS = 2_000
_GIVEN_RANKS = on_word(
    "the ranks are among all entities (only true answers filtered, no tie in the model's favour)"
)


def _metric_limits(log: Log, ranks: Mapping[str, Ranks]) -> tuple[Log, dict[str, Claim], Basis]:
    """Return the log with any note on missing ranks, the claims on the metrics, and their basis."""
    filtered = {side: own.filtered for side, own in ranks.items()}
    shares, linked = Shares.of_ranking(len(ranks)), is_linked(log)
    claims = metric_claims(log, filtered, shares)
    if linked.any():
        claims.append(unlinked_claim(log, filtered.values(), linked, shares.other))
    if unranked := int(np.isinf(list(filtered.values())).any(axis=0).sum()):
        log = log.noting(
            f"{unranked:,} facts lack a rank, or have an unknown name, and count as misses."
        )
    return log, {claim.name: claim for claim in claims}, log.basis(linked=packed(linked))


def _answer_set_limits(
    log: Log, sets: AnswerSets, asker: Asker, side: str, share: float
) -> tuple[SetRule, list[Claim], Summary]:
    """Return the rule for one side's answer sets, claims on their coverage, and their sizes.

    There is one claim on the answer sets and one on a top-k list. The claims hold together, so the
    top-k list may serve as the answer set wherever it is smaller on average.
    """
    fixed, log_shares = sets.ranks[side], sets.log_shares[side]
    rule = sets.by_share(side, REPORTED_COVERAGE)
    length = sets.list_length(side, REPORTED_COVERAGE)
    whole, filtered = asker.mean_set_sizes(sets.ranker, sets.sample, rule)
    is_inside = (log_shares >= rule.lowest) & np.isfinite(fixed)
    if length and whole > length:
        rule, is_inside = SetRule(length=length), fixed <= length
        whole, filtered = asker.mean_set_sizes(sets.ranker, sets.sample, rule)
    title = (
        f"Sets of {whole:,.1f} {side}s on average, or {filtered:,.1f} without the other known "
        "answers"
    )
    claims = [coverage_claim(log, f"sets:{side}", title, is_inside, share)]
    if length:
        title = f"The best {length:,} {side}s"
        claims.append(coverage_claim(log, f"top:{side}", title, fixed <= length, share))
    sizes = {"mean_size": whole, "mean_filtered_size": filtered, "top_k": length}
    return rule, claims, {"coverage": REPORTED_COVERAGE, **sizes}


def ranked_by(
    held: HeldFacts,
    ranker: Ranker,
    options: RankOptions,
    progress: Progress,
    data: Graph | None = None,
    trained: "Trained | None" = None,
) -> Result:
    """Rank the checked facts with a model, and return the limits with its answer sets.

    If pacbound has trained the model, `trained` holds it and `data` is the graph that was split.
    """
    log, (training, checked, known) = held.log, held.ids(ranker.entities, ranker.relations)
    if (unknown := int((checked < 0).any(axis=1).sum())) == len(checked):
        raise InputError(
            f"the model knows none of the checked facts' names, such as "
            f"{shown(log.pool.names(log.split.checked[:1])[0])}; give them as it learnt them"
        )
    askers = {side: Asker.of(side, len(ranker.entities), training, known) for side in ranker.sides}
    checksum = held.training_checksum()
    ranks = {
        side: replace(asker.ranks(ranker, checked, progress), training_checksum=checksum)
        for side, asker in askers.items()
    }
    log, claims, basis = _metric_limits(log, ranks)
    share = claims["hits@1"].share
    log_shares = {side: x.log_shares for side, x in ranks.items() if x.log_shares is not None}
    level, withheld = log.level_for_any_model * share, claims["mrr"].withheld
    fixed = {side: x.fixed for side, x in ranks.items() if x.fixed is not None}
    sample = checked[:: len(checked) // _SIZED_SETS + 1]
    sets = AnswerSets(ranker, training, log_shares, fixed, sample, unknown, level, withheld)
    rules, sizes = {}, dict.fromkeys(askers)
    for side, asker in askers.items():
        if sets.can_cover(side, REPORTED_COVERAGE):
            rule, on_sets, sizes[side] = _answer_set_limits(log, sets, asker, side, share)
            rules[side, REPORTED_COVERAGE] = rule
            claims |= {claim.name: claim for claim in on_sets}
    if len(rules) < len(askers):
        log = log.noting(
            "So many checked facts have an unknown name that no answer set can cover "
            f"{REPORTED_COVERAGE:.0%} of facts."
        )
    summary = ranking_summary(claims, log, options.name or ranker.description, sizes)
    if trained:
        summary["training"] = {"penalty": trained.choice.strength, "epochs": trained.choice.epochs}
    provenance = provenance_of("rank", options, basis, data=data, ranks=None)
    sets, predictor = replace(sets, chosen=rules), trained.predictor if trained else None
    return ranking_result(log, claims, ranks, summary, provenance, sets, predictor)


def train_and_rank(
    graph: Graph, spec: ModelSpec, options: RankOptions, progress: Progress
) -> Result:
    """Split the graph, train a link predictor, and certify it on the checked facts."""
    from ..learn.learner import Learner
    from ..learn.link_predictor import link_predictor

    held = own_split(graph, options, options)
    settings = LearningOptions.of(options.model_dump(include=set(PaceOptions.model_fields)))
    # The learner is given the entities, and of the facts only those that it may learn from.
    pool, split = held.log.pool, held.log.split
    training = subset(pool, split.support)
    validation = pool.triples[split.unseen] if len(split.unseen) else None
    learner = Learner(training, spec, settings, progress)
    trained = link_predictor(learner, training.triples, validation, options.effort)
    learnt = Learnt.of(pool, np.concatenate([split.support, split.unseen]))
    trained = replace(trained, predictor=replace(trained.predictor, learnt=learnt))
    return ranked_by(held, NetworkRanker(trained.predictor), options, progress, graph, trained)


def ranked_in_table(
    source: Data,
    reading: ReadOptions,
    training: Graph | None,
    options: RankOptions,
) -> Result:
    """Read a table of ranks, and return the limits that follow from it."""
    facts, columns = read_ranks(source, reading)
    log = checked_facts_log(facts, training, None, options).resting_on(_GIVEN_RANKS)
    refuse_unused(options, log.unused)
    refuse_unused(reading, facts.source.unused)
    ranks, model = ranks_in(columns), options.name or f"the ranks in {facts.name}"
    log, claims, basis = _metric_limits(log, ranks)
    summary = ranking_summary(claims, log, model, dict.fromkeys(ranks))
    provenance = provenance_of("rank", options, basis, data=None, ranks=facts)
    return ranking_result(log, claims, ranks, summary, provenance)
