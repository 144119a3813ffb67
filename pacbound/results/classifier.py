"""The result of `certify` and `audit`, and the wording of its report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..claims.claim import Claim
from ..claims.classifier import Finding, Observed, Predictions, Sizes, errors_of
from ..claims.further import FURTHER_CLAIMS, whole_pool
from ..claims.log import Log
from ..claims.strata import Strata
from ..claims.subsets import break_down, by_cutoff, facts_to_add
from ..core.graph import UNLABELLED, subset
from ..core.numbers import confidence_text, limit_text, share_text
from ..files.folder import PREDICTIONS
from ..files.sheets import prediction_sheet
from ..report.summaries import Summary, accepted_summary, classifier_summary
from ..report.text import Report, TextTable, limits_text, measured_text, sentence_of
from ..theory.bounds import Bound
from .result import Result

if TYPE_CHECKING:
    from ..learn.predictor import Predictor


_SHOWN_ERRORS = 30
_ON_LIST, _ON_MODEL = "How many of these triples can be false?", "How wrong can this model be?"
_LIST_SCOPE = (
    "The limit is on the precision of this list alone. It is not a ranking metric, and says "
    "nothing of triples outside the list."
)
_POOL_SCOPE = (
    "The limit is on this pool alone. It is neither a ranking metric nor the precision of new "
    "predictions."
)


def classifier_result(
    log: Log,
    finding: Finding,
    subject: str,
    summary: Summary,
    *,
    strata: Strata | None = None,
    bounds: Iterable[Bound] = (),
    max_error: float | None = None,
    required: float | None = None,
    predictor: "Predictor | None" = None,
    **more: Any,
) -> Result:
    """Return a classifier's `Result`, with every further claim that the finding allows.

    `summary` has the command's own JSON keys, and `more` the result's other fields. `required` is
    the error that the draw asked for. An audit has no `predictor`.
    """
    error, predictions = finding.error, finding.predictions
    claims = [error, *(claim for claim in finding.more if not isinstance(claim, Bound))]
    if finding.is_frozen:
        claims += filter(None, (make(log, predictions) for make in FURTHER_CLAIMS.values()))
        claims += filter(None, [whole_pool(log, error)])
    claims += strata.further_claims() if strata else []
    if (finding.is_frozen or strata) and len(log.split.unseen):
        claims += break_down(log, predictions, strata)
    named = {claim.name: claim for claim in (*claims, *bounds)}
    summary = {
        **classifier_summary(named, log, finding, max_error),
        "threshold": None,
        "next_batch": None,
        **summary,
    }
    return Result(
        notes=log.notes,
        _headline=error,
        _summary=summary,
        _describe=partial(
            _report, log, finding, claims, summary, subject, required, predictor is None
        ),
        _sheets=partial(prediction_files, log, predictions),
        _log=log,
        _predictor=predictor,
        **more,
    )


def prediction_files(log: Log, predictions: Predictions) -> dict[str, str | bytes]:
    """Return the table of predictions to save, under its file name."""
    return {PREDICTIONS: prediction_sheet(log, predictions)}


def _report(
    log: Log,
    finding: Finding,
    claims: Sequence[Claim],
    summary: Summary,
    subject: str,
    required: float | None,
    is_audit: bool,
) -> Report:
    """Return a classifier's report, with claims on the facts to add and on each cutoff."""
    named, confident = {claim.name: claim for claim in claims}, summary["subset"]
    accepts_all, max_error = finding.predictions.accepts_all, confident and confident["max_error"]
    remarks = [*_accuracy_text(named.get("accuracy") if is_audit else None), *finding.remarks]
    on_subset = [_subset_text(confident, log, finding)] if confident else []
    # With a threshold, the confident subset includes rejected triples. Its limit is then left out
    # here, because it could be mistaken for the limit on the file of accepted facts.
    on_accepted = [*on_subset] if accepts_all else []
    rows, accepted = finding.accepted, finding.error
    if rows is None:
        source = named.get("wrongly_accepted", finding.error)
        rows, accepted = facts_to_add(log, finding.predictions, source, max_error)
        claims = [*claims, accepted]
        on_accepted.append(_accepted_text(accepted, max_error))
    has_unlabelled = bool((log.pool.labels == UNLABELLED).any())
    return Report(
        question=_ON_LIST if accepts_all else _ON_MODEL,
        kind="Triples" if accepts_all else "Model",
        subject=subject,
        statement=f"{sentence_of(finding.error)} Pool: {log.description}.",
        headline=finding.error,
        claims=[*claims, *_cutoff_claims(log, finding), *summary["bounds"].values()],
        warnings=_warnings(finding, log),
        highlights=[*on_subset, *remarks],
        required=required,
        accepted=replace(subset(log.pool, rows), notes=(_accepted_text(accepted, max_error),)),
        selects_facts=has_unlabelled and bool(confident or not accepts_all),
        on_accepted=[*on_accepted, *remarks],
        measurements=_measurements(summary["sizes"], finding, is_audit),
        beside=_shares_beside_limit(finding),
        scope=_LIST_SCOPE if accepts_all else _POOL_SCOPE,
        appendix=_found_errors(log, finding),
        fields={"accepted": accepted_summary(accepted)},
    )


