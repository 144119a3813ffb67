"""Score a PyKEEN model, or rebuild it as a ReED.

What PyKEEN calls an interaction, the function that scores a triple, becomes a ReED's decoder.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..core.errors import InputError
from ..core.graph import Graph, Scores
from ..readers.objects import class_names
from .assembly import assemble
from .blueprint import (
    Blueprint,
    DecoderWeights,
    EncoderWeights,
    LayerWeights,
    Rebuilt,
    activations_between,
    agree,
    block_diagonal,
    distance_of,
    frozen_copy,
    no_reed,
    numbered,
    where_known,
)
from .pykeen_scores import own_scores

# For each interaction, our decoder's names for its relation representations, in PyKEEN's order.
_GROUPS = {
    "TransE": ("relation_table",),
    "TransH": ("normals", "relation_table"),
    "TransR": ("relation_table", "projections"),
    "RotatE": ("rotations",),
    "PairRE": ("head_scales", "tail_scales"),
    "RESCAL": ("cores",),
    "DistMult": ("cores",),
    "HolE": ("cores",),
    "ComplEx": ("cores",),
    "SimplE": ("cores",),
    "QuatE": ("cores",),
}
_HAVE_A_NORM = ("TransE", "TransH", "TransR", "PairRE")  # RotatE ignores its p


def unwrapped(interaction: Any) -> Any:
    """Return the interaction without its `ClampedInteraction` wrapper, if that clamps nothing.

    PyKEEN puts SimplE's interaction in such a wrapper, which by default does nothing.
    """
    is_wrapped = "ClampedInteraction" in class_names(interaction, "pykeen")
    return interaction.base if is_wrapped and interaction.clamp_score is None else interaction


def interaction_name(interaction: Any) -> str:
    """Return the name of a supported interaction, such as "TransE", or raise `NoReed`."""
    classes = class_names(interaction, "pykeen")
    for name in _GROUPS:
        if f"{name}Interaction" in classes:
            return name
    raise no_reed(
        f"its interaction is {type(interaction).__name__}, and not one of {', '.join(_GROUPS)}"
    )


def _in_parts(name: str, values: Tensor) -> Tensor:
    """Rearrange complex numbers or quaternions into real rows with one block for each part.

    That is the layout of our decoders. Other values are returned as they are.
    """
    if values.is_complex():
        return torch.cat([values.real, values.imag], dim=1)
    return values.mT.flatten(1) if name == "QuatE" else values


def _simple(interaction: Any, cores: Tensor) -> DecoderWeights:
    """Return the weights of a SimplE decoder, or of the equal DistMult if it swaps no halves."""
    if list(interaction.head_indices) != list(interaction.tail_indices):
        return DecoderWeights("simple", {"cores": cores})
    note = (
        "This SimplE does not swap the tail's two halves, so it is a DistMult of twice the width, "
        "and is imported as one."
    )
    return DecoderWeights("distmult", {"cores": cores / 2}, notes=(note,))


def _transh_with_free_normals(groups: dict[str, Tensor], distance: str) -> DecoderWeights:
    """Return the TransR decoder that equals a TransH whose normals are not of length 1."""
    normals = groups["normals"]
    projections = torch.eye(normals.shape[1]) - normals[:, :, None] * normals[:, None]
    note = (
        "This TransH's normal vectors f are not of length 1, so it is imported as the TransR "
        "with F_r = I − fᵀf."
    )
    own = {"relation_table": groups["relation_table"], "projections": projections}
    return DecoderWeights("transr", own, distance, notes=(note,))


def decoder_weights(
    name: str, interaction: Any, representations: Sequence[Tensor]
) -> DecoderWeights:
    """Convert an interaction and its relation representations to a decoder, or raise `NoReed`."""
    values = [_in_parts(name, x) for x in representations]
    if name == "SimplE":
        return _simple(interaction, torch.cat(values, dim=1))
    if name == "QuatE":  # PyKEEN negates the score
        values = [-values[0]]
    distance = distance_of(interaction.p) if name in _HAVE_A_NORM else "l2"
    if distance == "l2" and name in _HAVE_A_NORM and interaction.power_norm:
        raise no_reed("it squares its distance (power_norm)")
    radius = float(interaction.max_projection_norm) if name == "TransR" else None
    groups = dict(zip(_GROUPS[name], values, strict=True))
    if name == "TransH" and not agree(torch.ones(len(values[0])), groups["normals"].norm(dim=1)):
        return _transh_with_free_normals(groups, distance)
    return DecoderWeights(name.lower(), groups, distance, radius)


_SAMPLE_POINTS = torch.linspace(-50, 50, 1001)[:, None]


def _activation_name(functions: Sequence[Any]) -> str:
    """Return the name of the one activation that all these functions equal, or raise `NoReed`.

    The functions are compared by their values at sample points. None stands for the identity.
    """
    given = [x for x in functions if x is not None]
    after = [x(_SAMPLE_POINTS.clone()) if x is not None else _SAMPLE_POINTS for x in functions]
    if names := activations_between((_SAMPLE_POINTS, values) for values in after):
        return names[0]
    raise no_reed(f"its activation {given[0]!r} is not one whose constant pacbound knows")


def _edge_weights(weighting: Any, sources: Tensor, targets: Tensor) -> Tensor:
    """Return the weight of each edge, or raise `NoReed` if the weights depend on the messages."""
    if weighting.needs_message:
        raise no_reed(f"its {type(weighting).__name__} depends on the messages")
    return weighting(sources, targets)


def _encoder(
    layers: Sequence[LayerWeights],
    activations: Sequence[Any],
    messages: Sequence[tuple[Tensor, Tensor, Tensor, Tensor]],
    edges: Tensor,
) -> EncoderWeights:
    """Build an encoder's description from its layers, their activations and its messages.

    Each item of `messages` is a group of messages, as tensors of sources, kinds, targets and
    weights.
    """
    *ids, weights = (torch.cat(column) for column in zip(*messages, strict=True))
    last_phi = _activation_name(activations[-1:])
    phi = _activation_name(activations[:-1]) if len(layers) > 1 else last_phi
    return EncoderWeights(layers, phi, last_phi, torch.stack(ids, 1), weights, edges)


def _rgcn_layer(layer: Any) -> LayerWeights:
    """Return one R-GCN layer's weights, with the forward matrices before the backward ones.

    Raise `NoReed` unless the layer is decomposed into bases or blocks.
    """
    own, bias, both = layer.self_loop.weight.T, layer.self_loop.bias, (layer.fwd, layer.bwd)
    classes = class_names(layer.fwd, "pykeen")
    if "BasesDecomposition" in classes:
        mixture = torch.block_diag(*(x.base_weights for x in both))
        return LayerWeights(own, bias, torch.cat([x.bases for x in both]), mixture)
    if "BlockDecomposition" in classes:
        return LayerWeights(own, bias, torch.cat([block_diagonal(x.blocks) for x in both]))
    raise no_reed(f"its decomposition is {type(layer.fwd).__name__}")


def rgcn_weights(rgcn: Any, relations: int) -> EncoderWeights:
    """Return the layers and the graph of PyKEEN's R-GCN encoder."""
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
    """Return one CompGCN layer's weights as a matrix and a bias for each kind of edge.

    For a fixed relation, each of CompGCN's compositions is an affine function of the entity's row.
    Batch normalisation in evaluation mode is affine too, so both fold into the matrix and the bias.
    """
    norm, width = layer.bn, of_relations.shape[1]
    gains = norm.weight / (norm.running_var + norm.eps).sqrt()
    bias = (0 if layer.bias is None else layer.bias.bias) - norm.running_mean

    def affine(relation: Tensor, matrix: Tensor) -> tuple[Tensor, Tensor]:
        """Return the matrix and the bias of a message under this relation.

        They are divided by 3 because PyKEEN averages forward, backward and self-loop messages.
        """
        rows = torch.cat([torch.eye(width), torch.zeros(1, width)])
        made = layer.composition(rows, relation.expand_as(rows)) @ matrix * gains / 3
        return made[:-1] - made[-1], made[-1]

    forward = [affine(relation, layer.w_fwd) for relation in of_relations[0::2]]
    backward = [affine(relation, layer.w_bwd) for relation in of_relations[1::2]]
    matrices, biases = (torch.stack(x) for x in zip(*forward, *backward, strict=True))
    own, own_bias = affine(layer.self_loop, layer.w_loop)
    return LayerWeights(own, own_bias + bias * gains + norm.bias, matrices, message_biases=biases)


