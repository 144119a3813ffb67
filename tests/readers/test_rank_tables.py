"""Every layout of a table of ranks gives the same result, and none flatters the model."""

import json
import random

import pytest

from pacbound import InputError, compare, rank
from tests.readers.test_formats import lines
from tests.readers.test_questions import first_advice

RNG = random.Random(0)
# A fact, the rank of its head, and that of its tail.
RANKED = [
    (f"a{i}", str(i % 3), f"b{i % 7}", str(RNG.choice([1, 2, 30])), str(RNG.choice([1, 1, 15])))
    for i in range(30)
]
NAMES = ("head", "relation", "tail")
COMMAND = "rank --ranks facts.tsv --assume-uniform"


def wide(*names, more=lambda head, tail: ()):
    return [(*NAMES, *names), *((*x, *more(int(x[3]), int(x[4]))) for x in RANKED)]


def by_side(head="head", tail="tail", name="rank"):
    rows = [(*x[:3], side, x[place]) for x in RANKED for side, place in ((head, 3), (tail, 4))]
    return [(*NAMES, "side", name), *rows]


def reversed_too(rename, name="tail_rank"):
    turned = [(t, rename(r), h, rank) for h, r, t, rank, _ in RANKED]
    return [(*NAMES, name), *turned, *((*x[:3], x[4]) for x in RANKED)]


def with_correct(rows, best=1):
    return [(*rows[0], "correct"), *((*x, str(int(x[-1]) <= best)) for x in rows[1:])]


PLAIN = wide("head_rank", "tail_rank")
READ = {
    "subject and object": wide("subject_rank", "object_rank"),
    "the side last": wide("Rank (head)", "Rank (tail)"),
    "metrics": wide(
        "head_rank",
        "tail_rank",
        "Hits@1",
        "hit_at_10",
        "mrr",
        more=lambda h, t: (str(int(t == 1)), str(t <= 10), str(1 / t)),
    ),
    "correct": with_correct(PLAIN),
    "sides": by_side(),
    "sides in other words": by_side("head-batch", "tail-batch"),
    "sides as in LibKGE": by_side("po", "sp"),
    "sides, and correct": with_correct(by_side()),
    "a suffix": reversed_too("{}_inv".format),
    "a prefix, and correct": with_correct(reversed_too("inverse {}".format)),
    "later ids": reversed_too(lambda r: str(int(r) + 9)),
    "raw ranks too": wide("head_rank", "tail_rank", "raw_rank", more=lambda h, t: ["40"]),
    "reversed, with both sides": [
        *PLAIN,
        *((t, f"{r}_inv", h, of_tail, of_head) for h, r, t, of_head, of_tail in RANKED),
    ],
    "totals": [*PLAIN, ("Mean", "", "", "11.5", "5.25"), ("MRR", "0.52")],
}
ASKED = {
    "no header": PLAIN[1:],
    "no header, and sides": by_side()[1:],
    "unknown names": wide("rank1", "rank2"),
    "sides, and an unknown name": by_side(name="model_rank"),
    "reversed, and no side": reversed_too("{}^-1".format, "rank"),
    "correct within two": with_correct(by_side(), best=2),
}


def outcome(found):
    return found["sizes"], found["limits"], found["sides"]


@pytest.fixture
def right(cli, write):
    write(lines(PLAIN))
    found = cli.json(COMMAND)
    assert found["observed"]["mrr"] == pytest.approx(
        sum(1 / int(rank) for x in RANKED for rank in x[3:]) / 60
    )
    return outcome(found)


@pytest.mark.parametrize("kind", READ)
def test_each_layout_gives_the_same_result_and_verifies(cli, write, right, kind):
    write(lines(READ[kind]))
    assert outcome(cli.json(f"{COMMAND} --out result")) == right
    assert cli.json("verify result")["verified"]


@pytest.mark.parametrize("kind", ASKED)
def test_the_first_advice_gives_the_same_result(cli, write, right, kind):
    write(lines(ASKED[kind]))
    assert outcome(cli.json(f"{COMMAND} {first_advice(cli.error(COMMAND))}")) == right


