import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pacbound
from pacbound import InputError, audit, holdout_bound, sample
from pacbound.claims.claim import reason_of
from pacbound.claims.reasons import Code
from pacbound.core.numbers import share_text
from pacbound.results.result import report_of
from tests.wording import code_of, naming, numbers_in

SIZE = 5_000
RNG = np.random.default_rng(0)
SCORES = RNG.normal(size=SIZE)
TRUTH = SCORES + 0.4 * RNG.normal(size=SIZE) > 0
POOL = pd.DataFrame(
    {
        "head": [f"e{i}" for i in range(SIZE)],
        "relation": RNG.choice(["p", "q", "r"], SIZE),
        "tail": "x",
        "score": SCORES,
    }
)
CHECKED = RNG.permutation(SIZE) < 600


def labelled(checked=CHECKED):
    return POOL.assign(label=np.where(checked, TRUTH, np.nan))


def fill(drawn, labels=None):
    sheet = pd.read_csv(drawn.sheet)
    sheet["label"] = TRUTH[sheet["head"].str[1:].astype(int)] if labels is None else labels
    sheet.to_csv(drawn.sheet, index=False)
    return sheet


def test_a_top_k_list(here):
    drawn = sample(POOL.drop(columns="score"), 300)
    fill(drawn, ["no"] * 60 + ["yes"] * 240)
    result = audit(POOL.drop(columns="score").iloc[::-1], draw=drawn.record, all_accepted=True)
    assert {"95%", "1,142", "4,700"} <= numbers_in(result.statement) and "false" in result.statement


def test_unsure_blank_and_missing_rows_are_errors(here):
    drawn = sample(POOL, 300)
    fill(drawn, ["?"] * 5 + [""] * 4 + ["yes"] * 291).iloc[:-3].to_csv(
        "back.csv", sep=";", index=False
    )
    result = audit(POOL, draw=drawn.sheet, sheets=["back.csv"], all_accepted=True)
    assert result.certificate.unseen_errors == holdout_bound(12, 300, 4_700).unseen_errors
    assert result.observed.settled_limit == holdout_bound(0, 300, 4_700).unseen_limit
    assert "12" in numbers_in(report_of(result).warnings[0])


@pytest.mark.filterwarnings("ignore:.*confidence")
@pytest.mark.parametrize(
    ("rounds", "size", "level", "delta"),
    [(2, None, 0.025, 0.05), (1, None, 0.05, 0.1)],
)
def test_a_second_batch(here, rounds, size, level, delta):
    first = sample(POOL, 200, rounds=rounds)
    fill(first, ["no"] * 10 + ["yes"] * 190)
    second = sample(POOL, size, "more.csv", extend=first.record)
    fill(second, "yes")
    assert set(first.triples).isdisjoint(second.triples)
    certificate = audit(POOL, draw=first.record, all_accepted=True).certificate
    assert certificate.delta == delta
    evenly = holdout_bound(10, second.drawn, SIZE - second.drawn, level).unseen_errors
    if (rounds, size) == (2, None):  # planned looks mostly fail together, and so cost less
        assert holdout_bound(10, 400, SIZE - 400).unseen_errors < certificate.unseen_errors < evenly
    else:
        assert certificate.unseen_errors == evenly


@pytest.mark.slow
def test_every_triple_is_equally_likely_to_be_drawn(here):
    pool = pacbound.read_graph(POOL[:10])
    drawn = [x for n in range(400) for x in sample(pool, 3, f"{n}/sample.csv", seed=n).triples]
    assert [drawn.count(x) / 400 for x in pool.names()] == pytest.approx([0.3] * 10, abs=0.08)


def test_the_guards_of_a_draw(here):
    drawn = sample(POOL, 50)
    sheet = fill(drawn)
    for call, message in (
        (lambda: audit(POOL[1:], draw=drawn.record), naming(SIZE, SIZE - 1)),
        (lambda: audit(POOL, draw=drawn.record, delta=0.2), naming("delta", "0.05")),
        (lambda: sample(POOL, 50), "exists"),
        (lambda: sample(POOL, extend=drawn.record, overwrite=True), naming("sample.csv", "never")),
        (lambda: sample(POOL, out="b.csv", extend=drawn.record, rounds=2), "rounds"),
        (lambda: sample(POOL, SIZE, "b.csv"), naming(SIZE)),
        (lambda: audit(POOL, threshold=0), "`pacbound.sample`"),
        (lambda: audit(labelled(), training=POOL[5:7]), naming(2, "line 6")),
    ):
        with pytest.raises(InputError, match=message):
            call()
    sheet.assign(label=~sheet.label).to_csv("other.csv", index=False)
    torn = audit(POOL, draw=drawn.record, sheets=[drawn.sheet, "other.csv"], threshold=0)
    assert torn.observed.unsettled == torn.sizes.checked
    extra = POOL[~POOL["head"].isin(sheet["head"])][:3].assign(label=True, pacbound_format=1)
    pd.concat([sheet, extra.drop(columns="score")]).to_csv("longer.csv", index=False)
    result = audit(POOL, draw=drawn.record, sheets=["longer.csv"], threshold=0)
    assert result.sizes.checked == 50 and re.search(naming(3, "longer.csv"), result.notes[-1])


