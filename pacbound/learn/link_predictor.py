"""Training the link predictor of `rank`, with a penalty and a last epoch chosen by validation."""

import math
from dataclasses import replace
from functools import cached_property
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

# `effort` scales the default model's width and epochs by these powers. Width helps more.
_POWER_OF_WIDTH, _POWER_OF_EPOCHS = 0.6, 0.25
# With fewer training facts than this, a choice by validation would be luck.
_FEWEST_TO_VALIDATE = 200
_HELD_SHARE = 0.1
# How many facts are ranked in each validation. Ranking is slow with many entities, so the number is
# then lowered to keep to about `_SCORES_AT_MOST` scores.
_MOST_VALIDATED, _FEWEST_VALIDATED, _SCORES_AT_MOST = 5_000, 1_000, 60_000_000
_VALIDATIONS, _PATIENCE, _FEWEST_TRIALS = 5, 2, 2
# A penalty's MRR must beat that of the one before it by this factor. Smaller differences are noise,
# the more so since the checked facts count as wrong answers in validation.
_CLEARLY = 1.015

# The settings for models that cannot be trained as a `Table`.
_OTHER_PENALTIES = {"sm": (0.055, 0.035, 0.02), "td": (0.01, 0.003, 0.001)}
_MOST_SEARCHED, _OTHER_EPOCHS, _OTHER_STEPS = 100_000, 30, 6


