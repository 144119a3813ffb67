"""Chains of steps as LaTeX."""

from collections.abc import Mapping
from typing import Any

import sympy
from sympy.codegen.cfunctions import expm1, log1p

from . import theorems
from .numerics import mp
from .symbols import symbols

_NAMES = {
    symbols.diffusion_norms: r"{\textstyle\sum_r k_r}",
    symbols.entity_norm: r"\lVert X_{\mathrm{ent}} \rVert",
    symbols.relation_norm: r"\lVert X_{\mathrm{rel}} \rVert",
    symbols.kl: r"\mathrm{KL}",
    theorems.weights_squared: r"\lVert w \rVert^2",
    theorems.eta: r"\eta_L",
    theorems.zeta: r"\zeta_L",
    theorems.complexity: r"C_{\mathrm{model}}",
    theorems.prior: r"C_{\mathrm{prior}}",
    theorems.gap: r"\mathrm{gap}",
}


def number_latex(value: Any) -> str:
    digits, _, exponent = mp.nstr(value, 4, min_fixed=-4, max_fixed=5).partition("e")
    digits = digits.removesuffix(".0")
    return rf"{digits} \cdot 10^{{{int(exponent)}}}" if exponent else digits


def _formula_latex(formula: sympy.Expr) -> str:
    plain = formula.replace(log1p, lambda x: sympy.log(1 + x))
    plain = plain.replace(expm1, lambda x: sympy.exp(x) - 1)
    return str(sympy.latex(plain, symbol_names=_NAMES, ln_notation=True))


def chain_latex(chain: theorems.Chain, terms: Mapping[str, Any]) -> str:
    lines = [
        rf"{_formula_latex(step.symbol)} &= {_formula_latex(step.formula)}"
        rf" &&\approx {number_latex(terms[step.name])}"
        for step in chain
    ]
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"
