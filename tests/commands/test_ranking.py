import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import pacbound
from pacbound import InputError, rank
from pacbound.claims.reasons import Code
from pacbound.learn import link_predictor
from pacbound.readers.generated import generated_graph
from pacbound.stats.betting import mean_at_least
from tests.commands.test_certifying import same_weights
from tests.wording import code_of, naming, numbers_in

GRAPH = generated_graph(40, 3, 900, kinds=4)
FACTS = GRAPH.names()
TRAINING, CHECKED = [x for i, x in enumerate(FACTS) if i % 4], FACTS[::4]
SMALL = {"encoder": "none", "decoder": "complex", "width": 8}
HEADER = "head,relation,tail,head_rank,tail_rank\n"


@pytest.fixture(scope="module")
def ranking():
    return rank(FACTS, SMALL, epochs=6, assume_uniform=True)


def plain_ranks(score, side, checked, known):
    """By a loop over single triples."""
    found = []
    for head, relation, tail in checked:
        rivals = [
            (x, relation, tail) if side == "head" else (head, relation, x) for x in GRAPH.entities
        ]
        rivals = [triple for triple in rivals if triple not in known]
        found.append(1 + int((score(rivals) >= score([(head, relation, tail)])).sum()))
    return found


@pytest.mark.parametrize("options", [{}, {"objective": "ranking"}], ids=["plain", "boundary"])
def test_ranks_are_those_of_a_plain_loop_in_pieces_of_any_size(options, monkeypatch):
    monkeypatch.setattr("pacbound.training.certifying._theorems", lambda *_: {})
    monkeypatch.setattr("pacbound.learn.asking._SCORES_AT_ONCE", 100)
    model, checked = pacbound.certify(TRAINING, {"width": 4}, epochs=1, **options), CHECKED[::9]
    found = rank(checked, model, training=TRAINING)
    for side, ranks in found._ranks.items():
        assert ranks.filtered.tolist() == plain_ranks(
            model.score, side, checked, {*TRAINING, *checked}
        )
    assert not found.certificate.proven and found.certificate.withheld in found.statement


def test_ties_nan_and_unknown_names_rank_last(ranking):
    for score in (0.0, np.nan):
        found = rank(CHECKED, lambda h, r, tails, x=score: [x] * len(tails), training=TRAINING)
        assert found.observed.hits_at_10 == 0 and list(found.sides) == ["tail"]
    stranger = [("nobody", "rule0", "kind0-0"), ("kind0-0", "rule0", "kind0-0")]
    found = rank(stranger, ranking, training=TRAINING[:5])
    assert found.observed.hits_at_10 <= 0.5 and re.search(naming(1, "rank"), found.notes[-2])


def test_the_checked_facts_do_not_reach_the_model(ranking, monkeypatch):
    log, seen = ranking._log, []
    assert (len(log.split.checked), ranking.certificate.proven) == (round(len(FACTS) / 5), True)
    original = link_predictor.link_predictor

    def recorded(learner, facts, validation, effort):
        seen.extend(map(tuple, [*facts.tolist(), *learner.pool.triples.tolist()]))
        assert validation is None
        return original(learner, facts, validation, effort)

    monkeypatch.setattr(link_predictor, "link_predictor", recorded)
    assert same_weights(rank(FACTS[::-1], SMALL, epochs=6).predictor.model, ranking.predictor.model)
    assert set(seen) == set(map(tuple, log.pool.triples[log.split.support].tolist()))


def test_answer_sets_grow_with_the_coverage_and_cover_the_checked_facts(ranking):
    log = ranking._log
    checked, training = (
        log.pool.names(log.split.checked),
        set(log.pool.names(log.split.support)),
    )
    sets = [ranking.answers(head, relation, coverage=0.8) for head, relation, _ in checked]
    covered = np.mean([fact[2] in found for fact, found in zip(checked, sets, strict=True)])
    assert 0.8 < covered < 0.93
    head, relation, tail = checked[0]
    everything = ranking.answers(head, relation, coverage=0.999)  # more than so few facts can show
    assert everything[: len(sets[0])] == sets[0]
    assert set(everything) == {x for x in GRAPH.entities if (head, relation, x) not in training}
    assert head in ranking.answers(None, relation, tail, coverage=0.999)
    reported = ranking.to_dict()["sides"]["tail"]["answer_sets"]
    assert reported["mean_size"] == pytest.approx(
        np.mean([len(ranking.answers(*x[:2])) for x in checked])
    )
    fixed = ranking._ranks["tail"].fixed
    assert np.mean(fixed <= reported["top_k"]) > 0.9 and np.mean(fixed < reported["top_k"]) < 0.99
    with pytest.raises(InputError, match="'nobody'"):
        ranking.answers("nobody", relation)


