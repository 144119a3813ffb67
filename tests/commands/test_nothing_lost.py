import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import pacbound
from tests.habits import World
from tests.wording import naming, numbers_in

WORLD = World.of(300)
AUDIT = "audit pool.csv --draw sample.draw.json --threshold 0"
posix = pytest.mark.skipif(os.name != "posix", reason="it needs signals and a shell")


@pytest.fixture
def drawn(here):
    drawn = pacbound.sample(WORLD.csv("pool.csv"), 40)
    WORLD.fill(drawn)
    return drawn


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "sample pool.csv --size 5",
        "sample pool.csv --size 5 --out pool.csv",
        "sample pool.csv --size 5 --out link.csv",
        "sample pool.csv --size 5 --out known.csv --training known.csv",
        "sample pool.csv --size 5 --out odd.csv",
        "sample pool.csv --out copy.csv --extend sample.csv",
        f"{AUDIT} --report pool.csv",
        f"{AUDIT} --report sample.csv",
        f"{AUDIT} --report sample.draw.json",
        f"{AUDIT} --report copy.csv",
        f"{AUDIT} --report known.csv --training known.csv",
        "audit out/predictions.csv --threshold 0 --out out",
        "certify data --epochs 999999 --report data/test.txt",
        "certify out/predictions.csv --epochs 999999 --out out",
        "train out/predictions.csv --epochs 999999 --out out",
    ],
)
def test_overwrite_spares_inputs_and_labels(cli, write, drawn, line):
    cli(f"{AUDIT} --out out")
    write("h1\tr\th2\n", "known.csv")
    for part, rows in (("train", slice(80)), ("test", slice(80, 110))):
        write("".join("\t".join(x) + "\n" for x in WORLD.triples(rows)), f"data/{part}.txt")
    shutil.copy("sample.csv", "copy.csv")
    write(Path("sample.csv").read_text().replace("yes", "oui"), "odd.csv")
    os.link("pool.csv", "link.csv")
    before = contents()
    assert "never" in cli.error(f"{line} --overwrite")
    assert contents() == before


def test_overwrite_spares_inputs_in_python_and_still_replaces_outputs(cli, drawn):
    result = pacbound.audit("pool.csv", draw=drawn.record)
    with pytest.raises(pacbound.InputError, match="never"):
        result.report("pool.csv", overwrite=True)
    for _ in range(2):
        result.save("out", overwrite=True)
        cli("sample pool.csv --size 5 --out blank.csv --overwrite")


def test_a_record_is_spared_while_any_of_its_sheets_has_labels(cli, here):
    first = pacbound.sample(WORLD.csv("pool.csv"), 40, rounds=2)
    WORLD.fill(pacbound.sample("pool.csv", out="second.csv", extend=first.record))
    assert re.search(
        naming("sample.draw.json", "--extend"), cli.error("sample pool.csv --size 5 --overwrite")
    )


def sheets_agree_with_their_record():
    record = json.loads(Path("sample.draw.json").read_text())
    sheets = [pacbound.read_graph(batch["sheet"]).names() for batch in record["batches"]]
    size = sum(map(len, sheets))
    again = pacbound.sample(
        "pool.csv", size, f"elsewhere{size}/s.csv", seed=record["seed"], overwrite=True
    )
    return [triple for sheet in sheets for triple in sheet] == list(again.triples)


def test_calls_at_once_leave_sheets_and_a_record_that_agree(here, monkeypatch):
    pool, real = pacbound.read_graph(WORLD.csv("pool.csv")), os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (time.sleep(0.01), real(file)))
    with ThreadPoolExecutor(4) as threads:
        list(
            threads.map(lambda size: pacbound.sample(pool, size, overwrite=True, rounds=9), [9] * 4)
        )
        assert sheets_agree_with_their_record()
        list(
            threads.map(
                lambda n: pacbound.sample(pool, out=f"{n}.csv", extend="sample.csv"), range(4)
            )
        )
    assert len(json.loads(Path("sample.draw.json").read_text())["batches"]) == 5
    assert sheets_agree_with_their_record()


