"""A network's random weights as one flat row: its matrices, then any boundary's offsets."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .._base.network import models
from .._certificates.gaussians import Gaussian, Weights


@dataclass(frozen=True, eq=False)
class Lineage:
    """Where a drawn network came from. Its prior, one of `priors`, is centred on a network."""

    posterior: Gaussian
    prior_deviations: Weights
    priors: int


def weight_groups(model: "models.ReED") -> dict[str, Tensor]:
    """By their names in the network. They share its memory."""
    groups = {name: weights.detach() for name, weights in model.named_parameters()}
    if model.boundary is not None:
        groups["boundary.offsets"] = model.boundary.offsets
    return groups


def flat_weights(model: "models.ReED") -> Tensor:
    return torch.cat([group.flatten() for group in weight_groups(model).values()])


def shaped_like(model: "models.ReED", flat: Tensor) -> dict[str, Tensor]:
    groups = weight_groups(model)
    pieces = flat.split([group.numel() for group in groups.values()])
    return {
        name: piece.view(group.shape)
        for (name, group), piece in zip(groups.items(), pieces, strict=True)
    }


def set_weights(model: "models.ReED", flat: Tensor) -> None:
    groups = weight_groups(model)
    for name, values in shaped_like(model, flat.detach()).items():
        groups[name].copy_(values)
