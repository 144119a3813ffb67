"""PyKEEN's interactions as decoders of the catalogue."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._readers.objects import class_names
from .blueprint import DecoderWeights, agree, distance_of, no_reed

# For each interaction, what our decoder calls its relation representations, in PyKEEN's order.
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
    """SimplE's comes in a wrapper that by default does nothing."""
    is_wrapped = "ClampedInteraction" in class_names(interaction, "pykeen")
    return interaction.base if is_wrapped and interaction.clamp_score is None else interaction


def interaction_name(interaction: Any) -> str:
    classes = class_names(interaction, "pykeen")
    for name in _GROUPS:
        if f"{name}Interaction" in classes:
            return name
    raise no_reed(
        f"its interaction is {type(interaction).__name__}, and not one of {', '.join(_GROUPS)}"
    )


def _in_parts(name: str, values: Tensor) -> Tensor:
    """Our rows hold each part of a complex number or a quaternion in a block of its own."""
    if values.is_complex():
        return torch.cat([values.real, values.imag], dim=1)
    return values.mT.flatten(1) if name == "QuatE" else values


def entity_rows(name: str, representations: Sequence[Tensor]) -> Tensor:
    return torch.cat([_in_parts(name, values) for values in representations], dim=1)


def _simple(interaction: Any, cores: Tensor) -> DecoderWeights:
    if list(interaction.head_indices) != list(interaction.tail_indices):
        return DecoderWeights("simple", {"cores": cores})
    note = (
        "This SimplE does not swap the tail's two halves, so it is a DistMult of twice the width, "
        "and is imported as one."
    )
    return DecoderWeights("distmult", {"cores": cores / 2}, notes=(note,))


def _transh_with_free_normals(groups: dict[str, Tensor], distance: str) -> DecoderWeights:
    normals = groups["normals"]
    projections = torch.eye(normals.shape[1]) - normals[:, :, None] * normals[:, None]
    note = (
        "This TransH's normal vectors f are not of length 1, so it is imported as the TransR "
        "with F_r = I − fᵀf."
    )
    own = {"relation_table": groups["relation_table"], "projections": projections}
    return DecoderWeights("transr", own, distance, notes=(note,))


def decoder_weights(interaction: Any, representations: Sequence[Tensor]) -> DecoderWeights:
    name = interaction_name(interaction)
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
