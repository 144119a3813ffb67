"""The curator's sheet: what it shows, and what it survives."""

import csv
import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import pacbound
from pacbound.claims.labels import fleiss_kappa
from tests.wording import numbers_in

AWKWARD = ["a;=1+1", "=1+1", "007", "1/2", "'quoted", " padded ", 'say "x", y', "MARCH1", "TRUE"]
AWKWARD += ["Zoë", "a_b", "two\nlines", "1e5", "12345678901234567890"]
POOL = [(name, "is", f"thing {i}") for i, name in enumerate(AWKWARD * 3)]


def truth(triple):
    return int(triple[2].split()[1]) % 3 > 0


def drawn_sheet(name, size=40):
    drawn = pacbound.sample(POOL, size, name, all_accepted=True, seed=0)
    return drawn, ["yes" if truth(triple) else "no" for triple in drawn.triples]


def csv_rows(path):
    return list(csv.reader(io.StringIO(Path(path).read_bytes().decode("utf-8-sig"), newline="")))


def save_csv(path, rows, **dialect):
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


def fill(path, labels, to=None):
    if Path(path).suffix == ".csv":
        header, *rows = csv_rows(path)
        filled = [[*row[:3], label, *row[4:]] for row, label in zip(rows, labels, strict=True)]
        return save_csv(to or path, [header, *filled], quoting=csv.QUOTE_ALL)
    book = openpyxl.load_workbook(path)
    for row, label in enumerate(labels, 2):
        book["Labels"].cell(row, 4, label)
    book.save(to or path)


def assert_no_label_is_lost(drawn, labels, *sheets, pool=POOL):
    result = pacbound.audit(pool, draw=drawn.record, sheets=sheets)
    assert result.observed.unsettled == 0
    assert result.certificate.terms["checked_errors"] == labels.count("no") > 0


