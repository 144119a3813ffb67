import json
import math
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.numpy

import pacbound
from pacbound.claims.log import RIGHT_LABELS, tries_premise
from pacbound.claims.reasons import Code
from pacbound.readers.generated import generated_graph
from tests.wording import naming

FACTS = "".join("\t".join(x) + "\n" for x in generated_graph(30, 2, 250, kinds=3).names())
FACTS += "NA\t01\t007\nnull\t1\t7\n"
QUICK = "--epochs 3 --width 4"
STATS = {
    "layers": 40,
    "max_dimension": 512,
    "matrix_count": 30_000,
    "max_norm": 50,
    "diffusion_norms": [2_000, 1_000],
    "margin": 0.5,
    "train_size": 20,
    "total_size": 40,
}


@pytest.fixture
def saved(cli, write):
    write(FACTS)
    return cli.json(f"certify facts.tsv {QUICK} --out out")


def edit_result(change):
    record = json.loads(Path("out/result.json").read_text())
    change(record)
    Path("out/result.json").write_text(json.dumps(record))


def test_certify_prints_its_statement_first(cli, saved):
    assert saved["sizes"].keys() == {"support", "checked", "unseen"}
    assert saved["certificate"].keys() >= {
        "method",
        "unseen_limit",
        "delta",
        "proven",
        "assumptions",
        "pool",
    }
    assert saved["observed"].keys() >= {"checked_error", "unseen_error"}
    assert all(
        math.isfinite(saved["bounds"][x]["log10_gap"]) for x in ("paper", "explicit", "layerwise")
    )
    text = cli(f"certify facts.tsv {QUICK}").stdout
    assert text.splitlines()[0] == saved["statement"]
    assert "generated" in saved["statement"] and "uniform" in saved["statement"]
    *_, word, next_step = text.splitlines()
    assert RIGHT_LABELS.word in word and tries_premise(1, "").word.split()[-1] in word
    assert "--details" in next_step and "Gap" not in text and "─" not in text
    details = cli(f"certify facts.tsv {QUICK} --details").stdout
    assert "ranking" in details and Code.UNSTATED_CONSTANT.value in details
    assert all(f"- {assumption}" in details for assumption in saved["certificate"]["assumptions"])


def test_a_saved_model_scores_by_name(saved):
    model = pacbound.load("out")
    assert len(set(model.score([("NA", "01", "007"), ("NA", "1", "007"), ("NA", "01", "7")]))) == 3
    with pytest.raises(pacbound.InputError, match=naming("'07'", 1)):
        model.score([("NA", "01", "07")])


@pytest.mark.parametrize("method", ["holdout", "pac-bayes", "carry-over"])
def test_verify_recomputes_each_method(cli, write, method):
    write(FACTS)
    assert method in cli(f"certify facts.tsv {QUICK} --out out --method {method} --details").stdout
    Path("facts.tsv").unlink()
    assert "--data" in cli.error("verify out")
    write("".join(reversed(FACTS.splitlines(keepends=True))), "moved.tsv")
    assert cli.json("verify out --data moved.tsv")["verified"]
    edit_result(lambda record: record["certificate"].update(unseen_limit=0.001))
    assert "certificate.unseen_limit" in cli("verify out --data moved.tsv", status=1).stdout


def test_verify_notices_a_change_in_data_or_model(cli, write, saved):
    write(FACTS.replace("null", "nil"))
    assert "data" in cli.json("verify out", status=1)["differences"][0]
    write(FACTS)
    arrays = safetensors.numpy.load_file("out/model.safetensors")
    arrays["weights.layers.0.own.values"] = -arrays["weights.layers.0.own.values"]
    safetensors.numpy.save_file(arrays, "out/model.safetensors", {"format_version": "1"})
    assert "model.safetensors" in cli("verify out", status=1).stdout
    assert "checksum" in cli.error("stress out")


def test_newer_and_damaged_files_are_refused(cli, write, saved):
    safetensors.numpy.save_file({}, "out/model.safetensors", {"format_version": "99"})
    assert re.search(naming(99, "newer"), cli.error("stress out"))
    write("broken", "out/model.safetensors")
    assert re.search(naming("model.safetensors", "header"), cli.error("stress out"))
    edit_result(lambda record: record.pop("inputs"))
    assert "damaged" in cli.error("verify out")
    edit_result(lambda record: record.update(format_version=99))
    assert re.search(naming(99, "newer"), cli.error("verify out"))


@pytest.mark.parametrize(
    "flags", ["--model reed-td --layers 2", "--model compgcn-mult", "--model transe"]
)
def test_train_then_stress(cli, flags):
    run = cli.json(f"train {QUICK} --protocol paper {flags} --out out")
    assert run["gap"] == run["full_loss"] - run["margin_loss"] and run["seconds_per_epoch"] > 0
    checks = cli.json("stress out")["checks"]
    assert all(check["holds"] for check in checks)
    assert any("ascent" in check["name"] and check["slack"] >= 1 for check in checks)


def test_stress_fails_on_a_wrong_constant(cli, saved, monkeypatch):
    from models import LIPSCHITZ

    monkeypatch.setitem(LIPSCHITZ, "leaky-relu", 0.5)
    assert "NO" in cli("stress out", status=1).stdout


def test_bound_from_a_file_or_flags(cli, write):
    write(json.dumps(STATS), "stats.json")
    flags = " ".join(
        f"--{name.replace('_', '-')} {sum(x) if isinstance(x, list) else x}"
        for name, x in STATS.items()
    )
    for line in ("stats.json", flags):
        found = cli.json(f"bound {line} --decoder sm")["bounds"]["explicit"]
        assert found["log10_gap"] == pacbound.sm_bound(STATS, "explicit").log10_gap
    assert "1.72e422" in cli("bound stats.json --decoder sm").stdout
    assert r"\zeta_L &=" in cli("bound stats.json --latex").stdout


