"""What the validation part chooses, and what it may not reach."""

from pathlib import Path

import numpy as np
import pytest

import pacbound
from pacbound import InputError, rank
from pacbound.core.options import LearningOptions
from pacbound.learn import link_predictor as linking
from pacbound.learn.complex_table import Table
from pacbound.learn.learner import Learner
from pacbound.learn.table_plan import PENALTIES
from pacbound.readers.generated import generated_graph
from tests.commands.test_certifying import same_weights
from tests.commands.test_ranking import FACTS, GRAPH, SMALL, plain_ranks
from tests.wording import naming

TRAIN, VALID, TEST = [x for i, x in enumerate(FACTS) if i % 5 > 1], FACTS[::5], FACTS[1::5]


def folder_of(name, **parts):
    Path(name).mkdir()
    for part, facts in parts.items():
        Path(name, f"{part}.txt").write_text("".join("\t".join(x) + "\n" for x in facts))
    return name


def learnt_with(monkeypatch, mrr_of, held_apart=True):
    """The choice where the validation MRR is this function of the table."""
    tables = []
    monkeypatch.setattr(Table, "step", lambda *_: None)
    monkeypatch.setattr(linking, "TableRanker", lambda table, _: tables.append(table) or table)
    monkeypatch.setattr(linking._Facts, "validation_mrr", lambda _, table: mrr_of(table))
    learner = Learner(GRAPH, pacbound.ModelSpec(**SMALL), LearningOptions())
    parts = (GRAPH.triples[50:], GRAPH.triples[:50]) if held_apart else (GRAPH.triples,)
    return linking.link_predictor(learner, *parts).choice, tables[-1]


@pytest.mark.parametrize("best", PENALTIES)
def test_the_climb_reaches_the_best_penalty(monkeypatch, best):
    choice, _ = learnt_with(monkeypatch, lambda x: 1 / (1 + abs(np.log(x.penalty / best))))
    assert choice.strength == best


def test_no_lower_penalty_is_tried_where_the_higher_one_does_nearly_as_well(monkeypatch):
    tried = set()
    choice, _ = learnt_with(monkeypatch, lambda x: tried.add(x.penalty) or 0.5 - x.penalty / 2)
    assert (choice.strength, tried) == (0.013, {0.013, 0.032})


def test_it_stops_two_looks_after_the_best_and_keeps_that(monkeypatch):
    choice, table = learnt_with(monkeypatch, lambda x: 0.5 + 0.1 * (x.epochs == 24))
    assert (choice.epochs, table.epochs) == (24, 48)


def test_facts_that_were_held_out_for_it_are_learnt_in_the_end(monkeypatch):
    choice, table = learnt_with(monkeypatch, lambda x: x.epochs, held_apart=False)
    assert (choice.epochs, len(table.facts)) == (60, len(GRAPH))


@pytest.mark.parametrize("model", [SMALL, {**SMALL, "decoder": "transe"}], ids=["table", "other"])
def test_a_published_split_learns_train_checks_test_and_filters_by_all(cli, model):
    found = rank(
        folder_of("all", train=TRAIN, valid=VALID, test=TEST), model, split="test", epochs=5
    )
    checked = found._log.pool.names(found._log.split.checked)
    assert sorted(checked) == sorted(TEST) and found.to_dict()["sizes"]["training"] == len(TRAIN)
    for side, ranks in found._ranks.items():
        assert ranks.filtered.tolist() == plain_ranks(
            found.predictor.score, side, checked, {*FACTS}
        )
    other = folder_of("other", train=TRAIN, valid=VALID, test=TEST[:20])
    assert same_weights(
        rank(other, model, split="test", epochs=5).predictor.model, found.predictor.model
    )
    found.save("saved")
    assert cli.json("verify saved")["verified"] and not found.certificate.proven


def test_a_published_validation_part_is_never_learnt(here, monkeypatch):
    sizes, original = [], Table.learn_from
    monkeypatch.setattr(Table, "learn_from", lambda x, y: sizes.append(len(y)) or original(x, y))
    rank(folder_of("all", train=TRAIN, valid=VALID, test=TEST), SMALL, split="test", epochs=5)
    assert set(sizes) == {len(TRAIN)}


def test_a_split_that_cannot_be_taken_is_refused(here):
    with pytest.raises(InputError, match=naming("two", "keep_split")):
        rank(folder_of("two", train=TRAIN, valid=VALID), split="test")
    with pytest.raises(InputError, match=r"^(?!.*leaky).*split='test'"):
        rank(FACTS, split="test")
    with pytest.raises(InputError, match=naming("train.txt", "test.txt", "split='test'")):
        rank(folder_of("leaky", train=TRAIN, test=TEST + TRAIN[:1]), split="test")
    with pytest.raises(InputError, match="both"):
        rank(FACTS, split="test", keep_split=True)
    with pytest.raises(InputError, match=naming("effort", "effect")):
        rank(TEST, lambda head, relation, tails: [0] * len(tails), training=TRAIN, effort=2)


def test_effort_widens_the_default_model_and_lengthens_a_named_one(monkeypatch):
    monkeypatch.setattr(Table, "step", lambda *_: None)
    few = generated_graph(20, 2, 100, kinds=2)
    usual, more, named = (rank(few, *x, effort=y).to_dict() for *x, y in ([1], [8], [SMALL, 8]))
    assert [x["model"]["width"] for x in (usual, more, named)] == [128, 448, 8]
    assert [x["training"]["epochs"] for x in (usual, more, named)] == [60, 101, 480]


def test_a_large_graph_has_few_facts_held_back_and_an_older_result_keeps_its_own(
    cli, write, monkeypatch
):
    write("".join("\t".join(x) + "\n" for x in FACTS), "facts.tsv")
    rank("facts.tsv", SMALL, epochs=1).save("fifth")
    monkeypatch.setattr("pacbound.claims.held_facts.MOST_CHECKED", 30)
    assert rank("facts.tsv", SMALL, epochs=1).to_dict()["sizes"]["checked"] == 30
    assert cli.json("verify fifth")["verified"]
