"""What is certain is read. The rest is a question, and each flag that it advises works."""

import json
import re
from pathlib import Path

import pyarrow as pa
import pytest

import pacbound
from pacbound import InputError, read_graph
from tests.readers.test_formats import lines, parquet, workbook

FACTS = [("oak", "near", "elm"), ("elm", "near", "fir"), ("fir", "shades", "oak")]
FACTS += [("oak", "shades", "yew"), ("yew", "near", "oak")]
ROLES, TRUTH = ("head", "relation", "tail"), [1, 0, 1, 1, 0]
RECORDS = [dict(zip(ROLES, fact, strict=True)) for fact in FACTS]


def beside(name, cells, header=ROLES):
    return lines([(*header, name), *((*x, y) for x, y in zip(FACTS, cells, strict=True))], ",")


def said(yes, no):
    return [yes if x else no for x in TRUTH]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def first_advice(message):
    """The flags of the first answer that a question offers."""
    clause = re.split(r"; |,? or |, and |, with |\. If", message[message.index(" --") :])[0]
    flags = re.findall(r"(--[\w-]+)(?: (?!and |if |or )('[^']+'|\S+))?", clause)
    return " ".join(word for pair in flags for word in pair if word)


RDF = '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:u="u:">{}</r:RDF>'
INDEXED = [(str(7 * i), *fact) for i, fact in enumerate(FACTS)]
READ = {
    "a frame's index and numbered columns": lines([("", *"012"), *INDEXED], ","),
    "an index of words": lines([("", *"012", ""), *((f"t{i}", *x, "") for i, *x in INDEXED)], ","),
    "rows by their ids": json.dumps({f"t{i}": fact for i, fact in enumerate(FACTS)}),
    "objects by their ids": json.dumps(dict(enumerate(RECORDS))),
    "rows beside lists of names": json.dumps(
        {"nodes": ["oak", "elm", "fir"], "spans": [[0, 3, "oak"]], "links": FACTS}
    ),
    "objects as ends": json_lines(
        {"source": {"id": h, "type": "Tree"}, "type": r, "target": {"id": t, "type": h}}
        for h, r, t in FACTS
    ),
    "lists in records": json_lines(
        {"page": i, "out": {"facts": x}} for i, x in enumerate([RECORDS[:1], [], *zip(RECORDS[1:])])
    ).replace('"page"', '"page_id"'),
    "rows in one object": json.dumps({"triples": FACTS}),
    "bindings": json.dumps(
        {
            "results": {
                "bindings": [
                    {k: {"value": x} for k, x in zip("spo", y, strict=True)} for y in FACTS
                ]
            }
        }
    ),
    "a long preamble": "#key: a, b, c\n" * 40 + lines([ROLES, *FACTS], ","),
    "a fence around a table": f"```csv\n{lines([ROLES, *FACTS], ',')}```\n",
    "a fence around rows": f"```\n{lines(FACTS)}```\n",
    "a column of origins": beside("data_source", "aabba"),
    "a source beside from and to": beside("source", "aabba", ("from", "relation", "to")),
    "a source beside letters": beside("source", "aabba", "hrt"),
    "years after a whole triple": beside(
        "start,end", ["1990,1995"] * 5, ("source", "rel", "target")
    ),
    "ids beside shared labels": lines(
        [("subject_id", "subject_label", "predicate_id", "object_id", "object_label")]
        + [(h, "tree", r, t, "tree") for h, r, t in FACTS]
    ),
    "a remark over two lines": beside("remark", ['"seen, twice, here\nask, again"', *"abcd"]),
    "a delimiter of two bytes": "sep=¦\n" + lines(FACTS, "¦"),
    "xml that opens with a comment": "<!-- <a> -->\n"
    + RDF.format(
        "".join(
            f'<r:Description r:about="u:{h}"><u:{r} r:resource="u:{t}"/></r:Description>'
            for h, r, t in FACTS
        )
    ),
    "linked data": json.dumps(
        [{"@id": f"u:{h}", f"u:{r}": {"@id": f"u:{t}"}} for h, r, t in FACTS]
    ),
}


@pytest.mark.parametrize("kind", READ)
def test_what_is_certain_is_read(write, kind):
    graph = read_graph(write(READ[kind], "facts"))
    found = {tuple(name.removeprefix("u:") for name in fact) for fact in graph.names()}
    assert (found, graph.positives) == (set(FACTS), 5)


