"""Draws with a goal, and draws whose pool changes."""

import csv
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import pacbound
from pacbound import InputError, audit, certify, holdout_bound, plan, sample
from pacbound.core.graph import subset
from tests.habits import World, rescored, rows_of
from tests.wording import naming, numbers_in

SIZE = 3_000
RANKS = np.arange(SIZE)
# One in fifty is false in the top half, and one in two below it.
LIST = World(np.where(RANKS < SIZE / 2, RANKS % 50, RANKS % 2) > 0, 1 - RANKS / SIZE)
FLAT = World(RANKS % 10 > 0, np.sin(RANKS) + 0.8)


def labelled(world, pool, *arguments, **options):
    drawn = sample(pool, *arguments, **options)
    return drawn, world.fill(drawn) if drawn.triples else None


def rows_in(path):
    with open(path, encoding="utf-8-sig") as file:
        return rows_of([row[:3] for row in list(csv.reader(file))[1:]])


def test_a_precision_target_from_the_first_sheet_to_the_facts_to_add(cli):
    LIST.csv("pool.csv")
    assert "--accepted add.csv" in cli("sample pool.csv --precision 90% --seed 1").stdout
    LIST.fill(SimpleNamespace(sheet="sample.csv", triples=LIST.triples(rows_in("sample.csv"))))
    first = cli.json("audit pool.csv --draw sample.csv")
    assert (first["sizes"]["checked"], first["next_batch"]) == (30, 70)
    assert re.search(r"\b70 .*\d facts", cli("audit pool.csv --draw sample.csv").stdout)
    for number in range(4):
        labelled(LIST, "pool.csv", out=f"{number}.csv", extend="sample.draw.json")
    found = cli.json("audit pool.csv --draw sample.csv --accepted add.csv --out out")
    added, claim = rows_in("add.csv"), found["claims"]["accepted"]
    assert len(added) == found["accepted"]["count"] > 1_200 > first["accepted"]["count"]
    assert found["accepted"]["precision"] >= 0.9 and found["accepted"]["proven"]
    assert (~LIST.truth[added]).sum() <= claim["most"] <= len(added) / 10
    assert {f"{claim['most']:,}", f"{len(added):,}"} <= numbers_in(found["statement"])
    labelled(LIST, "pool.csv", out="later.csv", extend="sample.draw.json")
    assert cli.json("verify out")["verified"]


def test_the_list_keeps_the_order_that_it_was_drawn_by(here):
    """Scores that have since learnt the labels must not choose the tops."""
    drawn, rows = labelled(LIST, LIST.pool(), 300, precision=0.9, seed=0)
    found = audit(LIST.pool(), draw=drawn.record).accepted().names()
    assert len(found) > 1_000 and LIST.truth[np.intersect1d(rows, rows_of(found))].all()
    assert audit(LIST.pool(score=-LIST.scores), draw=drawn.record).accepted().names() == found


def walked(world, pool, **goal):
    drawn, _ = labelled(world, pool, seed=0, **{"precision": 0.9, **goal})
    while drawn.drawn < goal.get("budget", 300):
        drawn, _ = labelled(world, pool, out=f"{drawn.drawn}.csv", extend=drawn.record)
    return drawn


def false_among(result, world):
    return int((~world.truth[rows_of(result.accepted().names())]).sum())


def test_the_budget_is_met_exactly_and_another_precision_is_free(cli):
    drawn = walked(LIST, LIST.csv("pool.csv"), budget=230)
    results = [audit("pool.csv", draw=drawn.record, precision=x) for x in (0.95, 0.9, 0.8)]
    assert drawn.drawn == 230 and sorted(map(len, lists := [x.accepted() for x in results])) == [
        *map(len, lists)
    ]
    for result, precision in zip(results, (0.95, 0.9, 0.8), strict=True):
        most = result.claims["accepted"].most
        assert false_among(result, LIST) <= most <= (1 - precision + 1e-12) * len(result.accepted())
        assert result.certificate.proven and result.certificate.delta == 0.05
    results[2].save("out")
    assert cli.json("verify out")["verified"] and len(lists[2]) > len(lists[1]) + 100


