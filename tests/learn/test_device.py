"""The GPU's way of training, checked without one. The last tests need one."""

from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

import pacbound
from models import DECODERS, ENCODERS, Architecture, Batch, GraphInputs, ReED
from models._reed_rows import Picks, row_distances, row_products
from models._reed_tiles import Tiles
from pacbound.learn import device_steps, loop
from pacbound.learn import ranking_loss as ranking
from pacbound.learn.adam import Adam
from pacbound.learn.losses import Examples, HingeLoss, LogisticLoss, PoolLoss
from pacbound.learn.ranking_loss import RankingLoss, Sides
from tests.networks import all_triples, networks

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


@given(st.lists(st.sampled_from([0, 1, 63, 64, 65, 130]), min_size=1, max_size=5), st.booleans())
def test_the_tiled_product_against_a_plain_one(counts, is_sorted):
    chance = torch.Generator().manual_seed(0)
    groups = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
    groups = groups if is_sorted else groups[torch.randperm(len(groups), generator=chance)]
    rows, matrices = (
        torch.randn(shape, generator=chance, dtype=torch.float64, requires_grad=True)
        for shape in ((len(groups), 3), (len(counts), 3, 2))
    )
    tiled = Tiles.of(groups, len(counts), is_sorted).product(rows, matrices)
    plain = torch.einsum("ni,nij->nj", rows, matrices[groups])
    torch.testing.assert_close(tiled, plain)
    slopes = (torch.autograd.grad(x.sin().sum(), (rows, matrices)) for x in (tiled, plain))
    torch.testing.assert_close(*slopes)


@given(st.sampled_from(list(DECODERS)).flatmap(lambda name: networks(None, name)))
def test_every_model_scores_alike_on_tiles(model):
    inputs = model.layout.inputs
    triples = torch.as_tensor(all_triples(inputs)).flip(0)
    plain = model(triples)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("models._reed_pairs.Pairs.is_tiled", True)
        tiled = model(Batch(triples, inputs.entities, inputs.relations, is_indexed=False))
    torch.testing.assert_close(tiled, plain)


@pytest.mark.parametrize("function", [row_products, row_distances])
def test_the_plain_rows_of_a_gpu_are_those_of_the_cpu(function):
    class Elsewhere(torch.Tensor):
        is_cpu = False

    left, right = torch.as_tensor(RNG.normal(size=(2, 5, 3)))
    i, j = Picks(torch.tensor([0, 4, 4]), 5), Picks(torch.tensor([1, 1, 3]), 5)
    there = function(left.as_subclass(Elsewhere), i, right, j)
    np.testing.assert_allclose(there, function(left, i, right, j))


@pytest.mark.parametrize("architecture", MODELS, ids=name_of)
def test_without_chance_a_loss_is_its_twins(architecture):
    losses = objectives(ReED(architecture, INPUTS))
    for loss, rows in (losses["hinge"], losses["ranking"]):
        torch.testing.assert_close(loss.for_device(rows).value(None, None), loss(rows))


