"""A model as the matrices of the general ReED, formed one at a time and only on request."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(eq=False)
class Family:
    """`count` matrices of one shape. `reduced(i)` is smaller, with the same singular values."""

    count: int
    shape: tuple[int, int]
    matrix: Callable[[int], Tensor]
    reduced: Callable[[int], Tensor] | None = None

    @classmethod
    def stacked(cls, matrices: Tensor) -> "Family":
        return cls(len(matrices), (matrices.shape[1], matrices.shape[2]), matrices.__getitem__)

    @classmethod
    def factored(
        cls, table: Tensor, core: Callable[[int], Tensor], count: int, both_sides: bool = False
    ) -> "Family":
        """T core(i), or T core(i) Tᵀ. With T = QR, R may stand for T in every norm."""
        triangle = torch.linalg.qr(table, mode="r").R

        def product(factor: Tensor) -> Callable[[int], Tensor]:
            return lambda i: factor @ core(i) @ factor.T if both_sides else factor @ core(i)

        shape = len(table), table.shape[0 if both_sides else 1]
        return cls(count, shape, product(table), product(triangle))

    @cached_property
    def norms(self) -> Tensor:
        """Shape (count, 2): the spectral and the Frobenius norm of each matrix."""
        norms = torch.zeros(self.count, 2, dtype=torch.float64)
        for i in range(self.count):
            small = (self.reduced or self.matrix)(i)
            if small.numel():
                gram = small.T @ small if len(small) > small.shape[1] else small @ small.T
                norms[i, 0], norms[i, 1] = torch.linalg.eigvalsh(gram)[-1], gram.trace()
        return norms.clamp(min=0).sqrt()


@dataclass(frozen=True)
class Slot:
    """A place in the formula. Relation r uses `sign` times member `choice[r]` of the family."""

    family: Family
    choice: Sequence[int] | None = None
    sign: float = 1.0

    def matrix(self, relation: int = 0) -> Tensor:
        member = self.choice[relation] if self.choice else relation % self.family.count
        return self.sign * self.family.matrix(member)

    @property
    def spectral_norm(self) -> float:
        return float(self.family.norms[:, 0].max())


# Layers use own (W_0), entity (W_r), relation (U_r) and update (U_0). Scores use head, translation
# and tail, or bilinear. A matrix fixed at 0 has no slot.
Slots = dict[str, Slot]


@dataclass(frozen=True)
class Expansion:
    """The general form, with the largest row norm of H and of R before and after each layer."""

    layers: list[Slots]
    scores: list[Slots]
    entity_rows: list[float]
    relation_rows: list[float]

    def families(self) -> Iterator[Family]:
        """Each family once, however many places use it."""
        slots = (slot for part in self.layers + self.scores for slot in part.values())
        return iter(dict.fromkeys(slot.family for slot in slots))
