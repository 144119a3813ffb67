"""Write a theorem's chain of steps, and its inputs, as LaTeX."""

from collections.abc import Iterable, Mapping
from typing import Any

import sympy
from sympy.codegen.cfunctions import log2

from ..core.numbers import mp
from . import theorems
from .evaluating import Values
from .symbols import symbols, with_powers

_NAMES = {
    symbols.diffusion_norms: r"{\textstyle\sum_r k_r}",
    symbols.entity_norm: r"\lVert X_{\mathrm{ent}} \rVert",
    symbols.relation_norm: r"\lVert X_{\mathrm{rel}} \rVert",
    symbols.lipschitz_distance: r"C_{\mathrm{dist}}",
    symbols.kl: r"\mathrm{KL}",
    theorems.weights_squared: r"\lVert w \rVert^2",
    theorems.rounded_norm: r"\bar{s}",
    theorems.eta: r"\eta_L",
    theorems.zeta: r"\zeta_L",
    theorems.complexity: r"C_{\mathrm{model}}",
    theorems.prior: r"C_{\mathrm{prior}}",
    theorems.gap: r"\mathrm{gap}",
}


def number_latex(value: Any) -> str:
    """Return a number as LaTeX: in full if it is whole and under 10⁷, and otherwise to 4 digits."""
    if abs(value) < 10**7 and value == int(value):  # a count keeps every digit
        return str(int(value))
    digits, _, exponent = mp.nstr(value, 4, min_fixed=-4, max_fixed=5).partition("e")
    digits = digits.removesuffix(".0")
    return rf"{digits} \cdot 10^{{{int(exponent)}}}" if exponent else digits


def _formula_latex(formula: sympy.Expr) -> str:
    """Return the formula in LaTeX, with base-2 logarithms written as ratios of natural ones."""
    plain = with_powers(formula).replace(log2, lambda x: sympy.log(x) / sympy.log(2))
    return str(sympy.latex(plain, symbol_names=_NAMES, ln_notation=True))


def _without_unit_factor(formula: sympy.Expr, inputs: Values) -> sympy.Expr:
    """Return the formula without C_dist if that is 1, as it is for the Euclidean distance.

    The usual case then reads as it does in the paper.
    """
    is_euclidean = inputs.get(symbols.lipschitz_distance) == 1
    return formula.xreplace({symbols.lipschitz_distance: sympy.S.One}) if is_euclidean else formula


def _aligned(lines: Iterable[str]) -> str:
    """Return the lines joined in a LaTeX `aligned` environment."""
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


def chain_latex(chain: theorems.Chain, inputs: Values, terms: Mapping[str, Any]) -> str:
    """Return a LaTeX `aligned` block with each step's symbol, formula and value."""
    return _aligned(
        rf"{_formula_latex(step.symbol)} &= "
        rf"{_formula_latex(_without_unit_factor(step.formula, inputs))}"
        rf" &&\approx {number_latex(terms[step.name])}"
        for step in chain
    )


def inputs_latex(chain: theorems.Chain, inputs: Values) -> str:
    """Return a LaTeX block with the values of the inputs that the chain uses, four to a line."""
    formulas = [_without_unit_factor(step.formula, inputs) for step in chain]
    read = set().union(*(formula.free_symbols for formula in formulas))
    cells = [
        f"{_formula_latex(symbol)} &= {number_latex(mp.mpf(value))}"
        for symbol, value in inputs.items()
        if symbol in read
    ]
    return _aligned(" & ".join(cells[start : start + 4]) for start in range(0, len(cells), 4))