@pytest.mark.parametrize("objective", ["logistic", "pool", "ranking"])
def test_with_chance_it_has_its_twins_mean(objective, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_CANDIDATES", 0)
    monkeypatch.setattr(ranking, "SAMPLED_CANDIDATES", 4)
    model = ReED(Architecture(width=8), INPUTS).requires_grad_(False)
    model.normalise_(6)
    loss, rows = objectives(model)[objective]
    twin, chance = loss.for_device(rows).value, torch.Generator().manual_seed(0)
    values = np.array([[loss(rows), twin(None, chance)] for _ in range(300)])
    error = np.sqrt(values.var(0).sum() / len(values))
    assert abs(np.diff(values.mean(0))) < 3 * error < 0.1 * values.mean()


class NothingFromTheHost(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        tensors = [x for x in torch.utils._pytree.tree_leaves(args) if isinstance(x, torch.Tensor)]
        assert all(x.is_meta or not x.ndim for x in tensors), function
        return function(*args, **(kwargs or {}))


@pytest.mark.slow
@pytest.mark.parametrize("architecture", MODELS, ids=name_of)
def test_a_step_never_waits_for_the_device(architecture):
    """The meta device holds no data, so whatever would spoil a capture by reading some fails."""
    model = ReED(architecture, INPUTS).to("meta")
    for loss, rows in objectives(model).values():
        twin, chosen = loss.for_device(rows).value, torch.zeros(16, dtype=torch.long, device="meta")
        with NothingFromTheHost():
            twin(chosen, None).backward()
            model.normalise_(3, only_shrink=True)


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


@pytest.mark.parametrize("decoder", ["transe", "transr", "rotate", "rescal", "distmult"])
def test_the_memory_check_covers_what_a_ranking_step_keeps_on_a_device(decoder):
    triples = np.unique(RNG.integers([5000, 200, 5000], size=(20_000, 3)), axis=0)
    architecture = Architecture(decoder=decoder, layers=0, width=64)
    model, sides = ReED(architecture, GraphInputs(5000, 200)).to("meta"), Sides(triples, 5000)
    twin, kept = RankingLoss(model, sides, 0.1, 0).for_device(sides.queries).value, {}

    def keep(tensor):
        storage = tensor.untyped_storage()
        kept[id(storage)] = storage
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda x: x):
        twin(torch.zeros(4000, dtype=torch.long, device="meta"), None)
    needed = sum(storage.nbytes() for storage in kept.values())
    assert needed < 4 * ranking.numbers_in_a_step(model.layout, 4000, is_tiled=True) < 6 * needed


def test_a_failed_capture_leaves_the_stream_as_it_was(monkeypatch):
    streams = ["main"]

    @contextmanager
    def failing(graph, stream):
        streams.append(stream)
        yield
        raise RuntimeError("capture_end")

    cuda = Mock(graph=failing, device=nullcontext, set_stream=streams.append)
    cuda.current_stream.return_value = "main"
    monkeypatch.setattr(torch, "cuda", cuda)
    with pytest.raises(RuntimeError, match="capture_end"):
        device_steps.captured(lambda: None, torch.Generator())
    assert len(streams) == 3 and streams[-1] == "main"


def test_adam_against_torchs_optimiser():
    ours, theirs = (torch.linspace(-1, 1, 5, requires_grad=True) for _ in range(2))
    adam, peer = (
        Adam([ours], torch.tensor(0.1), 0.5),
        torch.optim.AdamW([theirs], 0.1, weight_decay=0.5),
    )
    for _ in range(5):
        adam.forget_gradients()
        peer.zero_grad()
        (ours.sin() + theirs.sin()).sum().backward()
        adam.step()
        peer.step()
    torch.testing.assert_close(ours, theirs)


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Counts the replays of a capture that only remembers its step."""
    replays = []
    monkeypatch.setattr(loop, "can_capture", lambda device: True)
    monkeypatch.setattr(device_steps, "captured", lambda step, _: lambda: replays.append(step()))
    return replays


def test_it_learns_in_batches_and_replays_all_but_the_first_steps(as_on_a_gpu):
    spec = {"width": 16, "layers": 1, "norm": 6, "decoder": "sm"}
    options = {"protocol": "paper", "epochs": 12, "batch_size": 1000, "learning_rate": 0.03}
    assert pacbound.train("generated", spec, options).train_error < 0.15
    assert len(as_on_a_gpu) == 12 * 4 - device_steps.WARM_UP_STEPS
    with pytest.raises(pacbound.InputError, match="NaN or infinite"):
        pacbound.train("generated", {**spec, "norm": 1e18, "layers": 3}, options)


def test_if_capture_fails_it_says_so_and_goes_on(as_on_a_gpu, monkeypatch):
    def refuse(*_):
        raise RuntimeError("operation not permitted when stream is capturing\nmore")

    monkeypatch.setattr(device_steps, "captured", refuse)
    with pytest.warns(UserWarning, match=r"not permitted when stream is capturing\). Training"):
        assert (
            pacbound.rank("generated", pacbound.ModelSpec.preset("rescal"), epochs=3).observed.mrr
            > 0.15
        )


@pytest.mark.extra
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.filterwarnings("error:.*captured")
@pytest.mark.parametrize("architecture", MODELS, ids=name_of)
def test_on_a_gpu_every_step_is_captured_and_lowers_the_loss(architecture):
    for objective in ("hinge", "logistic", "pool", "ranking"):
        model = ReED(architecture, INPUTS).cuda()
        loss, rows = objectives(model)[objective]
        before = np.mean([loss(rows).item() for _ in range(20)])
        loop.fit(loss, rows, loop.Recipe(20, 0.02, batch_size=32), pacbound.ModelSpec())
        assert np.mean([loss(rows).item() for _ in range(20)]) < before


@pytest.mark.extra
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_on_a_gpu_the_default_model_ranks_as_on_a_cpu():
    there, here = (pacbound.rank("generated", device=x).observed.mrr for x in ("cuda", "cpu"))
    assert there == pytest.approx(here, abs=0.03)
