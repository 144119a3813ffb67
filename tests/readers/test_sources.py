import functools
import gzip
import hashlib
import http.server
import importlib.util
import threading

import numpy as np
import pytest

from pacbound import InputError, read_graph, with_features
from pacbound.core.graph import fingerprint, subset
from pacbound.core.splits import drawn_split, labelled_pool
from pacbound.readers import published
from pacbound.readers.features import principal_components, with_given_features

NAMES = {
    "entity2id.txt": "oak tree\t1\nash\t0\nelm\t2\nlone\t3\n",
    "relation2id.txt": "1\nnear\t0\n",
}
PAPER_FOLDER = {
    **NAMES,
    **dict(
        zip(
            published.PAPER_PARTS,
            ["0\t0\t1\n", "1\t0\t0\n", "0\t0\t2\n", "2\t0\t0\n", "1\t0\t2\n", "2\t0\t1\n"],
            strict=True,
        )
    ),
}


def test_the_papers_folder(write):
    for name, text in PAPER_FOLDER.items():
        write(text, f"data/{name}")
    graph = read_graph("data")
    assert graph.entities == ["ash", "oak tree", "elm", "lone"]
    assert graph.names()[0] == ("ash", "near", "oak tree")
    assert graph.labels.tolist() == [1, 0] * 3
    assert graph.source.in_train.tolist() == [True] * 2 + [False] * 4
    write("9\t0\t1\n", "data/test_neg.txt")
    with pytest.raises(InputError, match=r"line 1 of data.test_neg.txt .* entity2id.txt lacks"):
        read_graph("data")


def test_openke_files_are_head_tail_relation(write):
    write("2\n0 1 0\n2 1 0\n", "data/train2id.txt")
    assert read_graph("data/train2id.txt").names() == [("0", "0", "1"), ("2", "0", "1")]
    for name, text in NAMES.items():
        write(text, f"data/{name}")
    expected = [("ash", "near", "oak tree"), ("elm", "near", "oak tree")]
    assert read_graph("data").names() == read_graph("data/train2id.txt").names() == expected


def test_rdf(write):
    lines = '<urn:x:a.> <urn:x:p> _:n .\n_:n <urn:x:p> "a. # b"@en .\n'
    for name, content in (
        ("a.nt", lines),
        ("a.txt", lines),
        ("a.nt.gz", gzip.compress(lines.encode("utf-16"))),
    ):
        graph = read_graph(write(content, name))
        assert graph.names() == [("urn:x:a.", "urn:x:p", "_:n")]
        assert "literal: 1" in graph.notes[0]
    turtle = write("@prefix x: <urn:x:> .\nx:a x:p x:b, [ x:p x:c ] .\n", "a.ttl")
    assert len(read_graph(turtle)) == 3 and read_graph(turtle).names() == read_graph(turtle).names()
    with pytest.raises(InputError, match=r"line 3 of a\.nt"):
        read_graph(write(lines + "<urn:x:a> oops .\n", "a.nt"))


@pytest.mark.extra
def test_pykeens_graphs_by_name():
    pytest.importorskip("pykeen")
    # The sizes that PyKEEN's table of datasets gives.
    assert [len(read_graph(name)) for name in ("umls", "kinships", "nations")] == [
        6529,
        10686,
        1992,
    ]


def test_a_missing_extra_gives_the_line_that_installs_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[pykeen\]'"):
        read_graph("umls")


SERVED = f"served/{published.GRAPHS['UMLS-43'][0].place}"
CODEX_FOLDER = {
    "train.txt": "Q1\tP1\tQ2\nQ2\tP1\tQ3\n",
    "valid.txt": "Q1\tP1\tQ3\n",
    "valid_negatives.txt": "Q3\tP1\tQ1\n",
    "test.txt": "Q2\tP1\tQ1\n",
    "test_negatives.txt": "Q3\tP1\tQ2\nQ3\tP1\tQ3\n",
}


