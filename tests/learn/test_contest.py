"""Candidates that all look plausible, a graph of facts, and a few labels."""

import functools
import re
from dataclasses import replace

import numpy as np
import pytest
import torch

import pacbound
from pacbound import InputError, ModelSpec, certify
from pacbound.core.graph import UNLABELLED, locate
from pacbound.core.model_spec import PRESETS
from pacbound.core.splits import labelled_pool
from pacbound.learn import loop
from pacbound.learn.learner import with_own_weights
from pacbound.readers.generated import generated_graph
from tests.commands.test_certifying import fill, same_weights
from tests.wording import naming

GRAPH = labelled_pool(generated_graph(40, 3, 900, kinds=4), "uniform", 0)[0]
IS_CANDIDATE = np.random.default_rng(0).random(len(GRAPH)) < 0.5
CANDIDATES, FACTS = GRAPH.names(IS_CANDIDATE), GRAPH.names(~IS_CANDIDATE & (GRAPH.labels == 1))
TRUTH = set(GRAPH.names(GRAPH.labels == 1))
SMALL, BRIEF = {"width": 8}, {"epochs": 3, "batch_size": 1_000}


@pytest.fixture(autouse=True)
def quick(monkeypatch, request):
    if "search" not in request.node.name:
        monkeypatch.setattr("pacbound.learn.learner.SEARCHED_SIZES", ())
    if "ladder" not in request.node.name:
        monkeypatch.setattr("pacbound.training.certifying._theorems", lambda *_: {})


@pytest.fixture
def drawn(here):
    batch = pacbound.sample(CANDIDATES, 200)
    fill(batch.sheet, TRUTH.__contains__)
    return batch


@pytest.fixture
def on_draw(drawn):
    return functools.partial(certify, unlabelled=CANDIDATES, draw=drawn.record)


def unseen_errors(result):
    unseen = result.part("unseen").names()
    return int(((result.score(unseen) > 0) != [x in TRUTH for x in unseen]).sum())


def training(result):
    return result.to_dict()["training"]


@pytest.mark.parametrize("objective", ["auto", "ranking", "pool"])
def test_only_the_labels_that_were_set_aside_reach_the_model(drawn, on_draw, objective):
    first = on_draw(FACTS, SMALL, objective=objective, **BRIEF)
    checked = set(first.part("checked").names())
    assert len(checked) == 150 and checked < set(drawn.triples)
    fill(drawn.sheet, lambda triple: (triple in TRUTH) ^ (triple in checked))
    second = on_draw(FACTS, SMALL, objective=objective, assume_corrections=True, **BRIEF)
    assert same_weights(first.model, second.model)
    assert second.observed.checked_error == pytest.approx(1 - first.observed.checked_error)
    if objective != "auto":
        fill(drawn.sheet, lambda triple: triple not in TRUTH)
        third = on_draw(FACTS, SMALL, objective=objective, assume_corrections=True, **BRIEF)
        assert same_weights(first.model.true_score, third.model.true_score)
        assert not same_weights(first.model.boundary, third.model.boundary)


def test_a_ranker_is_saved_verified_and_stressed_with_its_ladder(drawn, cli, write):
    write("\n".join(map("\t".join, FACTS)), "facts.tsv")
    write("\n".join(map("\t".join, CANDIDATES)), "candidates.tsv")
    line = f"certify facts.tsv --unlabelled candidates.tsv --draw {drawn.record} --out out"
    shown = cli(f"{line} --objective ranking --threshold-share 30% --details").stdout
    assert re.search(r"ranking.* 60 .*boundary", shown)
    assert set(pacbound.read_graph("out/predictions.csv").names()) == set(CANDIDATES)
    saved = pacbound.load("out")
    assert saved.predictor.spec.decoder == saved.result["model"]["decoder"] == "complex"
    assert saved.result["certificate"]["unseen_limit"] < 0.4  # guessing errs on half
    assert saved.result["bounds"]["layerwise"]["proven"]
    assert cli.json("verify out")["verified"]
    cli("stress out")


@pytest.mark.slow
@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_learns_to_rank(on_draw, name):
    result = on_draw(FACTS, ModelSpec.preset(name, width=16), objective="ranking", batch_size=40)
    assert result.predictor.spec.decoder == PRESETS[name].decoder
    assert unseen_errors(result) < 0.4 * result.sizes.unseen


@pytest.mark.slow
def test_the_labels_choose_between_the_ranker_and_the_classifier(on_draw, monkeypatch):
    with monkeypatch.context() as patch:  # a ranker that is flattened by its penalty
        patch.setattr("pacbound.learn.label_free.RANKING_PENALTIES", {"sm": (50,)})
        patch.setattr("pacbound.learn.label_free.POOL_DECAYS", (100,))
        assert training(on_draw(FACTS, SMALL))["objective"] == "logistic"
    monkeypatch.setattr("pacbound.learn.losses.LogisticLoss.weight_decay", 100)
    assert training(on_draw(FACTS, SMALL))["objective"] != "logistic"


