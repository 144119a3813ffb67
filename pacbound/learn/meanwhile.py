"""Training the witness on a second core, while the command trains the model itself."""

import multiprocessing
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch

from ..claims.log import Log
from ..core.progress import Progress, silent
from .committee import STAGE, cache_path, kept_witness

# A larger job uses several cores by itself, and two at once would need twice the memory.
_MOST_TRIPLES = 50_000


def _fill_cache(log: Log) -> None:
    """Train the witness into the cache. After any failure, the parent process trains it itself."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and ends this process
    for stream in (1, 2):  # if the parent is killed, nobody who reads its output has to wait
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    torch.set_num_threads(1)  # a forked process cannot use its parent's threads
    with suppress(Exception):
        kept_witness(log, "cpu", silent)


@contextmanager
def witness_meanwhile(log: Log, device: str, progress: Progress) -> Iterator[None]:
    """Train a small witness in a forked process during this context, and wait for it at the end.

    `log` must come from `witness_log`. This only fills the cache, so it changes no result. It does
    nothing unless the system is Linux, the device is the CPU, and torch may use a second thread.
    """
    can_fork = sys.platform == "linux" and device == "cpu" and torch.get_num_threads() > 1
    if not can_fork or len(log.pool) > _MOST_TRIPLES or cache_path(log).exists():
        yield
        return
    child = multiprocessing.get_context("fork").Process(target=_fill_cache, args=(log,))
    with warnings.catch_warnings():
        # Python warns of forking beside other threads, whose locks the child never takes.
        warnings.simplefilter("ignore", DeprecationWarning)
        child.start()
    try:
        yield
        progress(STAGE, 0, 1)
        child.join()
    finally:
        child.kill()
        child.join()
