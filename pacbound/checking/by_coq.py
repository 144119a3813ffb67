"""Writing a verified result's limits as theorems, and having Coq check them."""

from dataclasses import dataclass
from pathlib import Path

from ..claims.claim import Claim
from ..core.coq import coq_command, rejection
from ..core.writing import write_file
from ..report.coq_file import coq_text
from .verification import Verification

_NOT_INSTALLED = "Coq is not installed; on Debian or Ubuntu, run: sudo apt-get install coq"


@dataclass(frozen=True)
class CoqCheck:
    """What `verify --coq` has done.

    Attributes:
        file: The Coq file's path, or None if nothing was written.
        claims: The names of the claims that the file's theorems state.
        left_out: The names of the result's other claims.
        failure: Why the headline limit is not checked, or None if it is.
        is_rejected: Coq ran, and did not accept the file.
    """

    file: str | None
    claims: tuple[str, ...]
    left_out: tuple[str, ...]
    failure: str | None
    is_rejected: bool = False

    def to_dict(self) -> dict[str, object]:
        """Return the fields for JSON, with `checked` true if there was no failure."""
        names = "file", "claims", "left_out", "failure"
        return {"checked": self.failure is None, **{x: getattr(self, x) for x in names}}


def _why_no_theorem(found: Verification) -> str | None:
    """Return why the result's headline limit cannot be stated in Coq, or None if it can."""
    headline = found.headline
    if found.differences:
        return "the result is not verified"
    if headline is None:
        return "the result has no main limit that can be computed again"
    if not headline.proven:
        return f"the main limit is not proven, because {headline.withheld}"
    if not headline.derivations:
        return (
            f"pacbound has no theorem for this result's main limit ({headline.estimator}). It has "
            "none for rankings, PAC-Bayes, most draws made with --rounds, or a model "
            "that was fitted on a draw of unplanned size"
        )
    return None


def _is_in_answer(claim: Claim, headline: Claim) -> bool:
    """Return whether a claim is the headline, is on the accepted facts, or was asked for."""
    family = claim.wording.family
    return claim.name in (headline.name, "accepted") or bool(family and family.is_asked_for)


def checked_by_coq(found: Verification, path: Path, overwrite: bool) -> CoqCheck:
    """Write the Coq file and run Coq on it, if the result's headline limit has a theorem."""
    names = *(claim.name for claim in found.claims), *found.not_checked
    if (reason := _why_no_theorem(found)) or not found.headline:
        earlier = f". The existing file {path} is an earlier one" if path.exists() else ""
        return CoqCheck(None, (), names, f"{reason}{earlier}")
    claims = [claim for claim in found.claims if claim.proven and claim.derivations]
    together: dict[str, list[Claim]] = {}
    for claim in claims:
        key = found.joint_statements.get(claim.name, claim.derivations[0].paid_by)
        together.setdefault(key, []).append(claim)
    headline, others = list[list[Claim]](), list[list[Claim]]()
    for group in together.values():
        is_answer = any(_is_in_answer(claim, found.headline) for claim in group)
        (headline if is_answer else others).append(group)

    text, command = coq_text(headline, others), coq_command()
    write_file(path, text, overwrite)
    stated = tuple(claim.name for claim in claims)
    left_out = tuple(sorted(set(names) - set(stated)))
    if command is None:
        return CoqCheck(str(path), stated, left_out, _NOT_INSTALLED)
    fault = rejection(text, command)
    return CoqCheck(str(path), stated, left_out, fault and f"Coq rejected it: {fault}", bool(fault))
