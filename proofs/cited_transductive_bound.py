"""Bégin, Germain, Laviolette and Roy (2014): the D* bound, and T ≤ 3 ln(m) √(m (1 − β))."""

import pytest
from scipy.stats import hypergeom

import pacbound
from pacbound._certificates.normaliser import normaliser


@pytest.mark.parametrize("total", [40, 41, 60, 100, 500, 5_000, 50_000])
def test_corollary_7_theta_dominates_the_normaliser(total):
    for train in {20, total - 20, *(min(total - 20, max(20, total * i // 10)) for i in range(10))}:
        theta = pacbound.margin_bound(0, train, total, form="explicit").terms["theta"]
        assert normaliser(train, total) <= theta


@pytest.mark.parametrize("delta", [0.05, 0.5])
def test_theorem_6_for_one_classifier_by_enumeration(delta):
    train, total = 30, 70
    limits = [
        pacbound.gibbs_bound(k / train, 0, train, total, delta).full_limit for k in range(train + 1)
    ]
    for wrong in range(total + 1):
        failing = [k for k, limit in enumerate(limits) if wrong / total > limit]
        assert hypergeom.pmf(failing, total, wrong, train).sum() <= delta
