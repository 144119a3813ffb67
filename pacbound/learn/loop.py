"""The training loop."""

import math
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic

import numpy as np
import torch

from ..core.devices import fast_arithmetic
from ..core.errors import InputError, option
from ..core.model_spec import ModelSpec
from ..core.network import models
from ..core.randomness import Stream
from .adam import Adam
from .losses import Fitted, Loss, Penalty

_WARM_UP_EPOCHS = 3


@dataclass(frozen=True)
class Recipe:
    """The settings of one training run.

    A `batch_size` of None means full batches. With `cools`, the learning rate falls linearly to 0.
    """

    epochs: int
    learning_rate: float
    batch_size: int | None = None
    seed: int = 0
    cools: bool = False


def _batches(examples: Fitted, size: int | None, stream: Stream) -> Iterator[Fitted]:
    """Yield the examples in shuffled batches of at most `size`, or all at once if they fit."""
    if size is None or size >= len(examples):
        yield examples
        return
    order = stream.shuffled(np.arange(len(examples)))
    for rows in np.array_split(order, math.ceil(len(order) / size)):
        yield examples[rows]


def diverged(epoch: int, learning_rate: float) -> InputError:
    """Return the error to raise when the loss or the weights become NaN or infinite."""
    return InputError(
        f"the loss became NaN or infinite in epoch {epoch}; lower {option('learning_rate')} (it "
        f"was {learning_rate:g}), set a small {option('norm')}, or use "
        f"{option('aggregator', 'mean')} and fewer layers"
    )


def hold_to_norm(model: "models.ReED", spec: ModelSpec) -> None:
    """Rescale or clip the model's matrices to the spec's norm, in place, if it sets one."""
    if spec.norm:
        model.normalise_(spec.norm, only_shrink=spec.normalise == "clip")


class Training(Generic[Fitted]):
    """Trains a loss's model in place. It can be paused between epochs.

    A `penalty` is a term that depends on the weights alone, and is added to the loss.
    """

    def __init__(
        self,
        loss: Loss[Fitted],
        rows: Fitted,
        recipe: Recipe,
        spec: ModelSpec,
        penalty: Penalty | None = None,
    ) -> None:
        self.loss: Loss[Fitted] = loss
        self.rows: Fitted = rows
        self.model, self.recipe, self.spec, self.penalty = loss.model, recipe, spec, penalty
        self.stream = Stream(recipe.seed, "learning", salt=2)
        self.adam = Adam(loss.model.parameters(), recipe.learning_rate, loss.weight_decay)
        self.seconds: list[float] = []

    def _run_epoch(self, epoch: int) -> None:
        """Take a step for each batch. Raise an error if the loss is not finite."""
        recipe = self.recipe
        share_left = 1 - (epoch - 1) / recipe.epochs if recipe.cools else 1
        self.adam.rate = recipe.learning_rate * share_left
        for batch in _batches(self.rows, recipe.batch_size, self.stream):
            self.adam.forget_gradients()
            value = self.loss(batch)
            if self.penalty:
                value = value + self.penalty(self.model)
            if not value.isfinite():
                raise diverged(epoch, recipe.learning_rate)
            value.backward()
            self.adam.step()
            hold_to_norm(self.model, self.spec)

    @property
    def seconds_per_epoch(self) -> float:
        """The median time of an epoch, without the warm-up epochs if there are later ones."""
        return statistics.median(self.seconds[_WARM_UP_EPOCHS:] or self.seconds)

    def run_to(self, last: int, after_epoch: Callable[[int], None]) -> None:
        """Continue training up to and including epoch `last`. Raise an error if it diverges."""
        recipe = self.recipe
        rows = min(len(self.rows), recipe.batch_size or len(self.rows))
        with fast_arithmetic(rows * self.loss.numbers_per_row), torch.enable_grad():
            for epoch in range(len(self.seconds) + 1, last + 1):
                start = time.perf_counter()
                self._run_epoch(epoch)
                self.seconds.append(time.perf_counter() - start)
                after_epoch(epoch)
        if last == recipe.epochs:
            self.adam.forget_gradients()
        if not all(bool(weights.isfinite().all()) for weights in self.model.parameters()):
            raise diverged(last, recipe.learning_rate)
