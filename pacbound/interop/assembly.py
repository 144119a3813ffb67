"""Build a ReED from a `Blueprint`, the weights that were read from another library's model.

All layers of a ReED have one width, so narrower weights are padded with zeros.

A ReED has no biases. If the model has any, the last coordinate of every representation holds a
constant, and a bias becomes the matrix row that is multiplied by this constant. It then counts in
the bound like any other weight.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..core.devices import available_bytes, needed_bytes
from ..core.errors import InputError
from ..core.network import models
from .blueprint import Blueprint, EncoderWeights, LayerWeights, no_reed


def _padded(matrices: Tensor, *shape: int) -> Tensor:
    """Pad the tensor's last dimensions with zeros, up to `shape`."""
    missing = [(0, size - matrices.shape[-place]) for place, size in enumerate(shape[::-1], 1)]
    return functional.pad(matrices, [amount for pair in missing for amount in pair])


def _spread(rows: Tensor, parts: int, width: int) -> Tensor:
    """Pad rows with zeros to `width`, padding each of their `parts` equal blocks separately.

    The blocks are the real and imaginary parts of complex numbers, or a quaternion's four parts.
    """
    return torch.cat([_padded(part, width // parts) for part in rows.chunk(parts, -1)], -1)


def _put(group: Any, matrices: Tensor) -> None:
    """Overwrite a group of the ReED's learnable matrices with these values."""
    stacked = matrices.reshape(group.count, *group.shape)
    group.assign_(stacked.__getitem__)


def _has_biases(encoder: EncoderWeights | None) -> bool:
    """Return whether any layer has a bias, of its own or on its messages."""
    layers = encoder.layers if encoder else ()
    return any(x.bias is not None or x.message_biases is not None for x in layers)


def _shared_bases(encoder: EncoderWeights) -> int | None:
    """Return the number of bases if all layers have the same number, and otherwise None."""
    counts = {None if x.mixture is None else len(x.matrices) for x in encoder.layers}
    return counts.pop() if len(counts) == 1 else None


def _width(blueprint: Blueprint) -> int:
    """Return the smallest width of a ReED that holds the weights and any constant for biases.

    Raise `NoReed` if a HolE decoder would need padding, which would change its scores.
    """
    encoder, decoder = blueprint.encoder, blueprint.decoder
    widths = [x.own.shape[1] for x in encoder.layers] if encoder else []
    if blueprint.rows is not None and not blueprint.rows_are_features:
        widths.append(blueprint.rows.shape[1])
    needed = max(widths) + _has_biases(encoder)
    needed = max(needed, *(weights.shape[-1] for weights in decoder.groups.values()))
    if decoder.name == "hole" and needed != decoder.groups["cores"].shape[1]:
        raise no_reed("its HolE decoder is narrower than its layers with their biases")
    parts = models.DECODERS[decoder.name].width_multiple
    return parts * math.ceil(needed / parts)


def _layout(blueprint: Blueprint) -> "models.Layout":
    """Return the architecture and inputs of the ReED that will hold the blueprint's weights."""
    encoder, decoder = blueprint.encoder, blueprint.decoder
    sizes = len(blueprint.entities), len(blueprint.relations)
    fields: dict[str, Any] = {
        "decoder": decoder.name,
        "width": _width(blueprint),
        "distance": decoder.distance,
        "projection_radius": decoder.projection_radius,
    }
    if encoder is None:
        return models.Layout(models.Architecture(layers=0, **fields), models.GraphInputs(*sizes))
    features = blueprint.rows if blueprint.rows_are_features else None
    if features is not None and _has_biases(encoder):
        features = functional.pad(features, (0, 1), value=1)
    architecture = models.Architecture(
        encoder="rgcn",
        layers=len(encoder.layers),
        aggregator="relation-mean",  # unused, since each message has a weight of its own
        phi=encoder.phi,
        last_phi=encoder.last_phi,
        bases=_shared_bases(encoder),
        embed=blueprint.rows is not None and features is None,
        **fields,
    )
    inputs = models.GraphInputs(
        *sizes,
        edges=encoder.edges.numpy(),
        entity_features=None if features is None else features.numpy(),
        messages=encoder.messages.numpy(),
        divisors=(1 / encoder.weights.numpy()).astype(np.float32),
    )
    return models.Layout(architecture, inputs)


def _fill_layer(
    layer: Any, weights: LayerWeights, constant: float | None, is_one_hot: bool
) -> None:
    """Copy one layer's weights and biases into a layer of the ReED.

    `constant` is the last coordinate of the rows that enter the layer, or None if the model has no
    biases.
    """
    shape, bases = layer.own.shape, layer.architecture.bases
    own = _padded(weights.own, *shape)
    matrices = _padded(
        weights.matrices if bases else weights.per_kind(), layer.entity.count, *shape
    )
    if constant is not None:
        met_by_constant = slice(None) if is_one_hot else slice(-1, None)
        own[met_by_constant, -1] = 1
        if weights.bias is not None:
            own[met_by_constant] += _padded(weights.bias, shape[1]) / constant
        if weights.message_biases is not None:
            matrices[:, -1] = _padded(weights.message_biases, len(matrices), shape[1]) / constant
    _put(layer.own, own)
    _put(layer.entity, matrices)
    if bases and weights.mixture is not None:
        _put(layer.mixture, _padded(weights.mixture, *layer.mixture.shape))


def _fill_encoder(model: "models.ReED", encoder: EncoderWeights, rows: Tensor | None) -> None:
    """Copy the input embedding, if there is one, and the weights of all layers into the ReED."""
    layers: list[Any] = list(model.layers)
    constant = 1.0 if _has_biases(encoder) else None
    if model.layout.embeds and rows is not None:
        table = _padded(rows, *layers[0].own.shape)
        if constant:
            table[:, -1] = constant
        _put(layers.pop(0).own, table)
    for depth, (layer, weights) in enumerate(zip(layers, encoder.layers, strict=True)):
        _fill_layer(layer, weights, constant, is_one_hot=rows is None and depth == 0)
        if constant:
            constant = float(models.activation(layer.phi)(torch.tensor(constant)))


def _fill_translations(model: "models.ReED", translations: Tensor) -> None:
    """Set the relation matrices so that the decoder adds these translations.

    The first matrix maps each relation's one-hot row to its translation, and all later matrices are
    the identity.
    """
    layers: list[Any] = list(model.layers)
    decoder: Any = model.true_score
    first, *later = [*(layer.update for layer in layers), decoder.relation_table]
    _put(first, _padded(translations, *first.shape))
    for group in later:
        _put(group, torch.eye(group.shape[0]))


def _fill_decoder(model: "models.ReED", blueprint: Blueprint) -> None:
    """Copy the decoder's weights into the ReED's score for true."""
    width, parts = model.layout.architecture.width, model.layout.decoder.width_multiple
    decoder: Any = model.true_score
    if blueprint.encoder:  # T_ent only selects the last layer's coordinates, without the padding
        table = torch.eye(width, blueprint.encoder.layers[-1].own.shape[1])
    else:
        assert blueprint.rows is not None
        table = blueprint.rows
    _put(decoder.entity_table, _spread(table, parts, width))
    for name, weights in blueprint.decoder.groups.items():
        if name == "relation_table":
            _fill_translations(model, weights)
        elif weights.ndim == 3:
            _put(getattr(decoder, name), _padded(weights, width, width))
        else:
            _put(getattr(decoder, name), _spread(weights, parts, width))


def assemble(blueprint: Blueprint) -> "models.ReED":
    """Build the ReED whose score for true, f[1], is the blueprint's score, and whose f[0] is 0.

    Raise an error if it would not fit in memory.
    """
    layout = _layout(blueprint)
    needed, room = needed_bytes(layout, 0), available_bytes(torch.device("cpu"))
    if needed > room:
        raise InputError(
            f"as a ReED this model needs about {needed / 1e9:,.1f} GB of memory, and "
            f"{room / 1e9:,.1f} GB are free; import a narrower one"
        )
    model = models.ReED(layout.architecture, layout.inputs)
    for group in model.matrices():
        group.scale_(torch.zeros(group.count))
    if blueprint.encoder:
        _fill_encoder(model, blueprint.encoder, blueprint.rows)
    _fill_decoder(model, blueprint)
    shift_scores(model, blueprint.decoder.offset)
    return model


def shift_scores(model: "models.ReED", offset: float) -> None:
    """Add `offset` to every triple's score for true, by changing the model's boundary in place."""
    if not offset:
        return
    if model.boundary is None:
        model.boundary = models.Boundary.of_offsets(torch.zeros(model.layout.inputs.relations))
    model.boundary.offsets.add_(offset)