def test_sets_become_plain_lists_where_those_are_smaller(cli, write, monkeypatch):
    """The model is far too sure of some queries, so one level of shares suits none of them."""
    scores = pacbound.learn.asking.NetworkRanker.scores
    monkeypatch.setattr(
        "pacbound.learn.asking.NetworkRanker.scores",
        lambda x, given, *more: scores(x, given, *more) * np.where(given % 2, 100, 1)[:, None],
    )
    write("".join("\t".join(x) + "\n" for x in FACTS), "facts.tsv")
    found = rank("facts.tsv", SMALL, epochs=6, assume_uniform=True)
    sizes = found.to_dict()["sides"]["tail"]["answer_sets"]
    assert sizes["mean_size"] <= sizes["top_k"]
    checked = found._log.pool.names(found._log.split.checked)
    sets = [found.answers(*fact[:2]) for fact in checked]
    assert {len(x) for x in sets} == {sizes["top_k"]}
    covered = np.mean([fact[2] in x for fact, x in zip(checked, sets, strict=True)])
    assert 0.9 < covered == pytest.approx(found.claims["sets:tail"].measured)
    found.save("saved")
    assert pacbound.load("saved").answers(*checked[0][:2]) == sets[0]
    assert cli.json("verify saved")["verified"]


def test_at_no_coverage_are_the_sets_larger_than_a_plain_list():
    """Half of the queries are sure of one answer, and the others spread over many."""
    chance = np.random.default_rng(0)
    entities = [f"e{i}" for i in range(60)]
    places = np.where(np.arange(600) % 2, chance.integers(50, size=600), 0)
    places[:120:2] = 1  # a sure answer that is wrong
    facts = [(entities[i % 60], f"r{i}", entities[place]) for i, place in enumerate(places)]
    training = [(x, "other", x) for x in entities]

    def model(head, relation, tails):
        slope = 0.01 if int(relation[1:]) % 2 else 20
        return [-slope * int(tail[1:]) for tail in tails]

    found, kinds = rank(facts, model, training=training, assume_uniform=True), set()
    for coverage in (0.3, 0.45, 0.6, 0.8, 0.9):
        sets = [found.answers(*fact[:2], coverage=coverage) for fact in facts]
        hits = sum(fact[2] in x for fact, x in zip(facts, sets, strict=True))
        assert hits > coverage * len(facts)
        assert np.mean([*map(len, sets)]) <= np.sort(places + 1)[hits - 1]
        kinds.add(len({*map(len, sets)}))
    assert kinds == {1, 2}


def test_a_result_saves_verifies_and_reads_back_as_ranks(cli, write):
    write("\n".join(map("\t".join, [*FACTS, ("=1+1", "rule0", "007")])))
    found = cli.json("rank facts.tsv --model rescal --width 4 --epochs 2 --out out --name <b>")
    assert found["limits"].keys() == {"mrr", "hits_at_1", "hits_at_3", "hits_at_10"}
    assert cli.json("verify out")["verified"] and cli.json("stress out")["holds"]
    assert " &lt;b&gt;" in Path("out/report.html").read_text("utf-8")
    again = cli.json("rank --ranks out/predictions.csv --assume-uniform --out second")
    assert again["limits"] == pytest.approx(found["limits"]) and again["certificate"]["proven"]
    assert cli.json("verify second")["verified"]
    for folder in ("out", "second"):
        record = json.loads(Path(folder, "result.json").read_text("utf-8"))
        record["limits"]["hits_at_3"] += 0.01
        Path(folder, "result.json").write_text(json.dumps(record))
        assert "limits.hits_at_3" in cli(f"verify {folder}", status=1).stdout


