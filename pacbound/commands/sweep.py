"""The `sweep` command: train a grid of models under the paper's protocol.

Each run is saved as it finishes, so an interrupted sweep can be resumed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from filelock import FileLock, Timeout

from ..core.errors import InputError, Keywords, spelled
from ..core.graph import Graph
from ..core.progress import RUNS, Progress, silent
from ..core.records import Options, Size, refuse_unused
from ..core.version import VERSION
from ..core.writing import PathLike, check_file
from ..experiments.grid import read_grid
from ..experiments.sweep_table import RunResult, RunSettings, read_results, write_results
from ..experiments.trends import HEADER, means_table, underfit_notes, verdicts
from ..readers.features import with_given_features
from ..readers.reading import as_graph
from . import console
from .console import progress_bar
from .flags import AsJson, Given, command_line

if TYPE_CHECKING:
    from ..experiments.workers import Job


class _Where(Options):
    out: Path = Path("sweep.csv")
    """The table. Runs already in it are kept."""
    jobs: Size | None = None
    """Runs at a time, on this machine. By default one per core, or one on a GPU."""
    ray: str | None = None
    """Run on the Ray cluster at this address, or start one with local."""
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
    from ..experiments.workers import settings_spec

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
        grid: A TOML file, a dict, or a preset: quick, paper, depth, dimension, sharing or
            normalising.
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
    from ..core.devices import checked_device

    where = _Where.of(out=out, jobs=jobs, ray=ray, device=device)
    if ray:
        refuse_unused(where, {"jobs": "Ray uses every core of its cluster"})
    else:
        checked_device(device)
    check_file(where.out, overwrite=True)
    with spelled(Keywords()):  # errors name settings as grid keys, not as flags, even in a shell
        return _sweep(grid, where, progress, tell)


def _sweep(
    grid: PathLike | Mapping[str, Any],
    where: _Where,
    progress: Progress,
    tell: Callable[[str], None],
) -> Sweep:
    """Run the grid's runs that are not yet in the table, and save each as it finishes."""
    from ..experiments.workers import on_cores, on_ray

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


@command_line("sweep depth --out depth.csv", where=_Where)
def sweep_command(
    where: Given,
    grid: Annotated[
        str,
        typer.Argument(
            help="A TOML file, or paper, depth, dimension, sharing, normalising or quick."
        ),
    ] = "quick",
    as_json: AsJson = False,
) -> None:
    """Run a grid of experiments under the paper's protocol. Run it again to resume."""
    with progress_bar() as progress:
        done = sweep(grid, **where, progress=progress, tell=console.tell)
    if done.failures:
        raise InputError(
            f"{len(done.failures)} runs failed and {len(done.results)} are kept in {done.table}. "
            f"The first: {done.failures[0]}. The same command tries the failed ones again"
        )
    found = verdicts(done.results)
    if as_json:
        counts = {"runs": len(done.results), "reused": done.reused, "table": str(done.table)}
        return console.emit({**counts, "verdicts": [verdict.to_dict() for verdict in found]})
    console.say(
        f"{len(done.results):,} runs are in {done.table}; {done.reused:,} were there already."
    )
    if found:
        console.table(HEADER, [verdict.cells() for verdict in found])
    else:
        console.say("No runs differ in just one factor of the bounds, so there is no verdict.")
        console.table(*means_table(done.results))
