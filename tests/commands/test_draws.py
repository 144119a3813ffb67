"""What a recorded draw vouches for, and what it leaves to the user's word."""

import json
import math
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import pacbound
from pacbound import InputError, audit, certify, holdout_bound, sample
from pacbound.claims.claim import users_words
from pacbound.claims.question import UNSEEN_BY_MODEL
from pacbound.claims.reasons import Code
from pacbound.results.result import report_of
from pacbound.stats.boundary import Rounds
from tests.habits import World, rescored, rows_of
from tests.wording import code_of, naming, numbers_in

pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.filterwarnings("ignore:.*confidence"),
]
WORLD = World.of()
POOL, SIZE = WORLD.pool(), len(WORLD.truth)
VERDICTS = WORLD.scores > 0


def filled(pool=POOL, size=200, **more):
    drawn = sample(pool, size, **more)
    return drawn, WORLD.fill(drawn)


def errors_among(rows):
    return int(((WORLD.scores > 0) != WORLD.truth)[rows].sum())


def on_your_word(result):
    """Return the assumptions that only the user can vouch for, as one text."""
    return " ".join(users_words(result.certificate))


def test_each_draw_is_new_and_its_recorded_seed_repeats_it():
    first, second = sample(POOL, 100), sample(POOL, 100, "b.csv")
    assert len(set(first.triples) & set(second.triples)) < 20
    assert json.loads(first.record.read_text())["seed"] == first.seed
    assert sample(POOL, 100, "c.csv", seed=first.seed).triples == first.triples


def test_a_labelled_draws_seed_gives_a_fresh_order_in_its_folder():
    drawn, _ = filled(seed=5)
    assert "seed" in on_your_word(audit(POOL, draw=drawn.record))
    for size in (200, 400):
        again, _ = filled(size=size, out=f"{size}.csv", seed=5)
        assert len(set(again.triples) & set(drawn.triples)) < 90 and again.number > 1
        assert audit(POOL, draw=again.record).certificate.proven


@pytest.mark.parametrize("is_there_at_the_draw", [True, False])
def test_a_judges_verdicts_in_the_pool_never_count(is_there_at_the_draw):
    judged = WORLD.pool(label=VERDICTS)
    drawn = sample(judged if is_there_at_the_draw else POOL, 200)
    with pytest.raises(InputError, match=naming("sample.csv", "`sheets`", "filled")):
        audit(judged, draw=drawn.record, threshold=0)
    rows = WORLD.fill(drawn)
    result = audit(judged, draw=drawn.record, threshold=0)
    assert result.certificate.terms["checked_errors"] == errors_among(rows) > 0
    assert any(re.search(naming(1_500, "unused"), note) for note in result.notes)
    drawn.sheet.unlink()
    with pytest.raises(InputError, match=naming("record", "`sheets`")):
        certify([("a", "r", "b")], unlabelled=judged, draw=drawn.record)


@pytest.mark.parametrize("before", [None, [None] * SIZE, VERDICTS])
def test_labels_put_into_the_pool_for_the_draw_count(before):
    drawn = sample(WORLD.pool(label=before), 200)
    rows = rows_of(drawn.triples)
    answers = [x if i in rows else None for i, x in enumerate(WORLD.truth)]
    result = audit(WORLD.pool(label=answers), draw=drawn.record, threshold=0)
    assert result.certificate.terms["checked_errors"] == errors_among(rows)
    with pytest.raises(InputError, match=naming("sample.draw.json", "`extend`")):
        sample(WORLD.pool(label=answers), 200, overwrite=True)


def test_a_column_of_ones_without_a_header_is_not_taken_for_labels(write):
    write("".join("\t".join([*triple, "1.0"]) + "\n" for triple in WORLD.triples()), "ones.tsv")
    with pytest.raises(InputError, match=naming("ones.tsv", "header", "score")):
        audit("ones.tsv", all_accepted=True, assume_uniform=True)
    drawn = sample("ones.tsv", 50)
    with pytest.raises(InputError, match=naming("sample.csv", "`sheets`")):
        audit("ones.tsv", draw=drawn.record, all_accepted=True)
    blank = drawn.sheet.read_text("utf-8").partition("\n")[2]
    for text in (blank, blank.replace(",,", ",no,")):
        write(text, drawn.sheet)
        with pytest.raises(InputError, match="head,relation,tail,label"):
            audit("ones.tsv", draw=drawn.record, all_accepted=True)


