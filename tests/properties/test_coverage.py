"""Over thousands of splits of a known pool, each certificate fails no more often than δ."""

import functools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

import pacbound
from pacbound.claims.subsets import break_down
from pacbound.core.splits import Split
from pacbound.learn.carry_over import carried_on
from pacbound.learn.learner import Choice, Learner, Trained
from pacbound.learn.pac_bayes import best_posterior
from pacbound.readers.generated import generated_graph
from pacbound.stats.holdout import most_unseen_errors
from pacbound.stats.rounds import price_of
from pacbound.training.certifying import judge
from tests.habits import answering, largest_subset, log_with

POOL, CHECKED, SPLITS, DELTA = 600, 200, 3_000, 0.05


def orders(count=SPLITS):
    """Each triple's place in a uniform draw."""
    rng = np.random.default_rng(0)
    return (rng.permutation(POOL) for _ in range(count))


def covers(failures, delta=DELTA):
    """Return whether the failures are as rare as δ allows, as they are 999 times in 1,000.

    With few plays nearly any method would pass, so a pass needs enough to show a rate of 2.5 δ.
    """
    failures = list(failures)
    allowed = binom.ppf(0.999, len(failures), delta)
    if sum(failures) > allowed:
        return False
    assert allowed < 2.5 * delta * len(failures), f"{len(failures)} plays are too few to tell"
    return True


def plays_for(delta):
    """Return the number of plays in which δ allows ten failures, which is enough for `covers`."""
    return round(10 / delta)


def test_too_few_plays_show_no_coverage():
    assert covers([False] * 200) and not covers([True] * 5)
    with pytest.raises(AssertionError, match="too few"):
        covers([False] * 20)


def holdout_fails(wrong, checked, delta=DELTA):
    size = int(checked.sum())
    return wrong[~checked].sum() > most_unseen_errors(
        int(wrong[checked].sum()), size, POOL - size, delta
    )


@pytest.mark.parametrize("errors", [5, 60, 300])
def test_holdout(errors):
    wrong = np.arange(POOL) < errors
    failures = [holdout_fails(wrong, place < CHECKED) for place in orders()]
    assert covers(failures)
    assert errors < 60 or np.mean(failures) > DELTA / 3  # and it gives little away


MODELS = np.random.default_rng(1).random((50, POOL)) < 0.2


def best_of_fifty(checked):
    return MODELS[(MODELS @ checked.astype(int)).argmin()]


def test_the_simulation_catches_picking_the_best_of_fifty_models():
    draws = [place < CHECKED for place in orders()]
    assert not covers(holdout_fails(best_of_fifty(x), x) for x in draws)
    assert covers(holdout_fails(best_of_fifty(x), x, DELTA / 50) for x in draws)


def test_pac_bayes_pays_for_the_same_choice_through_the_kl():
    @functools.cache
    def limit(errors):
        return pacbound.gibbs_bound(errors / CHECKED, math.log(50), CHECKED, POOL).unseen_limit

    chosen = ((best_of_fifty(place < CHECKED), place < CHECKED) for place in orders())
    assert covers(wrong[~x].mean() > limit(int(wrong[x].sum())) for wrong, x in chosen)


def test_carry_over_to_a_model_that_memorises_the_checked_labels():
    first, changed = MODELS[0], np.arange(POOL) < 30  # the second model only ever changes to wrong

    def fails(checked, disagreements):
        second = (first | changed) & ~checked
        most = most_unseen_errors(int(first[checked].sum()), CHECKED, POOL - CHECKED, DELTA)
        return second.sum() > most + disagreements * (second != first)[~checked].sum()

    assert covers(fails(place < CHECKED, disagreements=True) for place in orders())
    assert not covers(fails(place < CHECKED, disagreements=False) for place in orders())


