"""A result in plain words, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any

from .numbers import confidence_text, limit_text, power_text, share_text

Record = Mapping[str, Any]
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


def _accepts_all(result: Record) -> bool:
    return bool(result["options"].get("all_accepted"))


def _claim(result: Record) -> str:
    certificate, unseen = result["certificate"], result["sizes"]["unseen"]
    limit, count = limit_text(certificate["unseen_limit"]), certificate["unseen_errors"]
    if not unseen:
        fault = "false" if _accepts_all(result) else "classified wrongly"
        return f"at most {limit} of further triples from the same source are {fault}"
    if count is None:
        return (
            f"the randomised predictor's expected error on the {unseen:,} unseen triples "
            f"is at most {limit}"
        )
    if _accepts_all(result):
        return f"at most {count:,} of the remaining {unseen:,} are false ({limit})"
    return f"at most {count:,} of the {unseen:,} unseen triples ({limit}) are classified wrongly"


def statement(result: Record) -> str:
    certificate = result["certificate"]
    pool = f"Pool: {certificate['pool']}."
    if not certificate["proven"]:
        return (
            f"No guarantee: {certificate['withheld']}. A uniform draw with these labels would "
            f"show that {_claim(result)}. {pool}"
        )
    vacuous = " That is vacuous: it holds for any model." * certificate["vacuous"]
    confidence = confidence_text(certificate["delta"])
    return f"With {confidence} confidence, {_claim(result)}.{vacuous} {pool}"


def warnings(result: Record) -> list[str]:
    observed, found = result["observed"], []
    word = "true" if observed["commoner_label"] else "false"
    if _accepts_all(result):
        found += ["Most checked triples are false: rejecting them all would do better."] * (
            word == "false"
        )
    elif not observed["beats_commoner"]:
        found.append(
            f'The model is no better than always answering "{word}", as far as the checked '
            f"triples show: it errs on {share_text(observed['checked_error'])} of them, that "
            f"answer on {share_text(observed['commoner_checked_error'])}."
        )
    if observed["unsettled"]:
        gain = "Settling them could lower the limit"
        if result["certificate"]["method"] == "holdout":
            gain += f" to {limit_text(observed['settled_limit'])} at best"
        found.append(
            f"{observed['unsettled']:,} checked rows are unsure, blank or missing, and count as "
            f"errors. {gain}."
        )
    return found


def subset_text(result: Record) -> str | None:
    if not (subset := result["subset"]):
        return None
    level = f"{100 * subset['max_error']:g}%"
    if not (part := subset["part"]):
        more = subset["more_labels"]
        advice = (
            f"About {more:,} more labels would help."
            if more
            else "At the error seen so far, more labels would not help."
        )
        return f"No confident subset can be certified at {level}. {advice}"
    rule = f"a score of {subset['cutoff']:.6g} or more"
    if not _accepts_all(result):
        rule = f"a score at least {subset['cutoff']:.6g} from the threshold"
    kept = f"{part['unseen']:,} unseen triples" + f" with {rule}" * (
        part["unseen"] < result["sizes"]["unseen"]
    )
    opening = "Certified" if result["certificate"]["proven"] else "Not guaranteed, but within reach"
    return (
        f"{opening} at {level}: of the {kept}, at most {part['unseen_errors']:,} "
        f"({limit_text(part['unseen_limit'])}) are wrong."
    )


def facts(result: Record) -> list[tuple[str, str]]:
    sizes, certificate, observed = result["sizes"], result["certificate"], result["observed"]
    terms, error = certificate["terms"], observed["checked_error"]
    parts = {"support" if result["kind"] == "certify" else "for the threshold": sizes["support"]}
    parts |= {"checked": sizes["checked"], "unseen": sizes["unseen"]}
    rows = [
        ("Covers", f"{certificate['predictor']} ({certificate['method']})"),
        ("Triples", ", ".join(f"{size:,} {name}" for name, size in parts.items() if size)),
        ("Checked error", share_text(error) + ", of the first model" * ("disagreements" in terms)),
    ]
    if observed["unseen_error"] is not None:
        rows.append(("True unseen error", share_text(observed["unseen_error"])))
    elif sizes["unseen"]:
        rows.append(
            (
                "Estimate, not a limit",
                f"about {round(error * sizes['unseen']):,} unseen triples are wrong",
            )
        )
    if not _accepts_all(result):
        part = "checked" if observed["commoner_unseen_error"] is None else "unseen"
        answer = "true" if observed["commoner_label"] else "false"
        rows.append(
            (f'Always "{answer}"', f"{share_text(observed[f'commoner_{part}_error'])} {part} error")
        )
    if "kl" in terms:
        rows.append(("Posterior", f"σ = {terms['sigma']:.3g}, KL = {terms['kl']:.3g}"))
        rows.append(("Without the noise", f"at most {limit_text(terms['mean_limit'])} error"))
    if "disagreements" in terms:
        sources = "{first_errors:,} errors of the first model, {disagreements:,} disagreements"
        rows.append(("Made up of", sources.format(**terms)))
    return rows


def bound_status(bound: Record) -> str:
    proven = (
        "proven"
        if bound["proven"]
        else "guarantees nothing"
        if bound["form"] == "paper"
        else "not proven"
    )
    return f"{proven}, {'vacuous' if bound['vacuous'] else 'not vacuous'}"


def ladder_rows(bounds: Record) -> list[tuple[str, str, str]]:
    return [
        (RUNGS[form], power_text(x["log10_gap"]), bound_status(x)) for form, x in bounds.items()
    ]


def part_rows(result: Record, most_relations: int) -> list[tuple[str, Record]]:
    """Wrongly accepted, missed, and the relations that may hold the most errors."""
    if not (breakdown := result["breakdown"]):
        return []
    sides = (
        ("Accepted (wrongly accepted facts)", breakdown["accepted"]),
        ("Rejected (missed facts)", breakdown["rejected"]),
    )
    relations = [(part["name"], part) for part in breakdown["relations"][:most_relations]]
    return [(name, part) for name, part in sides if part] + relations


def breakdown_caption(result: Record) -> str:
    certificate = result["certificate"]
    if not certificate["proven"]:
        return "These limits are not guaranteed either."
    return (
        f"A second statement: all these limits hold together with "
        f"{confidence_text(certificate['delta'])} confidence, so each is wider."
    )
