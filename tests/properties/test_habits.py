"""Played through sample and audit or certify, no habit makes a proven limit fail more often than δ.

Each habit returns whether its last result was proven, and whether its limit was false.
`pytest -s -m slow tests/properties/test_habits.py` prints the counts.
"""

import contextlib
import functools
import warnings

import numpy as np
import pytest
from scipy.stats import binom

from pacbound import InputError, audit, certify, sample
from pacbound._graphs.graph import subset, with_source
from tests.habits import World, rescored, rows_of

DELTA, SIZE = 0.1, 150
WORLD = World.of()
POOL, BARE = WORLD.pool(), WORLD.pool(score=None)
draw = functools.partial(sample, delta=DELTA)


def verdict(result, world=WORLD):
    """A result that admits a larger δ is judged at that."""
    certificate = result.certificate
    is_false = world.unseen_errors(result) > certificate.unseen_errors
    return certificate.proven, is_false, certificate.delta


def honest(rng):
    drawn = draw(POOL, SIZE, threshold=0)
    WORLD.fill(drawn)
    return verdict(audit(POOL, draw=drawn.record))


def correct_the_model_and_sample_again(rng, **seed):
    corrected = rescored(POOL, WORLD.memorised(WORLD.fill(draw(POOL, SIZE, **seed))))
    second = draw(corrected, SIZE, "second.csv", **seed)
    WORLD.fill(second)
    return verdict(audit(corrected, draw=second.record, threshold=0))


def the_same_with_a_favourite_seed(rng):
    return correct_the_model_and_sample_again(rng, seed=int(rng.integers(10**6)))


def keep_the_better_of_a_small_and_a_larger_draw(rng):
    results = []
    for size in (SIZE, 2 * SIZE):
        drawn = draw(POOL, size, f"{size}.csv", threshold=0)
        WORLD.fill(drawn)
        results.append(audit(POOL, draw=drawn.record, tries=2))
    return verdict(min(results, key=lambda result: result.certificate.unseen_limit))


JUDGED = WORLD.pool(label=WORLD.scores > 0)  # a judge that always agrees with the model


def a_judges_column_and_a_blank_sheet(rng):
    return verdict(audit(JUDGED, draw=draw(JUDGED, SIZE).record, threshold=0))


def a_judges_column_added_after_the_draw(rng):
    drawn = draw(POOL, SIZE)
    WORLD.fill(drawn)
    return verdict(audit(JUDGED, draw=drawn.record, threshold=0))


def retrain_on_the_drawn_labels(rng):
    drawn = draw(POOL, SIZE)
    retrained = rescored(POOL, WORLD.memorised(WORLD.fill(drawn)))
    return verdict(audit(retrained, draw=drawn.record, threshold=0))


def score_only_after_training_on_the_drawn_labels(rng):
    drawn = draw(BARE, SIZE)
    rows, scores = WORLD.fill(drawn), WORLD.scores.copy()
    scores[rows] = np.where(WORLD.truth[rows], 4, -4)
    return verdict(audit(rescored(POOL, scores), draw=drawn.record, threshold=0))


def merge_the_sample_backwards_into_the_training_graph(rng):
    drawn = draw(BARE, SIZE)
    rows = WORLD.fill(drawn)
    training = [(tail, "r", head) for head, _, tail in WORLD.triples(rows[WORLD.truth[rows]])]
    scored = rescored(POOL, WORLD.memorised(rows))
    return verdict(audit(scored, draw=drawn.record, threshold=0, training=training))


IS_KNOWN = WORLD.truth & (np.arange(len(POOL)) % 3 > 0)
RAW_LIST = WORLD.pool(in_training=IS_KNOWN)


def audit_a_raw_top_list(rng):
    """The limit is taken as one on the new facts, which is what its user wants."""
    drawn = draw(RAW_LIST, SIZE, all_accepted=True)
    WORLD.fill(drawn)
    result = audit(RAW_LIST, draw=drawn.record)
    unseen = rows_of(result.part("unseen").names())
    error = np.mean(~WORLD.truth[unseen[~IS_KNOWN[unseen]]])
    return result.certificate.proven, error > result.certificate.unseen_limit, DELTA


def best_of(results):
    return verdict(min(results, key=lambda result: result.certificate.unseen_limit))


def pick_the_best_of_eleven_thresholds(rng, tries=11):
    drawn = draw(POOL, SIZE)
    WORLD.fill(drawn)
    return best_of(
        audit(POOL, draw=drawn.record, threshold=x, tries=tries) for x in np.linspace(-0.8, 0.2, 11)
    )


def pick_the_best_of_five_audit_seeds(rng):
    drawn = draw(POOL, SIZE)
    WORLD.fill(drawn)
    return best_of(audit(POOL, draw=drawn.record, seed=seed) for seed in range(5))


def extend_by_any_size_and_refit_the_threshold(rng):
    drawn, results = draw(POOL, SIZE), []
    WORLD.fill(drawn)
    for number in range(4):
        WORLD.fill(sample(POOL, int(rng.integers(5, 35)), f"{number}.csv", extend=drawn.record))
        results.append(audit(POOL, draw=drawn.record))
    return best_of(results)


