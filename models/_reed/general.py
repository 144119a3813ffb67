"""Rebuild any model as a general ReED."""

import copy
from dataclasses import replace

from .layout import Layout
from .network import ReED
from .weights import Matrices


def general_layout(layout: Layout) -> Layout:
    architecture = replace(
        layout.architecture,
        encoder="ramp",
        decoder=layout.decoder.family,
        bases=None,
        blocks=None,
        embed=layout.embeds,
        # A decoder alone has its clipping inside the expanded matrices.
        entity_radius=layout.architecture.entity_radius if layout.depth else None,
    )
    return Layout(architecture, layout.inputs)


def to_general(model: ReED) -> ReED:
    """A float64 general ReED with the same scores. It forms every matrix, so mind the memory."""
    layout, expansion = general_layout(model.layout), model.expand()
    general = ReED(layout.architecture, layout.inputs)
    general.boundary = copy.deepcopy(model.boundary)
    general.cpu().double().requires_grad_(False)
    parts = [*general.layers, general.false_score, general.true_score]
    for part, slots in zip(parts, expansion.layers + expansion.scores, strict=True):
        for name, group in part.named_children():
            assert isinstance(group, Matrices)
            if name in slots:
                group.assign_(slots[name].matrix)
            else:
                group.scale_(group.values.new_zeros(group.count))
    return general
