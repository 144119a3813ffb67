"""At the calculator's ε, the limit on a score's movement is exactly γ/4."""

import pytest

from pacbound._formulas.theorems import SCORE_MOVEMENT, epsilon, gamma
from proofs.solver import plain, same, verdict
from proofs.steps import formula


@pytest.mark.parametrize("decoder", ["td", "sm"])
def test_epsilon_solves_its_equation(decoder):
    movement = plain(SCORE_MOVEMENT).subs(epsilon, formula("epsilon", decoder))
    assert same(movement, gamma / 4)


def test_a_smaller_epsilon_moves_scores_less():
    assert verdict(plain(SCORE_MOVEMENT).diff(epsilon) > 0)
