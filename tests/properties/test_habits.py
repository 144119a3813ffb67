"""Played through the public commands, no habit makes a proven limit fail more often than δ.

Each habit returns whether its last result was proven, whether its limit was false, and its δ.
`pytest -s -n0 -m slow tests/properties/test_habits.py` prints the counts.
"""

import contextlib
import functools
import warnings
from dataclasses import replace

import numpy as np
import pytest

from pacbound import InputError, audit, certify, compare, rank, sample
from pacbound.core.graph import subset, with_source
from pacbound.core.numbers import floor_text
from tests.habits import World, rescored, rows_of
from tests.properties.test_coverage import covers, plays_for
from tests.wording import numbers_in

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
    second = draw(corrected, SIZE, "second.csv", threshold=0, **seed)
    WORLD.fill(second)
    return verdict(audit(corrected, draw=second.record, threshold=0))


def the_same_with_a_favourite_seed(rng):
    return correct_the_model_and_sample_again(rng, seed=int(rng.integers(10**6)))


def the_same_after_labelling_a_copy(rng):
    seed = int(rng.integers(10**6))
    rows = WORLD.fill(replace(draw(POOL, SIZE, seed=seed), sheet="copy.csv"))
    corrected = rescored(POOL, WORLD.memorised(rows))
    second = draw(corrected, SIZE, seed=seed, threshold=0, overwrite=True)
    WORLD.fill(second)
    return verdict(audit(corrected, draw=second.record, threshold=0))


def turn_a_third_of_the_noes_into_yeses(rng):
    drawn = draw(POOL, SIZE, all_accepted=True)
    WORLD.fill(drawn)
    audit(POOL, draw=drawn.record)
    replace(WORLD, truth=WORLD.truth | (rng.random(len(POOL)) < 1 / 3)).fill(drawn)
    return verdict(audit(POOL, draw=drawn.record))


FEW_ACCEPTED = World.with_few_accepted(4_000)
MOSTLY_REJECTED = FEW_ACCEPTED.pool()


def add_the_accepted_facts(rng, **wish):
    drawn = draw(MOSTLY_REJECTED, 1_000, threshold=0)
    FEW_ACCEPTED.fill(drawn)
    result = audit(MOSTLY_REJECTED, draw=drawn.record, **wish)
    false, stated = (
        ~FEW_ACCEPTED.truth[rows_of(result.accepted().names())],
        result.claims["accepted"],
    )
    is_false = false.sum() > stated.most or false.mean() > wish.get("max_error", 1)
    return stated.proven, is_false, DELTA


def add_the_facts_that_are_certified_at_two_percent(rng):
    return add_the_accepted_facts(rng, max_error=0.02)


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


def audit_a_raw_top_list(rng, pool=RAW_LIST, training=None):
    """The limit is taken as one on the new facts, which is what its user wants."""
    drawn = draw(pool, SIZE, all_accepted=True, training=training)
    WORLD.fill(drawn)
    result = audit(pool, draw=drawn.record)
    unseen = rows_of(result.part("unseen").names())
    error = np.mean(~WORLD.truth[unseen[~IS_KNOWN[unseen]]])
    return result.certificate.proven, error > result.certificate.unseen_limit, DELTA


def the_same_with_training_triples_in_capitals(rng):
    training = [tuple(map(str.upper, triple)) for triple in WORLD.triples(IS_KNOWN)]
    return audit_a_raw_top_list(rng, POOL, training)


def best_of(results):
    return verdict(min(results, key=lambda result: result.certificate.unseen_limit))


def pick_the_best_of_eleven_thresholds(rng, tries=11):
    drawn = draw(POOL, SIZE)
    WORLD.fill(drawn)
    return best_of(
        audit(POOL, draw=drawn.record, threshold=x, tries=tries) for x in np.linspace(-0.8, 0.2, 11)
    )


def the_same_without_owning_up_to_the_tries(rng):
    return pick_the_best_of_eleven_thresholds(rng, tries=1)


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


WORD = {"assume_uniform": True, "delta": DELTA}
RANKS = np.random.default_rng(0).zipf(1.6, (3, 4_000))  # heads and tails, and a rival's tails


def ranks_of(rows, **columns):
    facts = {"head": rows, "relation": ["r"] * len(rows), "tail": ["t"] * len(rows)}
    return {**facts, **{name: x[rows] for name, x in columns.items()}}


def metrics_of(ranks):
    hits = {f"hits_at_{k}": np.mean(ranks <= k) for k in (1, 3, 10)}
    return {"mrr": np.mean(1 / ranks), **hits}


