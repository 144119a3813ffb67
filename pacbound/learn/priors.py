"""The priors of a self-certified network. No label of the pool goes into any of them.

A zero prior is centred on weights of 0. A pool prior is centred on a network that was trained
without the pool's labels.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from ..core.graph import Ids, Scores
from ..core.model_spec import ModelSpec
from ..core.network import models
from .boundary import usual_margins
from .label_free import pool_learners, rankers
from .learner import Choice, Learner, Trained, with_own_weights
from .loop import Recipe, hold_to_norm
from .losses import Examples
from .predictor import ExactNetwork, flat_weights, set_weights, weight_groups

# Under a zero prior every weight that is learnt adds to the KL, so the narrowest networks do best.
NARROW = tuple(ModelSpec(encoder="none", decoder="rescal", width=width) for width in (2, 3))
# A zero prior's deviation, as a share of a typical initial weight. It only sets the scale of the
# scores, so one value is enough unless the spec sets a norm; then the second is tried too.
_ZERO_NOISES = (0.6, 1.2)
# Each pool prior accepts one of these shares of the pool, and has one of these pairs of deviations.
# The first of a pair is for the matrices, as a share of their typical entry. The second is for the
# relations' offsets, as a share of a typical margin.
ACCEPTED_SHARES = (0.01, *np.linspace(0.05, 0.95, 19), 0.99)
POOL_NOISES = ((0.05, 0.05), (0.1, 0.3))
_SMALLEST_SIZE = 1e-6


@dataclass(frozen=True, eq=False)
class Prior:
    """A Gaussian prior around the weights of `centre`. The posterior's mean begins at `start`."""

    centre: "models.ReED"
    deviations: Tensor
    start: Tensor
    spec: ModelSpec
    choice: Choice


def _typical_sizes(model: "models.ReED") -> Tensor:
    """Return, for each weight, the root mean square of the weights in its group."""
    sizes = [
        group.square().mean().sqrt().clamp(min=_SMALLEST_SIZE).expand(group.numel())
        for group in weight_groups(model).values()
    ]
    return torch.cat(sizes)


def zero_priors(learner: Learner, edges: Ids) -> tuple[list[Prior], int]:
    """Return the priors that are centred on weights of 0, and their number.

    Each group of matrices has one deviation, in proportion to the size of its initial weights.
    """
    priors = []
    for spec in [learner.spec] if learner.spec.model_fields_set else NARROW:
        own = replace(learner, spec=spec)
        model = own.network(own.limited_edges(edges), Recipe(1, 1), len(edges))
        hold_to_norm(model, spec)
        start, sizes = flat_weights(model), _typical_sizes(model)
        set_weights(model, torch.zeros_like(start))
        for noise in _ZERO_NOISES if spec.norm else _ZERO_NOISES[:1]:
            priors.append(
                Prior(model, noise * sizes, start, spec, Choice("pool", 0, None, "bound"))
            )
    return priors, len(priors)


@dataclass(frozen=True, eq=False)
class _Centre:
    """A possible centre of a pool prior: a network with an offset per relation.

    `errors` is its number of errors on the training labels.
    """

    trained: Trained
    offsets: Scores
    typical_margin: float
    errors: int


def _centres(
    trained: Trained, facts: Ids, candidates: Ids, labelled: Examples
) -> Iterator[_Centre]:
    """Yield a centre for each of the `ACCEPTED_SHARES`, with offsets that accept that share.

    The labels are used only to count each centre's errors.
    """
    network = ExactNetwork(trained.predictor.model)
    usual = usual_margins(network, facts, candidates)
    of_pool, of_labelled = (
        network.margins(triples) - usual[triples[:, 1]]
        for triples in (candidates, labelled.triples)
    )
    for threshold in np.quantile(of_pool, 1 - np.array(ACCEPTED_SHARES)):
        errors = int(((of_labelled > threshold) != labelled.truth).sum())
        yield _Centre(
            trained, -usual - threshold, float(np.abs(of_pool - threshold).mean()), errors
        )


def _around(centre: _Centre, noise: float, offset_noise: float) -> Prior:
    """Return the prior around a centre, with these relative deviations for matrices and offsets."""
    predictor = centre.trained.predictor
    model = with_own_weights(predictor.model)
    matrix_deviations = noise * _typical_sizes(model)
    offsets = torch.from_numpy(centre.offsets)
    model.boundary = models.Boundary.of_offsets(offsets).to(matrix_deviations.device)
    offset_deviation = offset_noise * max(centre.typical_margin, _SMALLEST_SIZE)
    deviations = torch.cat(
        [matrix_deviations, matrix_deviations.new_full(offsets.shape, offset_deviation)]
    )
    return Prior(model, deviations, flat_weights(model), predictor.spec, centre.trained.choice)


def pool_priors(
    learner: Learner, facts: Ids, candidates: Ids, labelled: Examples
) -> tuple[list[Prior], int]:
    """Train networks without the pool's labels, and return the priors around the best centre.

    `facts` are true triples from outside the pool. The labels only pick among the priors. The
    number of all priors that were considered is returned too.
    """
    centres: list[_Centre] = []
    if len(facts):
        for trained in rankers(learner, facts):
            centres += _centres(trained, facts, candidates, labelled)
    if len(facts) < len(candidates):
        triples = np.concatenate([candidates, facts])
        for trained in pool_learners(learner, triples):
            centres += _centres(trained, triples, candidates, labelled)
    best = min(centres, key=lambda centre: centre.errors)
    priors = [_around(best, *noises) for noises in POOL_NOISES]
    return priors, len(centres) * len(POOL_NOISES)
