"""PyKEEN's models, against their own scores."""

import numpy as np
import pytest
import torch

import pacbound
from pacbound.claims.reasons import Code
from pacbound.interop.blueprint import NoReed
from pacbound.interop.from_pykeen import from_pykeen
from tests.interop.common import (
    assert_equal_scores,
    assert_only_the_witness,
    assert_perturbation_property,
    assert_saves,
)
from tests.wording import naming

pytestmark = [pytest.mark.extra, pytest.mark.filterwarnings("ignore")]
ELEVEN = "TransE TransH TransR RotatE PairRE RESCAL DistMult HolE ComplEx SimplE QuatE"
NARROW = {"embedding_dim": 6}


@pytest.fixture(autouse=True)
def pykeen(here, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(here))
    return pytest.importorskip("pykeen")


def nations(inverses=False):
    from pykeen.datasets import Nations

    return Nations(create_inverse_triples=inverses)


def trained(name, data, **settings):
    from pykeen.models import model_resolver
    from pykeen.training import SLCWATrainingLoop

    model = model_resolver.make(name, triples_factory=data.training, random_seed=0, **settings)
    optimiser = torch.optim.Adam(model.get_grad_params(), 0.02)
    loop = SLCWATrainingLoop(model=model, triples_factory=data.training, optimizer=optimiser)
    loop.train(data.training, num_epochs=1, batch_size=512, use_tqdm=False, pin_memory=False)
    return model


def imported(model, data, threshold=0.25):
    run = pacbound.import_model(model, data, threshold)
    own = model.predict_hrt(data.testing.mapped_triples).detach()
    assert_equal_scores(run.predictor.score(data.testing.triples) + threshold, own)
    return run


@pytest.mark.parametrize("name", ELEVEN.split())
def test_a_model_with_its_default_settings(name):
    data = nations()
    run = imported(trained(name, data), data)
    stats = pacbound.run_stats(run, "explicit")
    decoder = run.predictor.spec.decoder
    assert decoder == name.lower() or name in " ".join(run.notes)
    assert stats.layers == 0
    assert (stats.train_size, stats.total_size) == (1592, 1992)
    factor = {"TransE": 50**0.5, "TransR": 2 * 50**0.5, "PairRE": 200**0.5}.get(name, 1)
    assert stats.lipschitz_distance == pytest.approx(factor)
    assert_perturbation_property(run, data.testing.mapped_triples.numpy())
    assert_saves(run, data.testing)
    assert pacbound.stress("imported").holds


@pytest.mark.parametrize(("name", "inverses"), [("RGCN", False), ("CompGCN", True)])
def test_an_encoder_with_its_default_settings(name, inverses):
    data = nations(inverses)
    run = imported(trained(name, data), data)
    assert pacbound.run_stats(run).layers == {"RGCN": 3, "CompGCN": 2}[name]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("TransE", {"scoring_fct_norm": 2}),
        ("TransR", {"scoring_fct_norm": 2, "relation_dim": 9}),
        ("RGCN", {"activation": "tanh", "num_layers": 3}),
        ("RGCN", {"activation": "relu", "use_bias": False, "edge_weighting": "inverseindegree"}),
        ("RGCN", {"decomposition": "block", "decomposition_kwargs": {"num_blocks": 3}}),
        ("RGCN", {"interaction": "transe", "interaction_kwargs": {"p": 1}}),
        ("CompGCN", {"encoder_kwargs": {"layer_kwargs": {"composition": "subtraction"}}}),
        (
            "CompGCN",
            {
                "encoder_kwargs": {
                    "num_layers": 2,
                    "layer_kwargs": {"composition": "circularcorrelation", "activation": "tanh"},
                }
            },
        ),
    ],
    ids=str,
)
def test_other_settings(name, settings):
    data = nations(inverses=name == "CompGCN")
    if "encoder_kwargs" in settings:
        shape = {"entity_representations_kwargs": NARROW, "relation_representations_kwargs": NARROW}
        settings = {"encoder_kwargs": {**settings["encoder_kwargs"], **shape}}
    run = imported(trained(name, data, **NARROW, **settings), data)
    assert_perturbation_property(run, data.testing.mapped_triples.numpy())
    assert_saves(run, data.testing)
    assert pacbound.stress(run).holds


def test_a_transh_and_a_simple_as_their_papers_have_them():
    data = nations()
    transh, simple = (trained(name, data, **NARROW) for name in ("TransH", "SimplE"))
    transh.relation_representations[0].normalizer = torch.nn.functional.normalize
    simple.interaction = simple.interaction.base
    simple.interaction._tail_indices = (1, 0)
    assert [imported(x, data).predictor.spec.decoder for x in (transh, simple)] == [
        "transh",
        "simple",
    ]


