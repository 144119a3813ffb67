"""The training loop."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from .._base.errors import InputError
from .._graphs.randomness import Stream
from .losses import Examples, Loss
from .spec import ModelSpec

_WARM_UP_EPOCHS = 3


@dataclass(frozen=True)
class Recipe:
    """No `batch_size` means full batches."""

    epochs: int
    learning_rate: float
    batch_size: int | None = None
    seed: int = 0


@contextmanager
def fast_arithmetic() -> Iterator[None]:
    """Flush denormals, and keep NumPy's threads from competing with torch's."""
    was_flushing = float(torch.tensor(1e-38, dtype=torch.float32) / 16) == 0
    torch.set_flush_denormal(True)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_flush_denormal(was_flushing)


def _batches(examples: Examples, size: int | None, stream: Stream) -> Iterator[Examples]:
    if size is None or size >= len(examples):
        yield examples
        return
    order = stream.shuffled(np.arange(len(examples)))
    yield from (examples[rows] for rows in np.array_split(order, -(-len(order) // size)))


def _diverged(epoch: int, recipe: Recipe) -> InputError:
    return InputError(
        f"the loss became NaN or infinite in epoch {epoch}; lower --learning-rate (it was "
        f"{recipe.learning_rate:g}), set a small --norm, or use --aggregator mean and fewer layers"
    )


def fit(
    loss_of: Loss,
    examples: Examples,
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
            for batch in _batches(examples, recipe.batch_size, stream):
                optimiser.zero_grad()
                loss = loss_of(batch)
                if not loss.isfinite():
                    raise _diverged(epoch, recipe)
                loss.backward()
                optimiser.step()
                if spec.norm:
                    model.normalise_(spec.norm, only_shrink=spec.normalise == "clip")
            seconds.append(time.perf_counter() - start)
            after_epoch(epoch)
    optimiser.zero_grad()
    if not all(bool(weights.isfinite().all()) for weights in model.parameters()):
        raise _diverged(recipe.epochs, recipe)
    return statistics.median(seconds[_WARM_UP_EPOCHS:] or seconds)
