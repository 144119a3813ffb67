"""PyG models as users write them, against their own scores."""

import copy

import pytest
import torch
from torch import nn

import pacbound
from pacbound.claims.reasons import Code
from tests.interop.common import (
    assert_equal_scores,
    assert_only_the_witness,
    assert_perturbation_property,
    assert_saves,
)
from tests.wording import code_of, naming

pytestmark = [pytest.mark.extra, pytest.mark.filterwarnings("ignore")]
GRAPH = pacbound.read_graph("generated")
ENTITIES, RELATIONS = len(GRAPH.entities), len(GRAPH.relations)
FACTS = torch.as_tensor(GRAPH.triples)[
    torch.randperm(len(GRAPH), generator=torch.Generator().manual_seed(0))
]
TRAIN, TEST = FACTS[:1800], FACTS[1800:]


@pytest.fixture
def pyg(here):
    torch.manual_seed(0)
    return pytest.importorskip("torch_geometric")


def data_of(pyg, facts, **more):
    return pyg.data.Data(
        edge_index=facts[:, [0, 2]].T, edge_type=facts[:, 1], num_nodes=ENTITIES, **more
    )


def link_prediction_data(pyg, **more):
    """As PyG's RelLinkPredDataset has it: messages go along the training facts, both ways."""
    inverses = TRAIN.flip(1) + torch.tensor([0, RELATIONS, 0])
    for name, facts in (("train", TRAIN), ("test", TEST)):
        more |= {f"{name}_edge_index": facts[:, [0, 2]].T, f"{name}_edge_type": facts[:, 1]}
    return data_of(pyg, torch.cat([TRAIN, inverses]), **more)


class Layers(nn.Module):
    def __init__(
        self, pyg, inputs="table", between=torch.relu_, last=None, kind="RGCNConv", **more
    ):
        super().__init__()
        self.table = nn.Embedding(ENTITIES, 12) if inputs == "table" else None
        first = {"table": 12, "features": 4, "none": ENTITIES}[inputs]
        layer = getattr(pyg.nn, kind)
        self.conv1 = layer(first, 10, 2 * RELATIONS, **more)
        self.conv2 = layer(10, 6, 2 * RELATIONS, **more)
        self.between, self.last, self.dropout = between, last or nn.Identity(), nn.Dropout(0.2)

    def forward(self, x, edge_index, edge_type):
        rows = self.conv1(self.table.weight if self.table else x, edge_index, edge_type)
        return self.last(self.conv2(self.dropout(self.between(rows)), edge_index, edge_type))


class Scores(nn.Module):
    def __init__(self, kind="distmult"):
        super().__init__()
        self.kind = kind
        self.rows = nn.Parameter(torch.randn(RELATIONS, *(6, 6)[: 1 + (kind == "rescal")]))

    def forward(self, z, edge_index, edge_type):
        h, r, t = z[edge_index[0]], self.rows[edge_type], z[edge_index[1]]
        if self.kind == "complex":
            h, r, t = (torch.complex(*x.chunk(2, 1)) for x in (h, r, t))
            return (h * r * t.conj()).sum(1).real
        if self.kind == "rescal":
            return torch.einsum("ni,nij,nj->n", h, r, t)
        if self.kind == "transe":
            return -(h + r - t).abs().sum(1)
        scores = (h * r * t).sum(1)
        return scores.sigmoid() if self.kind == "sigmoid" else scores


def scores_of(model, data, facts):
    rows = model.encode(data.x, data.edge_index, data.edge_type)
    return model.decode(rows, facts[:, [0, 2]].T, facts[:, 1])


