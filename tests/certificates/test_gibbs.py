import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacbound import InputError, gibbs_bound
from pacbound._base.limits import EXACT_NORMALISER_SIZE
from pacbound._certificates.normaliser import normaliser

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
    assert exact < normaliser(train, total) < exact * (1 + 1e-8)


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


def test_a_huge_kl_gives_the_trivial_bound_and_no_unseen_triple_is_refused():
    assert gibbs_bound(0.1, 1e300, 100, 200).vacuous
    with pytest.raises(InputError, match="under total_size"):
        gibbs_bound(0.1, 1, 100, 100)
