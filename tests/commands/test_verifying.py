"""`verify` checks each stored claim against its evidence, whatever release or processor made it."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pacbound
from pacbound.learn.predictor import ExactNetwork
from tests.habits import World

RELEASES = Path(__file__).parents[1] / "fixtures" / "releases"
RESULTS = sorted(x.parent.relative_to(RELEASES).as_posix() for x in RELEASES.rglob("result.json"))
WORLD = World.of(400)


def edit(folder, change):
    path = Path(folder, "result.json")
    result = json.loads(path.read_text("utf-8"))
    change(result)
    path.write_text(json.dumps(result), "utf-8")


def halve_a_limit(result):
    if result["kind"] == "train":
        result["bounds"]["explicit"]["log10_gap"] /= 2
    elif result["kind"] == "rank":
        result["limits"]["mrr"] = (1 + result["limits"]["mrr"]) / 2
    elif result["kind"] == "compare":
        result["difference"]["high"] /= 2
    else:
        result["certificate"]["unseen_limit"] /= 2


@pytest.mark.parametrize("folder", RESULTS)
def test_each_releases_result_of_each_method_verifies_until_a_limit_is_changed(cli, folder):
    release = folder.partition("/")[0]
    shutil.copytree(RELEASES / release, release)
    found = cli.json(f"verify {folder}")
    assert found["verified"] and set(found["not_checked"]) <= {"sampled"}
    assert pacbound.load(folder).result["version"] == release
    edit(folder, halve_a_limit)
    assert len(cli.json(f"verify {folder}", status=1)["differences"]) == 1


@pytest.fixture
def audited(cli):
    WORLD.fill(pacbound.sample(WORLD.csv("pool.csv"), 150, threshold=0))
    return cli.json("audit pool.csv --draw sample.csv --out out")


def test_a_claim_is_computed_at_the_share_that_it_names(cli, audited):
    own = audited["claims"]["missed"]
    counts = own["details"]["checked_errors"], own["checked"], own["unseen"]

    def spend(share):
        limit = pacbound.holdout_bound(*counts, delta=0.05 * share)
        numbers = {"most": limit.unseen_errors, "high": limit.unseen_limit}
        edit("out", lambda x: x["claims"]["missed"].update(share=share, **numbers))
        edit("out", lambda x: x["breakdown"].update(rejected=None))
        return limit.unseen_errors

    assert spend(0.01) > own["most"] and cli.json("verify out")["verified"]
    assert spend(1) < own["most"]
    assert "1.667" in cli.json("verify out", status=1)["differences"][0]


def test_a_claim_of_a_kind_that_is_no_longer_made_is_listed(cli, audited):
    retired = {**audited["claims"]["recall"], "name": "fallout", "estimator": "folklore"}
    edit("out", lambda x: x["claims"].update(fallout=retired))
    assert cli.json("verify out")["not_checked"] == ["fallout"]
    assert "fallout" in cli("verify out").stdout
    edit("out", lambda x: x["claims"]["error"].update(estimator="folklore"))
    assert not cli.json("verify out", status=1)["verified"]


def test_todays_choices_and_options_play_no_part(cli, audited, monkeypatch):
    monkeypatch.setattr("pacbound.claims.subsets.KEPT_SHARES", (1, 0.33))
    edit("out", lambda x: x["options"].update(an_option_that_was_removed=3))
    assert cli.json("verify out")["verified"]


def test_a_limit_cannot_be_made_proven_or_more_confident_by_editing(cli, audited):
    def claim_more(result):
        for part in (result["certificate"], result["basis"], *result["claims"].values()):
            part["delta"] = 0.01

    edit("out", claim_more)
    assert re.search(r"certificate\.delta .*0\.01", cli("verify out", status=1).stdout)

    def prove(result):
        for part in (result["certificate"], *result["claims"].values()):
            part.update(proven=True, withheld=None)

    WORLD.csv("all.csv", label=np.where(np.arange(400) < 100, WORLD.truth, ""))
    cli("audit all.csv --threshold 0 --out doubted")
    edit("doubted", prove)
    assert "certificate.proven" in cli("verify doubted", status=1).stdout


def with_noise(monkeypatch, owner, name, size):
    real, rng = getattr(owner, name), np.random.default_rng(0)

    def noisy(*arguments):
        scores = real(*arguments)
        return scores * (1 + size * rng.normal(size=scores.shape))

    monkeypatch.setattr(owner, name, noisy)


def test_rounding_in_the_scores_does_not_move_a_cutoff(cli, monkeypatch):
    cli("certify --width 4 --epochs 1 --out out")
    with_noise(monkeypatch, ExactNetwork, "margins", 1e-14)
    assert cli.json("verify out")["verified"]
    with_noise(monkeypatch, ExactNetwork, "margins", 1e-2)
    assert not cli.json("verify out", status=1)["verified"]


def test_rounding_may_break_a_tie_between_ranks_but_no_rank_may_be_invented(
    cli, write, monkeypatch
):
    facts = pacbound.read_graph("generated").names(slice(300))
    write("".join("\t".join(x) + "\n" for x in facts))
    names = sorted({x for head, _, tail in facts for x in (head, tail)})
    write("".join(f"{x}\t{i % 5}\t1\n" for i, x in enumerate(names)), "alike.tsv")
    cli("rank facts.tsv --model distmult --epochs 1 --entity-features alike.tsv --out out")
    with_noise(monkeypatch, ExactNetwork, "answer_margins", 1e-14)
    assert cli.json("verify out")["verified"]

    table = Path("out/predictions.csv")
    header, *rows = table.read_text("utf-8").splitlines()
    best = [",".join([*row.split(",")[:4], *"11111"]) for row in rows]
    table.write_text("\n".join([header, *best]), "utf-8")
    flattered = cli.json("rank --ranks out/predictions.csv")
    checksum = hashlib.sha256(table.read_bytes()).hexdigest()
    edit("out", lambda x: x.update(limits=flattered["limits"]))
    edit("out", lambda x: x["files_sha256"].update({table.name: checksum}))
    assert any("limits.mrr" in x for x in cli.json("verify out", status=1)["differences"])


def test_rounding_in_single_precision_does_not_change_a_loss(cli, monkeypatch):
    """Some triples lie so close to the margin that the last digit decides on which side."""
    from pacbound.learn import one_run

    real = one_run.margins_under

    def at_the_margin(shift):
        def margins_under(protocol, predictor, pool):
            margins = real(protocol, predictor, pool)
            margins[:20] = (2 * pool.labels[:20] - 1) * (0.5 + shift)
            return margins

        monkeypatch.setattr(one_run, "margins_under", margins_under)

    at_the_margin(1e-7)
    cli("train --protocol paper --width 4 --epochs 1 --margin 0.5 --out out")
    at_the_margin(-1e-7)
    assert cli.json("verify out")["verified"]
    at_the_margin(-1e-2)
    assert "margin_loss" in cli("verify out", status=1).stdout


@pytest.mark.slow
def test_a_result_from_one_processor_verifies_on_another(here):
    for core, line in (("Haswell", "certify --epochs 3 --out out"), ("Nehalem", "verify out")):
        environment = {**os.environ, "OPENBLAS_CORETYPE": core}
        environment["PYTHONPATH"] = str(Path(pacbound.__file__).parents[1])
        environment["ATEN_CPU_CAPABILITY"] = "default" if core == "Nehalem" else "avx2"
        command = [sys.executable, "-m", "pacbound", *line.split()]
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout
