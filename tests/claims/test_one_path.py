"""Every command has the same outputs and checks, and a new claim or method gets them for free."""

import html
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import pacbound
from pacbound import InputError
from pacbound.claims.claim import Limits, Quantity, Wording, claim_of
from pacbound.claims.classifier import unseen_error
from pacbound.claims.estimators import BINOMIAL, HOLDOUT
from pacbound.claims.further import FURTHER, FURTHER_CLAIMS
from pacbound.learn.methods import METHODS, Holdout
from tests.habits import World
from tests.properties.test_coverage import covers
from tests.wording import naming, verdict_of

WORLD = World.of(600)
RANKS = "head,relation,tail,tail_rank\n"
QUICK = "--model distmult --width 4 --epochs 1"
# For each command: its line, a requirement that it meets and one that it does not, and its claim.
COMMANDS = {
    "audit": ("audit pool.csv --draw sample.csv", "recall=50%", "recall=99%", "recall"),
    "certify": (f"certify {QUICK}", "90%", "1%", "error"),
    "rank": (f"rank generated {QUICK} --assume-uniform", "mrr=0.001", "0.9", "mrr"),
    "table": ("rank --ranks good.csv --assume-uniform", "hits@3=90%", "0.999", "hits@3"),
    "answers": ("compare pool.csv worse.csv --draw both.csv", "0", "-0.9", "difference"),
    "ranks": (
        "compare good.csv poor.csv --ranks --assume-uniform --assume-fixed-filter",
        "mrr=0",
        "mrr=0.9",
        "mrr",
    ),
    "train": (f"train {QUICK}", None, "layerwise=0.5", "layerwise"),
}


@pytest.fixture
def files(write):
    WORLD.fill(pacbound.sample(WORLD.csv("pool.csv"), 200, threshold=0))
    replace(WORLD, scores=WORLD.scores - 2).csv("worse.csv")
    WORLD.fill(pacbound.sample("pool.csv", 80, "both.csv", against="worse.csv", threshold=0))
    for name, rank in (("good", 1), ("poor", 5)):
        write(RANKS + "".join(f"h{i},r,t,{rank}\n" for i in range(200)), f"{name}.csv")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_shown_saved_gated_and_verified(cli, files, command):
    line, reached, missed, name = COMMANDS[command]
    found = cli.json(f"{line} --out out --report page.html --markdown a.md --require={missed}", 1)
    assert not found["gate"]["met"] and found["claims"][name]["proven"]
    assert html.unescape(Path("a.md").read_text("utf-8")).startswith(f"**{verdict_of(found)}")
    assert found["statement"][:25] in Path("page.html").read_text("utf-8")
    assert not reached or "\nMet: " in cli(f"{line} --require={reached}").stdout
    assert cli.json("verify out")["statement"][:20] == found["statement"][:20]

    saved = json.loads(Path("out/result.json").read_text("utf-8"))
    end = "high" if saved["claims"][name]["high"] else "low"
    saved["claims"][name][end] *= 0.9
    Path("out/result.json").write_text(json.dumps(saved))
    assert f"claims.{name}.{end}" in cli("verify out", status=1).stdout


def test_a_claim_that_is_only_listed_reaches_every_output(cli, files, monkeypatch):
    def specificity(log, predictions):
        rows = log.split.checked[log.signs[log.split.checked] < 0]
        wording = Wording(is_higher_better=True, family=FURTHER)
        values = predictions.margins[rows] < 0
        quantity = Quantity("specificity", "Specificity", "the false ones", values, wording=wording)
        return claim_of(log, quantity, BINOMIAL)

    monkeypatch.setitem(FURTHER_CLAIMS, "specificity", specificity)
    line = "audit pool.csv --draw sample.csv --out out --markdown a.md --require specificity=60%"
    gate = cli.json(line)["gate"]
    assert gate["met"] and "specificity" in gate["required"] and "60%" in gate["required"]
    for name in ("out/report.html", "out/result.json", "a.md"):
        assert "Specificity" in Path(name).read_text("utf-8")
    assert cli.json("verify out")["verified"]
    assert not pacbound.audit(WORLD.pool(label=WORLD.truth), threshold=0).meets("specificity=1%")


def test_recall_is_the_exact_limit_with_each_unsure_row_at_its_worst():
    labels = [True] * 100 + ["unsure"] * 10 + [False] * 40 + [None] * 450
    scores = [1] * 90 + [-1] * 10 + [1] * 6 + [-1] * 4 + [1] * 490
    recall = pacbound.audit(WORLD.triples(), scores=scores, labels=labels, threshold=0).claims[
        "recall"
    ]
    exact = stats.binomtest(90, 104, alternative="greater").proportion_ci(0.95).low
    assert (recall.checked, recall.low) == (104, pytest.approx(exact))


@pytest.mark.slow
def test_the_limit_on_recall_holds():
    rng, truth, failures = np.random.default_rng(0), np.mean(WORLD.scores[WORLD.truth] > 0), []
    for _ in range(600):
        labels = np.where(rng.permutation(600) < 80, WORLD.truth, None)
        failures.append(
            pacbound.audit(WORLD.pool(label=labels), threshold=0).claims["recall"].low > truth
        )
    assert covers(failures)


def test_a_doubt_about_the_log_withholds_every_claim_on_it():
    labels = np.where(np.arange(600) < 200, WORLD.truth, None)
    result = pacbound.certify(WORLD.pool(label=labels), {"width": 4}, epochs=1)
    assert {"error", "recall", "missed", "accepted", "layerwise"} <= result.claims.keys()
    assert (
        {claim.withheld for claim in result.claims.values() if claim.name != "paper"}
        == {result.certificate.withheld}
        != {None}
    )


def test_a_comparison_of_results_in_memory_verifies_from_its_folder(cli):
    spec = {"encoder": "none", "decoder": "distmult", "width": 4}
    both = (pacbound.rank("generated", spec, epochs=x, assume_uniform=True) for x in (1, 2))
    comparison = pacbound.compare(*both)
    comparison.save("out")
    assert comparison.proven and cli.json("verify out")["verified"]


def test_an_audit_takes_a_model_in_place_of_its_scores():
    run = pacbound.train("generated", {"width": 4}, epochs=2)
    pool = pacbound.read_graph("generated").names(slice(200))
    labels = [i % 4 > 0 if i % 2 == 0 else None for i in range(200)]
    for model in (run.predictor, run.predictor.score):
        by_model, by_array = (
            pacbound.audit(pool, scores=x, labels=labels, threshold=0)
            for x in (model, run.predictor.score(pool))
        )
        assert by_model.to_dict() == by_array.to_dict()
    with pytest.raises(InputError, match=naming("function", "(1,)")):
        pacbound.audit(pool, scores=lambda triples: [1], labels=labels)


class Cautious(Holdout):
    def judge(self, log, predictor, seed):
        finding = super().judge(log, predictor, seed)
        giving_up = replace(HOLDOUT, limits=lambda errors, _: Limits(high=1.0, most=errors.unseen))
        error = claim_of(log, unseen_error(log, np.ones(len(log.split.checked))), giving_up)
        return replace(finding, error=error, rows=(("Care taken", "7 units"),))


def test_a_new_method_is_one_class_and_one_registration(cli, here, monkeypatch):
    monkeypatch.setitem(METHODS, "cautious", (__name__, "Cautious"))
    text = cli("certify --method cautious --epochs 1 --width 4 --out out --details").stdout
    assert "vacuous" in text.splitlines()[0] and "7 units" in text
    assert "7 units" in (here / "out/report.html").read_text("utf-8")
    assert cli.json("verify out")["verified"]
