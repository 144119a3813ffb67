"""The decision boundary, which turns a ranking model's scores into true or false."""

import torch
from torch import Tensor, nn

from .pairs import Batch


class Boundary(nn.Module):
    """A fixed rescaling and shift of a triple's two scores, f[0] for false and f[1] for true.

    Both scores are multiplied by the relation's gain, and then an offset is added to f[1]. The
    offset is the sum of three: the relation's, the (head, relation) pair's and the (relation, tail)
    pair's. A pair has the key entity · relations + relation, and the keys must be sorted. A pair
    that is not listed adds 0.

    The gains and offsets do not count as weights. No gain exceeds 1 in absolute value, so a
    perturbation of the weights moves no score further than it would without the boundary, and the
    theorems hold unchanged.
    """

    gains: Tensor
    offsets: Tensor
    head_keys: Tensor
    head_offsets: Tensor
    tail_keys: Tensor
    tail_offsets: Tensor

    def __init__(
        self,
        gains: Tensor,
        offsets: Tensor,
        head_keys: Tensor,
        head_offsets: Tensor,
        tail_keys: Tensor,
        tail_offsets: Tensor,
    ) -> None:
        super().__init__()
        if gains.shape != offsets.shape or not bool((gains.abs() <= 1).all()):
            raise ValueError("a boundary needs an offset, and a gain from -1 to 1, per relation")
        for keys, values in ((head_keys, head_offsets), (tail_keys, tail_offsets)):
            if keys.shape != values.shape:
                raise ValueError("a boundary needs an offset for each of its pairs")
        self.register_buffer("gains", gains.float())
        self.register_buffer("offsets", offsets.float())
        self.register_buffer("head_keys", head_keys.long())
        self.register_buffer("head_offsets", head_offsets.float())
        self.register_buffer("tail_keys", tail_keys.long())
        self.register_buffer("tail_offsets", tail_offsets.float())

    @classmethod
    def of_offsets(cls, offsets: Tensor) -> "Boundary":
        """Return a boundary with these offsets per relation, gains of 1 and no pair offsets."""
        return cls(torch.ones_like(offsets), offsets, *(torch.empty(0) for _ in range(4)))

    def offsets_of(self, batch: Batch) -> Tensor:
        """Return the total offset of each triple in the batch."""
        relations, count = batch.relations, len(self.gains)
        of_heads = _look_up(batch.heads * count + relations, self.head_keys, self.head_offsets)
        of_tails = _look_up(batch.tails * count + relations, self.tail_keys, self.tail_offsets)
        return self.offsets[relations] + of_heads + of_tails


def _look_up(wanted: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Return the value of each wanted key, or 0 if it is not among the sorted `keys`."""
    if not len(keys):
        return values.new_zeros(len(wanted))
    places = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
    return torch.where(keys[places] == wanted, values[places], 0)
