from fractions import Fraction
from math import comb

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom

from pacbound import InputError, holdout_bound, plan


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
    assert tail(limit) <= delta < tail(limit * (1 - 1e-9))


def test_a_huge_pool_approaches_no_pool():
    assert holdout_bound(40, 1000, 10**12).unseen_limit == pytest.approx(
        holdout_bound(40, 1000).unseen_limit
    )


def test_all_errors_is_vacuous_and_more_is_refused():
    assert holdout_bound(12, 12).vacuous
    with pytest.raises(InputError, match="cannot exceed"):
        holdout_bound(13, 12)


def test_a_plan_reaches_its_target_with_the_stated_chance():
    found = plan(0.05, 0.02, pool_size=5_000)
    labels, allowed = found.labels, found.allowed_errors
    assert holdout_bound(allowed, labels, 5_000 - labels).unseen_limit <= 0.05
    assert holdout_bound(allowed + 1, labels, 5_000 - labels).unseen_limit > 0.05
    assert 0.8 <= hypergeom.cdf(allowed, 5_000, 100, labels) < 0.9
    assert plan(0.05, 0.02, 5_000, rounds=3).labels > labels


def test_plans_at_the_extremes():
    assert plan(0.05, 0).labels == 59  # the smallest n with 0.95^n ≤ 0.05
    assert plan(0.05, 0.06).labels is None
