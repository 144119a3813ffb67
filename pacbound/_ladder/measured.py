"""The theorems applied to a trained network."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .._base.assumptions import Assumption
from .._base.errors import InputError
from .._base.network import models
from .._formulas.bounds import Bound, check_form, make_bound
from .._formulas.evaluating import Values
from .._formulas.layerwise import NetworkNorms, Stage, layerwise_inputs
from .._formulas.stats import Stats, sizes_suffice
from .evidence import Evidence
from .layout_stats import SAFETY, diffusion_of, layout_fields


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
            **self.evidence.model_dump(exclude={"train_error"}),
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

    def bound_from(
        self, form: str, inputs: Values, more_assumptions: Sequence[Assumption] = ()
    ) -> Bound:
        stats = self.stats("paper" if form == "paper" else "explicit")
        theorem = self.model.layout.decoder.family
        return make_bound(theorem, form, stats, inputs, self.evidence.train_error, more_assumptions)

    def bound(self, form: str) -> Bound:
        """The paper, explicit or layerwise form."""
        if form == "layerwise":
            return self.bound_from(form, layerwise_inputs(self.norms, self.stats("explicit")))
        return self.bound_from(form, {})


def ladder_of(model: "models.ReED", evidence: Evidence) -> tuple[dict[str, Bound], list[str]]:
    """The three bounds, or a note on why there are none."""
    if not sizes_suffice(evidence.train_size, evidence.total_size):
        return {}, ["The theorems need 20 checked and 20 unseen triples, so they are not shown."]
    measured = Measured(model, evidence)
    return {form: measured.bound(form) for form in ("paper", "explicit", "layerwise")}, []
