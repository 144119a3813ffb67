"""`label`, by a function and in a real pseudo-terminal."""

import os
import re
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import pacbound
from pacbound import InputError, label
from tests.habits import World, rows_of

RANKS = np.arange(2_000)
WORLD = World(np.where(RANKS < 1_000, RANKS % 100, RANKS % 2) > 0, 1 - RANKS / 2_000)


def judge(triples):
    return WORLD.truth[rows_of(triples)]


def test_a_function_labels_up_to_its_budget_and_the_statement_says_so(here):
    result = label(WORLD.pool(), ask=judge, precision=0.9, budget=130, seed=0)
    added = rows_of(result.accepted().names())
    assert result.sizes.checked == 130 and len(added) > 400 and WORLD.truth[added].mean() >= 0.9
    assert "no better than its verdicts" in result.statement and not list(here.iterdir())


def test_a_function_that_fails_loses_no_label_and_is_not_asked_twice(here):
    asked = []

    def flaky(triples):
        if len(asked) == 20 and not Path("mended").exists():
            raise ConnectionError
        asked.extend(triples)
        return [True] * len(triples)

    with pytest.raises(ConnectionError) as failure:
        label(WORLD.pool(), ask=flaky, require=0.1, sheet="kept.csv")
    assert "kept.csv" in failure.value.__notes__[0]
    Path("mended").touch()
    result = label(WORLD.pool(), ask=flaky, require=0.1, sheet="kept.csv")
    assert len(asked) == len(set(asked)) == result.sizes.checked and result.meets(0.1)
    assert "verdicts" in pacbound.audit(WORLD.pool(), draw="kept.csv").statement


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda x: ["no"] * len(x), "True, False or None"),
        (lambda x: [0.1] * len(x), "True, False or None"),
        (lambda x: [True], "returned 1 verdicts"),
        (lambda x: True, "for each triple"),
    ],
)
def test_a_verdict_that_may_mean_something_else_is_refused(here, ask, cause):
    with pytest.raises(InputError, match=cause):
        label(WORLD.pool(), ask=ask, require=0.1)


def test_it_needs_a_goal_and_replaces_no_file(write):
    with pytest.raises(InputError, match="say when to stop"):
        label(WORLD.pool(), ask=judge)
    with pytest.raises(InputError, match="exists"):
        label(WORLD.pool(), ask=judge, require=0.1, sheet=write("mine", "mine.csv"))
    assert Path("mine.csv").read_text() == "mine"


def test_a_sheet_is_not_rewritten_under_another_run_or_over_remarks(here):
    def judge_with_a_rival(triples):
        with pytest.raises(InputError, match="another run is using"):
            label(WORLD.pool(), ask=judge, require=0.1, sheet="kept.csv")
        return judge(triples)

    label(WORLD.pool(), ask=judge_with_a_rival, require=0.1, budget=10, sheet="kept.csv")
    sheet = Path("kept.csv")
    sheet.write_text(sheet.read_text("utf-8").replace("\n", ",remark\n"), "utf-8")
    with pytest.raises(InputError, match="would lose its column 'remark'"):
        label(WORLD.pool(), ask=judge, require=0.1, sheet="kept.csv")


def in_terminal(*words):
    pexpect = pytest.importorskip("pexpect")
    environment = {**os.environ, "PYTHONPATH": str(Path(pacbound.__file__).parents[1])}
    arguments = ["-m", "pacbound", "label", *words]
    return pexpect.spawn(sys.executable, arguments, env=environment, encoding="utf-8", timeout=60)


def shown_next(terminal):
    """None once it has ended."""
    if terminal.expect([r"q quit\] ", "On your word:"]):
        return None
    return terminal.before


def saved_labels():
    return re.findall(r"\b(yes|no|unsure)\b", Path("labels.csv").read_text("utf-8"))


@pytest.mark.skipif(sys.platform == "win32", reason="it has no pseudo-terminals")
@pytest.mark.slow
def test_a_person_answers_undoes_is_cut_off_resumes_and_is_done(write):
    WORLD.csv("pool.csv", evidence=[f"page {i}\x1b[2J" for i in RANKS])
    write("id,name\nr,lies near\n", "names.csv")
    words = "pool.csv", "--require", "20%", "--names", "names.csv", "--accepted", "add.csv"
    terminal = in_terminal(*words)
    first = shown_next(terminal)
    number = re.search(r"head +h(\d+)", first)[1]
    assert "lies near (r)" in first and f"evidence: page {number}\\x1b" in first
    for key, labels in (("n", ["no"]), ("z", []), ("Y", ["yes"]), ("u", ["yes", "unsure"])):
        terminal.send(key)
        last = shown_next(terminal)
        assert saved_labels() == labels and (f"h{number}\r" in last) == (key == "z")
    terminal.kill(signal.SIGKILL)

    terminal = in_terminal(*words)
    assert "Going on from the 2 labels" in shown_next(terminal)
    terminal.send("q")
    terminal.expect("same command goes on")

    terminal = in_terminal(*words)
    while shown_next(terminal):
        terminal.send("y")
    assert "is met" in terminal.before and "Met:" in terminal.read()
    assert terminal.wait() == 0 and len(saved_labels()) < 50 and Path("add.csv").exists()
