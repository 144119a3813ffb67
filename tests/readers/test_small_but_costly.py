"""Small files that would unpack to gigabytes are refused, and ordinary ones beside them read."""

import json

import numpy as np
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet

from pacbound import InputError, read_graph
from tests import open_document as ods

pytestmark = pytest.mark.usefixtures("here")
ROWS = [("head", "relation", "tail"), ("a", "r", "b")]


@pytest.mark.parametrize("keeps_types", [True, False])
def test_parquet_rows_that_share_one_long_name(keeps_types):
    def write(name):
        column = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), [name])
        table = pa.table(dict.fromkeys(ROWS[0], column))
        parquet.write_table(table, "a.parquet", compression="zstd", store_schema=keeps_types)
        return "a.parquet"

    assert read_graph(write("x")).names() == [("x", "x", "x")]
    with pytest.raises(InputError, match="times its packed size"):
        read_graph(write("x" * 10_000))


def workbook(row, column, text):
    with xlsxwriter.Workbook("a.xlsx") as book:
        page = book.add_worksheet()
        for number, cells in enumerate(ROWS):
            page.write_row(number, 0, cells)
        page.write(row - 1, column - 1, text, book.add_format({"bold": True}))
    return "a.xlsx"


def open_document(row, column, text):
    rows = "".join(ods.row(*map(ods.cell, cells)) for cells in ROWS)
    rows += ods.row(ods.cell(), repeats=row - 3)
    rows += ods.row(ods.cell(repeats=column - 1), ods.cell(text))
    return ods.saved("a.ods", s=rows)


@pytest.mark.parametrize("write", [workbook, open_document])
def test_a_stray_cell_far_out(write):
    assert read_graph(write(100_000, 500, "")).names() == ROWS[1:]
    with pytest.raises(InputError, match="row 100,000 and column 500"):
        read_graph(write(100_000, 500, "x"))


def test_json_lines_with_another_key_in_each_row(write):
    def lines(count):
        rows = ({"head": i, "relation": "r", "tail": "t", f"note{i}_id": "x"} for i in range(count))
        return write("\n".join(map(json.dumps, rows)), "a.jsonl")

    assert len(read_graph(lines(30))) == 30
    with pytest.raises(InputError, match="5,003 different keys"):
        read_graph(lines(5_000))
