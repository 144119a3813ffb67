"""A draw's files: reading its pool, and writing its sheet and record so that they agree."""

import os
from contextlib import nullcontext
from itertools import count, zip_longest
from pathlib import Path
from typing import Any

from ..claims.draw import Draw, DrawnBatch
from ..claims.draw_records import keeps_literals, read_record, remembered_reading, sheet_paths
from ..claims.drawn import Drawn
from ..claims.labels import answers_in_pool, has_label
from ..core.errors import InputError
from ..core.graph import UNLABELLED, Data, Graph
from ..core.locks import writing_lock
from ..core.writing import write_file
from ..readers.read_options import ReadOptions
from ..readers.reading import as_pool
from .sheets import holds_labels


def has_answers(draw: Draw, record: Path, pool: Graph | None) -> bool:
    """Return whether a result, a sheet or the given pool shows that the draw has labels."""
    if draw.first_answers or any(map(holds_labels, sheet_paths(draw, record))):
        return True
    if draw.changes:
        return True
    if pool is None or not has_label(pool).any():
        return False
    return bool((answers_in_pool(pool, draw).labels != UNLABELLED).any())


def remember(
    record: Path, drawn: Drawn, model: str = "", has_passed: bool | None = None
) -> list[str]:
    """Save in a draw's record a result's labels, its model, and whether it passed its gate.

    Labels and a model that the record already has are kept. No limit depends on this, so a record
    that cannot be written is not an error: the returned list then holds a note for the user.
    """
    try:
        with writing_lock(record.parent) if os.access(record.parent, os.W_OK) else nullcontext():
            draw = read_record(record)
            pairs = zip_longest(draw.first_answers, drawn.answers, fillvalue="-")
            answers = "".join(now if first == "-" else first for first, now in pairs)
            noted = Draw.of(draw, first_answers=answers, first_model=draw.first_model or model)
            if has_passed is not None and len(draw.changes) == len(drawn.draw.changes):
                noted = noted.with_goal(has_passed=has_passed)
            if noted.model_dump() != draw.model_dump():
                write_file(record, noted.to_json(), overwrite=True)
    except (InputError, OSError):
        return [
            f"{record} cannot be written, so it will not show if a label is reversed later, or "
            "that a requirement was met. The limit does not depend on that."
        ]
    return []


def keep_replaced(earlier: Draw, record: Path) -> Path:
    """Save the record of a draw that is being replaced under a new name, and return its path.

    It is kept because someone may still be labelling a copy of its sheet. Call this under the
    writing lock.
    """
    stem = record.name.removesuffix(".draw.json")
    names = (record.with_name(f"{stem}-replaced-{number}.draw.json") for number in count(1))
    kept = next(path for path in names if not path.exists())
    # The new draw takes over the first sheet's name, so the kept record must not refer to it.
    batches = DrawnBatch.of(earlier.batches[0], sheet=None), *earlier.batches[1:]
    write_file(kept, Draw.of(earlier, batches=batches).to_json(), like=record)
    return kept


def _waiting_record(sheet: Path, record: Path) -> Path:
    """Return the temporary path at which a new record waits until its sheet is written."""
    return record.with_name(f".pacbound-{sheet.name}-{record.name}.waiting")


def recover(sheet: Path, record: Path) -> None:
    """Finish or undo a `write_draw` that was killed between writing its two files.

    If the sheet has labels, the waiting record is put in place. Otherwise the sheet and the waiting
    record are removed. Call this under the writing lock.
    """
    waiting = _waiting_record(sheet, record)
    if not waiting.exists():
        return
    if holds_labels(sheet):
        waiting.replace(record)
    else:
        sheet.unlink(missing_ok=True)
        waiting.unlink()


def write_draw(draw: Draw, record: Path, sheet: Path, content: str | bytes) -> None:
    """Write a draw's record and its sheet, both or neither. Call this under the writing lock."""
    waiting = _waiting_record(sheet, record)
    earlier_sheet = sheet.read_bytes() if sheet.exists() else None
    try:
        write_file(waiting, draw.to_json(), like=record)
        write_file(sheet, content, overwrite=True)
        waiting.replace(record)
    except BaseException:
        if waiting.exists():
            if earlier_sheet is None:
                sheet.unlink(missing_ok=True)
            elif sheet.read_bytes() != earlier_sheet:
                write_file(sheet, earlier_sheet, overwrite=True)
            waiting.unlink()
        raise


def pool_from(data: Data, draw: Path | None, **reading: Any) -> Graph:
    """Read a pool with the reading options that its draw recorded, overridden by `reading`."""
    options = ReadOptions.of(remembered_reading(data, draw), **reading)
    return as_pool(data, options, keeps_literals(draw))
