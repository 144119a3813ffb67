"""Groups and additions: the accuracy of each, shared triples, and further batches."""

import numpy as np
import pandas as pd
import pytest

from pacbound import audit, holdout_bound, sample
from pacbound.core.numbers import share_text
from tests.habits import World, rows_of
from tests.wording import numbers_in

pytestmark = pytest.mark.usefixtures("here")
ROWS = np.arange(3_000)
SOURCES = np.array(["web", "books", "tiny"])[np.digitize(ROWS % 1_000, [800, 990])]
WORLD = World(ROWS % np.where(SOURCES == "web", 20, 3) > 0, np.sin(ROWS) + 0.7)
TABLE = pd.DataFrame(WORLD.triples(), columns=["head", "relation", "tail"]).assign(
    source=SOURCES, score=WORLD.scores
)


def labelled(table, *arguments, **options):
    drawn = sample(table, *arguments, **options)
    return drawn, WORLD.fill(drawn) if drawn.triples else None


def covers(estimate, is_right):
    return estimate.low <= is_right.mean() <= estimate.high


def test_each_group_and_the_whole_have_an_estimate_and_a_small_group_is_exact(cli):
    TABLE.to_csv("pool.csv", index=False)
    drawn, rows = labelled("pool.csv", 300, by="source", seed=0)
    result = audit("pool.csv", draw=drawn.record)
    rates = {name: WORLD.truth[rows[SOURCES[rows] == name]].mean() for name in set(SOURCES)}
    assert result.estimate.accuracy == pytest.approx(np.mean([rates[x] for x in SOURCES]))
    assert (
        covers(result.estimate, WORLD.truth) and result.estimate.high - result.estimate.low < 0.15
    )
    for group in result.groups:
        assert group.estimate.accuracy == pytest.approx(rates[group.name])
        assert covers(group.estimate, WORLD.truth[group.name == SOURCES])
    found = cli.json("audit pool.csv --draw sample.csv --out out")
    (tiny,) = (x["estimate"] for x in found["groups"] if x["name"] == "tiny")
    assert list(tiny.values()) == pytest.approx([2 / 3] * 3) and cli.json("verify out")["verified"]
    shown = cli("audit pool.csv --draw sample.csv").stdout
    assert "10 of 30" in shown and "0 of 0" not in shown
    assert share_text(found["estimate"]["accuracy"]) in shown


def test_a_triple_that_two_sources_share_counts_for_both():
    shared = TABLE[~WORLD.truth & (SOURCES == "books")].assign(source="web")
    drawn, rows = labelled(table := pd.concat([shared, TABLE]), 300, by="source", seed=0)
    groups = {x.name: x for x in audit(table, draw=drawn.record).groups}
    is_books = SOURCES == "books"
    for name, is_inside in (
        ("books", is_books),
        ("web", (SOURCES == "web") | is_books & ~WORLD.truth),
    ):
        is_unseen = is_inside & ~np.isin(ROWS, rows)
        assert groups[name].unseen == is_unseen.sum()
        assert (~WORLD.truth[is_unseen]).sum() <= groups[name].unseen_errors < is_unseen.sum() / 2
        assert covers(groups[name].estimate, WORLD.truth[is_inside])


def test_the_estimate_after_deleting_the_found_errors_keeps_their_rate():
    first, rows = labelled(TABLE, 300, all_accepted=True, seed=0)
    cleaned, rate = TABLE.drop(rows[~WORLD.truth[rows]]), WORLD.truth[rows].mean()
    sample(cleaned, out="more.csv", extend=first.record)
    result = audit(cleaned, draw=first.record)
    assert result.estimate.accuracy == pytest.approx(rate * 3_000 / len(cleaned))
    assert covers(result.estimate, WORLD.truth[cleaned.index])