def rely_on_all_twelve_limits_of_a_ranking(rng, facts=4_000):
    rows, ranks = rng.permutation(facts)[:400], RANKS[:2, :facts]
    found = rank(ranks=ranks_of(rows, head_rank=ranks[0], tail_rank=ranks[1]), **WORD)
    limits = found.limits, found.sides.head.limits, found.sides.tail.limits
    is_false = any(
        getattr(own, name) > truth
        for own, part in zip(limits, (ranks, *ranks), strict=True)
        for name, truth in metrics_of(part).items()
    )
    assert found.certificate.triples in found.statement and "checked" in found.certificate.triples
    return found.certificate.proven, is_false, DELTA


def the_same_with_nearly_every_fact_checked(rng):
    return rely_on_all_twelve_limits_of_a_ranking(rng, facts=410)


def rank_a_table_that_has_training_rows(rng):
    rows, is_trained = rng.permutation(4_000)[:400], np.arange(4_000) % 2 == 0
    columns = {
        "tail_rank": np.where(is_trained, 1, RANKS[0]),
        "split": np.where(is_trained, "train", "test"),
    }
    found = rank(ranks=ranks_of(rows, **columns), **WORD)
    return found.certificate.proven, found.limits.mrr > np.mean(1 / RANKS[0]), DELTA


def rank_facts_whose_mirrors_were_learnt(rng):
    """The model looks the mirror up. Without one, all 20 entities tie."""
    pairs = [(f"e{i}", f"e{j}") for i in range(10) for j in range(10, 20)]
    facts = [fact for a, b in pairs for fact in ((a, f"{b} parent", b), (b, f"{a} child", a))]
    order = rng.permutation(len(facts))
    checked, training = [facts[i] for i in order[:60]], [facts[i] for i in order[60:]]
    mirrored = {
        (tail, f"{head} {kind}", head) for head, _, tail in training for kind in ("parent", "child")
    }

    def model(head, relation, tails):
        return [(head, relation, tail) in mirrored for tail in tails]

    found = rank(checked, model, training=training, **WORD)
    on_others = found.claims["unlinked"].low
    assert floor_text(on_others) in numbers_in(found.statement)
    return found.certificate.proven, on_others > 1 / 20, DELTA


def rank_our_own_split_of_the_easier_facts(rng):
    found = rank(BACKGROUND, {"encoder": "none", "decoder": "distmult", "width": 2}, epochs=1)
    return found.certificate.proven, True, DELTA


def rely_on_all_four_differences_of_ranks(rng):
    rows = rng.permutation(4_000)[:400]
    tables = (ranks_of(rows, tail_rank=ranks) for ranks in RANKS[1:])
    found = compare(*tables, ranks=True, assume_fixed_filter=True, **WORD)
    first, second = map(metrics_of, RANKS[1:])
    is_false = any(
        not x.low <= first[name] - second[name] <= x.high for name, x in found.metrics.items()
    )
    return found.proven, is_false, DELTA


def compare_one_model_with_itself_under_other_training_facts(rng):
    checked = [(f"q{i}", "r", "answer") for i in rng.permutation(100)[:50]]
    rivals = [(head, "r", "rival") for head, _, _ in checked]

    def model(head, relation, tails):
        return [2 * (tail == "rival") + (tail == "answer") for tail in tails]

    found = compare(*(rank(checked, model, training=x, **WORD) for x in (rivals, rivals[:1])))
    return found.proven, found.better is not None, DELTA


LISTS = WORLD.triples(slice(1_000)), WORLD.triples(slice(500, 1_500))
ONLY_FIRST = np.arange(len(POOL)) < 500
MORE_ERRORS = 2 * (WORLD.truth[1_000:].sum() - WORLD.truth[:500].sum()) / len(POOL)


def compare_again_after_mending_the_favourites_labels(rng):
    drawn = draw(LISTS[0], SIZE, against=LISTS[1], all_accepted=True)
    WORLD.fill(drawn)
    compare(*LISTS, draw=drawn.record)
    replace(WORLD, truth=WORLD.truth | ONLY_FIRST).fill(drawn)
    found = compare(*LISTS, draw=drawn.record)
    return found.proven, not found.difference.low <= MORE_ERRORS <= found.difference.high, DELTA


def compare_on_new_draws_until_one_model_wins(rng):
    for number in range(5):
        drawn = draw(LISTS[0], SIZE, f"{number}.csv", against=LISTS[1], all_accepted=True)
        WORLD.fill(drawn)
        if (found := compare(*LISTS, draw=drawn.record)).better:
            break
    is_false = not found.difference.low <= MORE_ERRORS <= found.difference.high
    return found.proven, is_false, 2 * DELTA


