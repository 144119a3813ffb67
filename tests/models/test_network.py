"""Every model gives the scores and gradients of a plain loop over its general form."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from models import Architecture, GraphInputs, ReED, to_general
from tests.networks import PAIRS, all_triples, networks
from tests.plain import plain_scores
from tests.wording import naming


def gradients(model, scores):
    # Near a distance of 0 the gradient's direction is rounding noise, so weigh by the score.
    return torch.autograd.grad(
        scores.square().sum(), list(model.parameters()), allow_unused=True, materialize_grads=True
    )


@pytest.mark.parametrize(("encoder", "decoder"), PAIRS)
@settings(max_examples=12)
@given(data=st.data())
def test_scores_and_gradients_match_the_plain_loop(encoder, decoder, data):
    model = data.draw(networks(encoder, decoder))
    triples = np.random.default_rng(0).permutation(all_triples(model.layout.inputs))[:12]
    fast, slow = model(triples), plain_scores(model, triples)
    torch.testing.assert_close(fast, slow, rtol=1e-9, atol=1e-9)
    scale = 1 + float(slow.detach().square().sum())
    for ours, expected in zip(gradients(model, fast), gradients(model, slow), strict=True):
        torch.testing.assert_close(ours, expected, rtol=1e-7, atol=1e-7 * scale)
    torch.testing.assert_close(model.margins(model.batch(triples)), slow[:, 1] - slow[:, 0])
    torch.testing.assert_close(to_general(model)(triples), slow.detach())


@pytest.mark.parametrize(("encoder", "decoder"), PAIRS)
@settings(max_examples=10)
@given(data=st.data())
def test_counts_and_norms_agree_with_the_formed_matrices(encoder, decoder, data):
    model = data.draw(networks(encoder, decoder))
    model.normalise_(norm := data.draw(st.sampled_from([0.5, 2])))
    layout, families = model.layout, list(model.expand().families())
    assert layout.matrix_count(general=False) == sum(group.count for group in model.matrices())
    assert layout.matrix_count(general=True) == sum(family.count for family in families)
    assert layout.max_dimension(general=False) == max(max(x.shape) for x in model.matrices())
    assert layout.max_dimension(general=True) >= max(max(x.shape) for x in families)
    for family in families:
        matrices = torch.stack([family.matrix(i) for i in range(family.count)])
        assert matrices.shape[1:] == family.shape
        expected = torch.stack([torch.linalg.matrix_norm(matrices, kind) for kind in (2, "fro")], 1)
        torch.testing.assert_close(family.norms, expected)
        assert family.norms.max() <= layout.general_norm(norm) * (1 + 1e-9)


@given(networks(encoder=None))
def test_normalising_sets_or_only_caps_every_norm(model):
    before = torch.cat([group.frobenius() for group in model.matrices()])
    model.normalise_(0.8, only_shrink=True)
    capped = torch.cat([group.frobenius() for group in model.matrices()])
    torch.testing.assert_close(capped, before.clamp(max=0.8))
    model.normalise_(2)
    assert all(torch.allclose(x.frobenius(), torch.tensor(2.0).double()) for x in model.matrices())


def test_ids_out_of_range_are_refused():
    model = ReED(Architecture(), GraphInputs(3, 1, np.array([[0, 0, 1]])))
    for triple in ([0, 1, 0], [-1, 0, 0], [0, 0, 3]):
        with pytest.raises(ValueError, match=naming(3, 1)):
            model(torch.tensor([triple]))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize(("encoder", "decoder"), PAIRS)
@settings(max_examples=5)
@given(data=st.data())
def test_a_gpu_agrees_with_the_cpu(encoder, decoder, data):
    model = data.draw(networks(encoder, decoder))
    triples = all_triples(model.layout.inputs)
    expected = model(triples)
    slopes = gradients(model, expected)
    scores = model.cuda()(triples)
    torch.testing.assert_close(scores.cpu(), expected)
    torch.testing.assert_close([x.cpu() for x in gradients(model, scores)], list(slopes))
