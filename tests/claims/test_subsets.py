import math

import numpy as np
import pytest

from pacbound import holdout_bound
from pacbound.claims.classifier import Predictions
from pacbound.claims.subsets import break_down
from tests.habits import answering, largest_subset, log_with

SIZE = 2_000
RNG = np.random.default_rng(0)
CONFIDENCE = RNG.permutation(SIZE).astype(float)
CHECKED = RNG.random(SIZE) < 0.3
WRONG = RNG.random(SIZE) < np.where(CONFIDENCE < 900, 0.3, 0.01)
LOG = log_with(CHECKED, WRONG, 0.06)
ALL_ACCEPTED = Predictions(np.ones(SIZE), None, accepts_all=True)
SHARES = (1, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05)


def by_hand(name, inside, level, checked=CHECKED):
    errors, seen, unseen = (int((inside & x).sum()) for x in (checked & WRONG, checked, ~checked))
    bound = holdout_bound(errors, seen, unseen, level)
    return name, seen, errors, unseen, bound.unseen_errors, bound.unseen_limit


def counts(claim):
    errors = claim.details["checked_errors"]
    return claim.name, claim.checked, errors, claim.unseen, claim.most, claim.high


@pytest.mark.parametrize("has_margins", [False, True])
def test_the_breakdown_shares_delta_among_sides_and_relations(has_margins):
    # Of five relations one is not in the pool, and one has no unseen triple. Some margins tie.
    groups = np.where(CHECKED & (CONFIDENCE < 20), 4, np.digitize(CONFIDENCE, [700, 1_500]))
    margins = np.where(WRONG | ~CHECKED, np.arange(SIZE) % 5 - 2, np.arange(SIZE) % 2 * 2 - 1) / 4
    log = log_with(CHECKED, WRONG, 0.06, groups)
    found = break_down(*(answering(log, margins) if has_margins else (log, ALL_ACCEPTED)))
    level = (0.02 if has_margins else 0.06) / 4
    by_answer = [
        by_hand("wrongly_accepted", margins >= 0.25, 0.02),
        by_hand("missed", margins <= -0.25, 0.02),
    ]
    by_relation = [by_hand(f"relation:{'abc'[i]}", groups == i, level) for i in range(3)]
    assert [*map(counts, found)] == by_answer * has_margins + by_relation


def test_a_relation_with_as_many_checked_as_unseen_triples_gets_its_share():
    checked, groups = np.arange(SIZE) % 2 == 0, np.arange(SIZE) // 1_000
    found = break_down(log_with(checked, WRONG, 0.06, groups), ALL_ACCEPTED)
    assert set(map(counts, found)) == {
        by_hand(f"relation:{'ab'[i]}", groups == i, 0.03, checked) for i in (0, 1)
    }


def test_a_lone_relation_gets_all_of_delta():
    found = break_down(LOG, ALL_ACCEPTED)
    assert [*map(counts, found)] == [by_hand("relation:a", CONFIDENCE >= 0, 0.06)]


@pytest.mark.parametrize("max_error", [0.04, 0.08, 0.11, 0.14, 0.17, 0.3])
def test_the_largest_subset_that_is_certified_is_chosen(max_error):
    cutoffs = [SIZE - math.ceil(share * SIZE) for share in SHARES]
    parts = {x: by_hand("confident", x <= CONFIDENCE, 0.06 / 12) for x in cutoffs}
    cutoff = min(x for x, part in parts.items() if part[-1] <= max_error)
    found = largest_subset(LOG, CONFIDENCE, max_error)
    assert (found.details["cutoff"], counts(found)) == (cutoff, parts[cutoff])


@pytest.mark.parametrize("share", SHARES)
def test_each_share_of_the_pool_can_be_kept(share):
    kept = SIZE - math.ceil(share * SIZE) <= CONFIDENCE
    checked = CONFIDENCE % 5 > 0
    limit = holdout_bound(0, int((kept & checked).sum()), int((kept & ~checked).sum()), 0.005)
    found = largest_subset(
        log_with(checked, ~kept, 0.06), CONFIDENCE, limit.unseen_errors / limit.unseen
    )
    assert found.details["cutoff"] == CONFIDENCE[kept].min()


def test_equal_cutoffs_count_once_and_missing_scores_are_never_kept():
    confidence = np.where(CONFIDENCE < 500, np.nan, np.where(CONFIDENCE < 1_000, -np.inf, np.inf))
    found = largest_subset(LOG, confidence, 0.04)
    assert (found.details["cutoff"], counts(found)) == (
        -1e308,
        by_hand("confident", confidence > 0, 0.03),
    )
    assert largest_subset(LOG, np.full(SIZE, np.nan), 0.5) is None
