"""On pools just on the wrong side of a goal, its claim fails at most δ of the time.

Each simulation goes through the public functions, and catches an invalid variant of its method.
"""

import contextlib
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, hypergeom

from pacbound import audit, sample
from pacbound.claims import strata
from pacbound.core.graph import subset
from pacbound.stats import walk
from tests.habits import World, rows_of

pytestmark = pytest.mark.slow
DELTA, RUNS = 0.2, 60


def failures(play, here, name):
    count = 0
    for seed in range(RUNS):
        (folder := here / f"{name}{seed}").mkdir()
        with contextlib.chdir(folder):
            count += bool(play(seed))
    print(f"{play.__name__}, {name}: {count} of {RUNS}")
    return count


def holds(play, here):
    return failures(play, here, "valid") <= binom.ppf(0.99, RUNS, DELTA)


def is_caught(play, here):
    return failures(play, here, "invalid") > binom.ppf(0.99, RUNS, DELTA)


def repeated_exact_limit(is_wrong, size, count, bet=None):
    seen = np.arange(1, len(is_wrong) + 1)
    return hypergeom.cdf(np.cumsum(is_wrong), size, min(count, size), seen).min(initial=1)


def results(world, pool, sizes, **goal):
    """An audit after each batch, by a curator who leaves two in three false triples unsure."""
    options = {"delta": DELTA, **goal}
    for number, size in enumerate(sizes):
        drawn = sample(pool, size, f"{number}.csv", **options)
        words = (
            "yes" if world.truth[i] else "unsure" if i % 3 else "no" for i in rows_of(drawn.triples)
        )
        rows = (
            ",".join([*triple, word]) for triple, word in zip(drawn.triples, words, strict=True)
        )
        drawn.sheet.write_text("\n".join(["head,relation,tail,label", *rows]))
        yield audit(pool, draw=drawn.record)
        options = {"extend": drawn.record}


def test_a_precision_target(here, monkeypatch):
    """Without the errors that are found, the list is just too poor all along."""
    ranks = np.arange(1_500)
    world = World(ranks % 4 > 0, 1 - ranks / 1_500)
    pool = world.pool()
    monkeypatch.setattr("pacbound.stats.walk_planning._SHEET_BET", 0.8)  # any λ must be valid

    def stop_when_lucky(seed):
        found = results(world, pool, (300, 30), precision=0.8, seed=seed)
        return any(
            (~world.truth[rows_of(x.accepted().names())]).sum() > x.claims["accepted"].most
            for x in found
        )

    assert holds(stop_when_lucky, here)
    monkeypatch.setattr(walk, "weight_of_error", lambda rates, bet: (1 - rates) / rates)
    assert is_caught(stop_when_lucky, here)


def test_labelling_until_a_requirement_is_met(here, monkeypatch):
    world = World(np.arange(1_000) % 200 >= 41, np.zeros(1_000))
    pool = world.pool(score=None)

    def stop_when_lucky(seed):
        found = results(world, pool, (30, 70), require=0.2, seed=seed)
        return any(world.unseen_errors(x) > x.certificate.unseen_errors for x in found)

    assert holds(stop_when_lucky, here)
    monkeypatch.setattr("pacbound.stats.sequential.p_value", repeated_exact_limit)
    assert is_caught(stop_when_lucky, here)


def test_deleting_the_errors_found_and_adding_corrections(here):
    """Rows from 1,000 on are the corrections, and half of them are wrong again."""
    rows = np.arange(2_000)
    world = World(np.where(rows < 1_000, rows % 5, rows % 2) > 0, np.zeros(2_000))
    everything = world.pool(score=None)

    def mended(seed):
        first = sample(
            subset(everything, rows < 1_000), 100, delta=DELTA, seed=seed, all_accepted=True
        )
        drawn = world.fill(first)
        found = drawn[~world.truth[drawn]]
        is_kept = ((rows < 1_000) & ~np.isin(rows, found)) | np.isin(rows, found + 1_000)
        return first, drawn, is_kept

    def extend_the_draw(seed):
        first, _, is_kept = mended(seed)
        world.fill(sample(subset(everything, is_kept), out="more.csv", extend=first.record))
        result = audit(subset(everything, is_kept), draw=first.record)
        assert result.certificate.proven
        return world.unseen_errors(result) > result.certificate.unseen_errors

    def take_the_remaining_labels_as_a_draw(seed):
        _, drawn, is_kept = mended(seed)
        labels = np.where(np.isin(rows, drawn), world.truth, None)[is_kept]
        result = audit(world.triples(is_kept), labels=labels, all_accepted=True, delta=DELTA)
        return world.unseen_errors(result) > result.certificate.unseen_errors

    assert holds(extend_the_draw, here) and is_caught(take_the_remaining_labels_as_a_draw, here)


def test_the_cleanest_of_many_groups_and_their_total(here, monkeypatch):
    sizes = [1_000, *[150] * 9]
    groups, rows = np.repeat(range(10), sizes), np.arange(sum(sizes))
    world = World(rows % np.where(groups, 3, 10) > 0, np.zeros(len(rows)))
    pool = world.pool(score=None, relation=[f"r{x}" for x in groups])

    totals = []

    def any_group(seed):
        drawn = sample(pool, 300, by="relation", delta=DELTA, seed=seed)
        is_missed = ~np.isin(rows, world.fill(drawn)) & ~world.truth
        result = audit(pool, draw=drawn.record)
        totals.append(is_missed.sum() > result.certificate.unseen_errors)
        return any(
            is_missed[groups == int(x.name[1:])].sum() > x.unseen_errors for x in result.groups
        )

    assert holds(any_group, here) and sum(totals) <= binom.ppf(0.99, RUNS, DELTA)
    in_group = strata.Strata.in_group
    monkeypatch.setattr(strata.Strata, "in_group", lambda *arguments: in_group(*arguments[:-1], 1))
    assert is_caught(any_group, here)


def test_stopping_at_the_luckiest_of_planned_rounds(here, monkeypatch):
    world = World(np.arange(1_000) % 4 > 0, np.zeros(1_000))
    pool = world.pool(score=None)

    def any_round(seed):
        found = results(world, pool, [15] * 5, rounds=5, seed=seed, all_accepted=True)
        return any(world.unseen_errors(x) > x.certificate.unseen_errors for x in found)

    assert holds(any_round, here)
    monkeypatch.setattr(strata, "in_rounds", lambda *_: replace(strata.HOLDOUT, spans_batches=True))
    assert is_caught(any_round, here)