def test_names_that_a_spreadsheet_would_run_come_back_as_themselves(here):
    rows = [
        (name, "-r", "007") for name in ("=1+1", "'=1+1", "@x", 'a,"b"\nc', " NA", "1e3", "Zoë")
    ]
    drawn = sample(rows, 6)
    assert pacbound.read_graph(drawn.sheet).names() == list(drawn.triples)
    sheet = fill(drawn, "yes")
    assert not sheet["head"].str.match(r"[=@\d ]").any()
    sheet.drop(columns="pacbound_format").to_csv(drawn.sheet, index=False)
    result = audit(rows, draw=drawn.record, all_accepted=True)
    assert result.observed.unsettled == 0
    result.save("out")
    assert set(pacbound.read_graph("out/predictions.csv").names()) == set(rows)


def test_a_guarantee_needs_a_draw_or_the_users_word_and_no_shift():
    assert code_of(audit(labelled(), threshold=0).certificate) is Code.NO_DRAW
    assert audit(labelled(), threshold=0, assume_uniform=True).certificate.proven
    for checked, cause in (
        (CHECKED & (abs(SCORES) > 0.5), "scores"),
        (CHECKED & (POOL.relation != "p"), "relations"),
    ):
        certificate = audit(labelled(checked), threshold=0, assume_uniform=True).certificate
        assert code_of(certificate) is Code.UNSEEN_DIFFER
        assert (
            cause in reason_of(certificate).values["shift"]
            and "pacbound sample" in certificate.withheld
        )


def test_arrays_give_the_data_frames_result_and_the_breakdown_adds_up():
    labels = [bool(x) if seen else None for x, seen in zip(TRUTH, CHECKED, strict=True)]
    result = audit(POOL.iloc[:, :3].to_numpy(), scores=SCORES, labels=labels, threshold=0)
    assert result.certificate == audit(labelled(), threshold=0).certificate
    accepted, breakdown = SCORES > 0, result.breakdown
    counts = [
        int(x.sum()) for x in (CHECKED & accepted & ~TRUTH, CHECKED & accepted, ~CHECKED & accepted)
    ]
    assert breakdown.accepted.unseen_errors == holdout_bound(*counts, 0.05 / 3).unseen_errors
    assert breakdown.rejected.errors == (CHECKED & ~accepted & TRUTH).sum()
    for part in breakdown.relations:
        assert part.unseen == (~CHECKED & (POOL.relation == part.name)).sum()
        assert (
            part.unseen_errors
            == holdout_bound(part.errors, part.checked, part.unseen, 0.05 / 9).unseen_errors
        )


def test_a_fitted_threshold_never_sees_the_checked_rows():
    result = audit(labelled().assign(score=SCORES + 7))
    assert result.threshold == pytest.approx(7, abs=0.3)
    assert (result.sizes.support, result.sizes.checked) == (150, 450)
    table = labelled().assign(score=SCORES + 7)
    is_checked = table["head"].isin([head for head, _, _ in result.part("checked").names()])
    assert (
        audit(table.assign(label=table.label.where(~is_checked, 1 - table.label))).threshold
        == result.threshold
    )


def test_a_tie_with_the_threshold_is_an_error():
    assert audit(labelled().assign(score=0.5), threshold=0.5).observed.checked_error == 1


