"""Runs a job with one source file changed. The change is in a forked process, never on disk."""

import gc
import importlib.machinery
import math
import multiprocessing
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SECONDS, BYTES = 60, 6 * 2**30
# How long each list of tests may take before it counts as hanging, from its first, cold run.
_PATIENCE = {}
OURS = ("pacbound", "models", "proofs", "conftest", "tests")


@dataclass(frozen=True)
class Change:
    file: str
    source: str


def warm_up(test_lists):
    """Run the tests unchanged, so that each fork finds the libraries loaded and warm."""
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ["SYMPY_CACHE_SIZE"] = "none"
    os.chdir(ROOT)
    for tests in test_lists:
        start = time.perf_counter()
        if pytest_status(tests) != 0:
            sys.exit(f"{tests} fail without any change, so a failure would show nothing.")
        _PATIENCE[tuple(tests)] = 6 + 3 * math.ceil(time.perf_counter() - start)
    for name in list(sys.modules):  # a fork must import the project afresh
        is_this_tool = name == "tests" or name.startswith(__package__)
        if name.partition(".")[0] in OURS and not is_this_tool:
            del sys.modules[name]
    gc.freeze()  # or pytest's last collection walks the whole of torch in every fork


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

    if tuple(tests) in _PATIENCE:
        signal.alarm(_PATIENCE[tuple(tests)])
    quick = ["-xq", "-n0", "--tb=no", "-p", "no:cacheprovider", "--hypothesis-profile=unshrunk"]
    return int(pytest.main([*quick, "-k", "not never_imports_torch", *tests]))


def built_proofs(folder):
    """A build of the unchanged proofs, from which each change starts. Call it before warm_up."""
    from proofs import coq_build

    if not coq_build.can_build():
        sys.exit(coq_build.NOT_INSTALLED)
    coq_build.build(Path(folder))
    return Path(folder)


def coq_accepts(built):
    from proofs import coq_build

    signal.alarm(10 * SECONDS)  # a slow build must not pass for a rejected one
    if coq_build.formulas_file() == (built / "Paper" / "Formulas.v").read_text("utf-8"):
        return True
    with tempfile.TemporaryDirectory() as folder:
        try:
            coq_build.build(Path(shutil.copytree(built, Path(folder, "copy"))))
        except coq_build.BuildError:
            return False
    return True
