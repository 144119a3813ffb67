"""The model behind `rank`. A validation part chooses its penalty, and says when to stop."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..claims.held_facts import facts_of
from ..claims.ranks import SIDES
from ..core.devices import fast_arithmetic
from ..core.graph import Graph, Ids, Scores
from ..core.merging import joined
from ..core.model_spec import ModelSpec
from ..core.network import models
from ..core.options import LearningOptions
from ..core.progress import Progress
from ..core.randomness import Stream
from .asking import Asker, NetworkRanker, Ranker
from .complex_table import Table, product
from .label_free import trained_to_rank
from .learner import Learner, Trained
from .table_plan import PENALTIES, STAGE, TablePlan, suits_a_table

# More effort goes mostly into the default model's width, which helps most.
_POWER_OF_WIDTH, _POWER_OF_EPOCHS = 0.6, 0.25
# With fewer facts to learn from, a choice would be luck.
_FEWEST_TO_VALIDATE = 200
_HELD_SHARE = 0.1
# So many facts are ranked at each look. Many entities make that slow, so there they are fewer.
_MOST_VALIDATED, _FEWEST_VALIDATED, _SCORES_PER_LOOK = 5_000, 1_000, 60_000_000
_LOOKS, _PATIENCE, _FEWEST_TRIALS = 5, 2, 2
# A penalty must beat the one before it by this factor. Closer calls are noise, the more so since
# the checked facts count as wrong answers in validation.
_CLEARLY = 1.015

# For the models that no table can train.
_OTHER_PENALTIES = {"sm": (0.055, 0.035, 0.02), "td": (0.01, 0.003, 0.001)}
_MOST_SEARCHED, _OTHER_EPOCHS, _OTHER_STEPS = 100_000, 30, 6


@dataclass(frozen=True, eq=False)
class _Facts:
    """Those to learn from, and to validate on. Ranks are filtered by these, and no checked ones.

    `in_the_end` are those that the finished model may have learnt. A published validation part is
    not among them.
    """

    used: Ids
    held: Ids
    known: Ids
    in_the_end: Ids

    @classmethod
    def of(cls, learner: Learner, training: Ids, validation: Ids | None) -> "_Facts":
        stream, entities = Stream(learner.options.seed, "learning"), len(learner.pool.entities)
        most = min(max(_SCORES_PER_LOOK // entities, _FEWEST_VALIDATED), _MOST_VALIDATED)
        if validation is not None:
            known = np.concatenate([training, validation])
            return cls(training, stream.shuffled(validation)[:most], known, training)
        size = min(round(_HELD_SHARE * len(training)), most)
        shuffled = stream.shuffled(training)
        return cls(shuffled[size:], shuffled[:size], training, training)


class _Validation:
    def __init__(self, facts: _Facts, entities: int) -> None:
        self.held = facts.held
        self.askers = [Asker.of(side, entities, facts.used, facts.known) for side in SIDES]

    def mrr(self, ranker: Ranker) -> float:
        ranks = [asker.filtered_ranks(ranker, self.held) for asker in self.askers]
        return float(np.mean(1 / np.array(ranks)))


class TableRanker:
    """In single precision, which is good enough for a choice."""

    description, sides = "a table", SIDES

    def __init__(self, table: Table, graph: Graph) -> None:
        self.rows, self.entities, self.relations = table.mean, graph.entities, graph.relations

    def scores(self, entities: Ids, relations: Ids, side: str) -> Scores:
        rows, count = self.rows, len(self.entities)
        queries = product(rows[entities], rows[count + relations], side == "head")
        with fast_arithmetic():
            scores: Scores = (queries.flatten(1) @ rows[:count].flatten(1).T).cpu().numpy()
        return scores


class _Trial(NamedTuple):
    rung: int
    mrr: float
    table: Table


class _Search:
    """Each penalty gets a fifth of the epochs, and the best one goes on from there."""

    def __init__(self, plan: TablePlan, facts: _Facts) -> None:
        self.plan, self.facts, self.stride = plan, facts, round(plan.epochs / _LOOKS)
        self.validation = _Validation(facts, len(plan.learner.pool.entities))
        self.trials, self.last_mrr = 0, 0.0

    def _run(self, table: Table, epochs: int) -> None:
        plan, tell = self.plan, self.plan.learner.progress
        total = plan.epochs + (max(self.trials, _FEWEST_TRIALS) - 1) * self.stride
        plan.run(table, epochs, lambda: tell(STAGE, len(plan.seconds), total))

    def _mrr_after(self, table: Table, epochs: int) -> float:
        self._run(table, epochs)
        return self.validation.mrr(TableRanker(table, self.plan.learner.pool))

    def _trial(self, rung: int) -> _Trial:
        self.trials += 1
        table = self.plan.start(self.facts.used, PENALTIES[rung])
        self.last_mrr = self._mrr_after(table, self.stride)
        return _Trial(rung, self.last_mrr, table)

    def _climbed(self, best: _Trial, step: int) -> _Trial:
        while best.rung + step in range(len(PENALTIES)):
            trial = self._trial(best.rung + step)
            if trial.mrr <= _CLEARLY * best.mrr:
                break
            best = trial
        return best

    def _winner(self) -> _Trial:
        """From the usual penalty upward while that helps, or downward if it plainly hurt."""
        first = PENALTIES.index(self.plan.usual_penalty)
        best = self._climbed(self._trial(first), 1)
        # The MRR flattens toward its peak, so a step down gains less than the step up has lost.
        may_gain = best.rung == first and best.mrr > _CLEARLY**2 * self.last_mrr
        return self._climbed(best, -1) if may_gain else best

    def _best_look(self, table: Table, highest: float, last: int) -> tuple[Tensor, int]:
        """Train until the MRR stops rising. Returns the best rows, and their epoch."""
        rows, epoch = table.mean.clone(), table.epochs
        while table.epochs < min(last, epoch + _PATIENCE * self.stride):
            mrr = self._mrr_after(table, min(self.stride, last - table.epochs))
            if mrr > highest:
                highest, epoch = mrr, table.epochs
                rows.copy_(table.mean)
        return rows, epoch

    def trained(self) -> Trained:
        plan, facts = self.plan, self.facts
        _, highest, table = self._winner()
        # Facts that were held out of the training part are learnt in the last epochs.
        saved_for_all = self.stride if len(facts.in_the_end) > len(facts.used) else 0
        last = plan.epochs - saved_for_all
        if plan.learner.options.epochs:
            self._run(table, last - table.epochs)
            rows, epoch = table.mean, table.epochs
        else:
            rows, epoch = self._best_look(table, highest, last)
        if saved_for_all:
            table.learn_from(facts.in_the_end)
            self._run(table, saved_for_all)
            rows, epoch = table.mean, table.epochs
        plan.learner.progress(STAGE, len(plan.seconds), len(plan.seconds))
        return plan.trained(rows, table.penalty, epoch)


def _any_network(learner: Learner, facts: _Facts, longer: float) -> Trained:
    """Its rate falls to 0 over a fixed number of epochs, so each penalty is trained to the end."""
    penalties = _OTHER_PENALTIES[models.DECODERS[learner.spec.decoder].family]

    def trained(rows: Ids, penalty: float) -> Trained:
        return trained_to_rank(learner, rows, penalty, _OTHER_EPOCHS, _OTHER_STEPS, longer)

    if not _FEWEST_TO_VALIDATE <= len(facts.in_the_end) <= _MOST_SEARCHED:
        return trained(facts.in_the_end, penalties[1])
    validation = _Validation(facts, len(learner.pool.entities))
    best = max(
        (trained(facts.used, penalty) for penalty in penalties),
        key=lambda entrant: validation.mrr(NetworkRanker(entrant.predictor)),
    )
    if len(facts.used) == len(facts.in_the_end):
        return best
    assert best.choice.strength is not None
    return trained(facts.in_the_end, best.choice.strength)


def default_model(entities: int, facts: int, effort: float = 1) -> ModelSpec:
    """Width helps unless the entities are few, and there is time for it if the facts are."""
    usual = 256 if entities >= 1_000 and facts <= 60_000 else 128
    width = 32 * math.ceil(usual * effort**_POWER_OF_WIDTH / 32)
    return ModelSpec(encoder="none", decoder="complex", width=width)


def link_predictor(
    learner: Learner, training: Ids, validation: Ids | None = None, effort: float = 1
) -> Trained:
    """Without a `validation` part, some training facts are held out for a while."""
    longer = effort
    if not learner.spec.model_fields_set:
        spec = default_model(len(learner.pool.entities), len(training), effort)
        learner, longer = replace(learner, spec=spec), effort**_POWER_OF_EPOCHS
    facts = _Facts.of(learner, training, validation)
    if not suits_a_table(learner):
        return _any_network(learner, facts, longer)
    plan = TablePlan.of(learner, len(training), longer)
    if len(training) < _FEWEST_TO_VALIDATE or plan.epochs < _LOOKS:
        return plan.train(training, plan.usual_penalty)
    return _Search(plan, facts).trained()


def candidate_scores(graph: Graph, candidates: Graph, progress: Progress) -> Scores:
    """From a link predictor that learns the graph's facts, and nothing of the candidates' truth."""
    facts = facts_of(graph)
    both = joined(graph.name, [facts, candidates])
    learner = Learner(both, ModelSpec(), LearningOptions(), progress)
    return link_predictor(learner, both.triples[: len(facts)]).predictor.score(candidates)
