"""The theorems applied to a trained network."""

import math
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from .._base.errors import InputError
from .._base.network import models
from .._base.records import Count, Delta, Positive, Record, Share
from .._formulas.bounds import Bound, check_form, theorem_bound
from .._formulas.layerwise import NetworkNorms, Stage, bound_from_norms
from .._formulas.stats import Stats, sizes_suffice
from .layout_stats import SAFETY, diffusion_of, layout_fields

if TYPE_CHECKING:
    from .training import Run

_NOT_UNIFORM = "NOT MET: the training triples are not known to be a uniform draw."


class Evidence(Record):
    """The sample to which the theorems apply, and the network's losses on it."""

    train_size: Count
    total_size: Count
    margin: Positive
    margin_loss: Share
    train_error: Share
    delta: Delta
    independent_graph: bool
    uniform: bool


@dataclass(frozen=True, eq=False)
class Measured:
    """A network's norms, taken once and shared by all its bounds."""

    model: "models.ReED"
    evidence: Evidence

    @cached_property
    def expansion(self) -> "models.Expansion":
        if not all(bool(weights.isfinite().all()) for weights in self.model.parameters()):
            raise InputError("the network's weights are not finite, so it has no bound")
        return self.model.expand()

    def stats(self, form: str) -> Stats:
        if check_form(form) == "paper":
            norms = [group.frobenius() for group in self.model.exact_copy().matrices()]
        else:
            norms = [family.norms[:, 1] for family in self.expansion.families()]
        largest = max(float(group.max()) for group in norms)
        return Stats(
            max_norm=max(largest * SAFETY, sys.float_info.min),
            **layout_fields(self.model.layout, form),
            **self.evidence.model_dump(exclude={"train_error", "uniform"}),
        )

    @cached_property
    def norms(self) -> NetworkNorms:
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
                models.LIPSCHITZ[layout.architecture.phi] if "entity" in slots else 1.0,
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

    def qualified(self, bound: Bound) -> Bound:
        if self.evidence.uniform:
            return bound
        return replace(bound, proven=False, assumptions=(*bound.assumptions, _NOT_UNIFORM))

    def bound(self, form: str) -> Bound:
        error = self.evidence.train_error
        if form == "layerwise":
            return self.qualified(bound_from_norms(self.norms, self.stats("explicit"), error))
        family = self.model.layout.decoder.family
        return self.qualified(theorem_bound(family, self.stats(form), form, error))


def ladder_of(model: "models.ReED", evidence: Evidence) -> tuple[dict[str, Bound], list[str]]:
    """The three bounds, or a note on why there are none."""
    if not sizes_suffice(evidence.train_size, evidence.total_size):
        return {}, ["The theorems need 20 checked and 20 unseen triples, so they are not shown."]
    measured = Measured(model, evidence)
    return {form: measured.bound(form) for form in ("paper", "explicit", "layerwise")}, []


def run_stats(run: "Run", form: str = "paper") -> Stats:
    """A trained network's statistics. A named model has other N_w and s in each form."""
    return Measured(run.model, run._evidence).stats(form)


def layerwise_bound(run: "Run") -> Bound:
    """The explicit form's proof, with the trained network's own norms in every layer."""
    return Measured(run.model, run._evidence).bound("layerwise")