HTR = [(h, t, r) for h, r, t in FACTS]
ASKED = {
    "one word at both ends": (lines([("Node", "Predicate", "Node"), *FACTS]), 0),
    "one foreign word at both ends": (lines([("Baum", "Lage", "Baum"), *FACTS]), 0),
    "a header whose word is a name": (lines([("tree", "oak", "relation"), *HTR]), 0),
    "an index and unknown words": (lines([("", "tree", "how", "other"), *INDEXED]), 0),
    "an index of a saved frame": (lines([("index", "a", "relation", "b"), *INDEXED]), 0),
    "an index without a header": (lines(INDEXED), 0),
    "an index and a remark": (lines((str(i), *x, "seen") for i, x in enumerate(FACTS)), 0),
    "a column twice": (beside("tail", "abcde"), 0),
    "labels and negations": (beside("label,negated", said("1,0", "0,0")), 2),
    "another order, with labels": (
        lines((*x, y) for x, y in zip(HTR, said("1", "0"), strict=True)),
        2,
    ),
    "rows in another order in a list": (json.dumps({"edges": HTR}), 0),
    "rows beside a plain field": (json.dumps({"page": 1, "edges": FACTS}), 0),
    "a title": ("Trees\n" + lines(FACTS), 0),
    "a title as wide as a row": (lines([("Trees", "by", "Ann"), ROLES, *FACTS]), 0),
    "a wrong count": ("9\n" + lines(FACTS), 0),
    "a contradiction": (
        lines((*x, y) for x, y in zip([*FACTS, "abc", "abc"], "1011010", strict=True)),
        2,
    ),
    "two scores": (lines([*((*x, "0.5") for x in FACTS), (*FACTS[0], "0.25")]), 0),
    "thousands": (lines([(*ROLES, "score"), *((*x, "1,234") for x in FACTS)]), 0),
    "two worksheets": (workbook(Trees=[ROLES, *FACTS], Old=[ROLES, FACTS[0]]), 0),
    "verdicts in other words": (beside("status", said("Backed", "Unbacked")), 2),
    "in another language": (beside("juste", said("oui", "non")), 2),
    "a target of ones and zeros": (beside("target", said("1", "0")), 2),
    "a status of the edge": (beside("edge_status", said("kept", "negative")), 2),
    "a guess beside the truth": (beside("label,human_label", said("1,1", "1,0")), 2),
    "a column called type": (beside("type", said("positive", "negative")), 2),
    "verdicts in lists": (
        json_lines(
            {**x, "q.answers": [y, y]} for x, y in zip(RECORDS, said("yes", "no"), strict=True)
        ),
        2,
    ),
    "answers beside an empty label": (
        beside("label,choice", said(",yes", ",no")),
        2,
    ),
    "a header in another language": (lines([("sujet", "prédicat", "objet"), *FACTS]), 0),
    "a source that is no head": (beside("source", "aabba", ("item", "relation", "target")), 0),
    "two pairs of ends": (beside("start,end", ["1990,1995"] * 5, "spo"), 0),
    "a source before the head": (
        lines([("source", "from", "relation", "to"), *(("atlas", *x) for x in FACTS)]),
        0,
    ),
    "a source beside half a pair": (beside("source", "aabba", ("subj", "relation", "tail")), 0),
    "a p that is no predicate": (beside("p", ["0.01"] * 5, ("source", "type", "target")), 0),
    "half a header": (beside("source", "aabba", ("thing", "relation", "value")), 0),
    "fields of other names": (
        json_lines({"a": {"key": h}, "b": r, "c": [{"key": t}]} for h, r, t in FACTS),
        0,
    ),
}


@pytest.mark.parametrize("kind", ASKED)
def test_the_first_advice_gives_the_right_triples(cli, write, kind):
    content, false = ASKED[kind]
    advice = first_advice(cli.error(f"inspect {write(content)}"))
    found = cli.json(f"inspect facts.tsv {advice}")
    assert ([*map(tuple, found["first_triples"])], found["negatives"]) == (FACTS, false)


SENTENCES = {
    "stock phrases": ("review", "Die Aussage trifft voll zu", "Die Aussage trifft nicht zu"),
    "a reason for each": ("review", "It is correct, see page {}", "It is wrong, see page {}"),
    "a verdict and a remark": ("review", "yes, page {}", "no, page {}"),
    "called a verdict": ("llm_verdict", "Belegt auf Seite {}", "Widerlegt auf Seite {}"),
}