def test_marks_from_one_to_five_are_scores_enough(here):
    pool = LIST.pool(score=np.ceil(5 * LIST.scores))
    result = audit(pool, draw=walked(LIST, pool).record)
    assert (
        len(result.accepted()) > 1_200
        and false_among(result, LIST) <= result.claims["accepted"].most
    )


def test_a_walk_follows_its_pool_and_comes_to_good_new_triples(here):
    is_old = RANKS % 3 > 0
    drawn = walked(LIST, old := subset(LIST.pool(), is_old), budget=200)
    before = audit(old, draw=drawn.record)
    pool = subset(LIST.pool(), RANKS % 10 != 1)
    assert not sample(pool, out="none.csv", extend=drawn.record).triples
    for number in range(3):
        labelled(LIST, pool, out=f"new{number}.csv", extend=drawn.record, budget=350)
    after = audit(pool, draw=drawn.record)
    added = rows_of(after.accepted().names())
    assert len(added) > len(before.accepted()) and (added % 10 != 1).all()
    assert (~is_old[added]).sum() > 100 and false_among(after, LIST) <= after.claims[
        "accepted"
    ].most


def test_a_restored_record_does_not_toss_the_same_coins_for_a_cleaned_pool(here):
    first, _ = labelled(FLAT, FLAT.pool(), 100, precision=0.8, seed=0)
    kept = first.record.read_bytes()
    _, abandoned = labelled(FLAT, FLAT.pool(), 100, "abandoned.csv", extend=first.record)
    first.record.write_bytes(kept)
    cleaned = subset(FLAT.pool(), ~np.isin(RANKS, abandoned[~FLAT.truth[abandoned]]))
    sample(cleaned, out="none.csv", extend=first.record)
    _, again = labelled(FLAT, cleaned, 100, "again.csv", extend=first.record)
    assert len(np.intersect1d(abandoned, again)) < 50


def test_a_renamed_sheet_replaces_only_its_own_batch_and_verify_asks_for_the_old_pool(cli):
    drawn = walked(LIST, LIST.csv("pool.csv"), budget=100)
    facts = audit("pool.csv", draw=drawn.record).accepted().names()
    Path("sample.csv").rename("back.csv")
    result = audit("pool.csv", draw=drawn.record, sheets=["back.csv"])
    assert result.accepted().names() == facts
    result.save("out")
    assert cli.json("verify out")["verified"]
    Path("pool.csv").write_text(Path("pool.csv").read_text() + "new,r,t,0.5\n")
    sample("pool.csv", out="none.csv", extend=drawn.record)
    assert "--data" in cli.error("verify out")


def test_a_walk_that_reaches_the_end_of_its_list_still_fills_its_batches(here):
    pool = subset(LIST.pool(), slice(150))
    drawn = walked(LIST, pool, budget=140)
    assert drawn.drawn == 140 and len(audit(pool, draw=drawn.record).accepted()) >= 147


def test_extending_a_stored_draw_starts_a_walk_in_which_its_labels_are_known(cli):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "version4-goals", "kept")
    saved = pacbound.load("kept/precision").result
    pool, record = "kept/pool.csv", "kept/precision-draw/1.draw.json"
    before = audit(pool, draw=record)
    assert len(before.accepted()) == saved["accepted"]["count"]
    more = sample(pool, 20, "kept/walk.csv", extend=record)
    more.sheet.write_text(more.sheet.read_text("utf-8").replace(",,1", ",yes,1"), "utf-8")
    after = audit(pool, draw=record)
    assert (before.certificate.method, after.certificate.method) == ("sequential", "walk")
    assert after.claims["accepted"].checked == before.claims["accepted"].checked + 20
    assert cli.json("verify kept/precision")["verified"]


def test_lower_scores_may_be_the_better(here):
    pool = LIST.pool(score=-LIST.scores)
    drawn, _ = labelled(LIST, pool, 300, precision="90%", lower_is_better=True, seed=0)
    assert 1_000 < len(audit(pool, draw=drawn.record).accepted()) < 2_200


