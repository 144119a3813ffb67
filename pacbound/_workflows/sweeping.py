"""Many runs under the paper's protocol, kept as they finish and resumed after a stop."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
from filelock import FileLock, Timeout

from .._base.errors import InputError
from .._base.version import VERSION
from .._base.writing import PathLike, check_file
from .._graphs.features import with_given_features
from .._graphs.graph import Graph
from .._graphs.reading import read_graph
from .._reports.results import RunResult, RunSettings, read_results, write_results
from .._reports.verdicts import underfit_notes
from .progress import RUNS, Progress, silent
from .ray_cluster import ray_cluster
from .sweep_grid import read_grid
from .sweep_run import measure, spec_of

Job = tuple[RunSettings, Graph]


@dataclass(frozen=True)
class Sweep:
    """`results` holds the grid's finished runs, of which `reused` were in the table already."""

    results: tuple[RunResult, ...] = field(repr=False)
    table: Path
    reused: int
    failures: tuple[str, ...]
    notes: tuple[str, ...]
    version: str = VERSION


def _on_cores(jobs: Sequence[Job], workers: int | None) -> Iterator[RunResult | str]:
    count = min(len(jobs), workers or joblib.cpu_count())
    parallel = joblib.Parallel(
        count, return_as="generator_unordered", batch_size=1, max_nbytes=None
    )
    with warnings.catch_warnings():
        # joblib takes the memory that a worker keeps for a leak, and replaces it between runs.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        yield from parallel(joblib.delayed(measure)(*job, in_worker=count > 1) for job in jobs)


def _on_ray(jobs: Sequence[Job], address: str) -> Iterator[RunResult | str]:
    with ray_cluster(address) as ray:
        stored = {graph: ray.put(graph) for graph in {graph for _, graph in jobs}}
        remote = ray.remote(num_cpus=1)(measure)
        waiting = [remote.remote(settings, stored[graph], True) for settings, graph in jobs]
        while waiting:
            finished, waiting = ray.wait(waiting)
            yield ray.get(finished[0])


def _jobs(runs: Sequence[RunSettings], folder: Path) -> list[Job]:
    """Everything is read and checked before the first run starts."""
    graphs: dict[tuple[str, str], Graph] = {}
    for run in runs:
        spec_of(run)
        if (run.data, run.features) not in graphs:
            graph = read_graph(folder / run.data if (folder / run.data).exists() else run.data)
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
    progress: Progress = silent,
    tell: Callable[[str], None] = lambda note: None,
) -> Sweep:
    """Run a TOML file, a dict or a preset (paper, depth, dimension, quick).

    Runs already in `out` are kept. `jobs` defaults to all cores. `ray` is a cluster's address, or
    "local".
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, got {jobs}")
    (runs, folder), table = read_grid(grid), check_file(out, overwrite=True)
    done = {row.key: row for row in (read_results(table) if table.exists() else [])}
    waiting = _jobs([run for run in runs if run.key not in done], folder)
    notes = tuple(dict.fromkeys(note for _, graph in waiting for note in graph.notes))
    for note in notes:
        tell(note)
    failures = []
    if waiting:
        progress(RUNS, 0, len(waiting))
        for count, outcome in enumerate(
            _on_ray(waiting, ray) if ray else _on_cores(waiting, jobs), 1
        ):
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
