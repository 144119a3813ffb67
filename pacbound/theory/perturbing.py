"""Perturb the matrices of a ReED in its general form, and measure how much its scores change."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..core.devices import weight_count
from ..core.graph import Ids
from ..core.network import models

Shifts = Sequence[Tensor]


def general_weight_count(model: "models.ReED") -> int:
    """Return the number of weights that the model has in its general form."""
    return weight_count(models.general_layout(model.layout))


class Probe:
    """A float64 network in its general form, whose scores on fixed triples can be perturbed.

    A perturbation (`Shifts`) has one tensor for each of the network's weight tensors, in the same
    shape.
    """

    def __init__(self, general: "models.ReED", triples: Ids, seed: int = 0) -> None:
        self.model, self.batch = general, general.batch(triples)
        self.groups = list(general.matrices())
        self.names = [name for name, _ in general.named_parameters()]
        self.generator = torch.Generator().manual_seed(seed)
        self.scores = general(self.batch).detach()

    def changes(self, shifts: Shifts) -> Tensor:
        """Return the change in each score when the shifts are added to the weights."""
        places = zip(self.names, self.groups, shifts, strict=True)
        weights = {name: group.values.detach() + shift for name, group, shift in places}
        moved: Tensor = torch.func.functional_call(self.model, weights, (self.batch,))
        return moved - self.scores

    def movement(self, shifts: Shifts) -> float:
        """Return the largest absolute change in a score, or inf if any change is NaN."""
        with torch.no_grad():
            return float(self.changes(shifts).abs().nan_to_num(torch.inf, torch.inf).max())

    def gaussian(self, deviation: float) -> Shifts:
        """Return independent Gaussian noise for every weight, with this standard deviation."""
        draws = (torch.randn(group.values.shape, generator=self.generator) for group in self.groups)
        return [draw.double() * deviation for draw in draws]

    def extreme(self, directions: Shifts, size: float) -> Shifts:
        """Return each matrix's shift of spectral norm `size` that best follows its direction.

        The shift has the direction's singular vectors, and all its singular values are `size`. A
        direction of 0 gives a shift of 0.
        """
        shifts = [torch.zeros_like(direction) for direction in directions]
        for group, direction, shift in zip(self.groups, directions, shifts, strict=True):
            for source, target in zip(group.pieces(direction), group.pieces(shift), strict=True):
                if source.any():
                    left, _, right = torch.linalg.svd(source, full_matrices=False)
                    target.copy_(size * left @ right)
        return shifts

    def random(self, size: float) -> Shifts:
        """Return a shift of spectral norm `size` in a random direction for each matrix."""
        return self.extreme(self.gaussian(1), size)

    def aligned(self, size: float) -> Shifts:
        """Return shifts of spectral norm `size` along each matrix's own singular vectors."""
        return self.extreme([group.values.detach() for group in self.groups], size)

    def ascended(self, size: float, steps: int = 5) -> Shifts:
        """Search by gradient ascent for the shifts that change some score the most.

        Each matrix's shift has a spectral norm of at most `size`. It returns the best shifts found.
        """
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
