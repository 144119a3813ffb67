import csv
import re
from dataclasses import replace

import numpy as np
import pytest
import torch

import pacbound
from pacbound import InputError, ModelSpec, certify
from pacbound.claims.claim import reason_of
from pacbound.claims.classifier import errors_of
from pacbound.claims.reasons import Code
from pacbound.core.graph import locate, subset, with_source
from pacbound.core.model_spec import PRESETS
from pacbound.core.splits import labelled_pool
from pacbound.learn.pac_bayes import NOISE_SHARES
from pacbound.readers.generated import generated_graph
from tests.wording import code_of, naming, numbers_in

FACTS = generated_graph(40, 3, 600, kinds=4)
GRAPH = labelled_pool(FACTS, "uniform", 0)[0]
SPEC, QUICK = ModelSpec(width=8), {"epochs": 20, "learning_rate": 0.05}


def same_weights(a, b):
    return all(
        torch.equal(x, y)
        for x, y in zip(a.state_dict().values(), b.state_dict().values(), strict=True)
    )


def errors_on(result, part, scorer=None):
    graph = result.part(part)
    return int(((scorer or result).score(graph.names()) * (2 * graph.labels - 1) <= 0).sum())


@pytest.fixture(scope="module")
def result():
    return certify(GRAPH, SPEC, **QUICK)


def test_the_certificate_follows_from_the_checked_errors(result):
    sizes, certificate = result.sizes, result.certificate
    assert sizes.support + sizes.checked + sizes.unseen == len(GRAPH)
    expected = pacbound.holdout_bound(errors_on(result, "checked"), sizes.checked, sizes.unseen)
    assert certificate.unseen_errors == expected.unseen_errors
    assert result.observed.unseen_error == errors_on(result, "unseen") / sizes.unseen
    assert certificate.proven and result.observed.beats_commoner
    assert {"95%", f"{expected.unseen_errors:,}"} <= numbers_in(result.statement)


def test_the_ladder_descends_and_leaves_the_support_out(result):
    bounds = result.bounds
    assert bounds["explicit"].gap > bounds["layerwise"].gap
    assert [bound.proven for bound in bounds.values()] == [False, *[True] * 3]
    checked, unseen = result.sizes.checked, result.sizes.unseen
    assert bounds["explicit"].terms["beta"] == pytest.approx(checked / (checked + unseen))


@pytest.mark.parametrize(
    "options", [{}, {"protocol": "paper", "epochs": 5}, {"batch_size": 100, "epochs": 3}]
)
def test_flipping_every_label_outside_the_support_changes_no_weight(options):
    first = certify(GRAPH, SPEC, **options)
    in_support = locate(GRAPH, first.part("support")) >= 0
    flipped = replace(GRAPH, labels=np.where(in_support, GRAPH.labels, 1 - GRAPH.labels))
    second = certify(flipped, SPEC, **options)
    assert same_weights(first.model, second.model)
    np.testing.assert_equal(first.model.layout.inputs.edges, second.model.layout.inputs.edges)
    assert second.observed.checked_error == pytest.approx(1 - first.observed.checked_error)


def test_the_seed_decides_everything(result):
    state = torch.random.get_rng_state()
    assert (
        certify(subset(GRAPH, slice(None, None, -1)), SPEC, **QUICK).to_dict() == result.to_dict()
    )
    assert torch.equal(state, torch.random.get_rng_state())
    assert not same_weights(certify(GRAPH, SPEC, **QUICK, seed=1).model, result.model)


def test_ties_and_nan_are_errors(result):
    margins = np.resize([0.0, np.nan], len(GRAPH))
    assert errors_of(result._log, margins).all()


def test_pac_bayes_covers_the_saved_randomised_predictor(result, here):
    gibbs = certify(GRAPH, SPEC, **QUICK, method="pac-bayes")
    gibbs.save("out")
    predictor, terms, checked = (
        pacbound.load("out").predictor,
        gibbs.certificate.terms,
        gibbs.part("checked"),
    )
    assert same_weights(predictor.reference, result.model)
    assert same_weights(predictor.model.layers, result.model.layers)
    moved = zip(predictor.model.parameters(), result.model.parameters(), strict=True)
    squares = sum(
        float((x.detach().double() - y.detach().double()).square().sum()) for x, y in moved
    )
    assert terms["kl"] == pytest.approx(squares / (2 * predictor.noise**2)) and squares > 0
    sizes = gibbs.sizes.checked, gibbs.sizes.checked + gibbs.sizes.unseen
    expected = pacbound.gibbs_bound(
        gibbs.observed.checked_error, terms["kl"], *sizes, 0.05 / len(NOISE_SHARES)
    )
    assert gibbs.certificate.unseen_limit == pytest.approx(expected.unseen_limit)
    assert "randomised" in gibbs.statement

    # The closed form against real draws of the decoder's matrices.
    noisy, generator, signs = (
        predictor.model.exact_copy(),
        torch.Generator().manual_seed(0),
        2 * checked.labels - 1,
    )
    matrices, batch, drawn = noisy.true_score.bilinear.values, noisy.batch(checked.triples), []
    mean = matrices.clone()
    for _ in range(400):
        matrices.copy_(mean + predictor.noise * torch.randn(mean.shape, generator=generator))
        drawn.append(noisy.margins(batch).numpy())
    scored = [predictor.score(checked, seed) for seed in range(400)]
    assert np.std(drawn, axis=0) == pytest.approx(np.std(scored, axis=0), rel=0.25)
    assert np.mean(np.array(drawn) * signs <= 0) == pytest.approx(
        gibbs.observed.checked_error, abs=0.003
    )


