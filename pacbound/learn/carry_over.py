"""The carry-over method: certify one model, and extend its limit to a second, better trained one.

The second model is wrong only where the first is, or where the two disagree.
"""

import math
from dataclasses import replace

import numpy as np

from ..claims.claim import claim_of
from ..claims.classifier import Finding, Predictions, errors_of, observe, unseen_error
from ..claims.estimators import carried_over
from ..claims.log import Log
from ..core.graph import subset
from .contest import learn_from_support
from .learner import Learner, Trained, with_own_weights
from .loop import Training
from .losses import Examples, examples_of
from .methods import Method
from .predictor import Predictor, support_predictor

# The second model's epochs and learning rate are those of the usual recipe, divided by this.
_GENTLER = 3


class CarryOver(Method):
    """Certifies a model of the support, and adds a second model's disagreements to its limit."""

    def learn(self, log: Log, learner: Learner) -> Trained:
        """Train a first model on the support, and return a copy trained further on every label."""
        return carried_on(learn_from_support(log, learner), log, learner)

    def judge(self, log: Log, predictor: Predictor, seed: int) -> Finding:
        """Return the finding that limits the second model's unseen error by way of the first.

        The limit is that on the first model's errors, plus the two models' disagreements.
        """
        unseen = log.split.unseen
        first, second = support_predictor(predictor).score(log.pool), predictor.score(log.pool)
        checked_errors = errors_of(log, first)[log.split.checked]
        # A tie or NaN in the second model is a disagreement.
        disagreements = int((~(np.sign(first[unseen]) * second[unseen] > 0)).sum())
        error = claim_of(log, unseen_error(log, checked_errors), carried_over(disagreements))
        parts = f"{error.details['first_errors']:,} errors of the first model"
        return Finding(
            "the second model, trained on every known label",
            error,
            observe(log, checked_errors, errors_of(log, second)[unseen]),
            Predictions(second, second),
            rows=(("Made up of", f"{parts}, {disagreements:,} disagreements"),),
            remark=", of the first model",
        )


def carried_on(first: Trained, log: Log, learner: Learner) -> Trained:
    """Return the second model: a copy of the first that is trained further on every known label.

    Half of the unseen triples are added, labelled with the first model's answers, because every
    disagreement with the first model raises the limit.
    """
    split, predictor = log.split, first.predictor
    rows = np.concatenate([split.support, split.checked])
    if first.choice.boundary_labels:  # the boundary suits the pool, and not triples outside it
        rows = np.setdiff1d(rows, log.background)
    known, learner = examples_of(log.pool, rows), replace(learner, spec=predictor.spec)
    unseen = split.unseen[::2]
    answers = predictor.score(subset(log.pool, unseen)) > 0
    examples = Examples(
        np.concatenate([known.triples, log.pool.triples[unseen]]),
        np.concatenate([known.truth, answers]),
    )
    usual = learner.recipe(len(examples), first.choice)
    epochs = math.ceil(usual.epochs / _GENTLER)
    model = with_own_weights(predictor.model)
    recipe = replace(usual, epochs=epochs, learning_rate=usual.learning_rate / _GENTLER)
    training = Training(learner.loss(model, first.choice), examples, recipe, learner.spec)
    training.run_to(epochs, lambda epoch: learner.progress("Training on all labels", epoch, epochs))
    return replace(first, predictor=replace(predictor, model=model, reference=predictor.model))
