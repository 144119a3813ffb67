"""Where and how torch computes. A run that cannot fit is refused before it starts."""

import contextlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import torch
from threadpoolctl import threadpool_limits

from .errors import InputError, option, shown
from .network import models

# Weights, gradient, two moments of Adam, and the float64 copies from which results are computed.
_BYTES_PER_WEIGHT = 32
_CGROUP = Path("/sys/fs/cgroup/memory.max")


def checked_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        float(torch.ones(1, device=device).sum())
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(
            f"device {shown(name)} is not available to torch; pass {option('device', 'cpu')}, or "
            "install a build of torch for your GPU"
        ) from None
    return device


def available_bytes(device: torch.device) -> int:
    process = psutil.Process()
    room = [psutil.virtual_memory().available]
    with contextlib.suppress(OSError, ValueError):
        room.append(int(_CGROUP.read_text()) - process.memory_info().rss)
    with contextlib.suppress(AttributeError):  # only Linux and BSD have the limit
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
            room.append(cap - process.memory_info().vms)
    if device.type == "cuda":
        room.append(torch.cuda.mem_get_info(device)[0])
    return int(min(room))


def weight_count(layout: "models.Layout") -> int:
    with torch.device("meta"):
        skeleton = models.ReED(layout.architecture, layout.inputs)
    return sum(weights.numel() for weights in skeleton.parameters())


def needed_bytes(layout: "models.Layout", batch_rows: int) -> int:
    architecture, inputs = layout.architecture, layout.inputs
    messages = (2 * len(inputs.edges) + 3 * inputs.entities) * (3 + 2 * (architecture.bases or 0))
    rows = messages * layout.depth + 8 * batch_rows
    return _BYTES_PER_WEIGHT * weight_count(layout) + 4 * rows * architecture.width


def check_memory(
    layout: "models.Layout", batch_rows: int, device: torch.device, other_numbers: int = 0
) -> None:
    """`other_numbers` are those that a step's loss holds beside the network's own."""
    needed, room = needed_bytes(layout, batch_rows) + 4 * other_numbers, available_bytes(device)
    if needed <= room:
        return
    remedy = f"lower {option('width')}, {option('layers')} or {option('batch_size')}"
    if not layout.depth and layout.architecture.decoder == layout.decoder.family:
        remedy = "a general decoder alone has a row per entity and relation, so add a layer"
    raise InputError(
        f"this run needs about {needed / 1e9:,.1f} GB of memory and {room / 1e9:,.1f} GB are free; "
        f"{remedy}, or choose a model that shares its matrices, such as complex"
    )


def product_type(device: torch.device) -> torch.dtype:
    """For matrix products in training. Where hardware has bfloat16, it is over twice as fast."""
    if device.type == "cuda":
        has_it = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # Older versions cannot tell.
        abilities: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
        has_it = device.type == "cpu" and abilities.get("avx512_bf16", False)
    return torch.bfloat16 if has_it else torch.float32


def _flushes_denormals() -> bool:
    """torch has no way to ask, so try one."""
    return float(torch.tensor(1e-38, dtype=torch.float32) / 16) == 0


@contextmanager
def fast_arithmetic() -> Iterator[None]:
    """Flush denormals, and keep NumPy's threads from competing with torch's."""
    was_flushing = _flushes_denormals()
    torch.set_flush_denormal(True)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_flush_denormal(was_flushing)
