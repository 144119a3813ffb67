"""Each relation's rows, padded to whole tiles, so that one batched product serves them all.

On a GPU the cost is in launching kernels. No shape here depends on the data, and nothing is read
back from the device, so a training step can be captured.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

TILE_ROWS = 64


@dataclass(frozen=True)
class Tiles:
    """Row i lies at `places[i]` among the tiles' rows, and tile t belongs to `groups[t]`."""

    places: Tensor
    groups: Tensor

    @classmethod
    def of(cls, groups: Tensor, count: int, is_sorted: bool) -> "Tiles":
        """`groups` holds one of `count` numbers for each row."""
        rows = torch.arange(len(groups), device=groups.device)
        sizes = groups.new_zeros(count).index_add_(0, groups, torch.ones_like(groups))
        tile_counts = (sizes + TILE_ROWS - 1) // TILE_ROWS
        tile_ends = tile_counts.cumsum(0)
        # How far padding moves each group from where it would start in sorted order.
        shifts = (tile_ends - tile_counts) * TILE_ROWS - (sizes.cumsum(0) - sizes)
        ranks = rows if is_sorted else rows.scatter(0, groups.argsort(stable=True), rows)
        most_tiles = len(groups) // TILE_ROWS + min(count, len(groups))
        tiles = torch.arange(most_tiles, device=groups.device)
        of_tile = torch.searchsorted(tile_ends, tiles, right=True).clamp(max=count - 1)
        return cls(ranks + shifts.index_select(0, groups), of_tile)

    def padded(self, rows: Tensor) -> Tensor:
        """Shape (tiles, 64, width), with zeros where there is no row."""
        empty = rows.new_zeros(len(self.groups) * TILE_ROWS, rows.shape[1])
        return empty.index_copy(0, self.places, rows).view(-1, TILE_ROWS, rows.shape[1])

    def unpadded(self, tiles: Tensor) -> Tensor:
        return tiles.flatten(0, 1).index_select(0, self.places)

    def product(self, rows: Tensor, matrices: Tensor) -> Tensor:
        """Each row times its group's matrix."""
        return self.unpadded(torch.bmm(self.padded(rows), matrices.index_select(0, self.groups)))

    def distances(self, rows: Tensor, others: Tensor, order: int) -> Tensor:
        """From each row to all of its group's `others`, which have shape (groups, n, width)."""
        own = others.index_select(0, self.groups)
        return self.unpadded(torch.cdist(self.padded(rows), own, order))
