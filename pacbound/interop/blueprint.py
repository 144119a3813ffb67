"""A description of an imported model that is the same for all libraries, and shared functions."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..claims.reasons import Code, Reason
from ..core.errors import InputError, shown
from ..core.graph import Graph, Ids, Scores, translate
from ..core.network import models

# The relative tolerance of `agree`. The libraries use single precision, and pacbound double.
_ROUNDING = 1e-4


class NoReed(InputError):
    """The error for a model that is not a ReED, so that the theorems do not cover it.

    Its one argument is the `Reason`. Such a model can still be asked for its scores.
    """


def no_reed(part: str) -> NoReed:
    """Return a `NoReed` error that gives `part` as the reason."""
    return NoReed(Reason(Code.NO_REED, {"part": part}))


@dataclass(frozen=True, eq=False)
class DecoderWeights:
    """The weights of an imported decoder, whose `name` is one in the catalogue.

    The keys of `groups` are attribute names of that decoder's class. Each value has one vector or
    matrix per relation.
    """

    name: str
    groups: dict[str, Tensor]
    distance: str = "l2"
    projection_radius: float | None = None
    offset: float = 0.0
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class LayerWeights:
    """The weights of an imported layer.

    Before its activation, the layer computes H W_0 + bias + Σ_r S_r (H W_r + message_biases[r]).
    `own` is W_0, and `matrices` are the W_r. If there is a `mixture`, then `matrices` are bases,
    and row r of the mixture holds the coefficients of W_r.
    """

    own: Tensor
    bias: Tensor | None
    matrices: Tensor
    mixture: Tensor | None = None
    message_biases: Tensor | None = None

    def per_kind(self) -> Tensor:
        """Return the matrix W_r of each kind of edge, combining the bases if there are any."""
        if self.mixture is None:
            return self.matrices
        return torch.tensordot(self.mixture, self.matrices, 1)


@dataclass(frozen=True, eq=False)
class EncoderWeights:
    """The layers, activations and graph of an imported encoder.

    `messages` has a (source, kind, target) row for each message, and `weights` has the factor by
    which that message is multiplied. `edges` are the facts from which the messages were made.
    """

    layers: Sequence[LayerWeights]
    phi: str
    last_phi: str
    messages: Tensor
    weights: Tensor
    edges: Tensor


@dataclass(frozen=True, eq=False)
class Blueprint:
    """Everything that is needed to rebuild an imported model as a ReED.

    `rows` are the entity representations that enter the first layer, or the decoder if there is no
    encoder. None stands for one-hot rows. `rows_are_features` says that they are fixed features,
    and not learnt weights.
    """

    entities: Sequence[str]
    relations: Sequence[str]
    rows: Tensor | None
    decoder: DecoderWeights
    encoder: EncoderWeights | None = None
    rows_are_features: bool = False


@dataclass(frozen=True, eq=False)
class Rebuilt:
    """An imported model, rebuilt as a ReED.

    `own_scores` scores triples of ids with the original model, which `model` is meant to equal.
    """

    model: "models.ReED"
    entities: Sequence[str]
    relations: Sequence[str]
    own_scores: Callable[[Ids], Scores]
    notes: tuple[str, ...] = ()


def where_known(
    pool: Graph, entities: Sequence[str], relations: Sequence[str], score: Callable[[Ids], Scores]
) -> Scores:
    """Score the pool with a model, giving NaN to each triple with a name that the model lacks.

    `entities` and `relations` are the model's names in the order of its ids, and `score` takes
    those ids. Raise an error if the model can score no triple at all.
    """
    ids = translate(pool, entities, relations)
    is_known, scores = ids.min(axis=1) >= 0, np.full(len(pool), np.nan)
    if not is_known.any():
        raise InputError(
            f"all {len(pool):,} triples have names that the model does not know, such as "
            f"{shown(pool.names(slice(1))[0])}; pass the data it was trained with"
        )
    scores[is_known] = score(ids[is_known])
    return scores


def agree(own: Tensor | Scores, ours: Tensor | Scores) -> bool:
    """Return whether two arrays are equal up to rounding, relative to `own`'s largest entry."""
    own, ours = np.asarray(own, float), np.asarray(ours, float)
    if own.shape != ours.shape:
        return False
    return bool(np.abs(own - ours).max() <= _ROUNDING * np.abs(own).max())


def activations_between(pairs: Iterable[tuple[Tensor, Tensor]]) -> list[str]:
    """Return the names of the activations that map the first tensor of every pair to its second."""
    names = list(models.LIPSCHITZ)
    for before, after in pairs:
        names = [name for name in names if agree(after, models.activation(name)(before))]
    return names


def distance_of(order: object) -> str:
    """Return "l1" or "l2" for a norm of order 1 or 2, and raise `NoReed` for any other."""
    if order not in (1, 2):
        raise no_reed(f"its distance has the norm p = {order}, and not 1 or 2")
    return "l1" if order == 1 else "l2"


def block_diagonal(blocks: Tensor) -> Tensor:
    """Join blocks of shape (kinds, blocks, rows, columns) into a block-diagonal matrix per kind."""
    return torch.stack([torch.block_diag(*own) for own in blocks])


def numbered(count: int) -> list[str]:
    """Return the names "0", "1" and so on, for ids that have no other names."""
    return [str(number) for number in range(count)]


def frozen_copy(model: nn.Module, unneeded: tuple[str, ...] = ()) -> Any:
    """Return a copy of the model on the CPU, in evaluation mode and without gradients.

    Attributes named in `unneeded` are set to None in every submodule of the copy. A submodule may
    have kept a computed tensor from training. Torch cannot copy such a tensor, so the copy gets a
    detached one. A model with any half-precision weights is copied in single precision.
    """
    stand_ins: dict[int, Any] = {}
    for part in model.modules():
        for value in vars(part).values():
            for kept in value if isinstance(value, tuple | list) else [value]:
                if isinstance(kept, torch.Tensor) and not kept.is_leaf:
                    stand_ins[id(kept)] = kept.detach()
    duplicate = copy.deepcopy(model, stand_ins)
    for part in duplicate.modules():
        for name in unneeded:
            if hasattr(part, name):
                setattr(part, name, None)
    if any(weights.dtype in (torch.bfloat16, torch.float16) for weights in duplicate.parameters()):
        duplicate.float()  # the conversion is exact, and NumPy can read float32
    return duplicate.cpu().eval().requires_grad_(False)


def from_reed(given: "models.ReED", graph: Graph) -> Rebuilt:
    """Copy a user's ReED, whose ids must be positions in the graph's lists of names.

    The copy is a plain `ReED` even if `given` is of a subclass, as it would be after saving. Raise
    an error if the model and the graph differ in size.
    """
    layout = given.layout
    own = layout.inputs.entities, layout.inputs.relations
    if own != (len(graph.entities), len(graph.relations)):
        raise InputError(
            f"the model has {own[0]:,} entities and {own[1]:,} relations, but {graph.name} has "
            f"{len(graph.entities):,} and {len(graph.relations):,}; pass the graph whose ids it "
            "was trained with"
        )
    frozen, network = frozen_copy(given), models.ReED(layout.architecture, layout.inputs)
    network.boundary = copy.deepcopy(frozen.boundary)
    network.load_state_dict(frozen.state_dict(), strict=False)  # a subclass may add weights

    def own_scores(ids: Ids) -> Scores:
        both = frozen(torch.as_tensor(ids))
        return (both[:, 1] - both[:, 0]).numpy()

    return Rebuilt(network, graph.entities, graph.relations, own_scores)
