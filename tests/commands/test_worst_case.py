"""The search for the network with the largest gap."""

import numpy as np
import pytest

import pacbound
from pacbound.core.splits import labelled_pool
from pacbound.readers.generated import generated_graph

POOL = labelled_pool(generated_graph(20, 2, 120, kinds=2), "uniform", 0)[0]


def trained(spec, **options):
    return pacbound.train(POOL, spec, **{"epochs": 3, "protocol": "paper", **options})


@pytest.mark.parametrize("aggregator", ["mean", "sum"])
def test_a_large_norm_reaches_the_trivial_bound_and_the_run_is_left_as_it_was(aggregator):
    run = trained({"width": 16, "norm": 12, "aggregator": aggregator})
    before = run.predictor.model.state_dict()["true_score.head.values"].clone()
    worst = pacbound.worst_case(run)
    assert (worst.margin_loss, worst.unseen_error) == (0, 1)
    assert worst.gap == pytest.approx(1 - run.evidence.train_size / len(POOL))
    errors = (worst.predictor.score(POOL) > 0) != POOL.labels
    assert errors.mean() == pytest.approx(worst.gap)
    assert (run.predictor.model.state_dict()["true_score.head.values"] == before).all()


@pytest.mark.parametrize("name", ["reed-td", "distmult", "transh", "wgcn", "compgcn-mult"])
@pytest.mark.parametrize("norm", [None, 1.5])
def test_both_forms_stay_within_the_runs_norms(name, norm):
    run = trained(pacbound.ModelSpec.preset(name, width=4, norm=norm), protocol="standard")
    worst = pacbound.worst_case(run, epochs=20, learning_rate=0.05)
    assert worst.gap > run.gap
    for form in ("paper", "explicit"):
        allowed = max(norm or 0, pacbound.run_stats(run, form).max_norm)
        assert pacbound.run_stats(worst, form).max_norm <= allowed * (1 + 1e-6)


def test_it_never_passes_for_a_model_to_use():
    worst = pacbound.worst_case(trained({"width": 4}), epochs=5)
    assert "wrong" in worst.statement.split(". ")[0] and not worst.meets(0.99)
    with pytest.raises(pacbound.InputError, match="worst_case=True"):
        worst.save("worst")
    labels = np.where(np.arange(len(POOL)) % 3, None, POOL.labels == 1)
    for model in (worst.predictor, worst.predictor.score):
        audit = pacbound.audit(POOL, scores=model, labels=labels, threshold=0, assume_uniform=True)
        assert not audit.certificate.proven


def test_the_flag_adds_a_row_and_saves_the_ordinary_model(cli):
    plain = cli.json("train --width 4 --epochs 1")
    found = cli.json("train --width 4 --epochs 1 --worst-case --out run")
    assert (
        plain["worst_case_gap"] is None and found["worst_case_gap"] > found["gap"] == plain["gap"]
    )
    assert f"{found['worst_case_gap']:.4f}" in cli("bound run").stdout
    assert cli.json("verify run")["verified"]


@pytest.mark.parametrize("wrong", [{"epochs": 0}, {"learning_rate": -1}])
def test_bad_settings_are_refused(wrong):
    with pytest.raises(pacbound.InputError, match=next(iter(wrong))):
        pacbound.worst_case(trained({"width": 4}), **wrong)


@pytest.mark.extra
@pytest.mark.parametrize("decoder", ["td", "sm"])
def test_on_umls_43_it_reaches_the_trivial_bound(decoder, paper_data):
    run = pacbound.train("UMLS-43", {"decoder": decoder}, protocol="paper", epochs=1)
    assert pacbound.worst_case(run).gap > 2558 / 12732 - 0.005
