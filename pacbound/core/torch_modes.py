"""Keeping a caller's torch modes out of pacbound's own work. This never imports torch."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def default_torch_modes() -> Iterator[None]:
    """Turn off the caller's inference mode and autocast, which break training and round scores.

    Gradients stay off where the caller had them off, since the caller's own scoring function may
    rely on that. Each of pacbound's training loops turns them on for itself.
    """
    with ExitStack() as modes:
        if torch := sys.modules.get("torch"):  # without torch, no mode can have been set
            has_gradients = torch.is_grad_enabled()
            modes.enter_context(torch.inference_mode(False))
            modes.enter_context(torch.set_grad_enabled(has_gradients))
            for device in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps", "xpu")):
                modes.enter_context(torch.autocast(device, enabled=False))
        yield