@pytest.fixture
def server(write, here, monkeypatch):
    digests = {}
    for name, text in PAPER_FOLDER.items():
        write(text, f"{SERVED}/UMLS-43/{name}")
        digests[f"UMLS-43/{name}"] = hashlib.sha256(text.encode()).hexdigest()
    for name, text in CODEX_FOLDER.items():
        write(text, f"served/{published.GRAPHS['codex-s'][0].place}codex-s/{name}")
        digests[f"codex-s/{name}"] = hashlib.sha256(text.encode()).hexdigest()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=here / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(published, "HOST", f"http://127.0.0.1:{running.server_port}/")
        monkeypatch.setattr(published, "checksums", lambda: digests)
        monkeypatch.setenv("PACBOUND_DATA", str(here / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield running
        running.shutdown()


def test_the_papers_data_is_downloaded_once_with_its_licence(server, here):
    assert "CC BY-NC 4.0" in read_graph("UMLS-43").notes[-1]
    (here / "served").rename(here / "gone")
    assert len(read_graph("UMLS-43")) == 6


def test_the_data_folder_may_start_at_home(server, here, monkeypatch):
    monkeypatch.setenv("HOME", str(here))
    monkeypatch.setenv("USERPROFILE", str(here))
    monkeypatch.setenv("PACBOUND_DATA", "~/mine")
    assert len(read_graph("UMLS-43")) == 6 and (here / "mine" / "UMLS-43").is_dir()


def test_codex_is_downloaded_with_its_false_triples(server):
    graph = read_graph("codex-s")
    false = {name for name, label in zip(graph.names(), graph.labels, strict=True) if not label}
    assert false == {("Q3", "P1", tail) for tail in ("Q1", "Q2", "Q3")}
    assert graph.positives == 4 and "Safavi and Koutra" in graph.notes[-1]


def test_every_published_file_is_pinned():
    for repository, folder in published.GRAPHS.values():
        assert {f"{folder}/{name}" for name in repository.files} <= set(published.checksums())


def test_a_changed_download_is_refused(server, write, here):
    write("0\t0\t0\n", f"{SERVED}/UMLS-43/test_pos.txt")
    with pytest.raises(InputError, match="checksum is wrong"):
        read_graph("UMLS-43")
    assert not (here / "cache/UMLS-43/test_pos.txt").exists()


def test_without_a_network_the_error_says_what_to_put_where(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(
        InputError, match=r"Get entity2id.txt, .*test_neg.txt from .* in .*cache.UMLS-43"
    ):
        read_graph("UMLS-43")


def test_the_authors_feature_tensors_are_downloaded_too(server, here):
    import torch

    (here / SERVED / "FB15K237_sampled_txt").mkdir()
    for name in published._FEATURES.values():
        torch.save(torch.eye(3), here / SERVED / name)
        published.checksums()[name] = hashlib.sha256(
            (here / SERVED / name).read_bytes()
        ).hexdigest()
    np.testing.assert_equal(published.published_features("entity"), np.eye(3))


@pytest.mark.parametrize("kind", ["uniform", "plausible"])
def test_false_triples_are_one_per_true_one_and_never_a_known_one(kind):
    graph = read_graph("generated")
    pool, description = labelled_pool(graph, kind, seed=3)
    facts, false = set(graph.names()), pool.names(pool.labels == 0)
    assert len(set(false)) == len(facts) and not facts & set(false)
    heads, tails = {(h, r) for h, r, _ in facts}, {(r, t) for _, r, t in facts}
    plausible = [((h, r) in heads, (r, t) in tails) for h, r, t in false]
    assert all(map(any, plausible))
    assert all(map(all, plausible)) == (kind == "plausible")
    assert kind in description


def test_a_triple_with_no_false_neighbour_gets_one_from_another():
    full = [(a, "all", b) for a in "abc" for b in "abc"]
    sparse = [(a, r, a) for a in "abc" for r in "pqrs"]
    assert labelled_pool(read_graph(full + sparse), "uniform", 0)[0].negatives == 21
    assert (
        "6 false triples short"
        in labelled_pool(read_graph(full + sparse[::4]), "uniform", 0)[0].notes[-1]
    )
    with pytest.raises(InputError, match="every candidate is true"):
        labelled_pool(read_graph(full), "uniform", 0)


def test_the_order_of_the_rows_changes_neither_pool_nor_split():
    graph = read_graph("generated")
    pools = [
        labelled_pool(x, "uniform", 0)[0] for x in (graph, subset(graph, slice(None, None, -1)))
    ]
    assert pools[0].names() == pools[1].names()
    assert fingerprint(pools[0]) != fingerprint(labelled_pool(graph, "uniform", 1)[0])


def test_every_triple_is_equally_likely_in_each_part():
    pool = subset(read_graph("generated"), slice(25))
    splits = [drawn_split(pool, 0.75, seed) for seed in range(10_000)]
    for part, share in (("support", 0.6), ("checked", 0.2), ("unseen", 0.2)):
        counts = np.bincount(np.concatenate([getattr(split, part) for split in splits]))
        assert counts / 10_000 == pytest.approx([share] * 25, abs=0.02)


def test_features_from_files(write):
    graph = read_graph([("b", "r", "a")])
    table = write("name;x;y\nb;3;0,5\nother;0;0\na;1;2\n", "entities.csv")
    np.save("relations.npy", [[7.0]])
    featured = with_features(graph, table, "relations.npy")
    assert featured.entity_features.tolist() == [[1, 2], [3, 0.5]]
    assert featured.relation_features.tolist() == [[7], [-7], [0]]
    padded = write("name,x,y,\nb,3,0.5,\na,1,2,\n", "padded.csv")
    assert with_features(graph, padded).entity_features.tolist() == [[1, 2], [3, 0.5]]
    np.save("objects.npy", np.array([[{}], [{}]]))
    for bad, message in (
        ({"a": [1]}, "no row for 1 names"),
        ("relations.npy", "must have 2 rows"),
        ([[1], [np.nan]], "finite"),
        ("objects.npy", "cannot read"),
        (write("a\t1\nb\tx\n"), "line 2"),
    ):
        with pytest.raises(InputError, match=message):
            with_features(graph, bad)
    with pytest.raises(InputError, match="comes with no features"):
        with_given_features(graph)


def test_principal_components_keep_the_largest_variances():
    rows = np.random.default_rng(0).normal(size=(50, 5)) * [1, 5, 2, 4, 3]
    expected = np.linalg.eigvalsh(np.cov(rows.T))[::-1][:2]
    np.testing.assert_allclose(
        np.cov(principal_components(rows, 2).T), np.diag(expected), atol=1e-4
    )


@pytest.mark.extra
def test_text_features_from_the_real_model():
    pytest.importorskip("sentence_transformers")
    graph = read_graph([("cat", "chases", "q1"), ("invoice", "precedes", "tax_return")])
    try:
        rows = with_features(
            graph, text_dimension=3, descriptions={"q1": "a young kitten"}
        ).entity_features
    except InputError as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip(str(error))
    distances = dict(zip(graph.entities, np.linalg.norm(rows - rows[0], axis=1), strict=True))
    assert rows.shape == (4, 3)
    assert distances["q1"] < min(distances["invoice"], distances["tax_return"])