def test_a_blank_second_sheet_and_another_draws_sheet_are_refused():
    drawn, _ = filled(size=5, rounds=2, seed=1)
    other, _ = filled(size=5, out="other.csv", seed=2)
    with pytest.raises(InputError, match=naming("other.csv", "-replaced")):
        audit(POOL, draw=drawn.record, sheets=[other.sheet])
    sample(POOL, out="second.csv", extend=drawn.record)
    with pytest.raises(InputError, match=naming("second.csv", "`sheets`")):
        audit(POOL, draw=drawn.record)


def test_changed_scores_need_the_users_word_and_a_clear_shift_overrules_it():
    drawn, rows = filled()
    assert UNSEEN_BY_MODEL.word not in on_your_word(audit(POOL, draw=drawn.record))
    changed = rescored(POOL, WORLD.scores + 0.01)
    unproven = audit(changed, draw=drawn.record).certificate
    assert code_of(unproven) is Code.UNRECORDED_SCORES and "--assume-frozen" in unproven.withheld
    assert not audit(changed, draw=drawn.record, assume_uniform=True).certificate.proven
    promised = audit(changed, draw=drawn.record, assume_frozen=True)
    assert promised.certificate.proven and UNSEEN_BY_MODEL.word in on_your_word(promised)
    # A plain list's limit does not use the scores. Its confident subset does.
    assert audit(changed, draw=drawn.record, all_accepted=True).certificate.proven
    assert not audit(
        changed, draw=drawn.record, all_accepted=True, max_error=0.1
    ).certificate.proven
    assert "scores" in " ".join(sample(changed, out="b.csv", extend=drawn.record).notes)
    Path("b.csv").unlink()
    sure = rescored(POOL, np.where(np.isin(range(SIZE), rows), 9 * WORLD.scores, WORLD.scores))
    assert (
        code_of(audit(sure, draw=drawn.record, assume_frozen=True).certificate) is Code.SCORE_LEAK
    )


def test_scores_that_lost_only_their_last_digits_are_the_same_unless_their_order_changed():
    drawn, _ = filled()
    saved_again = [float(f"{score:.15g}") for score in WORLD.scores]
    assert saved_again != WORLD.scores.tolist()
    assert audit(rescored(POOL, np.array(saved_again)), draw=drawn.record).certificate.proven
    close = 1 + 1e-12 * WORLD.scores
    drawn, _ = filled(rescored(POOL, close), out="close.csv")
    assert not audit(rescored(POOL, close[::-1]), draw=drawn.record).certificate.proven


@pytest.mark.parametrize("relation", ["r", "inverse of r"])
@pytest.mark.parametrize("is_dense", [False, True])
def test_drawn_facts_that_come_back_backwards_withhold_the_guarantee(cli, relation, is_dense):
    drawn, rows = filled(WORLD.csv("pool.csv"), threshold=0)
    pairs = WORLD.triples(slice(None) if is_dense else slice(0, None, 9))
    training = [(head, "other", tail) for head, _, tail in pairs] + [("a", "r", "b")]
    assert audit("pool.csv", draw=drawn.record, training=training).certificate.proven
    training += [(tail, relation, head) for head, _, tail in WORLD.triples(rows[WORLD.truth[rows]])]
    result = audit("pool.csv", draw=drawn.record, training=training)
    assert code_of(result.certificate) is Code.PAIR_LEAK
    result.save("out")
    assert result.certificate.withheld in cli.json("verify out")["statement"]


@pytest.mark.parametrize("by", ["column", "file"])
def test_known_facts_are_left_out_before_anyone_labels_them(cli, write, by):
    is_known = WORLD.truth & (np.arange(SIZE) % 2 == 0)
    write("".join("\t".join(x) + "\n" for x in WORLD.triples(is_known)), "known.tsv")
    WORLD.csv("pool.csv", **({"in_training": is_known} if by == "column" else {}))
    drawn, rows = filled("pool.csv", training="known.tsv" if by == "file" else None, rounds=2)
    rows = np.append(rows, WORLD.fill(sample("pool.csv", out="b.csv", extend=drawn.record)))
    new = int((~is_known).sum())
    assert drawn.pool_size == new and not is_known[rows].any()
    found = cli.json("audit pool.csv --draw sample.csv --all-accepted --training known.tsv")
    expected = Rounds(new, 200, 2, 0.05).most_unseen_errors(int((~WORLD.truth[rows]).sum()), 2)
    assert found["certificate"]["unseen_errors"] == expected
    assert f"{new:,}" in numbers_in(found["statement"])
    on_draw = {"unlabelled": "pool.csv", "draw": drawn.record, "tries": 2}
    learnt = certify("known.tsv", {"width": 4}, epochs=1, **on_draw)
    assert learnt.sizes.unseen == new - 400 and learnt.certificate.proven


