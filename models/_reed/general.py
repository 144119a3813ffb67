"""Rebuild any model as a general ReED."""

import copy
from dataclasses import replace

from .layout import Layout
from .network import ReED
from .weights import Matrices


def general_layout(layout: Layout) -> Layout:
    """Return the layout of the general form: RAMP layers and the general TD or SM decoder."""
    architecture = replace(
        layout.architecture,
        encoder="ramp",
        decoder=layout.decoder.family,
        bases=None,
        blocks=None,
        embed=layout.embeds,
        # Without an encoder, the decoder's general matrices already include the clipping.
        entity_radius=layout.architecture.entity_radius if layout.depth else None,
    )
    return Layout(architecture, layout.inputs)


def to_general(model: ReED) -> ReED:
    """Return a general ReED in float64 that gives the same scores as the model.

    It stores every matrix of the general form in full, which can take much memory.
    """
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
