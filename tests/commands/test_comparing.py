import csv
import re
from dataclasses import replace

import numpy as np
import pytest

import pacbound
from pacbound import InputError, compare, sample
from pacbound.claims.claim import Quantity
from pacbound.claims.estimators import HOLDOUT_CHANGE
from pacbound.claims.reasons import Code
from tests.habits import World
from tests.properties.test_coverage import covers
from tests.wording import code_of, naming

WORLD = World.of(2_000, noise=0.5)
OTHER = replace(WORLD, scores=5 + WORLD.scores + np.random.default_rng(1).normal(0, 1, 2_000))
ERRORS = [int(((x.scores > t) != WORLD.truth).sum()) for x, t in ((WORLD, 0), (OTHER, 5))]
RULES = {"threshold": 0, "second_threshold": 5}


def simulated(size, disagreements, first_share, unsure=0.0, count=400):
    rng, wins = np.random.default_rng(0), np.arange(disagreements) < first_share * disagreements
    for _ in range(count):
        drawn = rng.choice(wins, size, replace=False)
        is_unsure = drawn & (rng.random(size) < unsure)  # the worst case: only one side's wins
        changes = np.select([is_unsure, drawn], [0, -1], 1)
        others = {"unseen": disagreements - size, "zeros": 20_000 - disagreements}
        yield HOLDOUT_CHANGE.limits(Quantity("", "", "", changes, **others), 0.05)


def test_a_hundred_labels_find_a_model_that_wins_three_times_in_four():
    found = np.mean([x.high < 0 for x in simulated(100, 800, 0.75)])
    print(found)
    assert found >= 0.9


@pytest.mark.parametrize(
    ("size", "share", "unsure"), [(30, 0.5, 0), (100, 0.6, 0), (100, 0.5, 0.3)]
)
def test_the_limits_hold(size, share, unsure):
    truth = (1 - 2 * share) * 200 / 20_000
    found = simulated(size, 200, share, unsure, count=200)
    assert covers(not x.low - 1e-12 <= truth <= x.high + 1e-12 for x in found)