def compgcn_weights(combined: Any, relations: int) -> EncoderWeights:
    """Return the layers and the graph of PyKEEN's CompGCN encoder."""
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


# The attributes in which PyKEEN's encoders cache their last output. That may have been computed
# with dropout, so a copy of the model must not use it.
_CACHES = ("enriched_embeddings", "enriched_representations")
_COMPGCN = (
    "CompGCN is imported with a matrix per relation, into which its composition and its batch "
    "norm are multiplied. The theorem as printed counts those matrices."
)


def _factory_in(*given: Any) -> Any:
    """Return the first triples factory among the arguments, or raise an error if there is none.

    A `Dataset` gives its training factory, and a list or tuple is judged by its first item.
    """
    for data in given:
        first = data[0] if isinstance(data, list | tuple) and data else data
        if "Dataset" in class_names(first, "pykeen"):
            return first.training
        if "CoreTriplesFactory" in class_names(first, "pykeen"):
            return first
    raise InputError(
        "a PyKEEN model knows its triples by id alone; pass its Dataset as the data, or its "
        "TriplesFactory as training"
    )


def _by_id(ids: Mapping[str, int], count: int) -> list[str]:
    """Return the names in the order of their ids, with a placeholder for each unused id.

    The model has a row for every id, even one that the factory gives no name.
    """
    names = {number: name for name, number in ids.items()}
    return [names.get(number, f"(unused id {number})") for number in range(count)]


