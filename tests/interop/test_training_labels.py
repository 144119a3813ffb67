"""The labels of the triples that `import_model` is given as `training`."""

import numpy as np
import pytest

import pacbound
from pacbound.core.graph import with_source
from tests.habits import World, rows_of
from tests.wording import naming

WORLD = World.of(400)
POOL, IN_TRAIN = WORLD.pool(score=None, label=WORLD.truth), np.arange(400) % 4 > 0
LEARNT = WORLD.triples(IN_TRAIN)


def perfect(triples):
    return np.where(WORLD.truth[rows_of(triples)], 2.0, -2.0)


def labelled(triples, labels):
    return [(*triple, label) for triple, label in zip(triples, labels, strict=True)]


@pytest.mark.parametrize(
    "training",
    [
        LEARNT,
        labelled(LEARNT, WORLD.truth[IN_TRAIN]),
        labelled(LEARNT, [True if x else None for x in WORLD.truth[IN_TRAIN]]),
    ],
    ids=["no labels", "the same labels", "some labels"],
)
def test_training_triples_keep_the_labels_of_the_data(training):
    run = pacbound.import_model(perfect, POOL, training=training)
    assert (run.train_error, run.unseen_error, run.evidence.train_size) == (0, 0, len(LEARNT))


@pytest.mark.parametrize("data", [POOL, with_source(POOL, in_train=IN_TRAIN)])
def test_training_labels_that_contradict_the_data_are_refused(data):
    facts = WORLD.triples(IN_TRAIN & WORLD.truth)
    wrong = labelled(facts, [False] + [True] * (len(facts) - 1))
    with pytest.raises(pacbound.InputError, match=naming(1, "label", repr(facts[0]))):
        pacbound.import_model(perfect, data, training=wrong)
    assert pacbound.import_model(perfect, data, training=facts).train_error == 0
