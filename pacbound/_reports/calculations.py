"""The calculator's cases as rows of text, and as LaTeX."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .numbers import power_text
from .statements import Record, bound_status

if TYPE_CHECKING:
    from .._formulas.bounds import Bound

FORMS = ("paper", "explicit")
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


def headlines(case: Record) -> list[str]:
    return [
        f"Theorem {bound['theorem']}, {form} form: "
        f"gap {power_text(bound['log10_gap'])} ({bound_status(bound)})."
        for form, bound in case["bounds"].items()
    ]


def stat_rows(case: Record) -> list[list[str]]:
    stats = [case["stats"][form] for form in FORMS]
    rows = [
        [f"{name} ({symbol})", *(f"{x[name]:,.10g}" for x in stats)]
        for name, symbol in _STATS.items()
    ]
    return [
        *rows,
        ["diffusion_norms (Σ k_r)", *(f"{sum(x['diffusion_norms']):.4g}" for x in stats)],
    ]


def term_rows(case: Record) -> list[list[str]]:
    terms = [case["bounds"][form]["log10_terms"] for form in FORMS]
    return [
        [name, *(power_text(x[name], upward=name == "gap") if name in x else "" for x in terms)]
        for name in terms[1]
    ]


def driver_name(factor: str) -> str:
    return {"layers": "one more layer", "delta": "half of delta"}.get(factor, f"twice {factor}")


def driver_rows(case: Record) -> list[list[str]]:
    drivers = [case["bounds"][form]["drivers"] for form in FORMS]
    order = sorted(drivers[0], key=lambda factor: -abs(drivers[1][factor]))
    return [
        [f"with {driver_name(factor)}", *(power_text(x[factor], upward=False) for x in drivers)]
        for factor in order
    ]


def comparison(cases: Sequence[Record]) -> tuple[list[str], list[list[str]]]:
    header = [
        *cases[0]["varied"],
        "N_w",
        "Σ k_r",
        "Paper gap",
        "Explicit gap",
        "The explicit form is",
    ]
    rows = [
        [
            *map(str, case["varied"].values()),
            f"{case['stats']['paper']['matrix_count']:,}",
            f"{sum(case['stats']['paper']['diffusion_norms']):.4g}",
            *(power_text(case["bounds"][form]["log10_gap"]) for form in FORMS),
            bound_status(case["bounds"]["explicit"]),
        ]
        for case in cases
    ]
    return header, rows


def _latex_cell(text: str) -> str:
    digits, mark, exponent = text.partition("e")
    if mark and digits.replace(".", "").isdecimal():
        return rf"${digits} \cdot 10^{{{int(exponent)}}}$"
    return {"N_w": "$N_w$", "Σ k_r": r"$\sum_r k_r$"}.get(text, text.replace("_", r"\_"))


def comparison_latex(cases: Sequence[Record]) -> str:
    header, rows = comparison(cases)
    lines = [" & ".join(map(_latex_cell, row)) + r" \\" for row in (header, *rows)]
    return "\n".join(
        [
            "% The paper form takes hidden constants as 1: it shows trends and guarantees nothing.",
            rf"\begin{{tabular}}{{{'l' * len(header)}}}",
            lines[0] + r" \hline",
            *lines[1:],
            r"\end{tabular}",
        ]
    )


def chains_latex(bounds: Mapping[str, "Bound"]) -> str:
    return "\n".join(
        f"% Theorem {x.theorem}, {form} form: {bound_status(x.to_dict())}.\n\\[\n{x.latex}\n\\]"
        for form, x in bounds.items()
    )
