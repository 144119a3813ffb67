"""Moving the matrices of a general ReED, and measuring how far its scores move."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..core.devices import weight_count
from ..core.graph import Ids
from ..core.network import models

Shifts = Sequence[Tensor]


def general_weight_count(model: "models.ReED") -> int:
    return weight_count(models.general_layout(model.layout))


class Probe:
    """A general float64 network on fixed triples. Shifts are shaped like its weights."""

    def __init__(self, general: "models.ReED", triples: Ids, seed: int = 0) -> None:
        self.model, self.batch = general, general.batch(triples)
        self.groups = list(general.matrices())
        self.names = [name for name, _ in general.named_parameters()]
        self.generator = torch.Generator().manual_seed(seed)
        self.scores = general(self.batch).detach()

    def changes(self, shifts: Shifts) -> Tensor:
        places = zip(self.names, self.groups, shifts, strict=True)
        weights = {name: group.values.detach() + shift for name, group, shift in places}
        moved: Tensor = torch.func.functional_call(self.model, weights, (self.batch,))
        return moved - self.scores

    def movement(self, shifts: Shifts) -> float:
        """The largest change of a score; inf if any is NaN."""
        with torch.no_grad():
            return float(self.changes(shifts).abs().nan_to_num(torch.inf, torch.inf).max())

    def gaussian(self, deviation: float) -> Shifts:
        draws = (torch.randn(group.values.shape, generator=self.generator) for group in self.groups)
        return [draw.double() * deviation for draw in draws]

    def extreme(self, directions: Shifts, size: float) -> Shifts:
        """Per matrix, the shift of spectral norm `size` that goes furthest in its direction."""
        shifts = [torch.zeros_like(direction) for direction in directions]
        for group, direction, shift in zip(self.groups, directions, shifts, strict=True):
            for source, target in zip(group.pieces(direction), group.pieces(shift), strict=True):
                if source.any():
                    left, _, right = torch.linalg.svd(source, full_matrices=False)
                    target.copy_(size * left @ right)
        return shifts

    def random(self, size: float) -> Shifts:
        return self.extreme(self.gaussian(1), size)

    def aligned(self, size: float) -> Shifts:
        """Every matrix grows along its own singular vectors."""
        return self.extreme([group.values.detach() for group in self.groups], size)

    def ascended(self, size: float, steps: int = 5) -> Shifts:
        """The best of a gradient ascent on the largest change, within the spectral ball."""
        tried = [self.aligned(size)]
        for _ in range(steps):
            shifts = [shift.clone().requires_grad_() for shift in tried[-1]]
            with torch.enable_grad():
                largest = self.changes(shifts).abs().max()
                slopes = torch.autograd.grad(
                    largest, shifts, allow_unused=True, materialize_grads=True
                )
            tried = [max(tried, key=self.movement), self.extreme(slopes, size)]
        return max(tried, key=self.movement)
