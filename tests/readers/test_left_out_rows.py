"""Rows with a gap, and totals or remarks under a table, are left out and counted."""

import json
from pathlib import Path

import pytest

from pacbound import InputError, read_graph
from tests.readers.test_formats import lines, workbook
from tests.readers.test_questions import FACTS, RECORDS, ROLES, TRUTH, beside, drawn, said

LABELLED = [(*ROLES, "label"), *((*x, y) for x, y in zip(FACTS, said("yes", "no"), strict=True))]
GAPS = [*LABELLED[:2], ("oak", "", "fir", "no"), ("", "near", "fir", "yes"), *LABELLED[2:]]
# The table, how many rows are left out, and the line of the first.
LEFT_OUT = {
    "gaps": (lines(GAPS), 2, 3),
    "gaps without a header": (lines(GAPS[1:]), 2, 2),
    "gaps in a workbook": (workbook(Facts=GAPS), 2, 3),
    "gaps in JSON": (json.dumps([dict(zip(GAPS[0], x, strict=True)) for x in GAPS[1:]]), 2, 2),
    "a total": (lines([*LABELLED, ("Total", "", "", "3")]), 1, 7),
    "a total that looks like a label": (lines([*LABELLED, ("", "", "Share", "1")]), 1, 7),
    "remarks": (
        lines(LABELLED, ",") + "\nRows,5\nChecked by Ann, Bo, and Cy, in May, twice\n",
        2,
        8,
    ),
}


@pytest.mark.parametrize("kind", LEFT_OUT)
def test_such_rows_are_left_out_and_counted(write, kind):
    content, count, line = LEFT_OUT[kind]
    graph = read_graph(write(content, "facts"))
    assert (graph.names(), graph.labels.tolist()) == (FACTS, TRUTH)
    assert graph.notes[-1].endswith(f"left out of facts: {count}, the first on line {line}.")


REFUSED = {
    "a cut-short last row": (lines(FACTS) + "oak\tne", "line 6 .* 2 fields"),
    "a remark between rows": (lines([*FACTS[:2], ["More"], *FACTS[2:]]), "line 3 .* 1 fields"),
    "a batch with another delimiter": (lines(FACTS * 9) + lines(FACTS * 3, ","), "line 46 "),
    "no whole row": (json.dumps([{**x, "tail": None} for x in RECORDS]), "line 1 .* no tail"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_damaged_table_is_still_refused(write, kind):
    content, cause = REFUSED[kind]
    with pytest.raises(InputError, match=cause):
        read_graph(write(content, "facts"))


def test_a_total_does_not_hide_what_its_column_holds(write):
    graph = read_graph(write(beside("dataset", said("train", "test")) + "Total,,,5\n"))
    assert graph.source.seen_by_model.tolist() == TRUTH


@pytest.fixture
def filled(cli, write):
    """The rows of a sheet in which two of the twenty labels are no."""
    rows = [(*x, "yes" if i > 1 else "no", "1") for i, x in enumerate(drawn(cli, write))]
    return [(*ROLES, "label", "pacbound_format"), *rows]


AUDIT = "audit pool.csv --draw sample.draw.json"


def test_a_total_under_a_sheet_changes_nothing_but_the_notes(cli, filled):
    Path("sample.csv").write_text(lines([*filled, ("Total", "", "", "18", "")], ","))
    found = cli.json(AUDIT)
    assert any(note.endswith("sample.csv: 1, the first on line 22.") for note in found["notes"])
    Path("sample.csv").write_text(lines(filled, ","))
    assert cli.json(AUDIT)["certificate"] == found["certificate"]


@pytest.mark.parametrize("row", [1, 20])
def test_a_sheets_row_that_lost_a_name_never_loses_its_label_in_silence(cli, filled, row):
    filled[row] = (filled[row][0], "", "", *filled[row][3:])
    Path("sample.csv").write_text(lines(filled, ","))
    assert f"line {row + 1} of" in cli.error(AUDIT)
    Path("sample.csv").write_text(lines((x[:4] for x in filled), ","))
    found = cli.json(AUDIT)
    assert found["observed"]["unsettled"] == 1
    assert any(note.endswith(f"the first on line {row + 1}.") for note in found["notes"])