def _names(model: Any, factory: Any) -> tuple[list[str], list[str]]:
    """Return the names of the model's entities and relations, in the order of their ids.

    Raise an error if the factory and the model differ in their numbers of either.
    """
    own = model.num_entities, model.num_real_relations
    given = factory.num_entities, factory.real_num_relations
    if own != given:
        raise InputError(
            f"the model has {own[0]:,} entities and {own[1]:,} relations, but the data "
            f"{given[0]:,} and {given[1]:,}; pass the data that this model was trained with"
        )
    if not hasattr(factory, "entity_to_id"):
        return numbered(own[0]), numbered(own[1])
    return _by_id(factory.entity_to_id, own[0]), _by_id(factory.relation_to_id, own[1])


def _table(representation: Any) -> Tensor:
    """Return all the rows of a PyKEEN representation, with any normaliser applied.

    Raise `NoReed` for a kind of representation that cannot be rebuilt.
    """
    if not class_names(representation, "pykeen") & {"Embedding", "SingleCompGCNRepresentation"}:
        raise no_reed(
            f"it has a {type(representation).__name__}, and not an Embedding, R-GCN or CompGCN"
        )
    return representation(indices=None)


def _inputs(model: Any, name: str) -> tuple[Tensor, EncoderWeights | None]:
    """Return the entity rows that enter the model, and its encoder, or None if it has none.

    Raise `NoReed` if the rows are made in a way that a ReED cannot follow.
    """
    representations, relations = model.entity_representations, model.num_real_relations
    first, classes = representations[0], class_names(representations[0], "pykeen")
    if not classes & {"RGCNRepresentation", "SingleCompGCNRepresentation"}:
        return torch.cat([_in_parts(name, _table(x)) for x in representations], dim=1), None
    if len(representations) > 1 or first.normalizer is not None:
        raise no_reed("its encoder's rows are normalised, or joined with others")
    if "RGCNRepresentation" in classes:
        return _table(first.entity_embeddings), rgcn_weights(first, relations)
    combined = first.combined
    return _table(combined.entity_representations), compgcn_weights(combined, relations)


def pykeen_margins(given: Any, data: Any, training: Any, pool: Graph) -> Scores:
    """Score the pool with a PyKEEN model, which need not be a ReED. Unknown names give NaN."""
    entities, relations = _names(given, _factory_in(training, data))
    model = frozen_copy(given, _CACHES)
    return where_known(pool, entities, relations, partial(own_scores, model))


def from_pykeen(given: Any, data: Any, training: Any) -> Rebuilt:
    """Rebuild a PyKEEN model as a ReED, or raise `NoReed`."""
    if not hasattr(given, "interaction"):
        raise no_reed(f"{type(given).__name__} has no interaction of entity and relation rows")
    name = interaction_name(unwrapped(given.interaction))
    if given.predict_with_sigmoid:
        raise no_reed("its scores pass through a sigmoid; set its predict_with_sigmoid to False")
    entities, relations = _names(given, _factory_in(training, data))
    model = frozen_copy(given, _CACHES)
    rows, encoder = _inputs(model, name)
    step = 2 if model.use_inverse_triples else 1  # skip the inverse that follows each relation
    per_relation = [_table(x)[::step] for x in model.relation_representations]
    decoder = decoder_weights(name, unwrapped(model.interaction), per_relation)
    network = assemble(Blueprint(entities, relations, rows, decoder, encoder))
    notes = decoder.notes
    if hasattr(model.entity_representations[0], "combined"):
        notes = (*notes, _COMPGCN)
    return Rebuilt(network, entities, relations, partial(own_scores, model), notes)
