"""Training once on all the training labels, as `train` and each run of a sweep do."""

from dataclasses import replace

import numpy as np
import torch

from ..claims.guards import after_label_test, after_shift_test
from ..claims.held_back import labelled_log, paper_log
from ..claims.log import Log
from ..core.devices import fast_arithmetic
from ..core.errors import InputError, option
from ..core.graph import Graph, Scores
from ..core.model_spec import ModelSpec, margin_of
from ..core.options import TrainOptions
from ..core.progress import Progress
from ..theory.penalty import bound_penalty
from .learner import Learner, Trained
from .losses import Penalty, examples_of
from .predictor import Predictor


def train_log(graph: Graph, options: TrainOptions) -> Log:
    """Return the log of a training run: its pool and split, tested for signs of a biased split."""
    log = paper_log(graph, options) if options.protocol == "paper" else labelled_log(graph, options)
    # The shift test gets no scores. The model learns the checked labels, so its scores would differ
    # between checked and unseen triples in any split.
    return replace(after_label_test(after_shift_test(log, None)), files=graph.source.files)


def _penalty(spec: ModelSpec, options: TrainOptions) -> Penalty | None:
    """Return the term that adds the bound to the loss, or None if the options ask for none.

    Raise an error if the norms are fixed, since the term could then change nothing.
    """
    if not options.penalty:
        return None
    if spec.norm and spec.normalise == "exact":
        raise InputError(
            f"every matrix is rescaled to the norm {spec.norm:g}, so {option('penalty')} cannot "
            f"lower it; pass {option('normalise', 'clip')} too"
        )
    return lambda model: options.penalty * bound_penalty(model, margin_of(options))


def trained_once(log: Log, spec: ModelSpec, options: TrainOptions, progress: Progress) -> Trained:
    """Train one network on the labels of both the support and the checked triples.

    Under the standard protocol, only the support's labels go into its graph and its settings.
    """
    pool, split = log.pool, log.split
    training = examples_of(pool, np.concatenate([split.support, split.checked]))
    support = training if options.protocol == "paper" else examples_of(pool, split.support)
    return Learner(pool, spec, options, progress, _penalty(spec, options)).learn(support, training)


def margins_under(protocol: str, predictor: Predictor, pool: Graph) -> Scores:
    """Return the predictor's margins on the pool, in the precision that the protocol uses.

    That is single precision for the paper's protocol, as its authors measure them, and otherwise
    double.
    """
    if protocol != "paper":
        return predictor.score(pool)
    model = predictor.model
    with torch.no_grad(), fast_arithmetic():
        return model.margins(model.batch(pool.triples)).cpu().numpy()
