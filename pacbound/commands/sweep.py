"""The `sweep` command: train a grid of models under the paper's protocol.

Each run is saved as it finishes, so an interrupted sweep can be resumed.
"""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from ..cli import console
from ..cli.console import progress_bar
from ..cli.flags import AsJson, Given, command_line
from ..core.errors import InputError, Keywords, option, spelled
from ..core.progress import Progress, silent
from ..core.records import refuse_unused
from ..core.writing import PathLike, check_file
from ..experiments.sweeping import Sweep, SweepOptions, run_grid
from ..experiments.trends import HEADER, means_table, verdicts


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
        ray: Run on the Ray cluster at this address.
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

    where = SweepOptions.of(out=out, jobs=jobs, ray=ray, device=device)
    if ray == "local":  # Ray would start a cluster that other machines can reach
        raise InputError(f"{option('ray')} is for a cluster; omit it to use this machine's cores")
    if ray:
        refuse_unused(where, {"jobs": "Ray uses every core of its cluster"})
    else:
        checked_device(device)
    check_file(where.out, overwrite=True)
    with spelled(Keywords()):  # errors name settings as grid keys, not as flags, even in a shell
        return run_grid(grid, where, progress, tell)


@command_line("sweep depth --out depth.csv", where=SweepOptions)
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
