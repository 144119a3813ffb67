"""The keys of a result's JSON that repeat its claims' numbers in the form that readers expect.

Commands write them and `verify` checks them, both through these functions.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..claims.claim import Claim
from ..claims.classifier import Finding, Predictions, Sizes
from ..claims.differences import sign_of
from ..claims.log import Log
from ..claims.ranks import METRICS, SAME_SOURCE
from ..theory.bounds import Bound

Claims = Mapping[str, Claim]
Summary = dict[str, Any]


def standing_summary(claim: Claim) -> Summary:
    """Return a claim's confidence, whether it is proven, and its assumptions."""
    names = "delta", "vacuous", "proof", "proven", "withheld", "assumptions"
    return {name: getattr(claim, name) for name in names}


def _of_kind(claims: Claims, kind: str) -> list[Claim]:
    """Return the claims with names such as "kind:title"."""
    return [claim for name, claim in claims.items() if name.startswith(f"{kind}:")]


def _estimate(accuracy: Claim | None) -> Summary | None:
    """Return an estimated accuracy with its limits on both sides, or None without that claim."""
    if accuracy is None:
        return None
    return {"accuracy": accuracy.measured or 0, "low": accuracy.low, "high": accuracy.high}


def _part(name: str, errors: Claim | None, accuracy: Claim | None = None) -> Summary | None:
    """Return the counts and the limit for one subset of the pool, or None without that claim."""
    if errors is None:
        return None
    return {
        "name": name,
        "checked": errors.checked,
        "errors": errors.details["checked_errors"],
        "unseen": errors.unseen,
        "unseen_errors": errors.most,
        "unseen_limit": errors.high,
        "estimate": _estimate(accuracy),
    }


def subset_summary(confident: Claim | None, found: Predictions, max_error: float) -> Summary:
    """Return the limit and the cutoff of the confident subset, which are None if there is none.

    Under a threshold, `accept_from` is the subset's worst accepted score, and `reject_up_to` its
    best rejected one. With these, a user can select the same rows by comparing scores, without any
    arithmetic that might round.
    """
    accept_from = reject_up_to = None
    if confident and found.scores is not None and not found.accepts_all:
        scores, margins = found.scores[found.is_confident], found.margins[found.is_confident]
        accepted, rejected = scores[margins > 0], scores[margins < 0]
        worst, best = (np.max, np.min) if found.lower_is_better else (np.min, np.max)
        accept_from = float(np.nan_to_num(worst(accepted))) if len(accepted) else None
        reject_up_to = float(np.nan_to_num(best(rejected))) if len(rejected) else None
    return {
        "max_error": max_error,
        "part": _part("confident", confident),
        "cutoff": confident and confident.details["cutoff"],
        "accept_from": accept_from,
        "reject_up_to": reject_up_to,
    }


def accepted_summary(facts: Claim) -> Summary:
    """Return the number of facts to add, and the lower limit on their precision."""
    precision = 1 - (facts.high or 0)
    return {"count": facts.details["count"], "precision": precision, "proven": facts.proven}


def classifier_summary(
    claims: Claims, log: Log, finding: Finding, max_error: float | None
) -> Summary:
    """Return the summary of a result of `certify` or `audit`."""
    error, split = claims.get(finding.error.name), log.split
    names = "method", "unseen_limit", "unseen_errors", "terms", "pool_limit"
    breakdown = {
        "accepted": _part("accepted", claims.get("wrongly_accepted")),
        "rejected": _part("rejected", claims.get("missed")),
        "relations": [_part(x.title, x) for x in _of_kind(claims, "relation")],
    }
    return {
        "sizes": Sizes(len(split.support), len(split.checked), len(split.unseen)),
        "certificate": error
        and {
            "predictor": finding.covers,
            "pool": log.description,
            **{name: getattr(error, name) for name in names},
            **standing_summary(error),
        },
        "observed": finding.observed,
        "estimate": _estimate(claims.get("accuracy")),
        "breakdown": breakdown if any(breakdown.values()) else None,
        "groups": [
            _part(x.title, x, claims.get(f"group_accuracy:{x.title}"))
            for x in _of_kind(claims, "group")
        ],
        "subset": max_error
        and subset_summary(claims.get("confident"), finding.predictions, max_error),
        "bounds": {name: x for name, x in claims.items() if isinstance(x, Bound)},
    }


def _metrics(claims: Claims, side: str = "") -> Summary:
    """Return each ranking metric's lower limit and measured value, for one side or for all.

    If `side` has no claims of its own, as when only one side was ranked, the main claims are used.
    """
    own = {key: claims.get(f"{name}:{side}", claims[name]) for name, key in METRICS.items()}
    return {
        "limits": {key: claim.low for key, claim in own.items()},
        "observed": {key: claim.measured for key, claim in own.items()},
    }


def ranking_summary(
    claims: Claims, log: Log, model: str, answer_sets: Mapping[str, Summary | None]
) -> Summary:
    """Return the summary of a result of `rank`. `answer_sets` has an entry for each ranked side."""
    about = {"predictor": model, "facts": SAME_SOURCE, "pool": log.description}
    return {
        "sizes": {"training": len(log.split.support), "checked": len(log.split.checked)},
        "certificate": {**about, **standing_summary(claims["mrr"])},
        **_metrics(claims),
        "sides": {x: {**_metrics(claims, x), "answer_sets": answer_sets[x]} for x in answer_sets},
    }


def comparison_summary(claims: Claims, headline: Claim, counts: Mapping[str, int]) -> Summary:
    """Return the summary of a result of `compare`."""
    limits = {
        name: {"low": claim.low, "high": claim.high, "estimate": claim.measured}
        for name, claim in claims.items()
    }
    lead = sign_of(headline) * (1 if headline.wording.is_higher_better else -1)
    return {
        "better": {1: "first", -1: "second"}.get(lead) if headline.proven else None,
        "difference": limits[headline.name],
        "metrics": {key: limits[name] for name, key in METRICS.items() if name in limits},
        "counts": dict(counts),
        **standing_summary(headline),
    }
