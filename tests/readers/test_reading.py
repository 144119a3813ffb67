import csv
import gzip
import io
import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacbound import InputError, read_graph
from pacbound.core import limits

ROWS = [("Zoë", "likes", "tea"), ("tea", "from", "Assam"), ("Assam", "likes", "Zoë")]
TEXT = "".join("\t".join(row) + "\n" for row in ROWS)
HEADER = "head\trelation\ttail\n"
SAME = {
    "comma": TEXT.replace("\t", ","),
    "comma and space": TEXT.replace("\t", ", "),
    "semicolon": TEXT.replace("\t", ";"),
    "spaces": TEXT.replace("\t", "   "),
    "announced": "sep=;\r\n" + TEXT.replace("\t", ";"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "no last line end": TEXT[:-1],
    "empty rows": "\n" + TEXT.replace("\n", "\n\t\t\n\n"),
    "trailing delimiters": TEXT.replace("\n", "\t\n"),
    "comments": "# facts\n" + TEXT + "# end\n",
    "mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16 without a mark": TEXT.encode("utf-16-be"),
    "windows-1252": TEXT.encode("cp1252"),
    "gzip": gzip.compress(TEXT.encode("utf-16")),
    "all quoted": "".join('"' + '"\t"'.join(row) + '"\n' for row in ROWS),
    "title and header": "Our facts, 2026\n\n" + HEADER.upper() + TEXT,
    "joined files": (HEADER + TEXT).encode("utf-8-sig") * 2,
    "header in another order": "Object;Subject;Predicate\n"
    + "".join(f"{t};{h};{r}\n" for h, r, t in ROWS),
    "index column": "\t" + HEADER + "".join(f"{i}\t{x}\n" for i, x in enumerate(TEXT.splitlines())),
    "row names of R": HEADER + "".join(f"{i}\t{x}\n" for i, x in enumerate(TEXT.splitlines(), 1)),
    "count line": "3\n" + TEXT,
}


@pytest.mark.parametrize("kind", SAME)
def test_the_same_triples_in_every_form(write, kind):
    assert read_graph(write(SAME[kind])).names() == ROWS


@pytest.mark.parametrize(
    "rows",
    [
        [("NA", "null", "nan"), ("None", "null", "N/A")],
        [("010", "2", "10"), ("10.0", "02", "1e1")],
        [("pipe", "size", '3"'), ('"big', "size", "pipe")],
        [("Bowie", "sang", '"Heroes"'), ("Eno", "met", "Bowie")],
        [("#1", "is", "'=1+1"), ("a, b", "is", "c; d ")],
    ],
)
def test_names_stay_the_text_that_they_are(write, rows):
    assert read_graph(write("".join("\t".join(row) + "\n" for row in rows))).names() == rows


@pytest.mark.parametrize("spelling", ["1 0", "1 -1", "TRUE false", "Yes no", "1.0 0.0", "+1 −1"])
def test_labels(write, spelling):
    true, false = spelling.split()
    graph = read_graph(write(f"a\tr\tb\t{true}\na\tr\tc\t{false}\nb\tr\tc\t\nc\tr\tb\tunsure\n"))
    assert graph.labels.tolist() == [1, 0, -1, -2]


def test_scores_with_decimal_commas_and_pykeens_columns(write):
    header = "head_id;head_label;relation_id;relation_label;tail_id;tail_label;score\n"
    graph = read_graph(write(header + "5;a;0;r;6;b;-0,25\n6;b;0;r;5;a;1,5E-1\n5;a;0;r;5;a;\n"))
    assert graph.names()[0] == ("a", "r", "b")
    np.testing.assert_equal(graph.scores, [-0.25, 0.15, math.nan])


SCORED = "head;relation;tail;score\n"
REFUSED = {
    "short row": ("a\tr\tb\nb\tr\nc\tr\ta\n", "line 2 .* has 2 fields", None),
    "heads that are written once": (
        "a\tr\tb\n\tr\tc\n\tr\td\nb\tr\tc\n",
        "line 2 .* has no head",
        None,
    ),
    "both ways": ("a,r,b,1\nb,r,c,1\na,r,b,0\n", "lines 1 and 3 .* different labels", None),
    "labelled and unseen": ("a,r,b,1\nb,r,c,1\na,r,b,\n", "both labelled and unseen .*: 1", None),
    "two scores": (SCORED + "a;r;b;1.5\na;r;b;2.5\n", "lines 2 and 3 .* different scores", None),
    "cut short": ("3\n0 1 0\n1 2 0\n", "promises 3 triples but 2 follow", {"skip_lines": 1}),
    "order": (
        "a\tb\tr\nb\tc\tr\nc\ta\tr\n",
        "--columns head,tail,relation",
        {"columns": "head,tail,relation"},
    ),
    "index": ("0,a,r,b\n1,b,r,c\n", "--columns skip,head", {"columns": "skip,head,relation,tail"}),
    "title": ("Facts\na\tr\tb\nb\tr\tc\n", "--skip-lines 1", {"skip_lines": 1}),
    "zero and minus one": ("a,r,b,0\nb,r,c,-1\n", "--labels", {"labels": "0=unsure"}),
    "unknown label": ("a,r,b,1\nb,r,c,oui\nc,r,a,0\n", "line 2 .* 'oui'", {"labels": "oui=true"}),
    "unnamed labels": (
        "head,relation,tail,ok\na,r,b,no\n",
        "may hold labels",
        {"columns": "head,relation,tail,label"},
    ),
    "thousands": (SCORED + "a;r;b;1,234\n", "line 2 .* --decimal", {"decimal": "comma"}),
    "both marks": (SCORED + "a;r;b;1.234,5\n", "line 2 .* --decimal", {"decimal": "comma"}),
    "two delimiters": ("a,b;r,s;c\n", "--delimiter", {"delimiter": "semicolon"}),
    "runaway quote": ('a,r,"b\nb,r,c\nc,r,d"\n', "line 1 .* --no-quotes", {"quotes": False}),
    "open quote": ('a,r,b\nb,r,"c\n', "line 2 .* --no-quotes", {"quotes": False}),
    "half a header": ("source,kind,target\na,r,b\n", "relation=kind", {"columns": "relation=kind"}),
    "mixed encodings": (
        "é,r,b\n".encode() + "à,r,b\n".encode("cp1252"),
        "mix UTF-8 .* --encoding",
        {"encoding": "latin-1"},
    ),
    "cut gzip": (gzip.compress(TEXT.encode())[:-9], "cut-short gzip", None),
    "workbook": (b"PK\x03\x04...", "damaged.* workbook or zip archive", None),
    "empty": ("\n", "no triples", None),
    "newer sheet": ("head,relation,tail,pacbound_format\na,r,b,2\n", "newer pacbound", None),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_doubtful_file_is_refused_and_the_named_option_settles_it(cli, write, kind):
    content, message, remedy = REFUSED[kind]
    assert re.search(message, cli.error(f"inspect {write(content)}"))
    with pytest.raises(InputError, match=r"facts\.tsv") as refusal:
        read_graph("facts.tsv")
    assert "--" not in str(refusal.value)
    assert all(f"`{keyword}" in str(refusal.value) for keyword in remedy or ())
    assert remedy is None or read_graph("facts.tsv", remedy).relations in (
        ["r"],
        ["r,s"],
        ["1", "2"],
    )


def test_nothing_is_skipped_or_guessed_in_silence(write):
    notes = " ".join(
        read_graph(
            write((HEADER + TEXT + "\n" + TEXT + "TEA \tfrom\ttea\n").encode("cp1252"))
        ).notes
    )
    for words in (
        "Windows-1252",
        "is a header",
        "3 repeated rows",
        "Empty rows",
        "--trim",
        "differ only in case",
    ):
        assert words in notes


def test_limits(write, monkeypatch):
    with pytest.raises(InputError, match=r"line 2 .* longer than the limit"):
        read_graph(write("a\tr\tb\n" + "x" * (limits.LINE_CHARACTERS + 1)))
    with pytest.raises(InputError, match="times its packed size"):
        read_graph(write(gzip.compress((b"a" * 999 + b"\n") * 2**12) * 20))
    monkeypatch.setattr(limits, "ROWS", 2)
    with pytest.raises(InputError, match="over 2 lines"):
        read_graph(write(TEXT))


def test_data_frames_arrays_and_rows():
    frame = pd.DataFrame(
        {"Tail": ["nan", "007"], "head": "NA", "relation": 7, "label": [True, None]}
    )
    graph = read_graph(frame)
    assert graph.names() == [("NA", "7", "nan"), ("NA", "7", "007")]
    assert graph.labels.tolist() == [1, -1]
    assert (
        read_graph(ROWS).names()
        == read_graph(np.array(ROWS)).names()
        == read_graph(pd.DataFrame(ROWS)).names()
        == ROWS
    )
    assert read_graph(frame.assign(Tail=["a", math.nan])).names() == [("NA", "7", "a")]


NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1, max_size=6)
NAMES = (NAMES | st.text('ab",;\t\n #', min_size=1, max_size=4)).filter(str.strip)
NAMES = NAMES.filter(lambda name: not re.match(r"[\[{].*[\]}]$", name))  # those are asked about


@settings(max_examples=150)
@given(
    st.lists(st.tuples(NAMES, NAMES, NAMES), min_size=1, max_size=6, unique=True),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_names_survive_a_csv_writer(tmp_path_factory, rows, delimiter, encoding):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "round.csv"
    csv.writer(text, delimiter=delimiter).writerows([("head", "relation", "tail"), *rows])
    path.write_bytes(text.getvalue().encode(encoding))
    assert read_graph(path, quotes=True).names() == rows


PIECES = [
    *'ab01-,;\t \n\r"#|é\ufeff\0',
    "head",
    "relation",
    "tail",
    "label",
    "score",
    "a\tr\tb\n",
    "0,5",
    "sep=",
    "pacbound_format",
    "²",
    "\x1a",
]


@settings(max_examples=800)
@given(
    st.binary(max_size=30)
    | st.lists(st.sampled_from(PIECES), max_size=30).map(lambda x: "".join(x).encode()),
    st.fixed_dictionaries(
        {},
        optional={
            "header": st.booleans(),
            "quotes": st.booleans(),
            "columns": st.just("head,relation,tail,score"),
            "trim": st.just(True),
        },
    ),
)
def test_any_bytes_give_a_graph_or_a_refusal(tmp_path_factory, content, options):
    path = tmp_path_factory.getbasetemp() / "fuzz.txt"
    path.write_bytes(content)
    try:
        graph = read_graph(path, options)
    except InputError as error:
        assert "fuzz.txt" in str(error)
    else:
        assert len(set(graph.names())) == len(graph) > 0
        assert all(name.strip() for triple in graph.names() for name in triple)
