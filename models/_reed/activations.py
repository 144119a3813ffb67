"""The activations of the catalogue, and clipping to a ball."""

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
    return _FUNCTIONS[name]


def clip_rows(rows: Tensor, radius: float | None, order: int = 2) -> Tensor:
    """Shrink each row into a ball. For order 2 that is 1-Lipschitz; dividing by the norm is not."""
    if radius is None:
        return rows
    lengths = torch.linalg.vector_norm(rows, order, dim=1, keepdim=True)
    shrunk: Tensor = rows * (radius / lengths.clamp(min=radius))
    return shrunk