def test_training_triples_that_were_not_left_out_are_refused():
    drawn, _ = filled()
    marks = np.arange(SIZE) < 7
    with pytest.raises(InputError, match=naming(7, "in_training")):
        audit(WORLD.pool(in_training=marks), draw=drawn.record)
    with pytest.raises(InputError, match=naming(7, "in_training")):
        audit(WORLD.pool(in_training=marks), labels=WORLD.truth, all_accepted=True)
    with pytest.raises(InputError, match="another model"):
        sample(POOL, out="b.csv", extend=drawn.record, training=WORLD.triples(marks))


@pytest.mark.parametrize("spelt", [str.upper, " {}_".format, "<http://example.org/kg#{}>".format])
def test_training_triples_are_known_however_they_are_spelt(spelt):
    known = WORLD.triples(slice(500))
    training = [tuple(map(spelt, triple)) for triple in known]
    assert sample(POOL, 200, "a.csv", training=training).pool_size == SIZE - 500
    with pytest.raises(InputError, match=naming(500, "spel")):
        audit(POOL, draw=filled()[0].record, training=training)
    ranks = dict(zip(("head", "relation", "tail"), zip(*known, strict=True), strict=True))
    with pytest.raises(InputError, match="spel"):
        pacbound.rank(ranks={**ranks, "tail_rank": [1] * 500}, training=training)


def test_rows_whose_split_is_train_are_left_out():
    pool = WORLD.pool(split=["Train"] * 500 + ["test"] * (SIZE - 500))
    assert rows_of(sample(pool, 200).triples).min() >= 500


def test_training_triples_under_other_names_are_refused_or_noted():
    drawn, _ = filled()
    for call in (
        lambda **x: audit(POOL, draw=drawn.record, **x),
        lambda **x: sample(POOL, 5, "b.csv", **x),
    ):
        with pytest.raises(InputError, match=naming("('0', '0', '1')", " id")):
            call(training=np.array([[0, 0, 1], [1, 0, 2]]))
        notes = " ".join(call(training=[("a", "r", "b")]).notes)
        assert "entity" in notes and "also" not in notes


def test_a_rule_that_the_draw_fixed_is_used_and_another_must_be_paid_for():
    drawn, rows = filled(threshold=0)
    result = audit(POOL, draw=drawn.record)
    assert result.threshold == 0 and result.sizes.checked == 200
    assert "rule" not in on_your_word(result)
    with pytest.raises(InputError, match="threshold"):
        sample(POOL, out="b.csv", extend=drawn.record, threshold=1)
    paid = audit(POOL, draw=drawn.record, threshold=1e-12, tries=10)
    expected = holdout_bound(errors_among(rows), 200, SIZE - 200, 0.005)
    assert (paid.certificate.unseen_errors, paid.certificate.delta) == (
        expected.unseen_errors,
        0.05,
    )


def test_no_seed_moves_a_fitted_threshold():
    drawn, _ = filled()
    with pytest.raises(InputError, match=naming("`seed`", "effect")):
        audit(POOL, draw=drawn.record, seed=1)


def test_certify_pays_for_tries_in_its_limit_and_its_ladder():
    one, five = (certify("generated", {"width": 4}, epochs=1, tries=k) for k in (1, 5))
    errors, sizes = one.certificate.terms["checked_errors"], one.sizes
    expected = holdout_bound(errors, sizes.checked, sizes.unseen, 0.01)
    assert five.certificate.unseen_errors == expected.unseen_errors
    growth = (
        five.bounds["explicit"].terms["confidence"] - one.bounds["explicit"].terms["confidence"]
    )
    assert growth == pytest.approx(math.log(5)) and "tried" in on_your_word(one)


