"""Keeping a network within a limit on its norms, those of its general form included."""

import math
from dataclasses import dataclass

import torch

from ..core.network import models

_INSIDE = 1 - 1e-6  # weights are in single precision, and must not round to above their limit
_AIM = 0.998  # a Newton step is only right to first order, so it aims a little under the limit
_MOST_STEPS = 30


@dataclass(frozen=True)
class NormLimit:
    """The largest Frobenius norm of a model's own matrices, and of those of its general form.

    The two differ for a named model, whose general form has products of its own matrices.
    """

    own: float
    general: float

    @classmethod
    def of(cls, model: "models.ReED", norm: float | None) -> "NormLimit":
        """Return the limit that a network was trained under, or else its own largest norms."""
        exact = model.exact_copy()
        own, general = (float(exact.largest_norm(general=x)) for x in (False, True))
        return cls(norm or own, max(norm or 0, general))

    def enforce(self, model: "models.ReED") -> bool:
        """Shrink the model's matrices until they are within the limit. Return whether they are."""
        model.normalise_(self.own * _INSIDE, only_shrink=True)
        own = model.layout.architecture
        if own.encoder == "ramp" and own.decoder in ("td", "sm") and self.own <= self.general:
            return True  # it is its own general form
        return any(not self._shrinks_factors(model) for _ in range(_MOST_STEPS))

    def _shrinks_factors(self, model: "models.ReED") -> bool:
        """Shrink the factors of each product that is too large. Return False if there is none.

        The logarithm of a product's norm is about linear in the logarithms of its factors' scales,
        so this is one step of Newton's method on those.
        """
        squares, groups = model.squared_norms(general=True), list(model.matrices())
        if not (is_over := squares > (self.general * _INSIDE) ** 2).any():
            return False
        excess = squares[is_over].log() / 2 - math.log(self.general * _AIM)
        loss = excess.square().sum()
        slopes = torch.autograd.grad(loss, [x.values for x in groups], materialize_grads=True)
        steps = [
            torch.stack([piece.sum() for piece in group.pieces(slope * group.values.detach())])
            for group, slope in zip(groups, slopes, strict=True)
        ]
        length = 2 * loss.detach() / torch.cat(steps).square().sum()
        for group, step in zip(groups, steps, strict=True):
            group.scale_((-length * step).exp().clamp(max=1))
        return True
