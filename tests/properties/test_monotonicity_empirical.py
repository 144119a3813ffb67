"""The worst-case gap rises with the layers, the norm, k_r and the dimension."""

import pytest

from tests.worst_cases import (
    CLAIMS,
    EXCEPTIONS_ALLOWED,
    PAIRS,
    rises_of,
)


@pytest.mark.parametrize("factor", CLAIMS)
def test_the_worst_case_gap_rises_with(factor, record_property):
    rises = rises_of(factor)
    assert sum(rises) >= PAIRS - EXCEPTIONS_ALLOWED, rises
    record_property("claim", f"It rose with {factor} in {sum(rises)} of {len(rises)} pairs.")