def test_a_foreign_models_result_verifies_from_its_saved_ranks(cli):
    def model(head, relation, tails):
        return [hash((len(head), int(x[-1]))) for x in tails]

    rank(CHECKED, model, training=TRAINING, assume_uniform=True, tries=3).save("out")
    found = cli.json("verify out")
    assert found["verified"] and "predictions.csv" in found["notes"][0]


def test_ranks_that_look_like_labels_are_read_and_replaced(write):
    perfect = rank(ranks=write(HEADER + "a,r,b,1,1\nc,r,d,1,1\n", "ranks.csv"))
    perfect.save("out")
    perfect.save("out", overwrite=True)
    assert rank(ranks="out/predictions.csv").observed.mrr == 1


def test_a_table_of_ranks_and_its_gate(cli, write):
    rows = [f"h{i},r,t{i},{1 + (i % 10 == 0)},1\n" for i in range(500)]
    write(HEADER + "".join(rows) + "x,r,y,,2.5\n", "ranks.csv")
    found = cli.json("rank --ranks ranks.csv --require mrr=0.5", status=1)
    assert found["observed"]["mrr"] == pytest.approx((975 + 0.4) / 1002)
    assert not found["gate"]["met"] and not numbers_in(found["gate"]["reason"])
    assert found["certificate"]["withheld"] == Code.GIVEN_CHECKED_FACTS.value
    line = "rank --ranks ranks.csv --assume-uniform"
    assert "MRR" in cli.json(f"{line} --require 0.9 --require Hits@10=98%")["gate"]["required"]
    assert not cli.json(f"{line} --require 0.9 --require hits@1=95%", status=1)["gate"]["met"]
    assert "hits@10=" in cli.error(f"{line} --require hits@5=0.9")
    wider = cli.json(f"{line} --tries 10")["limits"]["mrr"]
    assert wider < found["limits"]["mrr"] < found["observed"]["mrr"]
    code = (
        "import pacbound, sys; pacbound.rank(ranks='ranks.csv'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + "a,r,b,0,1\n", "line 2 .*from 0"),
        (HEADER + "a,r,b,1,2\na,r,b,1,3\n", "lines 2 and 3"),
        (HEADER + "a,r,b,1,1.250\n", "thousands"),
        (HEADER.replace(",", ";") + "a;r;b;1;2\nc;r;d;1.000;2.500\n", "line 3 .* '1.000'"),
        (HEADER + "a,r,b,1.0,1.25\n", "half"),
        (f"split,{HEADER}test,a,r,b,9,9\ntrain,c,r,d,1,1\n", "split=train, .* line 3"),
        (f"label,{HEADER}true,a,r,b,9,9\nfalse,c,r,d,1,1\n", "false.* line 3"),
        ("a,r,b,1,2\n", "header"),
    ],
)
def test_a_doubtful_table_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        rank(ranks=write(text, "ranks.csv"))


def test_training_facts_among_the_checked_ones_are_refused(ranking, write):
    with pytest.raises(InputError, match=naming(repr(FACTS[1]))):
        rank(FACTS, ranking, training=TRAINING)
    with pytest.raises(InputError, match=naming(repr(FACTS[1]))):
        rank(ranks=write(HEADER + ",".join(FACTS[1]) + ",1,1\n", "r.csv"), training=TRAINING)
    with pytest.raises(InputError, match="`training`"):
        rank(FACTS, ranking)


@pytest.mark.extra
@pytest.mark.parametrize("inverses", [False, True])
def test_ranks_equal_pykeens_filtered_pessimistic_ones(here, monkeypatch, inverses):
    monkeypatch.setenv("PYSTOW_HOME", str(here))
    pytest.importorskip("pykeen")
    from pykeen.datasets import Nations
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.pipeline import pipeline

    data, evaluator = (
        Nations(create_inverse_triples=inverses),
        RankBasedEvaluator(clear_on_finalize=False),
    )
    model = pipeline(
        dataset=data, model="RotatE", epochs=5, random_seed=0, device="cpu", use_tqdm=False
    ).model
    known = [data.training.mapped_triples, data.validation.mapped_triples]
    theirs = evaluator.evaluate(
        model, data.testing.mapped_triples, additional_filter_triples=known, use_tqdm=False
    )
    found = rank(data, model=model, assume_uniform=True)
    for side, ours in found._ranks.items():
        assert (
            ours.filtered.tolist() == np.concatenate(evaluator.ranks[side, "pessimistic"]).tolist()
        )
    assert found.observed.mrr == pytest.approx(theirs.get_metric("both.pessimistic.mrr"))
    assert found.certificate.proven and found.answers("usa", "embassy")


