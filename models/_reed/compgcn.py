"""The CompGCN layers.

A message composes the entity's representation with the relation's, and multiplies the result by the
matrix of the relation's direction λ(r): forward, inverse or self-loop.
"""

import torch
from torch import Tensor

from .expansion import Family, Slot, Slots
from .layers import Layer, Site
from .pairs import Pairs
from .weights import Matrices


class _CompGCN(Layer):
    """The base of the CompGCN layers. A subclass defines `compose`."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        relations = site.layout.inputs.relations
        self.direction_of = [0] * relations + [1] * relations + [2]
        self.directions = Matrices(site.rng, 3, (site.entity_width, site.width))

    def compose(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Combine each entity row with the relation row at the same position."""
        raise NotImplementedError

    def messages(
        self, own: Tensor, entities: Tensor | None, relations: Tensor | None, pairs: Pairs
    ) -> Tensor:
        """Compose each pair's entity and relation rows, and multiply by its direction's matrix."""
        assert entities is not None and relations is not None  # one-hot inputs are embedded first
        composed = self.compose(
            entities.index_select(0, pairs.entities), relations.index_select(0, pairs.relations)
        )
        half = len(pairs.counts) // 2
        counts = [sum(pairs.counts[:half]), sum(pairs.counts[half:-1]), pairs.counts[-1]]
        by_direction = Pairs(pairs.entities, pairs.relations // half, counts)
        return by_direction.times(composed, self.directions.values)

    def message_slots(self, relations: Tensor | None) -> Slots:
        """Return each W_r: the map of composing with relation r, times its direction's matrix."""
        assert relations is not None
        identity = torch.eye(relations.shape[1], dtype=relations.dtype)

        def matrix(r: int) -> Tensor:
            composed = self.compose(identity, relations[r].expand_as(identity))
            return composed @ self.directions.values[self.direction_of[r]]

        return {"entity": Slot(Family(len(relations), self.directions.shape, matrix))}


class Subtraction(_CompGCN):
    """CompGCN with subtraction, for which W_r = W_λ(r) and U_r = −W_λ(r)."""

    def compose(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Return each entity row minus its relation row."""
        return entities - relations

    def message_slots(self, relations: Tensor | None) -> Slots:
        """Return the matrix of each relation's direction as W_r, and its negative as U_r."""
        family = self.directions.slot().family
        return {
            "entity": Slot(family, self.direction_of),
            "relation": Slot(family, self.direction_of, sign=-1.0),
        }


class Multiplication(_CompGCN):
    """CompGCN with elementwise multiplication, for which W_r = diag(R[r]) W_λ(r)."""

    def compose(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Return the elementwise product of each entity row and its relation row."""
        return entities * relations


class Correlation(_CompGCN):
    """CompGCN with circular correlation, for which W_r = C(R[r]) W_λ(r).

    The matrix C(r) is defined by (h C(r))[k] = Σ_i h[i] r[(i + k) mod d].
    """

    def compose(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Return the circular correlation of each entity row with its relation row, by FFT."""
        relations = relations.contiguous()  # some torch builds' FFT fails on a broadcast row
        spectrum = torch.fft.rfft(entities).conj() * torch.fft.rfft(relations)
        return torch.fft.irfft(spectrum, n=entities.shape[1])
