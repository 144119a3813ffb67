"""Every rung for one trained model, beside its measured gap."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..claims.claim import Claim, standing_of
from ..core.errors import shown
from ..core.records import plain
from ..report.page import card
from ..report.text import Report, gap_text, limits_text, sentence_of
from ..theory.bounds import Bound, absent_bound, free_gap
from ..theory.ladder import BY_WEIGHTS, TOO_SMALL, Measured
from ..theory.statistics import Evidence, sizes_suffice
from ..theory.witness import FORM as WITNESS
from ..theory.witness import witness_bound


@dataclass(frozen=True, eq=False, repr=False)
class Ladder(Mapping[str, Bound]):
    """A `Bound` for each of paper, explicit, counting, layerwise and witness.

    A rung that cannot be computed has an infinite gap. Where a rung is not proven, its `withheld`
    says why.

    Attributes:
        measured_gap: The error on the pool less the margin loss on the training triples, or None
            where the unseen triples have no labels.
        unseen_error: The claim on the model's unseen error from which the witness rung follows, or
            None.

    Examples:
        >>> ladder = pacbound.bounds(pacbound.train("generated", {"width": 4}, epochs=1))
        >>> list(ladder)
        ['paper', 'explicit', 'counting', 'layerwise', 'witness']
    """

    measured_gap: float | None
    unseen_error: Claim | None
    _rungs: Mapping[str, Bound]
    _subject: str

    def __getitem__(self, form: str) -> Bound:
        if form not in self._rungs:
            raise KeyError(f"the rungs are {', '.join(self._rungs)}, got {shown(form)}")
        return self._rungs[form]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rungs)

    def __len__(self) -> int:
        return len(self._rungs)

    @property
    def free_bound(self) -> float:
        """The gap if every unseen triple is wrong. A rung that is not under it is vacuous."""
        return self[WITNESS].free_bound

    @property
    def statement(self) -> str:
        """The tightest proven rung in plain words, beside the measured gap."""
        best, context = _tightest(self), f"{gap_text(self.free_bound)} holds for free."
        if self.measured_gap is not None:
            context = f"The measured gap is {self.measured_gap:.4f}, and {context}"
        if not best.theorem:
            return f"No rung can be computed. {context}"
        return f"{sentence_of(best, f'the gap is {limits_text(best)}')} {context}"

    def to_dict(self) -> dict[str, Any]:
        """What `bound FOLDER --json` prints."""
        return {"statement": self.statement, **ladder_fields(self)}

    def __repr__(self) -> str:
        gaps = ", ".join(f"{form}={rung.gap:.3g}" for form, rung in self.items())
        return f"Ladder(measured_gap={self.measured_gap}, {gaps})"

    def _repr_html_(self) -> str:
        return card(ladder_report(self))


def ladder_fields(ladder: Ladder) -> dict[str, Any]:
    return {
        "measured_gap": ladder.measured_gap,
        "free_bound": ladder.free_bound,
        "rungs": plain(dict(ladder)),
        "unseen_limits": plain(ladder.unseen_error),
    }


def _tightest(ladder: Ladder) -> Bound:
    """Of the proven rungs. Without one it is the witness, whose reason holds for them all."""
    proven = [rung for rung in ladder.values() if rung.proven and not rung.vacuous]
    return min(proven, key=lambda rung: rung.gap, default=ladder[WITNESS])


def ladder_report(ladder: Ladder) -> Report:
    error = ladder.unseen_error
    return Report(
        question="How large can this model's gap be?",
        subject=ladder._subject,  # noqa: SLF001 (it is private to this module)
        statement=ladder.statement,
        headline=_tightest(ladder),
        claims=[*ladder.values(), *filter(None, [error])],
        highlights=[sentence_of(error)] if error and error.proven else [],
    )


def rungs_by_weights(network: "Measured | str", evidence: Evidence) -> dict[str, Bound]:
    """In place of the network, a text says why there is none."""
    if isinstance(network, str):
        return {form: _absent(form, network, evidence) for form in BY_WEIGHTS}
    if not sizes_suffice(evidence.train_size, evidence.total_size):
        return rungs_by_weights(TOO_SMALL, evidence)
    return {form: network.bound(form) for form in BY_WEIGHTS}


def _absent(form: str, reason: str, evidence: Evidence) -> Bound:
    share = evidence.train_size / evidence.total_size
    free_bound = free_gap(share, evidence.train_error, evidence.margin_loss)
    return absent_bound(form, reason, evidence.delta, free_bound)


def ladder_from(
    rungs: Mapping[str, Bound],
    error: Claim | str,
    evidence: Evidence,
    measured_gap: float | None,
    subject: str,
) -> Ladder:
    """With the witness rung from the claim on the unseen error, or with why there is none."""
    if isinstance(error, str):
        witness = _absent(WITNESS, error, evidence)
        return Ladder(measured_gap, None, {**rungs, WITNESS: witness}, subject)
    return Ladder(measured_gap, error, {**rungs, WITNESS: witness_bound(evidence, error)}, subject)


def ladder_of_certificate(network: Measured, claims: Mapping[str, Claim], subject: str) -> Ladder:
    """Return the table of bounds for a certified model, which is its own witness."""
    evidence, error = network.evidence, claims["error"]
    rungs = rungs_by_weights(network, evidence)
    stated = {name: claim for name, claim in claims.items() if isinstance(claim, Bound)}
    if explicit := stated.get("explicit"):  # it has paid for each question and each choice
        standing = {**standing_of(explicit), "vacuous": rungs["counting"].vacuous}
        counting = replace(rungs["counting"], **standing).against(evidence.measured_gap)
        rungs |= {"counting": counting, **stated}
    if error.most is None:
        reason = "the certificate is of a randomised predictor"
        return ladder_from(rungs, reason, evidence, None, subject)
    return ladder_from(rungs, error, evidence, evidence.measured_gap, subject)
