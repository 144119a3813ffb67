"""What training on a GPU needs, checked without one. The last tests need one."""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import pacbound
from models import DECODERS, ENCODERS, Architecture, GraphInputs, ReED
from models._reed.grouped import grouped_product
from models._reed.rows import Picks, row_distances, row_products
from pacbound.learn import loop
from pacbound.learn import ranking_loss as ranking
from pacbound.learn.adam import Adam
from pacbound.learn.losses import Examples, HingeLoss, LogisticLoss, PoolLoss
from pacbound.learn.ranking_loss import RankingLoss, Sides
from tests.wording import naming

RNG = np.random.default_rng(0)
TRIPLES = np.unique(RNG.integers([9, 3, 9], size=(70, 3)), axis=0)
EXAMPLES = Examples(TRIPLES, RNG.random(len(TRIPLES)) < 0.5)
INPUTS = GraphInputs(9, 3, TRIPLES[:20])
MODELS = [Architecture(decoder=name, layers=0, width=8) for name in DECODERS]
MODELS += [Architecture(name, "td", layers=2, width=8) for name in ENCODERS]
MODELS += [Architecture("rgcn", width=8, bases=2), Architecture("rgcn", width=8, blocks=2)]
MODELS += [Architecture(decoder="transr", width=8, distance="l1", psi="tanh", entity_radius=1)]


def name_of(architecture):
    return f"{architecture.encoder}-{architecture.decoder}-{architecture.layers}"


def objectives(model):
    sides = Sides(TRIPLES, 9)
    return {
        "hinge": (HingeLoss(model, 0.5), EXAMPLES),
        "logistic": (LogisticLoss(model, TRIPLES, 0.3, 0), EXAMPLES),
        "pool": (PoolLoss(model, 1, 0), TRIPLES),
        "ranking": (RankingLoss(model, sides, 0.1, 0), sides.queries),
    }


@pytest.mark.parametrize("function", [row_products, row_distances])
def test_the_plain_rows_of_a_gpu_are_those_of_the_cpu(function):
    class Elsewhere(torch.Tensor):
        is_cpu = False

    left, right = torch.as_tensor(RNG.normal(size=(2, 5, 3)))
    i, j = Picks(torch.tensor([0, 4, 4]), 5), Picks(torch.tensor([1, 1, 3]), 5)
    there = function(left.as_subclass(Elsewhere), i, right, j)
    np.testing.assert_allclose(there, function(left, i, right, j))


class WithoutFloat64(TorchDispatchMode):
    """As Apple's GPUs are."""

    calls = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result, self.calls = function(*args, **(kwargs or {})), self.calls + 1
        for x in torch.utils._pytree.tree_leaves(result):
            assert not (isinstance(x, torch.Tensor) and x.is_meta and x.dtype == torch.float64)
        return result


def test_sampled_candidates_reach_the_device_in_single_precision(monkeypatch):
    monkeypatch.setattr(ranking, "MOST_CANDIDATES", 0)
    loss, _ = objectives(ReED(MODELS[0], INPUTS).to("meta"))["ranking"]
    with WithoutFloat64():
        assert loss._candidates()[1].dtype == torch.float32


def test_adam_against_torchs_optimiser():
    ours, theirs = (torch.linspace(-1, 1, 5, requires_grad=True) for _ in range(2))
    adam, peer = (
        Adam([ours], 0.1, 0.5),
        torch.optim.AdamW([theirs], 0.1, weight_decay=0.5),
    )
    for _ in range(5):
        adam.forget_gradients()
        peer.zero_grad()
        (ours.sin() + theirs.sin()).sum().backward()
        adam.step()
        peer.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("counts", [[3, 0, 1, 70], [5]])
def test_the_grouped_product_of_a_gpu_against_a_plain_one(counts, monkeypatch):
    monkeypatch.setattr("models._reed.grouped._operands", lambda *x: (torch.mm, list(x)))
    groups = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
    rows, matrices = (
        torch.tensor(RNG.normal(size=shape), requires_grad=True)
        for shape in ((len(groups), 3), (len(counts), 3, 2))
    )
    grouped = grouped_product(rows, matrices, counts)
    plain = torch.einsum("ni,nij->nj", rows, matrices[groups])
    torch.testing.assert_close(grouped, plain)
    slopes = (torch.autograd.grad(x.sin().sum(), (rows, matrices)) for x in (grouped, plain))
    torch.testing.assert_close(*slopes)


def test_it_learns_in_batches_and_stops_when_the_loss_overflows():
    spec = {"width": 16, "layers": 1, "norm": 6, "decoder": "sm"}
    options = {"protocol": "paper", "epochs": 12, "batch_size": 1000, "learning_rate": 0.03}
    assert pacbound.train("generated", spec, options).train_error < 0.15
    with pytest.raises(pacbound.InputError, match=naming("NaN", "learning_rate")):
        pacbound.train("generated", {**spec, "norm": 1e18, "layers": 3}, options)


@pytest.mark.extra
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("architecture", MODELS, ids=name_of)
def test_on_a_gpu_training_lowers_every_loss(architecture):
    for objective in ("hinge", "logistic", "pool", "ranking"):
        model = ReED(architecture, INPUTS).cuda()
        loss, rows = objectives(model)[objective]
        before = np.mean([loss(rows).item() for _ in range(20)])
        training = loop.Training(
            loss, rows, loop.Recipe(20, 0.02, batch_size=32), pacbound.ModelSpec()
        )
        training.run_to(20, lambda epoch: None)
        assert np.mean([loss(rows).item() for _ in range(20)]) < before


@pytest.mark.extra
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_on_a_gpu_the_default_model_ranks_as_on_a_cpu():
    there, here = (pacbound.rank("generated", device=x).observed.mrr for x in ("cuda", "cpu"))
    assert there == pytest.approx(here, abs=0.03)
