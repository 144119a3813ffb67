"""The RAMP layers: the general one, R-GCN and WGCN.

A layer maps the entity representations H and the relation representations R to H' and R':

H' = φ(H W_0 + ρ(Σ_r S_r (ψ(H) W_r + 1 ψ(R[r]) U_r)))        R' = R U_0
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from .activations import activation, clip_rows
from .expansion import Family, Slot, Slots
from .layout import Layout
from .pairs import MessageGraph, Pairs
from .weights import Matrices, ReadRows


@dataclass(frozen=True)
class Site:
    """What is needed to build a layer or decoder at one position in the network.

    That includes the widths of the entity and relation rows that it receives, and whether those
    rows are one-hot.
    """

    layout: Layout
    rng: np.random.Generator
    pairs: Pairs | None
    entity_width: int
    relation_width: int
    entities_one_hot: bool
    relations_one_hot: bool
    phi: str = "identity"

    @property
    def width(self) -> int:
        return self.layout.architecture.width

    def per_relation_on_entities(self) -> Matrices:
        """Create the matrices W_r, storing only the rows that edges read if inputs are one-hot."""
        shape = self.entity_width, self.width
        if self.entities_one_hot and self.pairs:
            return ReadRows(self.rng, self.pairs, shape)
        return Matrices(self.rng, self.layout.relation_rows, shape)

    def per_relation_on_relations(self) -> Matrices:
        """Create the matrices U_r, storing only row r of each if inputs are one-hot."""
        count, shape = self.layout.relation_rows, (self.relation_width, self.width)
        if self.relations_one_hot:
            own = torch.arange(count, device="cpu")
            return ReadRows(self.rng, Pairs(own, own, [1] * count), shape)
        return Matrices(self.rng, count, shape)


class Embedding(nn.Module):
    """A linear layer without messages: the case where S_r = 0 and φ is the identity.

    The other layers inherit from it, and add their messages to its output.
    """

    def __init__(self, site: Site) -> None:
        super().__init__()
        self.architecture, self.phi = site.layout.architecture, site.phi
        self.own = Matrices(site.rng, 1, (site.entity_width, site.width))
        self.update = None
        if site.layout.reads_relations:
            self.update = Matrices(site.rng, 1, (site.relation_width, site.width))

    def forward(
        self, entities: Tensor | None, relations: Tensor | None, graph: MessageGraph
    ) -> tuple[Tensor, Tensor | None]:
        """Return the new entity rows, clipped to any radius, and the new relation rows or None."""
        rows = self.combine(self.own.times(entities), entities, relations, graph)
        updated = self.update.times(relations) if self.update else None
        return clip_rows(rows, self.architecture.entity_radius), updated

    def combine(
        self, own: Tensor, entities: Tensor | None, relations: Tensor | None, graph: MessageGraph
    ) -> Tensor:
        """Return the new entity representations, before any clipping. `own` is H W_0."""
        return own

    def expand(self, relations: Tensor | None) -> Slots:
        """Return this layer's matrices in the general form, given the relation rows it receives."""
        slots = {"own": self.own.slot(), **self.message_slots(relations)}
        return {**slots, "update": self.update.slot()} if self.update else slots

    def message_slots(self, relations: Tensor | None) -> Slots:
        """Return the general form's W_r and U_r that give the same messages as this layer."""
        return {}


class Layer(Embedding):
    """The base of the message-passing layers.

    A subclass defines `messages`, and also `message_slots`, which returns the W_r and U_r that
    would give the same messages in the general form.
    """

    def combine(
        self, own: Tensor, entities: Tensor | None, relations: Tensor | None, graph: MessageGraph
    ) -> Tensor:
        """Return φ(H W_0 + ρ(the weighted sum of each entity's messages)). `own` is H W_0."""
        phi, rho = activation(self.phi), activation(self.architecture.rho)
        return phi(own + rho(graph(self.messages(own, entities, relations, graph.pairs))))

    def messages(
        self, own: Tensor, entities: Tensor | None, relations: Tensor | None, pairs: Pairs
    ) -> Tensor:
        """Return a message of the layer's width for each (entity, relation) pair.

        `own` is H W_0.
        """
        raise NotImplementedError


