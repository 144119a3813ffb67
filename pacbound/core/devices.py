"""Choosing torch's device and arithmetic, and checking in advance that a run fits in memory."""

import contextlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import torch
from threadpoolctl import threadpool_limits

from .errors import InputError, option, shown
from .network import models

# For the weight, its gradient, Adam's two moments, and the float64 copies used to compute results.
_BYTES_PER_WEIGHT = 32
_NUMBERS_PER_THREAD = 500_000
_CGROUP = Path("/sys/fs/cgroup/memory.max")


def checked_device(name: str) -> torch.device:
    """Return the torch device of this name, or raise an error if torch cannot compute on it."""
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
    """Return the free memory: the least that the machine, cgroup, process limit and GPU allow."""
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
    """Return the number of parameters in a network of this layout, without allocating them."""
    with torch.device("meta"):
        skeleton = models.ReED(layout.architecture, layout.inputs)
    return sum(weights.numel() for weights in skeleton.parameters())


def needed_bytes(layout: "models.Layout", batch_rows: int) -> int:
    """Estimate the memory needed to train a network on batches of `batch_rows` triples."""
    architecture, inputs = layout.architecture, layout.inputs
    messages = (2 * len(inputs.edges) + 3 * inputs.entities) * (3 + 2 * (architecture.bases or 0))
    rows = messages * layout.depth + 8 * batch_rows
    return _BYTES_PER_WEIGHT * weight_count(layout) + 4 * rows * architecture.width


def check_memory(
    layout: "models.Layout", batch_rows: int, device: torch.device, other_numbers: int = 0
) -> None:
    """Raise an error if training would need more memory than is free.

    `other_numbers` counts the floats that the loss holds in one step, on top of the network's own.
    """
    needed, room = needed_bytes(layout, batch_rows) + 4 * other_numbers, available_bytes(device)
    if needed <= room:
        return
    remedy = f"lower {option('width')}, {option('layers')} or {option('batch_size')}"
    if not layout.depth and layout.architecture.decoder == layout.decoder.family:
        remedy = (
            "without a layer, the td and sm decoders have a row per entity and relation, so add a "
            "layer"
        )
    raise InputError(
        f"this run needs about {needed / 1e9:,.1f} GB of memory and {room / 1e9:,.1f} GB are free; "
        f"{remedy}, or choose a model that shares its matrices, such as complex"
    )


def product_type(device: torch.device) -> torch.dtype:
    """Return the dtype for matrix products in training: bfloat16 if supported, else float32.

    On hardware that supports it, bfloat16 is over twice as fast.
    """
    if device.type == "cuda":
        has_it = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # Older versions of torch lack `get_capabilities`, and so get float32.
        abilities: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
        has_it = device.type == "cpu" and abilities.get("avx512_bf16", False)
    return torch.bfloat16 if has_it else torch.float32


def _flushes_denormals() -> bool:
    """Return whether torch flushes denormal floats to zero.

    torch has no way to query that setting, so this computes a denormal and looks at the result.
    """
    return float(torch.tensor(1e-38, dtype=torch.float32) / 16) == 0


@contextmanager
def fast_arithmetic(numbers: int | None = None) -> Iterator[None]:
    """Flush denormals to zero, and limit BLAS to one thread so that NumPy cannot slow torch.

    If a step is known to compute about so many `numbers`, torch gets only as many threads as those
    keep busy. More would spend their time waiting for each other, most of all on a busy machine.
    """
    was_flushing, threads = _flushes_denormals(), torch.get_num_threads()
    torch.set_flush_denormal(True)
    if numbers is not None:
        torch.set_num_threads(min(threads, max(1, numbers // _NUMBERS_PER_THREAD)))
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(threads)
