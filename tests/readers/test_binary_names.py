"""Names that are stored as UUIDs or as bytes stay apart."""

import random
import uuid
from itertools import pairwise

import pandas as pd
import pyarrow as pa
import pytest

from pacbound import InputError, read_graph
from tests.readers.test_formats import ROLES, parquet

RNG = random.Random(0)
IDS = [uuid.UUID(int=1), *(uuid.UUID(int=RNG.getrandbits(128), version=4) for _ in range(20))]
FACTS = [(str(head), "near", str(tail)) for head, tail in pairwise(IDS)]
BYTES = [x.bytes for x in IDS]
COLUMNS = {
    "uuid": pa.array(BYTES, pa.uuid()),
    "fixed": pa.array(BYTES, pa.binary(16)),
    "binary": pa.array(BYTES),
    "large": pa.array(BYTES, pa.large_binary()),
    "dictionary": pa.array(BYTES).dictionary_encode(),
}


def chain(names):
    return {"head": names[:-1], "relation": [b"near"] * (len(names) - 1), "tail": names[1:]}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("columns", [None, ROLES])
def test_uuids_in_parquet_and_in_arrow(write, kind, columns):
    table = pa.table(chain(COLUMNS[kind]))
    for source in (table, write(parquet(table), "a.parquet")):
        assert read_graph(source, columns=columns).names() == FACTS


@pytest.mark.parametrize("names", [IDS, BYTES])
def test_uuids_in_pandas(names):
    assert read_graph(pd.DataFrame(chain(names))).names() == FACTS


@pytest.mark.extra
def test_uuids_in_polars():
    frame = pytest.importorskip("polars").DataFrame(chain(IDS))
    assert read_graph(frame).names() == FACTS


def test_other_bytes_are_text_or_hexadecimal(write):
    table = pa.table(chain(["Zoë".encode(), b"\xff\x01", b"\xfe\x01"]))
    assert read_graph(write(parquet(table))).entities == ["0xfe01", "0xff01", "Zoë"]


@pytest.mark.parametrize("names", [[[1], [2], [3]], [{"id": 1}, {"id": 2}, {"id": 3}]])
def test_no_option_makes_nested_cells_one_name(write, names):
    with pytest.raises(InputError, match="list or an object") as refusal:
        read_graph(write(parquet(pa.table(chain(names)))), columns=ROLES)
    assert "columns" not in str(refusal.value)
