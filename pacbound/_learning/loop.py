"""The training loop."""

import math
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from .._base.arithmetic import fast_arithmetic
from .._base.errors import InputError
from .._base.network import models
from .._base.spelling import option
from .._graphs.randomness import Stream
from .._settings.spec import ModelSpec
from .losses import Loss, Rows

_WARM_UP_EPOCHS = 3


@dataclass(frozen=True)
class Recipe:
    """No `batch_size` means full batches. With `cools`, the rate falls evenly to 0."""

    epochs: int
    learning_rate: float
    batch_size: int | None = None
    seed: int = 0
    cools: bool = False


def _batches(examples: Rows, size: int | None, stream: Stream) -> Iterator[Rows]:
    if size is None or size >= len(examples):
        yield examples
        return
    order = stream.shuffled(np.arange(len(examples)))
    for rows in np.array_split(order, math.ceil(len(order) / size)):
        yield examples[rows]


def diverged(epoch: int, learning_rate: float) -> InputError:
    return InputError(
        f"the loss became NaN or infinite in epoch {epoch}; lower {option('learning_rate')} (it "
        f"was {learning_rate:g}), set a small {option('norm')}, or use "
        f"{option('aggregator', 'mean')} and fewer layers"
    )


def hold_to_norm(model: "models.ReED", spec: ModelSpec) -> None:
    if spec.norm:
        model.normalise_(spec.norm, only_shrink=spec.normalise == "clip")


def fit(
    loss_of: Loss[Rows],
    examples: Rows,
    recipe: Recipe,
    spec: ModelSpec,
    after_epoch: Callable[[int], None] = lambda epoch: None,
) -> float:
    """Train the loss's model in place, and return the median seconds per epoch."""
    model, stream, seconds = loss_of.model, Stream(recipe.seed, "learning", salt=2), []
    optimiser = torch.optim.AdamW(
        model.parameters(), recipe.learning_rate, weight_decay=loss_of.weight_decay, fused=True
    )
    with fast_arithmetic(), torch.enable_grad():
        for epoch in range(1, recipe.epochs + 1):
            start = time.perf_counter()
            if recipe.cools:
                share_left = 1 - (epoch - 1) / recipe.epochs
                optimiser.param_groups[0]["lr"] = recipe.learning_rate * share_left
            for batch in _batches(examples, recipe.batch_size, stream):
                optimiser.zero_grad()
                loss = loss_of(batch)
                if not loss.isfinite():
                    raise diverged(epoch, recipe.learning_rate)
                loss.backward()
                optimiser.step()
                hold_to_norm(model, spec)
            seconds.append(time.perf_counter() - start)
            after_epoch(epoch)
    optimiser.zero_grad()
    if not all(bool(weights.isfinite().all()) for weights in model.parameters()):
        raise diverged(recipe.epochs, recipe.learning_rate)
    return statistics.median(seconds[_WARM_UP_EPOCHS:] or seconds)
