"""By induction, rows of H^l have norm at most s^l η_l, and rows of R^l at most s^l ‖X_rel‖."""

from sympy import symbols

from pacbound._formulas.symbols import symbols as given
from pacbound._formulas.theorems import G, L, X_ent, X_rel, eta, kappa, s, tau
from proofs.solver import verdict
from proofs.steps import formula

# `power` is s^l; h and r are the longest rows of H^l and R^l.
power, h, r, messages, following = symbols("power h r messages following", nonnegative=True)
KAPPA = formula("kappa")
NEXT_ETA = (tau * eta + kappa * X_rel).subs(tau, formula("tau")).subs(kappa, KAPPA)
INDUCTION = h <= power * eta, r <= power * X_rel
# The triangle inequality, ‖xW‖ ≤ s‖x‖, and ‖f(x)‖ ≤ C‖x‖ for an activation with f(0) = 0.
LAYER = (
    messages <= given.diffusion_norms * given.lipschitz_psi * (s * h + s * r),
    following <= given.lipschitz_phi * (s * h + given.lipschitz_rho * messages),
)


def test_base():
    """No row is longer than the spectral norm of its matrix."""
    start = (s**L * formula("eta").subs(G, formula("geometric_sum"))).subs(L, 0).doit()
    assert verdict(h <= start, h <= X_ent)


def test_step_for_entities():
    assert verdict(following <= s * power * NEXT_ETA, *INDUCTION, *LAYER)


def test_step_for_relations():
    assert verdict(following <= s * power * X_rel, *INDUCTION, following <= s * r)


def test_the_solver_refutes_a_smaller_constant():
    assert not verdict(following <= s * power * NEXT_ETA * 99 / 100, *INDUCTION, *LAYER)
