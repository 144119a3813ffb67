"""A new scorer, design or method fits in without a change elsewhere, and gets nothing unearned."""

import dataclasses
from dataclasses import replace

import numpy as np
import pytest

import pacbound
from pacbound import InputError
from pacbound._certificates.rounds import single_look
from pacbound._designs.design import Design, OwnSplit, RecordedDraw
from pacbound._designs.labelled import labelled_task
from pacbound._graphs.generated import generated_graph
from pacbound._graphs.graph import subset
from pacbound._ladder.evidence import evidence_of
from pacbound._methods import registry
from pacbound._methods.holdout import Holdout
from pacbound._scorers.function import FunctionScorer
from pacbound._scorers.table import TableScorer

FACTS = generated_graph(30, 2, 250, kinds=3)
TASK = labelled_task(FACTS, pacbound.TrainOptions())
TRUE_ONES = set(FACTS.names())


def knows_one_relation(triples):
    return [1 if triple in TRUE_ONES and triple[1] == "rule0" else -1 for triple in triples]


def test_the_holdout_takes_any_scorer():
    scores = np.array(knows_one_relation(TASK.pool.names()), float)
    reversed_table = TableScorer(subset(TASK.pool, slice(None, None, -1)), scores[::-1])
    checked = subset(TASK.pool, TASK.split.checked).names()
    missed = sum(triple in TRUE_ONES and triple[1] == "rule1" for triple in checked)
    expected = pacbound.holdout_bound(missed, len(checked), len(TASK.split.unseen))
    for scorer in (FunctionScorer(knows_one_relation), reversed_table):
        assert Holdout().judge(TASK, scorer).limit.unseen_errors == expected.unseen_errors


def test_a_table_has_no_answer_for_a_triple_that_it_lacks():
    table = TableScorer(subset(FACTS, slice(1)), np.array([3.0]))
    np.testing.assert_equal(table.score(subset(FACTS, slice(2))), [3, np.nan])


def test_an_audit_takes_a_model_in_place_of_its_scores():
    run = pacbound.train(FACTS, {"width": 4}, epochs=2)
    pool, labels = TASK.pool.names(), [x if i % 2 else None for i, x in enumerate(TASK.pool.labels)]
    for model, scores in (
        (run.predictor, run.predictor.score(pool)),
        (knows_one_relation, knows_one_relation(pool)),
    ):
        by_model, by_array = (
            pacbound.audit(pool, scores=x, labels=labels, threshold=0) for x in (model, scores)
        )
        assert by_model.to_dict() == by_array.to_dict()
    with pytest.raises(InputError, match=r"a number for each .* got shape \(1,\)"):
        pacbound.audit(pool, scores=lambda triples: [1], labels=labels)


@dataclasses.dataclass(frozen=True)
class Stratified(Design):
    evidence = "It was drawn relation by relation."


class WeightedDraw(RecordedDraw):
    pass


@pytest.mark.parametrize("name", registry.METHODS)
@pytest.mark.parametrize("design", [Stratified(single_look(0.05)), WeightedDraw(single_look(0.05))])
def test_a_new_design_is_proven_by_no_method_that_does_not_list_it(name, design):
    task, method = replace(TASK, design=design), registry.method_named(name)
    finding = Holdout().judge(task, FunctionScorer(knows_one_relation))
    certificate = method.certificate(task, finding.limit)
    assert not certificate.proven and type(design).__name__ in certificate.withheld
    assert not evidence_of(task, finding.margins, 0.5, independent_graph=True).uniform
    assert method.certificate(TASK, finding.limit).proven


class Cautious(Holdout):
    name, designs = "cautious", (OwnSplit,)

    def judge(self, task, predictor):
        finding = super().judge(task, predictor)
        unseen = len(task.split.unseen)
        limit = replace(finding.limit, unseen_limit=1.0, unseen_errors=unseen, terms={"care": 7})
        return replace(finding, limit=limit)

    def explain(self, certificate):
        return [("Care taken", f"{certificate.terms['care']} units")]


def test_a_new_method_is_one_class_and_one_registration(cli, here, monkeypatch):
    monkeypatch.setitem(registry.METHODS, "cautious", (__name__, "Cautious"))
    text = cli("certify --method cautious --epochs 1 --width 4 --out out").stdout
    assert "vacuous" in text.splitlines()[0] and "7 units" in text
    assert "7 units" in (here / "out/report.html").read_text("utf-8")
    assert cli.json("verify out")["verified"]
