"""The activations' constants, k_r, K and the norm recursion hold on the real network."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import pacbound
from models import LIPSCHITZ, Diffusion, activation
from models._reed.activations import clip_rows
from pacbound.theory.checks import lipschitz_checks, steepest_slope
from tests.networks import graphs, measured, networks, tight_network
from tests.plain import dense_diffusion

POINTS = st.lists(st.floats(-30, 30), min_size=4, max_size=4).map(
    lambda x: torch.tensor(x, dtype=torch.float64)
)


@pytest.mark.parametrize("name", LIPSCHITZ)
@given(POINTS, POINTS)
def test_each_activation_keeps_its_constant_and_fixes_zero(name, x, y):
    function = activation(name)
    assert ((function(x) - function(y)).abs() <= LIPSCHITZ[name] * (x - y).abs() + 1e-12).all()
    assert not function(0 * x).any()


@pytest.mark.parametrize("name", LIPSCHITZ)
def test_each_constant_is_nearly_attained(name):
    assert 0.999 * LIPSCHITZ[name] <= steepest_slope(name) <= LIPSCHITZ[name] + 1e-9


@given(POINTS, POINTS, st.floats(0.1, 40))
def test_clipping_to_a_ball_is_1_lipschitz(x, y, radius):
    clipped = clip_rows(torch.stack([x, y]), radius)
    assert (clipped[0] - clipped[1]).norm() <= (x - y).norm() + 1e-12
    assert clipped[0].norm() == pytest.approx(min(radius, float(x.norm())))


@given(graphs(), st.sampled_from(["mean", "sum", "relation-mean"]))
def test_k_r_and_joint_norm_equal_the_dense_matrices(inputs, aggregator):
    dense, sparse = dense_diffusion(inputs, aggregator).numpy(), Diffusion.of(inputs, aggregator)
    assert sparse.infinity_norms() == pytest.approx([np.linalg.norm(x, np.inf) for x in dense])
    assert sparse.joint_norm() == pytest.approx(dense.sum(axis=(0, 2)).max())
    assert aggregator != "mean" or sparse.joint_norm() == pytest.approx(1)


@given(networks(encoder=None))
def test_the_norm_recursion_holds_in_every_layer(model):
    found = measured(model)
    stats, rows = found.stats("explicit"), model.encodings()
    for depth, (entities, relations) in enumerate(rows):
        eta = pacbound.td_bound(stats.model_copy(update={"layers": depth}), "explicit").terms["eta"]
        if entities is not None:
            assert entities.norm(dim=1).max() <= stats.max_norm**depth * eta
        if relations is not None:
            assert relations.norm(dim=1).max() <= stats.max_norm**depth * stats.relation_norm
    assert all(check.holds for check in lipschitz_checks(found))


@pytest.mark.parametrize("layers", [1, 2, 3])
def test_the_norm_recursion_is_attained(layers):
    *_, last = lipschitz_checks(measured(tight_network("sm", layers, "single")))
    assert last.measured == pytest.approx(last.allowed)