@pytest.mark.slow
def test_a_list_without_scores_is_ordered_by_a_model_of_the_graph(here):
    graph = pacbound.read_graph("generated")
    facts, good = (subset(graph, (np.arange(len(graph)) % 3 > 0) == x) for x in (True, False))
    rng = np.random.default_rng(0)
    random = {(h, r, rng.choice(graph.entities).item()) for h, r, _ in good.names()}
    candidates, truth = [*good.names(), *sorted(random - {*graph.names()})], set(graph.names())
    with pytest.raises(InputError, match=naming("score", "`training`")):
        sample(candidates, precision=0.8)
    result = pacbound.label(
        candidates,
        lambda x: [y in truth for y in x],
        training=facts,
        precision=0.8,
        budget=150,
        sheet="kept.csv",
    )
    added = result.accepted().names()
    assert len(added) > 400 and np.mean([x in truth for x in added]) >= 0.8
    assert certify(facts, unlabelled=candidates, draw="kept.draw.json").accepted().names() == added


@pytest.mark.parametrize(("deleted", "warns"), [(5, False), (200, True)])
def test_extending_warns_before_labelling_if_too_many_were_deleted(here, deleted, warns):
    old = subset(FLAT.pool(), slice(1_500))
    FLAT.fill(first := sample(old, 200, require=0.1, all_accepted=True, seed=0))
    more = sample(subset(FLAT.pool(), slice(deleted, None)), out="more.csv", extend=first.record)
    assert any("requirement" in note for note in more.notes) == warns


def test_verify_asks_for_the_earlier_pool_once_it_has_changed(cli):
    FLAT.fill(sample(FLAT.csv("pool.csv"), 50, all_accepted=True))
    cli("audit pool.csv --draw sample.draw.json --out january")
    Path("old.csv").write_text(text := Path("pool.csv").read_text())
    Path("pool.csv").write_text(f"{text}new,r,fact,1\n")
    assert "--data" in cli.error("verify january")
    assert cli.json("verify january --data old.csv")["verified"]


def test_two_early_errors_do_not_rule_out_a_requirement_that_the_labels_favour(here):
    pool = FLAT.pool()
    drawn = sample(pool, 90, require=0.05, all_accepted=True, seed=0)
    truth = np.ones(len(FLAT.truth), bool)
    truth[rows_of(drawn.triples[:2])] = False
    replace(FLAT, truth=truth).fill(drawn)
    assert audit(pool, draw=drawn.record).next_batch > 0


@pytest.mark.parametrize(
    ("every", "status", "words"), [(100, 0, "is met"), (3, 1, "cannot be met")]
)
def test_a_requirement_at_the_draw_is_settled_by_its_audits(cli, every, status, words):
    world = replace(FLAT, truth=RANKS % every > 0)
    drawn, _ = labelled(world, world.csv("pool.csv"), 10, require=0.1, seed=0)
    found = cli.json("audit pool.csv --draw sample.csv", status=1)
    assert not found["gate"]["met"] and found["next_batch"] > 0
    while more := audit("pool.csv", draw=drawn.record).next_batch:
        drawn, _ = labelled(world, "pool.csv", more, f"{drawn.drawn}.csv", extend=drawn.record)
    assert words in cli("audit pool.csv --draw sample.csv --out out", status).stdout
    assert drawn.drawn < 120 and drawn.delta == 0.05 and cli.json("verify out")["verified"]


def test_unsure_rows_never_show_that_a_requirement_is_out_of_reach(cli):
    FLAT.csv("pool.csv")
    cli("sample pool.csv --require 5% --size 100")
    sheet = Path("sample.csv")
    sheet.write_text(sheet.read_text("utf-8").replace(",,", ",unsure,"), "utf-8")
    assert re.search(r"\b5%.* unsure", cli("audit pool.csv --draw sample.csv", status=1).stdout)


def test_a_grown_pool_asks_only_for_new_triples_and_sums_its_parts(cli):
    old = subset(FLAT.pool(), slice(2_700))
    first, rows = labelled(FLAT, old, 300, all_accepted=True, seed=0)
    before = audit(old, draw=first.record).certificate.unseen_errors
    assert "--extend" in cli.error(f"audit {FLAT.csv('new.csv')} --draw sample.csv")
    second, new = labelled(FLAT, "new.csv", out="more.csv", extend=first.record)
    assert new.min() >= 2_700 and 50 < len(new) < 110 and second.pool_size == SIZE
    result = audit("new.csv", draw=first.record)
    parts = ((rows, 2_700, 0.05 * 0.8), (new, 300, 0.05 * 0.1))
    limits = [
        holdout_bound(int((~FLAT.truth[x]).sum()), len(x), n - len(x), d) for x, n, d in parts
    ]
    assert result.certificate.unseen_errors == sum(x.unseen_errors for x in limits)
    assert result.certificate.proven and result.sizes.unseen == SIZE - 300 - len(new)
    assert audit(old, draw=first.record).certificate.unseen_errors == before
    result.save("out")
    assert cli.json("verify out")["verified"]