def test_a_workbook_for_a_curator(here):
    drawn, labels = drawn_sheet("sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    page = book["Labels"]
    assert book.sheetnames == ["Labels", "Instructions"] and page.freeze_panes == "A2"
    (choice,) = page.data_validations.dataValidation
    assert (str(choice.sqref), choice.formula1) == ("D2:D41", '"yes,no,unsure"')
    assert {(x.data_type, x.number_format) for row in page["A2:C41"] for x in row} == {("s", "@")}
    assert "=1+1" in [cell.value for cell in page["A"]]
    assert pacbound.read_graph("sheet.xlsx").names() == list(drawn.triples)
    fill("sheet.xlsx", labels)
    assert_no_label_is_lost(drawn, labels)
    with pytest.raises(pacbound.InputError, match="has labels"):
        pacbound.sample(POOL, 5, "sheet.xlsx", overwrite=True)


def test_every_name_of_a_csv_sheet_is_quoted(here):
    drawn_sheet("sheet.csv")
    assert b'\n"a;=1+1","is","thing ' in Path("sheet.csv").read_bytes()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_sheet_shows_readable_names_and_only_the_columns_that_were_asked_for(cli, write, suffix):
    header = "head,relation,tail,score,label,evidence,source,llm,similarity,pmid\n"
    rows = [
        f'Q{i},P1,Q0,0.{i},,"=said, {i}",web,{("yes", "no")[i % 2]},0.{i},{i}\n' for i in range(9)
    ]
    write(header + "".join(rows), "pool.csv")
    write("id\tdescription\tlabel\n" + "".join(f"Q{i}\tx\t=tree {i}\n" for i in range(8)), "e.tsv")
    write(json.dumps({"P1": {"label": "near", "description": "x"}}), "r.json")
    line = f"sample pool.csv --size 8 --all-accepted --seed 0 --out s{suffix}"
    assert re.search(r"--show .*'evidence', 'source', 'llm', 'similarity'", cli(line).stderr)

    def cells():
        if suffix == ".csv":
            return [[cell.removeprefix("'") for cell in row] for row in csv_rows("s.csv")]
        return [[x or "" for x in row] for row in openpyxl.load_workbook("s.xlsx")["Labels"].values]

    assert cells()[0] == ["head", "relation", "tail", "label", "pacbound_format"]
    cli(f"{line} --overwrite --names e.tsv --names r.json --show evidence,source")
    columns, *shown = cells()
    assert ",".join(columns) == (
        "head_name,relation_name,tail_name,label,evidence,source,head,relation,tail,pacbound_format"
    )
    assert ["=tree 3", "near", "=tree 0", "", "=said, 3", "web", "Q3", "P1", "Q0", "1"] in shown
    fill(f"s{suffix}", ["no"] + ["yes"] * 7, to=f"filled{suffix}")
    found = cli.json(f"audit pool.csv --draw s.draw.json --sheet filled{suffix}")
    assert (found["certificate"]["terms"]["checked_errors"], found["sizes"]["checked"]) == (1, 8)
    assert "'score'" in cli.error(f"{line} --out t.csv --show score")


def test_several_people_label_one_draw(here):
    drawn, labels = drawn_sheet("sheet.xlsx")
    first, second = labels.index("yes"), labels.index("no")
    other = [*labels[:30], *[""] * 10]
    other[first], other[second] = "no", "yes"
    fill("sheet.xlsx", labels, to="one.xlsx")
    fill("sheet.xlsx", other, to="two.xlsx")
    result = pacbound.audit(POOL, draw=drawn.record, sheets=["one.xlsx", "two.xlsx"])
    assert result.observed.unsettled == 2 and result.certificate.proven
    assert result.certificate.terms["checked_errors"] == labels.count("no") + 1
    notes = " ".join(result.notes)
    assert {"30", "93.3%"} <= numbers_in(notes)
    assert re.search(
        re.escape(repr(drawn.triples[first])) + r".*yes.*one\.xlsx.*no.*two\.xlsx", notes
    )


def test_kappa_against_a_table_worked_by_hand():
    """Two people agree on 70 of 100 and say yes to 55% in all: (0.7 − 0.505) / (1 − 0.505)."""
    yes = np.repeat([2, 1, 0], [40, 30, 30])
    assert fleiss_kappa(yes, 2 - yes) == pytest.approx(0.195 / 0.495)
    assert fleiss_kappa(np.full(5, 2), np.zeros(5, int)) is None


def test_spaces_around_names_and_a_format_of_1_point_0_lose_no_label(here):
    drawn, labels = drawn_sheet("sheet.csv")
    header, *rows = csv_rows("sheet.csv")
    edited = [
        [f" {h.strip()}", f"{r} ", t, x, "1.0"]
        for (h, r, t, *_), x in zip(rows, labels, strict=True)
    ]
    save_csv("sheet.csv", [header, *edited])
    assert_no_label_is_lost(drawn, labels)


@pytest.mark.parametrize("typed", ["beside", "inside"])
def test_a_save_with_each_row_in_one_cell(here, typed):
    """Excel does that where it expects semicolons."""
    pool = [(f"tree {i}", "is", f"thing {i}") for i in range(30)]
    drawn = pacbound.sample(pool, 20, "sheet.csv", all_accepted=True, seed=0)
    labels = ["yes" if truth(triple) else "no" for triple in drawn.triples]
    header, *lines = Path("sheet.csv").read_text("utf-8-sig").splitlines()
    cells = [line.replace('"', "", 2) for line in lines]  # it unquotes the start of a cell
    rows = [[header, ""], *zip(cells, labels, strict=True)]
    if typed == "inside":
        rows = [[header], *([cell.replace(",,", f",{label},")] for cell, label in rows[1:])]
    save_csv("sheet.csv", rows, delimiter=";")
    assert_no_label_is_lost(drawn, labels, pool=pool)
    save_csv("sheet.csv", [*rows, ["a", '=1+1,"is","b","",1', "yes"]], delimiter=";")
    with pytest.raises(pacbound.InputError, match="semicolon"):
        pacbound.audit(pool, draw=drawn.record)


def through_libreoffice(path, form, *options):
    profile = f"-env:UserInstallation={Path('profile').resolve().as_uri()}"
    command = [
        "soffice",
        profile,
        "--headless",
        *options,
        "--convert-to",
        form,
        "--outdir",
        "saved",
    ]
    subprocess.run([*command, str(path)], check=True, capture_output=True, timeout=120)
    return Path("saved") / f"{Path(path).stem}.{form.partition(':')[0]}"


@pytest.mark.extra
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_through_a_real_libreoffice(here, suffix):
    drawn, labels = drawn_sheet(f"sheet{suffix}")
    # As its dialog proposes: split at commas, semicolons and tabs, in UTF-8.
    options = ["--infilter=CSV:44/59/9,34,76,1"] if suffix == ".csv" else []
    opened = through_libreoffice(drawn.sheet, "xlsx", *options)
    book = openpyxl.load_workbook(opened)
    page = book.worksheets[0]
    assert page.max_column == 5 and all(x.data_type != "f" for row in page.rows for x in row)
    for row, label in enumerate(labels, 2):
        page.cell(row, 4, label)
    book.save("filled.xlsx")
    for form in ("xlsx", "ods", "csv:Text - txt - csv (StarCalc):44,34,76"):
        assert_no_label_is_lost(drawn, labels, through_libreoffice("filled.xlsx", form))


def distances(sign):
    rng = np.random.default_rng(0)
    is_true = rng.random(600) < 0.5
    columns = {"head": [f"e{i}" for i in range(600)], "relation": ["r"] * 600, "tail": ["x"] * 600}
    labels = [*is_true[:300], *[None] * 300]
    return {**columns, "score": sign * rng.normal(np.where(is_true, 3, 7)), "label": labels}


@pytest.mark.parametrize("rule", [{}, {"threshold": 5}, {"all_accepted": True}])
def test_lower_is_better_mirrors_an_audit_of_the_negated_scores(rule):
    options = {"assume_uniform": True, "max_error": 0.1, **rule}
    low = pacbound.audit(distances(1), options, lower_is_better=True)
    high = pacbound.audit(
        distances(-1), options, **({"threshold": -5} if "threshold" in rule else {})
    )
    assert low.certificate.unseen_errors == high.certificate.unseen_errors
    assert low.subset.part == high.subset.part is not None
    assert low.accepted().names() == high.accepted().names()
    if "all_accepted" in rule:
        assert low.subset.cutoff == -high.subset.cutoff
    else:
        assert (low.threshold, low.subset.accept_from) == (
            -high.threshold,
            -high.subset.accept_from,
        )
    assert "--lower-is-better" not in " ".join(low.notes + high.notes)
    hint = pacbound.audit(distances(1), options).notes[-1]
    assert "pass --lower-is-better" in hint and ("--tries 2" in hint) == bool(rule)


def test_a_workbook_shortens_iris_that_stay_distinct_and_hides_its_format(here):
    heads = [f"http://example.org/tree/Oak%20{i}" for i in range(10)]
    heads += ["http://example.org/tree/ash", "http://example.org/tool#ash"]
    pool = [(head, "http://example.org/terms#near", f"place {i}") for head in heads for i in "ab"]
    drawn = pacbound.sample(pool, 23, "sheet.xlsx", all_accepted=True, seed=0)
    page = openpyxl.load_workbook("sheet.xlsx")["Labels"]
    header, *rows = page.values
    assert header[3] == "label" and {row[1] for row in rows} == {"near"}
    assert {row[0] for row in rows} == {*(f"Oak {i}" for i in range(10)), *heads[10:]}
    hidden = [page[f"{x}1"].value for x, column in page.column_dimensions.items() if column.hidden]
    assert hidden == ["pacbound_format"]
    labels = ["no"] * 3 + ["yes"] * 20
    fill("sheet.xlsx", labels)
    assert_no_label_is_lost(drawn, labels, pool=pool)


def test_a_table_of_names_in_a_wrong_encoding_is_not_told_of_a_flag_that_it_lacks(cli, write):
    write("".join(f"Q{i}\tP1\tQ0\n" for i in range(9)))
    write(b"Q1\tan oak\n" * 40 + b"Q2\tan \0 elm\n", "names.tsv")
    message = cli.error("sample facts.tsv --size 5 --all-accepted --names names.tsv")
    assert "UTF-8" in message and "--encoding" not in message


def test_a_sheet_may_come_back_with_its_accents_apart_from_their_letters(here):
    drawn, labels = drawn_sheet("sheet.csv")
    fill("sheet.csv", labels)
    filled = Path("sheet.csv").read_bytes()
    assert "ë".encode() in filled
    Path("sheet.csv").write_bytes(filled.replace("ë".encode(), "e\u0308".encode()))
    assert_no_label_is_lost(drawn, labels)
