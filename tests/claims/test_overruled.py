"""What pacbound knows of a model or its data overrules an assumption that says otherwise."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import pacbound
from pacbound.claims.claim import reason_of
from pacbound.claims.log import FIXED_FEATURES
from pacbound.claims.reasons import Code
from pacbound.core.graph import with_source
from pacbound.core.splits import labelled_pool
from pacbound.readers.generated import generated_graph
from pacbound.theory.ladder import Measured
from pacbound.theory.statistics import Evidence
from tests.wording import code_of

GRAPH = generated_graph(40, 3, 900, kinds=4)
FACTS = [GRAPH.names()[i] for i in np.random.default_rng(0).permutation(len(GRAPH))]
POOL = labelled_pool(GRAPH, "uniform", 0)[0]
SMALL = {"encoder": "none", "decoder": "complex", "width": 8}
FIXTURES = Path(__file__).parents[1] / "fixtures"


def speaks_of_features(claim):
    return claim.assumptions.count(FIXED_FEATURES.text)


def test_features_are_an_assumption_of_every_bound_that_uses_them(here):
    graph = pacbound.with_features(GRAPH, np.random.default_rng(0).normal(size=(40, 5)))
    run = pacbound.train(graph, {"width": 4}, epochs=1)
    run.save("run")
    for ladder in (pacbound.bounds(run), pacbound.bounds("run")):
        assert [speaks_of_features(x) for x in ladder.values()] == [1, 1, 1, 1, 0]
    assert speaks_of_features(pacbound.certify(graph, {"width": 4}, epochs=1).certificate)
    assert speaks_of_features(pacbound.rank(graph, SMALL, epochs=1).certificate)
    assert not speaks_of_features(pacbound.certify(GRAPH, {"width": 4}, epochs=1).certificate)


def test_a_bound_from_the_weights_is_not_proven_beside_a_larger_measured_gap():
    run = pacbound.train(GRAPH, {"width": 4, "norm": 1}, epochs=1)
    assert run.evidence.measured_gap == run.gap

    def beside(gap):
        many = {"train_size": 10**9, "total_size": 2 * 10**9, "measured_gap": gap}
        return Measured(run.model, Evidence.of(run.evidence, **many)).bound("counting")

    limit = beside(None).gap
    assert limit < 0.5 and beside(limit).proven
    assert code_of(beside(limit + 1e-6)) is Code.CONTRADICTED


def with_flipped_unseen_labels():
    """A given split whose unseen labels are the wrong way round, which no other guard can see."""
    heads, tails = np.divmod(np.random.default_rng(0).permutation(1_600), 40)
    in_train = np.arange(1_600) < 1_200
    names = [(f"h{head}", "r", f"t{tail}") for head, tail in zip(heads, tails, strict=True)]
    rows = [(*x, bool(y)) for x, y in zip(names, (heads % 2 == 0) == in_train, strict=True)]
    return with_source(pacbound.read_graph(rows), in_train=in_train)


def test_no_claim_is_proven_beside_a_true_error_above_the_certificate(here):
    graph = with_flipped_unseen_labels()
    result = pacbound.certify(graph, {"width": 8}, epochs=40, keep_split=True, assume_uniform=True)
    assert result.observed.unseen_error > result.certificate.unseen_limit
    assert code_of(result.certificate) is Code.CONTRADICTED
    assert not any(claim.proven for claim in result.claims.values()) and not result.meets(0.99)


@pytest.mark.full_witness
@pytest.mark.parametrize("answer", [1, -1])
def test_the_witness_is_not_proven_beside_a_gap_outside_either_of_its_ends(
    here, monkeypatch, answer
):
    def by_head(triples):
        return np.array([1.0 - 2 * (int(head[1:]) % 2) for head, _, _ in triples])

    monkeypatch.setenv("XDG_CACHE_HOME", str(here))
    monkeypatch.setattr("pacbound.learn.committee._vote", lambda log, *_: by_head(log.pool.names()))
    graph = with_flipped_unseen_labels()
    run = pacbound.import_model(lambda x: answer * by_head(x), graph, assume_uniform=True)
    run.save("run")
    for source, code in ((run, Code.CONTRADICTED), ("run", Code.SAVED)):
        ladder = pacbound.bounds(source)
        witness = ladder["witness"]
        assert not witness.low <= ladder.measured_gap <= witness.gap
        assert code_of(witness) is code and not ladder.unseen_error.proven
        assert witness.withheld == pacbound.bounds(run)["witness"].withheld


def test_a_further_claim_is_proven_just_where_the_held_back_labels_agree_with_it():
    result = pacbound.certify(POOL, {"width": 4}, epochs=3, delta=0.99, seed=0)
    unseen, outcomes = result.part("unseen"), []
    scores = result.score(unseen)
    is_wrong = (scores > 0) != unseen.labels
    subsets = {"wrongly_accepted": scores > 0, "missed": scores < 0}
    for name, claim in result.claims.items():
        if name.startswith("cutoff:"):
            subsets[name] = abs(scores) >= float(claim.title)
    for name, rows in subsets.items():
        outcomes.append(is_wrong[rows].sum() <= result.claims[name].most)
        assert result.claims[name].proven == (outcomes[-1] and result.certificate.proven)
    accuracy = result.claims["accuracy"]
    outcomes.append(accuracy.low <= 1 - is_wrong.mean() <= accuracy.high)
    assert accuracy.proven == (outcomes[-1] and result.certificate.proven) and not all(outcomes)


def folder_of(write, **parts):
    for name, facts in parts.items():
        write("".join("\t".join(x) + "\n" for x in facts), f"data/{name}.txt")
    return "data"


@pytest.mark.parametrize("command", [pacbound.rank, pacbound.train, pacbound.certify])
def test_a_saved_model_gets_no_guarantee_on_facts_that_it_learnt(write, command):
    data = folder_of(write, train=FACTS[200:], valid=FACTS[100:200], test=FACTS[:100])
    trained = command(data, SMALL, epochs=1)
    trained.save("model")
    for model in (trained, trained.predictor, pacbound.load("model")):
        certificate = pacbound.rank(data, model=model, assume_uniform=True).certificate
        assert code_of(certificate) is Code.LEARNT_CHECKED_FACTS


def test_a_model_of_the_published_split_is_checked_on_its_test_part_alone(write):
    data = folder_of(write, train=FACTS[200:], valid=FACTS[100:200], test=FACTS[:100])
    trained = pacbound.rank(data, SMALL, epochs=1, split="test", assume_uniform=True)
    again = pacbound.rank(data, model=trained, assume_uniform=True)
    assert again.certificate.proven and again.limits == trained.limits
    tuned_on = pacbound.rank(FACTS[100:200], trained, training=FACTS[200:], assume_uniform=True)
    reason = reason_of(tuned_on.certificate)
    assert reason.code is Code.LEARNT_CHECKED_FACTS
    assert reason.values["count"] == reason.values["checked"] == 100


def test_a_generated_false_triple_that_is_checked_later_is_no_leak():
    result = pacbound.certify(FACTS[200:], {"width": 4}, epochs=1)
    assert set(result.part("support").names()) & set(FACTS[:200])
    found = pacbound.rank(FACTS[:200], result, training=FACTS[200:], assume_uniform=True)
    assert found.certificate.proven


def test_a_ranking_of_an_earlier_release_knows_its_training_facts_too(here):
    shutil.copytree(FIXTURES / "releases" / "0.3.0", "old")
    facts = pacbound.read_graph("old/facts.tsv").names()
    model = pacbound.load("old/ranked")
    found = pacbound.rank(facts[:50], model, training=facts[50:], assume_uniform=True)
    assert code_of(found.certificate) is Code.LEARNT_CHECKED_FACTS


def test_an_audit_is_not_proven_on_labels_that_the_model_learnt():
    result = pacbound.certify(POOL, {"width": 4}, epochs=1)

    def audit(part, model):
        pool = result.part(part)
        labels = [bool(x) if i % 2 else None for i, x in enumerate(pool.labels)]
        options = {"threshold": 0, "assume_uniform": True}
        return pacbound.audit(pool.names(), scores=model, labels=labels, **options).certificate

    for model in (result, result.predictor.score):
        assert code_of(audit("support", model)) is Code.LEARNT_CHECKED_LABELS
        assert audit("unseen", model).proven


def by_chance(head, relation, tails):
    return np.random.default_rng(0).random(len(tails))


@pytest.mark.parametrize("model", [SMALL, by_chance])
@pytest.mark.parametrize("fault", [None, "relations", "backwards"])
def test_the_parts_of_a_published_split_are_compared(write, model, fault):
    facts = [(f"e{i}", f"r{i % 3}", f"e{(7 * i + 1) % 1000}") for i in range(1, 1_000)]
    facts = [facts[i] for i in np.random.default_rng(0).permutation(len(facts))]
    if fault == "relations":
        facts.sort(key=lambda fact: fact[1])
    test = facts[900:]
    training = facts[:800] + [x[::-1] for x in test if fault == "backwards"]
    data = folder_of(write, train=training, valid=facts[800:900], test=test)
    options = {"epochs": 1} if model is SMALL else {}
    found = pacbound.rank(data, model, split="test", assume_uniform=True, **options)
    codes = {"relations": Code.PARTS_DIFFER, "backwards": Code.PARTS_LINKED}
    assert code_of(found.certificate) is codes.get(fault)


@pytest.mark.parametrize(("tuned_on", "is_proven"), [("valid", True), ("test", False)])
def test_a_test_part_that_the_model_was_tuned_on_shows_beside_the_other(write, tuned_on, is_proven):
    parts = {"train": FACTS[200:], "valid": FACTS[100:200], "test": FACTS[:100]}
    known = {*parts["train"], *parts[tuned_on]}

    def model(head, relation, tails):
        return [float((head, relation, tail) in known) for tail in tails]

    found = pacbound.rank(folder_of(write, **parts), model=model, assume_uniform=True)
    assert found.certificate.proven == is_proven
