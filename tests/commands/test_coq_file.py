"""`verify --coq`: the file states the result's own numbers, and Coq accepts no bolder ones."""

import json
import re
import shutil
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import pacbound
from pacbound.claims.claim import Quantity
from pacbound.claims.derivation import PassedOver, Stratum, at_most
from pacbound.claims.estimators import HOLDOUT, carried_over
from pacbound.claims.reasons import Code
from pacbound.core.coq import coq_command, fault_in_assumptions, rejection
from pacbound.report.coq_file import coq_text
from pacbound.stats.sequential import deciding_moment, most_wrong
from pacbound.stats.walk import weight_of_error
from tests.habits import World
from tests.wording import naming

FIXTURES = Path(__file__).parents[1] / "fixtures"
COQ = coq_command()
needs_coq = pytest.mark.skipif(not COQ, reason="Coq is not installed")
ROWS = np.arange(3_000)
WORLD = World(np.random.default_rng(0).random(3_000) > 0.01 + ROWS / 30_000, 1 - ROWS / 2_500)


@pytest.fixture(autouse=True)
def saved_results(here):
    shutil.copytree(FIXTURES / "version4", here, dirs_exist_ok=True)


@pytest.fixture
def without_coq(monkeypatch):
    monkeypatch.setenv("PATH", "")


def claim_on(source, name="error"):
    any_claim = pacbound.audit(
        [("a", "r", "b"), ("b", "r", "c")], labels=[1, None], all_accepted=True
    )
    step = replace(at_most(name, source, source.most), inequalities=(f"wrong <= {source.most}",))
    return replace(any_claim.claims["error"], name=name, delta=source.level, derivations=(step,))


def headline(path="result.v"):
    return Path(path).read_text("utf-8").split("Theorem headline :")[1]


def fill(drawn):
    """Label a sheet by the truth, but leave a row in fifty unsure."""
    if drawn.triples:
        WORLD.fill(drawn)
        text = drawn.sheet.read_text("utf-8")
        drawn.sheet.write_text(re.sub(r"(h\d*[27]3,.*),(yes|no),", r"\1,unsure,", text), "utf-8")
    return drawn.record


def audited(cli, changes=0, options="", **goal):
    """Draw in two batches, change the pool so often, and save the audit in `out`."""
    table = Path(WORLD.csv("all.csv")).read_text("utf-8").splitlines()
    rows = [f"{row},{'abc'[i % 3] if i else 'team'}\n" for i, row in enumerate(table)]
    Path("new.csv").write_text("".join(rows[:2_001]), "utf-8")
    record = fill(pacbound.sample("new.csv", 150, "new1.csv", seed=0, **goal))
    if goal.keys() & {"require", "precision"}:
        fill(pacbound.sample("new.csv", 150, "new2.csv", extend=record))
    for change in range(1, changes + 1):
        kept = [rows[0], *rows[100 * change : 2_001 + 400 * change]]
        Path("new.csv").write_text("".join(kept), "utf-8")
        fill(pacbound.sample("new.csv", out=f"changed{change}.csv", extend=record))
    return cli.json(f"audit new.csv --draw {record} --out out --accepted add.csv {options}")


DESIGNS = {
    "plain": {"threshold": 0},
    "confident": {"threshold": 0, "options": "--max-error 15%"},
    "any threshold": {"options": "--threshold 0.1"},
    "requirement": {"all_accepted": True, "require": 0.2},
    "requirement under a threshold": {"threshold": 0, "require": 0.4},
    "precision": {"precision": 0.85},
    "groups": {"all_accepted": True, "by": "team"},
    "changed pool": {"threshold": 0, "changes": 2},
    "changed groups": {"all_accepted": True, "by": "team", "changes": 1},
    "changed requirement": {"all_accepted": True, "require": 0.3, "changes": 1},
    "changed precision": {"precision": 0.85, "changes": 1},
}


