"""Many runs under the paper's protocol, kept as they finish and resumed after a stop."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .._base.errors import InputError
from .._base.progress import RUNS, Progress, silent
from .._base.spelling import Keywords, option, option_name, spelled
from .._base.version import VERSION
from .._base.writing import PathLike, check_file
from .._graphs.graph import Graph
from .._learning.resources import checked_device
from .._readers.features import with_given_features
from .._readers.reading import as_graph
from .grid import read_grid
from .one_run import spec_of
from .table import RunResult, RunSettings, read_results, write_results
from .verdicts import underfit_notes
from .workers import Job, on_cores, on_ray

JOBS_ON_RAY = "Ray uses every core of its cluster"


@dataclass(frozen=True)
class Sweep:
    """A finished sweep.

    Attributes:
        results: The grid's finished runs.
        table: The file that holds them.
        reused: How many were in it already.
        failures: Why each of the other runs failed.
        notes: On the data, and on runs that fit poorly.
        version: Of the pacbound that ran it.

    Examples:
        >>> grid = {"data": "generated", "epochs": 1, "width": 4}
        >>> pacbound.sweep(grid).reused, pacbound.sweep(grid).reused
        (0, 1)
    """

    results: tuple[RunResult, ...] = field(repr=False)
    table: Path
    reused: int
    failures: tuple[str, ...]
    notes: tuple[str, ...]
    version: str = VERSION


def _jobs(runs: Sequence[RunSettings], folder: Path) -> list[Job]:
    """Everything is read and checked before the first run starts."""
    graphs: dict[tuple[str, str], Graph] = {}
    for run in runs:
        spec_of(run)
        if (run.data, run.features) not in graphs:
            graph = as_graph(folder / run.data if (folder / run.data).exists() else run.data)
            graphs[run.data, run.features] = (
                with_given_features(graph) if run.features == "given" else graph
            )
    return [(run, graphs[run.data, run.features]) for run in runs]


def _keep(table: Path, result: RunResult) -> None:
    """Under a lock and from the file itself, so that two sweeps can share a table."""
    try:
        table.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(table.with_name(f".{table.name}.lock"), timeout=60):
            rows = {row.key: row for row in (read_results(table) if table.exists() else [])}
            write_results(table, {**rows, result.key: result}.values())
    except (OSError, Timeout) as error:
        raise InputError(f"cannot write {table}: {error}; earlier results are unchanged") from None


def sweep(
    grid: PathLike | Mapping[str, Any] = "quick",
    out: PathLike = "sweep.csv",
    *,
    jobs: int | None = None,
    ray: str | None = None,
    device: str = "cpu",
    progress: Progress = silent,
    tell: Callable[[str], None] = lambda note: None,
) -> Sweep:
    """Run a grid of experiments under the paper's protocol. Call it again to resume.

    Args:
        grid: A TOML file, a dict, or a preset: paper, depth, dimension or quick.
        out: The table. Runs already in it are kept.
        jobs: Runs at a time, on this machine. By default one per core, or one on a GPU.
        ray: Run on the Ray cluster at this address, or start one with "local".
        device: Where to train, such as "cpu" or "cuda". On Ray each run takes one GPU.
        progress: Called with the stage's name, the runs done and the runs in all.
        tell: Called with each note as it arises.

    Returns:
        The finished runs, and why any others failed.

    Examples:
        >>> grid = {"data": "generated", "epochs": 1, "width": [2, 4]}
        >>> [row.width for row in pacbound.sweep(grid, jobs=1).results]
        [2, 4]
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"{option_name('jobs')} must be 1 or more, got {jobs}")
    if jobs is not None and ray:
        raise InputError(f"{option('jobs')} has no effect, since {JOBS_ON_RAY}; omit it")
    if not ray:
        checked_device(device)
    table = check_file(out, overwrite=True)
    with spelled(Keywords()):  # a run's settings are the keys of its grid, in a shell too
        return _sweep(grid, table, jobs, ray, device, progress, tell)


def _sweep(
    grid: PathLike | Mapping[str, Any],
    table: Path,
    jobs: int | None,
    ray: str | None,
    device: str,
    progress: Progress,
    tell: Callable[[str], None],
) -> Sweep:
    runs, folder = read_grid(grid)
    done = {row.key: row for row in (read_results(table) if table.exists() else [])}
    waiting = _jobs([run for run in runs if run.key not in done], folder)
    notes = tuple(dict.fromkeys(note for _, graph in waiting for note in graph.notes))
    for note in notes:
        tell(note)
    failures = []
    if waiting:
        progress(RUNS, 0, len(waiting))
        outcomes = on_ray(waiting, ray, device) if ray else on_cores(waiting, jobs, device, tell)
        for count, outcome in enumerate(outcomes, 1):
            if isinstance(outcome, str):
                failures.append(outcome)
            else:
                _keep(table, outcome)
                done[outcome.key] = outcome
            progress(RUNS, count, len(waiting))
    results = tuple(done[run.key] for run in runs if run.key in done)
    on_fit = underfit_notes(results)
    for note in on_fit:
        tell(note)
    return Sweep(results, table, len(runs) - len(waiting), tuple(failures), (*notes, *on_fit))
