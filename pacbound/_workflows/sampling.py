"""Drawing the uniform sample to label."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from .._base import limits
from .._base.errors import InputError
from .._base.records import Delta, Record, Seed, Size
from .._base.version import VERSION
from .._base.writing import PathLike, check_file, write_file
from .._graphs.graph import Graph, fingerprint
from .._graphs.reading import read_graph
from .._graphs.splits import in_order
from .._reports.tables import label_sheet
from .draws import Batch, Draw, read_draw, record_path, scores_fingerprint


class _Request(Record):
    size: Size | None = None
    seed: Seed = 0
    delta: Delta = 0.05
    rounds: Annotated[Size, Field(le=limits.ROUNDS)] = 1


@dataclass(frozen=True)
class Sample:
    """The new batch. `delta` is what an audit of all batches so far will have."""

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
        raise InputError("size is missing: say how many triples to draw; `pacbound plan` helps")
    return Draw(
        pool_sha256=fingerprint(pool),
        pool_size=len(pool),
        scores_sha256=scores_fingerprint(pool),
        batches=(Batch(size=request.size, sheet=sheet),),
        **request.model_dump(exclude={"size"}),
    )


def _extended(earlier: Draw, request: _Request, sheet: str) -> Draw:
    for name in request.model_fields_set - {"size"}:
        if getattr(request, name) != getattr(earlier, name):
            raise InputError(
                f"{name} was fixed at {getattr(earlier, name)} by the first draw; omit it"
            )
    if sheet in [batch.sheet for batch in earlier.batches]:
        raise InputError(f"{sheet} is an earlier batch of this draw; choose another name")
    batch = Batch(size=request.size or earlier.batches[0].size, sheet=sheet)
    return Draw.of(earlier, batches=(*earlier.batches, batch))


def sample(
    pool: Any,
    size: int | None = None,
    out: PathLike = "sample.csv",
    *,
    extend: PathLike | None = None,
    overwrite: bool = False,
    **plan: Any,
) -> Sample:
    """Write a sheet of uniformly drawn triples to `out`, and the draw's record beside it.

    `plan` may set seed, delta and rounds. `extend` names an earlier record: the new batch comes
    from the rest of the pool, by default in the same size, and joins that record.
    """
    request, sheet = _Request.of(plan, size=size), check_file(out, overwrite)
    if sheet.suffix.lower() != ".csv":
        raise InputError(f"the sheet is written as CSV, so its name must end in .csv, got {sheet}")
    record = check_file(record_path(extend or sheet), overwrite or bool(extend))
    graph = in_order(read_graph(pool))
    if graph._origin == str(sheet.resolve()):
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
        triples, sheet, record, draw.size, len(graph), draw.basis().delta, draw.seed, notes
    )
