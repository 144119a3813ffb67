"""Draws from the same triples are counted, and a gate can always be passed."""

from pathlib import Path

import numpy as np
import pytest

from pacbound import audit, compare, holdout_bound, label, sample
from pacbound.core.graph import subset
from tests.habits import World, rows_of
from tests.wording import numbers_in

pytestmark = pytest.mark.usefixtures("here")
ROWS = np.arange(2_000)
CLEAN = World(ROWS >= 0, np.sin(ROWS))
FLAWED = World(ROWS % 5 > 0, np.sin(ROWS))
POOL = CLEAN.pool(score=None)


def audited(world, pool, name, size=100, **goal):
    drawn = sample(pool, size, f"{name}.csv", **{"all_accepted": True, **goal})
    world.fill(drawn)
    return drawn, audit(pool, draw=drawn.record)


def test_each_retry_has_its_part_of_delta_and_says_so_but_keeps_its_confidence():
    sample(POOL, 1, "unlabelled.csv")
    for number in (2, 3, 4):
        drawn, result = audited(CLEAN, POOL, number)
        expected = holdout_bound(0, 100, 1_900, 0.05 / (number * (number - 1)))
        assert (drawn.number, result.certificate.unseen_errors) == (number, expected.unseen_errors)
        assert result.certificate.delta == 0.05 and result.meets(0.06)
        assert {str(number), "10%"} <= numbers_in(result.statement)


def test_a_cleaned_pool_is_a_retry_and_another_months_is_not():
    drawn, _ = audited(FLAWED, subset(POOL, slice(1_000)), "first")
    found = rows_of(drawn.triples)
    is_kept = (ROWS < 1_000) & ~np.isin(ROWS, found[~FLAWED.truth[found]])
    assert sample(subset(POOL, is_kept), 50, "cleaned.csv").number == 2
    assert sample(subset(POOL, slice(900, None)), 50, "next.csv").number == 1
    assert sample(POOL, 50, "grown.csv").number == 3


@pytest.mark.parametrize(
    ("passed", "part", "asked", "number"),
    [
        ({"require": 0.1}, slice(None), {"require": 0.1}, 1),
        ({"require": 0.1}, slice(None), {"require": 0.2}, 1),
        ({"require": 0.2}, slice(None), {"require": 0.1}, 2),
        ({"require": 0.1, "delta": 0.5}, slice(None), {"require": 0.1}, 2),
        ({"require": 0.1}, slice(500), {"require": 0.1}, 2),
        ({"require": 0.1}, slice(None), {}, 2),
        ({}, slice(None), {"require": 0.1}, 2),
    ],
)
def test_only_a_gate_as_strict_on_the_same_triples_ends_a_series(passed, part, asked, number):
    assert audited(CLEAN, subset(POOL, part), "first", **passed)[1].meets(0.1)
    assert sample(POOL, 50, "second.csv", **asked).number == number


@pytest.mark.slow
def test_twelve_monthly_gates_on_a_growing_graph_of_which_one_fails_and_is_mended():
    rows = np.arange(3_200)
    is_bad_import = (rows >= 2_000) & (rows < 2_400)
    world, numbers = World((rows % 100 > 0) & ~is_bad_import, np.zeros(len(rows))), []

    def gate(is_present, name):
        result = label(
            world.triples(is_present),
            lambda triples: list(world.truth[rows_of(triples)]),
            require=0.08,
            sheet=f"{name}.csv",
            seed=0,
        )
        numbers.append(result.to_dict()["basis"]["parts"])
        return result.meets(0.08)

    for month in range(1, 13):
        is_present = rows < 1_400 + 100 * month + 400 * (month > 5)
        if month == 6:
            assert not gate(is_present, "bad")
        assert gate(is_present & ~is_bad_import, month)
    assert numbers == [*[1] * 6, 2, *[1] * 6]


def test_comparing_at_another_threshold_is_a_retry():
    first, second = FLAWED.pool(), FLAWED.pool(score=FLAWED.scores + 0.1)
    for number, threshold in enumerate((-0.5, 0, 0.5), 1):
        drawn = sample(first, 20, f"{number}.csv", against=second, threshold=threshold)
        FLAWED.fill(drawn)
        found = compare(first, second, draw=drawn.record)
        assert drawn.number == number and (f"draw {number}" in found.statement) == (number > 1)


def test_calls_of_label_without_a_sheet_are_one_series(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "own"))
    results = [label(POOL, lambda x: [False] * len(x), require=0.1) for _ in range(3)]
    assert [x.to_dict()["basis"]["parts"] for x in results] == [1, 2, 6]


def test_a_requirement_at_the_draw_guards_the_facts_to_add(cli):
    world = World.with_few_accepted(4_000)
    world.fill(sample(world.csv("pool.csv"), 600, threshold=0, require=0.05, seed=0))
    assert cli.json("audit pool.csv --draw sample.csv")["gate"]["met"]
    for more in ("", "--require recall=1%"):
        cli(f"audit pool.csv --draw sample.csv --accepted add.csv {more}", status=1)
        assert not Path("add.csv").exists()


@pytest.mark.parametrize("goal", [{"all_accepted": True}, {"precision": 0.6}])
def test_what_another_sheet_labelled_false_is_no_fact_to_add(cli, goal):
    pool = FLAWED.csv("pool.csv")
    earlier = FLAWED.fill(sample(pool, 300, "earlier.csv"))
    drawn = sample(pool, 300, seed=0, **goal)
    FLAWED.fill(drawn)
    result = audit(pool, draw=drawn.record)
    added = rows_of(result.accepted().names())
    assert len(added) > 500 and FLAWED.truth[np.intersect1d(added, earlier)].all()
    assert (~FLAWED.truth[added]).sum() <= result.claims["accepted"].most
    result.save("out")
    Path("earlier.csv").unlink()
    assert cli.json("verify out")["verified"]


def test_another_draws_wrong_label_never_lowers_a_limit():
    first = sample(POOL, 300, "first.csv", all_accepted=True)
    World(ROWS < 0, ROWS).fill(first)  # all wrongly labelled false
    audit(POOL, draw=first.record)
    _, result = audited(FLAWED, POOL, "second", 300)
    assert result.claims["accepted"].most == result.certificate.unseen_errors
    CLEAN.fill(first)
    assert len(audit(POOL, draw="second.csv").accepted()) > len(result.accepted()) + 200
