"""A score in the L1 norm moves at most √width times as far, or twice that with shrinking."""

import numpy as np
import pytest
from sympy import Rational, symbols

from models import Architecture, GraphInputs, Layout
from proofs.solver import verdict


def test_the_l1_norm_is_at_most_root_width_times_the_euclidean_one():
    """By induction on the width n. `total` is the L1 norm, and `squares` the sum of squares."""
    total, squares, entry = symbols("total squares entry", nonnegative=True)
    n = symbols("n", positive=True)
    assert verdict(entry**2 <= 1 * entry**2)
    grown = (total + entry) ** 2 <= (n + 1) * (squares + entry**2)
    assert verdict(grown, total**2 <= n * squares)
    assert not verdict((total + entry) ** 2 <= n * (squares + entry**2), total**2 <= n * squares)


def shrinkings(radius, longer, shorter):
    """The factors of two rows, with the condition on their lengths under which they apply."""
    return [
        (1, 1, longer <= radius),
        (radius / longer, 1, (shorter <= radius) & (radius <= longer)),
        (radius / longer, radius / shorter, radius <= shorter),
    ]


@pytest.mark.parametrize("case", range(3))
def test_shrinking_to_a_ball_at_most_doubles_a_distance_in_any_norm(case):
    """a x − b y = a (x − y) − (b − a) y, and two lengths differ by no more than `apart`."""
    radius, longer, shorter, apart = symbols("radius longer shorter apart", positive=True)
    a, b, applies = shrinkings(radius, longer, shorter)[case]
    given = applies, shorter <= longer, longer - shorter <= apart
    assert verdict(b - a >= 0, *given)
    assert verdict(a * apart + (b - a) * shorter <= 2 * apart, *given)


@pytest.mark.parametrize("width", [1, 2, 3, 50, 200])
@pytest.mark.parametrize(("radius", "factor"), [(None, 1), (0.5, 2)])
def test_the_networks_constant_is_just_above_that(width, radius, factor):
    architecture = Architecture(decoder="td", width=width, distance="l1", projection_radius=radius)
    slope = Layout(architecture, GraphInputs(2, 1, np.empty((0, 3), int))).distance_slope
    assert 1 <= Rational(slope) ** 2 / (factor**2 * width) < 1 + 1e-14
