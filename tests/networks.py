"""Drawn and constructed networks for the property tests."""

import itertools

import numpy as np
import torch
from hypothesis import strategies as st

from models import DECODERS, ENCODERS, LIPSCHITZ, Architecture, GraphInputs, ReED
from pacbound.theory.ladder import Measured
from pacbound.theory.statistics import Evidence

# For `networks`: each encoder with a drawn decoder, and each decoder with a drawn encoder.
PAIRS = [(name, None) for name in ENCODERS] + [(None, name) for name in DECODERS]


def all_triples(inputs):
    sizes = inputs.entities, inputs.relations, inputs.entities
    return np.array(list(itertools.product(*map(range, sizes))))


@st.composite
def graphs(draw):
    entities, relations = draw(st.integers(2, 5)), draw(st.integers(1, 3))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    triples = all_triples(GraphInputs(entities, relations, np.empty((0, 3), np.int64)))
    edges = triples[rng.random(len(triples)) < draw(st.sampled_from([0.3, 0.1, 0.7, 0]))]

    def features(rows):
        width, scale = draw(st.sampled_from([0, 4, 1, 3])), draw(st.sampled_from([1, 0.1, 5]))
        return scale * rng.normal(size=(rows, width)).astype(np.float32) if width else None

    return GraphInputs(entities, relations, edges, features(entities), features(2 * relations + 1))


@st.composite
def networks(draw, encoder="ramp", decoder=None):
    """In float64. None draws any encoder; for the decoder it draws one of the general two."""
    encoder = encoder or draw(st.sampled_from(list(ENCODERS)))
    decoder = decoder or draw(st.sampled_from(["td", "sm"]))
    activations, layers = st.sampled_from(list(LIPSCHITZ)), draw(st.sampled_from([1, 2, 0, 3]))
    more = {"rho": draw(activations), "psi": draw(activations)} if encoder == "ramp" else {}
    width = DECODERS[decoder].width_multiple * draw(st.sampled_from([2, 1, 3]))
    if encoder == "rgcn":
        more = dict(draw(st.sampled_from([{}, {"bases": 2}, {"blocks": 2 - width % 2}])))
    if layers or decoder not in ("td", "sm"):
        more = {**more, "entity_radius": draw(st.sampled_from([None, None, 0.3]))}
    if DECODERS[decoder].family == "td":
        more["distance"] = draw(st.sampled_from(["l2", "l1"]))
        more["projection_radius"] = draw(st.sampled_from([None, None, 0.4]))
    more["last_phi"] = draw(st.none() | activations)
    aggregator = draw(st.sampled_from(["mean", "sum", "relation-mean"]))
    architecture = Architecture(
        encoder, decoder, layers, width, aggregator, draw(activations), **more
    )
    model = ReED(architecture, draw(graphs()), draw(st.integers(0, 99))).double()
    if norm := draw(st.sampled_from([None, 0.5, 1, 3])):
        model.normalise_(norm)
    return model


def measured(model, margin=0.5):
    evidence = Evidence(
        train_size=100,
        total_size=200,
        margin=margin,
        margin_loss=0,
        train_error=0,
        delta=0.05,
        independent_graph=True,
        uniform=True,
    )
    return Measured(model.requires_grad_(False), evidence)


def tight_network(decoder, layers, aggregator, weight=1.5):
    """One entity that is related to itself, in one dimension: every inequality is an equality."""
    inputs = GraphInputs(1, 1, np.array([[0, 0, 0]]), np.full((1, 1), 2.0), np.ones((3, 1)))
    if aggregator == "single":
        # Only the self-loop carries a message, so only its row of relation features need count.
        inputs = GraphInputs(1, 1, inputs.edges[:0], inputs.entity_features, np.eye(3)[:, 2:])
    aggregator = aggregator.replace("single", "sum")
    model = ReED(Architecture("ramp", decoder, layers, 1, aggregator, "relu"), inputs).double()
    for name, weights in model.named_parameters():
        torch.nn.init.constant_(weights, -weight if ".tail." in name else weight)
    return model
