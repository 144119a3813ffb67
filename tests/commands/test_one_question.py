"""An audit follows from its draw's recorded question and the labels, whatever was asked before."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pacbound import InputError, audit, certify, holdout_bound, sample
from pacbound.claims.claim import users_words
from pacbound.claims.question import UNSEEN_BY_MODEL
from pacbound.claims.reasons import Code
from tests.habits import World, rescored, rows_of
from tests.wording import code_of, numbers_in

pytestmark = pytest.mark.usefixtures("here")
WORLD = World.of()
POOL, SIZE = WORLD.pool(), len(WORLD.truth)
EVERY_THRESHOLD = 8 * (SIZE + 1)
TINY = {"spec": {"width": 2}, "epochs": 1, "objective": "logistic"}


@pytest.fixture(autouse=True)
def no_ladder(monkeypatch):
    monkeypatch.setattr("pacbound.training.certifying._theorems", lambda *_: {})


def filled(name="sample.csv", pool=POOL, **more):
    drawn = sample(pool, 200, name, **more)
    WORLD.fill(drawn)
    return drawn


def has_level(result, level):
    errors, sizes = result.certificate.terms["checked_errors"], result.sizes
    expected = holdout_bound(errors, sizes.checked, sizes.unseen, level)
    return result.certificate.unseen_errors == expected.unseen_errors


@pytest.mark.parametrize(
    ("recorded", "asked", "parts"),
    [
        ({"threshold": 0}, {}, 1),
        ({"threshold": 0}, {"threshold": 0}, 1),
        ({"threshold": 0}, {"threshold": 0.1}, EVERY_THRESHOLD),
        ({"threshold": 0}, {"all_accepted": True}, EVERY_THRESHOLD),
        ({"threshold": 0}, {"lower_is_better": True}, EVERY_THRESHOLD),
        ({"all_accepted": True}, {"threshold": 0}, EVERY_THRESHOLD),
        ({}, {"threshold": 0}, EVERY_THRESHOLD),
        ({}, {"threshold": 0, "tries": 3}, 3),
        ({}, {"all_accepted": True}, 1),
        ({}, {}, 1),
        ({}, {"threshold_share": 0.5}, EVERY_THRESHOLD * 200),
    ],
)
def test_each_question_has_its_level_whatever_came_before(recorded, asked, parts):
    record = filled(**recorded).record
    first = audit(POOL, draw=record, **asked)
    assert has_level(first, 0.05 / parts) and first.certificate.delta == 0.05
    assert first.certificate.proven and first.meets(0.999)
    assert ("thresholds" in first.statement) == (parts >= EVERY_THRESHOLD)
    assert ("3" in numbers_in(first.statement)) == ("tries" in asked)
    audit(POOL, draw=record, threshold=0.3)
    assert audit(POOL, draw=record, **asked).certificate == first.certificate


@pytest.mark.parametrize("scores_at_the_draw", [None, -WORLD.scores])
def test_scores_that_the_draw_did_not_record_need_an_assumption(scores_at_the_draw):
    record = filled(pool=WORLD.pool(score=scores_at_the_draw), threshold=0).record
    result = audit(POOL, draw=record)
    assert code_of(result.certificate) is Code.UNRECORDED_SCORES
    assert ("carried_over" in result.claims) == (scores_at_the_draw is not None)
    assumed = audit(POOL, draw=record, assume_frozen=True)
    added = set(users_words(assumed.certificate)) - {UNSEEN_BY_MODEL.word}
    assert assumed.certificate.proven and any(x in assumed.statement for x in added)


def test_a_record_that_cannot_be_written_gives_the_same_limit(monkeypatch):
    def refuse(*arguments, **keywords):
        raise PermissionError

    record = filled(threshold=0).record
    with monkeypatch.context() as patch:
        patch.setattr("pacbound.files.draw_files.write_file", refuse)
        result = audit(POOL, draw=record)
    assert record.name in result.notes[-1]
    assert result.certificate == audit(POOL, draw=record).certificate


def test_a_second_model_on_the_same_labels_needs_a_word_or_a_plan():
    drawn = filled()
    on_draw = {"graph": drawn.sheet, "unlabelled": POOL, "draw": drawn.record, **TINY}
    assert certify(**on_draw).certificate.proven and certify(**on_draw).certificate.delta == 0.05
    assert code_of(certify(**on_draw, seed=1).certificate) is Code.SECOND_MODEL
    on_word = certify(**on_draw, seed=1, assume_frozen=True)
    assert on_word.certificate.proven and has_level(on_word, 0.05)
    assert not certify(**on_draw, seed=1).certificate.proven
    assert certify(**on_draw, seed=2, tries=3).certificate.proven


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
    assert str(changes) in numbers_in(" ".join(users_words(on_word)))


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
    with pytest.raises(InputError, match="never"):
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
    assert ["surest" in page for page in pages] == [True, False]
