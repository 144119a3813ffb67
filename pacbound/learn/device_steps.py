"""Training on a GPU. A whole step is captured once as a CUDA graph, and then replayed."""

import math
import warnings
from collections.abc import Callable

import torch
from torch import Generator, Tensor

from .adam import Adam
from .losses import DeviceLoss

# Libraries allocate and choose their kernels in the first steps, which must not be captured.
WARM_UP_STEPS = 3
Action = Callable[[], None]


def captured(step: Action, chance: Generator) -> Action:
    """Capturing runs nothing. The result runs the step, with fresh random numbers each time."""
    graph = torch.cuda.CUDAGraph()
    graph.register_generator_state(chance)
    before = torch.cuda.current_stream(chance.device)
    try:
        with torch.cuda.device(chance.device), torch.cuda.graph(graph, stream=torch.cuda.Stream()):
            step()
    finally:  # where a capture fails, torch stays on the side stream
        torch.cuda.set_stream(before)
    return graph.replay


def _aside(step: Action, device: torch.device) -> None:
    """CUDA asks that the steps before a capture run on a stream other than the default one."""
    if device.type != "cuda":
        return step()
    main, side = torch.cuda.current_stream(device), torch.cuda.Stream(device)
    side.wait_stream(main)
    with torch.cuda.stream(side):
        step()
    main.wait_stream(side)


class DeviceSteps:
    """All batches have one size; the last is filled up from the first."""

    def __init__(
        self, loss: DeviceLoss, steps: int, weight_decay: float, seed: int, after_step: Action
    ) -> None:
        self.loss, self.steps, self.after_step = loss, steps, after_step
        self.device = loss.triples.device
        self.rate = torch.zeros((), device=self.device)
        self.adam = Adam(loss.model.parameters(), self.rate, weight_decay)
        self.chance = Generator(self.device).manual_seed(seed)
        self.total = torch.zeros((), device=self.device)
        self.rows: Tensor | None = None
        if steps > 1:
            self.rows = loss.triples.new_zeros(math.ceil(len(loss.triples) / steps))
        self.taken = 0
        self.replay: Action = self.step

    def step(self) -> None:
        self.adam.forget_gradients()
        value = self.loss.value(self.rows, self.chance)
        value.backward()
        self.adam.step()
        self.after_step()
        self.total.add_(value.detach())

    def _capture(self) -> None:
        try:
            self.replay = captured(self.step, self.chance)
        except RuntimeError as error:
            # A failed capture may leave its generator unusable.
            self.chance = Generator(self.device).manual_seed(self.chance.initial_seed() + 1)
            reason = str(error).partition("\n")[0]
            warnings.warn(
                f"The training step could not be captured as a CUDA graph ({reason}). Training "
                "goes on without, more slowly.",
                stacklevel=1,
            )

    def _take_step(self) -> None:
        if self.taken == WARM_UP_STEPS:
            self._capture()
        if self.taken < WARM_UP_STEPS:
            _aside(self.step, self.device)
        else:
            self.replay()
        self.taken += 1

    def epoch(self, rate: float) -> bool:
        """Whether the loss stayed finite. That is all that is read back from the device."""
        self.rate.fill_(rate)
        self.total.zero_()
        if self.rows is None:
            self._take_step()
        else:
            size = len(self.loss.triples)
            order = torch.randperm(size, generator=self.chance, device=self.device).repeat(2)
            for batch in order.split(len(self.rows))[: self.steps]:
                self.rows.copy_(batch)
                self._take_step()
        return bool(self.total.isfinite())
