"""Recomputing the claims of a saved audit or certificate from its pool, labels and predictions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..claims.claim import Claim
from ..claims.classifier import Finding, Predictions, holdout_finding
from ..claims.drawn import Drawn, pool_at_stage
from ..claims.further import FURTHER_CLAIMS, whole_pool
from ..claims.goals import finding_for_draw
from ..claims.guards import after_shift_test, with_pair_test
from ..claims.log import Log, on_trust
from ..claims.reasons import Code, Reason
from ..claims.strata import Strata, carried_over_claim
from ..claims.subsets import ANSWERS, Checks, facts_to_add, with_confident_subset
from ..claims.thresholds import under_rule
from ..core.errors import InputError
from ..core.graph import UNLABELLED, locate
from ..core.model_spec import margin_of
from ..core.options import names_no_rule
from ..core.splits import in_order
from ..learn.methods import METHODS, method_named
from ..readers.reading import read_graph
from ..report.summaries import accepted_summary, classifier_summary
from ..theory.ladder import BY_WEIGHTS, Measured
from .splits import certified_log
from .stored import Checker, Fields, StoredResult

# Scores in double precision differ between processors by far less than this share of the largest.
_SCORE_NOISE = 1e-9


@dataclass(eq=False)
class ClassifierChecker(Checker):
    """The checker for a result of `audit` or `certify`.

    `judge` computes the main claim for a log, with the estimator that the result's method or draw
    calls for. `finding` is what it gave for this result.
    """

    stored: StoredResult
    log: Log
    judge: Callable[[Log], Finding]
    finding: Finding
    drawn: Drawn | None = None
    threshold: float | None = None
    network: Measured | None = None
    strata: Strata | None = None

    @cached_property
    def _checks(self) -> Checks:
        """The object that makes claims on subsets: by strata if there are any, else uniformly."""
        return self.strata or Checks.of(self.log, self.finding.predictions)

    def _in_relations(self, title: str, saved: Fields, share: float) -> Claim:
        """Return the claim on one relation, or on a merged group of relations."""
        pool, members = self.log.pool, saved.get("details", {}).get("members")
        relations = pool.triples[self.log.covered, 1]
        if "share_of_all_relations" in saved:
            share = saved["share_of_all_relations"] / len(np.unique(relations))
        is_member = np.isin(pool.relations, members or [title])
        return self._checks.in_relations(is_member[relations], title, share)

    def _in_subset(self, name: str, saved: Fields, share: float) -> Claim | None:
        """Return a claim on a subset chosen by answer, relation or cutoff; None for other names."""
        (kind, _, title), predictions = name.partition(":"), self.finding.predictions
        if name in ANSWERS:
            return self._checks.by_answer(name, predictions, share)
        if kind == "relation":
            return self._in_relations(title, saved, share)
        if kind == "cutoff":
            cutoff = predictions.stated_cutoff(float(title))
            return self._checks.from_cutoff(predictions.confidence, cutoff, title, share)
        return None

    def _accepted(self) -> Claim:
        """Return the claim on the facts to add, from the claim on the wrongly accepted ones."""
        source, name = self.finding.error, "wrongly_accepted"
        if saved := self.stored.saved.result["claims"].get(name):
            source = self._checks.by_answer(name, self.finding.predictions, saved["share"])
        max_error = self.stored.options.max_error
        return facts_to_add(self.log, self.finding.predictions, source, max_error)[1]

    def _carried_over(self, saved: Fields, drawn: Drawn, threshold: float) -> Claim:
        """Return the limit that is carried over from the draw's own model, at its saved δ."""
        design, breach = drawn.draw.design(), drawn.breach(self.stored.options)
        price = replace(design.price, delta=max(design.price.delta, saved["delta"]))
        parts = self.stored.basis.carried_parts
        log = replace(self.log, design=replace(design, price=price), tries=parts, breach=breach)
        return carried_over_claim(log, drawn, self.finding.predictions, threshold)

    def claim(self, name: str, saved: Fields, share: float) -> Claim | None:
        """Recompute a classifier's named claim at this share of δ, or return None if it cannot."""
        log, finding, drawn = self.log, self.finding, self.drawn
        kind, _, title = name.partition(":")
        if self.strata and kind == "group":
            return self.strata.in_group(title, share)
        if self.strata and kind in ("accuracy", "group_accuracy"):
            return self.strata.accuracy(title or None, share)
        if name == finding.error.name and share != finding.error.share:
            return replace(self.judge(log.with_share(share)).error, share=share)
        if own := next((x for x in (finding.error, *finding.more) if x.name == name), None):
            return own
        if name == "accepted":
            return self._accepted()
        if name == "carried_over" and drawn and self.threshold is not None:
            return self._carried_over(saved, drawn, self.threshold)
        if name in BY_WEIGHTS and self.network:
            return self.network.bound(name)
        if self.strata and kind in ("relation", *ANSWERS):
            return self._in_subset(name, saved, share)
        if not finding.is_frozen:  # the other claims need a frozen model and a uniform draw
            return None
        if name == "pool_error":
            return whole_pool(log, finding.error)
        if name in FURTHER_CLAIMS:
            claim = FURTHER_CLAIMS[name](log.with_share(share), finding.predictions)
            return claim and replace(claim, share=share)
        return self._in_subset(name, saved, share)

    def joint_statement(self, name: str) -> str | None:
        """Return the relation, cutoff or group family in which this claim shares δ, or None."""
        kind = "relation" if name in ANSWERS else name.partition(":")[0]
        return kind if kind in ("relation", "cutoff", "group", "group_accuracy") else None

    def headline(self, claims: Mapping[str, Claim]) -> Claim | None:
        """Return the classifier's main error claim, or None if it is not among the claims."""
        return claims.get(self.finding.error.name)

    def summaries(self, claims: Mapping[str, Claim]) -> dict[str, Any]:
        """Return the JSON summary, with the threshold, seed, accepted facts and evidence."""
        options, facts = self.stored.options, claims.get("accepted")
        return {
            **classifier_summary(claims, self.log, self.finding, options.max_error),
            "threshold": self.threshold,
            "seed": options.seed,
            "accepted": facts and accepted_summary(facts),
            "evidence": self.network and self.network.evidence,
        }