@pytest.mark.parametrize("rule", [{"all_accepted": True}, {"threshold": 0.1}])
def test_the_printed_rule_selects_exactly_the_certified_rows(rule):
    scores = 0.1 + WORLD.scores * 1e-9
    drawn, rows = filled(rescored(POOL, scores), 600, **rule)
    result = audit(rescored(POOL, scores), draw=drawn.record, max_error=0.05)
    text, unseen = report_of(result).highlights[0], np.delete(scores, rows)
    chosen = unseen >= float(re.search(r"of (\S+) or more", text)[1])
    if "threshold" in rule:
        chosen |= unseen <= float(re.search(r"of (\S+) or less", text)[1])
        distance = float(re.search(r"at least (\S+) from", text)[1])
        assert (chosen == (np.abs(unseen - 0.1) >= distance)).all()
    assert chosen.sum() == result.subset.part.unseen < len(unseen)
    assert {"5%", "95%"} <= numbers_in(text)


def test_off_the_plan_only_one_fixed_model_gets_the_cheaper_level():
    drawn, _ = filled()
    WORLD.fill(sample(POOL, 30, "b.csv", extend=drawn.record))
    background, cheap, dear = (
        [(f"h{i}", "r", "x") for i in range(60)],
        0.005 / 231,
        0.005 / 231 / 230,
    )
    on_draw = {"draw": drawn.record, "tries": 10}
    learn = {"spec": {"width": 4}, "unlabelled": POOL, "epochs": 2, **on_draw}
    for result, level in (
        (audit(POOL, **on_draw, threshold=0), 0.005),
        (audit(POOL, **on_draw), dear),
        (certify(background, **learn, objective="logistic"), cheap),
        (certify(background, **learn), dear),
        (certify(drawn.sheet, **learn), dear),
    ):
        errors, sizes = result.certificate.terms["checked_errors"], result.sizes
        expected = holdout_bound(errors, sizes.checked, sizes.unseen, level)
        assert result.certificate.unseen_errors == expected.unseen_errors
    gibbs = certify(background, **learn, method="pac-bayes", objective="logistic")
    expected = pacbound.gibbs_bound(
        gibbs.observed.checked_error, gibbs.certificate.terms["kl"], 230, SIZE, dear / 2
    )
    assert gibbs.certificate.unseen_limit == pytest.approx(expected.unseen_limit)
    terms = gibbs.bounds["explicit"].terms
    assert terms["confidence"] == pytest.approx(math.log(4 * terms["theta"] / dear))


@pytest.mark.parametrize("protocol", ["standard", "paper"])
def test_a_kept_split_with_generated_false_triples_proves_nothing(write, protocol):
    for part, rows in (("train", slice(80)), ("test", slice(80, 110))):
        write("".join("\t".join(x) + "\n" for x in WORLD.triples(rows)), f"data/{part}.txt")
    spec = {"encoder": "none", "width": 4, "norm": 1}
    options = {"protocol": protocol, "keep_split": True, "assume_uniform": True, "epochs": 1}
    assert code_of(certify("data", spec, options).certificate) is Code.GENERATED_IN_PAIRS
    assert not pacbound.layerwise_bound(pacbound.train("data", spec, options)).proven
    assert not pacbound.graph_stats("data", spec, options=options).uniform
    assert pacbound.graph_stats("generated", spec).uniform


def test_an_extension_says_its_cost_before_it_records_anything(cli):
    drawn, _ = filled(WORLD.csv("pool.csv"))
    before = drawn.record.read_bytes()

    def decline(cost):
        raise KeyError(cost)

    with pytest.raises(KeyError, match=naming("90%", "95%")):
        sample("pool.csv", out="b.csv", extend=drawn.record, on_cost=decline)
    assert drawn.record.read_bytes() == before and not Path("b.csv").exists()
    with pytest.warns(UserWarning, match="90%"):
        sample("pool.csv", out="b.csv", extend=drawn.record)
    assert cli("sample pool.csv --extend sample.csv --out c.csv").stderr.count("is 85%") == 1


def test_the_next_command_that_sample_prints_runs(cli, write):
    write("Title\n" + "".join(f"{h};{t};{r};0,5\n" for h, r, t in WORLD.triples()), "my pool.csv")
    flags = "--columns head,tail,relation,score --skip-lines 1 --no-header --delimiter ';' --trim"
    printed = cli(f"sample 'my pool.csv' --size 20 {flags}").stdout.splitlines()[1]
    sheet = Path("sample.csv")
    sheet.write_text(sheet.read_text("utf-8").replace(",,", ",yes,"), "utf-8")
    text = cli(shlex.join(shlex.split(printed)[1:])).stdout
    assert {"95%", "1,480"} <= numbers_in(text.splitlines()[0])
