"""The `sample` command: draw the triples to label, and write their sheet and record."""

import os
import shlex
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..claims.disagreements import disagreements_of, rules_under
from ..claims.draw import Draw, read_record, readings_of, record_path
from ..claims.guards import check_names, is_trained_on, spelt_alike
from ..core.errors import InputError, option, shown
from ..core.graph import (
    Data,
    Graph,
    fingerprint,
    locate,
    marked_as_training,
    noted,
    with_files,
)
from ..core.locks import writing_lock
from ..core.progress import Progress, silent
from ..core.records import plain
from ..core.splits import in_order
from ..core.version import VERSION
from ..core.writing import PathLike, check_file, write_file
from ..files.draw_files import (
    has_answers,
    keep_replaced,
    recover,
    write_draw,
)
from ..files.label_sheets import SHEET_SUFFIXES, blank_sheet
from ..files.sheets import holds_labels, refuse_inputs
from ..readers.context import Names, carried_columns, readable_names
from ..readers.read_options import ReadOptions
from ..readers.reading import as_pool
from ..stats.rounds import Price
from . import console
from .drawing import Pool, Request, SampleOptions, batch_of, extended, first_draw
from .flags import AsJson, Given, command_line
from .inputs import TrainingFile, pool_from, second_graph


@dataclass(frozen=True)
class Sample:
    """A newly drawn batch.

    Attributes:
        triples: The batch, by name.
        sheet: The file to label. It is not written where a changed pool needs no new label.
        record: The draw's record, for `audit` or `certify`.
        drawn: How many triples all batches so far hold.
        pool_size: How many the pool holds, without those that the model was trained on.
        delta: The chance of failure that an audit of all batches so far will have.
        number: Its place among the draws from these triples in its folder. Draw j is computed at
            delta / (j (j − 1)) from the second on.
        question: The question that the draw has recorded, in words.
        seed: The seed of the draw.
        notes: What was skipped or noticed on the way.
        version: The version of pacbound that drew it.

    Examples:
        >>> drawn = pacbound.sample([(f"e{i}", "treats", "flu") for i in range(1000)], 50)
        >>> len(drawn.triples), drawn.record.name
        (50, 'sample.draw.json')
    """

    triples: tuple[tuple[str, str, str], ...] = field(repr=False)
    sheet: Path
    record: Path
    drawn: int
    pool_size: int
    delta: float
    number: int
    question: str
    seed: int
    notes: tuple[str, ...]
    version: str = VERSION


def question_text(draw: Draw) -> str:
    """Return in words the question that a draw has recorded."""
    fault, side = "are false", "below" if draw.lower_is_better else "above"
    if draw.threshold is not None:
        fault = f"are classified wrongly if scores {side} {draw.threshold!r} are accepted"
    if draw.is_comparison:
        return "which of the two models errs less"
    if draw.precision:
        return (
            f"how many of the best triples can be added at a precision of {100 * draw.precision:g}%"
        )
    if draw.require:
        return f"whether at most {100 * draw.require:g}% of the triples {fault}"
    return f"how many of the triples {fault}" + (f", in all and by {draw.by}" if draw.by else "")


def _replaced_draw(record: Path, pool: Graph) -> Draw | None:
    """Return the draw that a new record at this path would replace, or None if none can be read.

    Raise an error if that draw has labels, because they depend on its record.
    """
    try:
        earlier = read_record(record)
    except InputError:
        return None
    is_same_pool = earlier.pool_sha256 == fingerprint(pool)
    if has_answers(earlier, record, pool if is_same_pool else None):
        raise InputError(
            f"{record} records a draw that has labels, and is never replaced; choose another "
            f"name for the sheet, or add a batch with {option('extend')}"
        )
    return earlier


def _keep_replaced_record(replaced: Draw | None, draw: Draw, record: Path) -> list[str]:
    """Keep a copy of a replaced draw's record and return a note, unless the new one is the same."""
    if replaced is None or replaced.to_json() == draw.to_json():
        return []
    kept = keep_replaced(replaced, record)
    return [
        f"This replaces an unlabelled draw, whose record is kept as {kept}. Should a copy of its "
        f"sheet come back filled, pass that record with {option('draw')}."
    ]


def _check_outputs(sheet: Path, record: Path, inputs: list[Path], overwrite: bool) -> None:
    """Raise an error if an output would replace an input, or if the sheet may not be written."""
    refuse_inputs([sheet, record], inputs)
    if holds_labels(sheet):
        raise InputError(
            f"{sheet} exists and has labels, so it is never replaced; choose another name"
        )
    check_file(sheet, overwrite)


def column_names(show: str | Sequence[str] | None) -> Sequence[str] | None:
    """Return the column names that the `show` option lists. The text "none" means no columns."""
    if not isinstance(show, str):
        return show
    return () if show == "none" else [name.strip() for name in show.split(",")]


def _unnamed(batch: Graph, readable: dict[str, str]) -> list[str]:
    """Return a note if readable names were given, but some names in the batch have none."""
    missing = sorted({name for triple in batch.names() for name in triple} - readable.keys())
    if not readable or not missing:
        return []
    return [f"{len(missing):,} names, such as {shown(missing[0])}, have no readable one."]


