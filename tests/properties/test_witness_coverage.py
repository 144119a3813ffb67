"""The witness covers models that memorise their training labels, unless it has learnt from one."""

import numpy as np
import pytest

import pacbound
from pacbound.core.graph import with_source
from pacbound.core.options import LearningOptions
from pacbound.core.splits import labelled_pool
from pacbound.learn import committee
from pacbound.readers.generated import generated_graph
from tests.properties.test_coverage import covers, plays_for

POOL = labelled_pool(generated_graph(30, 3, 300, kinds=3), "uniform", 0)[0]
SIGNS = dict(zip(POOL.names(), 2 * POOL.labels - 1, strict=True))
DELTA = 0.1


def guesses(triples):
    """A fixed rule that is right on four triples in five."""
    place = {triple: i for i, triple in enumerate(SIGNS)}
    return np.array([SIGNS[x] * (1.0 if place[x] % 5 else -1.0) for x in triples])


def fails(seed, otherwise, witness_of=None):
    """The model knows its training labels by heart, and answers the rest by `otherwise`."""
    in_train = np.random.default_rng(seed).permutation(len(POOL)) < 0.7 * len(POOL)
    learnt = set(POOL.names(in_train))

    def model(triples):
        return [
            SIGNS[x] if x in learnt else y for x, y in zip(triples, otherwise(triples), strict=True)
        ]

    with pytest.MonkeyPatch.context() as patch:
        if witness_of:
            margins = witness_of(model)
            patch.setattr("pacbound.results.run.kept_witness", lambda log, *_: margins(log.pool))
        graph = with_source(POOL, in_train=in_train)
        run = pacbound.import_model(model, graph, assume_uniform=True, delta=DELTA)
        ladder = pacbound.bounds(run)
    # A guard may withhold the limit. What is simulated here is the limit itself.
    return not ladder["witness"].low <= ladder.measured_gap <= ladder["witness"].gap


def honest(model):
    return lambda pool: guesses(pool.names())


def distilled(model):
    return lambda pool: np.array(model(pool.names()), float)


@pytest.mark.parametrize("sign", [1, -1], ids=["upper end", "lower end"])
def test_each_end_is_tight_for_some_memorising_model_and_holds(sign):
    failures = [fails(seed, lambda x: sign * guesses(x), honest) for seed in range(200)]
    assert covers(failures, DELTA) and np.mean(failures) > DELTA / 4


def test_the_simulation_catches_a_witness_that_learnt_from_the_model():
    assert not covers((fails(seed, guesses, distilled) for seed in range(20)), DELTA)


@pytest.mark.slow
def test_a_trained_witness_covers_the_model_that_agrees_with_it_most(monkeypatch):
    monkeypatch.setattr(committee, "MEMBERS", (pacbound.ModelSpec(width=8),))
    monkeypatch.setattr(committee, "OPTIONS", LearningOptions(epochs=40, learning_rate=0.05))
    vote, answers, failures = committee._vote, {}, []

    def overheard(log, *more):
        margins = vote(log, *more)
        answers.update(zip(log.pool.names(), margins, strict=True))
        return margins

    monkeypatch.setattr(committee, "_vote", overheard)
    for seed in range(plays_for(DELTA)):
        fails(seed, guesses)  # this trains the split's witness, which the next model then copies
        failures.append(fails(seed, lambda triples: [answers[x] for x in triples]))
    assert covers(failures, DELTA) and np.mean(failures) > DELTA / 4