def test_the_largest_confident_subset(here):
    result = audit(labelled(), threshold=0, assume_uniform=True, max_error=0.03)
    found, inside = result.subset, np.abs(SCORES) >= result.subset.cutoff
    wrong = (SCORES > 0) != TRUTH
    counts = [int((x & inside).sum()) for x in (CHECKED & wrong, CHECKED, ~CHECKED)]
    assert found.part.unseen_limit == holdout_bound(*counts, 0.05 / 12).unseen_limit <= 0.03
    assert 0.3 < inside.mean() < 0.9
    result.save("out")
    table = pd.read_csv("out/predictions.csv")
    assert (table.in_confident_subset == "yes").sum() == inside.sum()
    assert ((table.prediction == "accept") == (table.score > 0)).all() and len(table) == SIZE
    strict = audit(labelled(CHECKED & (np.arange(SIZE) % 4 == 0)), threshold=0, max_error=0.03)
    assert strict.subset.part is None and not strict.claims.get("confident")


def test_a_model_no_better_than_the_commoner_label_is_called_so():
    result = audit(labelled(), threshold=-9)
    assert not result.observed.beats_commoner
    assert share_text(result.observed.commoner_checked_error) in report_of(result).warnings[0]
    assert not report_of(audit(labelled(), threshold=0)).warnings


def test_with_every_row_labelled_the_limit_is_for_further_triples():
    result = audit(labelled()[CHECKED], threshold=0, assume_uniform=True)
    assert (
        result.certificate.unseen_limit
        == holdout_bound(int(((SCORES > 0) != TRUTH)[CHECKED].sum()), 600).unseen_limit
    )
    assert result.certificate.triples in result.statement and result.certificate.most is None


def test_a_record_from_a_newer_version_is_refused(here):
    record = sample(POOL, 5).record
    Path(record).write_text(json.dumps({**json.loads(record.read_text()), "format_version": 99}))
    with pytest.raises(InputError, match="newer"):
        audit(POOL, draw=record)


@pytest.mark.extra
def test_a_real_pykeen_model(here, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(here))
    pipeline, datasets = (
        pytest.importorskip(f"pykeen.{name}") for name in ("pipeline", "datasets")
    )
    from pykeen.predict import predict_triples

    from pacbound.core.splits import labelled_pool

    data = datasets.UMLS()
    model = pipeline.pipeline(
        dataset=data,
        model="DistMult",
        epochs=15,
        random_seed=0,
        optimizer_kwargs={"lr": 0.02},
        use_tqdm=False,
        device="cpu",
    ).model
    pool, learnt = (
        labelled_pool(pacbound.read_graph("umls"), "uniform", 0)[0],
        set(map(tuple, data.training.triples)),
    )
    truth = {
        x: label for x, label in zip(pool.names(), pool.labels, strict=True) if x not in learnt
    }
    scored = pacbound.pykeen_scores(model, data.training, list(truth))
    theirs = (
        predict_triples(model, triples=list(truth), triples_factory=data.training)
        .process(data.training)
        .df
    )
    table = pacbound.read_graph(theirs)
    assert dict(zip(scored.names(), scored.scores, strict=True)) == pytest.approx(
        dict(zip(table.names(), table.scores, strict=True)), abs=1e-5
    )
    drawn = sample(scored, 800)
    fill(drawn, [truth[x] for x in drawn.triples])
    result = audit(scored, draw=drawn.record, training=data.training.triples)
    unseen = result.part("unseen")
    error = np.mean((unseen.scores > result.threshold) != [truth[x] for x in unseen.names()])
    assert result.certificate.proven and error <= result.certificate.unseen_limit < 0.25
    assert not [note for note in scored.notes if "factory" in note]
    raw = pacbound.pykeen_scores(model, data.training, pool)
    assert sample(raw, 10, "raw.csv").pool_size == len(truth)

    from pykeen.triples import TriplesFactory

    with pytest.raises(InputError, match=naming(135, 14, "factory")):
        pacbound.pykeen_scores(model, datasets.Nations().training, list(truth))
    shuffled = dict(zip(data.entity_to_id, RNG.permutation(135).tolist(), strict=True))
    other = TriplesFactory.from_labeled_triples(data.training.triples, entity_to_id=shuffled)
    with pytest.warns(UserWarning, match="factory"):
        pacbound.pykeen_scores(model, other, list(truth))
    strangers = [("nobody", "isa", "entity"), ("alga", "isa", "entity")]
    with pytest.raises(InputError, match="nobody"):
        pacbound.pykeen_scores(model, data.training, strangers)
    assert np.isnan(
        pacbound.pykeen_scores(model, data.training, strangers, "error").scores
    ).tolist() == [True, False]


def test_the_adapter_opens_no_pickle():
    with pytest.raises(InputError, match=naming("trained_model.pkl", "pickle")):
        pacbound.pykeen_scores("trained_model.pkl", None, POOL)