def test_unsure_rows_must_count_as_errors():
    wrong = np.arange(POOL) < 90
    unsure, counted, dropped = np.arange(POOL) < 30, [], []  # the hard triples are the unsure ones
    for checked in (place < CHECKED for place in orders()):
        truth, unseen = wrong[~checked].sum(), POOL - CHECKED
        counted.append(
            truth > most_unseen_errors(int((wrong | unsure)[checked].sum()), CHECKED, unseen, DELTA)
        )
        kept = checked & ~unsure
        dropped.append(
            truth > most_unseen_errors(int(wrong[kept].sum()), int(kept.sum()), unseen, DELTA)
        )
    assert covers(counted)
    assert not covers(dropped)


def test_planned_rounds_hold_together_and_unplanned_ones_at_their_lower_confidence():
    wrong = np.arange(POOL) < 150

    def any_look_fails(place, rounds):
        levels = (price_of(DELTA, rounds, [100] * looks).fixed_model for looks in (1, 2, 3, 4))
        return any(
            holdout_fails(wrong, place < 100 * i, level) for i, level in enumerate(levels, 1)
        )

    assert covers(any_look_fails(place, rounds=4) for place in orders())
    unplanned = [any_look_fails(place, rounds=1) for place in orders()]
    assert not covers(unplanned)
    assert covers(unplanned, price_of(DELTA, 1, [100] * 4).delta)


@pytest.mark.slow
def test_a_size_off_the_plan_holds_even_if_chosen_from_the_labels():
    wrong, sizes = np.arange(POOL) < 150, range(105, 400, 10)
    levels = {size: price_of(DELTA, 1, [100, size - 100]).fixed_model for size in sizes}
    assert covers(any(holdout_fails(wrong, x < n, levels[n]) for n in sizes) for x in orders(1_000))
    assert not covers(any(holdout_fails(wrong, x < n) for n in sizes) for x in orders(1_000))


@pytest.mark.slow
def test_the_breakdown_holds_together():
    rng = np.random.default_rng(2)
    margins, groups, wrong = (
        rng.normal(size=POOL),
        rng.integers(4, size=POOL),
        rng.random(POOL) < 0.3,
    )
    subsets = {"wrongly_accepted": margins > 0, "missed": margins < 0} | {
        f"relation:{'abcd'[i]}": groups == i for i in range(4)
    }

    def fails(checked):
        found = break_down(*answering(log_with(checked, wrong, DELTA, groups), margins))
        return any((wrong & subsets[x.name] & ~checked).sum() > x.most for x in found)

    assert covers(fails(place < CHECKED) for place in orders(1_000))


@pytest.mark.slow
def test_the_search_for_a_confident_subset_is_paid_for():
    confidence, wrong, outcomes = np.arange(POOL, dtype=float), np.arange(POOL) % 3 == 0, []
    for checked in (place < CHECKED for place in orders(1_000)):
        # Every subset's error is a third, so to certify 32% is nearly always a failure.
        found = largest_subset(log_with(checked, wrong, DELTA), confidence, 0.32)
        outcomes.append(
            found is not None
            and wrong[~checked & (confidence >= found.details["cutoff"])].mean() > 0.32
        )
    assert covers(outcomes)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["pac-bayes", "carry-over"])
def test_the_real_methods_on_fresh_splits(method):
    """The support and its model stay; checked and unseen are drawn anew, and learnt from anew."""
    spec, options = (
        pacbound.ModelSpec(width=8),
        pacbound.CertifyOptions(epochs=9, learning_rate=0.1),
    )
    first = pacbound.certify(generated_graph(40, 3, 350, kinds=4), spec, options, support_share=0.4)
    log, rng, failures = first._log, np.random.default_rng(0), []
    for _ in range(200):
        rows = rng.permutation(log.covered)
        fresh = replace(log, split=Split(log.split.support, rows[:200], rows[200:]))
        if method == "pac-bayes":
            predictor = best_posterior(first.predictor, fresh)
        else:
            trained = Trained(first.predictor, Choice(), 0)
            predictor = carried_on(trained, fresh, Learner(log.pool, spec, options)).predictor
        _, finding = judge(fresh, predictor, pacbound.CertifyOptions(method=method))
        assert not finding.error.vacuous
        failures.append(finding.observed.unseen_error > finding.error.high)
    assert covers(failures)
