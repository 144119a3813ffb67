"""RDF as it is published: in any declared encoding, and with literals, which are facts too."""

import csv
from pathlib import Path

import pytest

import pacbound
from pacbound import InputError, read_graph

XML = (
    '<?xml version="1.0" encoding = "{}"?>\n<r:RDF xmlns:u="urn:" '
    'xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><r:Description r:about="urn:{}">'
    '<u:p r:resource="urn:b"/></r:Description></r:RDF>'
)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("ISO-8859-2", "Łódź"), ("windows-1251", "Москва"), ("Shift_JIS", "東京"), ("UTF-16", "Łódź")],
)
def test_rdf_xml_is_read_in_its_declared_encoding(write, encoding, name):
    graph = read_graph(write(XML.format(encoding, name).encode(encoding), "a.rdf"))
    assert graph.names() == [(f"urn:{name}", "urn:p", "urn:b")] and not graph.notes


def test_an_unknown_declared_encoding_is_named(write):
    with pytest.raises(InputError, match="declares an unknown encoding"):
        read_graph(write(XML.format("runes", "a"), "a.rdf"))


OBJECTS = [
    "<urn:b>",
    '"urn:b"',
    '"Köln"@de',
    '"007"^^<http://www.w3.org/2001/XMLSchema#gYear>',
    r'"=1+1, \"so\";\n  they say "',
    '""',
]
TEXT = "".join(f"<urn:s{i}> <urn:p> {OBJECTS[i % 6]} .\n" for i in range(120))


def fill(sheet):
    with open(sheet, encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    with open(sheet, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *([*x[:3], "yes", *x[4:]] for x in rows)])


def test_literals_are_drawn_labelled_audited_and_verified_like_other_facts(cli, write):
    write(TEXT, "graph.nt")
    write("".join(TEXT.splitlines(keepends=True)[:6]), "known.nt")
    assert (
        cli.json("sample graph.nt --size 60 --all-accepted --training known.nt")["pool_size"] == 114
    )
    assert set(read_graph("sample.csv").entities) >= {"urn:b", *OBJECTS[1:]}
    fill("sample.csv")
    Path("graph.nt").rename("renamed.nt")
    found = cli.json("audit renamed.nt --draw sample.csv --out out --accepted add.csv")
    assert found["sizes"] == {"support": 0, "checked": 60, "unseen": 54}
    assert found["observed"]["checked_error"] == 0 and cli.json("verify out")["verified"]
    assert set(read_graph("add.csv").names()) < set(read_graph("renamed.nt", literals=True).names())
    line = "certify known.nt --unlabelled renamed.nt --draw sample.csv --epochs 1 --out certified"
    assert cli.json(line)["sizes"]["unseen"] == 54 and cli.json("verify certified")["verified"]


def test_label_asks_about_literals(write):
    asked = []
    pool = write(TEXT, "graph.nt")
    result = pacbound.label(pool, lambda x: asked.extend(x) or [True] * len(x), require=0.1)
    assert result.sizes.checked + result.sizes.unseen == 120 and result.meets(0.1)
    assert len(asked) == result.sizes.checked and {x[2] for x in asked} > {"urn:b"}


def test_a_draw_without_literals_is_audited_and_extended_without_them(cli, write):
    write(TEXT, "graph.nt")
    assert cli.json("sample graph.nt --size 5 --all-accepted --no-literals")["pool_size"] == 20
    record = Path("sample.draw.json")
    older = record.read_text().replace(' "keeps_literals": false,\n', "")
    record.write_text(older.replace('"format_version": 5', '"format_version": 4'))
    fill("sample.csv")
    assert cli.json("audit graph.nt --draw sample.csv")["sizes"]["unseen"] == 15
    assert cli.json("sample graph.nt --extend sample.csv --out more.csv")["pool_size"] == 20


@pytest.mark.extra
def test_an_rdflib_graph_has_the_same_pool_as_its_file(write):
    graph = (
        pytest.importorskip("rdflib").Graph().parse(data=TEXT.replace("007", "2007"), format="nt")
    )
    drawn = pacbound.sample(graph, 30, all_accepted=True)
    fill(drawn.sheet)
    for pool in (graph, write(TEXT.replace("007", "2007"), "graph.nt")):
        assert pacbound.audit(pool, draw=drawn.record).sizes.unseen == 90
