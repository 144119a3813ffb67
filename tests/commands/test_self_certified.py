import hashlib
import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from scipy import stats

import pacbound
from pacbound import InputError, ModelSpec
from pacbound.core.graph import locate
from pacbound.core.model_spec import PRESETS
from pacbound.learn import priors
from pacbound.learn.predictor import weight_groups
from pacbound.theory.bounds import FORM_TITLES as FORM_NAMES
from tests.commands.test_certifying import errors_on, fill, same_weights
from tests.learn.test_contest import CANDIDATES, FACTS, GRAPH, TRUTH
from tests.wording import naming

PRIORS = ["pool", "zero"]


def certify(graph=GRAPH, spec=None, **options):
    return pacbound.certify(graph, spec or {"width": 4}, method="self-certified", **options)


def flat(arrays, prefix, model):
    return np.concatenate([arrays[f"{prefix}.{name}"].ravel() for name in weight_groups(model)])


@pytest.mark.parametrize("prior", PRIORS)
def test_the_saved_limit(prior, here):
    """It follows from the saved network and its two distributions."""
    result = certify(prior=prior, epochs=60, tries=2)
    result.save("out")
    saved, arrays = pacbound.load("out"), safetensors.numpy.load_file("out/model.safetensors")
    weights, centre = (flat(arrays, name, result.model) for name in ("weights", "reference"))
    ratio = np.sum(
        stats.norm.logpdf(weights, arrays["lineage.means"], arrays["lineage.deviations"])
        - stats.norm.logpdf(weights, centre, arrays["lineage.prior_deviations"]),
        dtype=float,
    )
    certificate, sizes, wrong = (
        result.certificate,
        result.sizes,
        errors_on(result, "checked", saved),
    )
    assert certificate.terms["log_ratio"] == pytest.approx(ratio, abs=0.01)
    assert (sizes.support, sizes.checked) == (0, round(0.8 * len(GRAPH)))
    assert centre.any() == (prior == "pool") and (weights != arrays["lineage.means"]).mean() > 0.99

    count = {"zero": 1, "pool": 3 * len(priors.ACCEPTED_SHARES) * 2}[prior]
    level, paid = 0.05 / 2 / count, max(0, certificate.terms["log_ratio"])
    expected = pacbound.gibbs_bound(wrong / sizes.checked, paid, sizes.checked, len(GRAPH), level)
    assert certificate.proven and certificate.pool_limit == pytest.approx(expected.full_limit)
    assert certificate.unseen_errors == math.floor(expected.unseen_limit * sizes.unseen)
    np.testing.assert_equal(saved.score(GRAPH, seed=1), result.score(GRAPH))

    rung = result.bounds["self-certified"]
    assert rung.gap == pytest.approx(expected.full_limit - wrong / sizes.checked) and rung.proven
    assert rung.terms["confidence"] == pytest.approx(math.log(expected.normaliser / level))
    assert rung.vacuous == certificate.vacuous and r"\ln" in rung.latex and rung.share == 0
    # Learnt offsets lie outside the theorems, and they pay for a choice among priors too.
    assert result.bounds["layerwise"].proven == (prior == "zero")
    assert result.to_dict()["evidence"]["delta"] == pytest.approx(level)


def test_verify_recomputes_the_log_ratio(cli):
    line = "certify generated --method self-certified --width 4 --epochs 5 --out out --details"
    shown = cli(line).stdout
    assert FORM_NAMES["self-certified"] in shown and "Estimate" not in shown
    assert FORM_NAMES["self-certified"] in Path("out/report.html").read_text("utf-8")
    assert cli.json("verify out")["verified"]

    arrays = safetensors.numpy.load_file("out/model.safetensors")
    arrays["lineage.prior_deviations"] *= 2
    safetensors.numpy.save_file(arrays, "out/model.safetensors", {"format_version": "2"})
    record = json.loads(Path("out/result.json").read_text("utf-8"))
    record["model_sha256"] = hashlib.sha256(Path("out/model.safetensors").read_bytes()).hexdigest()
    Path("out/result.json").write_text(json.dumps(record))
    assert "terms.log_ratio" in cli("verify out", status=1).stdout


