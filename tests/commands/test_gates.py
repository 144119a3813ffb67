"""The questions that people ask first, and a gate for their releases."""

import datetime
import html
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import pacbound
from pacbound.claims.reasons import Code
from tests.habits import World, rows_of
from tests.properties.test_coverage import covers
from tests.wording import naming, numbers_in, verdict_of

WORLD = World.of()
AUDIT = "audit pool.csv --draw sample.draw.json"


@pytest.fixture
def rows(here):
    WORLD.csv("pool.csv")
    return WORLD.fill(pacbound.sample("pool.csv", 300, threshold=0))


def test_the_gate_passes_at_the_limit_and_not_below(cli, rows):
    found = cli.json(AUDIT)["certificate"]
    exactly = found["unseen_errors"] / 1_200
    assert cli.json(f"{AUDIT} --require {exactly + 1e-12}")["gate"]["met"]
    missed = f"{AUDIT} --require {exactly - 1e-9}"
    failed = cli.json(missed, status=1)
    shown = cli(f"{missed} --out out", status=1).stdout
    assert verdict_of(failed) in shown
    assert verdict_of({"gate": {**failed["gate"], "met": True}}) not in shown
    assert Path("out/result.json").exists() and "--require" in cli.error(f"{AUDIT} --require 5")
    assert pacbound.audit("pool.csv", draw="sample.csv").meets(exactly + 1e-12)


def test_the_gate_needs_a_proof_at_the_delta_that_was_asked_for(cli, rows):
    WORLD.fill(pacbound.sample("pool.csv", out="more.csv", extend="sample.csv", on_cost=print))
    gate = cli.json(f"{AUDIT} --require 50%", status=1)["gate"]
    assert numbers_in(gate["reason"]) == {"90%", "95%"}
    WORLD.csv("labelled.csv", label=WORLD.truth)
    line = "audit labelled.csv --threshold 0 --require 50%"
    found = cli.json(line, status=1)
    assert not found["gate"]["met"] and found["certificate"]["withheld"] == Code.NO_DRAW.value
    cli(f"{line} --assume-uniform")
    cli("certify generated --width 2 --epochs 1 --require 1%", status=1)


def test_names_stay_text_in_the_summary(cli, rows):
    name = "<img src=x> @team #1 | *a* [b](c) `d` www.e.org http://f"
    found = cli.json(f"{AUDIT} --name '{name}' --markdown summary.md --require 50%")
    text = Path("summary.md").read_text("utf-8")
    assert html.unescape(text).startswith(f"**{verdict_of(found)}")
    assert name in html.unescape(text).replace("\u2060", "")
    assert not re.search(r"<img|@team|\*a|\[b|`|www\.|http:|(?<!&)#1", text)
    assert re.search(
        naming("pool.csv", "input"), cli.error(f"{AUDIT} --markdown pool.csv --overwrite")
    )
    assert "--markdown" in cli.error(f"{AUDIT} --markdown x --report x")


def test_the_facts_to_add_follow_the_labels_first(cli, rows):
    cli(f"{AUDIT} --accepted add.csv")
    wanted = WORLD.scores > 0
    wanted[rows] = WORLD.truth[rows]
    assert set(pacbound.read_graph("add.csv").names()) == set(WORLD.triples(wanted))
    result = pacbound.audit("pool.csv", draw="sample.csv", max_error=0.07)
    unlabelled = np.setdiff1d(rows_of(result.accepted().names()), rows)
    limit = result.claims["accepted"].most
    assert (~WORLD.truth[unlabelled]).sum() <= limit <= 0.07 * len(unlabelled)
    assert WORLD.scores[unlabelled].min() > 0.1 and f"{limit:,}" in numbers_in(
        result.accepted().notes[0]
    )
    hopeless = pacbound.audit("pool.csv", draw="sample.csv", max_error=0.001)
    assert len(hopeless.accepted()) == WORLD.truth[rows].sum()