def reviewed(column, for_true, for_false, size=60):
    said = [(for_true if i % 4 else for_false).format(i) for i in range(size)]
    return lines([(*ROLES, column), *((f"e{i}", "near", "oak", x) for i, x in enumerate(said))])


@pytest.mark.parametrize("size", [12, 60])
@pytest.mark.parametrize("kind", SENTENCES)
def test_verdicts_in_sentences_are_asked_about_and_both_answers_work(cli, write, kind, size):
    content = reviewed(*SENTENCES[kind], size)
    message = cli.error(f"inspect {write(content)}")
    assert "put yes or no in a column called label" in message
    assert cli.json(f"inspect facts.tsv {first_advice(message)}")["positives"] == size
    labels = ["label", *("yes" if i % 4 else "no" for i in range(size))]
    write("".join(f"{x}\t{y}\n" for x, y in zip(content.splitlines(), labels, strict=True)))
    assert cli.json("inspect facts.tsv")["negatives"] == size // 4


@pytest.mark.parametrize(
    "texts", [("It grows by the oak on plot {}", "A true elm is on plot {}"), ["Is it true?"] * 2]
)
def test_quotations_and_questions_are_no_verdicts(write, texts):
    assert read_graph(write(reviewed("context", *texts))).positives == 60


REFUSED = {
    "talk below a fence": (f"```\n{lines(FACTS, ',')}```\nAsk, if you like, for more", "fence"),
    "talk above a fence": (f"Sure, here, oak\n```\n{lines(FACTS, ',')}```\n", "fence"),
    "tuples": ("".join(f"{fact},\n" for fact in FACTS), "wrapped in brackets"),
    "batches": (lines([ROLES, *FACTS, ("head", "tail", "relation"), FACTS[0]]), "line 7 .* header"),
    "a batch with other words": (
        lines([ROLES, *FACTS, ("tree", "relation", "neighbour"), FACTS[0]]),
        "line 7 .* header",
    ),
    "bullets": ("".join(f"- {', '.join(fact)}\n" for fact in FACTS), "items of a list"),
    "numbers": (lines((f"{i}. {h}", r, t) for i, (h, r, t) in enumerate(FACTS)), "items of a list"),
    "deprecated claims": (beside("rank", said("normal", "deprecated")), "may hold labels"),
    "times and zeros": (lines((*x, str(24 * i), "0") for i, x in enumerate(FACTS)), "skip,skip"),
    "several tails": (json_lines([{**RECORDS[0], "tail": ["a", "b"]}]), "list or an object"),
    "an object as text": ('head\trelation\ttail\n{"id": 1}\tr\tb\n', "list or an object"),
    "nested labels": (
        parquet(pa.Table.from_pylist([{**x, "label.answers": ["no"]} for x in RECORDS])),
        "'label.answers' .* may hold labels",
    ),
    "two lists": (json_lines([{"gold": RECORDS, "found": RECORDS}]), "'found' and 'gold'"),
    "graphml": ('<?xml version="1.0"?>\n<graphml xmlns="g"><graph/></graphml>', "is GraphML"),
    "a map": (json.dumps({"graph": {"oak": [["near", "elm"]]}}), "from each head"),
    "yaml": ("{s: 1, p: 2, o: 3, rank: 4}\n", "is YAML"),
    "a swallowed row": (beside("remark", ['"big', "b", 'small"', "d", "e"]), "line 2 .* runs on"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_cannot_be_read_is_named(write, kind):
    content, cause = REFUSED[kind]
    with pytest.raises(InputError, match=cause):
        read_graph(write(content, "facts"))


@pytest.mark.parametrize("count", ["", "14\n"])
def test_the_order_of_ids_is_checked_also_below_a_count(cli, write, count):
    facts = [(str(i), str(i % 2), str(3 * i % 14)) for i in range(14)]
    write(count + lines(facts if count else ((h, t, r) for h, r, t in facts)))
    advice = first_advice(cli.error("inspect facts.tsv"))
    assert read_graph("facts.tsv", columns=advice.split()[1]).names() == facts


def test_roles_in_turn_do_not_make_a_header_a_triple(cli, write):
    write(lines([("tree", "oak", "relation"), *HTR]))
    command = "inspect facts.tsv --columns head,tail,relation"
    assert cli.json(f"{command} {first_advice(cli.error(command))}")["triples"] == 5


def test_a_first_triple_with_a_headers_word_is_read_on_the_users_word(write):
    facts = [("relation", "near", "oak"), *FACTS]
    with pytest.raises(InputError, match="header=False"):
        read_graph(write(lines(facts)))
    assert read_graph("facts.tsv", header=False).names() == facts
    facts.append(("relation", "shades", "elm"))
    assert read_graph(write(lines(facts))).names() == facts


@pytest.mark.parametrize("types", [("head_type", "tail_type"), ("type1", "type2")])
def test_ids_that_each_type_counts_anew(cli, write, types):
    write("{},head,relation,{},tail\ndrug,0,r,gene,0\ndrug,1,r,gene,0\n".format(*types))
    advice = first_advice(cli.error("inspect facts.tsv"))
    assert cli.json(f"inspect facts.tsv {advice}")["first_triples"][0] == ["drug:0", "r", "gene:0"]
    assert len(read_graph("facts.tsv", columns="skip={},skip={}".format(*types)).entities) == 2


@pytest.mark.parametrize("other", ["predicted_label", "tail_label", "label_text"])
def test_a_second_column_that_is_no_rival_leaves_the_labels(write, other):
    cells = said("1,yes", "0,no" if other == "label_text" else "0,yes")
    assert read_graph(write(beside(f"label,{other}", cells))).labels.tolist() == TRUTH


@pytest.mark.parametrize(
    ("name", "seen", "unseen"),
    [("dataset", "Training", "testing"), ("file", "train.txt", "test.txt"), ("is_train", "1", "0")],
)
def test_training_rows_are_never_certified_under_another_name(cli, write, name, seen, unseen):
    write(beside(f"tail_rank,{name}", said(f"1,{seen}", f"9,{unseen}")))
    assert "3 triples of facts.tsv are marked" in cli.error("rank --ranks facts.tsv")


def test_a_modifier_negates(write):
    assert read_graph(write(beside("predicate_modifier", said("", "Not")))).labels.tolist() == TRUTH


def test_blank_nodes_belong_to_their_file(write):
    for part in ("train", "test"):
        write(f"<u:{part}> <u:r> _:a .\n", f"data/{part}.nt")
    assert len(read_graph("data").entities) == 4


def test_ranks_without_a_header(cli, write):
    write(lines(((*fact, "1", "20") for fact in FACTS), ";"))
    advice = first_advice(cli.error("rank --ranks facts.tsv"))
    sides = cli.json(f"rank --ranks facts.tsv {advice}")["sides"]
    assert [sides[x]["observed"]["hits_at_10"] for x in ("head", "tail")] == [1, 0]


POOL = [(f"n{i}", "r", f"n{i + 1}") for i in range(60)]


def drawn(cli, write, flags="", content=None):
    write(content or lines([ROLES, *POOL], ","), "pool.csv")
    cli.json(f"sample pool.csv --size 20 --all-accepted {flags}")
    return read_graph("sample.csv").names()


def test_a_pool_is_not_asked_about_a_column_that_only_matters_for_facts(cli, write):
    content = lines([(*ROLES, "extractor"), *((*x, "ab"[i % 2]) for i, x in enumerate(POOL))], ",")
    assert len(drawn(cli, write, content=content)) == 20
    assert "'extractor'" in cli.error("certify pool.csv")


SHEETS = {
    "another column": lambda rows: lines(
        [(*ROLES, "label", "choice"), *((*x, "", "yes") for x in rows)]
    ),
    "other words": lambda rows: lines([(*ROLES, "label"), *((*x, "right") for x in rows)]),
    "a remark like a row": lambda rows: lines(
        [(*ROLES, "label", "remark"), *((*x, "yes", '"see\na, b, c, d, e"') for x in rows)], ","
    ),
}


@pytest.mark.parametrize("kind", SHEETS)
def test_the_advice_on_a_sheet_works_and_the_result_verifies(cli, write, kind):
    write(SHEETS[kind](drawn(cli, write)), "filled.csv")
    command = "audit pool.csv --draw sample.draw.json --sheet filled.csv"
    offered = re.findall(r"--sheet-reading [\w=,]+\w", cli.error(command))
    advice = next(x for x in offered if "quotes=false" not in x)
    assert cli.json(f"{command} {advice} --out result")["certificate"]["unseen_limit"] < 0.2
    assert cli.json("verify result")["verified"]


def test_the_advice_on_a_second_file_leaves_the_first_alone(cli, write):
    write("n1;r;x,y,z\n", "known.txt")
    write(lines(POOL), "pool.tsv")
    command = "sample pool.tsv --size 20 --training known.txt"
    assert "--training-reading 'delimiter=" in cli.error(command)
    assert cli.json(f"{command} --training-reading delimiter=semicolon")["size"] == 20


def test_a_draw_remembers_how_its_pool_was_read(cli, write):
    content = lines(((t, f" {h}", r) for h, r, t in POOL), "|")
    rows = drawn(cli, write, "--columns tail,head,relation --trim", content)
    write(lines([(*ROLES, "label"), *((*row, "I don’t know") for row in rows)]), "sample.csv")
    assert cli.json("audit pool.csv --draw sample.draw.json")["observed"]["unsettled"] == 20
    assert pacbound.audit("pool.csv", draw="sample.draw.json").certificate.proven
    assert (
        pacbound.sample("pool.csv", 5, "more.csv", extend=Path("sample.csv"), on_cost=len).drawn
        == 25
    )


def backwards(rows):
    return lines((t, h, r) for h, r, t in rows)


def fill_in_yes():
    rows = read_graph("sample.csv").names()
    Path("sample.csv").write_text(lines([(*ROLES, "label"), *((*x, "yes") for x in rows)], ","))


def test_a_comparison_remembers_how_both_files_were_read(cli, write):
    write(backwards(POOL), "a.tsv")
    write(backwards(POOL[:10]), "b.tsv")
    cli("sample a.tsv --against b.tsv --all-accepted --size 20 --columns tail,head,relation")
    fill_in_yes()
    assert cli.json("compare a.tsv b.tsv --draw sample.draw.json")["better"] == "first"
    assert pacbound.compare("a.tsv", "b.tsv", draw="sample.draw.json").better == "first"
    more = cli.json("sample a.tsv --against b.tsv --extend sample.draw.json --size 5 --out x.csv")
    assert set(map(tuple, read_graph(more["sheet"]).names())) < set(POOL[10:])


def test_two_files_of_one_name_are_not_read_by_each_others_flags(here):
    for folder, content in (("old", lines(POOL)), ("new", backwards(POOL[:10]))):
        Path(folder).mkdir()
        Path(folder, "accepted.tsv").write_text(content)
    new = read_graph("new/accepted.tsv", columns="tail,head,relation")
    drawn = pacbound.sample("old/accepted.tsv", 20, against=new, all_accepted=True)
    fill_in_yes()
    assert pacbound.compare("old/accepted.tsv", new, draw=drawn.record).better == "first"


def test_labelling_goes_on_with_the_pool_as_it_was_first_read(write):
    pool, asked = write(backwards(POOL), "pool.tsv"), []

    def judge(triples):
        asked.extend(triples)
        return [True] * len(triples)

    goal = {"require": 0.05, "sheet": "labels.csv"}
    pacbound.label(read_graph(pool, columns="tail,head,relation"), judge, budget=10, **goal)
    assert pacbound.label(pool, judge, budget=20, **goal).sizes.checked == 20
    assert set(asked) < set(POOL)


def test_padding_is_no_part_of_a_name_where_a_quoted_cell_lacks_it(write):
    padded = write('ash, near,"Oak, old"\n"Oak, old", near, elm\n', "a.csv")
    assert read_graph(padded).names() == [("ash", "near", "Oak, old"), ("Oak, old", "near", "elm")]


@pytest.mark.parametrize(("cell", "helps"), [("1,234.5", True), ("about 1", False)])
def test_a_decimal_mark_is_advised_only_where_it_helps(cli, write, cell, helps):
    write(f"head\trelation\ttail\tscore\nash\tnear\toak\t{cell}\n")
    assert ("--decimal point" in cli.error("inspect facts.tsv")) == helps
    cli("inspect facts.tsv --decimal point", status=0 if helps else 2)


def test_a_table_of_features_is_not_told_of_a_flag_that_it_lacks(write):
    with pytest.raises(InputError, match="with a decimal point and no other mark"):
        pacbound.with_features(read_graph(FACTS[:1]), write("oak\t1,234\nelm\t2\n"))


def test_a_nested_list_is_found_though_its_first_triple_lacks_a_field(write):
    text = json.dumps({"found": [{"head": "ash", "relation": "near"}, *RECORDS]})
    assert read_graph(write(text, "a.json")).names() == FACTS
