"""The sizes that follow from an architecture and its inputs. This module needs no torch."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .architecture import Architecture, GraphInputs
from .catalogue import DECODERS, ENCODERS, DecoderEntry, EncoderEntry


@dataclass(frozen=True, eq=False)
class Layout:
    """Sizes and matrix counts of an architecture on given inputs."""

    architecture: Architecture
    inputs: GraphInputs

    # Both entries are cached, since a user may later register another class under the same name.
    @cached_property
    def encoder(self) -> EncoderEntry:
        return ENCODERS[self.architecture.encoder]

    @cached_property
    def decoder(self) -> DecoderEntry:
        return DECODERS[self.architecture.decoder]

    def __getstate__(self) -> dict[str, Any]:
        """Return the state to pickle, as `torch.save` needs.

        Only user-defined entries are included. A built-in entry cannot be pickled, so it is looked
        up again after loading.
        """
        entries = {"encoder": self.encoder, "decoder": self.decoder}
        own = {name: entry for name, entry in entries.items() if entry.is_custom}
        return {"architecture": self.architecture, "inputs": self.inputs, **own}

    @property
    def relation_rows(self) -> int:
        """The number of relation representations: 2R + 1 with an encoder, and R without.

        Only an encoder reads the inverses and the self-loop.
        """
        return 2 * self.inputs.relations + 1 if self.architecture.layers else self.inputs.relations

    @property
    def entity_width(self) -> int:
        """The width of an entity's input row, which is the number of entities if it is one-hot."""
        features = self.inputs.entity_features
        return self.inputs.entities if features is None else features.shape[1]

    @property
    def relation_width(self) -> int:
        """The width of a relation's input row, which is `relation_rows` if it is one-hot."""
        features = self.inputs.relation_features
        return self.relation_rows if features is None else features.shape[1]

    @property
    def reads_relations(self) -> bool:
        """Whether the encoder or the decoder uses relation representations."""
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
        return architecture.embed or self.encoder.always_embeds

    @property
    def depth(self) -> int:
        """The theorems' L: the number of layers, including any embedding."""
        return self.architecture.layers + self.embeds

    @property
    def activations(self) -> list[str]:
        """The name of the activation φ of each of the L layers. An embedding has the identity."""
        architecture = self.architecture
        names = ["identity"] * self.embeds + [architecture.phi] * architecture.layers
        if architecture.layers and architecture.last_phi:
            names[-1] = architecture.last_phi
        return names

    @property
    def distance_slope(self) -> float:
        """The Lipschitz constant of a translational decoder's score.

        The score changes by at most this much per unit of Euclidean movement of its three parts:
        the projected head, the translation and the projected tail.
        """
        architecture = self.architecture
        if architecture.distance == "l2":
            return 1.0  # clipping to a Euclidean ball never increases a distance
        slope = math.nextafter(math.sqrt(architecture.width), math.inf)
        return 2 * slope if architecture.projection_radius else slope

    def max_dimension(self, general: bool) -> int:
        """Return the theorems' d, the largest dimension of any matrix.

        `general` chooses between the general form's matrices and the model's own.
        """
        architecture = self.architecture
        sizes = [self.entity_width, self.relation_width if self.reads_relations else 1]
        bare_bilinear = self.decoder.family == "sm" and (general or architecture.decoder == "sm")
        if self.depth or not bare_bilinear:
            sizes.append(architecture.width)
        if self.depth and not general and (architecture.bases or architecture.encoder == "wgcn"):
            sizes += [self.relation_rows, architecture.bases or 1]
        if not general:
            sizes += [max(rows, columns) for _, rows, columns in self._users_shapes()]
        return max(sizes)

    def _users_shapes(self) -> list[tuple[int, int, int]]:
        """Return the shapes of the user-defined matrices in all layers and in both scores."""
        width, layers = self.architecture.width, self.architecture.layers
        in_layer = self.encoder.own_shapes(self.relation_rows, width)
        return layers * in_layer + 2 * self.decoder.own_shapes(self.inputs.relations, width)

    def matrix_count(self, general: bool) -> int:
        """Return the theorems' N_w, the number of weight matrices.

        `general` chooses between the general form's matrices and the model's own.
        """
        rows, relations = self.relation_rows, self.inputs.relations
        if general:
            layer, score = self.encoder.general(rows), self.decoder.general(relations)
        else:
            layer, score = self.encoder.own(rows, self.architecture), self.decoder.own(relations)
        relation_updates = self.depth if self.reads_relations else 0
        total = self.embeds + self.architecture.layers * layer + relation_updates + 2 * score
        return total if general else total + sum(count for count, _, _ in self._users_shapes())

    def general_norm(self, own_norm: float) -> float:
        """Return a limit on the general form's Frobenius norms, given one on the model's own.

        Raise `ValueError` for a user-defined decoder or encoder, which has no such limit.
        """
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
