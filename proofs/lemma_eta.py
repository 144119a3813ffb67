"""η_L's closed form solves η_0 = ‖X_ent‖ and η_{l+1} = τ η_l + κ ‖X_rel‖."""

import pytest
import sympy

from pacbound._formulas.theorems import G, L, X_ent, X_rel, kappa, tau
from proofs.solver import same
from proofs.steps import formula

pytestmark = pytest.mark.parametrize("form", ["paper", "explicit"])


def closed_forms(form):
    """The geometric sum has one closed form where τ = 1, and another elsewhere."""
    total, eta = formula("geometric_sum", form=form), formula("eta", form=form)
    (at_one, condition), (elsewhere, _) = total.doit().args
    assert condition == sympy.Eq(tau, 1)
    return (eta.subs(G, at_one).subs(tau, 1), 1), (eta.subs(G, elsewhere), tau)


def test_base(form):
    assert all(same(eta.subs(L, 0), X_ent) for eta, _ in closed_forms(form))


def test_step(form):
    for eta, factor in closed_forms(form):
        assert same(eta.subs(L, L + 1), factor * eta + kappa * X_rel)
