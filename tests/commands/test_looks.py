"""A draw's record counts what was asked of its labels, and remembers what they were."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pacbound import InputError, audit, certify, holdout_bound, sample
from tests.habits import World, rescored, rows_of

pytestmark = pytest.mark.usefixtures("here")
WORLD = World.of()
POOL, SIZE = WORLD.pool(), len(WORLD.truth)
EVERY_THRESHOLD = 8 * (SIZE + 1)
TINY = {"spec": {"width": 2}, "epochs": 1, "objective": "logistic"}


@pytest.fixture(autouse=True)
def no_ladder(monkeypatch):
    monkeypatch.setattr("pacbound.commands.certify._ladder", lambda *_: ({}, []))


def filled(name="sample.csv", pool=POOL, **more):
    drawn = sample(pool, 200, name, **more)
    WORLD.fill(drawn)
    return drawn


def has_level(result, level):
    errors, sizes = result.certificate.terms["checked_errors"], result.sizes
    expected = holdout_bound(errors, sizes.checked, sizes.unseen, level)
    return result.certificate.unseen_errors == expected.unseen_errors


def test_the_first_threshold_has_all_of_delta_and_later_ones_pay_for_every_threshold():
    record = filled().record
    first, *later = (audit(POOL, draw=record, threshold=x) for x in np.linspace(0, -0.7, 8))
    assert has_level(first, 0.05) and first.certificate.delta == 0.05 and first.meets(0.5)
    for result in later:
        assert has_level(result, 0.025 / EVERY_THRESHOLD) and result.certificate.delta == 0.075
        assert result.certificate.proven and not result.meets(0.5)
    again = audit(POOL, draw=record, threshold=0, max_error=0.1)
    assert again.certificate == first.certificate
    assert len(json.loads(record.read_text())["looks"]) == 2


def test_planned_tries_share_delta_and_one_more_pays():
    record = filled().record
    results = [audit(POOL, draw=record, threshold=x, tries=2) for x in (0, 0.1, 0.2)]
    assert [x.certificate.delta for x in results] == [0.05, 0.05, 0.0584]
    assert has_level(results[1], 0.025) and has_level(results[2], 0.05 / 6 / EVERY_THRESHOLD)
    assert has_level(audit(POOL, draw=record, threshold=0), 0.025)


def test_each_further_draw_pays_also_where_the_first_was_only_read():
    filled("unaudited.csv", threshold=0)
    results = [audit(POOL, draw=filled(f"{x}.csv", threshold=0).record) for x in range(3)]
    for number, result in enumerate(results, 2):
        assert has_level(result, 0.05 / (number * (number - 1)))
    assert [x.certificate.delta for x in results] == [0.075, 0.0834, 0.0875]


def test_a_blank_draw_another_pool_and_a_copy_of_the_record_cost_nothing():
    sample(POOL, 200, "blank.csv")
    other = World.of(900)
    other.fill(sample(other.pool(), 50, "other.csv"))
    audit(other.pool(), draw="other.csv", threshold=0)
    record = filled().record
    shutil.copy(record, "backup.draw.json")
    audit(POOL, draw="backup.draw.json", threshold=0)
    assert audit(POOL, draw=record, threshold=0).certificate.delta == 0.05


def test_audits_at_once_are_each_counted():
    record = filled().record
    with ThreadPoolExecutor(4) as threads:
        results = threads.map(lambda x: audit(POOL, draw=record, threshold=x), (0, 0.1, 0.2, 0.3))
    assert sorted(x.certificate.delta for x in results) == [0.05, 0.075, 0.075, 0.075]


def test_a_second_model_on_the_same_labels_needs_a_word_or_a_plan():
    drawn = filled()
    on_draw = {"graph": drawn.sheet, "unlabelled": POOL, "draw": drawn.record, **TINY}
    assert certify(**on_draw).certificate.proven and certify(**on_draw).certificate.delta == 0.05
    assert "another model was judged" in certify(**on_draw, seed=1).certificate.withheld
    on_word = certify(**on_draw, seed=1, assume_frozen=True)
    assert on_word.certificate.proven and has_level(on_word, 0.025)
    assert not certify(**on_draw, seed=1).certificate.proven
    assert certify(**on_draw, seed=2, tries=3).certificate.proven


def test_a_later_look_verifies_and_verifying_is_no_look(cli):
    WORLD.fill(sample(WORLD.csv("pool.csv"), 200))
    line = "audit pool.csv --draw sample.csv"
    cli(f"{line} --threshold 0 --out first")
    cli(f"{line} --out second")
    before = Path("sample.draw.json").read_bytes()
    assert cli.json("verify second")["statement"].startswith("With 92.5% confidence")
    assert "together with 92.5%" in cli.json("verify first")["notes"][0]
    assert Path("sample.draw.json").read_bytes() == before


def test_a_label_that_is_reversed_after_a_result_counts_as_unsure():
    drawn = sample(POOL, 300, all_accepted=True)
    rows = WORLD.fill(drawn)
    first = audit(POOL, draw=drawn.record)
    mended = WORLD.truth.copy()
    mended[rows[~WORLD.truth[rows]][::3]] = True
    changes = int((mended != WORLD.truth).sum())
    replace(WORLD, truth=mended).fill(drawn)
    second = audit(POOL, draw=drawn.record)
    assert second.certificate.unseen_errors == first.certificate.unseen_errors
    assert second.observed.unsettled == changes > 20
    on_word = audit(POOL, draw=drawn.record, assume_corrections=True).certificate
    assert on_word.terms["checked_errors"] == first.certificate.terms["checked_errors"] - changes
    assert f"the {changes} labels reversed" in " ".join(on_word.assumptions)


def test_filling_in_a_blank_row_is_no_reversal():
    drawn = sample(POOL, 200, all_accepted=True)
    WORLD.fill(replace(drawn, triples=drawn.triples[:150]))
    assert audit(POOL, draw=drawn.record).observed.unsettled == 50
    WORLD.fill(drawn)
    result = audit(POOL, draw=drawn.record)
    assert result.observed.unsettled == 0 and result.certificate.delta == 0.05


def test_an_old_seed_gives_a_new_order_once_the_scores_or_the_rule_differ():
    first = sample(POOL, 200, seed=5)
    corrected = rescored(POOL, WORLD.memorised(rows_of(first.triples)))
    for number, (pool, rule) in enumerate([(corrected, {}), (POOL, {"threshold": 0.1})]):
        second = sample(pool, 200, f"{number}.csv", seed=5, **rule)
        assert len(set(first.triples) & set(second.triples)) < 50


def test_a_replaced_draw_still_serves_a_copy_of_its_sheet():
    first = sample(POOL, 200, threshold=0)
    WORLD.fill(replace(first, sheet="copy.csv"))
    assert "sample-replaced-1.draw.json" in " ".join(sample(POOL, 50, overwrite=True).notes)
    result = audit(POOL, draw="sample-replaced-1.draw.json", sheets=["copy.csv"])
    assert result.certificate.proven and set(result.part("checked").names()) == set(first.triples)


def test_a_record_that_has_been_looked_at_is_never_replaced():
    drawn = sample(POOL, 200, threshold=0)
    WORLD.fill(replace(drawn, sheet="copy.csv"))
    audit(POOL, draw=drawn.record, sheets=["copy.csv"])
    with pytest.raises(InputError, match="never replaced"):
        sample(POOL, 200, overwrite=True)


@pytest.mark.parametrize("job", ["certify", "certify with a graph", "audit on a word"])
def test_the_rows_that_are_set_aside_have_other_places_in_each_draw(job):
    places = set()
    for number in range(3):
        drawn = filled(f"{number}.csv")
        if job == "audit on a word":
            is_drawn = np.isin(np.arange(SIZE), rows_of(drawn.triples))
            result = audit(WORLD.pool(label=np.where(is_drawn, WORLD.truth, None)))
        else:
            graph = drawn.sheet if job == "certify" else [(f"h{i}", "r", "x") for i in range(60)]
            result = certify(
                graph, {"width": 2}, unlabelled=POOL, draw=drawn.record, epochs=1, objective="pool"
            )
        checked = set(result.part("checked").names())
        places.add(tuple(triple in checked for triple in sorted(drawn.triples)))
    assert len(places) == 3


def test_scores_that_came_after_the_draw_give_no_table_of_cutoffs():
    drawn = filled(all_accepted=True)
    audit(POOL, draw=drawn.record).report("before.html")
    corrected = rescored(POOL, np.where(WORLD.truth, 1, -1) + WORLD.scores)
    audit(corrected, draw=drawn.record).report("after.html")
    pages = [Path(f"{name}.html").read_text("utf-8") for name in ("before", "after")]
    assert ["surest answers" in page for page in pages] == [True, False]
