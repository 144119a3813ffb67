import numpy as np
import pytest
import torch

import pacbound
from pacbound import InputError, ModelSpec, train
from pacbound.claims.claim import reason_of
from pacbound.claims.held_back import labelled_log, paper_log
from pacbound.claims.reasons import Code
from pacbound.core.graph import with_source
from pacbound.core.splits import labelled_pool
from pacbound.learn.losses import Examples, HingeLoss
from pacbound.readers.generated import generated_graph
from tests.plain import plain_scores

GRAPH = generated_graph(20, 2, 150, kinds=2)


def test_the_papers_protocol_against_a_plain_training_loop():
    spec, log = (
        ModelSpec(layers=1, width=4, norm=2, decoder="sm"),
        paper_log(GRAPH, pacbound.TrainOptions()),
    )
    run = train(GRAPH, spec, protocol="paper", epochs=4, learning_rate=0.05)
    triples, signs = (
        log.pool.triples[log.split.checked],
        torch.as_tensor(log.signs[log.split.checked]),
    )
    facts = triples[signs > 0]
    np.testing.assert_equal(run.model.layout.inputs.edges, facts[: len(facts) // 2])
    model = pacbound.ReED(run.model.layout.architecture, run.model.layout.inputs).double()
    optimiser = torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(4):
        optimiser.zero_grad()
        (0.75 - signs * plain_scores(model, triples).diff()[:, 0]).relu().mean().backward()
        optimiser.step()
        model.normalise_(2)
    margins = plain_scores(model, log.pool.triples).diff()[:, 0].detach().numpy()
    np.testing.assert_allclose(run.predictor.score(log.pool), margins, atol=1e-3)
    assert run.full_loss == np.mean(margins * log.signs <= 0)
    assert run.margin_loss == np.mean((margins * log.signs)[log.split.checked] <= 0.75)
    assert not pacbound.layerwise_bound(run).proven


def test_skipping_the_triples_beyond_the_margin_keeps_the_gradient():
    model = train(GRAPH, ModelSpec(width=4, decoder="td"), epochs=20).model
    examples, slopes = Examples(GRAPH.triples, np.arange(len(GRAPH)) % 3 > 0), []
    for share_inside in (1, 0):
        loss = HingeLoss(model, 0.01)
        loss.share_inside = share_inside
        slopes.append(torch.autograd.grad(loss(examples), list(model.parameters())))
        assert 0 < loss.share_inside < 1
    torch.testing.assert_close(*slopes)


def test_the_standard_protocol_builds_its_graph_without_the_theorems_sample():
    run, log = (
        train(GRAPH, ModelSpec(width=4), epochs=2),
        labelled_log(GRAPH, pacbound.TrainOptions()),
    )
    support = log.split.support
    allowed = log.pool.triples[support[log.signs[support] > 0]], log.pool.triples
    assert any(np.array_equal(run.model.layout.inputs.edges, edges) for edges in allowed)
    stats = pacbound.run_stats(run, "explicit")
    assert stats.total_size == len(log.pool) - len(support)
    assert pacbound.sm_bound(stats, "explicit").proven


@pytest.mark.parametrize("protocol", ["standard", "paper"])
@pytest.mark.parametrize("is_shifted", [False, True])
def test_a_clear_shift_overrules_the_users_word(protocol, is_shifted):
    graph, _ = labelled_pool(generated_graph(40, 4, 600, kinds=2), "uniform", 0)
    by_chance = np.random.default_rng(0).random(len(graph)) < 0.7
    graph = with_source(graph, in_train=graph.triples[:, 1] > 0 if is_shifted else by_chance)
    options = {"protocol": protocol, "keep_split": True, "assume_uniform": True, "epochs": 1}
    run = train(graph, {"encoder": "none", "decoder": "sm", "width": 4}, options)
    assert pacbound.layerwise_bound(run).proven != is_shifted
    stats = pacbound.run_stats(run, "explicit")
    assert pacbound.sm_bound(stats, "explicit").proven != is_shifted
    if is_shifted:
        reason = reason_of(pacbound.layerwise_bound(run))
        assert reason.code is Code.UNSEEN_DIFFER and "relations" in reason.values["shift"]
    assert any("(p " in note for note in run.notes) == is_shifted


@pytest.mark.parametrize("name", ["reed-td", "rgcn", "compgcn-sub", "transr"])
def test_statistics_before_training_cover_those_after(name):
    spec = ModelSpec.preset(name, width=4, norm=3)
    run = train(GRAPH, spec.model_dump(), protocol="paper", epochs=2)
    for form in ("paper", "explicit"):
        before, after = pacbound.graph_stats(GRAPH, spec, 0.75, form), pacbound.run_stats(run, form)
        measured = {"max_norm", "margin_loss"}
        assert before.model_dump(exclude=measured) == after.model_dump(exclude=measured)
        assert after.max_norm <= before.max_norm * (1 + 1e-6)


def test_sharing_lowers_the_count_and_the_bound():
    specs = [ModelSpec.preset("rgcn", norm=5, bases=bases) for bases in (None, 2)]
    full, mixed = (pacbound.graph_stats("generated", spec) for spec in specs)
    assert (full.matrix_count, mixed.matrix_count) == (1 + 17 + 18, 1 + 3 + 18)  # 8 relations
    assert pacbound.sm_bound(mixed).gap < pacbound.sm_bound(full).gap


def test_entity_rows_are_clipped_to_the_radius():
    run = train(GRAPH, ModelSpec(width=4, layers=2, entity_radius=0.2), epochs=3)
    assert run.model.expand().entity_rows[1:] == pytest.approx([0.2, 0.2])


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        (
            {"layers": 12, "aggregator": "sum", "norm": 1e6, "width": 4},
            {},
            "NaN .* `learning_rate`",
        ),
        ({"width": 60_000, "layers": 60}, {}, "GB .*`width`"),
        ({}, {"device": "abacus"}, "device='cpu'"),
        ({"layers": 65}, {}, "layers.* 65"),
        ({"decoder": "quate", "width": 6}, {}, "multiple of 4"),
        ({}, {"keep_split": True}, "`keep_split`"),
    ],
)
def test_a_run_that_cannot_work_says_what_to_change(spec, options, message):
    with pytest.raises(InputError, match=message):
        train(GRAPH, spec, options)


@pytest.mark.extra
@pytest.mark.parametrize(("decoder", "gap"), [("td", 0.0088), ("sm", 0.0123)])
def test_the_centre_gives_the_authors_gap(paper_data, decoder, gap):
    # Their program's gaps at seed 0; our random numbers differ from theirs.
    run = train(paper_data / "UMLS-43", {"decoder": decoder}, protocol="paper")
    assert run.gap == pytest.approx(gap, abs=0.003)