@pytest.mark.parametrize("keeps_sheet", [True, False])
def test_deleting_the_errors_that_were_found_does_not_lower_the_limit(here, keeps_sheet):
    first, rows = labelled(FLAT, FLAT.pool(), 300, all_accepted=True)
    before = audit(FLAT.pool(), draw=first.record).certificate.unseen_errors
    cleaned = subset(FLAT.pool(), ~np.isin(RANKS, rows[~FLAT.truth[rows]]))
    if not keeps_sheet:
        FLAT.fill(replace(first, triples=FLAT.triples(rows[FLAT.truth[rows]])))
    assert not sample(cleaned, out="more.csv", extend=first.record).triples
    result = audit(cleaned, draw=first.record)
    assert result.certificate.unseen_errors == before and not result.observed.unsettled
    assert f"{len(cleaned):,} triples" in result.statement and not Path("more.csv").exists()
    assert set(result.accepted().names()) == set(cleaned.names())


def test_labelled_triples_may_move_from_the_pool_to_the_graph(here):
    first, rows = labelled(FLAT, FLAT.pool(), 300, threshold=0)
    before = audit(FLAT.pool(), draw=first.record)
    graph, rest = FLAT.triples(rows[FLAT.truth[rows]]), subset(FLAT.pool(), ~np.isin(RANKS, rows))
    sample(rest, out="more.csv", extend=first.record, training=graph)
    after = audit(rest, draw=first.record, training=graph)
    assert after.certificate.unseen_errors == before.certificate.unseen_errors
    assert (
        after.certificate.proven and after.observed.checked_error == before.observed.checked_error
    )


def test_it_says_when_a_fresh_draw_is_the_better_buy(here):
    first, _ = labelled(FLAT, subset(FLAT.pool(), slice(2_000)), 200, all_accepted=True)
    moved_on = sample(subset(FLAT.pool(), slice(1_500, None)), out="more.csv", extend=first.record)
    assert any(re.search(r"fresh.*\d", note) for note in moved_on.notes)


@pytest.mark.parametrize("has_changed", [False, True])
def test_old_labels_carry_over_to_a_model_that_has_learnt_them(cli, has_changed):
    world = World.of()
    first, rows = labelled(world, world.pool(), 300, threshold=0)
    before = audit(world.pool(), draw=first.record).certificate.unseen_errors
    scores, unseen = world.memorised(rows), np.setdiff1d(np.arange(1_500), rows)
    scores[unseen[:25]] *= -1
    pool = rescored(world.pool(), scores)
    if has_changed:
        pool = subset(pool, np.arange(1_500) != rows[0])
        sample(pool, out="more.csv", extend=first.record)
    result = audit(pool, draw=first.record)
    claim = result.claims["error" if has_changed else "carried_over"]
    assert (claim.most, claim.proven, claim.delta) == (before + 25, True, 0.05)
    assert result.certificate.proven == has_changed


@pytest.mark.parametrize("in_memory", [False, True])
def test_each_group_gets_labels_and_a_limit_beside_the_total(cli, in_memory):
    teams = np.array(["big", "=odd", "small"])[np.digitize(RANKS, [2_700, 2_900])]
    pool = FLAT.csv("pool.csv", team=teams)
    if in_memory:
        pool = pytest.importorskip("pandas").read_csv(pool)
    _, rows = labelled(FLAT, pool, 150, by="team", all_accepted=True, seed=0)
    found = cli.json("audit pool.csv --draw sample.csv --out out")
    for group in found["groups"]:
        own, size = rows[teams[rows] == group["name"]], int((teams == group["name"]).sum())
        expected = holdout_bound(int((~FLAT.truth[own]).sum()), len(own), size - len(own), 0.05 / 3)
        assert len(own) > 30 and group["unseen_limit"] == expected.unseen_limit
    assert len(found["groups"]) == 3 and found["certificate"]["proven"]
    assert 0.1 < found["certificate"]["unseen_limit"] < 0.25 and cli.json("verify out")["verified"]
    assert "=odd" in cli("audit pool.csv --draw sample.csv").stdout  # asked for, so not a detail


