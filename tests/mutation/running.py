"""Runs a job with one source file changed. The change is in a forked process, never on disk."""

import importlib
import importlib.machinery
import multiprocessing
import os
import resource
import signal
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SECONDS, BYTES = 60, 6 * 2**30
# Imported once, before any fork. pacbound itself must not be among them.
HEAVY = [
    "torch",
    "sympy",
    "scipy.stats",
    "scipy.fft",
    "z3",
    "hypothesis",
    "pytest",
    "pydantic",
    "typer",
    "jinja2",
]


@dataclass(frozen=True)
class Change:
    file: str
    source: str


def preload():
    os.environ["OMP_NUM_THREADS"] = "1"
    os.chdir(ROOT)
    for name in HEAVY:
        importlib.import_module(name)


def _apply(change):
    loader, usual = (
        importlib.machinery.SourceFileLoader,
        importlib.machinery.SourceFileLoader.get_code,
    )

    def get_code(self, name):
        if Path(self.path) == ROOT / change.file:
            return compile(change.source, self.path, "exec")
        return usual(self, name)

    loader.get_code = get_code


def run_changed(change, job, *arguments):
    """The job's result, or None if it raised, hung or ran out of memory."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    if child := os.fork():
        sender.close()
        try:
            return receiver.recv()
        except EOFError:
            return None
        finally:
            os.waitpid(child, 0)
    try:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        resource.setrlimit(resource.RLIMIT_DATA, (BYTES, BYTES))
        signal.alarm(SECONDS)
        if change:
            _apply(change)
        sender.send(job(*arguments))
    finally:
        os._exit(0)


def pytest_status(tests):
    """0 if all pass, 1 if one fails, and more if they cannot even be imported."""
    import pytest

    quick = ["-xq", "--tb=no", "-p", "no:cacheprovider", "--hypothesis-profile=unshrunk"]
    return int(pytest.main([*quick, "-k", "not never_imports_torch", *tests]))
