"""Reading three million triples, against the last release, and two files made to be slow."""

import gzip
import tempfile
from pathlib import Path

import numpy as np

from .release import both_versions, run_python

_REPEATS = 3
# Importing is not timed, but its memory counts.
_READ = """
import pathlib, sys, time, pacbound
read = pacbound.read_graph
start = time.perf_counter()
read(sys.argv[1])
peak = pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
print(time.perf_counter() - start, int(peak) / 1e6)
"""


def write_triples(path: Path, entities: int, pattern: str) -> None:
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        for _ in range(30):
            rows = rng.integers([entities, 500, entities], size=(100_000, 3)).tolist()
            file.writelines(pattern.format(*row) for row in rows)


def seconds_and_gigabytes(version: Path, path: Path) -> list[float]:
    return [float(number) for number in run_python(version, "-c", _READ, path).split()]


def main() -> None:
    tables = {
        "100,000 entities": (10**5, "Q{}\tP{}\tQ{}\n"),
        "a million entities": (10**6, "entity/{}\trelation/{}\tentity/{}\n"),
        "100,000 entities, quoted": (10**5, '"Q{}","P{}","Q{}"\n'),
    }
    slow = {
        "60 million gzipped blank lines": gzip.compress(b"a,r,b\n" + b"\n" * 60_000_000 + b"b,r,c"),
        "a name of 100,000 spaces": b'a,r,"b' + b" " * 100_000 + b'c"\n',
    }
    with both_versions() as versions, tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "triples.txt"
        for name, table in tables.items():
            write_triples(path, *table)
            runs = [
                [seconds_and_gigabytes(x, path) for x in versions.values()] for _ in range(_REPEATS)
            ]
            before, now = np.median(runs, axis=0)
            print(
                f"{name}: {before[0] / now[0]:.1f} times as fast ({before[0]:.1f} s to "
                f"{now[0]:.1f} s), in {now[1] / before[1]:.2f} of the memory ({now[1]:.2f} GB)"
            )
        for name, content in slow.items():
            path.write_bytes(content)
            print(f"{name}: {seconds_and_gigabytes(versions['today'], path)[0]:.1f} s")


if __name__ == "__main__":
    main()
