"""Other libraries' graphs as data."""

import pytest
import torch

import pacbound

pytestmark = [pytest.mark.extra, pytest.mark.filterwarnings("ignore")]


def test_a_pykeen_dataset_is_the_graph_of_its_files(here, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(here))
    data = pytest.importorskip("pykeen.datasets").Nations(create_inverse_triples=True)
    files = pacbound.read_graph("nations")
    for given in (data, [data.training, data.testing, data.validation]):
        graph = pacbound.read_graph(given)
        assert set(graph.names()) == set(files.names())
        assert set(graph.names(graph.source.in_train)) == set(files.names(files.source.in_train))
    assert len(pacbound.read_graph(data.testing)) == 201
    assert pacbound.read_graph(data.testing.to_core_triples_factory()).names()[0][0].isdigit()
    options = {"all_accepted": True, "assume_uniform": True}
    labels = [True] * 100 + [None] * 101
    assert pacbound.audit(data.testing, options, labels=labels).sizes.checked == 100


def test_pyg_data():
    pyg = pytest.importorskip("torch_geometric.data")
    ends, kinds = torch.tensor([[0, 1, 1], [1, 2, 2]]), torch.tensor([5, 0, 0])
    graph = pacbound.read_graph(pyg.Data(edge_index=ends, edge_type=kinds))
    assert graph.names() == [("0", "5", "1"), ("1", "0", "2")]
    assert "1 repeated rows" in graph.notes[0]
    plain = pacbound.read_graph(pyg.Data(edge_index=ends, edge_label=torch.zeros(3)))
    assert plain.relations == ["edge"] and "edge_label" in " ".join(plain.notes)
    mask = torch.tensor([True, False])
    split = pyg.Data(edge_index=ends[:, :2], edge_type=kinds[:2], train_mask=mask, num_nodes=3)
    assert pacbound.read_graph(split).source.in_train.tolist() == [True, False]
    with pytest.raises(pacbound.InputError, match="no edge_index"):
        pacbound.read_graph(pyg.Data(x=torch.ones(2, 2)))


def test_hetero_data_keeps_its_types_of_node_apart():
    data = pytest.importorskip("torch_geometric.data").HeteroData()
    data["drug", "treats", "disease"].edge_index = torch.tensor([[0], [0]])
    data["drug", "blocks", "drug"].edge_index = torch.tensor([[0], [1]])
    names = pacbound.read_graph(data).names()
    assert names == [("drug:0", "treats", "disease:0"), ("drug:0", "blocks", "drug:1")]


@pytest.mark.parametrize("how", [{"relation": "near"}, {"label": "near"}, {"key": "near"}])
def test_networkx(how):
    graph = pytest.importorskip("networkx").MultiDiGraph()
    graph.add_edge("oak", 7, **how)
    assert pacbound.read_graph(graph).names() == [("oak", "near", "7")]


def test_networkx_edges_may_be_false_or_lack_a_relation():
    graph = pytest.importorskip("networkx").Graph()
    graph.add_edge("oak", "ash", relation="near", label=True, colour="red")
    graph.add_edge("oak", "elm", relation="near", label=False, colour="blue")
    read = pacbound.read_graph(graph)
    assert read.labels.tolist() == [1, 0] and "undirected" in read.notes[-1]
    graph.add_edge("elm", "yew", label=True)
    read = pacbound.read_graph(graph)
    assert len(read) == 2 and "left out" in " ".join(read.notes)


def test_an_rdflib_graph_reads_as_its_file_does(write):
    rdflib = pytest.importorskip("rdflib")
    path = write('@prefix : <http://x/> . :a :near :b, :c ; :name "A" . :b :near :a .', "small.ttl")
    graph = pacbound.read_graph(rdflib.Graph().parse(path))
    assert graph.names() == sorted(pacbound.read_graph(path).names())
    assert "literal: 1" in graph.notes[-1]


def held_back(source):
    graph = pacbound.read_graph(source)
    return set(graph.names(~graph.source.in_train))