def classifier_claim_names() -> list[str]:
    """Return the names of the claims on a classifier that a requirement may refer to."""
    return ["error", *FURTHER_CLAIMS, "pool_error", "carried_over", "accepted"]


def _cutoff_claims(log: Log, finding: Finding) -> list[Claim]:
    """Return the limits on the confident subsets at each cutoff, if there are at least two.

    There are none if the classifier has learnt from the checked labels, or if the assumptions do
    not cover its scores.
    """
    if not (finding.is_frozen and log.trusts_scores):
        return []
    predictions = finding.predictions
    claims = [claim for _, claim in by_cutoff(log, predictions, predictions.confidence)]
    return claims if len(claims) > 1 else []


def _majority(observed: Observed) -> tuple[str, str, float]:
    """Return the majority label, the part of the pool to judge it on, and its error there.

    That part is "unseen" if the unseen triples have labels, and otherwise "checked".
    """
    answer = "true" if observed.commoner_label else "false"
    if observed.commoner_unseen_error is None:
        return answer, "checked", observed.commoner_checked_error
    return answer, "unseen", observed.commoner_unseen_error


def _warnings(finding: Finding, log: Log) -> list[str]:
    """Return warnings if a constant answer does as well, or if checked rows lack a clear label."""
    observed, found = finding.observed, []
    accepts_all = finding.predictions.accepts_all
    if finding.is_uniform and accepts_all and not observed.commoner_label:
        found.append("Most checked triples are false: rejecting them all would do better.")
    if finding.is_uniform and not accepts_all and not observed.beats_commoner:
        found.append(
            f'The model is no better than always answering "{_majority(observed)[0]}", as far '
            f"as the checked triples show: it errs on {share_text(observed.checked_error)} of "
            f"them, that answer on {share_text(observed.commoner_checked_error)}."
        )
    deleted = np.intersect1d(log.background, log.split.checked)  # these cannot be labelled
    if observed.unsettled > (log.signs[deleted] == 0).sum():
        gain = "Labelling them yes or no could lower the limit"
        if finding.is_frozen and observed.settled_limit is not None:
            gain += f" to {limit_text(observed.settled_limit)} at best"
        found.append(
            f"{observed.unsettled:,} checked rows are unsure, blank or missing, and count as "
            f"errors. {gain}."
        )
    return found


def _measurements(sizes: Sizes, finding: Finding, is_audit: bool) -> list[tuple[str, str]]:
    """Return the report's table of measurements, as rows of name and text."""
    observed, support = finding.observed, "for the threshold" if is_audit else "support"
    parts = {support: sizes.support, "checked": sizes.checked, "unseen": sizes.unseen}
    rows = [
        ("Covers", f"{finding.covers} ({finding.error.estimator})"),
        ("Triples", ", ".join(f"{size:,} {name}" for name, size in parts.items() if size)),
        ("Checked error", share_text(observed.checked_error) + finding.remark),
    ]
    if not finding.is_uniform:
        rows[-1] = (
            rows[-1][0],
            f"{rows[-1][1]}, which is no estimate of the pool's error: the labels are spread "
            "unevenly",
        )
        return [*rows, *finding.rows]
    if observed.unseen_error is not None:
        rows.append(("True unseen error", share_text(observed.unseen_error)))
    # The error on labels that the model was trained on is not an estimate of the unseen error.
    elif sizes.unseen and (is_audit or sizes.support):
        estimate = round(observed.checked_error * sizes.unseen)
        rows.append(("Estimate, not a limit", f"about {estimate:,} unseen triples are wrong"))
    if not finding.predictions.accepts_all:
        answer, part, error = _majority(observed)
        rows.append((f'Always "{answer}"', f"{share_text(error)} {part} error"))
    return [*rows, *finding.rows]


