"""The last release, from the clone's history, to measure today's code against."""

import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RELEASE, COMMIT = "0.3.0", "405c167"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextmanager
def both_versions() -> Iterator[dict[str, Path]]:
    """Each one's folder, by its name."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder) / "release.zip"
        subprocess.run(["git", "archive", "-o", archive, COMMIT], cwd=ROOT, check=True)
        zipfile.ZipFile(archive).extractall(folder)
        yield {RELEASE: Path(folder), "today": ROOT}


def run_python(version: Path, *arguments: str | Path) -> str:
    """On one thread, with that version's pacbound. Returns what it prints."""
    environment = {**os.environ, **_ONE_THREAD, "PYTHONPATH": str(version)}
    command = [sys.executable, *arguments]
    ended = subprocess.run(command, cwd=version, env=environment, capture_output=True, text=True)
    if ended.returncode:
        sys.exit(ended.stderr)
    return ended.stdout