def test_a_group_is_one_however_it_is_typed(here):
    teams = np.array(["Süd", "Süd", "su\u0308d ", "Nord"])[RANKS % 4]
    drawn, _ = labelled(FLAT, FLAT.csv("pool.csv", Team=teams), 120, by="team")
    assert [x.name for x in audit("pool.csv", draw=drawn.record).groups] == ["Süd", "Nord"]


def test_small_groups_are_merged_by_size_but_not_for_a_draw_of_an_earlier_version(here):
    pool = [(f"h{i}", "big" if i < 1_000 else f"r{i // 5}", f"t{i}") for i in range(SIZE)]
    drawn, _ = labelled(FLAT, pool, 300, all_accepted=True)
    result = audit(pool, draw=drawn.record)
    parts = result.breakdown.relations
    assert len(parts) == 5 and max(x.unseen_limit for x in parts) < 0.4
    assert sum(len(x.details.get("members", ())) for x in result.claims.values()) == 400
    record = json.loads(drawn.record.read_text())
    drawn.record.write_text(json.dumps({**record, "format_version": 3}))
    assert len(audit(pool, draw=drawn.record).breakdown.relations) > 390
    grouped, _ = labelled(FLAT, pool, 100, "by.csv", by="relation")
    names = [x.name for x in audit(pool, draw=grouped.record).groups]
    assert names[0] == "big" and numbers_in(names[-1]) == {"3", "401"}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sample pool.csv --precision 90% --require 5%", "both"),
        ("sample pool.csv --precision 90", "--precision"),
        ("sample pool.csv --precision 90% --threshold 0", "--threshold"),
        ("sample pool.csv --require 5% --rounds 3", "--rounds"),
        ("sample pool.csv --size 50 --by colour", "'colour'"),
        ("sample pool.csv --extend by.csv --precision 80%", "fixed"),
        ("audit pool.csv --draw by.csv --max-error 5%", "uniform"),
        ("certify pool.csv --unlabelled pool.csv --draw by.csv", "uniform"),
        ("label pool.csv --require 5%", "needs a terminal"),
    ],
)
def test_what_cannot_be_combined_is_refused(cli, line, cause):
    labelled(FLAT, FLAT.csv("pool.csv"), 50, "by.csv", by="relation")
    assert cause in cli.error(line)


def test_plan_takes_the_goals(cli):
    one = plan(0.1, 0.02, 5_000).labels
    assert (
        one
        < plan(None, 0.02, 5_000, require=0.1).labels
        < plan(None, 0.02, 5_000, precision=0.9).labels
    )
    assert plan(0.1, 0.02, 5_000, groups=4).labels == 4 * plan(0.1, 0.02, 1_250, 0.05 / 4).labels
    whole = plan(0.1, 0.05, 500, whole_pool=True)
    most = holdout_bound(whole.allowed_errors, whole.labels, 500 - whole.labels).unseen_errors
    assert whole.allowed_errors + most <= 50 and whole.labels < plan(0.1, 0.05, 500).labels
    for goal in ("--require 10%", "--precision 90%", "--target 10% --groups 3 --rounds 2"):
        assert "certify" in cli(f"plan {goal} --expected-error 2%").stdout


def test_the_whole_pools_limit_adds_the_errors_that_were_found(here):
    drawn, rows = labelled(FLAT, FLAT.pool(), 300, all_accepted=True)
    result = audit(FLAT.pool(), draw=drawn.record)
    wrong = (~FLAT.truth[rows]).sum() + result.certificate.unseen_errors
    assert result.claims["pool_error"].high == pytest.approx(wrong / SIZE)


@pytest.mark.parametrize("folder", ["precision", "require", "groups", "changed"])
def test_a_stored_draw_with_a_goal_still_verifies(cli, folder):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "version4-goals", "kept")
    assert cli.json(f"verify kept/{folder}")["verified"]
