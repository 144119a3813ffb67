"""The ranking objective, against a plain loop over single triples."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from models import DECODERS, ENCODERS, Architecture, GraphInputs, Queries, ReED
from pacbound.learn import ranking_loss as ranking
from pacbound.learn.ranking_loss import RankingLoss, Sides
from tests.networks import all_triples, networks

PAIRS = [(name, None) for name in ENCODERS] + [(None, name) for name in DECODERS]


@pytest.mark.parametrize(("encoder", "decoder"), PAIRS)
@settings(max_examples=5)
@given(data=st.data(), ask_tails=st.booleans())
def test_every_answer_has_the_score_of_its_triple(encoder, decoder, data, ask_tails):
    model = data.draw(networks(encoder, decoder))
    inputs = model.layout.inputs
    entities, relations = torch.tensor([1, 0, 1]), torch.tensor([0, 0, inputs.relations - 1])
    candidates = torch.tensor([inputs.entities - 1, 0, 0, 1])
    queries = Queries.sorted_by_relation(
        entities, relations, inputs.relations, ask_tails, candidates
    )
    triples = torch.tensor(
        [(e, r, c) for e, r in zip(entities, relations, strict=True) for c in candidates]
    )
    expected = model(triples if ask_tails else triples.flip(1))[:, 1].view(3, 4)
    answers = model.true_score.answers(*model.encodings()[-1], queries)
    torch.testing.assert_close(answers.scores, expected)


def plain_loss(model, facts):
    losses = []
    for fact in facts:
        for place in (0, 2):
            rivals = np.tile(fact, (model.layout.inputs.entities, 1))
            rivals[:, place] = np.arange(len(rivals))
            losses.append(-model.margins(model.batch(rivals)).log_softmax(0)[fact[place]])
    return torch.stack(losses).mean()


def network_and_facts(decoder, entities):
    inputs = GraphInputs(entities, 3, np.empty((0, 3), np.int64))
    model = ReED(Architecture(decoder=decoder, layers=0, width=4), inputs).double()
    model.normalise_(3)
    triples = all_triples(inputs)
    chances = 1 / (1 + triples[:, 2])  # some entities are far commoner than others
    rows = np.random.default_rng(0).choice(len(triples), 30, False, chances / chances.sum())
    return model, triples[rows]


@pytest.mark.parametrize("decoder", ["complex", "transh"])
def test_the_loss_and_its_gradient_are_the_cross_entropys(decoder):
    model, facts = network_and_facts(decoder, 6)
    sides = Sides(facts, 6)
    loss_of, expected = RankingLoss(model, sides, penalty=0, seed=0), plain_loss(model, facts)
    assert len(sides.queries) < 2 * len(facts)
    loss = loss_of(sides.queries[::-1])
    torch.testing.assert_close(loss, expected)
    slopes = [torch.autograd.grad(x, list(model.parameters())) for x in (loss, expected)]
    torch.testing.assert_close(*slopes)
    singly = torch.stack([loss_of(query[None]) for query in sides.queries]).mean()
    torch.testing.assert_close(singly, expected)


def test_sampled_entities_estimate_the_sum_over_all(monkeypatch):
    model, facts = network_and_facts("rescal", 150)
    model.normalise_(9)
    monkeypatch.setattr(ranking, "MOST_CANDIDATES", 100)
    sides = Sides(facts, 150)
    loss_of, expected = RankingLoss(model, sides, 0, 0), float(plain_loss(model, facts).detach())
    estimates = [float(loss_of(sides.queries).detach()) for _ in range(20)]
    assert np.std(estimates) > 0 and abs(expected - np.log(150)) > 1
    assert np.mean(estimates) == pytest.approx(expected, abs=0.1)


def test_distances_and_their_gradient_are_the_same_in_groups_of_relations(monkeypatch):
    model, facts = network_and_facts("transh", 6)

    def loss_and_gradients():
        sides = Sides(facts, 6)
        loss = RankingLoss(model, sides, 0.1, 0)(sides.queries)
        return [loss, *torch.autograd.grad(loss, list(model.parameters()))]

    whole = loss_and_gradients()
    monkeypatch.setattr("models._reed.translational._OFFERED_AT_ONCE", 50)
    torch.testing.assert_close(loss_and_gradients(), whole)