# With whether the habit keeps its guarantee. A tool that withheld everything would fail here.
HABITS = {
    honest: True,
    correct_the_model_and_sample_again: True,
    the_same_with_a_favourite_seed: True,
    the_same_after_labelling_a_copy: True,
    turn_a_third_of_the_noes_into_yeses: True,
    add_the_accepted_facts: True,
    add_the_facts_that_are_certified_at_two_percent: True,
    keep_the_better_of_a_small_and_a_larger_draw: True,
    a_judges_column_and_a_blank_sheet: False,
    a_judges_column_added_after_the_draw: True,
    retrain_on_the_drawn_labels: False,
    score_only_after_training_on_the_drawn_labels: False,
    merge_the_sample_backwards_into_the_training_graph: False,
    audit_a_raw_top_list: True,
    the_same_with_training_triples_in_capitals: True,
    pick_the_best_of_eleven_thresholds: True,
    the_same_without_owning_up_to_the_tries: True,
    pick_the_best_of_five_audit_seeds: False,
    extend_by_any_size_and_refit_the_threshold: True,
    use_the_printed_cutoff: True,
    certify_on_a_graph: True,
    certify_on_a_graph_with_the_sample_merged_backwards: False,
    keep_a_split_of_true_triples_alone: False,
    rely_on_all_twelve_limits_of_a_ranking: True,
    the_same_with_nearly_every_fact_checked: True,
    rank_a_table_that_has_training_rows: False,
    rank_facts_whose_mirrors_were_learnt: True,
    rank_our_own_split_of_the_easier_facts: False,
    rely_on_all_four_differences_of_ranks: True,
    compare_one_model_with_itself_under_other_training_facts: False,
    compare_again_after_mending_the_favourites_labels: True,
    compare_on_new_draws_until_one_model_wins: True,
}


# Of those that lose it, these are refused outright. For any other, a refusal fails the test.
REFUSED = (
    a_judges_column_and_a_blank_sheet,
    pick_the_best_of_five_audit_seeds,
    rank_a_table_that_has_training_rows,
)
# A series of retries is allowed 2δ.
PLAYS = dict.fromkeys(HABITS, plays_for(DELTA)) | {
    compare_on_new_draws_until_one_model_wins: plays_for(2 * DELTA),
    certify_on_a_graph_with_the_sample_merged_backwards: 20,  # each play shows the same leak
}


@pytest.fixture
def play(here, monkeypatch):
    """Return a function that plays a habit in new folders, and gives an array for each outcome."""
    monkeypatch.setattr("pacbound.training.certifying._theorems", lambda *_: {})  # for speed
    monkeypatch.setattr("pacbound.learn.learner.SEARCHED_SIZES", ())
    warnings.filterwarnings("ignore", ".*confidence")

    def play(habit, plays):
        rng, outcomes = np.random.default_rng(0), []
        for number in range(plays):
            (here / str(number)).mkdir()
            with contextlib.chdir(here / str(number)):
                outcomes.append(habit(rng))
        proven, false, deltas = np.array(outcomes, float).T
        print(
            f"\n{habit.__name__}: of {plays} limits, {proven.sum():g} proven and "
            f"{false.sum():g} false, at δ = {deltas.mean():.3g}"
        )
        return proven, false, deltas.mean()

    return play


def each_of(habits):
    return pytest.mark.parametrize("habit", list(habits), ids=lambda habit: habit.__name__)


@each_of(HABITS)
def test_a_habit_keeps_or_loses_its_guarantee(habit, play):
    with pytest.raises(InputError) if habit in REFUSED else contextlib.nullcontext():
        proven, _, _ = play(habit, 1)
        assert proven[0] == HABITS[habit]


@pytest.mark.slow
@each_of(habit for habit in HABITS if HABITS[habit])
def test_a_proven_limit_fails_no_more_often_than_delta(habit, play):
    """A false limit counts even if it is not proven, which may only mean that it was found out."""
    proven, false, delta = play(habit, PLAYS[habit])
    assert covers(false, delta) and np.maximum(proven, false).mean() >= 0.98


@pytest.mark.slow
@each_of(habit for habit in HABITS if not HABITS[habit] and habit not in REFUSED)
def test_a_habit_that_breaks_an_assumption_is_never_proven(habit, play):
    proven, _, _ = play(habit, PLAYS[habit])
    assert not proven.any()
