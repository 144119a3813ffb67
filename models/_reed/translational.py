"""The translational distance decoders, whose score is f = −‖H[h] W̄_r + R[r] Ū_r − H[t] V_r‖."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from .activations import clip_rows
from .decoder import Answers, Decoder, NamedDecoder, complex_product, per_pair, unit_parts
from .expansion import Family, Slot, Slots
from .layers import Site
from .pairs import Batch, Pairs, Queries
from .rows import row_distances
from .weights import Matrices

# Queries are scored in groups of relations. A group's projected candidates hold at most this many
# numbers, unless a single relation needs more.
_OFFERED_AT_ONCE = 2**22


class _Translational(Decoder):
    """The base of the decoders that score by the distance between two points.

    A subclass computes the points in `starts` and `ends`, for (entity, relation) pairs.
    """

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.order = 1 if site.layout.architecture.distance == "l1" else 2
        self.projection_radius = site.layout.architecture.projection_radius

    def clipped(self, projected: Tensor) -> Tensor:
        """Clip projected rows to the projection radius, if there is one."""
        return clip_rows(projected, self.projection_radius, self.order)

    def starts(self, entities: Tensor | None, relations: Tensor | None, pairs: Pairs) -> Tensor:
        """Return the projected and translated head, H[h] W̄_r + R[r] Ū_r, for each pair (h, r)."""
        raise NotImplementedError

    def ends(self, entities: Tensor | None, relations: Tensor | None, pairs: Pairs) -> Tensor:
        """Return the projected tail, H[t] V_r, for each pair (t, r)."""
        raise NotImplementedError

    def forward(self, entities: Tensor | None, relations: Tensor | None, batch: Batch) -> Tensor:
        """Return minus the L1 or L2 distance from each translated head to its projected tail."""
        (heads, head_of), (tails, tail_of) = batch.side("heads"), batch.side("tails")
        starts = self.starts(entities, relations, heads)
        ends = self.ends(entities, relations, tails)
        if self.order == 1:
            apart = starts.index_select(0, head_of.rows) - ends.index_select(0, tail_of.rows)
            return -apart.abs().sum(1)
        return -row_distances(starts, head_of, ends, tail_of)

    def answers(
        self, entities: Tensor | None, relations: Tensor | None, queries: Queries
    ) -> Answers:
        """Return minus each query's distance to every candidate, and each query's squared norm."""
        near, far = (self.starts, self.ends) if queries.ask_tails else (self.ends, self.starts)
        pairs, candidates = queries.pairs, queries.candidates
        given = near(entities, relations, pairs)

        def offered(is_wanted: list[bool]) -> Tensor:
            """Return the candidates' projected rows for each wanted relation."""
            rows = far(entities, relations, Pairs.crossed(candidates, is_wanted))
            return rows.view(-1, len(candidates), rows.shape[1])

        def distances(rows: Tensor, group: list[int]) -> Tensor:
            """Return the distances from the queries of these relations to every candidate."""
            is_wanted = np.isin(np.arange(len(pairs.counts)), group).tolist()
            own = zip(rows.split([pairs.counts[r] for r in group]), offered(is_wanted), strict=True)
            return torch.cat([torch.cdist(some, others, self.order) for some, others in own])

        squares = given.square().sum(1)
        asked = [relation for relation, count in enumerate(pairs.counts) if count]
        step = max(1, _OFFERED_AT_ONCE // (len(candidates) * given.shape[1]))
        if len(asked) <= step:
            return Answers(-distances(given, asked), squares)
        # Checkpointing recomputes each group's projected candidates in the backward pass, so that
        # only one group's are in memory at a time.
        groups = [asked[start : start + step] for start in range(0, len(asked), step)]
        pieces = given.split([sum(pairs.counts[r] for r in group) for group in groups])
        found = [
            checkpoint(distances, rows, group, use_reentrant=False)
            for rows, group in zip(pieces, groups, strict=True)
        ]
        return Answers(-torch.cat(found), squares)


class GeneralTD(_Translational):
    """The general translational decoder, in which every W̄_r, Ū_r and V_r is a free matrix."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        count, width = self.relation_count, self.width
        deviation = 2 / math.sqrt((2 * count + 1) * width + width)
        self.head = Matrices(site.rng, count, (site.entity_width, width), deviation)
        self.translation = Matrices(site.rng, count, (site.relation_width, width), deviation)
        self.tail = Matrices(site.rng, count, (site.entity_width, width), deviation)

    def starts(self, entities: Tensor | None, relations: Tensor | None, pairs: Pairs) -> Tensor:
        """Return each pair's head projection H[h] W̄_r, clipped to any radius, plus R[r] Ū_r."""
        shifts = self.translation.on_own_rows(relations).index_select(0, pairs.relations)
        return shifts.add_(self.clipped(self.head.on_pairs(entities, pairs)))

    def ends(self, entities: Tensor | None, relations: Tensor | None, pairs: Pairs) -> Tensor:
        """Return each pair's tail projection H[t] V_r, clipped to any radius."""
        return self.clipped(self.tail.on_pairs(entities, pairs))

    def expand(self) -> Slots:
        """Return the decoder's own head, translation and tail matrices as the general form's."""
        return {name: getattr(self, name).slot() for name in ("head", "translation", "tail")}


class NamedTD(NamedDecoder, _Translational):
    """The base of the named translational decoders.

    A subclass defines `map_heads`. Tails get the same map unless it also defines `map_tails`.
    """

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.relation_table = None
        if site.layout.decoder.reads_relations:
            self.relation_table = Matrices(site.rng, 1, (site.relation_width, site.width))

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Apply each pair's relation to its embedded head. By default nothing changes."""
        return rows

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Apply each pair's relation to its embedded tail, by default as for a head."""
        return self.map_heads(rows, pairs)

    def families(self) -> tuple[Family, Family]:
        """Return the general form's matrices W̄_r, for heads, and V_r, for tails."""
        shared = self.family(self.map_heads)
        return shared, shared

    def starts(self, entities: Tensor | None, relations: Tensor | None, pairs: Pairs) -> Tensor:
        """Return each pair's embedded, mapped and clipped head, plus any translation."""
        rows = self.embed(entities).index_select(0, pairs.entities)
        heads = self.clipped(self.map_heads(rows, pairs))
        if self.relation_table is None:
            return heads
        return self.relation_table.times(relations).index_select(0, pairs.relations).add_(heads)

    def ends(self, entities: Tensor | None, relations: Tensor | None, pairs: Pairs) -> Tensor:
        """Return each pair's embedded, mapped and clipped tail."""
        rows = self.embed(entities).index_select(0, pairs.entities)
        return self.clipped(self.map_tails(rows, pairs))

    def expand(self) -> Slots:
        """Return the general form's head and tail slots, and any translation slot."""
        head, tail = self.families()
        slots = {"head": Slot(head), "tail": Slot(tail)}
        return (
            {**slots, "translation": self.relation_table.slot()} if self.relation_table else slots
        )


class TransE(NamedTD):
    """The TransE decoder, in which W̄_r = V_r = T_ent."""

    def families(self) -> tuple[Family, Family]:
        """Return T_ent as the one matrix that all relations share, for heads and for tails."""
        shared = Family.stacked(self.embed(None)[None])
        return shared, shared


class TransH(NamedTD):
    """The TransH decoder, in which W̄_r = V_r = T_ent (I − fᵀf) for a unit normal vector f."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.normals = self.vectors(site)

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each row projected onto its relation's hyperplane."""
        units = torch.nn.functional.normalize(self.normals.values.squeeze(1), dim=1)
        normals = units.index_select(0, pairs.relations)
        return rows - (rows * normals).sum(1, keepdim=True) * normals


class TransR(NamedTD):
    """The TransR decoder, in which W̄_r = V_r = T_ent F_r for a free matrix F_r."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.projections = self.square_matrices(site)

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each row times its relation's projection matrix."""
        return pairs.times(rows, self.projections.values)


class RotatE(NamedTD):
    """The RotatE decoder, in which W̄_r = T_ent [[P, Q], [−Q, P]] and V_r = T_ent.

    P and Q are diagonal with P² + Q² = I, so each pair of coordinates is rotated.
    """

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.rotations = self.vectors(site)

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return each head's row rotated by its relation's unit complex numbers."""
        return complex_product(rows, unit_parts(self.rotations, 2).index_select(0, pairs.relations))

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return the tails' rows unchanged, since only heads are rotated."""
        return rows

    def families(self) -> tuple[Family, Family]:
        """Return T_ent times each relation's rotation for heads, and T_ent alone for tails."""
        return self.family(self.map_heads), Family.stacked(self.embed(None)[None])


class PairRE(NamedTD):
    """The PairRE decoder, in which W̄_r = T_ent diag(f_r) and V_r = T_ent diag(f′_r)."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.head_scales, self.tail_scales = self.vectors(site), self.vectors(site)

    def map_heads(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return the elementwise product of each head's row and its relation's head scales."""
        return rows * per_pair(self.head_scales, pairs)

    def map_tails(self, rows: Tensor, pairs: Pairs) -> Tensor:
        """Return the elementwise product of each tail's row and its relation's tail scales."""
        return rows * per_pair(self.tail_scales, pairs)

    def families(self) -> tuple[Family, Family]:
        """Return T_ent with its columns scaled for each relation, for heads and for tails."""
        return self.family(self.map_heads), self.family(self.map_tails)