def test_flipping_labels_leaves_every_pool_prior_identical(monkeypatch):
    centres, original = [], priors._centres

    def recorded(*given):
        found = list(original(*given))
        centres.extend(found)
        return found

    monkeypatch.setattr(priors, "_centres", recorded)
    flips = np.random.default_rng(0).random(len(GRAPH)) < 0.5
    for graph in (GRAPH, replace(GRAPH, labels=GRAPH.labels ^ flips)):
        count = certify(graph, epochs=4).certificate.terms["priors"]
    half = len(centres) // 2
    assert half * len(priors.POOL_NOISES) == count
    for first, second in zip(centres[:half], centres[half:], strict=True):
        assert same_weights(first.trained.predictor.model, second.trained.predictor.model)
        assert (first.offsets == second.offsets).all()
        assert first.typical_margin == second.typical_margin


def test_flipping_labels_leaves_the_zero_prior_and_its_graph_identical():
    first, second = (
        certify(replace(GRAPH, labels=labels), prior="zero", epochs=4).predictor
        for labels in (GRAPH.labels, 1 - GRAPH.labels)
    )
    assert same_weights(first.reference, second.reference)
    assert not same_weights(first.model, second.model)
    np.testing.assert_equal(first.lineage.prior_deviations, second.lineage.prior_deviations)
    np.testing.assert_equal(first.model.layout.inputs.edges, second.model.layout.inputs.edges)


@pytest.mark.parametrize("prior", PRIORS)
def test_no_unseen_label_is_read(prior):
    first = certify(prior=prior, epochs=4)
    is_unseen = locate(GRAPH, first.part("unseen")) >= 0
    second = certify(replace(GRAPH, labels=GRAPH.labels ^ is_unseen), prior=prior, epochs=4)
    assert same_weights(first.model, second.model)
    assert first.certificate.unseen_limit == second.certificate.unseen_limit


@pytest.mark.parametrize("prior", PRIORS)
def test_coin_flips_certify_nothing(prior):
    coins = np.random.default_rng(0).integers(0, 2, len(GRAPH), np.int8)
    certificate = certify(replace(GRAPH, labels=coins), prior=prior, epochs=100).certificate
    assert certificate.unseen_limit > 0.5 and certificate.pool_limit > 0.49


def test_a_draw_is_checked_whole_and_an_unsure_row_is_an_error(here):
    drawn = pacbound.sample(CANDIDATES, 200)
    unsure = set(drawn.triples[:10])
    fill(drawn.sheet, lambda triple: "unsure" if triple in unsure else triple in TRUTH)
    for data in (FACTS, drawn.sheet):
        result = certify(data, unlabelled=CANDIDATES, draw=drawn.record, epochs=3, tries=2)
        assert result.certificate.proven and result.sizes.support == 0
        sure = [triple for triple in drawn.triples if triple not in unsure]
        wrong = ((result.score(sure) > 0) != [triple in TRUTH for triple in sure]).sum()
        assert set(result.part("checked").names()) == set(drawn.triples)
        assert result.certificate.terms["checked_errors"] == wrong + 10


def test_a_split_of_unknown_origin_proves_nothing():
    half = np.arange(len(GRAPH)) % 2 == 0
    labelled = replace(GRAPH, labels=np.where(half, GRAPH.labels, -1))
    result = certify(labelled, epochs=2)
    assert not result.certificate.proven and not result.bounds["self-certified"].proven


def test_options_of_other_methods_are_refused():
    for options in ({"support_share": 0.5}, {"objective": "pool"}, {"protocol": "paper"}):
        with pytest.raises(InputError, match=f"omit (it|`{next(iter(options))}`)"):
            certify(**options)
    with pytest.raises(InputError, match=naming("prior", "effect")):
        pacbound.certify(GRAPH, prior="zero")


@pytest.mark.slow
@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_is_certified_and_comes_back_from_its_file(name, prior, here):
    spec = ModelSpec.preset(name, width=4, norm=2 if prior == "zero" else None)
    result = certify(spec=spec, prior=prior, epochs=5)
    result.save("out")
    assert result.certificate.proven and result.predictor.spec == spec
    np.testing.assert_equal(pacbound.load("out").score(GRAPH), result.score(GRAPH))
