"""The result of a comparison of two models, and the wording of its report."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ..claims.claim import Claim
from ..claims.log import Log
from ..report.summaries import Summary
from ..report.text import Report, clause_of, sentence_of
from .result import Result


def verdict_text(
    claim: Claim, better: str | None, names: tuple[str, str], wins: str, advice: str
) -> str:
    """Return the statement that one model `wins`, or else that it is open, with the `advice`."""
    if not claim.proven:
        return sentence_of(claim)
    if not better:
        return f"Cannot tell which is better. {sentence_of(claim)} {advice}."
    return sentence_of(claim, f"{names[better == 'second']} {wins}: {clause_of(claim)}")


def comparison_result(
    log: Log,
    claims: Sequence[Claim],
    summary: Summary,
    subject: str,
    statement: str,
    **more: Any,
) -> Result:
    """Return a comparison's `Result`. The first claim is the main one, and `more` its files."""
    counts = summary["counts"].items()
    describe = partial(
        Report,
        question="Which model is better?",
        kind="Models",
        subject=subject,
        statement=statement,
        headline=claims[0],
        claims=claims,
        measurements=[(name.replace("_", " ").capitalize(), f"{n:,}") for name, n in counts],
    )
    return Result(notes=log.notes, _summary=summary, _describe=describe, _log=log, **more)
