import math
from fractions import Fraction
from math import comb

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from pacbound import InputError, holdout_bound
from pacbound.claims.log import INDEPENDENT_DRAW, UNIFORM_DRAW
from pacbound.stats.holdout import rules_out, share_above


def by_fractions(errors, checked, unseen, delta):
    total = checked + unseen

    def tail(wrong):
        ways = sum(comb(wrong, k) * comb(total - wrong, checked - k) for k in range(errors + 1))
        return Fraction(ways, comb(total, checked))

    return max(more for more in range(unseen + 1) if tail(errors + more) > Fraction(delta))


@settings(max_examples=150)
@given(
    st.integers(0, 40),
    st.integers(0, 40),
    st.integers(0, 60),
    st.sampled_from([0.05, 0.5, 0.25, 1e-6, 0.9]),
)
def test_it_equals_the_definition_in_exact_fractions(errors, right, unseen, delta):
    bound = holdout_bound(errors, errors + right, unseen, delta)
    assert bound.unseen_errors == by_fractions(errors, errors + right, unseen, delta)
    assert Fraction(bound.unseen_limit) * unseen >= bound.unseen_errors


@pytest.mark.parametrize("counts", [(2, 30, 40), (0, 3, 5), (4, 4, 6)])
def test_a_count_is_ruled_out_just_where_it_is_above_the_limit(counts):
    limit = by_fractions(*counts, 0.05)
    for wrong in range(counts[2] + 3):
        assert rules_out(wrong, *counts, 0.05) == (wrong > limit)


def test_a_share_is_raised_only_where_it_is_no_float():
    assert share_above(1, 4) == 0.25 and share_above(1, 3) == math.nextafter(1 / 3, 1)
    assert share_above(1, 10) == 0.1  # that float is above a tenth already


def test_a_tail_equal_to_delta_is_rejected():
    # One wrong triple of four escapes three checks with probability exactly ¼.
    assert holdout_bound(0, 3, 1, 0.25).unseen_errors == 0
    assert holdout_bound(0, 3, 1, 0.2499999999999999).unseen_errors == 1


# Computed apart from this code, in exact fractions.
@pytest.mark.parametrize(
    ("counts", "most"),
    [
        ((0, 20, 20), 4),
        ((12, 12, 30), 30),
        ((84, 2035, 2558), 133),
        ((0, 500, 100_000, 1e-9), 4070),
        ((3, 100, 1), 0),
        ((60, 300, 4700), 1142),
    ],
)
def test_reference_values(counts, most):
    assert holdout_bound(*counts).unseen_errors == most


@pytest.mark.parametrize(
    ("errors", "checked", "delta"), [(0, 500, 1e-9), (0, 20, 0.05), (7, 90, 0.01), (89, 90, 0.05)]
)
def test_without_a_pool_it_is_clopper_pearson_from_above(errors, checked, delta):
    def tail(p):
        with mpmath.workdps(50):
            return sum(
                comb(checked, k) * mpmath.mpf(p) ** k * (1 - mpmath.mpf(p)) ** (checked - k)
                for k in range(errors + 1)
            )

    limit = holdout_bound(errors, checked, delta=delta).unseen_limit
    # It is raised by 1e-12, to cover the rounding of SciPy's inverse.
    assert tail(limit * (1 - 0.9e-12)) <= delta < tail(limit * (1 - 1.1e-12))


def test_a_huge_pool_approaches_no_pool():
    assert holdout_bound(40, 1000, 10**12).unseen_limit == pytest.approx(
        holdout_bound(40, 1000).unseen_limit
    )


def test_all_errors_is_vacuous_and_more_is_refused():
    assert holdout_bound(12, 12).vacuous and holdout_bound(12, 12).unseen_limit == 1
    with pytest.raises(InputError, match="exceed"):
        holdout_bound(13, 12)


def test_what_a_bound_says_of_itself():
    bound, endless = holdout_bound(1, 30, 70), holdout_bound(1, 30)
    assert bound.proven and not bound.vacuous and bound.delta == 0.05
    assert bound.assumptions[0] == UNIFORM_DRAW
    assert endless.assumptions[0] == INDEPENDENT_DRAW and endless.unseen_errors is None
    assert holdout_bound(1, 30, 0).unseen_limit == 0


@pytest.mark.parametrize("counts", [(3, 40, 60, 10), (0, 7, 9, 3), (30, 40, 60, 45), (9, 10, 3, 3)])
def test_a_tail_within_rounding_of_delta_is_settled_in_fractions(counts):
    errors, checked, unseen, more = counts
    total, wrong = checked + unseen, errors + more
    ways = sum(comb(wrong, k) * comb(total - wrong, checked - k) for k in range(errors + 1))
    tail = ways / comb(total, checked)
    for factor, expected in ((1 - 1e-15, more), (1 + 1e-15, more - 1)):
        assert holdout_bound(errors, checked, unseen, tail * factor).unseen_errors == expected


def test_in_a_large_sample_a_close_call_goes_to_the_safe_side():
    errors, checked, unseen, more = 4_000, 6_000, 500, 350
    total, wrong = checked + unseen, errors + more
    with mpmath.workdps(40):
        terms = range(checked - (total - wrong), errors + 1)
        ways = sum(comb(wrong, k) * comb(total - wrong, checked - k) for k in terms)
        tail = float(mpmath.mpf(ways) / comb(total, checked))
    # The allowance for rounding is 1e-11, and 1e-15 more for each error.
    assert holdout_bound(errors, checked, unseen, tail * (1 + 1.3e-11)).unseen_errors == more
    assert holdout_bound(errors, checked, unseen, tail * (1 + 1.5e-11)).unseen_errors == more - 1


@pytest.mark.parametrize("fault", [1 - 1e-8, 0.5, float("nan"), 1e9])
def test_a_faulty_inverse_is_raised_until_it_is_confirmed_or_trivial(monkeypatch, fault):
    true_limit, inverse = holdout_bound(7, 90).unseen_limit, special.betainccinv
    monkeypatch.setattr(special, "betainccinv", lambda *values: inverse(*values) * fault)
    limit = holdout_bound(7, 90).unseen_limit
    if fault == 1 - 1e-8:
        assert true_limit * (1 - 1e-12) <= limit < true_limit * (1 + 2e-9)
    else:
        assert limit == 1
