"""The walk's limit and list, against a plain loop and against its exact chance of failing."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacbound.stats.walk import Walk
from pacbound.stats.walk_planning import by_relation, pilot_places

STEP = st.tuples(
    st.sampled_from([0.1, 0.35, 0.6, 1.0]), st.booleans(), st.sampled_from([1, 1, 1, 0, -2])
)


def walk_of(rates, is_chosen, labels, bet):
    rows = np.arange(len(labels))
    own = np.array(rates), np.array(is_chosen, bool), bet
    return Walk(rows[: len(rates)], *own, rows, np.array(labels, np.int8), rows >= 0)


@given(st.lists(STEP, max_size=40), st.sampled_from([0.05, 0.3]), st.sampled_from([0.5, 0.75]))
def test_the_list_against_a_plain_loop(steps, bet, precision):
    labels = [label if is_chosen else -1 for _, is_chosen, label in steps] + [-1] * 5 + [1] * 3
    true, best = labels.count(1), 0
    limit, passed = math.log(1 / 0.5) / bet, 0
    for rate, is_chosen, label in [(1, True, 1), *steps]:
        if (1 - rate) * math.exp(bet) >= 1:
            limit = math.inf
        elif is_chosen and label != 1:
            limit += math.log(rate / (1 - (1 - rate) * math.exp(bet))) / bet
        passed += not is_chosen
        for more in range(labels.count(-1) - passed + 1):
            if math.floor(min(limit, passed)) + more <= (1 - precision) * (passed + true + more):
                best = max(best, passed + true + more)
    walk = walk_of([x[0] for x in steps], [x[1] for x in steps], labels, bet)
    found = walk.longest_list(precision, 0.5)
    assert len(found.rows) == best and found.most <= (1 - precision) * best
    assert set(np.take(labels, found.rows)) <= {1, -1}


@pytest.mark.parametrize("level", [0.1, 0.4])
def test_over_all_tosses_of_the_coins_the_limit_fails_at_most_delta(level):
    """All ten triples are false, and the rate drops after each one that is found."""
    chance_of_failing = 0
    for tosses in itertools.product([False, True], repeat=10):
        rates = np.array([0.6, *(0.45 if chosen else 0.6 for chosen in tosses[:-1])])
        walk = walk_of(rates, tosses, np.where(tosses, 0, -1), 0.55)
        if (np.cumsum(np.append(0, ~walk.is_chosen)) > walk.missed(level)).any():
            chance_of_failing += np.where(tosses, rates, 1 - rates).prod()
    assert level / 8 < chance_of_failing <= level


@given(st.integers(1, 10**6), st.integers(0, 50), st.floats(0, 1))
def test_a_pilot_has_distinct_places_within_the_list(size, labels, shift):
    places = pilot_places(size, min(labels, size), shift)
    assert len(set(places.tolist()) & set(range(min(size, 10**6)))) == min(labels, size)


def test_the_order_changes_only_for_relations_that_clearly_differ():
    rng, rows = np.random.default_rng(0), np.arange(2_000)
    relations, is_labelled = rows % 4, rng.random(2_000) < 0.1

    def reordered(errors):
        labels = np.where(is_labelled, rng.random(2_000) > errors, -1)
        return by_relation(replace(walk_of([], [], labels, 1), rows=rows[:0]), relations).ranked

    assert (reordered(rows / 5_000) == rows).all()
    assert (relations[reordered(np.where(relations, 0.03, 0.6))[:500]] == 0).mean() < 0.05