class Ramp(Layer):
    """The general RAMP layer, in which every W_r and U_r is a free matrix."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.entity = site.per_relation_on_entities()
        self.relation = site.per_relation_on_relations()

    def messages(
        self, own: Tensor, entities: Tensor | None, relations: Tensor | None, pairs: Pairs
    ) -> Tensor:
        """Return ψ(H[v]) W_r + ψ(R[r]) U_r for each pair of an entity v and a relation r."""
        psi = activation(self.architecture.psi)
        of_entities = self.entity.on_pairs(None if entities is None else psi(entities), pairs)
        of_relations = self.relation.on_own_rows(None if relations is None else psi(relations))
        if self.architecture.psi != "identity":
            one = psi(own.new_ones(()))  # ψ(0) = 0, so ψ only rescales a one-hot row
            of_entities = of_entities * one if entities is None else of_entities
            of_relations = of_relations * one if relations is None else of_relations
        return of_entities + of_relations.index_select(0, pairs.relations)

    def message_slots(self, relations: Tensor | None) -> Slots:
        """Return the layer's own W_r and U_r, which are already in the general form."""
        return {"entity": self.entity.slot(), "relation": self.relation.slot()}


class RGCN(Layer):
    """The R-GCN layer, in which U_r = 0.

    W_r is a free matrix, a combination Σ_b a_rb V_b of shared bases, or block-diagonal.
    """

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        bases, blocks = self.architecture.bases, self.architecture.blocks
        count, shape = site.layout.relation_rows, (site.entity_width, site.width)
        if bases:
            self.entity = Matrices(site.rng, bases, shape)
            self.mixture = Matrices(site.rng, 1, (count, bases), deviation=bases**-0.5)
        elif blocks:
            stacked_blocks = count, shape[0], shape[1] // blocks
            self.entity = Matrices(site.rng, count, shape, stored=stacked_blocks)
        else:
            self.entity = site.per_relation_on_entities()

    def messages(
        self, own: Tensor, entities: Tensor | None, relations: Tensor | None, pairs: Pairs
    ) -> Tensor:
        """Return each pair's entity row times W_r, which is full, a mix of bases, or in blocks."""
        bases, blocks = self.architecture.bases, self.architecture.blocks
        if bases:
            values = self.entity.values
            per_basis = values if entities is None else entities @ values
            shares = self.mixture.times(None).index_select(0, pairs.relations)
            return (per_basis.index_select(1, pairs.entities) * shares.T[:, :, None]).sum(0)
        if blocks and entities is not None:
            rows = entities.index_select(0, pairs.entities).chunk(blocks, dim=1)
            parts = zip(rows, self.entity.values.chunk(blocks, dim=1), strict=True)
            return torch.cat([pairs.times(x, block) for x, block in parts], 1)
        return self.entity.on_pairs(entities, pairs)

    def message_slots(self, relations: Tensor | None) -> Slots:
        """Return each relation's W_r as a full matrix, built from any bases or diagonal blocks."""
        bases, blocks, values = (
            self.architecture.bases,
            self.architecture.blocks,
            self.entity.values,
        )
        if bases:
            mixture = self.mixture.times(None)
            family = Family(
                len(mixture), self.entity.shape, lambda r: torch.tensordot(mixture[r], values, 1)
            )
        elif blocks:
            family = Family(
                len(values), self.entity.shape, lambda r: torch.block_diag(*values[r].chunk(blocks))
            )
        else:
            return {"entity": self.entity.slot()}
        return {"entity": Slot(family)}


class WGCN(Layer):
    """The weighted GCN layer, in which W_r = α_r W_0 and U_r = 0."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.alpha = Matrices(site.rng, 1, (site.layout.relation_rows, 1), deviation=0.02)

    def messages(
        self, own: Tensor, entities: Tensor | None, relations: Tensor | None, pairs: Pairs
    ) -> Tensor:
        """Return each pair's row of `own`, which is H W_0, times its relation's weight α_r."""
        alpha = self.alpha.times(None).index_select(0, pairs.relations)
        return alpha * own.index_select(0, pairs.entities)

    def message_slots(self, relations: Tensor | None) -> Slots:
        """Return α_r W_0 as the general form's W_r; there is no U_r."""
        alpha, own = self.alpha.times(None), self.own.times(None)
        identity = torch.eye(own.shape[1], dtype=own.dtype)
        return {"entity": Slot(Family.factored(own, lambda r: alpha[r] * identity, len(alpha)))}
