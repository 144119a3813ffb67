"""The architecture and the inputs from which a network is built. This module needs no torch."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .catalogue import DECODERS, ENCODERS, LIPSCHITZ


@dataclass(frozen=True)
class Architecture:
    """The encoder, decoder and sizes of a `ReED` that you build yourself.

    Attributes:
        encoder: "ramp", "rgcn", "wgcn", a "compgcn-" one, or one that you registered.
        decoder: "td", "sm", a named one such as "transe", or one that you registered.
        layers: The number of encoder layers, L. With 0 the model is a decoder alone.
        width: The hidden size.
        aggregator: "mean" over all neighbours, "relation-mean" over each relation's, or "sum".
        phi: The outer activation.
        rho: The activation after aggregation.
        psi: The activation before projection.
        bases: The number of bases in R-GCN's basis decomposition.
        blocks: The number of blocks in R-GCN's block-diagonal decomposition.
        entity_radius: Clip entity representations to a ball of this radius.
        embed: Pass the inputs through an embedding first, which the bounds count as a layer.
        last_phi: The last layer's outer activation, if it differs from `phi`.
        distance: "l2" or "l1", for a translational decoder.
        projection_radius: Clip a translational decoder's projected heads and tails to this
            length, in the norm that `distance` names.

    Examples:
        >>> pacbound.Architecture(decoder="transe", layers=0, distance="l1").width
        32
    """

    encoder: str = "ramp"
    decoder: str = "sm"
    layers: int = 1
    width: int = 32
    aggregator: str = "mean"
    phi: str = "leaky-relu"
    rho: str = "identity"
    psi: str = "identity"
    bases: int | None = None
    blocks: int | None = None
    entity_radius: float | None = None
    embed: bool = False
    last_phi: str | None = None
    distance: str = "l2"
    projection_radius: float | None = None

    def __post_init__(self) -> None:
        """Raise an error if a choice is unknown, a size is invalid, or two settings conflict."""
        choices: dict[str, Collection[str]] = dict.fromkeys(("phi", "rho", "psi"), LIPSCHITZ)
        choices |= {"encoder": ENCODERS, "decoder": DECODERS, "aggregator": _AGGREGATORS}
        choices["distance"] = ("l2", "l1")
        if self.last_phi is not None:
            choices["last_phi"] = LIPSCHITZ
        for name, known in choices.items():
            if getattr(self, name) not in known:
                raise ValueError(
                    f"{name} must be one of {', '.join(known)}, got {getattr(self, name)!r}"
                )
        if self.layers < 0 or self.width < 1:
            raise ValueError(f"need layers >= 0 and width >= 1, got {self.layers} and {self.width}")
        for radius in (self.entity_radius, self.projection_radius):
            if radius is not None and not radius > 0:
                raise ValueError(f"a radius must be above 0, or None, got {radius}")
        for multiple in (DECODERS[self.decoder].width_multiple, self.blocks or 1):
            if self.width % multiple:
                raise ValueError(
                    f"width must be a multiple of {multiple} for this model, got {self.width}"
                )
        if (self.bases or self.blocks) and self.encoder != "rgcn":
            raise ValueError("bases and blocks belong to the rgcn encoder; choose it or omit them")
        if self.bases and self.blocks:
            raise ValueError("choose bases or blocks, not both")
        if self.encoder != "ramp" and {self.rho, self.psi} != {"identity"}:
            raise ValueError(f"{self.encoder} has no rho or psi; use the ramp encoder for them")
        if self.entity_radius and not self.layers and self.decoder in ("td", "sm"):
            raise ValueError(
                f"the {self.decoder} decoder alone learns no entity representations to clip; "
                "add a layer or omit entity_radius"
            )
        measures_distance = DECODERS[self.decoder].family == "td"
        if not measures_distance and (self.distance != "l2" or self.projection_radius):
            raise ValueError(
                f"the {self.decoder} decoder measures no distance; choose a translational one, or "
                "omit distance and projection_radius"
            )


_AGGREGATORS = ("mean", "sum", "relation-mean")


@dataclass(frozen=True, eq=False)
class GraphInputs:
    """The fixed inputs of a `ReED`: the graph, and any features.

    Attributes:
        entities: The number of entities.
        relations: The number of relations, R, not counting inverses.
        edges: The (head, relation, tail) ids of the facts along which messages pass. Inverses and
            self-loops are added.
        entity_features: A row per entity, or None for one-hot inputs.
        relation_features: 2R + 1 rows, for the relations, their inverses and the self-loop.
        messages: A (source, kind, target) row for every message, for a model whose graph another
            library built from `edges` in its own way. There are up to 2R + 1 kinds of edge.
        divisors: The number by which each of the `messages` is divided. These replace the divisors
            that the aggregator would give.

    Examples:
        >>> graph = pacbound.read_graph("generated")
        >>> pacbound.GraphInputs(len(graph.entities), len(graph.relations), graph.triples).relations
        8
    """

    entities: int
    relations: int
    edges: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 3), np.int64))
    entity_features: NDArray[np.floating] | None = None
    relation_features: NDArray[np.floating] | None = None
    messages: NDArray[np.int64] | None = None
    divisors: NDArray[np.float32] | None = None

    def __post_init__(self) -> None:
        """Raise an error for an invalid id, or unless messages and positive divisors pair up."""
        _check_ids("edges", self.edges, self.entities, self.relations)
        if self.messages is None and self.divisors is None:
            return
        if (
            self.messages is None
            or self.divisors is None
            or len(self.divisors) != len(self.messages)
        ):
            raise ValueError("each of the messages needs one of the divisors")
        _check_ids("messages", self.messages, self.entities, 2 * self.relations + 1)
        if not (np.asarray(self.divisors) > 0).all():
            raise ValueError("the divisors must be positive")


def _check_ids(name: str, rows: NDArray[np.int64], entities: int, kinds: int) -> None:
    """Raise an error unless `rows` are (entity, relation, entity) ids within the given counts."""
    ids = np.asarray(rows)
    if ids.size and ids.shape[-1] != 3:
        raise ValueError(f"{name} must have shape (n, 3), got {ids.shape}")
    if ids.size and ((ids < 0) | (ids >= [entities, kinds, entities])).any():
        raise ValueError(f"{name} must name ids within {entities} entities and {kinds} relations")
