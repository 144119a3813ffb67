"""The README's first command against the last release, alone and with a busy neighbour per core."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
import numpy as np

from .release import RELEASE, both_versions

_REPEATS = 3


def timed(version: Path) -> tuple[float, list[float]]:
    """Return the seconds and the bounds of `train umls`, with an empty cache and every core."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {x: y for x, y in os.environ.items() if not x.endswith("_NUM_THREADS")}
        environment |= {"PYTHONPATH": str(version), "XDG_CACHE_HOME": cache}
        command, start = [sys.executable, "-m", "pacbound", "train", "umls", "--json"], time.time()
        ended = subprocess.run(command, cwd=cache, env=environment, capture_output=True, check=True)
    return time.time() - start, [x["gap"] for x in json.loads(ended.stdout)["rungs"].values()]


@contextmanager
def busy_neighbours() -> Iterator[None]:
    """Keep one other process busy for each core."""
    command = [sys.executable, "-c", "while True: pass"]
    neighbours = [subprocess.Popen(command) for _ in range(joblib.cpu_count())]
    try:
        yield
    finally:
        for neighbour in neighbours:
            neighbour.kill()


def main() -> None:
    with both_versions() as versions:
        runs = [[timed(version) for version in versions.values()] for _ in range(_REPEATS)]
        before, now = np.median([[seconds for seconds, _ in pair] for pair in runs], axis=0)
        is_same = all(np.allclose(old[1], new[1], rtol=1e-9) for old, new in runs)
        print(
            f"Alone: {before / now:.2f} times as fast as {RELEASE} ({before:.1f} s to "
            f"{now:.1f} s), with {'the same' if is_same else 'OTHER'} bounds",
            flush=True,
        )
        with busy_neighbours():
            for name, alone in (("today", now), (RELEASE, before)):
                busy, _ = timed(versions[name])
                print(f"Busy, {name}: {busy / alone:.1f} times as long ({busy:.1f} s)", flush=True)


if __name__ == "__main__":
    main()