def killed_at(rename, job):
    """Run the job in a copy of this process, which dies just before that rename."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    renames, real = iter(range(1, 99)), Path.replace
    Path.replace = lambda *paths: os._exit(9) if next(renames) == rename else real(*paths)
    try:
        job()
    finally:
        os._exit(0)


@posix
@pytest.mark.parametrize("rename", [1, 2, 3])
def test_a_killed_run_does_not_block_the_next(cli, here, rename):
    WORLD.csv("pool.csv")
    assert killed_at(rename, lambda: pacbound.sample("pool.csv", 40))
    WORLD.fill(pacbound.sample("pool.csv", 40))
    assert sheets_agree_with_their_record()
    assert killed_at(rename, lambda: cli(f"{AUDIT} --out out"))
    cli(f"{AUDIT} --out out")
    assert {x.name for x in Path("out").iterdir()} == {
        "result.json",
        "report.html",
        "predictions.csv",
    }


@posix
@pytest.mark.parametrize("rename", range(1, 7))
def test_an_earlier_result_comes_back_after_a_killed_overwrite(cli, drawn, rename):
    cli(f"{AUDIT} --out out")
    before = contents()
    assert killed_at(rename, lambda: cli(f"{AUDIT} --tries 9 --out out --overwrite"))
    assert "--overwrite" in cli.error(f"{AUDIT} --out out")
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "audit pool.csv --draw sample.csv",
        "certify sample.csv --unlabelled pool.csv --draw sample.csv --epochs 1 --width 4",
    ],
)
def test_verify_passes_after_an_extension_and_a_move(cli, here, monkeypatch, line):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    WORLD.fill(pacbound.sample(WORLD.csv("pool.csv"), 40))
    cli(f"{line} --out results/first")
    cli("sample pool.csv --extend sample.csv --out second.csv")
    assert "90%" in numbers_in(cli("verify results/first").stderr)
    monkeypatch.chdir(here)
    shutil.copytree("project", "copy")
    World.of(301).csv("copy/pool.csv")
    assert "--data" in cli.error("verify copy/results/first")
    Path("project/results/first").rename("alone")
    assert cli.json("verify alone")["verified"]
    Path("alone").rename("project/results/first")
    Path("project").rename("moved")
    assert cli.json("verify moved/results/first")["verified"]


@pytest.mark.parametrize("name", ["predictions.csv", "report.html"])
def test_verify_fails_when_the_predictions_or_the_report_were_changed(cli, drawn, name):
    cli(f"{AUDIT} --out out")
    path = Path("out", name)
    path.write_bytes(path.read_bytes().replace(b"accept", b"reject", 1))
    assert re.search(naming(name, "checksum"), cli("verify out", status=1).stdout)
    path.unlink()
    assert re.search(naming(name, "missing"), cli("verify out", status=1).stdout)


def number_paths(value, path=()):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from number_paths(inner, (*path, key))
    elif isinstance(value, int | float):
        yield path


@pytest.mark.slow
def test_text_in_place_of_any_number_is_noticed(cli, drawn):
    cli(f"{AUDIT} --max-error 50% --out out")
    whole = Path("out/result.json").read_text()
    for *parents, last in number_paths(json.loads(whole)):
        if parents[:1] == ["claims"] and parents[1].startswith(("cutoff:", "relation:")):
            continue  # they are many, and have the fields of the other claims
        record = holder = json.loads(whole)
        for key in parents:
            holder = holder[key]
        holder[last] = "many"
        Path("out/result.json").write_text(json.dumps(record))
        is_an_input = (
            parents[:1] in (["options"], ["basis"], ["inputs"]) or last == "format_version"
        )
        assert "many" in cli("verify out", status=2 if is_an_input else 1).output


@posix
def test_ctrl_c_during_start_up(write):
    write("import os, signal\nos.kill(os.getpid(), signal.SIGINT)\n", "numpy.py")
    ended = subprocess.run(
        [sys.executable, "-m", "pacbound", "certify"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert ended.returncode == 130 and ended.stderr.startswith("pacbound: interrupted")


@posix
@pytest.mark.parametrize(("ending", "status"), [(">&-", 0), (">&- 2>&-", 0), ("| true", 141)])
@pytest.mark.slow
def test_a_closed_standard_output_costs_no_result(cli, drawn, ending, status):
    line = f"set -o pipefail; '{sys.executable}' -m pacbound {AUDIT} --out out {ending}"
    ended = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
    assert ended.returncode == status and "Error" not in ended.stderr
    assert cli.json("verify out")["verified"]


@posix
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_run_that_is_stopped_while_it_writes_leaves_no_draft(cli, drawn, stop):
    """Nothing can act on SIGKILL, so there the next run clears up."""
    cli(AUDIT)
    before = contents()
    code = (
        "import os, signal; from pacbound.__main__ import main; "
        f"os.fsync = lambda _: signal.raise_signal(signal.{stop}); main()"
    )
    line = f"{AUDIT} --report report.html"
    assert subprocess.run(
        [sys.executable, "-c", code, *line.split()], capture_output=True
    ).returncode
    assert (contents() == before) == (stop != "SIGKILL")
    cli(line)
    assert contents().keys() - before.keys() == {Path("report.html")}
