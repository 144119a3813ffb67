"""Running a grid's runs, and saving each as it finishes, so that a sweep can be resumed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from ..core.errors import InputError
from ..core.graph import Graph
from ..core.progress import RUNS, Progress
from ..core.records import Options, Size
from ..core.version import VERSION
from ..core.writing import PathLike
from ..readers.features import with_given_features
from ..readers.reading import as_graph
from .grid import read_grid
from .sweep_table import RunResult, RunSettings, read_results, write_results
from .trends import underfit_notes

if TYPE_CHECKING:
    from .workers import Job


class SweepOptions(Options):
    out: Path = Path("sweep.csv")
    """The CSV table of results. Runs that are already in it are kept, and not repeated."""
    jobs: Size | None = None
    """How many runs to train at a time on this machine. By default one per core, or one on a
    GPU."""
    ray: str | None = None
    """Run on the Ray cluster at this address."""
    device: str = "cpu"
    """Where to train, such as cpu or cuda. On Ray each run takes one GPU."""


@dataclass(frozen=True)
class Sweep:
    """A finished sweep.

    Attributes:
        results: The grid's finished runs.
        table: The file that holds them.
        reused: How many were in it already.
        failures: Why each of the other runs failed.
        notes: Notes on the data, and on runs that fit poorly.
        version: The version of pacbound that ran it.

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


def _jobs(runs: Sequence[RunSettings], folder: Path) -> "list[Job]":
    """Pair each run with its graph, reading and checking everything before any run starts."""
    from .workers import settings_spec

    graphs: dict[tuple[str, str], Graph] = {}
    for run in runs:
        settings_spec(run)
        if (run.data, run.features) not in graphs:
            graph = as_graph(folder / run.data if (folder / run.data).exists() else run.data)
            graphs[run.data, run.features] = (
                with_given_features(graph) if run.features == "given" else graph
            )
    return [(run, graphs[run.data, run.features]) for run in runs]


def _save_run(table: Path, result: RunResult) -> None:
    """Add one run's result to the table.

    The file is read again and written under a lock, so that two sweeps can share a table.
    """
    try:
        table.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(table.with_name(f".{table.name}.lock"), timeout=60):
            rows = {row.key: row for row in (read_results(table) if table.exists() else [])}
            write_results(table, {**rows, result.key: result}.values())
    except (OSError, Timeout) as error:
        raise InputError(f"cannot write {table}: {error}; earlier results are unchanged") from None


def run_grid(
    grid: PathLike | Mapping[str, Any],
    where: SweepOptions,
    progress: Progress,
    tell: Callable[[str], None],
) -> Sweep:
    """Run the grid's runs that are not yet in the table, and save each as it finishes."""
    from .workers import on_cores, on_ray

    table, ray, device = where.out, where.ray, where.device
    runs, folder = read_grid(grid)
    done = {row.key: row for row in (read_results(table) if table.exists() else [])}
    waiting = _jobs([run for run in runs if run.key not in done], folder)
    notes = tuple(dict.fromkeys(note for _, graph in waiting for note in graph.notes))
    for note in notes:
        tell(note)
    failures = []
    if waiting:
        progress(RUNS, 0, len(waiting))
        outcomes = (
            on_ray(waiting, ray, device) if ray else on_cores(waiting, where.jobs, device, tell)
        )
        for count, outcome in enumerate(outcomes, 1):
            if isinstance(outcome, str):
                failures.append(outcome)
            else:
                _save_run(table, outcome)
                done[outcome.key] = outcome
            progress(RUNS, count, len(waiting))
    results = tuple(done[run.key] for run in runs if run.key in done)
    on_fit = underfit_notes(results)
    for note in on_fit:
        tell(note)
    return Sweep(results, table, len(runs) - len(waiting), tuple(failures), (*notes, *on_fit))
