"""Other libraries' graphs as data."""

import pytest
import torch

import pacbound

pytestmark = [pytest.mark.extra, pytest.mark.filterwarnings("ignore")]


def test_a_pykeen_dataset_is_the_graph_of_its_files(here, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(here))
    data = pytest.importorskip("pykeen.datasets").Nations(create_inverse_triples=True)
    files = pacbound.read_graph("nations")
    for given in (data, [data.training, data.validation, data.testing]):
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
    with pytest.raises(pacbound.InputError, match="no relation"):
        pacbound.read_graph(graph)


def test_an_rdflib_graph_reads_as_its_file_does(write):
    rdflib = pytest.importorskip("rdflib")
    path = write('@prefix : <http://x/> . :a :near :b, :c ; :name "A" . :b :near :a .', "small.ttl")
    graph = pacbound.read_graph(rdflib.Graph().parse(path))
    assert graph.names() == sorted(pacbound.read_graph(path).names())
    assert "literal: 1" in graph.notes[-1]
