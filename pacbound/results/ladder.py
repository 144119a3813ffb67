"""The table of all bounds on one trained model's gap, beside the gap that was measured."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..claims.claim import Claim
from ..claims.reasons import Code, Reason
from ..core.errors import shown
from ..core.numbers import share_text
from ..core.records import plain
from ..report.ladders import IN_ERRORS, Gap, gaps_of, ladder_latex
from ..report.page import card
from ..report.terminal import table_text
from ..report.text import Report, brief_tables, clause_of, limits_text, sentence_of
from ..theory.bounds import Bound, absent_bound
from ..theory.ladder import Measured, bounds_by_weights, trivial_bound
from ..theory.statistics import Evidence
from ..theory.witness import FORM as WITNESS
from ..theory.witness import error_gap_claim, measured_error_gap, witness_bound

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Ladder(Mapping[str, Bound]):
    """A `Bound` for each of paper, explicit, counting, layerwise and witness.

    A bound that cannot be computed has an infinite gap. Where a bound is not proven, its `withheld`
    says why. `print` shows them all as a table.

    Attributes:
        unseen_error: The limits on the model's error on the unseen triples, from which the witness
            bound follows. It is None if there is no witness.
        worst_case_gap: The largest gap that was found at the same limit on the norm, if `train` was
            asked for it with `worst_case=True`.

    Examples:
        >>> ladder = pacbound.bounds(pacbound.train("generated", {"width": 4}, epochs=1))
        >>> list(ladder)
        ['paper', 'explicit', 'counting', 'layerwise', 'witness']
    """

    unseen_error: Claim | None
    _bounds: Mapping[str, Bound]
    _evidence: Evidence
    _subject: str
    worst_case_gap: float | None = None

    def __getitem__(self, form: str) -> Bound:
        """Return the bound of this form, or raise a `KeyError` that lists the forms."""
        if form not in self._bounds:
            raise KeyError(f"the bounds are {', '.join(self._bounds)}, got {shown(form)}")
        return self._bounds[form]

    def __iter__(self) -> Iterator[str]:
        """Return an iterator over the names of the bounds' forms."""
        return iter(self._bounds)

    def __len__(self) -> int:
        return len(self._bounds)

    @property
    def measured_gap(self) -> float | None:
        """The error on the pool less the margin loss on the training triples.

        It is None where the unseen triples have no labels.
        """
        return self._evidence.measured_gap

    @property
    def error_gap(self) -> float | None:
        """The 0-1 error on the pool less the 0-1 error on the training triples.

        Unlike the paper's gap, it does not depend on the scale of the scores. It is None where the
        unseen triples have no labels.
        """
        return measured_error_gap(self._evidence)

    @property
    def error_gap_limits(self) -> Claim | None:
        """The limits on `error_gap` that follow from `unseen_error`, as `low` and `high`."""
        return self.unseen_error and error_gap_claim(self._evidence, self.unseen_error)

    @property
    def free_bound(self) -> float:
        """The trivial bound, which is the gap if every unseen triple is wrong."""
        return trivial_bound(self._evidence)

    @property
    def statement(self) -> str:
        """The witness's limits in words, starting with those on the 0-1 error."""
        error, error_gap, witness = self.unseen_error, self.error_gap_limits, self[WITNESS]
        if error is None or error_gap is None:
            sentences = [f"There is no witness, because {witness.withheld}."]
        else:
            follows, verb = ("follows", "is") if error.proven else ("would follow", "would be")
            sentences = [
                sentence_of(error),
                f"It {follows} that {clause_of(error_gap)}, where the gap is the error on the "
                "training and unseen triples together less that on the training triples.",
                f"The paper's gap, which subtracts the margin loss, {verb} {limits_text(witness)}.",
            ]
        if self.measured_gap is not None:
            sentences.append(
                f"The measured gap is {self.error_gap:.4f} in 0-1 error, and "
                f"{self.measured_gap:.4f} with the margin loss."
            )
        return " ".join([*sentences, *self._why_negative()])

    def _why_negative(self) -> list[str]:
        """Return a sentence that explains a negative gap, if the margin loss is its cause."""
        own = self._evidence
        gap = self[WITNESS].gap if self.measured_gap is None else self.measured_gap
        if gap >= 0 or own.margin_loss <= own.train_error:
            return []
        return [
            f"The paper's gap is negative because {share_text(own.margin_loss - own.train_error)} "
            f"of the training triples are right by no more than the margin of {own.margin:g}, and "
            "the margin loss counts them as wrong."
        ]

    @property
    def latex(self) -> str:
        """The table as a LaTeX `tabular`, which needs no package."""
        limits = [x for x in (self.unseen_error, self.error_gap_limits) if x]
        return ladder_latex(list(self.values()), self._references(), limits)

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw the bounds beside the measured gap, on `ax` or else in a new pyplot figure."""
        from matplotlib import pyplot

        from ..report.plots import LADDER_SIZE, draw_ladder

        axes = ax or pyplot.subplots(figsize=LADDER_SIZE, layout="constrained")[1]
        return draw_ladder(axes, self._subject, ladder_gaps(self))

    def _references(self) -> list[Gap]:
        """Return the gaps shown beside the bounds: the trivial, worst-case and measured ones."""
        return gaps_of((), self.free_bound, self.worst_case_gap, self.measured_gap)

    def to_dict(self) -> dict[str, Any]:
        """Return what `bound FOLDER --json` prints."""
        gaps = "measured_gap", "error_gap", "worst_case_gap", "free_bound"
        return {
            "statement": self.statement,
            **{name: getattr(self, name) for name in gaps},
            "rungs": plain(dict(self)),
            "unseen_limits": plain(self.unseen_error),
        }

    def __repr__(self) -> str:
        gaps = ", ".join(f"{form}={bound.gap:.3g}" for form, bound in self.items())
        return f"Ladder(measured_gap={self.measured_gap}, {gaps})"

    def __str__(self) -> str:
        """Return the statement, followed by a text table of the bounds and its caption."""
        (table,) = brief_tables(ladder_report(self))
        rows = table_text(table.header, table.rows, table.numbers)
        return f"{self.statement}\n\n{rows}\n{table.caption}"

    def _repr_html_(self) -> str:
        """Return the HTML card that a notebook shows for these bounds."""
        return card(ladder_report(self))


def ladder_of(
    network: Measured | Reason,
    evidence: Evidence,
    error: Claim | Reason,
    subject: str,
    stated: Mapping[str, Claim] | None = None,
) -> Ladder:
    """Build the table of bounds for one model.

    Args:
        network: The model as a ReED, or the reason why it is not one.
        evidence: Its losses and the sizes of its split.
        error: The claim on its unseen errors, or the reason why there is none.
        subject: The model, in words.
        stated: A certificate's claims. Any bounds among them are in the table too.
    """
    bounds = bounds_by_weights(network, evidence)
    bounds |= {name: x for name, x in (stated or {}).items() if isinstance(x, Bound)}
    if isinstance(error, Claim) and error.most is not None:
        return Ladder(error, bounds | {WITNESS: witness_bound(evidence, error)}, evidence, subject)
    reason = error if isinstance(error, Reason) else Reason(Code.RANDOMISED_PREDICTOR)
    bounds[WITNESS] = absent_bound(WITNESS, reason, evidence.delta, trivial_bound(evidence))
    return Ladder(None, bounds, evidence, subject)


def ladder_gaps(ladder: Ladder) -> list[Gap]:
    """Return the bounds and measured gaps that a plot of the ladder shows."""
    gaps = gaps_of(ladder.values(), ladder.free_bound, ladder.worst_case_gap, ladder.measured_gap)
    if (limits := ladder.error_gap_limits) and limits.high is not None:
        name = f"Bound, by a witness, {IN_ERRORS}"
        gaps.append(Gap.of(name, "proven" if limits.proven else "not proven", limits.high))
    if ladder.error_gap is not None:
        gaps.append(Gap.of(f"Measured gap {IN_ERRORS}", "measured", ladder.error_gap))
    return gaps


def ladder_report(ladder: Ladder) -> Report:
    """Return the report from which a ladder is printed or shown as HTML.

    Its headline is always the witness bound, not the smallest bound. Each bound uses the whole of
    δ, so the smallest of them would hold with less confidence.
    """
    return Report(
        question="How large can this model's gap be?",
        subject=ladder._subject,  # noqa: SLF001 (it is private to this module)
        statement=ladder.statement,
        headline=ladder[WITNESS],
        claims=[*ladder.values(), *filter(None, [ladder.unseen_error, ladder.error_gap_limits])],
        references=[(x.name, x.text) for x in ladder._references()],  # noqa: SLF001
    )