def test_bound_compares_models_on_a_graph(cli):
    line = "bound --data generated --layers 2,3 --aggregator mean,sum"
    cases = cli.json(f"{line} --plot bounds.png")["comparison"]
    spec = pacbound.ModelSpec(decoder="td", layers=3, width=48, norm=12.5, aggregator="sum")
    assert len(cases) == 4
    assert (
        cases[3]["bounds"]["paper"]["gap"]
        == pacbound.td_bound(pacbound.graph_stats("generated", spec)).gap
    )
    assert Path("bounds.png").read_bytes().startswith(b"\x89PNG")
    assert cli(f"{line} --latex").stdout.count(r"\\") == 5


def test_inspect_shows_names_as_text(cli, write):
    write("[bold]a\tr\t\x1b[31mb\t1\n[bold]a\tr\t\x1b[31mb\t1\nc\tr\td\t0\n")
    found = cli.json("inspect facts.tsv")
    assert [
        found[key] for key in ("entities", "relations", "triples", "positives", "negatives")
    ] == [4, 1, 2, 1, 1]
    text = cli("inspect facts.tsv").stdout
    assert "[bold]a" in text and "\x1b" not in text and re.search(r"\b1 .*repeat", text)


def test_a_second_file_has_columns_of_its_own(cli, write):
    write("a\tb\tr\t1\nb\tc\tr\t\n")
    write("r\tb\tc\n", "learnt.tsv")
    line = "audit facts.tsv --all-accepted --columns head,tail,relation,label --training learnt.tsv"
    assert "--training-columns" in cli.error(line)
    overlap = naming("facts.tsv", "learnt.tsv", "('b', 'r', 'c')")
    assert re.search(overlap, cli.error(f"{line} --training-columns relation,head,tail"))
    write("relation\thead\ttail\nr\tb\tc\n", "learnt.tsv")
    assert re.search(overlap, cli.error(line))


def test_an_audit_can_be_verified(cli, write):
    write(FACTS)
    sheet = Path(cli.json("sample facts.tsv --size 40")["sheet"])
    sheet.write_text(sheet.read_text().replace(",,1", ",yes,1"))
    assert cli.json(
        "audit facts.tsv --draw sample.draw.json --all-accepted --out out --max-error 20%"
    )["subset"]["part"]
    assert cli.json("verify out")["verified"]
    sheet.write_text(sheet.read_text().replace("yes", "no", 1))
    assert "data" in cli.json("verify out", status=1)["differences"][0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("certify nowhere.tsv", "not a file"),
        ("certify ''", "not a file"),
        ("certify --delta 95", "0.05"),
        ("certify --delta 5e-324", "1e-200"),
        ("certify --model bert", "'bert'"),
        ("certify --method magic", "'magic'"),
        ("certify --layers two", "'two'"),
        ("certify --entity-radius 1e39", "--entity-radius"),
        ("certify --epochs 0", "--epochs"),
        ("certify --epochs 999999999 --out .", "--overwrite"),
        ("certify --epochs 999999999 --out facts.tsv/out", "write"),
        ("certify --epochs 999999999 --report facts.tsv", "--overwrite"),
        ("certify facts.tsv", "small"),
        ("certify --draw x.json", "--unlabelled"),
        ("train --entity-features facts.tsv", "no row for"),
        ("bound", "--data"),
        ("bound facts.tsv", "TOML"),
        ("bound --data facts.tsv", "small"),
        ("bound --data generated --train-size 5", "--data"),
        ("bound --data generated --plot x.gif", ".png"),
        ("bound --matrix-count 3 --width 4", "needs --data"),
        ("plan --target 5%", "--expected-error"),
        ("plan --target 5 --expected-error 1%", "--target"),
        ("sample facts.tsv", "--size"),
        ("audit facts.tsv", "--all-accepted"),
        ("audit facts.tsv --all-accepted --threshold 1", "--all-accepted"),
        ("verify .", "result.json"),
        ("sweep nothing", "preset"),
        ("inspect .", "train.txt"),
        ("inspect facts.tsv --columns head,tail", "--columns"),
        ("inspect facts.tsv --encoding hex", "'hex'"),
    ],
)
def test_bad_input_gets_one_clear_message(cli, write, line, message):
    write("a\tr\tb\n")
    error = cli.error(line)
    assert message in error and error.count("\n") == 1


@pytest.mark.slow
def test_ctrl_c_ends_with_a_message_and_leaves_the_earlier_result(saved):
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    command = [sys.executable, "-m", "pacbound", "certify", "--out", "out", "--overwrite"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "settings" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert "interrupted" in rest and "Traceback" not in rest
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize(
    "line", ["inspect bomb.gz", "inspect line.gz", "inspect /dev/zero", "bound /dev/zero"]
)
@pytest.mark.slow
def test_huge_input_is_refused_under_a_cap_on_memory_and_time(write, line):
    import gzip

    write(gzip.compress(b"a\tr\tb\n" * 2**21) * 2_000, "bomb.gz")
    write(gzip.compress(b"a" * 2**24) * 500, "line.gz")
    capped = f"ulimit -v 1000000 -t 20; exec '{sys.executable}' -m pacbound {line}"
    ended = subprocess.run(["bash", "-c", capped], capture_output=True, text=True)
    assert ended.returncode == 2
    assert "limit" in ended.stderr or "plain" in ended.stderr