def test_a_model_with_inverse_triples():
    data = nations(inverses=True)
    assert len(imported(trained("ComplEx", data, **NARROW), data).predictor.relations) == 55


@pytest.mark.parametrize(
    ("name", "settings", "part"),
    [
        ("ConvE", {"embedding_dim": 32}, "ConvEInteraction"),
        ("TransD", {}, "TransDInteraction"),
        ("SimplE", {"clamp_score": (-20, 20)}, "ClampedInteraction"),
        ("TransE", {"scoring_fct_norm": 3}, "p = 3"),
        ("TransH", {"power_norm": True}, "power_norm"),
        ("DistMult", {"predict_with_sigmoid": True}, "sigmoid"),
        ("RGCN", {**NARROW, "activation": "sigmoid"}, "Sigmoid"),
        ("NodePiece", {}, "NodePieceRepresentation"),
        (
            "CompGCN",
            {"encoder_kwargs": {"layer_kwargs": {"edge_weighting": "attention"}}},
            "AttentionEdgeWeighting",
        ),
    ],
    ids=str,
)
def test_what_is_no_reed_gets_the_witness_and_is_told_why(name, settings, part):
    from pykeen.models import model_resolver

    data = nations(inverses=name in ("ConvE", "NodePiece", "CompGCN"))
    if name == "CompGCN":
        shape = {"shape": (8,)}
        shapes = {"entity_representations_kwargs": shape, "relation_representations_kwargs": shape}
        settings = {"encoder_kwargs": {**settings["encoder_kwargs"], **shapes}}
    model = model_resolver.make(name, triples_factory=data.training, random_seed=0, **settings)
    if name == "CompGCN":  # PyKEEN itself cannot score with attention, without torch-scatter
        with pytest.raises(NoReed, match=part):
            from_pykeen(model, data, None)
        return
    assert_only_the_witness(pacbound.import_model(model, data, assume_uniform=True), part)


@pytest.mark.parametrize("name", ["TuckER", "TransE"])
def test_a_pipelines_result_brings_its_training_triples_and_keeps_its_scores(name):
    from pykeen.pipeline import pipeline

    data = nations()
    result = pipeline(dataset=data, model=name, epochs=1, random_seed=0, use_tqdm=False)
    known = [*data.training.triples.tolist(), *data.testing.triples.tolist()]
    run = pacbound.import_model(result, [*known, ("atlantis", "embassy", "uk")], "fit")
    assert run.evidence.train_size == data.training.num_triples
    assert "'atlantis'" in " ".join(run.notes)

    def by_name(triples):
        return pacbound.pykeen_scores(result.model, data.training, triples, "error").scores

    same = pacbound.import_model(
        by_name, [*known, ("atlantis", "embassy", "uk")], "fit", training=data.training
    )
    assert (run.train_error, run.unseen_error) == (same.train_error, same.unseen_error)


def test_a_subclass_that_scores_otherwise_is_caught():
    from pykeen.models import DistMult

    class Shifted(DistMult):
        def score_hrt(self, *args, **kwargs):
            return super().score_hrt(*args, **kwargs) * 1.01

    data = nations()
    model = Shifted(triples_factory=data.training, random_seed=0)
    assert_only_the_witness(
        pacbound.import_model(model, data, assume_uniform=True), "scores differ"
    )


def test_a_bound_is_proven_only_on_your_word_and_without_a_graph_of_training_triples():
    data = nations()
    alone, layered = (trained(name, data, **NARROW) for name in ("TransE", "RGCN"))

    def is_proven(model, data, **options):
        run = pacbound.import_model(model, data, **options)
        explicit = pacbound.td_bound(pacbound.run_stats(run, "explicit"), "explicit")
        assert explicit.proven == pacbound.layerwise_bound(run).proven
        assert explicit.proven != any(code.value in run.notes[-1] for code in Code)
        return explicit.proven

    assert is_proven(alone, data, assume_uniform=True)
    assert is_proven(alone, data.testing, training=data.training, assume_uniform=True)
    assert is_proven(alone, (data.training, data.testing), assume_uniform=True)
    assert not is_proven(alone, data)
    assert not is_proven(alone, data.training, assume_uniform=True)
    assert not is_proven(layered, data, assume_uniform=True)