def test_from_two_files_to_a_verdict(cli):
    WORLD.csv("a.csv")
    OTHER.csv("b.csv")
    shown = cli("sample a.csv --against b.csv --threshold 0 --second-threshold 5 --size 80").stdout
    command = shown.splitlines()[-1].removeprefix("  pacbound ")
    assert re.search(naming("sample.csv", "--sheet"), cli.error(command))
    with open("sample.csv", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    numbers = [int(row[0][1:]) for row in rows]
    assert ((WORLD.scores > 0) != (OTHER.scores > 5))[numbers].all()
    with open("sample.csv", "w", newline="") as file:
        filled = ([*x[:3], WORLD.truth[i], 1] for x, i in zip(rows, numbers, strict=True))
        csv.writer(file).writerows([header, *filled])
    found = cli.json(f"{command} --markdown summary.md")
    assert found["better"] == "first" and re.search(r"[ab]\.csv", found["statement"])[0] == "a.csv"
    assert (
        found["difference"]["low"] < (ERRORS[0] - ERRORS[1]) / 2_000 < found["difference"]["high"]
    )
    swapped = cli.json("compare b.csv a.csv --draw sample.csv --threshold 5 --second-threshold 0")
    assert swapped["better"] == "second"
    assert swapped["difference"]["high"] == -found["difference"]["low"]
    assert "thresholds" in cli.error("compare a.csv b.csv --draw sample.csv")


def test_two_lists_and_cannot_tell(here):
    first, second = WORLD.triples(slice(1_200)), WORLD.triples(slice(600, 1_500))
    drawn = sample(first, 12, against=second, all_accepted=True)
    WORLD.fill(drawn)
    found = compare(first, second, draw=drawn.record)
    assert (found.counts["pool"], found.counts["disagreements"]) == (1_500, 900)
    assert (
        found.proven and found.better is None and found.difference.low < 0 < found.difference.high
    )
    assert found.needed is None or found.needed > 12
    WORLD.fill(sample(first, out="more.csv", against=second, extend=drawn.record, on_cost=print))
    assert compare(first, second, draw=drawn.record).delta == 0.1
    moved = [*first[1:], second[-1]], [*second[:-1], first[0]]  # the same disagreements
    assert not compare(*moved, draw=drawn.record).proven


def test_what_cannot_be_compared_is_refused(here):
    for second, rules, cause in (
        (WORLD.pool(), {"threshold": 0}, "same"),
        (OTHER.pool(), {}, "`threshold`"),
        (World.of(100).pool(), RULES, "lacks 1,900"),
        (WORLD.pool(score=None), RULES, "score"),
    ):
        with pytest.raises(InputError, match=cause):
            sample(WORLD.pool(), 10, against=second, **rules)


def table(ranks, order=slice(None)):
    size = len(ranks)
    columns = {"head": np.arange(size), "relation": np.zeros(size), "tail": np.ones(size)}
    return {name: x[order] for name, x in {**columns, "tail_rank": ranks}.items()}


def test_ranks_are_paired_by_fact_and_need_a_fixed_filter():
    ranks = 1 + np.arange(400) % 5
    first, second = table(ranks), table(ranks + (np.arange(400) % 2), slice(None, None, -1))
    unproven = compare(first, second, ranks=True, assume_uniform=True)
    assert code_of(unproven.certificate) is Code.MOVING_FILTER and unproven.better is None
    word = {"ranks": True, "assume_uniform": True, "assume_fixed_filter": True}
    found = compare(first, second, **word)
    assert found.better == "first" and found.metrics["hits_at_10"].estimate == 0
    assert found.difference.estimate == pytest.approx(
        np.mean(1 / ranks - 1 / second["tail_rank"][::-1])
    )
    few = compare(table(ranks[:20]), table((ranks + (np.arange(400) % 2))[:20]), **word)
    assert few.better is None and 20 < few.needed <= 640
    with pytest.raises(InputError, match=naming(380)):
        compare(first, table(ranks[:20]), ranks=True)


def test_two_rankings_of_one_split_need_no_word():
    spec = {"encoder": "none", "decoder": "rescal", "width": 8}
    graph = pacbound.read_graph("generated").names(slice(240))
    first, second = (pacbound.rank(graph, spec, epochs=x, assume_uniform=True) for x in (1, 2))
    found = compare(first, second)
    assert found.proven and "training-filtered MRR" in found.statement
    assert f"measure {first.observed.mrr:.3f} and {second.observed.mrr:.3f}" in found.statement


def test_saved_tables_that_other_training_facts_filtered_name_no_winner(here):
    checked = [(f"q{i}", "r", "answer") for i in range(200)]
    rivals = [(f"q{i}", "r", f"rival{j}") for i in range(200) for j in range(3)]

    def model(head, relation, tails):
        return [2 * tail.startswith("rival") + (tail == "answer") for tail in tails]

    for name, training in (("more", rivals), ("same", rivals[::-1]), ("fewer", rivals[:3])):
        pacbound.rank(checked, model, training=training).save(name)
    word = {"ranks": True, "assume_uniform": True}
    assert compare("more/predictions.csv", "same/predictions.csv", **word).proven
    found = compare(
        "more/predictions.csv", "fewer/predictions.csv", **word, assume_fixed_filter=True
    )
    assert found.better is None and code_of(found.certificate) is Code.OTHER_FILTERS


def test_no_model_is_better_that_the_usual_metric_puts_behind():
    first, second = (
        {**table(np.full(300, usual)), "tail_fixed_rank": np.full(300, fixed)}
        for usual, fixed in ((1, 9), (4, 4))
    )
    unproven = compare(first, second, ranks=True, assume_uniform=True)
    assert code_of(unproven.certificate) is Code.UNKNOWN_FILTER
    found = compare(first, second, ranks=True, assume_uniform=True, assume_fixed_filter=True)
    assert found.proven and found.difference.high < 0 and found.better is None
    assert re.search(r"1\.000.*0\.250", found.statement)


def test_the_pool_lacks_also_the_training_triples_on_which_both_agree(here):
    first, second = WORLD.triples(slice(1_000)), WORLD.triples(slice(100, 1_100))
    known = WORLD.triples(slice(50, 450))
    drawn = sample(first, 40, against=second, all_accepted=True, training=known)
    WORLD.fill(drawn)
    counts = compare(first, second, draw=drawn.record).counts
    assert (counts["pool"], counts["disagreements"]) == (700, 150)