def audit_checker(stored: StoredResult) -> ClassifierChecker:
    """Read the evidence of a saved audit."""
    graph, options = stored.graph("data"), stored.options
    drawn = pool_at_stage(graph, options, None, stored.basis) if options.draw else None
    if drawn and stored.basis.batches and not names_no_rule(options):
        drawn = drawn.as_planned()
    pool = drawn.pool if drawn else in_order(graph)
    design = drawn.draw.design() if drawn else on_trust(options.assume_uniform, options.delta)
    labelled = drawn.counted_places() if drawn else np.flatnonzero(pool.labels != UNLABELLED)
    split = stored.split(len(pool), labelled, "threshold")
    log = Log(pool, "", split, design, (), is_refitted=names_no_rule(options))
    stored.check_data(log)
    log = after_shift_test(stored.charged(log).breached_by(stored.reason), lambda x: x.scores)
    if drawn:
        log = replace(log, background=np.flatnonzero(drawn.is_deleted))
        log = log.breached_by(drawn.breach(options))
        is_vouched_for = options.assume_frozen or options.tries > 1
        if (
            drawn.scores_changed
            and not is_vouched_for
            and (options.max_error or not options.all_accepted)
        ):
            log = log.breached_by(Reason(Code.CHANGED_SCORES))
    predictions, threshold = under_rule(log, options)

    def judge(log: Log) -> Finding:
        uniform = holdout_finding(log, predictions, "")
        return (
            finding_for_draw(log, drawn, uniform, threshold, options.precision)[0]
            if drawn
            else uniform
        )

    finding, strata = judge(log), None
    if drawn and not (drawn.draw.is_uniform or drawn.draw.precision):
        strata = Strata.of_draw(log, drawn, predictions, threshold)
    finding = with_confident_subset(log, finding, options.max_error)
    return ClassifierChecker(stored, log, judge, finding, drawn, threshold, strata=strata)


def _as_saved(stored: StoredResult, log: Log, found: Predictions) -> Predictions:
    """Return the predictions, using each saved score that differs from them only by rounding.

    A cutoff is itself one of the scores, so their last digits decide which triples reach it.
    """
    if not stored.intact_predictions:
        return found
    table, margins = read_graph(stored.intact_predictions), found.margins
    rows = locate(log.pool, table)
    assert table.scores is not None
    noise = _SCORE_NOISE * np.abs(margins[np.isfinite(margins)]).max(initial=0)
    is_same = (rows >= 0) & np.isclose(table.scores[rows], margins, rtol=0, atol=noise)
    margins = np.where(is_same, table.scores[rows], margins)
    return Predictions(margins, margins)


def certify_checker(stored: StoredResult) -> ClassifierChecker:
    """Read the evidence of a saved certificate, and score its pool with the saved model."""
    options = stored.options
    if options.method not in METHODS:
        raise InputError(f"{stored.saved.path} is damaged: it names the method {options.method!r}")
    log, predictor, method = certified_log(stored), stored.predictor, method_named(options.method)
    stored.check_data(log)
    log = with_pair_test(stored.charged(log)).breached_by(stored.reason)
    log = log.over(predictor.entities, predictor.relations)
    log, finding = method.judged(
        log if method.has_support else log.without_support(), predictor, options.seed
    )
    if finding.is_frozen:
        finding = replace(finding, predictions=_as_saved(stored, log, finding.predictions))
    for_theorems, evidence = method.for_theorems(log, predictor, finding, margin_of(options))
    network = Measured(predictor.model, evidence, for_theorems)
    judge = partial(method.judge, predictor=predictor, seed=options.seed)
    return ClassifierChecker(stored, log, judge, finding, network=network)