class _Facts:
    """The facts to train on (`used`) and to validate on (`held`).

    `held` is a sample of `validation`, or if that is None it is held out of the training facts. The
    finished model may learn all of `training`, but never a `validation` part.
    """

    def __init__(self, learner: Learner, training: Ids, validation: Ids | None) -> None:
        stream, self.entities = Stream(learner.options.seed, "learning"), len(learner.pool.entities)
        most = min(max(_SCORES_AT_MOST // self.entities, _FEWEST_VALIDATED), _MOST_VALIDATED)
        self.training = self.used = self.known = training
        if validation is None:
            size = min(round(_HELD_SHARE * len(training)), most)
            self.held, self.used = np.split(stream.shuffled(training), [size])
        else:
            self.held = stream.shuffled(validation)[:most]
            self.known = np.concatenate([training, validation])

    @cached_property
    def _askers(self) -> list[Asker]:
        """Return an `Asker` for each side, built from the used and the known facts."""
        return [Asker.of(side, self.entities, self.used, self.known) for side in SIDES]

    def validation_mrr(self, ranker: Ranker) -> float:
        """Return a model's filtered MRR on the `held` facts, over heads and tails.

        The ranks are filtered by the training and validation facts, and by no checked ones.
        """
        ranks = [asker.filtered_ranks(ranker, self.held) for asker in self._askers]
        return float(np.mean(1 / np.array(ranks)))


class TableRanker:
    """A `Ranker` that scores with a `Table`'s running mean.

    It computes in single precision, which is good enough for validation.
    """

    description, sides = "a table", SIDES

    def __init__(self, table: Table, graph: Graph) -> None:
        self.rows, self.entities, self.relations = table.mean, graph.entities, graph.relations

    def scores(self, entities: Ids, relations: Ids, side: str) -> Scores:
        """Return each entity's score as the answer to each query."""
        rows, count = self.rows, len(self.entities)
        queries = product(rows[entities], rows[count + relations], side == "head")
        with fast_arithmetic():
            return (queries.flatten(1) @ rows[:count].flatten(1).T).cpu().numpy()


class _Trial(NamedTuple):
    """A briefly trained table and its validation MRR. `position` indexes `PENALTIES`."""

    position: int
    mrr: float
    table: Table


class _Search:
    """The search for a table's penalty and number of epochs.

    Each penalty that is tried gets a fifth of the epochs, and the best one is trained on from
    there.
    """

    def __init__(self, plan: TablePlan, facts: _Facts) -> None:
        self.plan, self.facts, self.stride = plan, facts, round(plan.epochs / _VALIDATIONS)
        self.trials, self.last_mrr = 0, 0.0

    def _run(self, table: Table, epochs: int) -> None:
        """Train the table for `epochs` more epochs, and report the progress of the whole search."""
        plan, tell = self.plan, self.plan.learner.progress
        total = plan.epochs + (max(self.trials, _FEWEST_TRIALS) - 1) * self.stride
        plan.run(table, epochs, lambda: tell(STAGE, len(plan.seconds), total))

    def _mrr_after(self, table: Table, epochs: int) -> float:
        """Train the table for `epochs` more epochs, and return its validation MRR."""
        self._run(table, epochs)
        return self.facts.validation_mrr(TableRanker(table, self.plan.learner.pool))

    def _trial(self, position: int) -> _Trial:
        """Train a table with `PENALTIES[position]` for a fifth of the epochs, and validate it."""
        self.trials += 1
        table = self.plan.start(self.facts.used, PENALTIES[position])
        self.last_mrr = self._mrr_after(table, self.stride)
        return _Trial(position, self.last_mrr, table)

    def _best_along(self, best: _Trial, step: int) -> _Trial:
        """Try further penalties while the MRR clearly improves, and return the best trial."""
        while best.position + step in range(len(PENALTIES)):
            trial = self._trial(best.position + step)
            if trial.mrr <= _CLEARLY * best.mrr:
                break
            best = trial
        return best

    def _winner(self) -> _Trial:
        """Return the trial of the best penalty.

        The search goes up from the usual penalty while that helps. It goes down instead if the
        first step up clearly hurt.
        """
        first = PENALTIES.index(self.plan.usual_penalty)
        best = self._best_along(self._trial(first), 1)
        # The MRR flattens toward its peak, so a step down gains less than the step up has lost.
        may_gain = best.position == first and best.mrr > _CLEARLY**2 * self.last_mrr
        return self._best_along(best, -1) if may_gain else best

    def _train_with_early_stopping(
        self, table: Table, highest: float, last: int
    ) -> tuple[Tensor, int]:
        """Train until the MRR stops rising, and return the best rows with their epoch."""
        rows, epoch = table.mean.clone(), table.epochs
        while table.epochs < min(last, epoch + _PATIENCE * self.stride):
            mrr = self._mrr_after(table, min(self.stride, last - table.epochs))
            if mrr > highest:
                highest, epoch = mrr, table.epochs
                rows.copy_(table.mean)
        return rows, epoch

    def trained(self) -> Trained:
        """Choose the penalty, finish training its table, and return the result as a network."""
        plan, facts = self.plan, self.facts
        _, highest, table = self._winner()
        # Facts that were held out of the training part are learnt in the last epochs.
        saved_for_all = self.stride if len(facts.training) > len(facts.used) else 0
        last = plan.epochs - saved_for_all
        if plan.learner.options.epochs:
            self._run(table, last - table.epochs)
            rows, epoch = table.mean, table.epochs
        else:
            rows, epoch = self._train_with_early_stopping(table, highest, last)
        if saved_for_all:
            table.learn_from(facts.training)
            self._run(table, saved_for_all)
            rows, epoch = table.mean, table.epochs
        plan.learner.progress(STAGE, len(plan.seconds), len(plan.seconds))
        return plan.trained(rows, table.penalty, epoch)


def _any_network(learner: Learner, facts: _Facts, longer: float) -> Trained:
    """Train a link predictor that cannot be a `Table`, choosing its penalty by validation.

    Its learning rate falls to 0 over a fixed number of epochs, so each penalty is trained to the
    end. With very few or very many facts, the middle penalty is taken without a search.
    """
    penalties = _OTHER_PENALTIES[models.DECODERS[learner.spec.decoder].family]

    def trained(rows: Ids, penalty: float) -> Trained:
        return trained_to_rank(learner, rows, penalty, _OTHER_EPOCHS, _OTHER_STEPS, longer)

    if not _FEWEST_TO_VALIDATE <= len(facts.training) <= _MOST_SEARCHED:
        return trained(facts.training, penalties[1])
    best = max(
        (trained(facts.used, penalty) for penalty in penalties),
        key=lambda entrant: facts.validation_mrr(NetworkRanker(entrant.predictor)),
    )
    if len(facts.used) == len(facts.training):
        return best
    assert best.choice.strength is not None
    return trained(facts.training, best.choice.strength)


def default_model(entities: int, facts: int, effort: float = 1) -> ModelSpec:
    """Return the ComplEx model to train if the user names none, with a width to suit the graph.

    It is wider if there are many entities, where width helps, and few enough facts to afford it.
    """
    usual = 256 if entities >= 1_000 and facts <= 60_000 else 128
    width = 32 * math.ceil(usual * effort**_POWER_OF_WIDTH / 32)
    return ModelSpec(encoder="none", decoder="complex", width=width)


def link_predictor(
    learner: Learner, training: Ids, validation: Ids | None = None, effort: float = 1
) -> Trained:
    """Train a link predictor on the `training` facts.

    Without a `validation` part, some training facts are held out to choose the settings, and are
    learnt afterwards.
    """
    longer = effort
    if not learner.spec.model_fields_set:
        spec = default_model(len(learner.pool.entities), len(training), effort)
        learner, longer = replace(learner, spec=spec), effort**_POWER_OF_EPOCHS
    facts = _Facts(learner, training, validation)
    if not suits_a_table(learner):
        return _any_network(learner, facts, longer)
    plan = TablePlan.of(learner, len(training), longer)
    if len(training) < _FEWEST_TO_VALIDATE or plan.epochs < _VALIDATIONS:
        return plan.train(training, plan.usual_penalty)
    return _Search(plan, facts).trained()


def candidate_scores(graph: Graph, candidates: Graph, progress: Progress) -> Scores:
    """Train a link predictor on the graph's facts, and return its scores for the candidates.

    It learns nothing about which candidates are true.
    """
    facts = facts_of(graph)
    both = joined(graph.name, [facts, candidates])
    learner = Learner(both, ModelSpec(), LearningOptions(), progress)
    return link_predictor(learner, both.triples[: len(facts)]).predictor.score(candidates)
