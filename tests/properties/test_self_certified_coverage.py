"""The self-certified limit, through its real training on fresh splits of a noisy pool."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import pacbound
from pacbound.core.graph import with_source
from pacbound.core.splits import Split, labelled_pool
from pacbound.learn import self_certified
from pacbound.learn.learner import Choice, Learner
from pacbound.learn.losses import examples_of
from pacbound.learn.predictor import flat_weights
from pacbound.learn.priors import Prior
from pacbound.readers.generated import generated_graph
from pacbound.training.certifying import certify_log, judge
from tests.properties.test_coverage import covers, plays_for

CLEAN = labelled_pool(generated_graph(24, 2, 500, kinds=2), "uniform", 0)[0]
GRAPH = replace(CLEAN, labels=CLEAN.labels ^ (np.random.default_rng(0).random(len(CLEAN)) < 0.1))
SPEC = pacbound.ModelSpec(encoder="none", decoder="rescal", width=2)
DELTA = 0.2


def limits_and_errors(splits, spec=SPEC, **changes):
    rng = np.random.default_rng(0)
    options = pacbound.CertifyOptions(method="self-certified", delta=DELTA, **changes)
    log = certify_log(GRAPH, None, options)
    for seed in range(splits):
        checked, unseen = np.array_split(rng.permutation(len(log.pool)), 2)
        fresh = replace(log, split=Split(checked[:0], checked, unseen))
        learner = Learner(log.pool, spec, pacbound.CertifyOptions.of(options, seed=seed))
        predictor = self_certified.SelfCertified().learn(fresh, learner).predictor
        _, finding = judge(fresh, predictor, options)
        yield finding.error.high, finding.observed.unseen_error


@pytest.mark.slow
@pytest.mark.parametrize("prior", ["pool", "zero"])
def test_the_limit_holds(prior):
    splits = plays_for(DELTA)
    limits, errors = np.array(list(limits_and_errors(splits, prior=prior, epochs=40))).T
    print(f"\n{prior}: {(errors > limits).sum()} of {splits} false, median {np.median(limits):.2f}")
    assert covers(errors > limits, DELTA) and np.median(limits) < 1


def test_the_simulation_catches_a_prior_that_was_fitted_to_the_training_labels(monkeypatch):
    def fitted_prior(log, learner, kind):
        eager = replace(learner, options=pacbound.CertifyOptions(epochs=30, learning_rate=0.1))
        model = eager.learn(
            examples_of(log.pool, log.split.checked), None, Choice()
        ).predictor.model
        weights = flat_weights(model)
        prior = Prior(model, torch.full_like(weights, 0.01), weights, learner.spec, Choice())
        return [prior], 1

    monkeypatch.setattr(self_certified, "priors_of", fitted_prior)
    found = limits_and_errors(8, pacbound.ModelSpec(width=16), epochs=1)
    assert not covers((error > limit for limit, error in found), DELTA)


@pytest.mark.parametrize("decoder", ["td", "sm"])
def test_empirical_gap_of_a_layered_network_is_under_its_self_certified_bound(decoder):
    pool = labelled_pool(generated_graph(40, 3, 1500, kinds=4), "uniform", 0)[0]

    def gaps(graph, **options):
        spec = {"decoder": decoder, "layers": 1, "width": 8}
        result = pacbound.certify(graph, spec, method="self-certified", epochs=40, **options)
        sizes, observed = result.sizes, result.observed
        share_unseen = sizes.unseen / (sizes.checked + sizes.unseen)
        measured = share_unseen * (observed.unseen_error - observed.checked_error)
        return measured, result.bounds["self-certified"]

    measured, bound = gaps(pool)
    assert bound.proven and not bound.vacuous and measured <= bound.gap < 0.06

    # The check can fail: the unseen triples follow the opposite rule, and are no uniform draw.
    in_train = np.arange(len(pool)) % 5 > 0
    shifted = with_source(replace(pool, labels=pool.labels ^ ~in_train), in_train=in_train)
    measured, bound = gaps(shifted, keep_split=True)
    assert not bound.proven and measured > bound.gap
