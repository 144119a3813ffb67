"""Judging whether a result meets requirements. Only limits proven at the requested δ count."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from ..claims.claim import Claim
from ..claims.ranks import METRICS
from ..core.errors import InputError, option_name, shown
from ..core.numbers import confidence_text
from .text import Report, limits_text

# A claim's name, or None for the headline, with the value that its limit must reach.
Requirements = Sequence[tuple[str | None, float]]
_REQUIREMENT = re.compile(r"(?:([^=]+)=)?(-?[0-9]*\.?[0-9]+(?:e-?[0-9]+)?)(%?)")


@dataclass(frozen=True)
class Gate:
    """The verdict on requirements. `required` and `reason` are phrases for its sentence."""

    required: str
    met: bool
    reason: str

    @property
    def sentence(self) -> str:
        """Return a sentence that says whether the requirement is met, and why."""
        return f"{'Met' if self.met else 'NOT MET'}: {self.reason}. Required: {self.required}."


def requirement_from(given: object, names: Collection[str]) -> tuple[str | None, float]:
    """Parse a requirement such as "5%" or "recall=0.8" into a claim's name or None, and a value."""
    found = _REQUIREMENT.fullmatch(str(given).replace(" ", "").lower())
    if not found or (found[1] and found[1] not in names):
        raise InputError(
            f"{option_name('require')} takes a share such as 5%, alone or after any of "
            f"{', '.join(f'{name}=' for name in names)}; got {shown(given)}"
        )
    value = float(Decimal(found[2]) / (100 if found[3] else 1))
    if abs(value) >= 1:
        raise InputError(
            f"{option_name('require')} takes a share under 100%, got {shown(given)}; for {value:g} "
            f"in a hundred, write {value:g}% or {value / 100:g}"
        )
    return found[1], value


def _in_sentence(title: str) -> str:
    """Return a title with a small first letter, unless it is a metric's name such as MRR."""
    return title if title.lower() in METRICS else title[:1].lower() + title[1:]


def _judged(claim: Claim, value: float, asked_delta: float) -> Gate:
    """Return whether one claim's limit reaches `value`, as a `Gate` with the reason."""
    is_floor = claim.wording.is_higher_better
    amount = f"{100 * value:g}%" if claim.wording.scale == "share" else f"{value:g}"
    title = _in_sentence(claim.title)
    required = f"{title} at {'least' if is_floor else 'most'} {amount}"
    if not claim.proven:
        return Gate(required, False, "the limit is not proven")
    if claim.delta > asked_delta:
        held, asked = confidence_text(claim.delta), confidence_text(asked_delta)
        return Gate(required, False, f"the limit holds with {held} confidence, not {asked}")
    # Keep 15 digits, since a ratio of whole counts may have been rounded to a neighbouring float.
    limit = float(f"{claim.low if is_floor else claim.high:.15g}")
    is_met = limit >= value if is_floor else limit <= value
    shown_claim = replace(claim, most=None)
    return Gate(required, is_met, f"{title} is {limits_text(shown_claim)}")


def gate_of(report: Report, requirements: Requirements, asked_delta: float) -> Gate:
    """Return the verdict on all the requirements, which is met only if each one is.

    δ need not be divided among them: a model that falls short of one requirement passes only if
    that one limit fails, which has a chance of at most δ.
    """
    claims: dict[str | None, Claim | None] = {
        None: report.headline,
        **{claim.name: claim for claim in report.claims},
    }
    gates = [
        _judged(claim, value, asked_delta)
        if (claim := claims.get(name))
        else Gate(name or "a limit", False, "this result has no such limit")
        for name, value in requirements
    ]
    deciding = [gate for gate in gates if not gate.met] or gates
    return Gate(
        " and ".join(dict.fromkeys(gate.required for gate in deciding)),
        all(gate.met for gate in gates),
        " and ".join(dict.fromkeys(gate.reason for gate in deciding)),
    )