def use_the_printed_cutoff(rng):
    """Scores of a saturated sigmoid, which agree in their first eight digits."""
    scores = 1 - 1e-8 * np.exp(-WORLD.scores / 2)
    pool = rescored(POOL, scores)
    drawn = draw(pool, 2 * SIZE, all_accepted=True)
    is_unseen = ~np.isin(np.arange(len(pool)), WORLD.fill(drawn))
    result = audit(pool, draw=drawn.record, max_error=0.1)
    result.report("report.html")
    with open("report.html", encoding="utf-8") as page:
        cutoff = float(page.read().partition("with a score of ")[2].split()[0])
    errors = (is_unseen & (scores >= cutoff) & ~WORLD.truth).sum()
    return result.certificate.proven, errors > result.subset.part.unseen_errors, DELTA


SMALL = World.of(400)
BACKGROUND = [(f"h{i}", "r", f"t{i + 1}") for i in range(60)]
TINY_MODEL = {"spec": {"width": 4}, "epochs": 10, "learning_rate": 0.1, "batch_size": 1_000}


def certified_verdict(result, truth_of):
    unseen = result.part("unseen")
    errors = ((result.score(unseen) > 0) != truth_of(unseen.names())).sum()
    return result.certificate.proven, errors > result.certificate.unseen_errors, DELTA


def certify_on_a_graph(rng, merges=False):
    drawn = draw(SMALL.triples(), 100)
    rows = SMALL.fill(drawn)
    merged = [(t, "r", h) for h, _, t in SMALL.triples(rows[SMALL.truth[rows]])] if merges else []
    result = certify(
        BACKGROUND + merged, unlabelled=SMALL.triples(), draw=drawn.record, **TINY_MODEL
    )
    return certified_verdict(result, lambda triples: SMALL.truth[rows_of(triples)])


def certify_on_a_graph_with_the_sample_merged_backwards(rng):
    return certify_on_a_graph(rng, merges=True)


def keep_a_split_of_true_triples_alone(rng):
    facts = subset(BARE, slice(50))
    kept = with_source(facts, in_train=rng.permutation(50) < 40)
    result = certify(kept, keep_split=True, assume_uniform=True, delta=DELTA, **TINY_MODEL)
    return certified_verdict(result, lambda triples: np.isin(triples, facts.names()).all(axis=1))


# With whether the habit keeps its guarantee. A tool that withheld everything would fail here.
HABITS = {
    honest: True,
    correct_the_model_and_sample_again: True,
    the_same_with_a_favourite_seed: False,
    keep_the_better_of_a_small_and_a_larger_draw: True,
    a_judges_column_and_a_blank_sheet: False,
    a_judges_column_added_after_the_draw: True,
    retrain_on_the_drawn_labels: False,
    score_only_after_training_on_the_drawn_labels: False,
    merge_the_sample_backwards_into_the_training_graph: False,
    audit_a_raw_top_list: True,
    pick_the_best_of_eleven_thresholds: True,
    pick_the_best_of_five_audit_seeds: True,
    extend_by_any_size_and_refit_the_threshold: True,
    use_the_printed_cutoff: True,
    certify_on_a_graph: True,
    certify_on_a_graph_with_the_sample_merged_backwards: False,
    keep_a_split_of_true_triples_alone: False,
}


@pytest.mark.parametrize("habit", HABITS, ids=lambda habit: habit.__name__)
@pytest.mark.parametrize("plays", [3, pytest.param(200, marks=pytest.mark.slow)])
def test_a_proven_limit_fails_no_more_often_than_delta(habit, plays, here, monkeypatch):
    monkeypatch.setattr("pacbound._workflows.certify._ladder", lambda *_: ({}, []))  # for speed
    monkeypatch.setattr("pacbound._learning.learner.SEARCHED_SIZES", ())
    warnings.filterwarnings("ignore", "The draw goes beyond")
    rng, proven, false, delta = np.random.default_rng(0), 0, 0, DELTA
    for play in range(plays):
        (here / str(play)).mkdir()
        with contextlib.chdir(here / str(play)), contextlib.suppress(InputError):
            is_proven, is_false, delta = habit(rng)
            proven, false = proven + is_proven, false + (is_proven and is_false)
    print(
        f"\n{habit.__name__}: {proven} of {plays} proven, {false} of them false, at δ = {delta:g}"
    )
    assert false <= binom.ppf(0.999, plays, delta)
    assert proven >= 0.98 * plays if HABITS[habit] else proven == 0


@pytest.mark.slow
def test_the_simulation_catches_tries_that_are_not_owned_up_to(here):
    """Only the user's word can rule those out, and the result says so."""
    false, plays = 0, 200
    for play in range(plays):
        (here / str(play)).mkdir()
        with contextlib.chdir(here / str(play)):
            false += pick_the_best_of_eleven_thresholds(None, tries=1)[1]
    print(f"\nunpaid tries: {false} of {plays} false, at δ = {DELTA}")
    assert false > DELTA * plays
