"""A cell that is merged over several rows speaks for each of them, in every workbook format."""

import itertools
import shutil

import numpy as np
import openpyxl
import pytest

from pacbound import read_graph
from tests import open_document as ods
from tests.commands.test_sheets import through_libreoffice
from tests.readers.test_questions import FACTS, ROLES

pytestmark = pytest.mark.usefixtures("here")
HEADER = (*ROLES, "label")


def test_in_excel_under_a_merged_title():
    book = openpyxl.Workbook()
    for row in [["Trees"], HEADER, (*FACTS[0], "no"), *FACTS[1:3], (*FACTS[3], "yes")]:
        book.active.append(row)
    book.active.merge_cells("A1:D1")
    book.active.merge_cells("D3:D5")
    book.save("merged.xlsx")
    assert read_graph("merged.xlsx").labels.tolist() == [0, 0, 0, 1]


def test_in_open_document_on_a_later_sheet_and_after_repeated_cells():
    labels = [ods.cell("no", height=3), ods.COVERED, ods.COVERED, ods.cell("yes")]
    margin = ods.cell(repeats=2)
    rows = ods.row(ods.cell(), repeats=3) + ods.row(margin, *map(ods.cell, HEADER))
    for fact, label in zip(FACTS[:4], labels, strict=True):
        rows += ods.row(margin, *map(ods.cell, fact), label)
    notes = ods.row(ods.cell(repeats=2), ods.cell("Read me", height=9))
    graph = read_graph(ods.saved("merged.ods", notes=notes, facts=rows))
    assert graph.names() == FACTS[:4] and graph.labels.tolist() == [0, 0, 0, 1]


@pytest.mark.extra
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize("form", ["xlsx", "xls", "ods"])
def test_as_libreoffice_saves_a_table_whose_equal_neighbours_are_merged(form):
    rng = np.random.default_rng(0)
    facts = [(f"e{i // 4}", f"r{i // 7}", f"t{i}") for i in range(60)]
    labels = rng.integers(0, 2, len(facts)).tolist()
    rows = [(*fact, ["no", "yes"][label]) for fact, label in zip(facts, labels, strict=True)]
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    page = book.create_sheet("facts")
    for row in [HEADER, *rows]:
        page.append(row)
    for column, cells in zip("ABCD", zip(*rows, strict=True), strict=True):
        top = 2
        for _, equal in itertools.groupby(cells):
            if (height := len(list(equal))) > 1:
                page.merge_cells(f"{column}{top}:{column}{top + height - 1}")
            top += height
    book.save("merged.xlsx")
    graph = read_graph(through_libreoffice("merged.xlsx", form))
    assert graph.names() == facts and graph.labels.tolist() == labels
