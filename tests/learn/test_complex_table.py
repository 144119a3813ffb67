"""The fast ComplEx trainer, against autograd, torch's Adagrad and the network that it fills."""

import numpy as np
import pytest
import torch

from models import Architecture, GraphInputs, ReED
from pacbound.core.randomness import Stream
from pacbound.learn.complex_table import WEIGHTS, Settings, Table, Urn, write_into
from tests.learn.test_device import WithoutFloat64

ENTITIES, RELATIONS = 12, 4
RNG = np.random.default_rng(0)
FACTS = np.unique(RNG.integers([ENTITIES, RELATIONS, 5], size=(40, 3)), axis=0)


def table_of(rivals, kind=torch.float32):
    table = Table(ENTITIES, RELATIONS, Settings(4, rivals, 10, 0.1, 0), 0.05, torch.device("cpu"))
    table.product_type = kind
    table.rows.mul_(700)
    table.learn_from(FACTS)
    return table


def plain_score(rows, fact):
    head, relation, tail = (torch.complex(*rows[i]) for i in fact)
    return (head * relation * tail.conj()).sum().real


def plain_loss(table, rows, batch, draws):
    total = 0
    for fact in batch:
        own = plain_score(rows, fact)
        for place, (rivals, log_counts) in enumerate(draws):
            logits = [
                plain_score(rows, [*fact[:place], rival, *fact[place + 1 :]]) + log_count
                for rival, log_count in zip(rivals, log_counts, strict=True)
                if rival != fact[place]
            ]
            total += WEIGHTS[place] * (torch.stack([own, *logits]).logsumexp(0) - own)
            cubes = torch.complex(*rows[fact[place]]).abs() ** 3
            total += table.penalties[fact[place]] * cubes.sum()
    return total


def plain_gradient(table, twin, batch):
    """The twin draws the same rivals as the table is about to."""
    rows = table.rows.clone().requires_grad_()
    draws = [urn.draw(twin.stream) for urn in twin.urns]
    return torch.autograd.grad(plain_loss(table, rows, batch, draws), rows)[0]


@pytest.mark.parametrize("rivals", [3, 100], ids=["sampled", "all"])
@pytest.mark.parametrize(("kind", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.02)])
def test_the_gradient_is_autograds(rivals, kind, error):
    table = table_of(rivals, kind)
    batch = table.facts[:6]
    expected = plain_gradient(table, table_of(rivals), batch)
    numbers, _, gradient = table.gradient(batch)
    found = torch.zeros_like(expected).index_copy(0, numbers, gradient)
    assert (found - expected).norm() < error * expected.norm()


def test_steps_on_the_touched_rows_are_those_of_torchs_adagrad():
    table, twin = table_of(3), table_of(3)
    weights = table.rows.clone().requires_grad_()
    peer = torch.optim.Adagrad([weights], lr=0.1)
    for batch in np.split(table.facts[:8], 4):
        weights.grad = plain_gradient(table, twin, batch)
        peer.step()
        table.step(batch)
    torch.testing.assert_close(table.rows, weights.detach(), atol=1e-4, rtol=0)


def test_the_rivals_are_distinct_and_each_stands_for_one_on_average():
    urn, stream = Urn(np.array([5] * 400 + [6, 6, 7]), range(5, 25), 6), Stream(0, "learning")
    counts = np.zeros(25)
    for _ in range(4000):
        rows, log_counts = urn.draw(stream)
        assert len(set(rows)) == 6 and (rows[0], log_counts[0]) == (5, 0)
        counts[rows] += np.exp(log_counts) / 4000
    np.testing.assert_allclose(counts[5:], 1, atol=0.1)


def test_the_networks_margin_is_the_tables_score():
    table = table_of(3)
    model = ReED(Architecture(decoder="complex", layers=0, width=4), GraphInputs(12, 4))
    write_into(model, table.rows)
    expected = torch.stack([plain_score(table.rows, fact) for fact in table.facts])
    torch.testing.assert_close(model.margins(model.batch(FACTS)), expected)


def test_a_step_runs_on_a_device_without_float64():
    table = Table(ENTITIES, RELATIONS, Settings(4, 3, 10, 0.1, 0), 0.05, torch.device("meta"))
    table.learn_from(FACTS)
    with WithoutFloat64() as watch:
        table.step(table.facts[:10])
    assert watch.calls > 50