def test_the_limit_beside_a_file_is_of_that_file_and_a_failed_gate_writes_none(cli):
    world = World.with_few_accepted()
    rows = world.fill(pacbound.sample(world.csv("pool.csv"), 1_000, threshold=0))
    told = cli(f"{AUDIT} --max-error 2% --accepted add.csv").stdout
    assert sum("2%" in numbers_in(line) for line in told.splitlines()) == 1 and "unlabelled" in told
    assert set(rows_of(pacbound.read_graph("add.csv").names())) == set(rows[world.truth[rows]])
    found = cli.json(f"{AUDIT} --accepted all.csv")["claims"]["accepted"]
    written = rows_of(pacbound.read_graph("all.csv").names())
    assert (
        found["details"]["count"] == len(written)
        and found["most"] >= (~world.truth[written]).sum() > 30
    )
    cli(f"{AUDIT} --require 2%")
    assert not cli.json(f"{AUDIT} --require 2% --accepted gated.csv", status=1)["gate"]["met"]
    assert not Path("gated.csv").exists()
    cli(f"{AUDIT} --require 90% --accepted gated.csv")
    assert Path("gated.csv").read_bytes() == Path("all.csv").read_bytes()


def test_a_requirement_that_everything_meets_is_refused(cli, rows):
    assert {"1%", "0.01"} <= numbers_in(cli.error(f"{AUDIT} --require 1"))
    with pytest.raises(pacbound.InputError, match=naming("require", "100%")):
        pacbound.audit("pool.csv", draw="sample.csv").meets(1)


@pytest.mark.parametrize("fault", ["--require x", "--delta 2", "--sheet absent.csv"])
def test_a_failed_run_leaves_no_earlier_summary_that_says_met(cli, rows, write, fault):
    cli(f"{AUDIT} --require 50% --markdown summary.md")
    write("# My own notes", "notes.md")
    for name in ("summary.md", "notes.md"):
        cli.error(f"{AUDIT} {fault} --markdown {name} --overwrite")
    assert "**" in (text := Path("summary.md").read_text()) and "%" not in text
    assert Path("notes.md").read_text() == "# My own notes"


def test_the_report_has_its_date_its_errors_and_the_limit_by_cutoff(cli, rows):
    before = datetime.date.today()
    subset = cli.json(f"{AUDIT} --max-error 5% --report report.html")["subset"]
    page = Path("report.html").read_text("utf-8")
    assert any(re.search(rf"pool\.csv.*{x}", page) for x in (before, datetime.date.today()))
    wrong = rows[(WORLD.scores[rows] > 0) != WORLD.truth[rows]]
    boldest = wrong[np.argsort(-np.abs(WORLD.scores[wrong]))][:30]
    assert re.findall(r'"name">h(\d+)<', page) == [str(row) for row in boldest]
    assert re.search(rf"\b{len(wrong)} [^<]*wrong", page)
    row = re.search(rf">{subset['cutoff']!r}<.*?</tr>", page, re.DOTALL)[0]
    assert f" {subset['part']['unseen_errors']} of" in row


def test_without_a_pool_the_interval_is_clopper_and_pearsons():
    labels = [True] * 170 + [False] * 25 + ["unsure"] * 5
    found = pacbound.audit(WORLD.triples(slice(200)), labels=labels, all_accepted=True).estimate
    low, high = (stats.binomtest(x, 200).proportion_ci() for x in (170, 175))
    assert (found.accuracy, found.low, found.high) == pytest.approx((0.85, low.low, high.high))


@pytest.mark.parametrize("plays", [200, pytest.param(600, marks=pytest.mark.slow)])
def test_the_interval_holds(plays):
    rng, world, failures = np.random.default_rng(0), World.of(300), []
    for _ in range(plays):
        is_drawn = rng.permutation(300) < 100
        labels = np.where(is_drawn, world.truth, None)
        found = pacbound.audit(world.pool(label=labels), threshold=0).estimate
        accuracy = np.mean(((world.scores > 0) == world.truth)[~is_drawn])
        failures.append(not found.low <= accuracy <= found.high)
    print(np.mean(failures))
    assert covers(failures)


def test_a_plan_for_so_many_labels(cli):
    found = pacbound.plan(labels=300, expected_error=0.05, pool_size=5_000)
    assert found.allowed_errors == stats.hypergeom.ppf(0.8, 5_000, 250, 300)
    assert found.target == pacbound.holdout_bound(found.allowed_errors, 300, 4_700).unseen_limit
    assert len(cli.json("plan --labels 300")["plans"]) > 3
    assert re.search(naming("--target", "--labels"), cli.error("plan --labels 300 --target 5%"))
    assert re.search(naming(300, "pool"), cli.error("plan --labels 300 --pool-size 300"))