@pytest.mark.slow
def test_with_few_labels_and_no_graph_the_pool_teaches(here, cli):
    is_labelled = np.random.default_rng(1).random(len(GRAPH)) < 0.08
    table = replace(GRAPH, labels=np.where(is_labelled, GRAPH.labels, UNLABELLED))
    result = certify(table, assume_uniform=True)
    before = certify(table, assume_uniform=True, objective="logistic")
    assert training(result)["objective"] == "pool"
    assert result.sizes.support == round(0.25 * is_labelled.sum())
    assert before.sizes.support == round(0.8 * is_labelled.sum())
    assert unseen_errors(result) < 0.6 * unseen_errors(before)
    assert result.to_dict()["options"]["support_share"] == 0.25  # which `verify` splits by
    given = certify(table, SMALL, assume_uniform=True, support_share=0.8, epochs=1)
    assert given.sizes == before.sizes


@pytest.mark.parametrize("objective", ["ranking", "pool"])
def test_a_labelled_graph_takes_any_objective_and_keeps_to_its_support(objective):
    first = certify(GRAPH, SMALL, objective=objective, **BRIEF)
    in_support = locate(GRAPH, first.part("support")) >= 0
    flipped = replace(GRAPH, labels=np.where(in_support, GRAPH.labels, 1 - GRAPH.labels))
    assert training(first)["objective"] == objective
    assert same_weights(first.model, certify(flipped, SMALL, objective=objective, **BRIEF).model)


def test_pac_bayes_counts_the_boundarys_gains_in_its_noise(on_draw):
    result = on_draw(FACTS, objective="ranking", method="pac-bayes", **BRIEF)
    model, checked = with_own_weights(result.model), result.part("checked")
    model.boundary.gains.copy_(torch.tensor([1, 0.3, -0.6]))
    predictor = replace(result.predictor, model=model)
    noisy, generator = predictor.model.exact_copy(), torch.Generator().manual_seed(0)
    matrices, batch, drawn = noisy.true_score.bilinear.values, noisy.batch(checked.triples), []
    mean = matrices.clone()
    for _ in range(300):
        matrices.copy_(mean + predictor.noise * torch.randn(mean.shape, generator=generator))
        drawn.append(noisy.margins(batch).numpy())
    scored = [predictor.score(checked, seed) for seed in range(300)]
    ratios, relations = np.std(drawn, axis=0) / np.std(scored, axis=0), checked.triples[:, 1]
    assert [ratios[relations == r].mean() for r in range(3)] == pytest.approx([1] * 3, abs=0.04)


def test_carry_over_keeps_the_boundary_which_the_theorems_need_fixed(on_draw):
    predictor = on_draw(FACTS, objective="ranking", method="carry-over", **BRIEF).predictor
    assert same_weights(predictor.model.boundary, predictor.reference.boundary)
    assert not same_weights(predictor.model, predictor.reference)


def test_what_cannot_be_learnt_or_has_no_effect_is_refused(drawn, on_draw):
    with pytest.raises(InputError, match=naming("protocol=", "`objective`")):
        on_draw(FACTS, protocol="paper", objective="ranking")
    with pytest.raises(InputError, match=naming("threshold_share", "effect")):
        on_draw(FACTS, objective="logistic", threshold_share=0.5)
    with pytest.raises(InputError, match=naming("threshold_share", "effect")):
        certify(GRAPH, threshold_share=0.5)
    with pytest.raises(InputError, match=naming("objective='ranking'", "objective='pool'")):
        on_draw([(*triple, False) for triple in FACTS], objective="ranking")
    fill(drawn.sheet, lambda triple: "unsure")
    with pytest.raises(InputError, match="labelled"):
        on_draw(FACTS, objective="ranking")
    assert on_draw(FACTS, SMALL, epochs=1).certificate.vacuous


def test_the_search_drops_losers_and_still_finds_what_a_full_one_finds(monkeypatch):
    def search():
        epochs = []
        step = loop.Training._run_epoch
        with monkeypatch.context() as patch:
            patch.setattr(loop.Training, "_run_epoch", lambda *x: epochs.append(step(*x)))
            result = pacbound.certify("generated", epochs=40, learning_rate=0.05)
        return len(epochs), result.to_dict()["training"]

    quick = search()
    monkeypatch.setattr("pacbound.learn.learner._FIRST_LEEWAY", np.inf)
    monkeypatch.setattr("pacbound.learn.learner._LEEWAY", np.inf)
    assert search() == (5 * 40, quick[1]) and quick[0] < 4 * 40
