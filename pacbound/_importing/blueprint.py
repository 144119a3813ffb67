"""What each library's reader finds in a model, in terms that belong to no library."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .._base.errors import InputError
from .._base.network import models
from .._graphs.graph import Ids, Scores

# The libraries compute in single precision, and pacbound in double.
_ROUNDING = 1e-4


def no_reed(part: str) -> InputError:
    return InputError(
        f"this model is no ReED: {part}. The theorems do not cover it, but sample and audit "
        "certify any model"
    )


@dataclass(frozen=True, eq=False)
class DecoderWeights:
    """A decoder of the catalogue. `groups` are named as in its class, with a row per relation."""

    name: str
    groups: dict[str, Tensor]
    distance: str = "l2"
    projection_radius: float | None = None
    offset: float = 0.0
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class LayerWeights:
    """H W_0 + bias + Σ_r S_r (H W_r + message_biases[r]), before the activation.

    With a `mixture`, `matrices` are the bases of the W_r.
    """

    own: Tensor
    bias: Tensor | None
    matrices: Tensor
    mixture: Tensor | None = None
    message_biases: Tensor | None = None

    def per_kind(self) -> Tensor:
        if self.mixture is None:
            return self.matrices
        return torch.tensordot(self.mixture, self.matrices, 1)


@dataclass(frozen=True, eq=False)
class EncoderWeights:
    """`messages` has a (source, kind, target) row for each of the `weights`.

    `edges` are the facts from which they were made.
    """

    layers: Sequence[LayerWeights]
    phi: str
    last_phi: str
    messages: Tensor
    weights: Tensor
    edges: Tensor


@dataclass(frozen=True, eq=False)
class Blueprint:
    """`rows` enter the first layer, or else the decoder. None stands for one-hot rows."""

    entities: Sequence[str]
    relations: Sequence[str]
    rows: Tensor | None
    decoder: DecoderWeights
    encoder: EncoderWeights | None = None
    rows_are_features: bool = False


@dataclass(frozen=True, eq=False)
class Rebuilt:
    """`own_scores` asks the model that `model` is meant to equal."""

    model: "models.ReED"
    entities: Sequence[str]
    relations: Sequence[str]
    own_scores: Callable[[Ids], Scores]
    notes: tuple[str, ...] = ()


def agree(own: Tensor | Scores, ours: Tensor | Scores) -> bool:
    own, ours = np.asarray(own, float), np.asarray(ours, float)
    if own.shape != ours.shape:
        return False
    return bool(np.abs(own - ours).max() <= _ROUNDING * np.abs(own).max())


def activations_between(pairs: Iterable[tuple[Tensor, Tensor]]) -> list[str]:
    """The activations of the catalogue that take each first tensor to its second."""
    names = list(models.LIPSCHITZ)
    for before, after in pairs:
        names = [name for name in names if agree(after, models.activation(name)(before))]
    return names


def distance_of(order: object) -> str:
    if order not in (1, 2):
        raise no_reed(f"its distance has the norm p = {order}, and not 1 or 2")
    return "l1" if order == 1 else "l2"


def block_diagonal(blocks: Tensor) -> Tensor:
    """From shape (kinds, blocks, rows, columns) to one matrix per kind."""
    return torch.stack([torch.block_diag(*own) for own in blocks])


def numbered(count: int) -> list[str]:
    return [str(number) for number in range(count)]
