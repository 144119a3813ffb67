"""Groups of learnable matrices, with their Frobenius norms.

Throughout the network, `None` in place of a representation stands for one-hot rows.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from .expansion import Family, Slot
from .grouped import grouped_product
from .pairs import Pairs


def _normal(rng: np.random.Generator, shape: tuple[int, ...], deviation: float) -> nn.Parameter:
    """Return a parameter of normal random numbers with mean 0 and this standard deviation."""
    if torch.get_default_device().type == "meta":  # a dry run, which needs only the shapes
        return nn.Parameter(torch.empty(shape))
    return nn.Parameter(torch.from_numpy(rng.standard_normal(shape, np.float32)).mul_(deviation))


class Matrices(nn.Module):
    """A group of `count` learnable matrices of one shape.

    `stored` is the shape of `values` where only part of each matrix is stored, such as its diagonal
    blocks.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        count: int,
        shape: tuple[int, int],
        deviation: float | None = None,
        stored: tuple[int, ...] | None = None,
    ) -> None:
        super().__init__()
        self.count, self.shape = count, shape
        self.deviation = deviation or 2 / math.sqrt(sum(shape))
        self.values = _normal(rng, stored or (count, *shape), self.deviation)

    def frobenius(self) -> Tensor:
        """Return each matrix's Frobenius norm, without a gradient."""
        return torch.linalg.vector_norm(self.values.detach().flatten(1), dim=1)

    def squared_norms(self) -> Tensor:
        """Return each matrix's squared Frobenius norm, as a differentiable tensor."""
        return self.values.flatten(1).square().sum(1)

    def scale_(self, factors: Tensor) -> None:
        """Multiply each matrix by its factor, in place."""
        self.values.detach().mul_(factors[:, None, None])

    def pieces(self, like_values: Tensor) -> Sequence[Tensor]:
        """Split a tensor that is shaped like `values` into one view per matrix."""
        return like_values.unbind()

    def times(self, rows: Tensor | None) -> Tensor:
        """Multiply all rows by the matrix, in a group that holds only one."""
        matrix = self.values.squeeze(0)
        return matrix if rows is None else rows @ matrix

    def on_pairs(self, rows: Tensor | None, pairs: Pairs) -> Tensor:
        """Return rows[entity] times the relation's matrix, for each (entity, relation) pair."""
        if rows is None:
            flat = self.values.flatten(0, 1)
            return flat.index_select(0, pairs.relations * self.shape[0] + pairs.entities)
        return pairs.times(rows.index_select(0, pairs.entities), self.values)

    def on_own_rows(self, rows: Tensor | None) -> Tensor:
        """Return row r times matrix r, for each matrix."""
        if rows is None:
            return self.values.diagonal(dim1=0, dim2=1).T
        return grouped_product(rows[: self.count], self.values)

    def slot(self) -> Slot:
        """Return these matrices as a slot of the general form."""
        return Slot(Family.stacked(self.values))

    def assign_(self, matrix: Callable[[int], Tensor]) -> None:
        """Overwrite each matrix i with `matrix(i)`."""
        for i, target in enumerate(self.values.detach()):
            target.copy_(matrix(i))


class ReadRows(Matrices):
    """Matrices for one-hot inputs, which store only the rows that a fixed list of pairs reads.

    The other rows get no gradient and change no score. Rescaling needs only the sum of their
    squares, which `unread_squares` holds for each matrix. In the general form those rows are 0.
    """

    entities: Tensor
    relations: Tensor
    unread_squares: Tensor

    def __init__(self, rng: np.random.Generator, pairs: Pairs, shape: tuple[int, int]) -> None:
        super().__init__(rng, len(pairs.counts), shape, stored=(len(pairs.entities), shape[1]))
        self.counts = pairs.counts
        unread = (shape[0] - np.array(pairs.counts)) * shape[1]
        squares = rng.gamma(unread / 2, 2 * self.deviation**2)  # a scaled chi-squared draw
        self.register_buffer("unread_squares", torch.from_numpy(squares).float())
        self.register_buffer("entities", pairs.entities, persistent=False)
        self.register_buffer("relations", pairs.relations, persistent=False)

    def frobenius(self) -> Tensor:
        """Return each matrix's Frobenius norm, unread rows included, without a gradient."""
        squares = torch.linalg.vector_norm(self.values.detach(), dim=1).square()
        return self.unread_squares.index_add(0, self.relations, squares).sqrt()

    def squared_norms(self) -> Tensor:
        """Return each matrix's squared Frobenius norm, unread rows included, with a gradient."""
        return self.unread_squares.index_add(0, self.relations, self.values.square().sum(1))

    def scale_(self, factors: Tensor) -> None:
        """Multiply each matrix by its factor in place, and rescale `unread_squares` to match."""
        self.values.detach().mul_(factors[self.relations, None])
        self.unread_squares.mul_(factors.square())

    def pieces(self, like_values: Tensor) -> Sequence[Tensor]:
        """Split a tensor that is shaped like `values` into a view of each matrix's stored rows."""
        return like_values.split(self.counts)

    def on_pairs(self, rows: Tensor | None, pairs: Pairs) -> Tensor:
        """Return the stored rows, one for each of the fixed pairs. The arguments are ignored."""
        return self.values

    def on_own_rows(self, rows: Tensor | None) -> Tensor:
        """Return the stored rows, which are the products with one-hot inputs. `rows` is ignored."""
        return self.values

    def slot(self) -> Slot:
        """Return the full matrices as a slot of the general form, with zeros in the unread rows."""
        rows, places = self.values.split(self.counts), self.entities.split(self.counts)

        def matrix(i: int) -> Tensor:
            return self.values.new_zeros(self.shape).index_copy(0, places[i], rows[i])

        return Slot(Family(self.count, self.shape, matrix, rows.__getitem__))

    def assign_(self, matrix: Callable[[int], Tensor]) -> None:
        """Overwrite the stored rows of matrix i from `matrix(i)`, and zero the unread rows."""
        places = self.entities.split(self.counts)
        for i, target in enumerate(self.values.detach().split(self.counts)):
            target.copy_(matrix(i)[places[i]])
        self.unread_squares.zero_()
