"""The rows of the table of bounds (the ladder), for its plot and for its LaTeX table."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from ..claims.claim import Claim
from ..core.numbers import confidence_text, floor_text, gap_text, power_latex, power_text
from ..theory.bounds import FORM_TITLES, Bound
from .text import status_of

IN_ERRORS = "in 0-1 error"  # ends the name of a row that does not use the margin loss
Kind = Literal["proven", "not proven", "trivial", "measured"]


class Gap(NamedTuple):
    """A row for a bound or a measured gap. Its size is a logarithm, as it may overflow a float."""

    name: str
    kind: Kind
    text: str
    sign: int
    log10_size: float

    @classmethod
    def of(cls, name: str, kind: Kind, gap: float) -> "Gap":
        """Return the row for a number. A bound's text is rounded up."""
        text = f"{gap:.4f}" if kind == "measured" else gap_text(gap)
        return cls(name, kind, text, (gap > 0) - (gap < 0), math.log10(abs(gap) or 1))

    @classmethod
    def of_logarithm(cls, name: str, kind: Kind, log10_gap: float) -> "Gap":
        """Return the row for a positive gap that is given by its base-10 logarithm."""
        return cls(name, kind, power_text(log10_gap), 1, log10_gap)


def gaps_of(
    bounds: Iterable[Bound], trivial: float, worst_case: float | None, measured: float | None
) -> list[Gap]:
    """Return a row for each computed bound, the trivial bound, and any worst or measured gap."""
    rows = []
    for bound in filter(lambda x: x.theorem, bounds):
        name = f"Bound, {FORM_TITLES[bound.form]}"
        kind: Kind = "proven" if bound.proven else "not proven"
        is_small = bound.gap < 1
        rows.append(
            Gap.of(name, kind, bound.gap)
            if is_small
            else Gap.of_logarithm(name, kind, bound.log10_gap)
        )
    others = {"Worst case found": worst_case, "Measured gap": measured}
    found = [Gap.of(name, "measured", gap) for name, gap in others.items() if gap is not None]
    return [*rows, Gap.of("Trivial bound", "trivial", trivial), *found]


def _latex_row(name: str, claim: Claim) -> list[str]:
    """Return the LaTeX cells for one claim: its name, its limits and its status."""
    status, high = status_of(claim), claim.high or 0
    if claim.proven:
        status = status.replace("proven", f"proven at {confidence_text(claim.delta)}")
    status = status.removesuffix(", not vacuous")
    if claim.low is not None:
        limits = f"${floor_text(claim.low, '0.0001')}$ to ${gap_text(high)}$"
    else:
        limits = power_latex(claim.log10_gap) if isinstance(claim, Bound) else f"${gap_text(high)}$"
    return [name, limits, status.replace("%", r"\%")]


def ladder_latex(bounds: Sequence[Bound], references: Sequence[Gap], more: Sequence[Claim]) -> str:
    """Return a LaTeX `tabular` of the claims in `more`, the computed bounds and `references`."""
    rows = []
    for bound in filter(lambda x: x.theorem, bounds):
        source = f"Thm.~{bound.theorem}" if bound.theorem[0].isdigit() else "Gap"
        rows.append(_latex_row(f"{source}, {FORM_TITLES[bound.form]}", bound))
    blocks = [
        [["", "Limit", "Status"]],
        [_latex_row(claim.title, claim) for claim in more],
        rows,
        [[gap.name, f"${gap.text}$", ""] for gap in references],
    ]
    lines = (
        line
        for block in filter(None, blocks)
        for line in (*(" & ".join(row) + r" \\" for row in block), r"\hline")
    )
    return "\n".join([r"\begin{tabular}{@{}lrl@{}}", r"\hline", *lines, r"\end{tabular}"])
