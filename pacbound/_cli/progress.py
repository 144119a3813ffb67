"""Progress and time left, on standard error: a bar on a terminal, and lines in a log."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from .._base.progress import RUNS, Progress

# A sweep takes hours, so its log says more than that of a stage of training.
_LINES_PER_SWEEP, _LINES_PER_STAGE = 100, 2


def _time_left(elapsed: float, done: int, total: int) -> str:
    """From the mean since the start: parallel runs end in bursts, which mislead a recent rate."""
    if not 0 < done < total:
        return ""
    return f"about {timedelta(seconds=math.ceil(elapsed * (total - done) / done))} left"


@contextmanager
def progress_bar() -> Iterator[Progress]:
    console, last = Console(stderr=True), ("", -1)
    columns = (
        "{task.description}",
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        "{task.fields[left]}",
    )
    live = console.is_terminal
    with bars.Progress(*columns, console=console, transient=True, disable=not live) as bar:
        task = bar.add_task("Reading", total=None, left="")

        def report(stage: str, done: int, total: int) -> None:
            nonlocal last
            if stage != last[0] or not done:
                bar.reset(task, total=total, description=stage)
            left = _time_left(bar.tasks[0].elapsed or 0, done, total)
            bar.update(task, completed=done, left=left)
            lines = _LINES_PER_SWEEP if stage == RUNS else _LINES_PER_STAGE
            step = stage, lines * done // total
            if step != last and not live and (done > 1 or stage == RUNS):
                count = f"{stage}: {done}/{total}"
                print(f"{count}, {left}" if left else count, file=sys.stderr)
            last = step

        yield report
