import numpy as np
import pytest
import torch

from models import Architecture, Boundary, GraphInputs, ReED, to_general
from pacbound.learn.boundary import Features, _regression, place_boundary
from pacbound.learn.losses import Examples
from tests.networks import all_triples

INPUTS = GraphInputs(20, 3, np.empty((0, 3), np.int64))
TRIPLES = np.random.default_rng(0).permutation(all_triples(INPUTS))
FACTS, CANDIDATES = TRIPLES[:100], TRIPLES[100:900]


@pytest.fixture
def model():
    network = ReED(Architecture(decoder="rescal", layers=0, width=4), INPUTS).double()
    network.normalise_(3)
    return network.requires_grad_(False)


def margins(model, triples):
    return model.margins(model.batch(triples)).numpy()


def truth_by_relation(model):
    """Each relation has a threshold of its own, and the last one runs the other way."""
    scores, relations = margins(model, CANDIDATES), CANDIDATES[:, 1]
    thresholds = [np.quantile(scores[relations == r], q) for r, q in enumerate((0.2, 0.8, 0.5))]
    return (scores > np.array(thresholds)[relations]) ^ (relations == 2)


def test_the_network_with_its_boundary_gives_the_regressions_logits(model):
    features, labelled = (
        Features(model, FACTS, CANDIDATES),
        Examples(CANDIDATES, truth_by_relation(model)),
    )
    logits = features.table(CANDIDATES) @ _regression(
        features.table(CANDIDATES[:400]), labelled.truth[:400]
    )
    model.boundary = place_boundary(features, labelled[:400])[0]
    placed, scores = margins(model, CANDIDATES), model(torch.as_tensor(CANDIDATES))
    assert placed == pytest.approx(logits * (placed.std() / logits.std()), abs=1e-5)
    assert np.mean((placed > 0) != labelled.truth, where=np.arange(800) >= 400) < 0.1
    assert (scores[:, 1] - scores[:, 0]).numpy() == pytest.approx(placed)
    torch.testing.assert_close(to_general(model)(torch.as_tensor(CANDIDATES)), scores)


@pytest.mark.extra
def test_the_regression_is_that_of_scikit_learn(model):
    linear = pytest.importorskip("sklearn.linear_model")  # PyKEEN brings it
    table, truth = Features(model, FACTS, CANDIDATES).table(CANDIDATES), truth_by_relation(model)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pacbound.learn.boundary._SHARED_MEANS", np.zeros(5))
        patch.setattr("pacbound.learn.boundary._SHARED_PRECISIONS", np.full(5, 3.0))
        ours = _regression(table, truth)
    peer = linear.LogisticRegression(C=1 / 3, fit_intercept=False, tol=1e-8)
    assert ours == pytest.approx(peer.fit(table.toarray(), truth).coef_[0], abs=1e-3)


def test_a_crowded_query_is_a_clue(model):
    crowd = np.array([np.sum((CANDIDATES[:, :2] == x[:2]).all(1)) for x in CANDIDATES])
    labelled = Examples(CANDIDATES, crowd < np.median(crowd))
    model.boundary = place_boundary(Features(model, FACTS, CANDIDATES), labelled[:400])[0]
    assert np.mean((margins(model, CANDIDATES[400:]) > 0) != labelled.truth[400:]) < 0.1


def test_a_fair_margin_owes_nothing_to_its_own_label(model):
    features, truth = Features(model, FACTS, CANDIDATES), truth_by_relation(model)[:40]
    first = place_boundary(features, Examples(CANDIDATES[:40], truth))[1]
    flipped = Examples(CANDIDATES[:40], truth ^ (np.arange(40) == 7))
    second = place_boundary(features, flipped)[1]
    assert first[7] == second[7] and first[8] != second[8]


@pytest.mark.parametrize("truth", [[True] * 30, [False] * 30])
def test_labels_of_one_kind_give_that_answer(model, truth):
    labelled = Examples(CANDIDATES[: len(truth)], np.array(truth))
    model.boundary = place_boundary(Features(model, FACTS, CANDIDATES), labelled)[0]
    assert np.isfinite(margins(model, TRIPLES)).all()
    assert np.mean((margins(model, CANDIDATES) > 0) == truth[0]) > 0.7


@pytest.mark.parametrize("gain", [1.01, -2, float("nan")])
def test_a_gain_that_would_break_the_theorems_is_refused(gain):
    pairs = torch.zeros(1), torch.zeros(1)
    with pytest.raises(ValueError, match="gain"):
        Boundary(torch.tensor([gain]), torch.zeros(1), *pairs, *pairs)
