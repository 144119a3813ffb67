"""The formats, headers and folders of the field's tools."""

import bz2
import gzip
import io
import json
import lzma
import multiprocessing
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet as pq

import pacbound
from pacbound import InputError, read_graph

ROWS = [("007", "near", "Zoë"), ("Zoë", "shades", "1.10"), ("1.10", "near", "007")]
ROLES = ("head", "relation", "tail")


def lines(rows, mark="\t"):
    return "".join(mark.join(row) + "\n" for row in rows)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(buffer)
    return buffer.getvalue()


def parquet(frame):
    buffer = io.BytesIO()
    pq.write_table(frame, buffer)
    return buffer.getvalue()


RECORDS = [dict(zip(("subject", "predicate", "object"), row, strict=True)) for row in ROWS]
JSON_LINES = "".join(json.dumps(record) + "\n\n" for record in RECORDS)
SAME = {
    "bzip2": bz2.compress(lines(ROWS).encode()),
    "xz": lzma.compress(lines(ROWS).encode("utf-16")),
    "zip": zipped({"data/facts.tsv": lines(ROWS), "README.md": "", "__MACOSX/._facts.tsv": "x"}),
    "workbook": workbook(About=[["Our facts"]], Facts=[["Facts"], [], ROLES, *ROWS]),
    "parquet": parquet(pa.Table.from_pylist([{**record, "vector": [1, 2]} for record in RECORDS])),
    "json lines": JSON_LINES,
    "json lines with a number": JSON_LINES.replace('"1.10"', "1.10"),
    "json list": json.dumps(RECORDS, indent=2),
    "json lists": "".join(json.dumps(row) + "\n" for row in ROWS),
    "markdown": "| head | relation | tail |\n|---|:---:|---|\n"
    + "".join(f"| {' | '.join(row)} |\n" for row in ROWS),
    "KGTK": "id\tnode1\tlabel\tnode2\tnode1;label\tsource\n"
    + lines([(f"e{i}", *row, "x", "web") for i, row in enumerate(ROWS)]),
    "KGX": "subject\tpredicate\tobject\trelation\n" + lines([(*row, "RO:1") for row in ROWS]),
    "Neo4j": ":START_ID(Tree),:END_ID(Tree),:TYPE\n" + lines([(h, t, r) for h, r, t in ROWS], ","),
    "Hetionet": "source\tmetaedge\ttarget\n" + lines(ROWS),
    "PrimeKG": "relation,x_index,x_id,x_source,y_index,y_id\n"
    + lines([(r, h, "11", "NCBI", t, "11") for h, r, t in ROWS], ","),
    "a column called source": "head_id,relation_id,tail_id,source\n"
    + lines([(*row, "web") for row in ROWS], ","),
}


@pytest.mark.parametrize("kind", SAME)
def test_the_same_triples_in_every_format(write, kind):
    graph = read_graph(write(SAME[kind], "facts"))
    assert graph.names() == ROWS and graph.positives == 3


@pytest.mark.extra
def test_a_polars_frame_and_a_list_of_records():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame(RECORDS).with_columns(score=pl.Series([0.1 + 0.2, np.nan, None]))
    assert read_graph(frame).names() == read_graph(RECORDS).names() == ROWS
    np.testing.assert_equal(read_graph(frame).scores, [0.1 + 0.2, np.nan, np.nan])


def test_a_workbook_keeps_its_digits_and_names_what_is_not_read(write):
    rows = [(*ROLES, "score", "label"), (7, "near", 8, 0.123456789012345, True)]
    graph = read_graph(write(workbook(Facts=rows, Notes=[["x"]]), "a.xlsx"))
    assert (graph.names(), graph.scores.tolist()) == ([("7", "near", "8")], [0.123456789012345])
    assert "worksheets of a.xlsx were not read: 'Notes'" in graph.notes[0]
    write(workbook(Old=[ROLES, ROWS[0]], New=[ROLES, *ROWS]), "b.xlsx")
    with pytest.raises(InputError, match="worksheet='Old'"):
        read_graph("b.xlsx")
    assert read_graph("b.xlsx", worksheet="New").names() == ROWS


RDF = {
    "a.nq": "<urn:a> <urn:p> <urn:b> <urn:g> .\n",
    "a.owl": '<?xml version="1.0" encoding="ISO-8859-1"?>\n<r:RDF xmlns:u="urn:" '
    'xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><r:Description r:about="urn:a">'
    '<u:p r:resource="urn:b"/></r:Description></r:RDF>',
    "tag.ttl": '<urn:a> <urn:p> <urn:b>, "x"@zh-classical .\n',
}


@pytest.mark.parametrize("name", RDF)
def test_more_rdf(write, name):
    assert read_graph(write(RDF[name], name)).names() == [("urn:a", "urn:p", "urn:b")]


def test_relative_iris_do_not_depend_on_the_files_place(write):
    path = write("@prefix : <#> .\n:a :p <b> .\n", "deep/a.ttl")
    assert read_graph(path).names() == [("#a", "#p", "b")]