def trained(pyg, data, decoder="distmult", **layers):
    """Long enough for the biases to leave 0."""
    model = pyg.nn.GAE(Layers(pyg, **layers), Scores(decoder))
    optimiser = torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(3):
        optimiser.zero_grad()
        (scores_of(model, data, TRAIN) - 1).square().mean().backward()
        optimiser.step()
    return model


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"num_blocks": 2},
        {"num_bases": 3, "between": torch.tanh, "last": torch.relu},
        {"aggr": "add", "bias": False, "root_weight": False},
        {"inputs": "none"},
        {"inputs": "none", "num_bases": 3, "kind": "FastRGCNConv"},
        {"inputs": "features", "between": nn.functional.gelu},
        {"decoder": "complex"},
        {"decoder": "rescal"},
        {"decoder": "transe"},
    ],
    ids=lambda settings: "-".join(settings) or "default",
)
def test_an_rgcn(pyg, settings):
    features = {"x": torch.randn(ENTITIES, 4)} if settings.get("inputs") == "features" else {}
    data = link_prediction_data(pyg, **features)
    model = trained(pyg, data, **settings)
    run = pacbound.import_model(model, data, threshold=-0.5, assume_uniform=True)
    assert model.training
    own = scores_of(model.eval(), data, TEST).detach()
    assert_equal_scores(run.predictor.score(TEST.numpy()) - 0.5, own)
    stats = pacbound.run_stats(run)
    assert (stats.layers, stats.train_size) == (2 if "inputs" in settings else 3, len(TRAIN))
    assert not pacbound.layerwise_bound(run).proven
    assert_perturbation_property(run, TEST.numpy())
    assert_saves(run, data_of(pyg, TEST))
    assert pacbound.stress("imported").holds