@pytest.mark.parametrize(
    "settings", [{}, {"split_labels": True}, {"disjoint_train_ratio": 0.3}, {"is_undirected": True}]
)
@pytest.mark.parametrize("prefix", ["", "node:"])
def test_a_random_link_split_holds_back_its_validation_and_test_edges(settings, prefix):
    pyg = pytest.importorskip("torch_geometric")
    torch.manual_seed(0)
    ends, data = torch.stack([torch.arange(100), torch.arange(100) + 1]), pyg.data.HeteroData()
    data["node"].num_nodes, data["node", "edge", "node"].edge_index = 101, ends
    if not prefix:
        data = pyg.data.Data(edge_index=ends, num_nodes=101)
    split = pyg.transforms.RandomLinkSplit(
        0.1, 0.2, edge_types=("node", "edge", "node"), **settings
    )(data)
    store = split[2]["node", "edge", "node"] if prefix else split[2]
    heads = store["pos_edge_label_index" if "split_labels" in settings else "edge_label_index"][
        0, :20
    ]
    test = {(f"{prefix}{head}", "edge", f"{prefix}{head + 1}") for head in heads.tolist()}
    assert len(held_back(split)) == 30 and test < held_back(split)
    assert held_back(split[2]) == test


def parts_of(source):
    """Return the training, the validation and the test triples."""
    graph = pacbound.read_graph(source)
    in_train, in_validation = graph.source.in_train, graph.source.in_validation
    return [set(graph.names(x)) for x in (in_train, in_validation, ~in_train & ~in_validation)]


def knowing(*parts):
    """Return a model for `rank` that knows these triples by heart, and no others."""
    known = set().union(*parts)
    return lambda head, relation, tails: [(head, relation, tail) in known for tail in tails]


def test_three_factories_are_training_testing_and_validation(here, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(here))
    factory = pytest.importorskip("pykeen.datasets").Nations().training
    split = factory.split([0.7, 0.2, 0.1], random_state=0)
    training, test, validation = ({*map(tuple, x.triples.tolist())} for x in split)
    assert parts_of(split) == parts_of(tuple(split)) == [training, validation, test]
    found = pacbound.rank(split, knowing(training, validation), assume_uniform=True)
    assert found.limits.mrr < found.observed.mrr < 0.3
    assert f"(training, test, validation), {len(test)} checked facts" in found.statement
    assert f"The second part, of {len(test)} triples, was read as the test part" in found.notes[0]


def test_factories_that_were_read_from_files_may_come_in_either_order(here, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(here))
    data = pytest.importorskip("pykeen.datasets").Nations()
    model = pytest.importorskip("pykeen.models").DistMult(
        triples_factory=data.training, random_seed=0
    )
    for held in ((data.validation, data.testing), (data.testing, data.validation)):
        assert parts_of((data.training, *held)) == parts_of(data)
        found = pacbound.rank((data.training, *held), model)
        assert found.observed == pacbound.rank(data, model).observed
    with pytest.raises(pacbound.InputError, match="the split has none"):
        pacbound.rank((data.training, data.validation), model)


CHAIN = torch.stack([torch.arange(100), torch.arange(100) + 1])
LINKS = [(str(i), "edge", str(i + 1)) for i in range(100)]
MASKS = {
    "train_mask": torch.arange(100) % 5 > 1,
    "val_mask": torch.arange(100) % 5 == 0,
    "test_mask": torch.arange(100) % 5 == 1,
}


@pytest.mark.parametrize("missing", [None, *MASKS])
def test_the_edges_of_a_validation_mask_are_never_checked(missing):
    pyg = pytest.importorskip("torch_geometric.data")
    masks = {name: mask for name, mask in MASKS.items() if name != missing}
    data = pyg.Data(edge_index=CHAIN, num_nodes=101, **masks)
    validation, test = set(LINKS[0::5]), set(LINKS[1::5])
    assert parts_of(data) == [set(LINKS) - validation - test, validation, test]
    found = pacbound.rank(data, knowing(validation), assume_uniform=True)
    assert found.observed.hits_at_10 == 0 and "20 checked facts" in found.statement


