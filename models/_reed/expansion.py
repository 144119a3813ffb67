"""A model as the matrices of the general ReED, formed one at a time and only on request."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import torch
from torch import Tensor


@dataclass(eq=False)
class Family:
    """`count` matrices of one shape.

    `reduced(i)` is smaller, with the same singular values. `squares()` is a quick way to
    `squared_norms`.
    """

    count: int
    shape: tuple[int, int]
    matrix: Callable[[int], Tensor]
    reduced: Callable[[int], Tensor] | None = None
    squares: Callable[[], Tensor] | None = None

    @classmethod
    def stacked(cls, matrices: Tensor) -> "Family":
        def squares() -> Tensor:
            return matrices.square().sum((1, 2))

        shape = matrices.shape[1], matrices.shape[2]
        return cls(len(matrices), shape, matrices.__getitem__, squares=squares)

    @classmethod
    def factored(
        cls, table: Tensor, core: Callable[[int], Tensor], count: int, both_sides: bool = False
    ) -> "Family":
        """T core(i), or T core(i) Tᵀ. With T = QR, R may stand for T in every norm."""
        triangle = cache(lambda: torch.linalg.qr(table, mode="r").R)

        def product(factor: Tensor, i: int) -> Tensor:
            return factor @ core(i) @ factor.T if both_sides else factor @ core(i)

        def squares() -> Tensor:
            """As traces, since R has no gradient."""
            gram, cores = table.T @ table, torch.stack([core(i) for i in range(count)])
            return ((gram @ cores) * (cores @ gram if both_sides else cores)).sum((1, 2))

        shape = len(table), table.shape[0 if both_sides else 1]
        return cls(count, shape, partial(product, table), lambda i: product(triangle(), i), squares)

    def squared_norms(self) -> Tensor:
        """Each matrix's squared Frobenius norm, with its gradient."""
        if self.squares:
            return self.squares()
        small = self.reduced or self.matrix
        return torch.stack([small(i).square().sum() for i in range(self.count)])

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

    def member(self, relation: int) -> int:
        return self.choice[relation] if self.choice else relation % self.family.count

    def matrix(self, relation: int = 0) -> Tensor:
        return self.sign * self.family.matrix(self.member(relation))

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
        return families_of(self.layers + self.scores)


def families_of(parts: list[Slots]) -> Iterator[Family]:
    """Each family once, however many places use it."""
    return iter(dict.fromkeys(slot.family for part in parts for slot in part.values()))
