"""Bégin, Germain, Laviolette and Roy (2014): the D* bound for posteriors over any class."""

import pytest
from scipy.stats import hypergeom

import pacbound

pytestmark = pytest.mark.cites


def test_the_corollarys_conditions_on_the_sizes_are_enforced():
    assert pacbound.margin_bound(0, 20, 40, form="explicit").proven
    for train, total in ((19, 100), (81, 100), (20, 39)):
        with pytest.raises(pacbound.InputError, match="total_size"):
            pacbound.margin_bound(0, train, total, form="explicit")


@pytest.mark.parametrize("delta", [0.05, 0.5])
def test_theorem_6_for_one_classifier_by_enumeration(delta):
    train, total = 30, 70
    limits = [
        pacbound.gibbs_bound(k / train, 0, train, total, delta).full_limit for k in range(train + 1)
    ]
    for wrong in range(total + 1):
        failing = [k for k, limit in enumerate(limits) if wrong / total > limit]
        assert hypergeom.pmf(failing, total, wrong, train).sum() <= delta
