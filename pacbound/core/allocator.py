"""Tuning of the C memory allocator, only for processes that pacbound owns."""

import contextlib
import ctypes
import sys

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Tell glibc to keep freed memory for reuse. Do nothing on other systems.

    By default glibc returns each large tensor's memory to the kernel, so every epoch pays for the
    page faults again.
    """
    if sys.platform == "linux":
        with contextlib.suppress(OSError, AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_MMAP_MAX, 0)
            mallopt(_TRIM_THRESHOLD, 2**31 - 1)