@needs_coq
def test_coq_checks_an_audit_and_leaves_only_the_file(cli):
    before = set(Path().iterdir())
    found = cli.json("verify first --coq 'my result.v'")["coq"]
    assert found["checked"] and found["claims"][0] == "error" and found["left_out"] == ["recall"]
    assert set(Path().iterdir()) - before == {Path("my result.v")}


@pytest.mark.parametrize("design", DESIGNS)
def test_the_last_theorem_states_the_printed_numbers(cli, without_coq, design):
    claims = audited(cli, **DESIGNS[design])["claims"]
    found = cli.json("verify out --coq result.v")["coq"]
    assert not found["checked"] and {*found["claims"], *found["left_out"]} == claims.keys()
    for name, claim in claims.items():
        if name in ("error", "accepted") or name.startswith("group:"):
            size = claim["details"].get("count", claim["unseen"])
            percent = -(-1000 * claim["most"] // size) / 10
            limits = (
                f"size = {size} /\\ wrong <= {claim['most']} /\\ wrong / {size} <= {percent} / 100"
            )
            assert limits in headline() and claim["proof"] == "proved in Coq"
    assert re.match(r"\s*certified(_by_walk)? \(1 # 20\)", headline())


@needs_coq
@pytest.mark.extra
@pytest.mark.parametrize("design", DESIGNS)
def test_coq_checks_each_design_and_rejects_a_limit_that_is_one_lower(cli, design):
    claims = audited(cli, **DESIGNS[design])["claims"]
    assert cli.json("verify out --coq result.v")["coq"]["checked"]
    most = claims.get("error", claims["accepted"])["most"]
    bolder = headline().replace(f"wrong <= {most} ", f"wrong <= {most - 1} ", 1)
    assert rejection(Path("result.v").read_text("utf-8").replace(headline(), bolder), COQ)


@needs_coq
@pytest.mark.extra
@pytest.mark.parametrize(
    "folder",
    [
        *(f"0.1.0/{x}" for x in ("audited", "carry-over", "rounds")),
        *(f"0.3.0/{x}" for x in ("compared", "fitted", "holdout", "trained")),
        "0.4.0/walked",
    ],
)
def test_coq_checks_the_results_of_other_commands_and_earlier_releases(cli, folder):
    shutil.copytree(FIXTURES / "releases" / folder.partition("/")[0], "release")
    checked = cli.json(f"verify release/{folder.partition('/')[2]} --coq result.v")["coq"]
    assert checked["checked"], checked


@needs_coq
@pytest.mark.extra
def test_shares_of_a_delta_with_many_digits_still_add_up(cli):
    audited(cli, all_accepted=True, by="team", changes=1, delta=0.0312345678912345)
    assert cli.json("verify out --coq result.v")["coq"]["checked"]


def test_a_witness_has_both_ends_of_its_error_and_its_gap_in_the_theorem(cli, without_coq):
    assert "apt-get install coq" in cli("verify trained --coq result.v").stdout
    saved = json.loads(Path("trained/result.json").read_text())
    error, details = saved["unseen_limits"], saved["unseen_limits"]["details"]
    assert f"Differing {details['disagreements']} " in headline()
    assert f"{details['fewest']} <= wrong" in headline()
    assert f"wrong <= {error['most']} " in headline()
    low, high = re.search(r"witness: from (\S+) to (\S+)", headline()).groups()
    assert f"{low} <= (" in headline() and f"<= {high} |" in headline()
    assert 0 <= float(high) - saved["rungs"]["witness"]["gap"] < 1e-4


def test_nothing_is_written_for_a_result_that_does_not_verify(cli):
    path = Path("first/result.json")
    path.write_text(re.sub(r'"most": \d+', '"most": 0', path.read_text()))
    assert not cli.json("verify first --coq result.v", status=1)["coq"]["checked"]
    assert not Path("result.v").exists()


def test_a_main_limit_without_a_theorem_is_named_and_is_no_fault(cli):
    rows = [f"e{i},r,t,1,{'yes' if i < 50 else ''}\n" for i in range(200)]
    Path("own.csv").write_text("head,relation,tail,score,label\n" + "".join(rows))
    cli("audit own.csv --all-accepted --out own")
    assert Code.NO_DRAW.value in cli("verify own --coq result.v").stdout
    found = cli.json("verify ranked --coq result.v")["coq"]
    assert not found["checked"] and "betting" in found["failure"] and "mrr" in found["left_out"]
    assert not Path("result.v").exists()


def test_planned_rounds_have_no_theorem_and_an_earlier_file_is_pointed_out(cli, write):
    record = fill(
        pacbound.sample(WORLD.csv("all.csv"), 100, "a.csv", threshold=0, rounds=3, seed=0)
    )
    fill(pacbound.sample("all.csv", out="b.csv", extend=record))
    error = cli.json(f"audit all.csv --draw {record} --out out")["claims"]["error"]
    write("mine", "result.v")
    failure = cli.json("verify out --coq result.v --overwrite")["coq"]["failure"]
    assert error["proof"] == "tested" and "rounds" in failure and "result.v" in failure


def test_no_file_is_replaced_unasked(cli, write):
    write("mine", "mine.v")
    assert "exists" in cli.error("verify first --coq mine.v")
    assert re.search(
        naming("--coq", ".v", "pool.csv"), cli.error("verify first --coq pool.csv --overwrite")
    )
    assert Path("mine.v").read_text() == "mine"


@pytest.mark.parametrize(("program", "start"), [("rocq", "compile -q"), ("coqc", "-q")])
def test_either_program_is_found_and_its_rejection_fails_the_command(
    cli, here, monkeypatch, program, start
):
    Path(program).write_text('#!/bin/sh\necho "ran with $*" >&2; exit 1\n')
    Path(program).chmod(0o755)
    monkeypatch.setenv("PATH", str(here))
    found = cli.json("verify first --coq result.v", status=1)["coq"]
    assert not found["checked"] and f"ran with {start} Result.v" in found["failure"]


def agrees_with_coq(sources, rejections):
    """Coq accepts each source's limit, under a name that must stay text, and rejects the others."""
    claims = [[claim_on(x, '*) Axiom "mine : False. (* \n é')] for x in sources]
    goals = "".join(f"Goal {x} = false. vm_compute. reflexivity. Qed.\n" for x in rejections)
    assert rejection(coq_text(claims[:1], claims[1:]) + goals, COQ) is None


def as_fraction(level):
    return Fraction(level).limit_denominator(10**10).as_integer_ratio()


@needs_coq
@pytest.mark.extra
def test_the_checker_agrees_with_the_holdout_limit_also_where_a_tail_is_exactly_delta():
    rng = np.random.default_rng(0)
    cases = [(0, 19, 1, 0.05), (0, 1, 3, 0.25), (1, 3, 3, 0.5), (0, 57, 3, 0.05), (7, 7, 9, 0.1)]
    for _ in range(120):
        checked, unseen = (int(10 ** rng.uniform(0, top)) for top in (3.3, 7))
        errors = int(checked * rng.random() ** 3)
        cases.append((errors, checked, unseen, float(rng.choice([0.5, 0.05, 0.05 / 3, 1e-9]))))
    strata = [
        Stratum("", n, k, u, level, pacbound.holdout_bound(k, n, u, level).unseen_errors)
        for k, n, u, level in cases
    ]
    one_less = "check_holdout (2 ^ 64) {0.checked} {0.errors} {0.size} {2} {3} {1}"
    agrees_with_coq(
        strata, [one_less.format(x, x.most - 1, *as_fraction(x.level)) for x in strata if x.most]
    )


@needs_coq
@pytest.mark.extra
def test_the_checker_agrees_with_the_sequential_limit():
    rng, strata = np.random.default_rng(0), []
    while len(strata) < 120:
        labels, unseen = (int(10 ** rng.uniform(0, top)) for top in (3.3, 7))
        is_wrong, size = rng.random(labels) < rng.random() ** 3, labels + unseen
        level = float(rng.choice([0.5, 0.05, 0.05 / 3, 1e-9]))
        if is_wrong.sum() <= (most := most_wrong(is_wrong, size, level)) < is_wrong.sum() + unseen:
            n = deciding_moment(is_wrong, size, most + 1)
            k = int(is_wrong[:n].sum())
            strata.append(Stratum("", n, k, size - n, level, most - k, "AtWill", k))
    # A margin for rounding may raise a limit by a millionth.
    lower = "check_sequential (2 ^ 64) {0.checked} {0.errors} {0.size} {2} {3} {1}"
    agrees_with_coq(
        strata,
        [
            lower.format(x, x.most - 1 - x.most // 10**5, *as_fraction(x.level))
            for x in strata
            if x.most > 1
        ],
    )


@needs_coq
@pytest.mark.extra
def test_the_checker_agrees_with_the_limit_of_a_walk():
    rng, walks, rejections = np.random.default_rng(0), [], []
    for _ in range(12):
        bet = 10 ** rng.uniform(-4, -0.5)
        rates = np.minimum(1, bet * 10 ** rng.uniform(0.1, 2, int(10 ** rng.uniform(0, 2.5))))
        most = int(np.log(20) / bet + weight_of_error(rates, bet).sum())
        walks.append(PassedOver(bet, 0.05, rates.min(), tuple(rates), 10**7, most))
        growth, *others = (
            "({} # {})".format(*x.as_integer_ratio())
            for x in (1 + Fraction(np.expm1(bet)), rates.min(), *rates)
        )
        rejections.append(
            f"check_walk {growth} (1 # 20) {others[0]} [{'; '.join(others[1:])}] {most - 1}"
        )
    agrees_with_coq(walks, rejections)


@needs_coq
@pytest.mark.extra
def test_coq_rejects_levels_that_add_up_to_more_than_delta_and_an_admitted_proof():
    first, second = (claim_on(Stratum(name, 2086, 45, 2626, 0.05, 77)) for name in "ab")
    assert rejection(coq_text([[first], [second]]), COQ) is None
    assert rejection(coq_text([[first, second]]), COQ)
    admitted = re.sub(r"Proof\. by_strata .*", "Admitted.", coq_text([[first]]))
    assert "headline" in rejection(admitted, COQ).split()[-1]


def test_output_that_lists_no_assumptions_proves_nothing():
    assert fault_in_assumptions("") and fault_in_assumptions("Axioms:\nmine\n  : False\n")
    assert fault_in_assumptions("Axioms:\nClassical_Prop.classic : forall P : Prop, P\n") is None


def test_the_witnesss_estimator_gives_the_sums_of_the_theorem():
    errors = Quantity("error", "", "", np.arange(200) < 9, unseen=300)
    most = HOLDOUT.limits(errors, 0.05).most
    for disagreements, ties in ((0, 0), (10, 7), (100, 7), (300, 0)):
        limits = carried_over(disagreements, ties).limits(errors, 0.05)
        assert limits.most == min(300, most + disagreements)
        assert limits.details["fewest"] == max(ties, disagreements - most)
        assert limits.low <= Fraction(limits.details["fewest"], 300)


@pytest.mark.parametrize(("unseen", "proof"), [(100, "proved in Coq"), (None, "cited")])
def test_a_holdout_limit_names_its_proof(unseen, proof):
    assert pacbound.holdout_bound(1, 50, unseen).proof == proof


def test_a_result_named_after_a_known_graph_does_not_hide_that_graph(cli):
    cli("certify generated --width 4 --epochs 1 --out generated")
    assert cli.json("verify generated")["verified"]
