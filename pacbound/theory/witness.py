"""The witness bound, which limits the gap of any trained model without reading its weights.

A second model, the witness, learns from part of the training triples and is certified on the rest.
The model can be wrong on an unseen triple only if the witness is wrong or the two disagree, and
disagreements can be counted without labels. So one certificate for the witness serves every model
that is trained on the same split.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from ..claims.claim import (
    Claim,
    Quantity,
    Wording,
    claim_of,
    implied_by,
    saved_claim,
    standing_of,
)
from ..claims.classifier import errors_of, unseen_error
from ..claims.estimators import carried_over
from ..claims.guards import after_shift_test, with_pair_test
from ..claims.log import Log, on_word
from ..core.graph import Graph, Scores, canonical_order, translate
from ..core.numbers import floor_text, limit_text, mp
from ..core.splits import given_split
from .bounds import Bound, bound_of, gap_limits_text, trivial_gap
from .evaluating import evaluate
from .statistics import Evidence
from .symbols import symbols
from .theorems import N, Step, beta, gap, m

FORM, ERROR_GAP = "witness", "error_gap"
SUPPORT_SHARE = 0.8
FEWEST_TRAINING_TRIPLES = 5
_FIXED = "The witness learnt from none of the checked labels, and nothing from the model."
_ANY_MODEL = on_word(
    "the split was not chosen among several",
    before="The model, its threshold and the margin may have been chosen in any way.",
)

train_error, most_errors = sympy.symbols("L_0 E", nonnegative=True)
CHAIN = (
    Step("beta", beta, m / N),
    Step("gap", gap, beta * train_error + most_errors / N - symbols.margin_loss),
)


def _by_name(pool: Graph) -> Graph:
    """Return the pool's triples and labels in canonical order, with ids in the names' order.

    The features are dropped. The original order, ids and features may all depend on the split, so
    the witness must not see them.
    """
    order = canonical_order(pool)
    entities = sorted(pool.entities[i] for i in np.unique(pool.triples[:, [0, 2]]))
    relations = sorted(pool.relations[i] for i in np.unique(pool.triples[:, 1]))
    triples = translate(pool, entities, relations)[order]
    return Graph(pool.name, entities, relations, triples, pool.labels[order])


def can_have_witness(log: Log) -> bool:
    """Return whether a run has enough training triples to train and check a witness."""
    return len(log.pool) - len(log.split.unseen) >= FEWEST_TRAINING_TRIPLES


def witness_log(log: Log) -> Log:
    """Return the witness's log, which cuts a run's training triples into support and checked.

    All runs on the same split get the same cut. It does not matter which labels the run's own model
    has seen, so a breach in the run's log is not carried over.
    """
    in_train = np.ones(len(log.pool), bool)
    in_train[log.split.unseen] = False
    pool = _by_name(log.pool)
    split = given_split(pool, in_train[canonical_order(log.pool)], SUPPORT_SHARE, seed=0)
    own = Log(pool, log.description, split, log.design, (), premises=(_ANY_MODEL, *log.premises))
    return with_pair_test(own)


def _clause(claim: Claim) -> str:
    """Return in words the range of the number of unseen triples that are classified wrongly."""
    assert claim.low is not None and claim.high is not None
    return (
        f"the model's error on the {claim.unseen:,} unseen triples is at most "
        f"{limit_text(claim.high)} and at least {floor_text(100 * claim.low, '0.1')}% "
        f"({claim.details['fewest']:,} to {claim.most:,} triples)"
    )


def witnessed_error(log: Log, margins: Scores, of_witness: Scores) -> Claim:
    """Return lower and upper limits on a model's unseen error, by comparing it with the witness.

    `margins` are the model's margins on the run's pool. `of_witness` are the witness's margins on
    the pool of `witness_log`, which has another order.
    """
    own = after_shift_test(witness_log(log), lambda _: of_witness)
    answers = np.where(of_witness > 0, 1, -1)
    unseen = margins[canonical_order(log.pool)][own.split.unseen]
    disagreements = int((~(answers[own.split.unseen] * unseen > 0)).sum())
    undecided = int((~(np.abs(unseen) > 0)).sum())
    estimator = replace(carried_over(disagreements, undecided), name=FORM, fixed=_FIXED)
    errors = unseen_error(own, (answers != own.signs)[own.split.checked])
    claim = claim_of(own, errors, estimator)
    # What was measured on the checked triples is the witness's error, and not the model's.
    claim = replace(claim, measured=None, wording=Wording(clause=_clause))
    return claim.against(log.true_mean(errors_of(log, margins)[log.split.unseen]))


def saved_error(saved: Mapping[str, Any]) -> Claim:
    """Rebuild the claim of `witnessed_error` from its saved JSON.

    Its derivation for Coq is computed again from the saved counts.
    """
    details, places = saved["details"], np.arange(saved["checked"])
    errors = Quantity("error", "", "", places < details["checked_errors"], saved["unseen"])
    differing, fewest = details["disagreements"], details["fewest"]
    # The number of ties matters only if it is what set the lower limit.
    ties = fewest if fewest > differing - details["first_errors"] else 0
    limits = carried_over(differing, ties).limits(errors, saved["delta"])
    return saved_claim(saved, derivations=limits.derivations, wording=Wording(clause=_clause))


def witness_bound(evidence: Evidence, error: Claim) -> Bound:
    """Return the bound on the gap that follows from a claim on the number of unseen errors."""
    assert error.most is not None
    size = evidence.train_size
    # Each loss is a whole count divided by m. Recovering the count removes the float's rounding.
    errors, losses = (round(x * size) for x in (evidence.train_error, evidence.margin_loss))
    exact = [mp.mpf(count) / size for count in (errors, losses)]
    inputs = {
        m: mp.mpf(size),
        N: mp.mpf(evidence.total_size),
        train_error: exact[0],
        symbols.margin_loss: exact[1],
        most_errors: mp.mpf(error.most),
    }
    terms = evaluate(CHAIN, inputs)
    lowest = evaluate(CHAIN, {**inputs, most_errors: error.details.get("fewest", 0)})["gap"]
    value = f"({errors} + wrong) / {evidence.total_size} - {losses} / {size}"
    inequalities = f"{{low}} <= {value}", f"{value} <= {{high}}"
    return bound_of(
        "holdout",
        FORM,
        CHAIN,
        inputs,
        terms,
        low=math.nextafter(float(lowest), -math.inf),
        free_bound=trivial_gap(terms["beta"], *exact),
        share=0.0,
        details={"train_errors": errors, "margin_losses": losses, "most_errors": error.most},
        derivations=tuple(replace(x, inequalities=inequalities) for x in error.derivations),
        **{**standing_of(error), "vacuous": error.most == evidence.total_size - size},
    ).against(evidence.measured_gap)


def measured_error_gap(evidence: Evidence) -> float | None:
    """Return the 0-1 error on the pool less that on the training triples, if it is known."""
    if evidence.measured_gap is None:
        return None
    return evidence.measured_gap + evidence.margin_loss - evidence.train_error


def error_gap_claim(evidence: Evidence, error: Claim) -> Claim:
    """Return the limits on the gap in 0-1 error that follow from those on the unseen errors."""
    without_margin = Evidence.of(evidence, margin_loss=evidence.train_error, measured_gap=None)
    bound = witness_bound(without_margin, error)
    clause = f"the gap in 0-1 error is {gap_limits_text(bound)}"
    own = {"low": bound.low, "triples": bound.triples, "derivations": bound.derivations}
    claim = implied_by(error, ERROR_GAP, "Gap in 0-1 error", bound.gap, **own)
    return replace(claim, vacuous=bound.vacuous, wording=Wording("change", clause=lambda _: clause))
