"""The one `Result` that every command returns, new and loaded."""

import pickle

import numpy as np
import pytest

import pacbound
from tests.test_stored_formats import FIXTURES

POOL = [(f"e{i}", "treats", "flu") for i in range(1_000)]
LABELS = [True] * 190 + [False] * 10 + [None] * 800
RANKS = {"head": range(60), "relation": ["r"] * 60, "tail": ["x"] * 60}
WORD = {"assume_uniform": True}
MAKERS = {
    "audit": lambda: pacbound.audit(POOL, labels=LABELS, all_accepted=True, **WORD),
    "certify": lambda: pacbound.certify("generated", {"width": 4}, epochs=1),
    "train": lambda: pacbound.train("generated", {"width": 4}, epochs=1),
    "rank": lambda: pacbound.rank(ranks={**RANKS, "tail_rank": np.arange(60) % 5 + 1}, **WORD),
    "compare": lambda: pacbound.compare(
        {**RANKS, "tail_rank": [1] * 60}, {**RANKS, "tail_rank": [4] * 60}, ranks=True, **WORD
    ),
}


def numbers(claim):
    return claim.name, claim.low, claim.high, claim.most, claim.delta, claim.proven


@pytest.mark.parametrize("kind", MAKERS)
def test_a_loaded_result_has_the_claims_that_were_saved(kind, here):
    result = MAKERS[kind]()
    result.save("saved")
    loaded = pacbound.load("saved")
    assert isinstance(result, pacbound.Result) and type(loaded) is pacbound.Result
    assert result.certificate is result.claims[result.certificate.name]
    assert [*map(numbers, loaded.claims.values())] == [*map(numbers, result.claims.values())]
    assert numbers(loaded.certificate) == numbers(result.certificate)
    assert loaded.certificate.assumptions == result.certificate.assumptions
    assert {x: y.gap for x, y in loaded.bounds.items()} == {
        x: y.gap for x, y in result.bounds.items()
    }
    assert loaded.statement == result.statement and len(repr(result)) < 1_000
    with pytest.raises(pacbound.InputError, match="verify"):
        loaded.meets(0.5)
    # A run's main claim is on its gap, and must never pass for a limit on its error.
    assert hasattr(result.certificate, "unseen_limit") == (kind in ("audit", "certify"))


def test_a_summary_repeats_its_claim_and_cannot_be_changed():
    result = pickle.loads(pickle.dumps(MAKERS["audit"]()))
    assert result.estimate.low == result.estimate["low"] == result.claims["accuracy"].low
    assert dir(result.estimate) == ["accuracy", "high", "low"] and "estimate" in dir(result)
    with pytest.raises(AttributeError):
        result.estimate.low = 0


def test_a_loaded_claim_never_shows_the_assumptions_of_another():
    claims = pacbound.load(FIXTURES / "releases" / "0.3.0" / "rescored").claims
    assert claims["carried_over"].proven and not claims["error"].proven
    assert set(claims["carried_over"].assumptions).isdisjoint(claims["error"].assumptions)


def test_a_result_that_stored_no_claims_still_has_its_certificate():
    assert pacbound.load(FIXTURES / "version1" / "audited").certificate.unseen_errors == 19
