"""The limits on ranking metrics: their arithmetic, and how often they fail."""

import itertools
import math

import mpmath
import numpy as np
import pytest
from scipy import stats

from pacbound.claims.claim import Quantity
from pacbound.claims.estimators import BETTING_CHANGE
from pacbound.claims.ranks import Shares, metric_claims, set_level, top_k, values_per_fact
from pacbound.stats.betting import mean_at_least, misses_at_most, stakes_for
from tests.habits import log_with
from tests.properties.test_coverage import covers

DELTA = 0.05
LOG = log_with(np.ones(1, bool), np.zeros(1, bool), DELTA)


def made_up_ranks(size):
    """Of a good model. A fact's two ranks go together, and a few are very poor."""
    rng = np.random.default_rng(size)
    hardness = rng.exponential(1, size)
    return {x: np.ceil(np.exp(hardness * rng.random(size) - 1.1) ** 2) for x in ("head", "tail")}


POOL = made_up_ranks(20_000)


def samples(size, pool_size, count):
    """Rows of POOL, with the pool that they speak of. Without a size, draws are independent."""
    rng, pool = np.random.default_rng(0), np.arange(pool_size or 20_000)
    return pool, (rng.choice(pool, size, replace=pool_size is None) for _ in range(count))


def of(rows, sides=("head", "tail")):
    return {side: POOL[side][rows] for side in sides}


def bootstrap_limit(values):
    means = np.random.default_rng(0).choice(values, (1_000, len(values))).mean(axis=1)
    return np.quantile(means, DELTA)


def reciprocal(rows):
    return (1 / POOL["head"][rows] + 1 / POOL["tail"][rows]) / 2


def wealth(values, mean):
    stakes = [mpmath.mpf(c) for c in stakes_for(len(values), DELTA)]
    return mpmath.fsum(mpmath.fprod(1 + c * (x / mean - 1) for x in values) for c in stakes) / 5


def test_the_limit_is_where_the_wealth_reaches_one_over_delta():
    values = reciprocal(np.arange(200))
    assert 20 < wealth(values, mpmath.mpf(mean_at_least(values, DELTA))) < 20.0001


def test_without_replacement_the_wealth_has_mean_at_most_one():
    pool = [0, 0.1, 0.5, 0.5, 1, 1, 1]
    found = [wealth(x, mpmath.fsum(pool) / 7) for x in itertools.combinations(pool, 4)]
    assert mpmath.fsum(found) / len(found) <= 1


def test_a_harder_filter_never_raises_the_limit_and_nothing_gives_zero():
    values = reciprocal(np.arange(100))
    assert mean_at_least(values * np.resize([1, 0.9], 100), DELTA) < mean_at_least(values, DELTA)
    assert mean_at_least(np.zeros(50), DELTA) == 0 < mean_at_least(np.ones(1), DELTA) < 0.1
    for wrong in ([], [math.nan], [1.5]):
        with pytest.raises(ValueError, match="from 0 to 1"):
            mean_at_least(np.array(wrong), DELTA)


@pytest.mark.parametrize("delta", [0.05, 0.5, 0.9])
def test_the_limit_on_misses_holds_in_every_small_pool(delta):
    for size, total in itertools.product((1, 2, 5, 30), (31, 40, 200)):
        limits = np.array([misses_at_most(k, size, delta) for k in range(size + 1)])
        wrong = np.arange(total + 1)[:, None]
        chances = stats.hypergeom.pmf(np.arange(size + 1), total, wrong, size)
        assert (chances * (wrong / total > limits)).sum(axis=1).max() <= delta + 1e-12


def test_the_limit_on_misses_is_the_exact_one_unless_delta_is_large():
    exact = stats.binomtest(7, 100, alternative="less").proportion_ci(0.95).high
    assert misses_at_most(7, 100, 0.05) == pytest.approx(exact)
    assert misses_at_most(1, 2, 0.9) == 1
    assert misses_at_most(7, 100, 0.9) == pytest.approx(7 / 99 + 1 / 101)


COUNTS = [150, pytest.param(1_000, marks=pytest.mark.slow)]
DESIGNS = [(30, None), (30, 60), (300, None), (300, 600)]


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize(("size", "pool_size"), DESIGNS)
def test_each_limit_holds(size, pool_size, count):
    pool, drawn = samples(size, pool_size, count)
    changes, shares = 1 / POOL["head"] - 1 / POOL["tail"] ** 2, -np.log(POOL["head"])
    shares += np.linspace(0, 0.5, 20_000)[np.random.default_rng(0).permutation(20_000)]
    failures = {}
    for rows in drawn:
        found = {}
        for sides in (("head", "tail"), ("tail",)):
            truth = values_per_fact(of(pool, sides).values())
            for claim in metric_claims(LOG, of(rows, sides), Shares(1, 1))[:4]:
                found[f"{claim.name} of {len(sides)}"] = claim.low > truth[claim.name].mean()
        difference = BETTING_CHANGE.limits(Quantity("", "", "", changes[rows]), DELTA)
        found["difference"] = not difference.low <= changes[pool].mean() <= difference.high
        found["sets"] = np.mean(shares[pool] >= set_level(shares[rows], 0.8, DELTA)) < 0.8
        found["top-k"] = np.mean(POOL["head"][pool] <= top_k(POOL["head"][rows], 0.8, DELTA)) < 0.8
        for name, has_failed in found.items():
            failures.setdefault(name, []).append(has_failed)
    print(size, pool_size, {name: float(np.mean(x).round(3)) for name, x in failures.items()})
    assert [name for name, x in failures.items() if not covers(x)] == []


def test_the_simulation_catches_a_plain_bootstrap():
    pool, drawn = samples(30, None, 1_000)
    truth = reciprocal(pool).mean()
    failures = [bootstrap_limit(reciprocal(rows)) > truth for rows in drawn]
    print(np.mean(failures))
    assert not covers(failures)


@pytest.mark.parametrize("size", [1_000, 10_000])
def test_the_limit_is_within_twice_the_bootstraps_distance(size):
    values = reciprocal(np.arange(size))
    ratio = (values.mean() - mean_at_least(values, DELTA)) / (
        values.mean() - bootstrap_limit(values)
    )
    print(ratio)
    assert 1 < ratio < 2