def test_a_model_that_holds_its_graph_and_one_whose_forward_encodes(pyg):
    data = link_prediction_data(pyg)
    usual = trained(pyg, data).eval()

    class Whole(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = usual

        def forward(self, heads, relations, tails):
            return scores_of(self.inner, data, torch.stack([heads, relations, tails], 1))

    encoding = copy.deepcopy(usual.encoder)
    encoding.decoder = usual.decoder
    for model in (Whole(), encoding):
        ours = pacbound.import_model(model, data).predictor.score(TEST.numpy())
        assert_equal_scores(ours, scores_of(usual, data, TEST).detach())


@pytest.mark.parametrize("name", ["TransE", "DistMult", "ComplEx", "RotatE"])
def test_a_kge_model(pyg, name):
    model = getattr(pyg.nn, name)(ENTITIES, RELATIONS, 10)
    run = pacbound.import_model(
        model, (data_of(pyg, TRAIN), data_of(pyg, TEST)), assume_uniform=True
    )
    assert_equal_scores(run.predictor.score(TEST.numpy()), model(*TEST.T).detach())
    assert pacbound.layerwise_bound(run).proven
    assert_perturbation_property(run, TEST.numpy())


def test_a_graph_without_a_split_gives_bounds_that_are_not_proven(pyg):
    model, data = pyg.nn.DistMult(ENTITIES, RELATIONS, 10), data_of(pyg, FACTS)
    run = pacbound.import_model(model, data, assume_uniform=True)
    assert code_of(bound := pacbound.layerwise_bound(run)) is Code.UNKNOWN_TRAINING_TRIPLES
    assert bound.withheld in run.notes[-1]


def test_messages_along_facts_outside_the_data_leave_the_proof_standing(pyg):
    background = data_of(pyg, TRAIN[:500])
    run = pacbound.import_model(
        trained(pyg, background),
        (data_of(pyg, TRAIN[500:]), data_of(pyg, TEST)),
        score=lambda model, triples: scores_of(model, background, triples),
        assume_uniform=True,
    )
    assert pacbound.layerwise_bound(run).proven


@pytest.mark.parametrize(
    ("settings", "part"),
    [
        ({"between": torch.sigmoid}, "between encoder.conv1 and encoder.conv2"),
        ({"between": nn.LayerNorm(10)}, "between encoder.conv1 and encoder.conv2"),
        ({"aggr": "max"}, "encoder.conv1 aggregates by max"),
        ({"kind": "RGATConv"}, "encoder.conv1 is a RGATConv"),
        ({"decoder": "sigmoid"}, "what follows encoder.conv2"),
    ],
)
def test_what_is_no_reed_gets_the_witness_and_is_told_why(pyg, settings, part):
    data = link_prediction_data(pyg)
    run = pacbound.import_model(trained(pyg, data, **settings), data, assume_uniform=True)
    assert_only_the_witness(run, part)


def test_a_layer_alone_is_refused_with_the_remedy(pyg):
    with pytest.raises(pacbound.InputError, match=naming("encode", "decode", "score=")):
        pacbound.import_model(pyg.nn.RGCNConv(4, 4, RELATIONS), data_of(pyg, FACTS))


@pytest.mark.parametrize(("facts", "shift"), [(TRAIN, 0), (FACTS, 0), (TRAIN, 1)])
def test_messages_along_the_datas_facts_reversed_prove_nothing(pyg, facts, shift):
    relations = (facts[:, 1] + shift) % RELATIONS
    graph = data_of(pyg, torch.stack([facts[:, 2], relations, facts[:, 0]], 1))
    model = trained(pyg, graph)
    run = pacbound.import_model(
        model,
        (data_of(pyg, TRAIN), data_of(pyg, TEST)),
        score=lambda own, triples: scores_of(own, graph, triples),
        assume_uniform=True,
    )
    assert not pacbound.layerwise_bound(run).proven


def refused_until_scored(model, data, reason, score, **more):
    """The import asks for `score`, and with it gives the model's own scores."""
    with pytest.raises(pacbound.InputError, match=f"{reason}.*score="):
        pacbound.import_model(model, data, **more)
    run = pacbound.import_model(model, data, score=score, **more)
    assert_equal_scores(run.predictor.score(TEST.numpy()), score(model.eval(), TEST).detach())
    assert not any("score=" in x for x in pacbound.layerwise_bound(run).assumptions)


def test_inverse_edges_that_are_added_outside_the_model_need_its_score(pyg):
    both_ways = link_prediction_data(pyg)
    refused_until_scored(
        trained(pyg, both_ways),
        (data_of(pyg, TRAIN), data_of(pyg, TEST)),
        f" {2 * RELATIONS} .*edge_type.* {RELATIONS}",
        lambda model, triples: scores_of(model, both_ways, triples),
    )


def test_inverse_edges_that_are_added_inside_the_model_do_not(pyg):
    class BothWays(Layers):
        def forward(self, x, edge_index, edge_type):
            ends = torch.cat([edge_index, edge_index.flip(0)], 1)
            return super().forward(x, ends, torch.cat([edge_type, edge_type + RELATIONS]))

    model, data = pyg.nn.GAE(BothWays(pyg), Scores()).eval(), data_of(pyg, TRAIN)
    run = pacbound.import_model(model, (data, data_of(pyg, TEST)))
    assert_equal_scores(run.predictor.score(TEST.numpy()), scores_of(model, data, TEST).detach())


@pytest.mark.parametrize("by", ["train_mask", "test_mask", "training"])
def test_held_back_edges_in_edge_index_need_the_models_score(pyg, by):
    own, in_train = link_prediction_data(pyg), torch.arange(len(FACTS)) < len(TRAIN)
    masks = {"train_mask": in_train, "test_mask": ~in_train}
    refused_until_scored(
        trained(pyg, own),
        data_of(pyg, FACTS, **({by: masks[by]} if by in masks else {})),
        f"{len(TEST)} held-back edges",
        lambda model, triples: scores_of(model, own, triples),
        training=TRAIN.numpy() if by == "training" else None,
    )


class TailsSecond(nn.Module):
    def __init__(self, inner, data):
        super().__init__()
        self.inner, self.data = inner, data

    def forward(self, head, tail, relation):
        return scores_of(self.inner, self.data, torch.stack([head, relation, tail], 1))

    def own(self, triples):
        return scores_of(self.inner, self.data, triples)


class TypesFirst(TailsSecond):
    def encode(self, x, edge_index, edge_type):
        return self.inner.encode(x, edge_index, edge_type)

    def decode(self, z, edge_type, edge_index):
        return self.inner.decode(z, edge_index, edge_type)


class Weighted(TypesFirst):
    def encode(self, x, edge_index, edge_type, edge_weight=None):
        return self.inner.encode(x, edge_index, edge_type)

    def decode(self, z, edge_index, edge_type):
        return self.inner.decode(z, edge_index, edge_type)


class OptionalTypes(TypesFirst):
    def decode(self, z, edge_index, kinds=0):
        return self.inner.decode(z, edge_index, kinds)


class Transposed(TypesFirst):
    def decode(self, z, triples):
        return self.inner.decode(z, triples[[0, 2]], triples[1])


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (TailsSecond, "order"),
        (TypesFirst, "cannot"),
        (Weighted, "cannot.*edge_weight"),
        (OptionalTypes, "cannot"),
        (Transposed, "failed"),
    ],
)
def test_arguments_that_do_not_fit_the_usual_call_need_the_models_score(pyg, kind, reason):
    data = link_prediction_data(pyg, edge_weight=torch.ones(2 * len(TRAIN)))
    refused_until_scored(kind(trained(pyg, data), data), data, reason, kind.own)


