"""Carry-over: a second model is wrong only where the first is, or where the two disagree."""

import math
from dataclasses import replace

import numpy as np

from .._certificates.holdout import RIGHT_LABELS, UNIFORM_DRAW, share_above
from .._designs.design import UNIFORM_DESIGNS
from .._designs.task import Task
from .._graphs.graph import subset
from .._learning.contest import learn_from_support
from .._learning.learner import Learner, Trained, with_own_weights
from .._learning.loop import fit
from .._learning.losses import Examples, examples_of
from .._scorers.network import Predictor, support_predictor
from .certificate import Certificate, Finding, Limit
from .method import Method
from .observing import errors_of, holdout_of, observe

_FROZEN_FIRST = "The first model and its threshold were fixed without the checked triples' labels."
# The second model trains for this much less time, and this much more slowly, than the first.
_GENTLER = 3


class CarryOver(Method):
    name = "carry-over"
    designs = UNIFORM_DESIGNS

    def learn(self, task: Task, learner: Learner) -> Trained:
        return carried_on(learn_from_support(task, learner), task, learner)

    def judge(self, task: Task, predictor: Predictor) -> Finding:
        unseen = task.split.unseen
        first, second = support_predictor(predictor).score(task.pool), predictor.score(task.pool)
        checked_errors = errors_of(task, first)[task.split.checked]
        first_bound = holdout_of(task, int(checked_errors.sum()))
        assert first_bound.unseen_errors is not None
        # A tie or NaN in the second model is a disagreement.
        agree = np.sign(first[unseen]) * second[unseen] > 0
        disagreements = int((~agree).sum())
        most = min(len(unseen), first_bound.unseen_errors + disagreements)
        limit = Limit(
            predictor="the second model, trained on every known label",
            unseen_limit=share_above(most, len(unseen)),
            unseen_errors=most,
            draw=UNIFORM_DRAW,
            frozen=_FROZEN_FIRST,
            other_assumptions=(RIGHT_LABELS,),
            terms={
                "checked_errors": first_bound.errors,
                "first_errors": first_bound.unseen_errors,
                "disagreements": disagreements,
            },
        )
        observed = observe(task, checked_errors, errors_of(task, second)[unseen])
        return Finding(limit, observed, second)

    def checked_error_remark(self) -> str:
        return ", of the first model"

    def explain(self, certificate: Certificate) -> list[tuple[str, str]]:
        errors = certificate.terms["first_errors"]
        disagreements = certificate.terms["disagreements"]
        text = f"{errors:,} errors of the first model, {disagreements:,} disagreements"
        return [("Made up of", text)]


def carried_on(first: Trained, task: Task, learner: Learner) -> Trained:
    """Go on training with every known label.

    Half of the unseen triples join in with the first model's answers, since every disagreement
    with it is paid for.
    """
    split, predictor = task.split, first.predictor
    rows = np.concatenate([split.support, split.checked])
    if first.choice.boundary_labels:  # the boundary suits the pool, and not triples outside it
        rows = np.setdiff1d(rows, task.background)
    known, learner = examples_of(task.pool, rows), replace(learner, spec=predictor.spec)
    unseen = split.unseen[::2]
    answers = predictor.score(subset(task.pool, unseen)) > 0
    examples = Examples(
        np.concatenate([known.triples, task.pool.triples[unseen]]),
        np.concatenate([known.truth, answers]),
    )
    usual = learner.recipe(len(examples), first.choice)
    epochs = math.ceil(usual.epochs / _GENTLER)
    model = with_own_weights(predictor.model)
    fit(
        learner.loss(model, first.choice),
        examples,
        replace(usual, epochs=epochs, learning_rate=usual.learning_rate / _GENTLER),
        learner.spec,
        lambda epoch: learner.progress("Training on all labels", epoch, epochs),
    )
    return replace(first, predictor=replace(predictor, model=model, reference=predictor.model))
