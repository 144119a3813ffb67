"""A model as an array of scores, and its training triples as a mask or as indices."""

import numpy as np
import pandas as pd
import pytest
import torch

import pacbound
from pacbound.core.splits import labelled_pool
from pacbound.readers.generated import generated_graph
from tests.wording import naming

RNG = np.random.default_rng(0)
POOL = labelled_pool(generated_graph(20, 2, 120, kinds=2), "uniform", 0)[0]
ROWS = [(*POOL.names([i])[0], bool(POOL.labels[i])) for i in RNG.permutation(len(POOL))]
FRAME = pd.DataFrame(ROWS, columns=["head", "relation", "tail", "label"])
SCORES, MASK = (
    FRAME.label.to_numpy() - 0.5 + RNG.normal(size=len(ROWS)),
    RNG.random(len(ROWS)) < 0.7,
)
ERRORS = (SCORES > 0) != FRAME.label.to_numpy()
INDICES = RNG.permutation(np.flatnonzero(MASK))


def errors_of(*arguments, **keywords):
    run = pacbound.import_model(*arguments, **keywords)
    return pytest.approx((run.train_error, run.unseen_error))


RIGHT = ERRORS[MASK].mean(), ERRORS[~MASK].mean()
TRAINING = [MASK, MASK.astype(int), list(MASK), torch.as_tensor(MASK), INDICES, np.where(MASK)]


@pytest.mark.parametrize("training", [*TRAINING, [ROWS[i] for i in INDICES], FRAME[MASK].index])
def test_each_way_to_name_the_training_rows(training):
    assert errors_of(SCORES, FRAME, training=training) == RIGHT


def test_each_kind_of_array_and_of_data(here):
    FRAME.to_csv("data.csv", index=False)
    tensor = torch.tensor(SCORES, requires_grad=True)[:, None]
    for scores, data in ((tensor, ROWS), (list(SCORES), "data.csv"), (pd.Series(SCORES), FRAME)):
        assert errors_of(scores, data, training=INDICES) == RIGHT


def test_a_pandas_index_holds_labels_and_a_series_must_be_aligned():
    frame = FRAME.set_axis(RNG.permutation(len(FRAME)))
    assert errors_of(SCORES, frame, training=frame[MASK].index) == RIGHT
    with pytest.raises(pacbound.InputError, match=naming("index", "mask")):
        pacbound.import_model(SCORES, frame, training=frame[MASK].index.tolist())
    with pytest.raises(pacbound.InputError, match="index"):
        pacbound.import_model(pd.Series(SCORES), frame, training=MASK)


@pytest.mark.parametrize(
    ("scores", "data", "training", "cause"),
    [
        (SCORES[1:], ROWS, MASK, naming("score", len(ROWS) - 1)),
        (SCORES, ROWS, MASK[1:], naming("mask", len(ROWS) - 1)),
        (SCORES, ROWS, [-1, 5, 7], "from 0 to"),
        (SCORES, ROWS, [0.5, 5, 7], "from 0 to"),
        (SCORES, ROWS, np.ones(len(ROWS), bool), "unseen"),
        (SCORES, [ROWS[0], *ROWS], INDICES, "left out"),
        (SCORES, [row[:3] for row in ROWS], MASK, "false"),
    ],
)
def test_arrays_that_cannot_be_matched_with_the_rows_are_refused(scores, data, training, cause):
    with pytest.raises(pacbound.InputError, match=cause):
        pacbound.import_model(scores, data, training=training)


def test_indices_into_a_file_with_a_repeated_row_are_refused(here):
    pd.concat([FRAME[:3], FRAME[2:]]).to_csv("data.csv", index=False)
    with pytest.raises(pacbound.InputError, match="left out"):
        pacbound.import_model(lambda triples: [1] * len(triples), "data.csv", training=INDICES)
