"""The activation functions by name, and the clipping of rows to a maximum norm."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

_FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "identity": torch.nn.Identity(),
    "relu": functional.relu,
    "leaky-relu": functional.leaky_relu,
    "tanh": torch.tanh,
    "elu": functional.elu,
    "gelu": functional.gelu,
    "silu": functional.silu,
}


def activation(name: str) -> Callable[[Tensor], Tensor]:
    """Return the activation function with this name in the catalogue's `LIPSCHITZ`."""
    return _FUNCTIONS[name]


def clip_rows(rows: Tensor, radius: float | None, order: int = 2) -> Tensor:
    """Scale each row whose norm exceeds `radius` down to that norm, and keep the other rows.

    `order` chooses the norm, and a radius of None turns clipping off. For the Euclidean norm
    (order 2) clipping is 1-Lipschitz, whereas dividing every row by its norm would not be.
    """
    if radius is None:
        return rows
    lengths = torch.linalg.vector_norm(rows, order, dim=1, keepdim=True)
    return rows * (radius / lengths.clamp(min=radius))
