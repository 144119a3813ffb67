"""Under random and adversarial perturbations, scores move no further than the bounds allow."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from models import DECODERS, to_general
from pacbound.theory.checks import explicit_movement
from pacbound.theory.layerwise import score_movement, tolerated_perturbation
from pacbound.theory.perturbing import Probe
from tests.networks import all_triples, measured, networks, tight_network


def probed(model, margin=0.5):
    found = measured(model, margin)
    return found, Probe(model, all_triples(model.layout.inputs))


def layerwise_movement(found, size):
    return float(score_movement(found.norms, found.stats("explicit"), size))


@pytest.mark.parametrize("kind", ["random", "aligned", "ascended"])
@given(networks(), st.sampled_from([1e-4, 0.05, 1]))
def test_scores_move_no_further_than_either_bound(kind, model, size):
    found, probe = probed(model)
    shifts = getattr(probe, kind)(size)
    for group, shift in zip(probe.groups, shifts, strict=True):
        assert all(
            torch.linalg.matrix_norm(x, 2) <= size * 1.000001 for x in group.pieces(shift) if len(x)
        )
    layerwise = layerwise_movement(found, size)
    assert probe.movement(shifts) <= layerwise * (1 + 1e-9)
    assert layerwise <= explicit_movement(found, size) * (1 + 1e-8)


@given(st.sampled_from(list(DECODERS)).flatmap(lambda name: networks(None, name)))
def test_a_named_model_is_bounded_through_its_general_form(model):
    """Only the slots that the named model has may move; the others are fixed at 0."""
    found, general = measured(model), to_general(model)
    probe, parts = Probe(general, all_triples(model.layout.inputs)), found.expansion
    slots = {f"layers.{i}": x for i, x in enumerate(parts.layers)}
    slots |= dict(zip(("false_score", "true_score"), parts.scores, strict=True))
    places = [name.rsplit(".", 2) for name in probe.names]
    shifts = [
        x * (slot in slots[part])
        for x, (part, slot, _) in zip(probe.ascended(0.05), places, strict=True)
    ]
    assert probe.movement(shifts) <= layerwise_movement(found, 0.05) * (1 + 1e-9)
    assert layerwise_movement(found, 0.05) <= explicit_movement(found, 0.05) * (1 + 1e-8)


@pytest.mark.parametrize("form", ["explicit", "layerwise"])
@settings(max_examples=20)
@given(networks(), st.sampled_from([0.1, 2]))
def test_half_of_the_gaussian_draws_stay_within_a_quarter_margin(form, model, margin):
    found, probe = probed(model, margin)
    noise = found.bound(form).terms["sigma"]
    assert np.median([probe.movement(probe.gaussian(noise)) for _ in range(11)]) < margin / 4


@pytest.mark.parametrize("decoder", ["td", "sm"])
@pytest.mark.parametrize("layers", [0, 1, 2])
@pytest.mark.parametrize("aggregator", ["mean", "sum"])
def test_a_constructed_network_attains_the_layerwise_bound(decoder, layers, aggregator):
    found, probe = probed(tight_network(decoder, layers, aggregator))
    size = float(tolerated_perturbation(found.norms, found.stats("explicit")))
    assert 0.999 * 0.5 / 4 < probe.movement(probe.aligned(size)) < 0.5 / 4


@pytest.mark.parametrize(
    ("decoder", "layers"), [("sm", 0), ("sm", 1), ("sm", 3), ("td", 2), ("td", 3)]
)
def test_a_constructed_network_attains_nine_tenths_of_the_explicit_bound(decoder, layers):
    found, probe = probed(tight_network(decoder, layers, "single"))
    size = found.bound("explicit").terms["epsilon"]
    assert 0.9 * 0.5 / 4 < probe.movement(probe.aligned(size)) <= 0.5 / 4