def test_the_model_is_left_as_it_was_even_in_the_middle_of_training():
    data = nations()
    model = trained("RGCN", data, **NARROW).train()
    model.post_parameter_update()
    model.score_hrt(data.training.mapped_triples[:5])  # it keeps rows with dropout and a gradient
    kept = model.entity_representations[0].enriched_embeddings
    pacbound.import_model(model, data)
    assert model.training and model.entity_representations[0].enriched_embeddings is kept
    assert all(weights.requires_grad for weights in model.parameters())


def test_data_that_is_not_the_models():
    from pykeen.datasets import UMLS

    data = nations()
    model = trained("DistMult", data, **NARROW)
    with pytest.raises(pacbound.InputError, match=r"14 entities.*135"):
        pacbound.import_model(model, UMLS())
    with pytest.raises(pacbound.InputError, match=naming("Dataset", "TriplesFactory")):
        pacbound.import_model(model, "nations")
    with pytest.raises(pacbound.InputError, match="import_model"):
        pacbound.run_stats(model)


def test_a_factory_whose_ids_have_gaps():
    from pykeen.models import DistMult
    from pykeen.triples import TriplesFactory

    data = nations()
    gapped = TriplesFactory.from_labeled_triples(
        data.training.triples,
        entity_to_id={name: 3 * number + 1 for name, number in data.entity_to_id.items()},
        relation_to_id={name: 2 * number for name, number in data.relation_to_id.items()},
        compact_id=False,
    )
    model = DistMult(triples_factory=gapped, random_seed=0)

    def by_name(head, relation, tails):
        ids = gapped.entity_to_id
        rows = [[ids[head], gapped.relation_to_id[relation], ids[tail]] for tail in tails]
        return model.predict_hrt(torch.tensor(rows))

    found, plain = (pacbound.rank(data.testing, x, training=gapped) for x in (model, by_name))
    assert found.to_dict()["sides"]["tail"]["observed"] == plain.to_dict()["observed"]
    run = pacbound.import_model(model, data.testing, training=gapped)
    head, relation, _ = data.testing.triples[0]
    tails = list(data.entity_to_id)
    assert_equal_scores(
        run.predictor.score([(head, relation, x) for x in tails]),
        by_name(head, relation, tails).detach(),
    )


def test_a_model_in_bfloat16():
    data = nations()
    model = trained("DistMult", data).to(torch.bfloat16)
    own = model.predict_hrt(data.testing.mapped_triples).float().detach().ravel()
    scored = pacbound.pykeen_scores(model, data.training, data.testing.triples)
    assert scored.scores == pytest.approx(own.numpy())
    imported_scores = pacbound.import_model(model, data).predictor.score(data.testing.triples)
    assert imported_scores == pytest.approx(own.numpy(), abs=0.01)
    assert 0 < pacbound.rank(data, model).observed.mrr < 1


def test_an_inductive_model_is_refused_and_the_advice_works():
    from pykeen.datasets.inductive.base import EagerInductiveDataset
    from pykeen.models import InductiveNodePiece

    data = nations(inverses=True)
    model = InductiveNodePiece(
        triples_factory=data.training, inference_factory=data.training, random_seed=0, **NARROW
    )
    for call in (
        lambda: pacbound.import_model(model, data),
        lambda: pacbound.rank(data, model),
        lambda: pacbound.pykeen_scores(model, data.training, data.testing),
    ):
        with pytest.raises(pacbound.InputError, match=naming("inductive", "predict_hrt")):
            call()
    both = EagerInductiveDataset(data.training, data.training, data.testing)
    with pytest.raises(pacbound.InputError, match=r"inductive dataset.*inductive_inference"):
        pacbound.import_model(model, both)

    def by_name(triples):
        entities, relations = data.entity_to_id, data.relation_to_id
        ids = [[entities[h], relations[r], entities[t]] for h, r, t in triples]
        return model.predict_hrt(torch.tensor(ids), mode="testing")

    run = pacbound.import_model(by_name, (both.inductive_inference, both.inductive_testing))
    assert run.evidence.train_size == data.training.num_triples


def test_ranking_asks_for_fewer_queries_at_once_the_larger_the_model_is():
    from pykeen.models import TransE
    from pykeen.triples import TriplesFactory

    names = np.array([[f"e{i}", "r", f"e{i + 1}"] for i in range(2_000)])
    factory = TriplesFactory.from_labeled_triples(names)
    model, sizes = TransE(triples_factory=factory, embedding_dim=500, random_seed=0), []
    model.interaction.register_forward_hook(lambda _, __, scores: sizes.append(scores.numel()))
    checked = [(f"e{i}", "r", f"e{i + 2}") for i in range(50)]
    pacbound.rank(checked, model, training=factory)
    assert 2_001 < max(sizes) <= 10**7 / 500