def _warn(cost: str) -> None:
    warnings.warn(cost, stacklevel=4)


def pool_of(
    source: Data, request: Request, training: Data | None, against: Data | None, draw: Path | None
) -> Pool:
    """Read the pool to draw from, and mark the triples that the model was trained on.

    With `against`, the pool holds the triples on which the two models disagree. The pool's graph
    carries any notes, and lists the training triples' files among its own.
    """
    graph, answered = in_order(pool_from(source, draw)), None
    readings, literals = readings_of(graph), bool(graph.source.reading.get("literals"))
    if against is not None:
        second = pool_from(against, draw)
        found = disagreements_of(graph, second, rules_under(request, draw))
        graph, answered, readings = found.triples, found.pool, readings_of(graph, second)
    elif request.second_threshold is not None:
        raise InputError(f"{option('second_threshold')} is for the model of {option('against')}")
    is_known, agreements = marked_as_training(graph), None if answered is None else 0
    if training is None:
        return Pool(graph, source, readings, is_known, agreements, None, literals, answered)
    learnt = as_pool(training, literals=True)
    graph = noted(graph, *check_names(*spelt_alike(learnt, answered or graph)))
    if answered is None:
        is_known = is_known | is_trained_on(graph, learnt)
    else:
        is_trained = is_trained_on(answered, learnt)
        is_known = is_trained[locate(graph, answered)]
        agreements = int(is_trained.sum() - is_known.sum())
    graph = with_files(graph, *learnt.source.files)
    return Pool(graph, source, readings, is_known, agreements, learnt, literals, answered)


def ranked_pool(pool: Pool, progress: Progress) -> Pool:
    """Return the pool with scores, which a draw for a precision needs to order its triples.

    If the pool has none, a link predictor is trained on the training triples to give them.
    """
    graph = pool.graph
    if graph.scores is not None:
        return pool
    if pool.training is None:
        raise InputError(
            f"{graph.name} has no score column to order it by; call it score in the header, or "
            f"give your graph with {option('training')}, and pacbound will learn the scores"
        )
    from ..learn.link_predictor import candidate_scores

    note = f"The scores were learnt from {pool.training.name}. The draw's record keeps them."
    scores = candidate_scores(pool.training, graph, progress)
    return replace(pool, graph=noted(replace(graph, scores=scores), note))


def names_for(names: Names | Sequence[Names], graph: Graph) -> tuple[dict[str, str], list[Path]]:
    """Return the readable names for a graph, and the files that they were read from."""
    tables: list[Any] = list(names) if isinstance(names, list | tuple) else [names]
    files = [Path(table) for table in tables if isinstance(table, str | os.PathLike)]
    return readable_names(tables, graph), files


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
    sheet, extend, overwrite = request.out, request.extend, request.overwrite
    if sheet.suffix.lower() not in SHEET_SUFFIXES:
        raise InputError(f"the sheet's name must end in .csv or .xlsx, got {sheet}")
    record, found = record_path(extend or sheet), pool_of(pool, request, training, against, extend)
    readable, inputs = names_for(names, found.graph)
    inputs += found.graph.source.files
    name = Path(os.path.relpath(sheet, record.parent)).as_posix()

    def check_outputs() -> None:
        recover(sheet, record)
        _check_outputs(sheet, record, inputs, overwrite)
        check_file(record, overwrite or bool(extend))

    if request.precision and not extend:
        with writing_lock(record.parent):  # fail early, before any model is trained
            check_outputs()
        found = ranked_pool(found, progress)
    graph = found.graph
    agreed: Price | None = None
    while True:
        with writing_lock(record.parent):  # work from the files' current contents
            check_outputs()
            if extend:
                draw, remarks = extended(record, found, request, name)
                draw = Draw.of(draw, readings=draw.readings | found.readings)
            else:
                draw = first_draw(found, request, name, record.parent)
                remarks = draw.caveats()
            replaced = None if extend else _replaced_draw(record, graph)
            batch = batch_of(draw, graph, name)
            if not len(batch):
                write_file(record, draw.to_json(), overwrite=True)
                break
            is_change = bool(draw.changes) and len(read_record(record).changes) < len(draw.changes)
            if is_change or not draw.cost() or draw.price() == agreed:
                carried, on_columns = carried_columns(pool, batch, column_names(request.show))
                content = blank_sheet(sheet, batch, readable, carried)
                remarks += [*_keep_replaced_record(replaced, draw, record), *on_columns]
                write_draw(draw, record, sheet, content)
                break
        # Ask without holding the lock, since the caller may take long to agree. Others may write
        # meanwhile and change the cost, so the loop then computes the batch again.
        agreed = draw.price()
        on_cost(draw.cost())
    return Sample(
        triples=tuple(batch.names()),
        sheet=sheet,
        record=record,
        drawn=draw.size,
        pool_size=found.size if draw.changes else draw.candidates(),
        delta=draw.as_planned().price().delta,
        number=draw.number,
        question=question_text(draw),
        seed=draw.seed,
        notes=(*graph.notes, *remarks, *_unnamed(batch, readable), *draw.notes()),
    )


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
    """A second model's file: draw where the two differ, for `compare`."""
    names: tuple[Path, ...] = ()
    """A table of id and readable name, to show; repeatable."""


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
