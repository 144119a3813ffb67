"""A decoder or encoder from the user's own file."""

import numpy as np
import pytest
import torch

import pacbound
from models import DECODERS, ENCODERS
from tests.wording import naming


class LowRank(pacbound.SemanticDecoder):
    def shapes(self, relations, width):
        return {"left": (relations, width, 6), "right": (relations, 6, width)}

    def matrices(self, left, right):
        return left @ right


class Skewed(pacbound.TranslationalDecoder):
    def shapes(self, relations, width):
        return {"maps": (relations, width, width)}

    def matrices(self, maps):
        return maps + torch.eye(maps.shape[1]), maps.mT.tanh()


class Still(Skewed):
    translates = False


class Gated(pacbound.Encoder):
    phi = "tanh"

    def shapes(self, kinds, width):
        return {"gates": (kinds, 1, width), "mix": (1, width, width)}

    def matrices(self, gates, mix):
        return gates.sigmoid() * mix


def registered(kind):
    is_encoder = issubclass(kind, pacbound.Encoder)
    register = pacbound.register_encoder if is_encoder else pacbound.register_decoder
    return register("mine", kind)


@pytest.mark.parametrize("kind", [LowRank, Skewed, Still, Gated])
def test_it_trains_is_bounded_saves_and_passes_the_checks(kind, here):
    spec = pacbound.ModelSpec.of(registered(kind), width=16)
    assert pacbound.stress(spec).holds
    run = pacbound.train("generated", spec, epochs=25, learning_rate=0.05, protocol="standard")
    assert run.train_error < 0.35 and pacbound.layerwise_bound(run).proven
    own = list(run.model.matrices())
    assert pacbound.run_stats(run).matrix_count == sum(group.count for group in own)
    general = sum(family.count for family in run.model.expand().families())
    assert pacbound.run_stats(run, "explicit").matrix_count == general
    assert pacbound.bound_penalty(run.model, form="explicit").requires_grad
    run.save("mine")
    graph = pacbound.read_graph("generated")
    assert (pacbound.load("mine").score(graph) == run.predictor.score(graph)).all()


def test_the_scores_are_those_of_the_users_matrices():
    registered(LowRank)
    architecture = pacbound.Architecture(decoder="mine", layers=0, width=4)
    model = pacbound.ReED(architecture, pacbound.GraphInputs(5, 2))
    rows, left, right = (x.detach().numpy() for x in model.true_score.parameters())
    expected = rows[0, 3] @ left[1] @ right[1] @ rows[0, 4]
    np.testing.assert_allclose(model([[3, 1, 4]])[0, 1].item(), expected, rtol=1e-5)


def test_a_saved_model_asks_for_its_decoder(here):
    pacbound.train("generated", registered(LowRank), epochs=1).save("mine")
    del DECODERS["mine"]
    with pytest.raises(pacbound.InputError, match=r"'mine'.*register"):
        pacbound.load("mine")


def test_no_explicit_bound_before_training():
    spec = pacbound.ModelSpec.of(registered(LowRank), norm=2)
    with pytest.raises(pacbound.InputError, match="run_stats"):
        pacbound.graph_stats("generated", spec, form="explicit")


class Noisy(LowRank):
    def matrices(self, left, right):
        return torch.nn.functional.dropout(left @ right)


class Misshapen(LowRank):
    def matrices(self, left, right):
        return left


class Shapeless(LowRank):
    def shapes(self, relations, width):
        return {"left": (relations, width)}


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("mine", Noisy, "call"),
        ("mine", Misshapen, r"shape \(3, 24, 24\), got \(3, 24, 6\)"),
        ("mine", Shapeless, "count, rows, columns"),
        ("mine", pacbound.SemanticDecoder, "define"),
        ("mine", torch.nn.Bilinear, "expected a subclass"),
        ("mine", LowRank(), "expected a subclass"),
        ("transe", LowRank, "'transe'"),
        ("a b", LowRank, "letters"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(name, kind, message):
    before = dict(DECODERS), dict(ENCODERS)
    with pytest.raises(pacbound.InputError, match=message):
        pacbound.register_decoder(name, kind)
    assert before == (DECODERS, ENCODERS)


def test_stress_fails_a_network_whose_bound_would_be_false(monkeypatch):
    spec = pacbound.ModelSpec(encoder="none", decoder="transe", width=64, distance="l1")
    assert pacbound.stress(spec).holds
    monkeypatch.setattr("models.Layout.distance_slope", 1.0)
    assert not pacbound.stress(spec).holds


def test_a_saved_model_refuses_another_class_under_its_name(here):
    class Negated(LowRank):
        def matrices(self, left, right):
            return -left @ right

    pacbound.train("generated", pacbound.ModelSpec.of(registered(LowRank), width=4), epochs=1).save(
        "run"
    )
    registered(Negated)
    with pytest.raises(pacbound.InputError, match=naming("scores", "decoder", "'mine'")):
        pacbound.load("run")


@pytest.mark.parametrize("name", [*ENCODERS, *DECODERS, LowRank, Gated])
def test_torch_saves_a_whole_network(name, here):
    part = "encoder" if name in (*ENCODERS, Gated) else "decoder"
    if not isinstance(name, str):
        name = getattr(registered(name), part)
    triples = np.array([[0, 0, 1], [1, 1, 2]])
    architecture = pacbound.Architecture(**{"width": 4, "layers": 1, part: name})
    model = pacbound.ReED(architecture, pacbound.GraphInputs(3, 2, triples))
    torch.save(model, "model.pt")
    again = torch.load("model.pt", weights_only=False)
    assert torch.equal(again(triples), model(triples))
    assert again.layout.matrix_count(False) == model.layout.matrix_count(False)
