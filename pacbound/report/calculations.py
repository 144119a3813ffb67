"""Formatting the cases of the bound calculator, `pacbound bound`, as text and as LaTeX."""

from collections.abc import Sequence

from ..core.numbers import confidence_text, gap_text, power_latex, power_text
from ..theory.before_training import Case
from ..theory.bounds import Bound
from ..theory.solving import Solution, wants_least
from .text import proof_of, status_of

_STATS = {
    "layers": "L",
    "max_dimension": "d",
    "matrix_count": "N_w",
    "max_norm": "s",
    "margin": "γ",
    "train_size": "m",
    "total_size": "N",
    "delta": "δ",
}


def headlines(case: Case) -> list[str]:
    """Return a sentence on each form's gap and status, and one on the trivial bound."""
    lines, trivial = [], gap_text(case.free_bound)
    for form, bound in case.bounds.items():
        gap = power_text(bound.log10_gap)
        if bound.proven:
            gap += f" with {confidence_text(bound.delta)} confidence"
        status = "; ".join(filter(None, [status_of(bound), proof_of(bound)]))
        lines.append(f"Theorem {bound.theorem}, {form} form: the gap is at most {gap} ({status}).")
    return [
        *lines,
        f"The trivial bound is {trivial}. A bound that is no lower is vacuous.",
    ]


def stat_rows(case: Case) -> list[list[str]]:
    """Return a table row for each statistic that the theorems use, with a column for each form."""
    columns = case.stats.values()
    rows = [
        [f"{name} ({symbol})", *(f"{getattr(stats, name):,.10g}" for stats in columns)]
        for name, symbol in _STATS.items()
    ]
    sums = [f"{sum(stats.diffusion_norms):.4g}" for stats in columns]
    return [*rows, ["diffusion_norms (Σ k_r)", *sums]]


def term_rows(case: Case) -> list[list[str]]:
    """Return a table row for each term of the bounds, with a column for each form.

    A cell is empty where its form has no such term. The gap is the last row.
    """
    bounds = case.bounds.values()
    names = dict.fromkeys(name for bound in bounds for name in bound.terms if name != "gap")
    return [[name, *(_term_text(bound, name) for bound in bounds)] for name in (*names, "gap")]


def _term_text(bound: Bound, name: str) -> str:
    """Return the value of the bound's named term as text, or "" if it has no such term."""
    if name not in bound.terms:
        return ""
    if name == "norm_index":  # a whole number, which may be negative
        return f"{bound.terms[name]:.0f}"
    return power_text(bound.log10_terms[name], upward=name == "gap")


def driver_name(factor: str) -> str:
    """Return words for the step by which a factor is changed, such as "one more layer"."""
    return {"layers": "one more layer", "delta": "half of delta"}.get(factor, f"twice {factor}")


def drivers_of(case: Case) -> dict[str, dict[str, float]]:
    """Return log10 of the gap's growth when a factor changes, by factor and then by form.

    The strongest factor comes first. A form that does not depend on a factor gets 0.
    """
    found = {form: bound.drivers for form, bound in case.bounds.items()}
    names = dict.fromkeys(name for drivers in found.values() for name in drivers)
    table = {name: {form: x.get(name, 0.0) for form, x in found.items()} for name in names}
    return dict(sorted(table.items(), key=lambda item: -max(map(abs, item[1].values()))))


def driver_rows(case: Case) -> list[list[str]]:
    """Return a table row for each factor, with what its change multiplies each form's gap by."""
    return [
        [f"with {driver_name(name)}", *(power_text(x, upward=False) for x in growth.values())]
        for name, growth in drivers_of(case).items()
    ]


def _comparison_row(case: Case, as_latex: bool) -> list[str]:
    """Return one case's table row, which ends with the status of its tightest bound.

    The paper form gives no guarantee, so it counts as the tightest only if it is the only one.
    """
    stats, as_text = next(iter(case.stats.values())), power_latex if as_latex else power_text
    tightest = min(case.bounds.values(), key=lambda x: (x.form == "paper", x.log10_gap))
    return [
        *map(str, case.varied.values()),
        f"{stats.matrix_count:,}",
        f"{sum(stats.diffusion_norms):.4g}",
        *(as_text(bound.log10_gap) for bound in case.bounds.values()),
        gap_text(case.free_bound),
        status_of(tightest),
    ]


def _gap_columns(case: Case) -> list[str]:
    """Return the column headings for each form's gap, the trivial bound and the tightest one."""
    return [
        *(f"{form.capitalize()} gap" for form in case.bounds),
        "Trivial bound",
        "The tightest is",
    ]


def comparison(cases: Sequence[Case]) -> tuple[list[str], list[list[str]]]:
    """Return the header and the rows of a table with one row for each case."""
    header = [*cases[0].varied, "N_w", "Σ k_r", *_gap_columns(cases[0])]
    return header, [_comparison_row(case, as_latex=False) for case in cases]


def comparison_latex(cases: Sequence[Case]) -> str:
    """Return a LaTeX table with a row for each case: its varied settings and its gaps."""
    varied = [name.replace("_", r"\_") for name in cases[0].varied]
    header = [*varied, "$N_w$", r"$\sum_r k_r$", *_gap_columns(cases[0])]
    rows = [_comparison_row(case, as_latex=True) for case in cases]
    return "\n".join(
        [
            "% The paper form takes hidden constants as 1: it shows trends, and is no guarantee.",
            rf"\begin{{tabular}}{{{'l' * len(header)}}}",
            " & ".join(header) + r" \\ \hline",
            *(" & ".join(row) + r" \\" for row in rows),
            r"\end{tabular}",
        ]
    )


def width_notes(cases: Sequence[Case]) -> list[str]:
    """Return a note if several of the compared widths give the same bounds, to explain why."""
    sizes = {
        (case.spec.width, stats.max_dimension)
        for case in cases
        for stats in case.stats.values()
        if case.spec and "width" in case.varied
    }
    under = [d for width, d in sizes if width < d]
    if len(under) == len(set(under)):
        return []
    return [
        f"The theorems' d is the largest side of any matrix. The inputs make it {max(under):,} "
        "here, as one-hot inputs make it at least the number of entities, so all smaller widths "
        "give equal bounds. Narrower features, as from --entity-features, let the width count."
    ]


def solution_text(found: Solution, gap: float | None) -> str:
    """Describe the value at which a bound reaches its goal, or say that no value does.

    The goal is a gap of at most `gap`, or a non-vacuous bound if that is None.
    """
    bound = found.bound
    goal = "is not vacuous" if gap is None else f"gives a gap of at most {gap:g}"
    reached = f"the gap is {power_text(bound.log10_gap)} ({status_of(bound)})"
    subject = f"the {bound.form} form of {bound.estimator} {goal}"
    if found.value is None:
        return f"There is no {found.field} at which {subject}. At its lowest, {reached}."
    value = f"{found.value:,}" if isinstance(found.value, int) else repr(found.value)
    if found.is_at_limit:
        return f"Even at {found.field} {value}, the last that was tried, {subject}."
    pool = f", of {found.stats.total_size:,} triples" if found.field == "sample_size" else ""
    end = "smallest" if wants_least(found.field) else "largest"
    return f"The {end} {found.field} at which {subject} is {value}{pool}. There {reached}."
