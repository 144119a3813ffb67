"""Drawing a batch, and writing its sheet and record without losing any label."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..claims.designs import ForComparison
from ..claims.draw import Draw
from ..claims.draw_records import read_record, record_path
from ..core.errors import InputError, option, shown
from ..core.graph import Graph, fingerprint
from ..core.locks import writing_lock
from ..core.progress import Progress
from ..core.version import VERSION
from ..core.writing import check_file, write_file
from ..files.draw_files import has_answers, keep_replaced, recover, write_draw
from ..files.label_sheets import blank_sheet
from ..files.sheets import holds_labels, refuse_inputs
from ..readers.context import Names, carried_columns
from ..stats.rounds import Price
from .drawing import batch_of, extended, first_draw
from .options import SampleOptions
from .pool import Pool, column_names, names_for, ranked_pool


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
    if isinstance(draw.goal, ForComparison):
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
            f"{record} records a draw that has labels, and is never replaced; choose another name "
            f"for the sheet with {option('out')}, and pass {option('extend')} too if you mean to "
            "add a batch"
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
            f"{sheet} exists and has labels, so it is never replaced; choose another name with "
            f"{option('out')}"
        )
    check_file(sheet, overwrite)


def _unnamed(batch: Graph, readable: dict[str, str]) -> list[str]:
    """Return a note if readable names were given, but some names in the batch have none."""
    missing = sorted({name for triple in batch.names() for name in triple} - readable.keys())
    if not readable or not missing:
        return []
    return [
        f"{len(missing):,} names, such as {shown(missing[0])}, have no readable one in the table "
        "of names."
    ]


def recorded_batch(
    found: Pool,
    request: SampleOptions,
    names: Names | Sequence[Names],
    on_cost: Callable[[str], None],
    progress: Progress,
) -> Sample:
    """Draw a batch from the pool, and write its sheet and its draw's record.

    `on_cost` is called before a batch beyond the plan is recorded, and may raise to prevent that.
    """
    sheet, extend, overwrite = request.out, request.extend, request.overwrite
    record = record_path(extend or sheet)
    readable, inputs = names_for(names, found.graph)
    inputs += found.graph.source.files
    name = Path(os.path.relpath(sheet, record.parent)).as_posix()

    def check_outputs() -> None:
        """Recover from any interrupted write, and raise an error if an output is not allowed."""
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
                carried, on_columns = carried_columns(
                    found.source, batch, column_names(request.show)
                )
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
