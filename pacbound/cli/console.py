"""Printing: results go to standard output, and notes and progress to standard error.

Text from users is printed literally, and is never read as markup or as terminal codes.
"""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from ..core.progress import RUNS, Progress
from ..core.writing import strict_json
from ..report.terminal import printable, table_text


def say(*lines: str) -> None:
    """Print lines to standard output."""
    for line in lines:
        print(printable(line))


def tell(*notes: str) -> None:
    """Print notes to standard error."""
    for note in notes:
        print(f"Note: {printable(note)}", file=sys.stderr)


def emit(record: object) -> None:
    """Print a record to standard output as strict JSON."""
    print(strict_json(record), end="")


def table(
    header: Sequence[str] | None, rows: Iterable[Sequence[str]], right: Sequence[int] = ()
) -> None:
    """Print a table after a blank line."""
    print(f"\n{table_text(header, rows, right)}")


# How many progress lines to print when there is no terminal. A sweep takes hours, so it gets more.
_LINES_PER_SWEEP, _LINES_PER_STAGE = 100, 2


def _time_left(elapsed: float, done: int, total: int) -> str:
    """Return the estimated time left as text, or "" at the start and at the end.

    The estimate uses the mean rate since the start. Parallel runs finish in bursts, so a recent
    rate would mislead.
    """
    if not 0 < done < total:
        return ""
    return f"about {timedelta(seconds=math.ceil(elapsed * (total - done) / done))} left"


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a progress callback that draws a bar on a terminal, or else prints a few lines."""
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
            """Update the progress bar and, if it is not live, print an occasional line."""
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
