import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft

from pacbound import InputError, gibbs_bound
from pacbound.core.limits import EXACT_NORMALISER_SIZE
from pacbound.theory.gibbs import normaliser
from tests.wording import naming

# Figure 1 of Bégin et al. 2014, for a Gibbs error of 0.2, KL 5 and δ = 0.05: m, N and the limit.
PUBLISHED = [
    (20, 200, 0.679),
    (50, 500, 0.512),
    (500, 5000, 0.295),
    (100, 200, 0.366),
    (250, 500, 0.303),
    (2500, 5000, 0.232),
    (180, 200, 0.252),
    (450, 500, 0.233),
    (4500, 5000, 0.210),
]
# Computed apart from this code, by direct summation: m, N and T.
NORMALISERS = [
    (20, 40, 24.266160821),
    (80, 100, 18.373902039),
    (250, 500, 108.19492546),
    (2500, 5000, 407.07632798),
    (41873, 52318, 639.8956329),
]


@pytest.mark.parametrize(("train", "total", "limit"), PUBLISHED)
def test_published_limits(train, total, limit):
    assert gibbs_bound(0.2, 5, train, total).full_limit == pytest.approx(limit, abs=5e-4)


@pytest.mark.parametrize(("train", "total", "exact"), NORMALISERS)
def test_the_normaliser_is_rounded_up(train, total, exact):
    assert exact * (1 + 0.8e-9) < normaliser(train, total) < exact * (1 + 1.2e-9)


@pytest.mark.slow
@pytest.mark.parametrize("train", [20, 2000])
def test_the_normaliser_at_the_size_limit(train):
    """Against mpmath's sum at K = m, where the maximum lies for these sizes."""
    total = EXACT_NORMALISER_SIZE

    def peak(hits, size):
        """The binomial chance of `hits` at the rate hits / size."""
        rate = mpmath.mpf(hits) / size
        return mpmath.binomial(size, hits) * rate**hits * (1 - rate) ** (size - hits)

    with mpmath.workdps(40):
        terms = (peak(k, train) * peak(train - k, total - train) for k in range(train + 1))
        exact = mpmath.fsum(terms) / peak(train, total)
        assert 0.999e-9 < normaliser(train, total) / exact - 1 < 1.001e-9


def kl(q, p):
    return sum(a * mpmath.log(a / b) for a, b in ((q, p), (1 - q, 1 - p)) if a)


@given(st.integers(0, 100), st.floats(0, 50), st.integers(1, 3000), st.integers(1, 3000))
def test_bisection_returns_the_safe_end(percent, divergence, train, unseen):
    bound = gibbs_bound(percent / 100, divergence, train, train + unseen)
    with mpmath.workdps(40):
        q, budget = mpmath.mpf(percent / 100), divergence + mpmath.log(bound.normaliser / 0.05)

        def spent(error):
            p = (train * q + unseen * mpmath.mpf(error)) / (train + unseen)
            return train * kl(q, p) + unseen * kl(mpmath.mpf(error), p)

        assert bound.vacuous or spent(bound.unseen_limit) >= budget
        assert percent == 100 or spent(bound.unseen_limit - 1e-8) < budget


@pytest.mark.parametrize(("error", "divergence"), [(0.0, 0), (0.2, 5), (0.5, 300)])
def test_the_allowances_for_rounding_are_added(error, divergence):
    train, unseen = 700, 2_300
    bound = gibbs_bound(error, divergence, train, train + unseen, delta=0.02)
    with mpmath.workdps(40):
        q, limit = mpmath.mpf(error), mpmath.mpf(bound.unseen_limit)
        p = (train * q + unseen * limit) / (train + unseen)
        budget = divergence + mpmath.log(bound.normaliser / mpmath.mpf(0.02))
        excess = train * kl(q, p) + unseen * kl(limit, p) - budget
        assert excess == pytest.approx(1e-12 * budget + 1e-14 * (train + unseen), rel=0.08, abs=0)
        assert 0.6e-15 < bound.full_limit / p - 1 < 1.6e-15
    assert bound.proven and not bound.vacuous and bound.delta == 0.02


def test_a_divergence_that_equals_the_budget_is_still_plausible(monkeypatch):
    half = (4 - math.log(0.5)) / 2
    exact = {
        "_SLACK": 0,
        "_BUDGET_ROUND_UP": 1,
        "normaliser": lambda *_: 1,
        "binary_kl": lambda *_: half,
    }
    for name, value in exact.items():
        monkeypatch.setattr(f"pacbound.theory.gibbs.{name}", value)
    assert gibbs_bound(0.5, kl=4, train_size=1, total_size=2, delta=0.5).vacuous


def test_beyond_the_size_limit_theta_stands_in():
    train, total = 1_000, EXACT_NORMALISER_SIZE + 1
    theta = 3 * mpmath.log(train) * mpmath.sqrt(train * (1 - train / total))
    assert 0.9e-9 < normaliser(train, total) / theta - 1 < 1.1e-9
    with pytest.raises(InputError, match=naming(19, 19_999_982)):
        normaliser(19, total)


def test_the_transform_has_a_length_that_suits_real_numbers(monkeypatch):
    """The allowance for rounding was measured at such lengths."""
    lengths, transform = set(), fft.rfft
    monkeypatch.setattr(fft, "rfft", lambda values, n: lengths.add(n) or transform(values, n))
    normaliser(333, 1_000)
    assert lengths == {1_024}


def test_a_broken_transform_raises(monkeypatch):
    monkeypatch.setattr("scipy.fft.irfft", lambda values, length: np.full(length, np.nan))
    with pytest.raises(ArithmeticError):
        normaliser(17, 43)


def test_a_huge_kl_gives_the_trivial_bound_and_no_unseen_triple_is_refused():
    trivial = gibbs_bound(0.1, 1e300, 100, 200)
    assert trivial.vacuous and trivial.unseen_limit == 1
    assert gibbs_bound(1, 0, 100, 200).full_limit == 1
    with pytest.raises(InputError, match="under total_size"):
        gibbs_bound(0.1, 1, 100, 100)
    with pytest.raises(InputError, match="under total_size"):
        gibbs_bound(0.1, 1, 101, 100)
