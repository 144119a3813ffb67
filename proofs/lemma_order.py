"""The explicit form's order: (L + 1)² ζ_L² s^(2L+2) for TD, (2L + 1)² η_L⁴ s^(4L+2) for SM."""

import pytest
import sympy
from sympy import log, sqrt

from pacbound.theory import theorems
from pacbound.theory.theorems import L, N_w, amplitude, d, degree, epsilon, eta, gamma, s, zeta
from proofs.solver import same
from proofs.steps import Formulas

ORDERS = {
    "td": (L + 1) ** 2 * theorems.C_dist**2 * zeta**2 * s ** (2 * L + 2),
    "sm": (2 * L + 1) ** 2 * eta**4 * s ** (4 * L + 2),
}


@pytest.mark.parametrize("formula", [Formulas("explicit", name) for name in ORDERS], ids=str)
def test_the_leading_term_as_the_margin_shrinks_beside_the_scores(formula):
    exact = formula("epsilon")
    assert exact.subs(gamma, 0) == 0
    leading = gamma * exact.diff(gamma).subs(gamma, 0)
    (uncapped,) = set(formula("sigma").args) - {1}
    term = formula("complexity").subs(theorems.sigma, uncapped).subs(epsilon, leading)
    term = term.subs(theorems.weights_squared, formula("weights_squared"))
    term = term.subs({amplitude: formula("amplitude"), degree: formula("degree")})
    rest = 16 * sympy.root(2, 4) * N_w * (2 * sqrt(d) + sqrt(2 * log(2 * N_w))) ** 2 / gamma**2
    assert same(sympy.simplify(term / rest), ORDERS[formula.theorem])