@pytest.mark.parametrize("by", [{}, {"by": "source"}])
def test_a_changed_pool_has_a_breakdown_and_takes_its_planned_batch(cli, by):
    first, _ = labelled(TABLE[:2_000], 200, threshold=0, rounds=2, seed=0, **by)
    grown = TABLE.assign(source=np.where(ROWS >= 2_800, "new", SOURCES))
    grown.to_csv("grown.csv", index=False)
    _, added = labelled("grown.csv", out="added.csv", extend=first.record)
    before = audit("grown.csv", draw=first.record)
    before.save("before")
    _, more = labelled("grown.csv", out="more.csv", extend=first.record)
    assert ((more < 2_000).sum(), (more >= 2_000).sum()) == (200, len(added))
    after = audit("grown.csv", draw=first.record)
    assert after.certificate.delta == 0.05 and "6%" in numbers_in(after.statement)
    assert WORLD.unseen_errors(after) <= after.certificate.unseen_errors
    assert after.estimate.high - after.estimate.low < before.estimate.high - before.estimate.low
    assert covers(after.estimate, (WORLD.scores > 0) == WORLD.truth)
    unseen = rows_of(after.part("unseen").names())
    wrongly_accepted = ((WORLD.scores > 0) & ~WORLD.truth)[unseen].sum()
    assert wrongly_accepted <= after.breakdown.accepted.unseen_errors < 2 * wrongly_accepted + 60
    assert ("new" in [group.name for group in after.groups]) == bool(by)
    after.save("after")
    assert cli.json("verify before")["verified"] and cli.json("verify after")["verified"]


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_triple_that_joins_a_group_later_counts_as_an_error_of_it(in_memory):
    first, _ = labelled(TABLE, 300, by="source", seed=0)
    moved = pd.concat([TABLE, TABLE[:400].assign(source="tiny")])
    moved.to_csv("moved.csv", index=False)
    groups = audit(moved if in_memory else "moved.csv", draw=first.record).groups
    (tiny,) = (group for group in groups if group.name == "tiny")
    assert tiny.unseen_errors == tiny.unseen > 300


def test_a_new_source_gets_a_group_of_its_own_beside_the_merged_ones():
    table = TABLE.assign(source=np.where(ROWS < 2_000, (ROWS % 20).astype(str), "new"))
    first, _ = labelled(table[:2_000], 120, by="source", seed=0)
    labelled(table, out="more.csv", extend=first.record)
    groups = {group.name: group for group in audit(table, draw=first.record).groups}
    assert groups["new"].checked + groups["new"].unseen == 1_000 and len(groups) == 5


def test_a_result_verifies_after_its_pool_has_changed_and_come_back(cli):
    first, _ = labelled(WORLD.csv("pool.csv"), 100, all_accepted=True)
    cli("audit pool.csv --draw sample.csv --out out")
    for table in (TABLE[50:], "pool.csv"):
        sample(table, out="none.csv", extend=first.record)
    assert cli.json("verify out")["verified"]


def test_a_deleted_triple_whose_turn_comes_counts_as_unsure():
    first, rows = labelled(TABLE, 100, all_accepted=True, rounds=2, seed=0)
    thinned = TABLE[(ROWS % 10 != 1) | np.isin(ROWS, rows)]
    sample(thinned, out="none.csv", extend=first.record)
    second, more = labelled(thinned, out="more.csv", extend=first.record)
    result = audit(thinned, draw=first.record)
    assert result.observed.unsettled == 100 - len(more) > 0 and "deleted" in " ".join(second.notes)


def test_a_gate_on_a_changed_pool_asks_for_labels_until_it_is_passed():
    first, _ = labelled(TABLE[:2_000], 300, require=0.2, seed=0)
    drawn, _ = labelled(TABLE, 10, "added.csv", extend=first.record)
    assert not audit(TABLE, draw=first.record).meets(0.2)
    while more := (result := audit(TABLE, draw=first.record)).next_batch:
        drawn, _ = labelled(TABLE, more, f"{drawn.drawn}.csv", extend=first.record)
    assert result.meets(0.2)


def test_a_few_labels_beyond_the_plan_cost_nothing(cli):
    first, rows = labelled(WORLD.csv("pool.csv"), 300, all_accepted=True, seed=0)
    with pytest.warns(UserWarning, match="multiple"):
        second, extra = labelled("pool.csv", 40, "more.csv", extend=first.record)
    result = audit("pool.csv", draw=first.record)
    planned = holdout_bound(int((~WORLD.truth[rows]).sum()), 300, 2_700)
    assert result.certificate.unseen_errors == planned.unseen_errors
    assert result.certificate.delta == second.delta == 0.05
    assert result.claims["accepted"].most == planned.unseen_errors - (~WORLD.truth[extra]).sum()
    result.save("out")
    assert cli.json("verify out")["verified"]
