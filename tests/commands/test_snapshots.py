"""One snapshot of each command's output. `pytest -n0 -k snapshots --snapshot-update` rewrites them.

Other tests check codes and numbers, so a change of wording shows here alone.
"""

import re

import numpy as np
import pytest

from pacbound.commands.app import COMMANDS
from tests.habits import World, rows_of

PLACES = np.arange(1_000)
WORLD = World(np.where(PLACES < 600, PLACES % 50, PLACES % 3) > 0, 1 - PLACES / 1_000)
SMALL = "generated --width 4 --epochs 1"
DRAW = "sample pool.csv --size 100 --seed 0"
# The last line of each is the one that is recorded. Any before it prepare its files.
LINES = {
    "bound": ["bound --data generated"],
    "train": [f"train {SMALL}"],
    "certify": [f"certify {SMALL} --details"],
    "rank": ["rank --ranks ranks.csv --assume-uniform"],
    "plan": ["plan --target 5% --expected-error 2%"],
    "sample": [f"{DRAW} --threshold 0.4"],
    "audit": [f"{DRAW} --threshold 0.4", "audit pool.csv --draw sample.draw.json --require 50%"],
    "label": ["label pool.csv --require 50% --seed 0"],
    "compare": [
        f"{DRAW} --against other.csv --threshold 0.4",
        "compare pool.csv other.csv --draw sample.draw.json",
    ],
    "sweep": ["sweep grid.toml --jobs 1"],
    "stress": [f"certify {SMALL} --out saved", "stress saved"],
    "verify": ["rank --ranks ranks.csv --assume-uniform --out saved", "verify saved"],
    "inspect": ["inspect pool.csv"],
}
# Training gives other digits on another processor.
TRAINED = {"train", "certify", "sweep", "stress"}


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows), ""])


def fill(sheet):
    header, *lines = sheet.read_text("utf-8-sig").splitlines()
    truth = WORLD.truth[rows_of([line.replace('"', "").split(",")[:3] for line in lines])]
    answers = np.where(truth, ",yes,", ",no,")
    filled = (line.replace(",,", x) for line, x in zip(lines, answers, strict=True))
    sheet.write_text("\n".join([header, *filled]), "utf-8")


def without_numbers(text):
    return re.sub(r" +", " ", re.sub(r"[-+]?\d+([.,]\d+)*(e[-+]?\d+)?|─+", "#", text))


@pytest.mark.parametrize("name", COMMANDS)
def test_the_output_is_as_recorded(name, cli, write, here, snapshot, monkeypatch):
    triples = WORLD.pool().names()
    for file, scores in (("pool.csv", WORLD.scores), ("other.csv", WORLD.scores[::-1])):
        rows = ((*x, f"{score:.3f}") for x, score in zip(triples, scores, strict=True))
        write(table("head,relation,tail,score", rows), file)
    ranks = ((*x, 1 + place % 7) for place, x in enumerate(triples))
    write(table("head,relation,tail,tail_rank", ranks), "ranks.csv")
    write('data = "generated"\nepochs = 1\nwidth = [2, 4]\n', "grid.toml")
    monkeypatch.setattr("pacbound.commands.label.terminal_keys", lambda: None)
    monkeypatch.setattr("pacbound.cli.asking.next_word", lambda *_: "y")
    *earlier, last = LINES[name]
    for line in earlier:
        cli(line)
        if line.startswith("sample"):
            fill(here / "sample.csv")
    output = cli(last).stdout
    assert (without_numbers(output) if name in TRAINED else output) == snapshot
