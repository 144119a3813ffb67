"""A ReED built from public names, trained by the user with the bound as a loss term."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import pacbound
from models import DECODERS
from pacbound.claims.held_back import imported_log
from pacbound.core.graph import with_source
from tests.networks import measured, networks

GRAPH = pacbound.read_graph("generated")
SIZES = len(GRAPH.entities), len(GRAPH.relations)
IS_TRAINING = np.random.default_rng(0).random(len(GRAPH)) < 0.8
any_network = st.sampled_from(list(DECODERS)).flatmap(lambda name: networks(None, name))


@given(any_network, st.sampled_from(["paper", "explicit"]), st.sampled_from([0.5, 3]))
def test_the_penalty_is_the_calculators_main_term(model, form, margin):
    form = form if model.layout.depth else "explicit"
    calculate = {"td": pacbound.td_bound, "sm": pacbound.sm_bound}[model.layout.decoder.family]
    bound = calculate(measured(model, margin).stats(form), form)
    expected = bound.log10_terms["complexity"] * math.log(10)
    assert float(pacbound.bound_penalty(model, margin, form)) == pytest.approx(expected, abs=1e-7)


class Penalised(torch.nn.Module):
    def __init__(self, model, form):
        super().__init__()
        self.model, self.form = model, form

    def forward(self):
        return pacbound.bound_penalty(self.model, form=self.form)


@settings(max_examples=15)
@given(any_network, st.sampled_from([None, "explicit"]))
def test_its_gradient(model, form):
    penalised, noise = Penalised(model, form), torch.Generator().manual_seed(0)
    # Where two matrices tie for the largest norm, the maximum has a corner.
    weights = {
        name: (x + 0.1 * torch.randn(x.shape, generator=noise)).detach().requires_grad_()
        for name, x in penalised.named_parameters()
    }

    def penalty(*values):
        return torch.func.functional_call(penalised, dict(zip(weights, values, strict=True)))

    assert torch.autograd.gradcheck(penalty, tuple(weights.values()), fast_mode=True)


def test_a_deep_network_does_not_overflow():
    architecture = pacbound.Architecture(layers=60, width=4, aggregator="sum")
    model = pacbound.ReED(architecture, pacbound.GraphInputs(*SIZES, GRAPH.triples))
    penalty = pacbound.bound_penalty(model)
    penalty.backward()
    slopes = torch.cat([x.grad.flatten() for x in model.parameters()])
    assert penalty > math.log(1e308) and slopes.isfinite().all() and slopes.any()


def own_loop(architecture, edges, weight):
    model = pacbound.ReED(architecture, pacbound.GraphInputs(*SIZES, edges))
    optimiser, facts = torch.optim.Adam(model.parameters(), 0.03), GRAPH.triples[IS_TRAINING]
    for _ in range(10):
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(facts), torch.ones(len(facts), dtype=int))
        (loss + weight * pacbound.bound_penalty(model)).backward()
        optimiser.step()
    return model


def test_it_lowers_the_bound_in_the_users_loop():
    architecture, bounds = pacbound.Architecture(decoder="rescal", layers=0, width=4), []
    for weight in (0, 0.1):
        model = own_loop(architecture, GRAPH.triples[:0], weight)
        run = pacbound.import_model(
            model, GRAPH, training=GRAPH.names(IS_TRAINING), assume_uniform=True
        )
        own = model(GRAPH.triples).detach().diff()[:, 0]
        np.testing.assert_allclose(run.predictor.score(GRAPH), own, atol=1e-5)
        bounds.append(pacbound.layerwise_bound(run))
    assert bounds[1].gap < bounds[0].gap / 2 and bounds[1].proven


@pytest.mark.parametrize("encoder", ["ramp", "rgcn"])
def test_a_graph_of_training_triples_proves_nothing_and_the_run_saves(encoder, here):
    architecture = pacbound.Architecture(encoder, width=4)
    model = own_loop(architecture, GRAPH.triples[IS_TRAINING], 0)
    run = pacbound.import_model(
        model, GRAPH, 1.5, training=GRAPH.names(IS_TRAINING), assume_uniform=True
    )
    assert not pacbound.layerwise_bound(run).proven
    run.save("own")
    own = model(GRAPH.triples).detach().diff()[:, 0] - 1.5
    np.testing.assert_allclose(pacbound.load("own").score(GRAPH), own, atol=1e-4)


def test_the_pool_does_not_depend_on_the_split():
    """So a uniform draw of the facts is a uniform draw from the pool."""
    first, second = (
        imported_log(with_source(GRAPH, in_train=mask), pacbound.TrainOptions())
        for mask in (IS_TRAINING, np.roll(IS_TRAINING, 1))
    )
    assert first.pool.names() == second.pool.names()
    assert (first.pool.labels == second.pool.labels).all()
    assert first.pool.negatives == len(GRAPH) // 2
    assert set(first.pool.names(first.pool.labels == 0)).isdisjoint(GRAPH.names())
    checked_facts = first.split.checked[first.pool.labels[first.split.checked] == 1]
    assert set(first.pool.names(checked_facts)) <= set(GRAPH.names(IS_TRAINING))


def test_train_adds_the_penalty(cli):
    line = "train generated --width 4 --epochs 20 --learning-rate 0.05"
    plain, penalised = (cli.json(line + more) for more in ("", " --penalty 0.1"))
    assert penalised["bounds"]["explicit"]["gap"] < plain["bounds"]["explicit"]["gap"] / 2
    assert "--normalise clip" in cli.error(f"{line} --penalty 0.1 --norm 3")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: pacbound.run_stats(model), "import_model"),
        (lambda model: pacbound.bound_penalty(model, form="paper"), "term"),
        (lambda model: pacbound.bound_penalty(torch.nn.Linear(1, 1)), "expected a ReED"),
        (lambda model: pacbound.import_model("model.pkl", GRAPH), "pickle"),
        (lambda model: pacbound.import_model(model, GRAPH.names(slice(40))), "150 entities"),
        (lambda model: pacbound.import_model(model, GRAPH, epochs=3), "epochs"),
        (lambda model: pacbound.import_model(model, GRAPH, math.nan), "threshold.*nan"),
        (lambda model: pacbound.certify(GRAPH, penalty=0.1), "penalty"),
    ],
)
def test_refusals(call, message):
    model = pacbound.ReED(
        pacbound.Architecture(decoder="hole", layers=0), pacbound.GraphInputs(*SIZES)
    )
    with pytest.raises(pacbound.InputError, match=message):
        call(model)
