"""The layerwise rules bound the movement of a product and of a score, and grow with every norm."""

import sympy
from sympy import MatrixSymbol, symbols

from pacbound._formulas.layerwise import MOVEMENT, h, moved_h, norm, product_movement, shift
from proofs.solver import same, verdict

n = sympy.Symbol("n", integer=True, positive=True)
x, dx, y, dy = (MatrixSymbol(name, 1, n) for name in ("x", "dx", "y", "dy"))
W, E = MatrixSymbol("W", n, n), MatrixSymbol("E", n, n)


def test_a_product_splits_into_three_terms():
    assert ((x + dx) * (W + E) - x * W - (dx * W + dx * E + x * E)).expand().doit().is_ZeroMatrix


def test_the_three_terms_sum_to_the_rule():
    a, b, c = symbols("a b c", nonnegative=True)
    w, epsilon = norm["own"], shift["own"]
    terms = a <= moved_h * w, b <= moved_h * epsilon, c <= h * epsilon
    assert verdict(a + b + c <= product_movement("own", moved_h, h), *terms)


def test_a_bilinear_score_moves_by_at_most_the_norms_of_its_terms():
    terms = ((x + dx) * (W + E) * (y + dy).T - x * W * y.T).expand().doit().args
    norms = {x: h, y.T: h, dx: moved_h, dy.T: moved_h, W: norm["bilinear"], E: shift["bilinear"]}
    total = sum(sympy.prod(norms[factor] for factor in term.args) for term in terms)
    assert len(terms) == 7
    assert same(total, MOVEMENT["sm"])


def test_every_rule_grows_with_every_norm():
    """So an upper limit may stand for any of them, and bisection on ε is sound."""
    for rule in MOVEMENT.values():
        assert all(symbol.is_nonnegative for symbol in rule.free_symbols)
        assert all(coefficient > 0 for coefficient in sympy.Poly(rule).coeffs())
