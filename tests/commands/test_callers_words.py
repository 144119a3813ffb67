"""An error names a keyword in Python and a flag in a shell, and no keyword is ignored."""

import json
import re
import subprocess
import sys

import pytest

import pacbound
from pacbound import InputError
from tests.wording import naming

ROWS = [(f"e{i}", "r", f"e{i % 7}", i / 60, i % 2) for i in range(60)]


@pytest.fixture(autouse=True)
def files(write):
    write("".join(",".join(map(str, row)) + "\n" for row in ROWS), "pool.csv")
    write("Facts\na\tr\tb\nb\tr\tc\n", "titled.tsv")
    write("", "empty.csv")


@pytest.mark.parametrize(
    ("call", "keyword", "line", "flag"),
    [
        (
            lambda: pacbound.certify(support_share=2),
            "support_share ",
            "certify --support-share 2",
            "--support-share ",
        ),
        (
            lambda: pacbound.audit("pool.csv", sheets=["a.csv"]),
            "pass `draw` too",
            "audit pool.csv --sheet a.csv",
            "--draw ",
        ),
        (
            lambda: pacbound.audit("titled.tsv"),
            "`read_graph(…, skip_lines=1)`",
            "audit titled.tsv",
            "--skip-lines 1",
        ),
        (
            lambda: pacbound.sample("pool.csv", 5, "empty.csv"),
            "`overwrite=True`",
            "sample pool.csv --size 5 --out empty.csv",
            "--overwrite",
        ),
    ],
)
def test_the_same_fault_in_each_callers_words(cli, call, keyword, line, flag):
    with pytest.raises(InputError) as refusal:
        call()
    assert keyword in str(refusal.value) and "--" not in str(refusal.value)
    assert flag in cli.error(line)


def test_a_files_keys_are_not_called_flags(cli, write):
    write('data = "generated"\nlearning_rate = -1\n', "grid.toml")
    assert re.search(naming("grid.toml", " learning_rate "), cli.error("sweep grid.toml"))
    write(json.dumps({"max_norm": -1}), "stats.json")
    assert " max_norm " in cli.error("bound stats.json")


@pytest.mark.parametrize(
    "call",
    [
        lambda: pacbound.read_graph(pacbound.read_graph(), columns="tail,relation,head"),
        lambda: pacbound.read_graph("generated", trim=True),
        lambda: pacbound.read_graph(ROWS, delimiter=";"),
        lambda: pacbound.audit("pool.csv", threshold=0.5, threshold_share=0.5),
        lambda: pacbound.audit("pool.csv", assume_frozen=True),
        lambda: pacbound.certify("pool.csv", negatives="plausible"),
        lambda: pacbound.train("generated", protocol="paper", support_share=0.5),
        lambda: pacbound.train("generated", protocol="paper", keep_split=True),
        lambda: pacbound.sweep(jobs=1, ray="auto"),
        lambda: pacbound.with_features(pacbound.read_graph(), "a.npy", "b.npy", 8),
    ],
)
def test_a_keyword_that_would_be_ignored_is_refused(call):
    with pytest.raises(InputError, match="effect"):
        call()


def test_so_is_a_flag_and_a_field_of_a_record(cli):
    with pytest.raises(InputError, match=naming("`threshold_share`", "effect")):
        pacbound.audit("pool.csv", pacbound.AuditOptions(threshold=0.5, threshold_share=0.5))
    line = "audit pool.csv --threshold 0.5"
    assert re.search(
        naming("--threshold-share", "effect"), cli.error(f"{line} --threshold-share 0.5")
    )
    assert re.search(
        naming("--training-columns", "effect"), cli.error(f"{line} --training-columns h,r,t")
    )
    assert re.search(
        naming("--delimiter", "effect"), cli.error("inspect generated --delimiter tab")
    )


def test_header_is_honoured_for_rows_in_memory():
    rows = [("who", "does", "what"), ("a", "r", "b")]
    assert pacbound.read_graph(rows, header=True).names() == rows[1:]


def test_sample_audit_and_verify_never_import_torch():
    code = """
import pathlib, sys, pacbound
from pacbound.commands.app import app_of
pool = [(f"e{i}", "r", "x") for i in range(50)]
pathlib.Path("list.csv").write_text("".join(",".join(row) + "\\n" for row in pool))
drawn = pacbound.sample("list.csv", 10)
drawn.sheet.write_text(drawn.sheet.read_text("utf-8").replace(",,", ",yes,"), "utf-8")
pacbound.audit("list.csv", draw=drawn.record, all_accepted=True).save("out")
assert app_of()(["verify", "out"], standalone_mode=False) == 0
assert pacbound.load("out").result and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
