"""Measure a trained network's losses and norms, and compute the bounds that they give."""

import math
import sys
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..claims.classifier import errors_of
from ..claims.log import FIXED_FEATURES, Log
from ..claims.reasons import Code, Reason
from ..core.errors import InputError
from ..core.graph import Scores
from ..core.network import models
from .before_training import SAFETY, diffusion_of, layout_fields
from .bounds import Bound, absent_bound, check_form, make_bound, trivial_gap
from .layerwise import NetworkNorms, Stage, layerwise_inputs
from .statistics import Evidence, Stats, sizes_suffice
from .theorems import STATS_FORMS

BY_WEIGHTS = ("paper", "explicit", "counting", "layerwise")
TOO_SMALL = Reason(Code.TOO_FEW_TRIPLES)


def evidence_of(log: Log, margins: Scores, margin: float, independent_graph: bool) -> Evidence:
    """Return a run's sizes and losses, given the network's margins on the whole pool.

    A tie or NaN counts as an error.
    """
    signed = (margins * log.signs)[log.split.checked]
    margin_loss = float(np.mean(~(signed > margin)))
    full_loss = log.true_mean(errors_of(log, margins)[log.covered])
    return Evidence(
        train_size=len(signed),
        total_size=len(log.covered),
        margin=margin,
        margin_loss=margin_loss,
        train_error=float(np.mean(~(signed > 0))),
        delta=log.level_for_any_model,
        independent_graph=independent_graph,
        uniform=log.doubt is None,
        measured_gap=None if full_loss is None else full_loss - margin_loss,
    )


@dataclass(frozen=True, eq=False)
class Measured:
    """A trained network with its norms, which are measured once and shared by all its bounds."""

    model: "models.ReED"
    evidence: Evidence
    log: Log | None = None

    @cached_property
    def expansion(self) -> "models.Expansion":
        """The network in its general form. It raises an error if a weight is not finite."""
        if not all(bool(weights.isfinite().all()) for weights in self.model.parameters()):
            raise InputError("the network's weights are not finite, so it has no bound")
        return self.model.expand()

    def stats(self, form: str) -> Stats:
        """Return the network's statistics for one form of the theorems.

        The paper form measures the model's own matrices, and the others those of its general form.
        """
        if check_form(form) == "paper":
            norms = [group.frobenius() for group in self.model.exact_copy().matrices()]
        else:
            norms = [family.norms[:, 1] for family in self.expansion.families()]
        largest, entries = max(float(group.max()) for group in norms), None
        if form == "counting":
            entries = sum(x.count * math.prod(x.shape) for x in self.expansion.families())
        return Stats(
            max_norm=max(largest * SAFETY, sys.float_info.min),
            parameter_count=entries,
            **layout_fields(self.model.layout, form),
            **self.evidence.model_dump(exclude={"train_error", "measured_gap"}),
        )

    @cached_property
    def norms(self) -> NetworkNorms:
        """The norms that the layerwise form needs, each raised slightly to cover rounding error.

        It raises an error if the network's representations overflow.
        """
        layout, expansion = self.model.layout, self.expansion
        rows = [
            (entity * SAFETY, relation * SAFETY)
            for entity, relation in zip(expansion.entity_rows, expansion.relation_rows, strict=True)
        ]
        if not all(math.isfinite(sum(pair)) for pair in rows):
            raise InputError("the network's representations overflow; use a smaller norm")
        layers = [
            Stage(
                {name: slot.spectral_norm * SAFETY for name, slot in slots.items()},
                *rows[depth],
                models.LIPSCHITZ[layout.activations[depth]],
            )
            for depth, slots in enumerate(expansion.layers)
        ]
        decoder = {
            name: max(score[name].spectral_norm for score in expansion.scores) * SAFETY
            for name in expansion.scores[0]
        }
        squares = sum(float(family.norms[:, 1].square().sum()) for family in expansion.families())
        return NetworkNorms(
            layout.decoder.family,
            layers,
            Stage(decoder, *rows[-1]),
            diffusion_of(layout).joint_norm() * SAFETY if layers else 0.0,
            squares * SAFETY,
        )

    def bound(self, form: str) -> Bound:
        """Return the network's `Bound` on the gap, in one of the four forms that read its weights.

        It is not proven if the measured gap contradicts it.
        """
        stats = self.stats(form if form in STATS_FORMS else "explicit")
        inputs = layerwise_inputs(self.norms, stats) if form == "layerwise" else None
        theorem = self.model.layout.decoder.family
        bound = make_bound(theorem, form, stats, inputs, self.evidence.train_error, self.log)
        given = self.model.layout.inputs
        has_features = not (given.entity_features is given.relation_features is None)
        if has_features and FIXED_FEATURES.text not in bound.assumptions:
            bound = bound.resting_on(FIXED_FEATURES)
        return bound.against(self.evidence.measured_gap)


def trivial_bound(evidence: Evidence) -> float:
    """Return the gap that the model would have if every unseen triple were wrong."""
    share = evidence.train_size / evidence.total_size
    return trivial_gap(share, evidence.train_error, evidence.margin_loss)


def bounds_by_weights(network: Measured | Reason, evidence: Evidence) -> dict[str, Bound]:
    """Return the paper, explicit, counting and layerwise bounds, by their form.

    If `network` is a reason, all the bounds are absent for that reason. They are also absent
    if there are too few training or unseen triples.
    """
    if isinstance(network, Measured) and sizes_suffice(evidence.train_size, evidence.total_size):
        return {form: network.bound(form) for form in BY_WEIGHTS}
    reason = network if isinstance(network, Reason) else TOO_SMALL
    return {x: absent_bound(x, reason, evidence.delta, trivial_bound(evidence)) for x in BY_WEIGHTS}
