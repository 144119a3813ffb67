"""Distances and dot products of chosen rows, without storing a row per triple.

On a CPU the forward passes work in pieces that fit the cache, and the backward passes are sparse
products. A GPU gains nothing from either, so there the rows are simply gathered.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

_ENTRIES_IN_CACHE = 2**16


class Picks:
    """Indices into a table of `height` rows, with their sort order cached for backward passes."""

    def __init__(self, rows: Tensor, height: int) -> None:
        self.rows, self.height = rows, height

    @cached_property
    def _bags(self) -> tuple[Tensor, Tensor]:
        """The positions, sorted by the row that they pick, and the offset of each row's group."""
        sizes = torch.bincount(self.rows, minlength=self.height)
        # NumPy uses radix sort for small integer types, which is several times as fast.
        narrow = self.rows.numpy().astype(np.min_scalar_type(self.height))
        return torch.from_numpy(narrow.argsort(kind="stable")), sizes.cumsum(0) - sizes

    def sums(self, others: Tensor, theirs: "Picks", factors: Tensor) -> Tensor:
        """Return a weighted sum of rows of `others` for each row of the table.

        Row k is the sum of factors[p] · others[theirs.rows[p]] over all p with self.rows[p] = k.
        """
        order, offsets = self._bags
        return functional.embedding_bag(
            theirs.rows.index_select(0, order),
            others.detach().contiguous(),
            offsets,
            mode="sum",
            per_sample_weights=factors.index_select(0, order),
        )


def _pieces(
    left: Tensor, i: Tensor, right: Tensor, j: Tensor, result: Tensor
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Yield left[i], right[j] and the matching view of `result`, in pieces that fit the cache."""
    step = max(1, _ENTRIES_IN_CACHE // left.shape[1])
    for a, b, out in zip(i.split(step), j.split(step), result.split(step), strict=True):
        yield left.index_select(0, a), right.index_select(0, b), out


class _Products(torch.autograd.Function):
    """The CPU version of `row_products`, with its own backward pass."""

    @staticmethod
    def forward(ctx: Any, left: Tensor, i: Picks, right: Tensor, j: Picks) -> Tensor:
        """Return the dot product of each picked row of `left` with its picked row of `right`."""
        products = left.new_empty(len(i.rows))
        for a, b, out in _pieces(left, i.rows, right, j.rows, products):
            torch.sum(a.mul_(b), dim=1, out=out)
        ctx.save_for_backward(left, right)
        ctx.picks = i, j
        return products

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, Tensor, None]:
        """Return the gradients of the dot products with respect to the left and right tables."""
        (left, right), (i, j) = ctx.saved_tensors, ctx.picks
        return i.sums(right, j, upstream), None, j.sums(left, i, upstream), None


class _Distances(torch.autograd.Function):
    """The CPU version of `row_distances`, with its own backward pass."""

    @staticmethod
    def forward(ctx: Any, left: Tensor, i: Picks, right: Tensor, j: Picks) -> Tensor:
        """Return the L2 distance from each picked row of `left` to its picked row of `right`."""
        distances = left.new_empty(len(i.rows))
        for a, b, out in _pieces(left, i.rows, right, j.rows, distances):
            torch.linalg.vector_norm(a.sub_(b), dim=1, out=out)
        ctx.save_for_backward(left, right, distances)
        ctx.picks = i, j
        return distances

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, Tensor, None]:
        """Return the gradients of both tables, to which a distance of zero contributes nothing."""
        (left, right, distances), (i, j) = ctx.saved_tensors, ctx.picks
        slopes = torch.where(distances > 0, upstream / distances, 0)

        def pull(rows: Tensor, own: Picks, others: Tensor, theirs: Picks) -> Tensor:
            """Return the gradient of one table: each row's sum of slope · (row − other row)."""
            totals = slopes.new_zeros(len(rows)).index_add_(0, own.rows, slopes)
            away = own.sums(others, theirs, -slopes)
            return away.addcmul_(rows, totals[:, None])

        return pull(left, i, right, j), None, pull(right, j, left, i), None


def row_products(left: Tensor, i: Picks, right: Tensor, j: Picks) -> Tensor:
    """Return the dot product left[i] · right[j] for each pair of indices."""
    if not left.is_cpu:
        return (left.index_select(0, i.rows) * right.index_select(0, j.rows)).sum(1)
    return _Products.apply(left, i, right, j)


def row_distances(left: Tensor, i: Picks, right: Tensor, j: Picks) -> Tensor:
    """Return the Euclidean distance ‖left[i] − right[j]‖ for each pair of indices."""
    if not left.is_cpu:
        return (left.index_select(0, i.rows) - right.index_select(0, j.rows)).norm(dim=1)
    return _Distances.apply(left, i, right, j)
