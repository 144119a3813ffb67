"""A result in plain words, for the terminal and the page alike."""

from collections.abc import Mapping

from .._base.numbers import confidence_text, limit_text, power_text, share_text
from .._certificates.subsets import ConfidentSubset, Part
from .._formulas.bounds import Bound, BoundSummary
from .._methods.certificate import Observed
from .._methods.registry import method_named
from .._storage.results import AuditRecord, Certified

SCOPE = (
    "The limit is on this pool alone. It is neither a ranking metric nor the precision of new "
    "predictions."
)
RUNGS = {
    "paper": "as printed",
    "explicit": "explicit constants",
    "layerwise": "layer by layer",
    "sampled": "σ found by sampling",
}


def accepts_all(result: Certified) -> bool:
    return isinstance(result, AuditRecord) and result.options.all_accepted


def commoner_answer(observed: Observed) -> str:
    return "true" if observed.commoner_label else "false"


def commoner_error(observed: Observed) -> tuple[str, float]:
    """Of always giving the commoner answer, and the part of the pool on which it is known."""
    if observed.commoner_unseen_error is None:
        return "checked", observed.commoner_checked_error
    return "unseen", observed.commoner_unseen_error


def _limit_clause(result: Certified) -> str:
    certificate, unseen = result.certificate, result.sizes.unseen
    limit, count = limit_text(certificate.unseen_limit), certificate.unseen_errors
    if not unseen:
        fault = "false" if accepts_all(result) else "classified wrongly"
        return f"at most {limit} of further triples from the same source are {fault}"
    if method_named(certificate.method).is_randomised or count is None:
        return (
            f"the randomised predictor's expected error on the {unseen:,} unseen triples "
            f"is at most {limit}"
        )
    if accepts_all(result):
        return f"at most {count:,} of the remaining {unseen:,} are false ({limit})"
    return f"at most {count:,} of the {unseen:,} unseen triples ({limit}) are classified wrongly"


def claim(result: Certified) -> str:
    certificate = result.certificate
    if not certificate.proven:
        return (
            f"No guarantee: {certificate.withheld}. A uniform draw with these labels would "
            f"show that {_limit_clause(result)}."
        )
    text = f"With {confidence_text(certificate.delta)} confidence, {_limit_clause(result)}."
    if certificate.vacuous:
        text += " That is vacuous: it holds for any model."
    return text


def statement(result: Certified) -> str:
    return f"{claim(result)} Pool: {result.certificate.pool}."


def warnings(result: Certified) -> list[str]:
    observed, found = result.observed, []
    if accepts_all(result):
        if not observed.commoner_label:
            found.append("Most checked triples are false: rejecting them all would do better.")
    elif not observed.beats_commoner:
        found.append(
            f'The model is no better than always answering "{commoner_answer(observed)}", as far '
            f"as the checked triples show: it errs on {share_text(observed.checked_error)} of "
            f"them, that answer on {share_text(observed.commoner_checked_error)}."
        )
    if observed.unsettled:
        gain = "Settling them could lower the limit"
        best = method_named(result.certificate.method).best_settled_limit(observed)
        if best is not None:
            gain += f" to {limit_text(best)} at best"
        found.append(
            f"{observed.unsettled:,} checked rows are unsure, blank or missing, and count as "
            f"errors. {gain}."
        )
    return found


def _advice(subset: ConfidentSubset) -> str:
    if subset.more_labels:
        return f"About {subset.more_labels:,} more labels would help."
    return "At the error seen so far, more labels would not help."


def subset_text(result: Certified) -> str | None:
    subset = result.subset
    if subset is None:
        return None
    level, part = f"{100 * subset.max_error:g}%", subset.part
    if part is None:
        return f"No confident subset can be certified at {level}. {_advice(subset)}"
    kept = f"{part.unseen:,} unseen triples"
    if part.unseen < result.sizes.unseen:
        if accepts_all(result):
            kept += f" with a score of {subset.cutoff:.6g} or more"
        else:
            kept += f" with a score at least {subset.cutoff:.6g} from the threshold"
    opening = "Certified" if result.certificate.proven else "Not guaranteed, but within reach"
    return (
        f"{opening} at {level}: of the {kept}, at most {part.unseen_errors:,} "
        f"({limit_text(part.unseen_limit)}) are wrong."
    )


def facts(result: Certified) -> list[tuple[str, str]]:
    sizes, certificate, observed = result.sizes, result.certificate, result.observed
    method = method_named(certificate.method)
    support = "for the threshold" if isinstance(result, AuditRecord) else "support"
    parts = {support: sizes.support, "checked": sizes.checked, "unseen": sizes.unseen}
    rows = [
        ("Covers", f"{certificate.predictor} ({method.name})"),
        ("Triples", ", ".join(f"{size:,} {name}" for name, size in parts.items() if size)),
        ("Checked error", share_text(observed.checked_error) + method.checked_error_remark()),
    ]
    if observed.unseen_error is not None:
        rows.append(("True unseen error", share_text(observed.unseen_error)))
    elif sizes.unseen:
        estimate = round(observed.checked_error * sizes.unseen)
        rows.append(("Estimate, not a limit", f"about {estimate:,} unseen triples are wrong"))
    if not accepts_all(result):
        part, error = commoner_error(observed)
        rows.append((f'Always "{commoner_answer(observed)}"', f"{share_text(error)} {part} error"))
    return [*rows, *method.explain(certificate)]


def bound_status(bound: Bound | BoundSummary) -> str:
    if bound.proven:
        standing = "proven"
    elif bound.form == "paper":
        standing = "guarantees nothing"
    else:
        standing = "not proven"
    return f"{standing}, {'vacuous' if bound.vacuous else 'not vacuous'}"


def ladder_rows(bounds: Mapping[str, BoundSummary]) -> list[tuple[str, str, str]]:
    return [(RUNGS[form], power_text(x.log10_gap), bound_status(x)) for form, x in bounds.items()]


def part_rows(result: Certified, most_relations: int) -> list[tuple[str, Part]]:
    """Wrongly accepted, missed, and the relations that may hold the most errors."""
    breakdown = result.breakdown
    if breakdown is None:
        return []
    sides = (
        ("Accepted (wrongly accepted facts)", breakdown.accepted),
        ("Rejected (missed facts)", breakdown.rejected),
    )
    relations = [(part.name, part) for part in breakdown.relations[:most_relations]]
    return [(name, part) for name, part in sides if part] + relations


def breakdown_caption(result: Certified) -> str:
    certificate = result.certificate
    if not certificate.proven:
        return "These limits are not guaranteed either."
    return (
        f"A second statement: all these limits hold together with "
        f"{confidence_text(certificate.delta)} confidence, so each is wider."
    )
