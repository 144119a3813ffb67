"""Comparing what a saved result states with what follows from its evidence."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..claims.claim import Claim, claim_fields
from ..claims.draw_records import read_record, record_path
from ..claims.log import unmet
from ..claims.reasons import saved_reason
from ..core.errors import InputError
from ..core.numbers import confidence_text
from ..core.records import plain
from ..core.writing import PathLike
from ..files.folder import RESULT, open_folder
from ..report.text import limits_text, sentence_of
from ..theory.bounds import Bound
from .classifiers import audit_checker, certify_checker
from .comparisons import comparison_checker
from .rankings import rank_checker
from .runs import run_checker
from .stored import Checker, InputChanged, Moved, StoredResult

_CHECKERS: dict[str, Callable[[StoredResult], Checker]] = {
    "audit": audit_checker,
    "certify": certify_checker,
    "compare": comparison_checker,
    "rank": rank_checker,
    "train": run_checker,
}
# Fields that are not compared: they only explain, and may improve from one release to the next.
_ADVICE = {"drivers", "assumptions"}
# The text fields that must match exactly. All other text is wording, which may improve too.
_TYPED_TEXT = {"name", "better", "method", "estimator", "form", "theorem"}
# The exceptions that arise when a stored field has been given another type, or removed.
_DAMAGE = (LookupError, TypeError, ValueError, AttributeError)


@dataclass(frozen=True)
class Verification:
    """What `verify` found.

    Attributes:
        differences: Each thing that is not as it was saved. Without any, the result is verified.
        statement: The main claim as this release words it, if the data and the model are unchanged.
        notes: What was taken as given, and what has happened to the draw since.
        not_checked: The names of stored claims that the evidence at hand cannot give.
        claims: The claims that were computed.
        headline: The main claim among them.
        joint_statements: For each claim that holds together with others, the name of their set.
    """

    differences: tuple[str, ...]
    statement: str | None = None
    notes: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()
    headline: Claim | None = None
    joint_statements: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Recomputed:
    """The recomputed claims, the names of those not checked, and messages on damaged ones."""

    claims: dict[str, Claim] = field(default_factory=dict)
    not_checked: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def recomputed(stored: StoredResult, checker: Checker) -> Recomputed:
    """Compute each stored claim from the evidence, by its name, its estimator and its share."""
    result, found = stored.saved.result, Recomputed()
    bounds = {name for table in ("bounds", "rungs") for name in result.get(table, {})}
    found.not_checked += sorted(bounds - result["claims"].keys())
    for name, saved in result["claims"].items():
        try:
            share = float(saved.get("share", 1))
            if not 0 <= share <= 1:
                raise ValueError(f"its share of delta is {share}")
            claim = checker.claim(name, saved, share)
        except _DAMAGE as fault:
            found.faults.append(f"claims.{name} cannot be computed as it is saved: {fault}")
            continue
        if claim is None or saved.get("estimator", claim.estimator) != claim.estimator:
            found.not_checked.append(name)
        elif claim.proven and (reason := saved_reason(saved.get("withheld"))):
            found.claims[name] = claim.resting_on(unmet(reason))  # its cause may be gone
        else:
            found.claims[name] = claim
    return found


def _overspent(stored: StoredResult, checker: Checker, claims: Mapping[str, Claim]) -> list[str]:
    """Describe each set of claims that is said to hold together, but spends more than δ."""
    spent: dict[str | None, float] = defaultdict(float)
    for name, claim in claims.items():
        if "share" in stored.saved.result["claims"][name]:
            spent[checker.joint_statement(name)] += claim.share
    return [
        f"the shares of delta of the {kind} claims add up to {total:.4g}, which is more than 1"
        for kind, total in spent.items()
        if kind and total > 1 + 1e-9
    ]


def _differences(saved: Any, fresh: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield a message for each saved number, flag or name that is not as recomputed.

    A saved field that is None, or that says "not proven", states nothing and so cannot be wrong.
    """
    key = path[-1] if path else ""
    if isinstance(saved, dict) and isinstance(fresh, dict):
        # A bound's `vacuous` is not compared, since releases differ in how they judge that.
        is_bound = "theorem" in fresh or fresh.get("estimator", "").startswith("Theorem")
        for name in (saved.keys() & fresh.keys()) - _ADVICE - ({"vacuous"} if is_bound else set()):
            yield from _differences(saved[name], fresh[name], (*path, name))
    elif isinstance(saved, list) and isinstance(fresh, list) and len(saved) == len(fresh):
        for place, (old, new) in enumerate(zip(saved, fresh, strict=True)):
            yield from _differences(old, new, (*path, str(place)))
    elif isinstance(saved, float) and isinstance(fresh, float):
        if not math.isclose(saved, fresh, rel_tol=1e-8, abs_tol=1e-12):
            yield f"{'.'.join(path)} is saved as {saved}, but comes to {fresh}"
    elif saved is None or (key == "proven" and saved is False):
        return
    elif isinstance(saved, str) and isinstance(fresh, str | None) and key not in _TYPED_TEXT:
        if fresh is None and key not in ("withheld", "proof"):
            yield f"{'.'.join(path)} is saved as {saved[:80]}, but comes to None"
    elif saved != fresh:
        yield f"{'.'.join(path)} is saved as {str(saved)[:80]}, but comes to {str(fresh)[:80]}"


def _statement(stored: StoredResult, headline: Claim) -> str:
    """Return the recomputed headline as a sentence, with any saved description of the pool."""
    clause = f"the gap is {limits_text(headline)}" if isinstance(headline, Bound) else None
    result = stored.saved.result
    pool = result.get("certificate", result).get("pool")
    return sentence_of(headline, clause) + (
        f" The result describes its pool as: {pool}." if pool else ""
    )


def _notes_on_draw(stored: StoredResult) -> Iterator[str]:
    """Yield what the result's confidence leaves out: earlier draws, additions and later batches."""
    if not stored.options.draw:
        return
    draw = read_record(record_path(stored.options.draw))
    yield from draw.caveats()
    joint = (draw.as_planned() if stored.basis.batches else draw).price().delta
    if joint > stored.basis.delta:
        yield (
            "The draw has since had more batches. This result and the later ones hold "
            f"together with {confidence_text(joint)} confidence."
        )


def verify(folder: PathLike, moved: Moved) -> Verification:
    """Check a saved result's inputs, and compare each of its claims with its evidence."""
    saved = open_folder(folder)
    stored = StoredResult(saved, moved)
    try:
        checker = _CHECKERS[saved.provenance.kind](stored)
    except InputChanged as change:
        return Verification((str(change),))
    try:
        found = recomputed(stored, checker)
        fresh = plain(checker.summaries(found.claims))
    except _DAMAGE as fault:
        raise InputError(
            f"{saved.path / RESULT} is damaged: a field is missing or wrong ({fault})"
        ) from None
    fresh["claims"] = {name: claim_fields(claim) for name, claim in found.claims.items()}
    differences = [*found.faults, *sorted(_differences(saved.result, fresh))]
    differences += [*_overspent(stored, checker, found.claims), *saved.changed_files()]
    headline = checker.headline(found.claims)
    return Verification(
        tuple(differences),
        _statement(stored, headline) if headline else None,
        (*stored.notes, *saved.seal.caveats, *_notes_on_draw(stored)),
        tuple(found.not_checked),
        tuple(found.claims.values()),
        headline,
        {name: joint for name in found.claims if (joint := checker.joint_statement(name))},
    )
