"""By induction, moving every matrix by ε moves a score by at most A ((s + ε)^p − s^p)."""

import pytest
import sympy

from pacbound._formulas import layerwise
from pacbound._formulas.layerwise import MOVEMENT
from pacbound._formulas.symbols import symbols as given
from pacbound._formulas.theorems import (
    SCORE_MOVEMENT,
    L,
    X_rel,
    amplitude,
    degree,
    epsilon,
    eta,
    kappa,
    s,
    tau,
    zeta,
)
from proofs.solver import plain, same
from proofs.steps import formula

GROWTH = (s + epsilon) ** L - s**L
# The rules grow with every norm (lemma_layerwise), so the hypothesis may be put in at equality.
WORST = {
    **dict.fromkeys(layerwise.norm.values(), s),
    **dict.fromkeys(layerwise.shift.values(), epsilon),
    layerwise.K: given.diffusion_norms,
    layerwise.h: s**L * eta,
    layerwise.rho: s**L * X_rel,
    layerwise.moved_h: GROWTH * eta,
    layerwise.moved_rho: GROWTH * X_rel,
}


def test_base():
    """The inputs do not move."""
    assert WORST[layerwise.moved_h].subs(L, 0) == WORST[layerwise.moved_rho].subs(L, 0) == 0


def test_step():
    next_eta = (tau * eta + kappa * X_rel).subs(tau, formula("tau")).subs(kappa, formula("kappa"))
    assert same(MOVEMENT["entities"].xreplace(WORST), GROWTH.subs(L, L + 1) * next_eta)
    assert same(MOVEMENT["relations"].xreplace(WORST), GROWTH.subs(L, L + 1) * X_rel)


def test_the_calculator_uses_this_movement():
    expected = amplitude * ((s + epsilon) ** degree - s**degree)
    assert same(sympy.simplify(plain(SCORE_MOVEMENT)), expected)


@pytest.mark.parametrize("decoder", ["td", "sm"])
def test_decoder(decoder):
    a, p = formula("amplitude", decoder).subs(zeta, formula("zeta")), formula("degree", decoder)
    assert same(MOVEMENT[decoder].xreplace(WORST), a * ((s + epsilon) ** p - s**p))
