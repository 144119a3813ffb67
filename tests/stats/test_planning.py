import math

import pytest
from scipy.stats import binom, hypergeom

from pacbound import InputError, holdout_bound, plan
from tests.wording import naming


def succeeds(labels, target, error, pool_size, level, chance):
    if pool_size is None:
        return (
            holdout_bound(int(binom.ppf(chance, labels, error)), labels, None, level).unseen_limit
            <= target
        )
    likely = int(hypergeom.ppf(chance, pool_size, math.ceil(round(error * pool_size, 6)), labels))
    bound = holdout_bound(likely, labels, pool_size - labels, level)
    return bound.unseen_errors <= round(target * bound.unseen, 6)


@pytest.mark.parametrize(
    ("target", "error", "pool_size", "chance"),
    [
        (0.05, 0.02, 5_000, 0.8),
        (0.2, 0.07, 100, 0.9),
        (0.3, 0.101, 300, 0.5),
        (0.1, 0.03, None, 0.8),
        (0.01, 0, 40, 0.8),
    ],
)
def test_a_plan_succeeds_and_one_label_fewer_does_not(target, error, pool_size, chance):
    found, level = plan(target, error, pool_size, chance=chance), 0.05
    labels, allowed = found.labels, found.allowed_errors
    assert succeeds(labels, target, error, pool_size, level, chance)
    assert not succeeds(labels - 1, target, error, pool_size, level, chance)
    unseen = pool_size and pool_size - labels
    assert holdout_bound(allowed, labels, unseen, level).unseen_limit <= target * (1 + 1e-15)
    assert holdout_bound(allowed + 1, labels, unseen, level).unseen_limit > target
    assert not found.proven


def test_plans_at_the_extremes():
    assert plan(0.05, 0).labels == 59  # the smallest n with 0.95^n ≤ 0.05
    assert plan(0.96, 0).labels == 1
    assert plan(0.05, 0.06).labels is plan(0.05, 0.05).labels is None
    assert plan(0.01, 0, pool_size=10).labels is None  # all ten would leave nothing to certify
    assert plan(0.1, 0.03, 10**9).labels == plan(0.1, 0.03).labels
    assert plan(0.1, 0.03) == plan(0.1, 0.03, None, delta=0.05, rounds=1, chance=0.8)
    with pytest.raises(InputError, match=naming("rounds", 101)):
        plan(0.1, 0.03, rounds=101)
