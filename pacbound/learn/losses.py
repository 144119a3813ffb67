"""The losses that learn from labels or from the unlabelled pool, and the base class of all losses.

Batches and random numbers come from the CPU, wherever the model is, so a seed draws the same ones
on every device.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch
from scipy import special
from torch import Tensor
from torch.nn import functional

from ..core.graph import TRUE, UNLABELLED, Graph, Ids, Mask, Scores, keys_of
from ..core.negatives import among, corrupt
from ..core.network import models
from ..core.randomness import Stream

# If less than this share of the triples has a hinge loss above 0, it is faster to find those first
# and differentiate only them. The gradient is the same.
_SPARSE_SHARE = 0.45
DROPOUT = 0.4


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled triples: their ids, and whether each is true."""

    triples: Ids
    truth: Mask

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: Ids | slice) -> "Examples":
        """Return the examples in these rows, with their labels."""
        return Examples(self.triples[rows], self.truth[rows])


def examples_of(pool: Graph, rows: Ids) -> Examples:
    """Return those of the pool's `rows` that are labelled true or false, as examples."""
    known = rows[pool.labels[rows] > UNLABELLED]
    return Examples(pool.triples[known], pool.labels[known] == TRUE)


def soft_errors(margins: Scores, truth: Mask) -> float:
    """Return a smoothed count of errors, in which a margin near 0 counts as about half of one.

    This makes a choice on few triples less noisy. A NaN counts as a whole error.
    """
    return float(np.nan_to_num(special.expit(np.where(truth, -4, 4) * margins), nan=1).sum())


Fitted = TypeVar("Fitted", Examples, Ids)
Penalty = Callable[["models.ReED"], Tensor]


class Loss(Generic[Fitted]):
    """The base class of losses. Calling one with a batch of training rows returns its value."""

    weight_decay = 0.0

    def __init__(self, model: "models.ReED") -> None:
        self.model = model
        self.device = next(model.parameters()).device
        self.entities, self.relations = model.layout.inputs.entities, model.layout.inputs.relations

    @property
    def numbers_per_row(self) -> int:
        """Roughly how many numbers a step computes for each training row."""
        return self.model.layout.architecture.width

    def __call__(self, batch: Fitted, /) -> Tensor:
        """Return the loss on a batch of training rows. A subclass must define this."""
        raise NotImplementedError

    def tensor(self, array: np.ndarray) -> Tensor:
        """Return the array as a tensor on the model's device."""
        return torch.as_tensor(array).to(self.device)


class LabelLoss(Loss[Examples]):
    """The base class of losses on labelled examples."""

    _last: "tuple[Examples, models.Batch, Tensor] | None" = None

    def indexed(self, examples: Examples) -> tuple["models.Batch", Tensor]:
        """Return the examples as a model's batch, with their signs: 1 for true and −1 for false.

        The result is reused if the same examples come again, as in full-batch training.
        """
        if self._last is None or self._last[0] is not examples:
            signs = self.tensor(np.where(examples.truth, 1, -1).astype(np.float32))
            self._last = examples, self.model.batch(examples.triples), signs
        return self._last[1:]


class HingeLoss(LabelLoss):
    """The paper's loss: the mean of max(0, γ − y (f[1] − f[0]))."""

    def __init__(self, model: "models.ReED", margin: float) -> None:
        super().__init__(model)
        self.margin, self.share_inside = margin, 1.0

    def __call__(self, examples: Examples) -> Tensor:
        """Return the mean hinge loss, and set `share_inside` to the share with a nonzero loss."""
        batch, signs = self.indexed(examples)
        model, encoding = self.model, self.model.encodings()[-1]
        if self.share_inside < _SPARSE_SHARE:
            with torch.no_grad():
                inside = ~(signs * model.margins(batch, encoding) >= self.margin)  # keeps NaN
            batch, signs = model.batch(batch.triples[inside]), signs[inside]
        losses = (self.margin - signs * model.margins(batch, encoding)).relu()
        self.share_inside = int(losses.count_nonzero()) / len(examples)
        return losses.sum() / len(examples)


class LogisticLoss(LabelLoss):
    """The logistic loss of the margins, with weight decay and dropout on the entity encodings H.

    With `extra_weight`, each step also counts fresh corruptions of the true examples as false.
    Corruptions that are in the pool are dropped, since its triples may be true. No label outside
    the examples is read.
    """

    weight_decay = 0.5

    def __init__(self, model: "models.ReED", pool: Ids, extra_weight: float, seed: int) -> None:
        super().__init__(model)
        self.pool_keys = np.sort(keys_of(pool, self.entities, self.relations))
        self.extra_weight, self.stream = extra_weight, Stream(seed, "learning", salt=1)
        self.generator = torch.Generator().manual_seed(seed)

    def _corruptions(self, examples: Examples) -> Ids:
        """Return two random corruptions of each true example, less those that are in the pool."""
        facts = examples.triples[examples.truth]
        tried = corrupt(np.concatenate([facts, facts]), self.entities, self.stream)
        # Sorted keys are several times faster to look up.
        keys = np.sort(keys_of(tried, self.entities, self.relations))
        keys = keys[~among(keys, self.pool_keys)]
        return np.stack(np.unravel_index(keys, (self.entities, self.relations, self.entities)), 1)

    def __call__(self, examples: Examples) -> Tensor:
        """Return the logistic loss per example, drawing any dropout and corruptions afresh."""
        batch, signs = self.indexed(examples)
        if self.extra_weight:
            batch = self.model.batch(
                np.concatenate([examples.triples, self._corruptions(examples)])
            )
        entities, relations = self.model.encodings()[-1]
        if entities is not None and self.model.layers:
            kept = torch.rand(entities.shape, generator=self.generator, device="cpu") >= DROPOUT
            entities = entities * (kept.to(self.device) / (1 - DROPOUT))
        margins, size = self.model.margins(batch, (entities, relations)), len(signs)
        own = functional.softplus(-signs * margins[:size]).sum()
        return (own + self.extra_weight * functional.softplus(margins[size:]).sum()) / size


class PoolLoss(Loss[Ids]):
    """The logistic loss of telling the pool's triples from corruptions of them, without labels.

    The pool's true triples follow patterns, and its false ones do so less. Strong weight decay lets
    a network learn the patterns alone, and so score the false ones low.
    """

    def __init__(self, model: "models.ReED", weight_decay: float, seed: int) -> None:
        super().__init__(model)
        self.weight_decay, self.stream = weight_decay, Stream(seed, "learning", salt=5)

    def __call__(self, triples: Ids) -> Tensor:
        """Return the mean logistic loss of each triple as true plus a fresh corruption as false."""
        corruptions = corrupt(triples, self.entities, self.stream)
        batch = self.model.batch(np.concatenate([triples, corruptions]))
        own, others = self.model.margins(batch).chunk(2)
        return (functional.softplus(-own) + functional.softplus(others)).mean()