def test_a_thousand_is_read_once_the_mark_is_named_and_three_decimals_need_no_word(cli, write):
    write(HEADER.replace(",", ";") + "a;r;b;1;1\nc;r;d;1.000;1.000\n", "ranks.csv")
    assert cli.json("rank --ranks ranks.csv --decimal comma")["observed"]["mrr"] == 1.001 / 2
    write(f"split,label,{HEADER}test,1,a,r,b,1.000,2.500\n", "ranks.csv")
    assert rank(ranks="ranks.csv").observed.mrr == 0.7


def test_a_split_of_our_own_is_proven_only_on_the_users_word(ranking):
    unproven = rank(FACTS, SMALL, epochs=1).certificate
    assert (
        code_of(unproven) is Code.FACTS_BEYOND_THE_DATA and "--assume-uniform" in unproven.withheld
    )
    assert (
        ranking.certificate.triples in ranking.statement
        and "checked" in ranking.certificate.triples
    )
    assert "unseen" not in ranking.statement


def test_the_statement_gives_mirrors_their_share_and_the_other_facts_their_own_limit():
    parents = [(f"a{i}", "parent", f"b{i}") for i in range(400)]
    training = [(tail, "child", head) for head, _, tail in parents[:300]] + [("x", "parent", "y")]

    def by_mirror(head, relation, tails):
        return [(tail, "child", head) in mirrors for tail in tails]

    mirrors = set(training)
    found = rank(parents, by_mirror, training=training, assume_uniform=True)
    assert found.limits.mrr > 0.6 and {"75.0%", "0.001"} <= numbers_in(found.statement)


def test_the_limits_of_one_result_share_delta_and_the_mrr_keeps_most():
    facts = {"head": range(500), "relation": ["r"] * 500, "tail": ["t"] * 500}
    tail_ranks = [1] * 400 + [20] * 100
    found = rank(ranks={**facts, "head_rank": [2] * 500, "tail_rank": tail_ranks})
    exact = stats.binomtest(400, 500, alternative="greater").proportion_ci(1 - 0.01 / 16).low
    assert found.sides.tail.limits.hits_at_10 == pytest.approx(exact)
    assert found.limits.mrr == pytest.approx(
        mean_at_least((0.5 + 1 / np.array(tail_ranks)) / 2, 0.04)
    )


def test_a_coverage_that_unknown_names_put_out_of_reach_is_refused(ranking):
    log = ranking._log
    checked, training = (log.pool.names(x) for x in (log.split.checked, log.split.support))
    held = [(h, r, t if i % 5 else f"new{i}") for i, (h, r, t) in enumerate(checked)]
    found = rank(held, ranking, training=training, assume_uniform=True)
    assert found.to_dict()["sides"]["tail"]["answer_sets"] is None
    with pytest.raises(InputError, match=naming(25, 125)):
        found.answers(*held[1][:2], coverage=0.9)
    assert np.mean([t in found.answers(h, r, coverage=0.5) for h, r, t in held]) > 0.5


def test_a_trained_model_is_not_checked_on_a_folders_validation_part(ranking, write):
    for name, facts in (("train", TRAINING), ("valid", CHECKED[:50]), ("test", CHECKED[50:])):
        write("\n".join(map("\t".join, facts)), f"graph/{name}.txt")
    assert rank("graph", ranking).to_dict()["sizes"]["checked"] == len(CHECKED) - 50


def test_a_saved_ranking_gives_the_same_answer_sets(ranking, here):
    ranking.save("out")
    saved = pacbound.load("out")
    for head, relation, tail in CHECKED[:5]:
        assert saved.answers(head, relation) == ranking.answers(head, relation)
        assert saved.answers(None, relation, tail, coverage=0.6) == ranking.answers(
            None, relation, tail, coverage=0.6
        )
    rank(CHECKED, ranking, training=TRAINING).save("given")
    with pytest.raises(InputError, match="sets"):
        pacbound.load("given").answers(head, relation)
