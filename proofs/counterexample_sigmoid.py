"""Counterexample: a sigmoid is Lipschitz, but moves 0, and breaks the norm recursion."""

import numpy as np
import pytest
import torch

import pacbound
from models import Architecture, GraphInputs, ReED
from models._reed import activations
from tests.networks import measured


def longest_row_and_its_limit():
    model = ReED(Architecture(phi="tanh", width=16), GraphInputs(3, 1, np.array([[0, 0, 1]])))
    model.normalise_(0.01)
    found = measured(model)
    return found.expansion.entity_rows[1], 0.01 * found.bound("explicit").terms["eta"]


def test_a_sigmoid_exceeds_the_limit_that_tanh_keeps(monkeypatch):
    row, limit = longest_row_and_its_limit()
    assert row <= limit
    monkeypatch.setitem(activations._FUNCTIONS, "tanh", torch.sigmoid)  # also 1-Lipschitz
    row, limit = longest_row_and_its_limit()
    assert row > 10 * limit


def test_pacbound_refuses_a_sigmoid():
    with pytest.raises(pacbound.InputError, match=r"phi.*sigmoid"):
        pacbound.ModelSpec(phi="sigmoid")