def _shares_beside_limit(finding: Finding) -> dict[str, float]:
    """Return the measured errors to draw beside the main limit, if the sample is uniform."""
    if not finding.is_uniform:
        return {}
    observed = finding.observed
    shares = {"Wrong among the checked": observed.checked_error}
    if observed.unseen_error is not None:
        shares["Truly wrong among the unseen"] = observed.unseen_error
    if not finding.predictions.accepts_all:
        answer, _, error = _majority(observed)
        shares[f'Wrong when always answering "{answer}"'] = error
    return shares


def _found_errors(log: Log, finding: Finding) -> dict[str, TextTable]:
    """Return a table of the most confident errors among the checked triples, under its title.

    There is no table for a randomised predictor, because its errors are not fixed.
    """
    predictions, checked = finding.predictions, log.split.checked
    wrong = checked[errors_of(log, predictions.margins)[checked] & (log.signs[checked] != 0)]
    if finding.margins is not None or not len(wrong):
        return {}
    boldest = wrong[np.argsort(-predictions.confidence[wrong], kind="stable")][:_SHOWN_ERRORS]
    labels, margins = (
        np.where(log.signs[boldest] > 0, "true", "false"),
        predictions.margins[boldest],
    )
    answers = np.select([margins > 0, margins < 0], ["accepts", "rejects"], "is undecided")
    rows = zip(log.pool.names(boldest), labels.tolist(), answers.tolist(), strict=True)
    header = ["Head", "Relation", "Tail", "Label", "The model"]
    cells = [[*triple, *rest] for triple, *rest in rows]
    caption = f"{len(wrong):,} checked triples were answered wrongly"
    if predictions.accepts_all:  # every one of them is false and accepted
        header, cells = header[:3], [row[:3] for row in cells]
        caption = f"{len(wrong):,} checked triples are false"
    if len(boldest) < len(wrong):
        has_order = predictions.scores is not None or not predictions.accepts_all
        caption += f", and these are {'the most confident ' * has_order}{len(boldest)}"
    caption += (
        ". Rechecking only these rows could lower the limit but never raise it, which is unfair. "
        "So in a recorded draw, a label that is reversed from now on counts as unsure."
    )
    return {"The errors that were found": TextTable(header, cells, caption=caption)}


def _accuracy_text(claim: Claim | None) -> list[str]:
    """Return a sentence with the estimated accuracy and its limits, if they are proven."""
    if claim is None or not claim.proven:
        return []
    return [
        f"The {claim.title.lower()} is about {measured_text(claim)}, and with "
        f"{confidence_text(claim.delta)} confidence {limits_text(claim)}."
    ]


def _accepted_text(claim: Claim, max_error: float | None) -> str:
    """Return the sentences that state the limit on the facts to add."""
    if claim.unseen:
        return f"{sentence_of(claim)} {claim.checked:,} of them were labelled true."
    text = f"All of the {claim.checked:,} facts to add were labelled true."
    if max_error:
        text += f" No unlabelled one can be certified at {100 * max_error:g}%."
    return text


def _subset_rule(confident: Summary, predictions: Predictions) -> str:
    """Return in words which scores belong to the confident subset.

    Cutoffs are given with every digit, because scores may lie so close together that a rounded
    cutoff would select other rows.
    """
    better, worse = ("less", "more") if predictions.lower_is_better else ("more", "less")
    if predictions.accepts_all:
        return f"a score of {confident['cutoff']!r} or {better}"
    rule, sides = f"a score at least {confident['cutoff']!r} from the threshold", []
    if confident["accept_from"] is not None:
        sides.append(f"of {confident['accept_from']!r} or {better}")
    if confident["reject_up_to"] is not None:
        sides.append(f"of {confident['reject_up_to']!r} or {worse}")
    return f"{rule} (that is, {', or '.join(sides)})" if sides else rule


def _subset_text(confident: Summary, log: Log, finding: Finding) -> str:
    """Return the sentences that state the confident subset's limit, or that there is no subset."""
    level, part = f"{100 * confident['max_error']:g}%", confident["part"]
    if part is None:
        return (
            f"No confident subset can be certified at {level}. For the longest list of facts at a "
            "precision, draw with `sample --precision`, which spends the labels where they count."
        )
    kept = f"{part['unseen']:,} unseen triples"
    if part["unseen"] < len(log.split.unseen):
        kept += f" with {_subset_rule(confident, finding.predictions)}"
    opening = f"Not guaranteed, but this would be certified at {level} if the assumptions held"
    if finding.error.proven:
        opening = f"Certified at {level}, with {confidence_text(log.delta)} confidence"
    text = (
        f"{opening}: of the {kept}, at most {part['unseen_errors']:,} "
        f"({limit_text(part['unseen_limit'])}) are wrong."
    )
    if confident["accept_from"] is None:
        return text
    return f"{text} That counts accepted and rejected ones together, and is not a precision."
