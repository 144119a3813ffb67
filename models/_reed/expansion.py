"""A model's matrices in the general form, each computed only when it is asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import torch
from torch import Tensor


@dataclass(eq=False)
class Family:
    """A set of `count` matrices of one shape, of which `matrix(i)` computes the i-th.

    Two optional functions make the norms cheaper to compute. `reduced(i)` returns a smaller matrix
    with the same singular values as `matrix(i)`. `squares()` returns the squared Frobenius norms of
    all the matrices at once.
    """

    count: int
    shape: tuple[int, int]
    matrix: Callable[[int], Tensor]
    reduced: Callable[[int], Tensor] | None = None
    squares: Callable[[], Tensor] | None = None

    @classmethod
    def stacked(cls, matrices: Tensor) -> "Family":
        """Return the family of the matrices in a tensor of shape (count, rows, columns)."""

        def squares() -> Tensor:
            return matrices.square().sum((1, 2))

        shape = matrices.shape[1], matrices.shape[2]
        return cls(len(matrices), shape, matrices.__getitem__, squares=squares)

    @classmethod
    def factored(
        cls, table: Tensor, core: Callable[[int], Tensor], count: int, both_sides: bool = False
    ) -> "Family":
        """Return the family T core(i), or T core(i) Tᵀ with `both_sides`, where T is `table`.

        With the QR decomposition T = QR, the smaller R can replace T without changing any norm.
        """
        triangle = cache(lambda: torch.linalg.qr(table, mode="r").R)

        def product(factor: Tensor, i: int) -> Tensor:
            return factor @ core(i) @ factor.T if both_sides else factor @ core(i)

        def squares() -> Tensor:
            """Return the squared Frobenius norms, computed as traces since R has no gradient."""
            gram, cores = table.T @ table, torch.stack([core(i) for i in range(count)])
            return ((gram @ cores) * (cores @ gram if both_sides else cores)).sum((1, 2))

        shape = len(table), table.shape[0 if both_sides else 1]
        return cls(count, shape, partial(product, table), lambda i: product(triangle(), i), squares)

    def squared_norms(self) -> Tensor:
        """Return each matrix's squared Frobenius norm, as a differentiable tensor."""
        if self.squares:
            return self.squares()
        small = self.reduced or self.matrix
        return torch.stack([small(i).square().sum() for i in range(self.count)])

    @cached_property
    def norms(self) -> Tensor:
        """The spectral and the Frobenius norm of each matrix, in a tensor of shape (count, 2)."""
        norms = torch.zeros(self.count, 2, dtype=torch.float64)
        for i in range(self.count):
            small = (self.reduced or self.matrix)(i)
            if small.numel():
                gram = small.T @ small if len(small) > small.shape[1] else small @ small.T
                norms[i, 0], norms[i, 1] = torch.linalg.eigvalsh(gram)[-1], gram.trace()
        return norms.clamp(min=0).sqrt()


@dataclass(frozen=True)
class Slot:
    """The matrices that fill one place in the general form's formula, such as W_r.

    Relation r uses `sign` times member `choice[r]` of the family. Without `choice` it uses
    member r, or the only member if all relations share one.
    """

    family: Family
    choice: Sequence[int] | None = None
    sign: float = 1.0

    def member(self, relation: int) -> int:
        """Return the index in the family of the matrix that this relation uses."""
        return self.choice[relation] if self.choice else relation % self.family.count

    def matrix(self, relation: int = 0) -> Tensor:
        """Return the matrix that this relation uses, with its sign."""
        return self.sign * self.family.matrix(self.member(relation))

    @property
    def spectral_norm(self) -> float:
        """The largest spectral norm among the family's matrices."""
        return float(self.family.norms[:, 0].max())


# The slots of one layer or decoder, by name. A layer has "own" (W_0), "entity" (W_r), "relation"
# (U_r) and "update" (U_0). A decoder has "head", "translation" and "tail", or else "bilinear".
# A matrix that is fixed at 0 has no slot.
Slots = dict[str, Slot]


@dataclass(frozen=True)
class Expansion:
    """A model in the general form: the slots of each layer and of its two scores.

    `entity_rows` and `relation_rows` hold the largest row norm of the entity representations H and
    of the relation representations R, at the input and after each layer.
    """

    layers: list[Slots]
    scores: list[Slots]
    entity_rows: list[float]
    relation_rows: list[float]

    def families(self) -> Iterator[Family]:
        """Return an iterator over the distinct families of all layers and both scores."""
        return families_of(self.layers + self.scores)


def families_of(parts: list[Slots]) -> Iterator[Family]:
    """Return an iterator over the distinct families, however many slots use each."""
    return iter(dict.fromkeys(slot.family for part in parts for slot in part.values()))
