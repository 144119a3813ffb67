"""PyKEEN's R-GCN and CompGCN as layers with a matrix per kind of edge.

The kinds are the R relations, their inverses and the self-loop.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._readers.objects import class_names
from .blueprint import EncoderWeights, LayerWeights, activations_between, block_diagonal, no_reed

_SAMPLE_POINTS = torch.linspace(-50, 50, 1001)[:, None]


def _activation_name(functions: Sequence[Any]) -> str:
    """The one that all of them are. None is the identity."""
    given = [x for x in functions if x is not None]
    after = [x(_SAMPLE_POINTS.clone()) if x is not None else _SAMPLE_POINTS for x in functions]
    if names := activations_between((_SAMPLE_POINTS, values) for values in after):
        return names[0]
    raise no_reed(f"its activation {given[0]!r} is not one whose constant pacbound knows")


def _edge_weights(weighting: Any, sources: Tensor, targets: Tensor) -> Tensor:
    if weighting.needs_message:
        raise no_reed(f"its {type(weighting).__name__} depends on the messages")
    weights: Tensor = weighting(sources, targets)
    return weights


def _encoder(
    layers: Sequence[LayerWeights],
    activations: Sequence[Any],
    messages: Sequence[tuple[Tensor, Tensor, Tensor, Tensor]],
    edges: Tensor,
) -> EncoderWeights:
    """`messages` come in groups of sources, kinds, targets and weights."""
    *ids, weights = (torch.cat(column) for column in zip(*messages, strict=True))
    last_phi = _activation_name(activations[-1:])
    phi = _activation_name(activations[:-1]) if len(layers) > 1 else last_phi
    return EncoderWeights(layers, phi, last_phi, torch.stack(ids, 1), weights, edges)


def _rgcn_layer(layer: Any) -> LayerWeights:
    own, bias, both = layer.self_loop.weight.T, layer.self_loop.bias, (layer.fwd, layer.bwd)
    classes = class_names(layer.fwd, "pykeen")
    if "BasesDecomposition" in classes:
        mixture = torch.block_diag(*(x.base_weights for x in both))
        return LayerWeights(own, bias, torch.cat([x.bases for x in both]), mixture)
    if "BlockDecomposition" in classes:
        return LayerWeights(own, bias, torch.cat([block_diagonal(x.blocks) for x in both]))
    raise no_reed(f"its decomposition is {type(layer.fwd).__name__}")


def rgcn_weights(rgcn: Any, relations: int) -> EncoderWeights:
    heads, kinds, tails = rgcn.sources, rgcn.edge_types, rgcn.targets
    weights = torch.ones(len(kinds))
    if rgcn.edge_weighting is not None:
        for kind in kinds.unique():
            own = kinds == kind
            weights[own] = _edge_weights(rgcn.edge_weighting, heads[own], tails[own])
    # In PyKEEN the "forward" matrices carry messages from the tail to the head.
    messages = [(tails, kinds, heads, weights), (heads, kinds + relations, tails, weights)]
    return _encoder(
        [_rgcn_layer(layer) for layer in rgcn.layers],
        [layer.activation for layer in rgcn.layers],
        messages,
        torch.stack([heads, kinds, tails], 1),
    )


def _compgcn_layer(layer: Any, of_relations: Tensor) -> LayerWeights:
    """For a fixed relation, each composition is affine in the entity's row. So is batch norm."""
    norm, width = layer.bn, of_relations.shape[1]
    gains = norm.weight / (norm.running_var + norm.eps).sqrt()
    bias = (0 if layer.bias is None else layer.bias.bias) - norm.running_mean

    def affine(relation: Tensor, matrix: Tensor) -> tuple[Tensor, Tensor]:
        """The matrix and the bias of a message. PyKEEN averages three directions."""
        rows = torch.cat([torch.eye(width), torch.zeros(1, width)])
        made = layer.composition(rows, relation.expand_as(rows)) @ matrix * gains / 3
        return made[:-1] - made[-1], made[-1]

    forward = [affine(relation, layer.w_fwd) for relation in of_relations[0::2]]
    backward = [affine(relation, layer.w_bwd) for relation in of_relations[1::2]]
    matrices, biases = (torch.stack(x) for x in zip(*forward, *backward, strict=True))
    own, own_bias = affine(layer.self_loop, layer.w_loop)
    return LayerWeights(own, own_bias + bias * gains + norm.bias, matrices, message_biases=biases)


def compgcn_weights(combined: Any, relations: int) -> EncoderWeights:
    (heads, tails), kinds = combined.edge_index, combined.edge_type
    weighting = combined.layers[0].edge_weighting
    messages = [
        (heads, kinds, tails, _edge_weights(weighting, heads, tails)),
        (tails, kinds + relations, heads, _edge_weights(weighting, tails, heads)),
    ]
    layers, of_relations = [], combined.relation_representations()
    for layer in combined.layers:
        layers.append(_compgcn_layer(layer, of_relations))
        of_relations = layer.w_rel(of_relations)
    activations = [layer.activation for layer in combined.layers]
    return _encoder(layers, activations, messages, torch.stack([heads, kinds, tails], 1))
