"""Drawing the uniform sample to label."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._base.errors import InputError
from .._base.records import Delta, Record, Seed, Size
from .._base.spelling import command, option_name
from .._base.version import VERSION
from .._base.writing import PathLike, check_file, write_file
from .._designs.draw import Draw, DrawnBatch, Rounds, read_draw, record_path, scores_fingerprint
from .._graphs.data import Data
from .._graphs.graph import Graph, fingerprint
from .._graphs.splits import in_order
from .._readers.reading import as_graph
from .._storage.sheets import label_sheet


class _Request(Record):
    size: Size | None = None
    seed: Seed = 0
    delta: Delta = 0.05
    rounds: Rounds = 1


@dataclass(frozen=True)
class Sample:
    """A newly drawn batch.

    Attributes:
        triples: The batch, by name.
        sheet: The file to label.
        record: The draw's record, for `audit` or `certify`.
        drawn: How many triples all batches so far hold.
        pool_size: How many the pool holds.
        delta: The chance of failure that an audit of all batches so far will have.
        seed: Of the draw.
        notes: What was skipped or noticed on the way.
        version: Of the pacbound that drew it.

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
    seed: int
    notes: tuple[str, ...]
    version: str = VERSION


def _first_draw(pool: Graph, request: _Request, sheet: str) -> Draw:
    if request.size is None:
        raise InputError(
            f"{option_name('size')} is missing: say how many triples to draw; "
            f"{command('plan')} helps"
        )
    return Draw(
        pool_sha256=fingerprint(pool),
        pool_size=len(pool),
        scores_sha256=scores_fingerprint(pool),
        batches=(DrawnBatch(size=request.size, sheet=sheet),),
        **request.model_dump(exclude={"size"}),
    )


def _extended(earlier: Draw, request: _Request, sheet: str) -> Draw:
    for name in request.model_fields_set - {"size"}:
        if getattr(request, name) != getattr(earlier, name):
            raise InputError(
                f"{option_name(name)} was fixed at {getattr(earlier, name)} by the first draw; "
                "omit it"
            )
    if sheet in [batch.sheet for batch in earlier.batches]:
        raise InputError(f"{sheet} is an earlier batch of this draw; choose another name")
    batch = DrawnBatch(size=request.size or earlier.batches[0].size, sheet=sheet)
    return Draw.of(earlier, batches=(*earlier.batches, batch))


def sample(
    pool: Data,
    size: int | None = None,
    out: PathLike = "sample.csv",
    *,
    extend: PathLike | None = None,
    overwrite: bool = False,
    **plan: Any,
) -> Sample:
    """Draw the uniform sample to label, and record the draw.

    Args:
        pool: The candidate triples, as anything that `read_graph` takes.
        size: How many to draw.
        out: The sheet to write. A new record goes beside it.
        extend: An earlier record. The new batch comes from the rest of the pool, by default in
            the same size, and joins that record.
        overwrite: Replace an existing sheet.
        **plan: `seed`, `delta`, and `rounds`: how many equal batches you may label.

    Returns:
        The batch, with the places of its sheet and record.

    Examples:
        >>> pool = [(f"e{i}", "treats", "flu") for i in range(1000)]
        >>> first = pacbound.sample(pool, 50, rounds=2)
        >>> pacbound.sample(pool, out="second.csv", extend=first.record).drawn
        100
    """
    request, sheet = _Request.of(plan, size=size), check_file(out, overwrite)
    if sheet.suffix.lower() != ".csv":
        raise InputError(f"the sheet is written as CSV, so its name must end in .csv, got {sheet}")
    record = check_file(record_path(extend or sheet), overwrite or bool(extend))
    graph = in_order(as_graph(pool))
    if graph.source.origin == str(sheet.resolve()):
        raise InputError(f"{sheet} is the pool itself; choose another name for the sheet")
    name = Path(os.path.relpath(sheet, record.parent)).as_posix()
    if extend:
        draw = _extended(read_draw(record, graph), request, name)
    else:
        draw = _first_draw(graph, request, name)
    if draw.size >= len(graph):
        raise InputError(
            f"a draw of {draw.size:,} leaves none of the {len(graph):,} triples unseen; "
            "draw fewer, or label them all and count the errors"
        )
    rows = draw.rows()[-draw.batches[-1].size :]
    is_new = not sheet.exists()
    write_file(sheet, label_sheet(graph, rows), overwrite)
    try:
        write_file(record, draw.to_json(), overwrite=True)
    except BaseException:
        if is_new:
            sheet.unlink()
        raise
    notes = (*graph.notes, *draw.notes())
    triples = tuple(graph.names(rows))
    return Sample(
        triples, sheet, record, draw.size, len(graph), draw.design().delta, draw.seed, notes
    )
