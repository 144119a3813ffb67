"""The `sample` command: draw the triples to label, and write their sheet and record."""

import shlex
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from ..claims.draw_records import read_record
from ..cli import console
from ..cli.flags import AsJson, Given, command_line
from ..cli.inputs import TrainingFile, second_graph
from ..core.errors import InputError, option
from ..core.graph import (
    Data,
)
from ..core.progress import Progress, silent
from ..core.records import plain
from ..core.writing import PathLike
from ..files.draw_files import (
    pool_from,
)
from ..files.label_sheets import SHEET_SUFFIXES
from ..readers.context import Names
from ..readers.read_options import ReadOptions
from ..sampling.options import SampleOptions
from ..sampling.pool import pool_of
from ..sampling.recording import Sample, recorded_batch


def _warn(cost: str) -> None:
    """Issue the text as a Python warning."""
    warnings.warn(cost, stacklevel=4)


def sample(
    pool: Data,
    size: int | None = None,
    out: PathLike = "sample.csv",
    *,
    training: Data | None = None,
    against: Data | None = None,
    names: Names | Sequence[Names] = (),
    on_cost: Callable[[str], None] = _warn,
    progress: Progress = silent,
    **options: Any,
) -> Sample:
    """Draw the triples to label, and record the draw.

    Args:
        pool: The candidate triples, as anything that `read_graph` takes.
        size: How many to draw.
        out: The sheet to write, as .csv or .xlsx. A new record goes beside it.
        training: The triples that the model learnt from. They are left out of the pool, and so
            are those that its in_training column marks. For a `precision`, pacbound learns from
            them how to order a pool that has no scores.
        against: A second model's table. The draw is then from the triples on which the two
            differ, for `compare`. It needs a rule, and may have its own `second_threshold`.
        names: Readable names to show for the pool's own: a dict, a table of id and label, or
            several of those.
        on_cost: Called with what a batch beyond the plan costs, before anything is recorded. By
            default it warns; raise in it to stop.
        progress: Called with a stage's name, the steps done and the steps in all.
        **options: `precision`, `require` or `by` gives the draw a goal, and `budget` the labels
            that a precision is to plan for. `extend` is an earlier
            record, to which the batch is added, by default in the same size; its pool may have
            changed. `show` names other columns for the sheet, and `overwrite` replaces one.
            `threshold` or `all_accepted` fixes the rule of the audit, with any
            `lower_is_better`; `delta` its chance of failure, and `rounds` how many equal batches
            you may label. `seed` repeats a draw, unless that one is in the same folder and has
            labels; without it each draw is new.

    Returns:
        The batch, with the places of its sheet and record.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> first = pacbound.sample(pool, 50, all_accepted=True, rounds=2)
        >>> pacbound.sample(pool, out="second.csv", extend=first.record).drawn
        100
    """
    request = SampleOptions.of(options, size=size, out=out)
    if request.out.suffix.lower() not in SHEET_SUFFIXES:
        raise InputError(f"the sheet's name must end in .csv or .xlsx, got {request.out}")
    found = pool_of(pool, request, training, against, request.extend)
    return recorded_batch(found, request, names, on_cost, progress)


def _agree_to(cost: str) -> None:
    """Print what a batch costs, and ask for confirmation if a person is at the terminal."""
    console.tell(cost)
    is_person = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
    if is_person and not typer.confirm("Record this batch?", err=True):
        raise InputError("nothing was drawn or recorded")


def _ask_for_labels(drawn: Sample, things: str, next_command: list[str]) -> None:
    """Print what was drawn, how to fill in the sheet, and the command to run next."""
    console.say(
        f"Drew {len(drawn.triples):,} of {drawn.pool_size:,} {things} into {drawn.sheet}. The "
        f"recorded question is {drawn.question}. Fill the sheet's label column with yes, no or "
        "unsure, then run:",
        "  " + shlex.join(next_command),
    )


def _show_next_step(drawn: Sample, pool: str, has_scores: bool) -> None:
    """Print the `audit` command to run next, with any instructions for labelling."""
    words = ["pacbound", "audit", pool, "--draw", str(drawn.record)]
    draw = read_record(drawn.record)
    if draw.precision:
        words += ["--accepted", "add.csv", *["--overwrite"] * (drawn.drawn > len(drawn.triples))]
    elif not draw.has_rule:
        words.append("--all-accepted")
    if not drawn.triples:
        return console.say("No new label is needed. Run:", "  " + shlex.join(words))
    _ask_for_labels(drawn, "triples", words)
    if has_scores and not draw.has_rule and drawn.drawn == len(drawn.triples):
        console.say(
            "If your model rejects some triples, naming its threshold now gives the tightest "
            "limit: before you label, draw again with --threshold and --overwrite. That counts as "
            "a second draw, which costs little. A threshold that is named after the labels gets a "
            "much wider limit, which holds for all thresholds."
        )


class _SampleFiles(TrainingFile):
    against: str | None = None
    """A second model's file. Only triples on which the two models disagree are drawn, for `pacbound
    compare`."""
    names: tuple[Path, ...] = ()
    """A table of ids and readable names, which are put on the sheet; repeatable."""


@command_line(
    "sample candidates.csv --size 300 --all-accepted --out sheet.xlsx",
    "size precision budget require by out threshold all_accepted training show extend",
    options=SampleOptions,
    other_files=_SampleFiles,
    reading=ReadOptions,
)
def sample_command(
    options: Given,
    other_files: Given,
    reading: Given,
    pool: Annotated[str, typer.Argument(help="The file of candidate triples.")],
    as_json: AsJson = False,
) -> None:
    """Draw the triples to label, and record the draw. Training triples are left out."""
    earlier, files = options.get("extend"), _SampleFiles.of(other_files)
    graph = pool_from(pool, earlier, **reading)
    training = second_graph("training", other_files, reading, literals=True)
    against = files.against and pool_from(files.against, earlier, **reading)
    # A progress bar would hide the confirmation prompt, so show one only if a model may be trained.
    with console.progress_bar() if "precision" in options else nullcontext(silent) as progress:
        drawn = sample(
            graph,
            training=training,
            against=against,
            names=files.names,
            on_cost=_agree_to,
            progress=progress,
            **options,
        )
    console.tell(*drawn.notes)
    if as_json:
        record = plain(drawn)
        return console.emit({"size": len(record.pop("triples")), **record})
    if not files.against:
        return _show_next_step(drawn, pool, graph.scores is not None)
    words = ["pacbound", "compare", pool, files.against, "--draw", str(drawn.record)]
    if "second_threshold" in options:  # the draw does not record it
        words += shlex.split(option("second_threshold", options["second_threshold"]))
    _ask_for_labels(drawn, "disagreements", words)
