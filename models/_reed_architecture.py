"""What a network is built from, and the sizes that follow. No torch."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._reed_catalogue import DECODERS, ENCODERS, LIPSCHITZ, DecoderEntry, EncoderEntry


@dataclass(frozen=True)
class Architecture:
    """The choice of model. `aggregator` is mean, sum or relation-mean."""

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

    def __post_init__(self) -> None:
        choices: dict[str, Collection[str]] = dict.fromkeys(("phi", "rho", "psi"), LIPSCHITZ)
        choices |= {"encoder": ENCODERS, "decoder": DECODERS, "aggregator": _AGGREGATORS}
        for field, known in choices.items():
            if getattr(self, field) not in known:
                raise ValueError(
                    f"{field} must be one of {', '.join(known)}, got {getattr(self, field)!r}"
                )
        if self.layers < 0 or self.width < 1:
            raise ValueError(f"need layers >= 0 and width >= 1, got {self.layers} and {self.width}")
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


_AGGREGATORS = ("mean", "sum", "relation-mean")


@dataclass(frozen=True, eq=False)
class GraphInputs:
    """The fixed inputs: `edges` holds (head, relation, tail) ids, and no features means one-hot.

    Relation features have 2R + 1 rows: the relations, their inverses, the self-loop.
    """

    entities: int
    relations: int
    edges: NDArray[np.int64]
    entity_features: NDArray[np.floating] | None = None
    relation_features: NDArray[np.floating] | None = None


@dataclass(frozen=True, eq=False)
class Layout:
    """Sizes and matrix counts of an architecture on given inputs."""

    architecture: Architecture
    inputs: GraphInputs

    @property
    def encoder(self) -> EncoderEntry:
        return ENCODERS[self.architecture.encoder]

    @property
    def decoder(self) -> DecoderEntry:
        return DECODERS[self.architecture.decoder]

    @property
    def relation_rows(self) -> int:
        """Only an encoder reads the inverses and the self-loop."""
        return 2 * self.inputs.relations + 1 if self.architecture.layers else self.inputs.relations

    @property
    def entity_width(self) -> int:
        features = self.inputs.entity_features
        return self.inputs.entities if features is None else features.shape[1]

    @property
    def relation_width(self) -> int:
        features = self.inputs.relation_features
        return self.relation_rows if features is None else features.shape[1]

    @property
    def reads_relations(self) -> bool:
        in_encoder = self.architecture.layers > 0 and self.encoder.reads_relations
        return in_encoder or self.decoder.reads_relations

    @property
    def embeds(self) -> bool:
        """Whether the inputs pass through an embedding, which the bounds count as a layer."""
        architecture, inputs = self.architecture, self.inputs
        if not architecture.layers:
            return False
        one_hot = inputs.entity_features is None
        if self.encoder.mixes_inputs:
            unlike = inputs.relation_features is None or self.entity_width != self.relation_width
            return architecture.embed or one_hot or unlike
        if architecture.blocks:
            return architecture.embed or one_hot or self.entity_width % architecture.blocks != 0
        return architecture.embed

    @property
    def depth(self) -> int:
        """The theorems' L."""
        return self.architecture.layers + self.embeds

    def max_dimension(self, general: bool) -> int:
        """The theorems' d, of the general form or of the model's own matrices."""
        architecture = self.architecture
        sizes = [self.entity_width, self.relation_width if self.reads_relations else 1]
        bare_bilinear = self.decoder.family == "sm" and (general or architecture.decoder == "sm")
        if self.depth or not bare_bilinear:
            sizes.append(architecture.width)
        if self.depth and not general and (architecture.bases or architecture.encoder == "wgcn"):
            sizes += [self.relation_rows, architecture.bases or 1]
        return max(sizes)

    def matrix_count(self, general: bool) -> int:
        """The theorems' N_w, of the general form or of the model's own matrices."""
        rows, relations = self.relation_rows, self.inputs.relations
        if general:
            layer, score = self.encoder.general(rows), self.decoder.general(relations)
        else:
            layer, score = self.encoder.own(rows, self.architecture), self.decoder.own(relations)
        relation_updates = self.depth if self.reads_relations else 0
        return self.embeds + self.architecture.layers * layer + relation_updates + 2 * score

    def general_norm(self, own_norm: float) -> float:
        """A limit on the general form's Frobenius norms, given one on the model's own."""
        architecture = self.architecture
        limit = self.decoder.general_norm(own_norm, architecture.width, architecture)
        if not self.depth:
            return limit
        width = architecture.width if self.embeds else max(architecture.width, self.entity_width)
        in_encoder = self.encoder.general_norm(own_norm, width, architecture)
        features = self.inputs.relation_features
        if self.encoder.relation_is_factor and features is not None:
            in_encoder *= max(1.0, float(np.linalg.norm(features.astype(float), axis=1).max()))
        return max(limit, in_encoder, own_norm)
