"""SymPy formulas as mpmath functions, whose exponents cannot overflow."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import mpmath
import sympy

# A private context leaves the precision of a user's own mpmath alone.
mp = mpmath.mp.clone()
mp.dps = 30
_NAMES = {name: getattr(mp, name) for name in ("mpf", "log", "sqrt", "exp", "expm1", "log1p")}


def compile_formula(formula: sympy.Expr) -> Callable[[Mapping[sympy.Symbol, Any]], Any]:
    inputs = sorted(formula.free_symbols, key=str)
    function = sympy.lambdify(inputs, formula, modules=[_NAMES, "mpmath"])
    return lambda values: mp.mpf(function(*(values[symbol] for symbol in inputs)))


def float_above(value: Any) -> float:
    """The next float up, which also covers mpmath's own rounding; inf past the range of floats."""
    return math.nextafter(float(value), math.inf)