def test_a_step_between_the_encoder_and_the_decoder_is_not_skipped(pyg):
    class Activated(nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder, self.decoder = Layers(pyg), Scores()

        def forward(self, x, edge_index, edge_type):
            return self.encoder(x, edge_index, edge_type).tanh()

    model, data = Activated().eval(), link_prediction_data(pyg)
    rows = model(None, data.edge_index, data.edge_type)
    own = model.decoder(rows, TEST[:, [0, 2]].T, TEST[:, 1]).detach()
    assert_equal_scores(pacbound.import_model(model, data).predictor.score(TEST.numpy()), own)


def test_a_guessed_call_is_an_assumption_of_every_bound(pyg):
    data = link_prediction_data(pyg)
    run = pacbound.import_model(trained(pyg, data), data, assume_uniform=True)
    run.save("imported")
    call = "decode(encode(x, edge_index, edge_type), edge_index, edge_type)"
    for ladder in (pacbound.bounds(run), pacbound.bounds("imported")):
        assert ladder["witness"].proven
        assert all(call in " ".join(bound.assumptions) for bound in ladder.values())


@pytest.mark.parametrize("kind", ["GAE", "VGAE", "DistMult"])
def test_a_graph_without_edge_type(pyg, kind):
    class Plain(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = pyg.nn.GCNConv(4, 6)

        def forward(self, x, edge_index):
            rows = self.conv(x, edge_index)
            return rows if kind == "GAE" else (rows, rows)

    ends = FACTS[:, [0, 2]].unique(dim=0).T
    whole = pyg.data.Data(x=torch.randn(ENTITIES, 4), edge_index=ends)
    split = pyg.transforms.RandomLinkSplit(0, 0.2)(whole)
    is_kge = kind == "DistMult"
    model = pyg.nn.DistMult(ENTITIES, 1, 4) if is_kge else getattr(pyg.nn, kind)(Plain()).eval()

    def by_name(triples):
        heads, tails = torch.tensor([[int(head), int(tail)] for head, _, tail in triples]).T
        if is_kge:
            return model(heads, torch.zeros_like(heads), tails)
        return model.decode(model.encode(whole.x, split[0].edge_index), torch.stack([heads, tails]))

    run, same = (pacbound.import_model(x, split, 0 if is_kge else 0.6) for x in (model, by_name))
    assert (run.train_error, run.unseen_error) == (same.train_error, same.unseen_error)


def test_layers_that_need_a_missing_edge_type_are_refused(pyg):
    data = pyg.data.Data(edge_index=FACTS[:, [0, 2]].T, num_nodes=ENTITIES)
    with pytest.raises(pacbound.InputError, match=r"edge_type.*failed.*score="):
        pacbound.import_model(pyg.nn.GAE(Layers(pyg), Scores()), data)
