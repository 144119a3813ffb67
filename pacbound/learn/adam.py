"""An AdamW optimiser that calls torch's `adamw` function directly.

Torch's own optimiser class is avoided because it takes over a second to import.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class Adam:
    """An AdamW optimiser for some weights. Its learning `rate` may be changed between steps."""

    def __init__(self, weights: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        self.weights, self.rate, self.weight_decay = list(weights), rate, weight_decay
        self.means = [torch.zeros_like(x) for x in self.weights]
        self.squares = [torch.zeros_like(x) for x in self.weights]
        self.steps = [torch.zeros((), dtype=torch.float32, device=x.device) for x in self.weights]

    def forget_gradients(self) -> None:
        """Set the gradient of every weight tensor to None."""
        for weights in self.weights:
            weights.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Update, in place, each tensor of weights that has a gradient."""
        reached = {i: x.grad for i, x in enumerate(self.weights) if x.grad is not None}
        adamw(
            [self.weights[i] for i in reached],
            list(reached.values()),
            [self.means[i] for i in reached],
            [self.squares[i] for i in reached],
            [],
            [self.steps[i] for i in reached],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.rate,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )
