"""The criterion for the claims catches planted faults, and proven bounds cover the worst case."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pacbound
from models import Diffusion, ReED
from pacbound.core import model_spec
from pacbound.core.graph import Graph, with_source
from pacbound.readers.generated import generated_graph
from tests.worst_cases import (
    ARCHITECTURES,
    CLAIMS,
    EXCEPTIONS_ALLOWED,
    SEARCH,
    SEEDS,
    SIZES,
    rises_of,
)


def ignoring(**fixed):
    """Return a fault: the network is built with these fields, whatever was asked for."""
    real = model_spec.architecture_of
    return model_spec, "architecture_of", lambda spec: replace(real(spec), **fixed)


def always_the_mean(inputs, aggregator, real=Diffusion.of):
    return real(inputs, "mean")


FAULTS = {
    "layers": ignoring(layers=1),
    "the norm": (ReED, "normalise_", lambda *arguments, **keywords: None),
    "k_r": (Diffusion, "of", always_the_mean),
    "the dimension": ignoring(width=3),
}


@pytest.mark.parametrize("factor", CLAIMS)
def test_the_criterion_catches_a_network_that_ignores(factor, monkeypatch):
    monkeypatch.setattr(*FAULTS[factor])
    assert rises_of(factor).count(False) > EXCEPTIONS_ALLOWED


def test_every_proven_bound_covers_the_worst_case():
    gaps = []

    @settings(max_examples=8)
    @given(SIZES, ARCHITECTURES, st.floats(1.2, 6), SEEDS)
    def check(sizes, architecture, norm, seed):
        graph = generated_graph(*sizes, kinds=4)
        options = {"epochs": 1, "support_share": 0.3, "delta": 1e-3, "seed": seed}
        run = pacbound.train(graph, architecture | {"norm": norm}, options)
        worst = pacbound.worst_case(run, **SEARCH)
        ladder = pacbound.bounds(worst)
        proven = [bound for bound in ladder.values() if bound.proven]
        assert len(proven) == 4 and all(worst.gap - 1e-12 <= bound.gap for bound in proven)
        gaps.append(worst.gap)

    check()
    assert max(gaps) > 0.2  # a bound that was far too small would have shown


def circle_graph(size=500):
    """Entities on a circle; a triple is true if its ends are close, but for a noisy twentieth."""
    rng = np.random.default_rng(0)
    angles, (heads, tails) = rng.uniform(0, 2 * np.pi, size), np.divmod(np.arange(size**2), size)
    labels = (np.cos(angles[heads] - angles[tails]) > 0) ^ (rng.random(size**2) < 0.05)
    triples = np.stack([heads, 0 * heads, tails], axis=1)
    graph = Graph(
        "circle", [f"e{i}" for i in range(size)], ["near"], triples, labels.astype(np.int8)
    )
    return pacbound.with_features(graph, np.stack([np.cos(angles), np.sin(angles)], axis=1))


def test_a_bound_that_is_not_vacuous_covers_a_trained_network():
    graph, rng = circle_graph(), np.random.default_rng(1)
    spec = pacbound.ModelSpec(encoder="none", decoder="sm", norm=1)
    settings = {"protocol": "paper", "epochs": 15, "learning_rate": 0.3, "margin": 0.4}
    half = rng.permutation(len(graph)) < len(graph) // 2
    run = pacbound.train(with_source(graph, in_train=half), spec, **settings, assume_uniform=True)
    bound = pacbound.layerwise_bound(run)
    assert bound.proven and not bound.vacuous
    assert run.full_loss <= run.margin_loss + bound.gap < 0.45

    # The check can fail: train on easy triples alone, in a pool where half follow another rule.
    margins = run.model.margins(run.model.batch(graph.triples)).detach().numpy()
    easy = half & (margins * (2 * graph.labels - 1) > 0.6)
    flipped = np.where(half, graph.labels, 1 - graph.labels).astype(np.int8)
    run = pacbound.train(
        with_source(replace(graph, labels=flipped), in_train=easy), spec, **settings
    )
    bound = pacbound.layerwise_bound(run)
    assert not bound.proven
    assert run.full_loss > run.margin_loss + bound.gap


@pytest.mark.parametrize("decoder", ["td", "sm"])
def test_a_bound_that_is_not_vacuous_covers_the_worst_case(decoder):
    graph, rng = circle_graph(100), np.random.default_rng(1)
    half = rng.permutation(len(graph)) < len(graph) // 2
    spec = {"encoder": "none", "decoder": decoder, "norm": 1, "width": 2}
    settings = {"protocol": "paper", "epochs": 1, "margin": 0.01, "assume_uniform": True}

    def gap_and_bound(labels):
        pool = with_source(replace(graph, labels=labels.astype(np.int8)), in_train=half)
        run = pacbound.train(pool, spec, **settings)
        stats = pacbound.Stats.of(pacbound.run_stats(run, "counting"), margin_loss=None)
        bound_of = {"td": pacbound.td_bound, "sm": pacbound.sm_bound}[decoder]
        return pacbound.worst_case(run, **SEARCH).gap, bound_of(stats, "counting")

    gap, bound = gap_and_bound(graph.labels)
    assert bound.proven and not bound.vacuous and gap <= bound.gap < 0.25
    # The check can fail: the unseen triples follow the opposite rule, and are no uniform draw.
    assert gap_and_bound(graph.labels ^ ~half)[0] > bound.gap
