"""The theorems' inputs as SymPy symbols, and the compilation of formulas for mpmath.

Unlike floats, mpmath's numbers cannot overflow.
"""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import sympy
from sympy import Symbol
from sympy.codegen.cfunctions import expm1, log1p

from ..core.numbers import mp

symbols = SimpleNamespace(
    layers=Symbol("L", integer=True, nonnegative=True),
    max_dimension=Symbol("d", positive=True),
    matrix_count=Symbol("N_w", positive=True),
    parameter_count=Symbol("M", positive=True),
    max_norm=Symbol("s", positive=True),
    diffusion_norms=Symbol("k", nonnegative=True),
    margin=Symbol("gamma", positive=True),
    train_size=Symbol("m", positive=True),
    total_size=Symbol("N", positive=True),
    entity_norm=Symbol("X_ent", positive=True),
    relation_norm=Symbol("X_rel", nonnegative=True),
    lipschitz_phi=Symbol("C_phi", positive=True),
    lipschitz_rho=Symbol("C_rho", positive=True),
    lipschitz_psi=Symbol("C_psi", positive=True),
    lipschitz_distance=Symbol("C_dist", positive=True),
    delta=Symbol("delta", positive=True),
    margin_loss=Symbol("L_gamma", nonnegative=True),
    independent_graph=Symbol("independent_graph"),
    own_matrices=Symbol("own_matrices"),
    uniform=Symbol("uniform"),
    kl=Symbol("KL", nonnegative=True),
)


_NAMES = {name: getattr(mp, name) for name in ("mpf", "log", "sqrt", "exp", "expm1", "log1p")}
_NAMES |= {"ceil": mp.ceil, "log2": lambda value: mp.log(value, 2)}


def compile_formula(formula: sympy.Expr) -> Callable[[Mapping[sympy.Symbol, Any]], Any]:
    """Return a function that evaluates the formula with mpmath, given each symbol's value."""
    inputs = sorted(formula.free_symbols, key=str)
    function = sympy.lambdify(inputs, formula, modules=[_NAMES, "mpmath"])
    return lambda values: mp.mpf(function(*(values[symbol] for symbol in inputs)))


def with_powers(expression: Any) -> Any:
    """Rewrite an expression with ordinary powers and logarithms in place of expm1 and log1p.

    The calculator uses those two only for numerical accuracy.
    """

    def as_power(exponent: Any) -> Any:
        (logarithm,) = exponent.atoms(log1p)
        return (1 + logarithm.args[0]) ** (exponent / logarithm) - 1

    return expression.replace(expm1, as_power).replace(log1p, lambda x: sympy.log(1 + x))
