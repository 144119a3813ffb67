"""Distances and dot products of chosen rows, without storing a row per triple.

The forward passes work in pieces that fit the cache; the backward passes are sparse products.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

_ENTRIES_IN_CACHE = 2**16


def _pieces(
    left: Tensor, i: Tensor, right: Tensor, j: Tensor, result: Tensor
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    step = max(1, _ENTRIES_IN_CACHE // left.shape[1] if left.is_cpu else len(i))
    for a, b, out in zip(i.split(step), j.split(step), result.split(step), strict=True):
        yield left.index_select(0, a), right.index_select(0, b), out


def _gather_sums(height: int, i: Tensor, others: Tensor, j: Tensor, factors: Tensor) -> Tensor:
    """Row k is the sum of factors · others[j] over the places where i = k."""
    order = torch.argsort(i.int(), stable=True)
    sizes = torch.bincount(i, minlength=height)
    return functional.embedding_bag(
        j.index_select(0, order),
        others.detach().contiguous(),
        sizes.cumsum(0) - sizes,
        mode="sum",
        per_sample_weights=factors.index_select(0, order),
    )


class _Products(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, i: Tensor, right: Tensor, j: Tensor) -> Tensor:
        products = left.new_empty(len(i))
        for a, b, out in _pieces(left, i, right, j, products):
            torch.sum(a.mul_(b), dim=1, out=out)
        ctx.save_for_backward(left, i, right, j)
        return products

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, Tensor, None]:
        left, i, right, j = ctx.saved_tensors
        of_left = _gather_sums(len(left), i, right, j, upstream)
        return of_left, None, _gather_sums(len(right), j, left, i, upstream), None


class _Distances(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, i: Tensor, right: Tensor, j: Tensor) -> Tensor:
        distances = left.new_empty(len(i))
        for a, b, out in _pieces(left, i, right, j, distances):
            torch.linalg.vector_norm(a.sub_(b), dim=1, out=out)
        ctx.save_for_backward(left, i, right, j, distances)
        return distances

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, Tensor, None]:
        left, i, right, j, distances = ctx.saved_tensors
        slopes = torch.where(distances > 0, upstream / distances, 0)

        def pull(rows: Tensor, own: Tensor, others: Tensor, theirs: Tensor) -> Tensor:
            totals = slopes.new_zeros(len(rows)).index_add_(0, own, slopes)
            away = _gather_sums(len(rows), own, others, theirs, -slopes)
            return away.addcmul_(rows, totals[:, None])

        return pull(left, i, right, j), None, pull(right, j, left, i), None


def row_products(left: Tensor, i: Tensor, right: Tensor, j: Tensor) -> Tensor:
    """left[i] · right[j]."""
    products: Tensor = _Products.apply(left, i, right, j)
    return products


def row_distances(left: Tensor, i: Tensor, right: Tensor, j: Tensor) -> Tensor:
    """‖left[i] − right[j]‖."""
    distances: Tensor = _Distances.apply(left, i, right, j)
    return distances
