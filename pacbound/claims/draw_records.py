"""Finding and reading a draw's record, and checking that it belongs to a pool."""

import os
from pathlib import Path
from typing import Any

from ..core.errors import InputError, command, option
from ..core.graph import Graph, fingerprint
from ..core.migrate import read_stored
from ..core.records import record_from_file
from ..core.writing import PathLike
from .designs import ForComparison
from .draw import Draw


def record_path(path: PathLike) -> Path:
    """Return the path of a draw's record, given that path itself or the path of the first sheet."""
    path = Path(path)
    return path if path.suffix == ".json" or not path.name else path.with_suffix(".draw.json")


def sheet_paths(draw: Draw, record: PathLike) -> list[Path]:
    """Return the path of each batch's sheet, if it has one, relative to the record's folder."""
    folder = record_path(record).parent
    return [folder / batch.sheet for batch in draw.batches if batch.sheet]


def read_record(path: Path) -> Draw:
    """Read a draw from its record file, and raise an error if the file is damaged."""
    _, fields = read_stored(path, "draw")
    return record_from_file(Draw, fields, f"{path} is damaged")


def readings_of(*tables: Graph) -> dict[str, dict[str, Any]]:
    """Return the options with which each table was read, keyed by the name of its file.

    Two files with the same name that were read differently cannot be told apart, so neither gets an
    entry.
    """
    named = [
        (Path(x.source.origin).name, {k: v for k, v in x.source.reading.items() if k != "literals"})
        for x in tables
        if x.source.origin
    ]
    return {
        name: reading
        for name, reading in named
        if reading and all(reading == other for same, other in named if same == name)
    }


def remembered_reading(pool: object, draw: PathLike | None) -> dict[str, Any]:
    """Return the reading options that the draw recorded for the pool's file, if there are any.

    A file with another name may have another layout, so it gets no options.
    """
    if not (draw and isinstance(pool, str | os.PathLike)):
        return {}
    return read_record(record_path(draw)).readings.get(Path(pool).resolve().name, {})


def keeps_literals(draw: PathLike | None) -> bool:
    """Return whether to keep a pool's RDF literals: as its draw did, or True without a draw."""
    return not draw or read_record(record_path(draw)).keeps_literals


def another_pool(draw: Draw, path: Path, pool: Graph) -> InputError:
    """Return the error to raise when a record belongs to a different pool."""
    advice = "sample this one"
    if draw.checksums and not isinstance(draw.goal, ForComparison):
        advice = (
            f"keep its labels for this one with {command('sample')}, {option('extend')} and a new "
            f"{option('out')}"
        )
    return InputError(
        f"{path} records a draw from another pool: {draw.pool_size:,} triples, which are not "
        f"the {len(pool):,} of {pool.name}; pass the file that was sampled, or {advice}. A draw "
        "from two models' disagreements needs both files, and the same thresholds"
    )


def read_draw(path: PathLike, pool: Graph, refusal: InputError | None = None) -> Draw:
    """Read a draw's record, as it stood when the pool was last equal to `pool`.

    Later changes and their batches are dropped. Raise an error if the record never had this pool:
    `refusal`, or by default one that advises a new or an extended draw.
    """
    path = record_path(path)
    whole, checksum = read_record(path), fingerprint(pool)
    draw = whole
    while draw.present_sha256 != checksum and draw.changes:
        batches = draw.batches[: draw.changes[-1].batches]
        draw = Draw.of(draw, changes=draw.changes[:-1], batches=batches)
    if draw.present_sha256 != checksum or (not draw.changes and draw.pool_size != len(pool)):
        raise refusal or another_pool(whole, path, pool)
    if draw.size >= draw.candidates() + bool(draw.changes):
        raise InputError(f"{path} is damaged: it draws {draw.size:,} of {len(pool):,} triples")
    return draw
