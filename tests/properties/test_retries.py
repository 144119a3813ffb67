"""On a pool just on the wrong side of a gate, a series of retries passes at most 2δ of the time.

One statement is false at most δ of the time. `pytest -s -n0 -m slow FILE` prints the counts.
"""

import contextlib
from pathlib import Path

import numpy as np
import pytest

from pacbound import audit, compare, label, sample
from pacbound.claims.draw import Draw
from pacbound.core.graph import subset
from tests.habits import World, rescored, rows_of
from tests.properties.test_coverage import covers, plays_for

pytestmark = pytest.mark.slow
DELTA, TARGET, RETRIES = 0.1, 0.2, 10
ROWS = np.arange(2_000)
WORLD = World(ROWS % 200 >= 41, np.random.default_rng(0).normal(size=len(ROWS)))  # 20.5% false
POOL, BARE = WORLD.pool(), WORLD.pool(score=None)


def is_false(result):
    certificate = result.certificate
    return certificate.proven and WORLD.unseen_errors(result) > certificate.unseen_errors


def drawn_from(pool, name, seed, size=60, **rule):
    drawn = sample(pool, size, f"{name}.csv", delta=DELTA, seed=seed, **rule)
    return drawn, WORLD.fill(drawn)


def delete_the_errors_found_and_draw_again(seed):
    is_kept = ROWS >= 0
    for number in range(RETRIES):
        drawn, rows = drawn_from(pool := subset(BARE, is_kept), number, seed)
        if is_false(audit(pool, draw=drawn.record, all_accepted=True)):
            return True
        is_kept[rows[~WORLD.truth[rows]]] = False
    return False


def call_label_in_a_loop(seed):
    def ask(triples):
        return list(WORLD.truth[rows_of(triples)])

    options = {"require": TARGET, "delta": DELTA, "budget": 20, "seed": seed}
    return any(label(BARE, ask, **options).meets(TARGET) for _ in range(5))


def compare_at_one_threshold_after_another(seed):
    rival = rescored(POOL, np.roll(WORLD.scores, 1))
    for number, threshold in enumerate(np.linspace(-1, 1, RETRIES)):
        drawn, _ = drawn_from(POOL, number, seed, against=rival, threshold=threshold)
        found = compare(POOL, rival, draw=drawn.record).difference
        first, second = (np.mean((x.scores > threshold) != WORLD.truth) for x in (POOL, rival))
        if not found.low - 1e-12 <= first - second <= found.high + 1e-12:
            return True
    return False


def audit_add_triples_and_audit_again(seed):
    old = subset(BARE, slice(1_800))
    drawn, _ = drawn_from(old, "old", seed, all_accepted=True)
    before = audit(old, draw=drawn.record)
    WORLD.fill(sample(BARE, out="new.csv", extend=drawn.record))
    return is_false(before) or is_false(audit(BARE, draw=drawn.record))


EVEN = World(np.random.default_rng(1).random(len(ROWS)) < 0.5, WORLD.scores)


def tune_the_first_threshold_on_the_labels(seed):
    drawn = sample(POOL, 60, delta=DELTA, seed=seed)
    rows = EVEN.fill(drawn)
    scores, truth = EVEN.scores[rows], EVEN.truth[rows]
    best = min(scores + 1e-9, key=lambda threshold: ((scores > threshold) != truth).sum())
    result = audit(POOL, draw=drawn.record, threshold=best)
    assert result.certificate.proven
    return EVEN.unseen_errors(result) > result.certificate.unseen_errors


def score_after_the_draw_or_a_checkout_having_learnt_a_little(seed):
    drawn, rows = drawn_from(BARE, "bare", seed)
    kept = drawn.record.read_bytes()
    audit(POOL, draw=drawn.record, threshold=0)
    drawn.record.write_bytes(kept)
    patched = rescored(POOL, WORLD.memorised(rows[:30]))
    return is_false(audit(patched, draw=drawn.record, threshold=0))


SOURCES = np.array(["a", "b", "c"])[ROWS % 3]


def rely_on_every_groups_interval_after_a_change(seed):
    def table(is_kept):
        rows = np.append(ROWS[is_kept], ROWS[is_kept & (ROWS % 7 == 0)])  # a seventh is also in d
        sources = [*SOURCES[is_kept], *["d"] * (len(rows) - is_kept.sum())]
        names = dict(
            zip(("head", "relation", "tail"), np.array(WORLD.triples(rows)).T, strict=True)
        )
        return {**names, "source": sources}

    drawn, rows = drawn_from(table(ROWS < 1_500), "first", seed, 240, by="source")
    is_kept = ~np.isin(ROWS, rows[~WORLD.truth[rows]]) & (ROWS % 50 != 3)
    WORLD.fill(sample(table(is_kept), out="more.csv", extend=drawn.record))
    members = {**{x: x == SOURCES for x in "abc"}, "d": ROWS % 7 == 0}
    return any(
        not x.estimate.low <= WORLD.truth[is_kept & members[x.name]].mean() <= x.estimate.high
        for x in audit(table(is_kept), draw=drawn.record).groups
    )


# Each habit, with the multiple of δ that it may fail.
HABITS = {
    delete_the_errors_found_and_draw_again: 2,
    call_label_in_a_loop: 2,
    compare_at_one_threshold_after_another: 2,
    audit_add_triples_and_audit_again: 1.2,
    tune_the_first_threshold_on_the_labels: 1,
    score_after_the_draw_or_a_checkout_having_learnt_a_little: 1,
    rely_on_every_groups_interval_after_a_change: 1,
}
# Its invalid variant fails only about twice as often as is allowed, which takes more plays to show.
PLAYS = {delete_the_errors_found_and_draw_again: 100}


@pytest.fixture
def holds(here, monkeypatch):
    def holds(habit):
        failures, delta = [], HABITS[habit] * DELTA
        for seed in range(PLAYS.get(habit, plays_for(delta))):
            (here / str(seed)).mkdir()
            with contextlib.chdir(here / str(seed)):
                monkeypatch.setenv("XDG_CACHE_HOME", str(Path.cwd()))
                failures.append(habit(seed))
        print(f"\n{habit.__name__}: {sum(failures)} of {len(failures)}, at δ = {DELTA}")
        return covers(failures, delta)

    return holds


@pytest.mark.parametrize("habit", HABITS, ids=lambda habit: habit.__name__)
def test_a_habit_fails_no_more_often_than_is_stated(holds, habit):
    assert holds(habit)


def test_the_simulation_catches_retries_that_are_not_counted(holds, monkeypatch):
    monkeypatch.setattr(Draw, "parts_of_delta", 1)
    assert not holds(delete_the_errors_found_and_draw_again)


def test_the_simulation_catches_a_tuned_threshold_that_passes_for_fixed(holds, monkeypatch):
    monkeypatch.setattr("pacbound.claims.question.is_recorded_rule", lambda *_: True)
    assert not holds(tune_the_first_threshold_on_the_labels)
