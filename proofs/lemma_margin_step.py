"""Theorem 4.3 for any posterior: the good half costs a factor of 2, and D* gives the gap."""

import sympy
from sympy import Rational, log, symbols

from pacbound.theory.symbols import symbols as given
from pacbound.theory.theorems import beta, complexity, confidence, m
from proofs.solver import same, verdict
from proofs.steps import Formulas

formula = Formulas("explicit", "margin")


def test_restricting_the_posterior_to_its_good_half_costs_a_factor_of_two():
    """Z KL_good + (1 − Z) KL_bad = KL + H(Z), and H(Z)/Z ≤ ln 4 for Z ≥ ½."""
    z = sympy.Symbol("Z", positive=True)
    cost = (-z * log(z) - (1 - z) * log(1 - z)) / z
    assert same(cost.diff(z), log(1 - z) / z**2)
    assert verdict(log(1 - z) / z**2 <= 0, z < 1)
    assert same(cost.subs(z, Rational(1, 2)), log(4))
    good, bad, entropy, four = symbols("KL_good KL_bad H ln_4", nonnegative=True)
    split = sympy.Eq(z * good + (1 - z) * bad, given.kl + entropy)
    twice = formula("complexity")
    assert verdict(good <= twice + four, split, entropy <= z * four, 2 * z >= 1, z <= 1)


def test_the_gap_is_where_the_lower_limit_on_the_divergence_meets_the_budget():
    """Pinsker's inequality, on both terms of D*, gives D* ≥ 2 (p − q)²/(1 − β)."""
    p, q = symbols("p q", real=True)
    pinsker = 2 * (p - q) ** 2 + (1 - beta) / beta * 2 * ((p - beta * q) / (1 - beta) - p) ** 2
    assert same(pinsker.subs(p, q + formula("gap")), (complexity + confidence) / m)
