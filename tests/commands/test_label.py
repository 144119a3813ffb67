"""`label`, by a function and in a real pseudo-terminal."""

import os
import re
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import pacbound
from pacbound import InputError, label
from pacbound.claims.log import RIGHT_LABELS
from tests.habits import World, rows_of
from tests.wording import naming, numbers_in

RANKS = np.arange(2_000)
WORLD = World(np.where(RANKS < 1_000, RANKS % 100, RANKS % 2) > 0, 1 - RANKS / 2_000)
posix = pytest.mark.skipif(os.name != "posix", reason="it needs modes and pseudo-terminals")


def judge(triples):
    return WORLD.truth[rows_of(triples)]


def test_a_function_labels_up_to_its_budget_and_the_statement_says_so(here):
    result = label(WORLD.pool(), ask=judge, precision=0.9, budget=130, seed=0)
    added = rows_of(result.accepted().names())
    assert result.sizes.checked == 130 and len(added) > 400 and WORLD.truth[added].mean() >= 0.9
    assert "function" in result.statement and not list(here.iterdir())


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
        (lambda x: ["no"] * len(x), "None"),
        (lambda x: [0.1] * len(x), "None"),
        (lambda x: [True], "returned 1 verdicts"),
        (lambda x: True, "each"),
    ],
)
def test_a_verdict_that_may_mean_something_else_is_refused(here, ask, cause):
    with pytest.raises(InputError, match=cause):
        label(WORLD.pool(), ask=ask, require=0.1)


def test_it_needs_a_goal_and_replaces_no_file(write):
    with pytest.raises(InputError, match=naming("precision=", "require=")):
        label(WORLD.pool(), ask=judge)
    with pytest.raises(InputError, match="exists"):
        label(WORLD.pool(), ask=judge, require=0.1, sheet=write("mine", "mine.csv"))
    assert Path("mine.csv").read_text() == "mine"


def test_a_sheet_is_not_rewritten_under_another_run_or_over_remarks(here):
    def judge_with_a_rival(triples):
        with pytest.raises(InputError, match="another"):
            label(WORLD.pool(), ask=judge, require=0.1, sheet="kept.csv")
        return judge(triples)

    label(WORLD.pool(), ask=judge_with_a_rival, require=0.1, budget=10, sheet="kept.csv")
    sheet = Path("kept.csv")
    sheet.write_text(sheet.read_text("utf-8").replace("\n", ",remark\n"), "utf-8")
    with pytest.raises(InputError, match=naming("kept.csv", "'remark'")):
        label(WORLD.pool(), ask=judge, require=0.1, sheet="kept.csv")


def labels_in(path):
    sheet = pacbound.read_graph(path)
    return {x: label for x, label in zip(sheet.names(), sheet.labels, strict=True) if label != -1}


def label_up_to(budget, pool=None, ask=judge):
    pool = pool or WORLD.pool()
    return label(pool, ask=ask, precision=0.9, budget=budget, sheet="kept.csv", seed=0)


@pytest.mark.parametrize("budget", [30, 50, 130])
def test_an_older_copy_of_the_record_costs_no_label(here, budget):
    label_up_to(30)
    older = Path("kept.draw.json").read_bytes()
    label_up_to(100)
    before = labels_in("kept.csv")
    Path("kept.draw.json").write_bytes(older)

    def ask(triples):
        assert before.keys().isdisjoint(triples)
        return judge(triples)

    assert label_up_to(budget, ask=ask).sizes.checked == budget
    assert len(before) == 100 and before.items() <= labels_in("kept.csv").items()


@pytest.mark.parametrize("change", [slice(1_500), slice(None)])
@pytest.mark.parametrize("resumes_on_first", [True, False])
def test_a_draw_that_followed_its_pool_keeps_its_sheet_and_record(here, change, resumes_on_first):
    first, second = WORLD.triples(slice(1_900)), WORLD.triples(change)
    label(first, ask=judge, require=0.27, budget=150, sheet="kept.csv", seed=0)
    pacbound.sample(second, out="more.csv", extend="kept.csv")
    before = {path: path.read_bytes() for path in here.iterdir()}
    with pytest.raises(InputError, match=naming("kept.draw.json", "sample", "audit")):
        label(first if resumes_on_first else second, ask=judge, require=0.27, sheet="kept.csv")
    assert {path: path.read_bytes() for path in here.iterdir()} == before


def test_labels_that_are_typed_into_the_sheet_while_a_question_waits_stay(here):
    sheet, edited = Path("kept.csv"), {}

    def ask(triples):
        if labels_in(sheet) and not edited:
            text = sheet.read_text("utf-8").replace('"yes"', "no", 1).replace(",,1", ",unsure,1", 1)
            sheet.write_text(text + "mine,r,too,yes,1\n", "utf-8")
            edited.update(labels_in(sheet))
        return [True] * len(triples)

    label(WORLD.pool(), ask=ask, require=0.1, budget=30, sheet=sheet)
    assert sorted(edited.values()) == [-2, 0, *[1] * 10]
    assert edited.items() <= labels_in(sheet).items() and len(labels_in(sheet)) == 31


