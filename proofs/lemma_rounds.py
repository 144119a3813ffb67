"""Under a uniform prior on the pool's errors, each count in n draws has probability 1/(n + 1)."""

import sympy
from sympy import binomial, gamma

from pacbound._certificates.rounds import level_and_delta

n, k = sympy.symbols("n k", integer=True, nonnegative=True)


def test_the_mixture_is_uniform():
    """A uniform count in the pool is a Bernoulli rate drawn uniformly, whence a beta integral."""
    integral = sympy.beta(k + 1, n - k + 1).rewrite(gamma)
    assert sympy.gammasimp((binomial(n, k) * integral).rewrite(gamma)) == 1 / (n + 1)


def test_a_draw_off_its_plan_is_charged_that_factor():
    assert level_and_delta(0.05, 1, [100, 30]) == (0.05 / 131, 0.1)