MANY = [(f"e{i}", "r", f"e{i + 1}") for i in range(3000)]
REFUSED = {
    "literals only": ('<urn:a> <urn:p> "A" .\n', "object is a literal: 1"),
    "predicted tails": ("tail_id,score,tail_label\n0,-6.1,oak\n", "no head and no relation"),
    "unknown header": ("entity_a,link,entity_b\n" + lines(ROWS, ","), "looks like a header"),
    "words above codes": ("compound\tbinds\tenzyme\n" + lines(MANY[:9]), "looks like a header"),
    "labels and no relation": ("source,target,label\na,b,1\nb,c,0\n", "names no relation"),
    "relation last": (lines((f"p{i}", f"t{i}", "in") for i in range(12)), "head,tail,relation"),
    "broken json": (JSON_LINES + '{"subject": }\n', "line 7 .* not valid JSON"),
    "json without tails": ('{"s": "a", "p": "r", "o": null}\n' * 2, "line 1 .* no tail"),
    "text among listed rows": (json.dumps({"links": [ROWS[1], "oak near elm"]}), "'oak near elm'"),
    "too many fields": ("a,r,b\n" + "x," * 30_000 + "\n", "line 2 .* 30,001 fields"),
    "cut parquet": (SAME["parquet"][:-20], "cut-short Parquet"),
    "cut xz": (SAME["xz"][:-9], "cut-short xz"),
    "several files": (zipped({"a.tsv": "x", "b.tsv": "y"}), "no training file.*a.tsv.*unpack"),
    "tar": (b"x" * 257 + b"ustar\0", "tar archive"),
    "a late denial": (
        lines([(*ROLES, "status"), *((*row, "") for row in MANY), ("a", "r", "b", "rejected")]),
        "'status' .* may hold labels",
    ),
    "verdicts with remarks": (
        lines(
            [
                (*ROLES, "check"),
                *((*x, f"{('yes', 'no')[i % 2]}, see {i}") for i, x in enumerate(MANY)),
            ]
        ),
        "'check' .* may hold labels",
    ),
    "verdicts in other words": (
        "head,relation,tail,verdict\na,r,b,TP\nb,r,c,FP\n",
        "line 2 .* label 'TP'.*labels=",
    ),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_refusal_names_its_cause(write, kind):
    content, cause = REFUSED[kind]
    with pytest.raises(InputError, match=cause):
        read_graph(write(content, "facts"))


@pytest.mark.parametrize(
    ("column", "cells", "labels"),
    [
        ("Annotation", ["Correct", "Incorrect", "IDK"], [1, 0, -2]),
        ("negated", ["", "True", "False"], [1, 0, 1]),
        ("language", ["no", "de", "en"], [1, 1, 1]),
        ("papers", ["1", "2", "0"], [1, 1, 1]),
    ],
)
def test_a_column_that_says_a_row_is_false(write, column, cells, labels):
    rows = [(*ROLES, column), *((*row, cell) for row, cell in zip(ROWS, cells, strict=True))]
    assert read_graph(write(lines(rows))).labels.tolist() == labels


def test_each_advice_on_a_doubtful_column_does_what_it_says(cli, write):
    write("head,relation,tail,is_bad\na,r,b,yes\nb,r,c,no\nc,r,a,no\n")
    advice = cli.error("inspect facts.tsv").replace("\n", " ").split("--columns ")[1:]
    counts = [cli.json(f"inspect facts.tsv --columns {x.split()[0].strip(';')}") for x in advice]
    assert [count["positives"] for count in counts] == [1, 2, 3]


def test_a_way_through_contradictions_and_repeated_scores(cli, write):
    write("a,r,b,1\nb,r,c,1\na,r,b,-1\na,r,b,1\n")
    assert "--drop-contradictions" in cli.error("inspect facts.tsv")
    assert read_graph("facts.tsv", drop_contradictions=True).names() == [("b", "r", "c")]
    write("a,r,b,0.25\nb,r,c,0.5\na,r,b,0.75\na,r,b,nan\na,r,b,0.125\n")
    assert "--merge-scores max" in cli.error("inspect facts.tsv")
    for how, merged in (("max", 0.75), ("min", 0.125), ("mean", 0.375)):
        assert read_graph("facts.tsv", merge_scores=how).scores.tolist() == [merged, 0.5]


def test_a_mark_on_a_repeated_row_is_kept(write):
    write("head,relation,tail,in_training\na,r,b,False\na,r,b,True\n")
    assert read_graph("facts.tsv").source.seen_by_model.tolist() == [True]


FOLDERS = {
    "val, in mixed formats": {
        "train.tsv": lines(ROWS[:1]),
        "val.csv": lines(ROWS[1:2], ","),
        "test.tsv.gz": gzip.compress(lines(ROWS[2:]).encode()),
    },
    "LibKGE": {
        "train.del": "0\t0\t1\n",
        "test.del": "1\t1\t2\n2\t0\t0\n",
        "entity_ids.del": "0\t007\n1\tZoë\n2\t1.10\n",
        "relation_ids.del": "0\tnear\n1\tshades\n",
    },
}


@pytest.mark.parametrize("kind", FOLDERS)
@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_folders_every_file_is_read_or_named(write, kind, is_zipped):
    files = {**FOLDERS[kind], "test_hard.txt": "a\tr\tb\n", "README.txt": "Trees"}
    files = {f"data/{name}": content for name, content in files.items()}
    for name, content in ({"data": zipped(files)} if is_zipped else files).items():
        write(content, name)
    graph = read_graph("data")
    assert graph.names() == ROWS and graph.source.in_train.tolist() == [True, False, False]
    assert graph.notes == ("These files of data were not read as triples: test_hard.txt.",)


@pytest.mark.extra
def test_what_pykeen_saves(here, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(here))
    data = pytest.importorskip("pykeen.datasets").Nations()
    data.to_directory_binary(here / "whole")
    whole = read_graph("whole")
    assert set(whole.names()) == set(read_graph("nations").names())
    assert whole.source.in_train.sum() == 1592
    for part in ("whole/testing", "whole/testing/numeric_triples.tsv.gz"):
        assert read_graph(part).names() == [tuple(row) for row in data.testing.triples]


@pytest.mark.extra
def test_codex_has_its_false_triples(codex):
    graph = read_graph(codex)
    assert (len(graph), graph.negatives) == (40_198, 3_655)


def test_parts_that_overlap_are_read_unless_the_split_is_kept(write):
    write(lines(MANY[:50]), "data/train.txt")
    write(lines(MANY[49:60]), "data/test.txt")
    graph = read_graph("data")
    assert (len(graph), graph.source.in_train.sum()) == (60, 50)
    for run in (pacbound.train, pacbound.rank):
        with pytest.raises(
            InputError, match=r"line 1 of data.test.txt, so its split cannot be kept"
        ):
            run("data", keep_split=True)
    write(lines(MANY[:1]), "data/test_negatives.txt")
    with pytest.raises(InputError, match=r"test_negatives.txt and line 1 of data.train.txt"):
        read_graph("data")
    assert read_graph("data", drop_contradictions=True).names() == MANY[1:60]


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_are_counted_across_blocks(write, monkeypatch, quote, ending):
    monkeypatch.setattr("pacbound.readers.text_file._BLOCK_CHARACTERS", 37)
    rows = [f"{quote}{h}{quote},{r},{t}" for h, r, t in MANY[:40]]
    text = ending.join([*rows[:25], "", "# note", *rows[25:]]) + ending
    graph = read_graph(write(text))
    assert graph.names() == MANY[:40] and graph.source.lines[[24, 25, 39]].tolist() == [25, 28, 42]
    # As many delimiters as two good rows have.
    with pytest.raises(InputError, match=r"line 43 .* 2 fields"):
        read_graph(write(f"{text}a,r{ending}b,r,c,d{ending}"))


@pytest.mark.parametrize("mark", [",", ", ", "¦", "  "])
@pytest.mark.parametrize("size", [1, 20, 10**6])
def test_a_cell_may_span_lines_and_blocks(write, monkeypatch, mark, size):
    monkeypatch.setattr("pacbound.readers.text_file._BLOCK_CHARACTERS", size)
    rows = [*MANY[:3], ("old\noak,  tall\ntree", "r", "e0"), *MANY[3:6]]
    text = lines(((f'"{h}"', r, t) for h, r, t in rows), mark)
    graph = read_graph(write(text), delimiter=mark[0], quotes=True)
    assert graph.names() == rows and graph.source.lines.tolist() == [1, 2, 3, 4, 7, 8, 9]
    with pytest.raises(InputError, match=r"line 10 .*quotes=False"):
        read_graph(write(f'{text}"open{mark}r{mark}e0\n'), delimiter=mark[0], quotes=True)


def test_a_long_name_is_read_in_an_irregular_table(write):
    rows = [("x" * 200_000, "r", "e0"), *MANY[:2]]
    assert read_graph(write("# trees\n" + lines(rows))).names() == rows


def test_ascii_and_short_utf8_are_never_taken_for_another_encoding(write):
    for name in ("Q5", "€", "é", "東", "x^"):
        graph = read_graph(write(f"{name}\tQ123\t{name}\n"))
        assert graph.entities == [name] and not graph.notes


def test_names_are_numbered_alike_across_blocks(write, monkeypatch):
    monkeypatch.setattr("pacbound.readers.text_file._BLOCK_CHARACTERS", 100)
    graph = read_graph(write(lines(MANY[:200])))
    assert graph.names() == MANY[:200] and graph.entities == sorted(graph.entities)


def count_triples(path):
    return len(read_graph(path))


@pytest.mark.skipif(sys.platform != "linux", reason="only there do programs fork by default")
def test_a_forked_process_can_read_too(write):
    path = write(SAME["parquet"])
    assert count_triples(path) == count_triples(write(lines(ROWS), "plain")) == 3
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(count_triples(path) + count_triples("plain")), daemon=True
    )
    child.start()
    child.join(30)
    assert child.exitcode == 6