@pytest.mark.parametrize(
    "edit",
    [lambda row: row + ",see Ann", lambda row: f"{row}\n{row}", lambda row: f"{row}\nTotal,,,9,"],
)
def test_a_remark_without_a_heading_or_a_repeated_row_is_not_lost(here, edit):
    label_up_to(10)
    sheet = Path("kept.csv")
    *rows, last = sheet.read_text("utf-8").splitlines()
    sheet.write_text(text := "\n".join([*rows, edit(last)]), "utf-8")
    with pytest.raises(InputError):
        label_up_to(20)
    assert sheet.read_text("utf-8") == text


@posix
def test_a_private_sheet_and_record_stay_private(here):
    label_up_to(10)
    for path in here.iterdir():
        path.chmod(0o600)
    label_up_to(20)
    assert [path.stat().st_mode & 0o777 for path in here.iterdir()] == [0o600, 0o600]
    pacbound.sample(WORLD.pool(), 5, "more.csv", extend="kept.csv")
    assert Path("kept.draw.json").stat().st_mode & 0o777 == 0o600


def test_a_job_with_another_temporary_folder_meets_the_same_lock(here, monkeypatch):
    def judge_with_a_rival(triples):
        monkeypatch.setattr("tempfile.tempdir", str(here))
        with pytest.raises(InputError, match="another"):
            label_up_to(10)
        return judge(triples)

    label_up_to(10, ask=judge_with_a_rival)


def in_terminal(*words):
    pexpect = pytest.importorskip("pexpect")
    environment = {**os.environ, "PYTHONPATH": str(Path(pacbound.__file__).parents[1])}
    arguments = ["-m", "pacbound", "label", *words]
    return pexpect.spawn(sys.executable, arguments, env=environment, encoding="utf-8", timeout=60)


def shown_next(terminal):
    """None once it has ended."""
    if terminal.expect([r"q quit\] ", re.escape(RIGHT_LABELS.word)]):
        return None
    return terminal.before


def saved_labels():
    return re.findall(r"\b(yes|no|unsure)\b", Path("labels.csv").read_text("utf-8"))


@posix
@pytest.mark.slow
def test_a_person_answers_undoes_is_cut_off_resumes_and_is_done(write):
    WORLD.csv("pool.csv", evidence=[f"page {i}\x1b[2J" for i in RANKS])
    write("id,name\nr,lies near\n", "names.csv")
    words = "pool.csv", "--require", "20%", "--names", "names.csv", "--accepted", "add.csv"
    words += "--show", "evidence"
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
    assert re.search(r"\b2 .*labels\.csv", shown_next(terminal))
    terminal.send("q")
    terminal.expect("command")

    terminal = in_terminal(*words)
    while shown_next(terminal):
        terminal.sendline("y")
    assert "20%" in numbers_in(terminal.before) and "20%" in numbers_in(terminal.read())
    assert terminal.wait() == 0 and len(saved_labels()) < 50 and Path("add.csv").exists()


@posix
@pytest.mark.slow
def test_only_an_answer_to_the_shown_triple_counts_and_private_columns_stay_hidden(here):
    WORLD.csv("pool.csv", patient=[f"private {i}" for i in RANKS])
    terminal = in_terminal("pool.csv", "--require", "20%")
    terminal.send("nnn\nn")  # while it starts
    assert "private 1" not in (first := shown_next(terminal)) and "patient:" not in first
    time.sleep(1)
    assert saved_labels() == []
    for key in "unsure":
        terminal.send(key)
        time.sleep(0.1)
    shown_next(terminal)
    for keys in ("\x1b[Z", "\x1by", "not sure"):  # Shift-Tab, Alt-Y and a remark
        terminal.send(keys)
        assert "no answer" in shown_next(terminal)
    assert saved_labels() == ["unsure"]
    terminal.sendintr()
    terminal.expect("command")

    terminal = in_terminal("pool.csv", "--require", "20%")
    shown_next(terminal)
    terminal.send("z")
    assert "labels.csv" in shown_next(terminal) and saved_labels() == ["unsure"]
    terminal.close()


@posix
@pytest.mark.slow
def test_an_older_copy_a_typo_in_the_sheet_and_slow_typing_cost_no_label(here):
    WORLD.csv("pool.csv")
    terminal, sheet = in_terminal("pool.csv", "--require", "20%"), Path("labels.csv")
    shown_next(terminal)
    older = sheet.read_text("utf-8")
    for word in ("y", "y\x7fn", "y"):  # the second is corrected with Backspace
        terminal.sendline(word)
        shown_next(terminal)
    sheet.write_text(older, "utf-8")
    terminal.sendline("y")
    assert re.search(r"\b3 .*labels\.csv", shown_next(terminal)) and saved_labels() == [
        "yes",
        "no",
        "yes",
        "yes",
    ]
    for key in "undo":
        terminal.send(key)
        time.sleep(1)
    assert re.search(r"undo.* 4\b", shown_next(terminal)) and len(saved_labels()) == 3
    sheet.write_text(sheet.read_text("utf-8").replace("yes", "yse", 1), "utf-8")
    terminal.sendline("n")
    terminal.expect(r"'yse'.* y\b")
    assert "--" not in terminal.before + terminal.after
    sheet.write_text(sheet.read_text("utf-8").replace("yse", "yes"), "utf-8")
    terminal.sendline("y")
    shown_next(terminal)
    assert saved_labels() == ["yes", "no", "yes", "no"]
    terminal.close()
