"""`certify umls`, and an audit of a million candidates, against the last release."""

import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from .release import both_versions, run_python

_SEEDS, _CANDIDATES, _LABELS = range(5), 10**6, 2_000


def timed(version: Path, *words: str | Path) -> tuple[float, float]:
    """The whole command's seconds, and its limit."""
    start = time.perf_counter()
    result = json.loads(run_python(version, "-m", "pacbound", *words, "--json"))
    return time.perf_counter() - start, result["certificate"]["unseen_limit"]


def write_candidates(path: Path) -> None:
    rng = np.random.default_rng(0)
    scores = rng.random(_CANDIDATES)
    labels = np.where(rng.random(_CANDIDATES) < scores, "yes", "no")
    labels[_LABELS:] = ""
    rows = zip(rng.integers(10**5, size=_CANDIDATES).tolist(), scores.tolist(), labels, strict=True)
    lines = (f"Q{i // 10},P{i % 10},Q{t},{score},{x}\n" for i, (t, score, x) in enumerate(rows))
    path.write_text("head,relation,tail,score,label\n" + "".join(lines))


def report(name: str, runs: list[list[tuple[float, float]]]) -> None:
    (before, old_limit), (now, limit) = np.median(runs, axis=0)
    ratio = statistics.median(old[0] / new[0] for old, new in runs)
    print(
        f"{name}: {ratio:.2f} times as fast ({before:.1f} s to {now:.1f} s); "
        f"the limit was {old_limit:.2%} and is {limit:.2%}"
    )


def main() -> None:
    with both_versions() as versions, tempfile.TemporaryDirectory() as folder:
        jobs = [("certify", "umls", "--seed", str(seed)) for seed in _SEEDS]
        report("certify umls", [[timed(x, *job) for x in versions.values()] for job in jobs])
        write_candidates(pool := Path(folder) / "candidates.csv")
        audit = "audit", pool, "--threshold", "0.5", "--assume-uniform", "--out"
        runs = [
            [timed(x, *audit, Path(folder) / f"{name}-{run}") for name, x in versions.items()]
            for run in range(3)
        ]
        report("audit --out", runs)


if __name__ == "__main__":
    main()