def test_with_as_many_edges_as_nodes_a_mask_selects_nodes_only_if_those_have_labels():
    pyg = pytest.importorskip("torch_geometric.data")
    ring = CHAIN % 100
    assert [len(x) for x in parts_of(pyg.Data(edge_index=ring, num_nodes=100, **MASKS))] == [
        60,
        20,
        20,
    ]
    labelled = pyg.Data(edge_index=ring, y=torch.zeros(100), num_nodes=100, **MASKS)
    assert pacbound.read_graph(labelled).source.in_train is None


def test_values_beside_masked_edges_follow_the_order_of_edge_index():
    pyg = pytest.importorskip("torch_geometric.data")
    data = pyg.Data(edge_index=CHAIN, num_nodes=101, **MASKS)
    predictor = pacbound.train(data, {"width": 4}, epochs=1).predictor
    assert (predictor.score(data) == predictor.score(LINKS)).all()


@pytest.mark.parametrize("split_labels", [False, True])
def test_a_random_link_split_without_validation_edges(split_labels):
    pyg = pytest.importorskip("torch_geometric")
    torch.manual_seed(0)
    splitter = pyg.transforms.RandomLinkSplit(0, 0.2, split_labels=split_labels)
    split = splitter(pyg.data.Data(edge_index=CHAIN, num_nodes=101))
    assert [*map(len, parts_of(split))] == [80, 0, 20]


@pytest.mark.parametrize("kind", ["transform", "mask", "index"])
def test_validation_edges_do_not_stand_in_for_missing_test_edges(kind):
    pyg = pytest.importorskip("torch_geometric")
    torch.manual_seed(0)
    data = pyg.data.Data(edge_index=CHAIN, num_nodes=101)
    if kind == "transform":
        data = pyg.transforms.RandomLinkSplit(0.2, 0)(data)
    elif kind == "mask":
        data.train_mask, data.val_mask = ~MASKS["val_mask"], MASKS["val_mask"]
    else:
        data.train_edge_index, data.valid_edge_index = CHAIN[:, :80], CHAIN[:, 80:]
    assert [*map(len, parts_of(data))] == [80, 20, 0]
    with pytest.raises(pacbound.InputError, match=r"on a test part, and .* has none"):
        pacbound.rank(data, knowing(LINKS))


def test_a_random_link_split_that_lost_its_relations_is_refused():
    pyg = pytest.importorskip("torch_geometric")
    ends = torch.stack([torch.arange(100), torch.arange(100) + 1])
    data = pyg.data.Data(edge_index=ends, edge_type=torch.arange(100) % 3, num_nodes=101)
    with pytest.raises(pacbound.InputError, match="dropped the edge_type"):
        pacbound.read_graph(pyg.transforms.RandomLinkSplit()(data))


def test_hetero_data_keeps_its_train_mask():
    data = pytest.importorskip("torch_geometric.data").HeteroData()
    data["a", "near", "b"].edge_index = data["a", "far", "b"].edge_index = torch.tensor(
        [[0, 1], [1, 0]]
    )
    data["a", "near", "b"].train_mask = torch.tensor([True, False])
    assert held_back(data) == {("a:1", "near", "b:0")}


def test_a_networkx_label_is_a_verdict_where_it_is_true_or_false():
    networkx = pytest.importorskip("networkx")
    graph = networkx.MultiDiGraph(
        [("a", "b", "near", {"label": False}), ("b", "c", "near", {"label": True})]
    )
    found = pacbound.read_graph(graph)
    assert found.relations == ["near"] and found.labels.tolist() == [0, 1]
    assert pacbound.read_graph(networkx.DiGraph([("a", "b", {"label": "far"})])).relations == [
        "far"
    ]


def test_blank_nodes_get_the_same_names_at_each_parse():
    rdflib = pytest.importorskip("rdflib")
    text = "@prefix : <http://e.org/> . " + "".join(
        f':s{i % 3} :has [ :next [ :is :o{i % 2} ] ; :name "{i % 4}" ] . ' for i in range(30)
    )
    first, second = (
        pacbound.read_graph(rdflib.Graph().parse(data=text, format="ttl")) for _ in "12"
    )
    assert first.names() == second.names() and len(first) == 90