def test_carry_over_adds_the_disagreements_of_the_saved_second_model(result, here):
    certify(GRAPH, SPEC, **QUICK, method="carry-over").save("out")
    saved, unseen = pacbound.load("out"), result.part("unseen")
    disagreements = int((saved.score(unseen) * result.score(unseen) <= 0).sum())
    assert disagreements > 0
    assert (
        saved.result["certificate"]["unseen_errors"]
        == result.certificate.unseen_errors + disagreements
    )
    assert saved.result["observed"]["unseen_error"] == errors_on(result, "unseen", saved) / len(
        unseen
    )


@pytest.mark.parametrize("method", ["pac-bayes", "carry-over"])
def test_no_method_reads_an_unseen_label(method):
    first = certify(GRAPH, SPEC, **QUICK, method=method)
    is_unseen = locate(GRAPH, first.part("unseen")) >= 0
    second = certify(replace(GRAPH, labels=GRAPH.labels ^ is_unseen), SPEC, **QUICK, method=method)
    assert same_weights(first.model, second.model)
    assert first.certificate.unseen_limit == second.certificate.unseen_limit


def test_a_kept_split_is_proven_only_on_the_users_word_and_without_a_shift():
    uniform = with_source(GRAPH, in_train=np.random.default_rng(0).random(len(GRAPH)) < 0.7)
    assert certify(uniform, SPEC, epochs=1).sizes.unseen == (~uniform.source.in_train).sum()
    withheld = certify(uniform, SPEC, epochs=1, keep_split=True)
    assert code_of(withheld.certificate) is Code.PUBLISHED_SPLIT
    assert withheld.certificate.withheld in withheld.statement
    assert not any(bound.proven for bound in withheld.bounds.values())
    assert certify(uniform, SPEC, epochs=1, keep_split=True, assume_uniform=True).certificate.proven
    by_relation = with_source(GRAPH, in_train=GRAPH.triples[:, 1] > 0)
    shifted = certify(by_relation, SPEC, epochs=1, keep_split=True, assume_uniform=True)
    reason = reason_of(shifted.certificate)
    assert reason.code is Code.UNSEEN_DIFFER and "relations" in reason.values["shift"]


def test_unlabelled_triples_with_a_new_entity():
    is_new = np.random.default_rng(0).random(len(GRAPH)) < 0.3
    labelled, candidates = (
        subset(GRAPH, ~is_new),
        [*GRAPH.names(is_new), ("stranger", "rule0", "kind0-0")],
    )
    result = certify(labelled, SPEC, **QUICK, unlabelled=candidates, assume_uniform=True)
    assert result.certificate.proven and result.observed.unseen_error is None
    assert result.sizes.unseen == len(candidates)
    assert any(re.search(naming(1, "entit"), note) for note in result.notes)
    assert np.isfinite(result.score(candidates)).all()
    assert not certify(labelled, SPEC, epochs=1, unlabelled=candidates).certificate.proven
    with pytest.raises(InputError, match=naming(2, "line 1")):
        certify(labelled, SPEC, unlabelled=labelled.names(slice(2)))
    with pytest.raises(InputError, match=r"`pacbound\.sample`"):
        certify(FACTS, SPEC, unlabelled=candidates[-1:])


def fill(sheet, truth):
    with open(sheet, encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    with open(sheet, "w", newline="") as file:
        csv.writer(file).writerows([header, *([*x[:3], truth(tuple(x[:3])), x[4]] for x in rows)])


def test_a_draw_from_unlabelled_triples(here):
    is_new, facts = np.random.default_rng(0).random(len(GRAPH)) < 0.5, set(FACTS.names())
    candidates, known = GRAPH.names(is_new), GRAPH.names(~is_new & (GRAPH.labels == 1))
    drawn = pacbound.sample(candidates, 100)
    with pytest.raises(InputError, match=naming("sample.csv", "`sheets`")):
        certify(drawn.sheet, SPEC, unlabelled=candidates, draw=drawn.record)
    fill(drawn.sheet, lambda triple: triple in facts)
    given = {**QUICK, "unlabelled": candidates, "draw": drawn.record, "objective": "logistic"}
    first = certify(known, SPEC, **given)
    assert first.certificate.proven and set(first.part("checked").names()) == set(drawn.triples)
    assert set(first.part("support").names()).isdisjoint(candidates)
    alone = certify(drawn.sheet, SPEC, **given)
    assert (alone.sizes.support, alone.sizes.checked, alone.sizes.unseen) == (
        80,
        20,
        len(candidates) - 100,
    )
    fill(drawn.sheet, lambda triple: "unsure")
    second = certify(known, SPEC, **given)
    assert same_weights(first.model, second.model) and second.certificate.vacuous


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_learns_and_comes_back_from_its_file(name, here, monkeypatch):
    monkeypatch.setattr("pacbound.learn.learner.SEARCHED_SIZES", ())  # five times quicker
    result = certify(GRAPH, ModelSpec.preset(name, width=16), epochs=100)
    assert errors_on(result, "support") < 0.4 * result.sizes.support
    assert result.bounds["layerwise"].proven
    result.save("out")
    np.testing.assert_equal(pacbound.load("out").score(GRAPH), result.score(GRAPH))


def test_pac_bayes_names_the_decoder_that_it_needs():
    with pytest.raises(InputError, match="decoder='sm'"):
        certify(GRAPH, ModelSpec(decoder="td"), method="pac-bayes")


@pytest.mark.extra
@pytest.mark.parametrize("method", ["holdout", "pac-bayes", "carry-over"])
def test_the_certificates_on_umls_43_meet_their_targets(paper_data, method):
    result = certify(paper_data / "UMLS-43", method=method)
    assert (
        result.certificate.unseen_limit
        <= {"holdout": 0.045, "pac-bayes": 0.065, "carry-over": 0.06}[method]
    )
