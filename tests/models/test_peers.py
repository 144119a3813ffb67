"""The named models against other libraries' and their papers' formulas, with copied weights."""

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from models import Architecture, Diffusion, GraphInputs, ReED
from tests.networks import all_triples
from tests.plain import dense_diffusion

RNG, WIDTH = np.random.default_rng(0), 8
EDGES = np.array([[0, 0, 1], [2, 0, 1], [1, 1, 3], [3, 0, 4], [4, 1, 3], [0, 1, 3]])
ONE_HOT = GraphInputs(5, 2, EDGES)
FEATURED = GraphInputs(5, 2, EDGES, RNG.normal(size=(5, WIDTH)), RNG.normal(size=(5, WIDTH)))
TRIPLES = torch.as_tensor(all_triples(ONE_HOT))


def decoder_alone(name):
    model = ReED(Architecture(decoder=name, layers=0, width=WIDTH), ONE_HOT).double()
    weights = {key: group.values.detach() for key, group in model.true_score.named_children()}
    heads, relations, tails = TRIPLES.T
    table = weights.pop("entity_table")[0]
    rows = {
        key: values[0][relations] if key == "relation_table" else values[relations].squeeze(1)
        for key, values in weights.items()
    }
    return model(TRIPLES)[:, 1].detach(), table[heads], rows, table[tails]


def as_complex(rows):
    return torch.complex(*rows.chunk(2, dim=1))


def as_quaternions(rows):
    return torch.stack(rows.chunk(4, dim=1), dim=-1)


def pykeen_score(name, h, r, t):
    nn = pytest.importorskip("pykeen.nn.modules")
    match name:
        case "transe":
            return nn.TransEInteraction(p=2)(h, r["relation_table"], t)
        case "transh":  # PyKEEN does not normalise the normal vector
            return nn.TransHInteraction(p=2)(h, (normalize(r["normals"]), r["relation_table"]), t)
        case "transr":
            interaction = nn.TransRInteraction(p=2, power_norm=False, max_projection_norm=1e9)
            return interaction(h, (r["relation_table"], r["projections"]), t)
        case "rotate":
            return nn.RotatEInteraction()(
                as_complex(h), as_complex(r["rotations"]).sgn(), as_complex(t)
            )
        case "pairre":
            return nn.PairREInteraction(p=2)(h, (r["head_scales"], r["tail_scales"]), t)
        case "complex":
            return nn.ComplExInteraction()(*map(as_complex, (h, r["cores"], t)))
        case "simple":  # PyKEEN takes the tail's pair swapped
            return nn.SimplEInteraction()(
                h.chunk(2, 1), r["cores"].chunk(2, 1), t.chunk(2, 1)[::-1]
            )
        case "quate":  # PyKEEN negates it
            unit = normalize(as_quaternions(r["cores"]), dim=-1)
            return -nn.QuatEInteraction().double()(as_quaternions(h), unit, as_quaternions(t))
    kinds = {
        "rescal": nn.RESCALInteraction,
        "distmult": nn.DistMultInteraction,
        "hole": nn.HolEInteraction,
    }
    return kinds[name]()(h, r["cores"], t)


@pytest.mark.extra
@pytest.mark.parametrize(
    "name",
    [
        "transe",
        "transh",
        "transr",
        "rotate",
        "pairre",
        "rescal",
        "distmult",
        "hole",
        "complex",
        "simple",
        "quate",
    ],
)
def test_decoder_matches_pykeen(name):
    ours, *parts = decoder_alone(name)
    torch.testing.assert_close(ours, pykeen_score(name, *parts))


def test_analogy_matches_its_block_diagonal_matrix():
    ours, heads, rows, tails = decoder_alone("analogy")
    for score, h, core, t in zip(ours, heads, rows["cores"], tails, strict=True):
        total = sum(h[i] * core[i] * t[i] for i in range(4))
        for i, j in ((4, 6), (5, 7)):
            block = torch.tensor([[core[i], core[j]], [-core[j], core[i]]])
            total += h[[i, j]] @ block @ t[[i, j]]
        torch.testing.assert_close(score, total)


@pytest.mark.extra
@pytest.mark.parametrize("decomposition", [{}, {"bases": 3}, {"blocks": 2}])
def test_rgcn_matches_pyg(decomposition):
    geometric = pytest.importorskip("torch_geometric.nn")
    architecture = Architecture(
        "rgcn", "distmult", 1, WIDTH, "relation-mean", "relu", **decomposition
    )
    model, graph = ReED(architecture, FEATURED), Diffusion.of(FEATURED, "sum")
    layer, sizes = model.layers[0], {f"num_{key}": n for key, n in decomposition.items()}
    peer = geometric.RGCNConv(WIDTH, WIDTH, 5, bias=False, **sizes)
    peer.root.data, peer.weight.data = layer.own.values[0], layer.entity.values.view_as(peer.weight)
    if "bases" in decomposition:
        peer.comp.data = layer.mixture.values[0]
    ends = torch.as_tensor(np.stack([graph.sources, graph.targets]))
    expected = peer(model.entity_inputs, ends, torch.as_tensor(graph.relations)).relu()
    torch.testing.assert_close(model.encodings()[-1][0], expected)


def correlation(a, b):
    return torch.stack([sum(a[i] * b[(i + k) % WIDTH] for i in range(WIDTH)) for k in range(WIDTH)])


@pytest.mark.parametrize("name", ["wgcn", "compgcn-sub", "compgcn-mult", "compgcn-corr"])
def test_encoder_matches_a_loop_over_its_edges(name):
    model = ReED(Architecture(name, "distmult", 1, WIDTH, "sum", "tanh"), FEATURED).double()
    layer, rows, kinds = model.layers[0], model.entity_inputs, model.relation_inputs
    total = rows @ layer.own.values[0]
    for r, target, source in dense_diffusion(FEATURED, "sum").nonzero().tolist():
        if name == "wgcn":
            total[target] += layer.alpha.values[0, r] * rows[source] @ layer.own.values[0]
        else:
            compose = {"sub": torch.sub, "mult": torch.mul, "corr": correlation}[name[8:]]
            total[target] += compose(rows[source], kinds[r]) @ layer.directions.values[r // 2]
    torch.testing.assert_close(model.encodings()[-1][0], total.tanh())
