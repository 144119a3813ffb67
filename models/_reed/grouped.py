"""Grouped matrix products, which multiply each relation's rows by that relation's matrix."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable


def _operands(*tensors: Tensor) -> tuple[Any, list[Any]]:
    """Return a matrix multiplication function, and the tensors in the form that it takes.

    Float32 and float64 tensors on the CPU become NumPy views of the same memory, because hundreds
    of small products are faster in NumPy than in torch.
    """
    if tensors[0].is_cpu and tensors[0].dtype in (torch.float32, torch.float64):
        return np.matmul, [tensor.detach().numpy() for tensor in tensors]
    return torch.mm, list(tensors)


def _groups(counts: list[int]) -> Iterator[tuple[int, slice]]:
    """Return an iterator over each group's index and the slice of its rows."""
    edges = pairwise(accumulate(counts, initial=0))
    return ((group, slice(start, end)) for group, (start, end) in enumerate(edges))


@np.errstate(all="ignore")  # as in torch, an overflow gives inf or NaN without a warning
def _multiply(rows: Tensor, weights: Tensor, counts: list[int]) -> Tensor:
    """Multiply each group of rows by its own matrix, writing into one output tensor."""
    product = rows.new_empty(len(rows), weights.shape[2])
    multiply, (left, right, out) = _operands(rows, weights, product)
    for group, span in _groups(counts):
        if counts[group]:
            multiply(left[span], right[group], out=out[span])
    return product


@np.errstate(all="ignore")
def _outer_sums(rows: Tensor, upstream: Tensor, counts: list[int]) -> Tensor:
    """Return the gradient of each group's matrix: its rows, transposed, times their `upstream`."""
    sums = rows.new_empty(len(counts), rows.shape[1], upstream.shape[1])
    multiply, (left, right, out) = _operands(rows, upstream, sums)
    for group, span in _groups(counts):
        if counts[group] > 1:
            multiply(left[span].T, right[span], out=out[group])
        else:
            out[group] = left[span].T * right[span] if counts[group] else 0
    return sums


class _GroupedProduct(torch.autograd.Function):
    """The grouped product, with its own backward pass.

    It writes into slices of one output, where plain autograd would copy the weights once per
    relation.
    """

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weights: Tensor, counts: list[int] | None) -> Tensor:
        """Return each row times its group's matrix, or times its own if `counts` is None."""
        ctx.save_for_backward(rows, weights)
        ctx.counts = counts
        if counts is None:
            return torch.bmm(rows[:, None], weights)[:, 0]
        return _multiply(rows, weights, counts)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        """Return the gradients of the rows and of the matrices, or None where one is not needed."""
        (rows, weights), counts = ctx.saved_tensors, ctx.counts
        upstream = upstream.contiguous()
        rows_need, weights_need, _ = ctx.needs_input_grad
        if counts is None:
            of_rows = torch.bmm(upstream[:, None], weights.mT)[:, 0] if rows_need else None
            return of_rows, rows[:, :, None] * upstream[:, None] if weights_need else None, None
        of_rows = _multiply(upstream, weights.mT, counts) if rows_need else None
        return of_rows, _outer_sums(rows, upstream, counts) if weights_need else None, None


def grouped_product(rows: Tensor, weights: Tensor, counts: list[int] | None = None) -> Tensor:
    """Multiply consecutive groups of rows (n, a), each by its own matrix of weights (g, a, b).

    Without `counts`, each group is one row.
    """
    return _GroupedProduct.apply(rows, weights, counts)