@pytest.mark.parametrize("how", ["min", "mean", "max"])
def test_no_flag_merges_the_two_sides(cli, write, right, how):
    write(lines(by_side()))
    assert outcome(cli.json(f"{COMMAND} --columns tail_rank=rank --merge-scores {how}")) == right


def test_of_two_ranks_only_the_worse_can_be_kept(cli, write):
    write(lines([(*NAMES, "tail_rank"), "arb1", ("a", "r", "b", ""), "crd1"]))
    for flag in ("", "--merge-scores min", "--merge-scores mean"):
        assert "lines 2 and 3" in cli.error(f"{COMMAND} {flag}")
    assert cli.json(f"{COMMAND} --merge-scores max")["observed"]["mrr"] == 0.5


REFUSED = {
    "a missing side": (by_side()[:-1], "line 60 .* no row for its tail_rank"),
    "a missing reversal": (reversed_too("{}_inv".format)[:-1], "line 31 .* no row for its tail"),
    "sides in unknown words": (by_side("x", "y"), "lines 2 and 3 .* different"),
    "a miss without a tail": (
        [*PLAIN[:5], ("a", "r", "", "", ""), *PLAIN[5:]],
        "line 6 .* no tail",
    ),
    "a last fact without a head": ([*PLAIN, ("", "r", "b", "50", "50")], "line 32 .* no head"),
    "a cut-short fact": ([*PLAIN, ("a", "r")], "line 32 .* 2 fields"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_no_fact_is_left_out_and_no_flag_is_offered_that_would_do_so(cli, write, kind):
    rows, cause = REFUSED[kind]
    with pytest.raises(InputError, match=cause) as refusal:
        rank(ranks=write(lines(rows)))
    assert "merge" not in str(refusal.value)


def test_false_facts_that_rank_well_are_not_offered_a_flag_that_keeps_them(cli, write):
    write(lines(wide("head_rank", "tail_rank", "correct", more=lambda h, t: [str(t > 1)])))
    assert cli.error(COMMAND).strip().endswith("take them out")


def test_a_few_mirrored_facts_stay_facts_of_their_own(write):
    rows = reversed_too("{}_inv".format)
    assert rank(ranks=write(lines([rows[0], *rows[26:]]))).to_dict()["sizes"]["checked"] == 35


def test_tables_in_different_layouts_are_compared_fact_by_fact(write):
    header, *rows = with_correct(by_side())
    records = json.dumps([dict(zip(header, row, strict=True)) for row in rows])
    turned = write(lines(reversed_too("{}_inv".format)))
    found = compare(write(records, "a.json"), turned, ranks=True, assume_uniform=True)
    assert found.better is None and found.difference.estimate == 0


@pytest.mark.parametrize("by_row", [False, True])
def test_facts_with_real_inverses_stay_apart_where_both_sides_are_given(write, by_row):
    rows = [*RANKED, *((t, f"{r} of", h, "3", "4") for h, r, t, *_ in RANKED)]
    table = [PLAIN[0], *rows]
    if by_row:
        sides = ("head", 3), ("tail", 4)
        table = [by_side()[0], *((*x[:3], side, x[i]) for x in rows for side, i in sides)]
    found = rank(ranks=write(lines(table))).to_dict()
    assert found["sizes"]["checked"] == 60
    assert found["observed"]["mrr"] == pytest.approx(
        sum(1 / int(rank) for x in rows for rank in x[3:]) / 120
    )


def test_a_raw_rank_is_never_offered_as_the_heads(cli, write):
    write(lines(wide("raw_rank", "filtered_rank")))
    found = cli.json(f"{COMMAND} {first_advice(cli.error(COMMAND))}")
    assert list(found["sides"]) == ["tail"]
    assert found["observed"]["mrr"] == pytest.approx(sum(1 / int(x[4]) for x in RANKED) / 30)


def test_verify_notices_other_facts_with_the_same_ranks(cli, write):
    write(lines(PLAIN))
    cli(f"{COMMAND} --out result")
    write(lines([PLAIN[0], ("other", *PLAIN[1][1:]), *PLAIN[2:]]))
    assert "other facts" in cli("verify result", status=1).stdout
