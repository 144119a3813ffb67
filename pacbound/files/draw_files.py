"""Writing a sheet and its draw's record so that they agree, and no label or look is lost."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import count, zip_longest
from pathlib import Path

from ..claims.draw import Draw, DrawnBatch, read_record, sheet_paths
from ..claims.labels import answers_in_pool, has_label
from ..claims.log import Log
from ..claims.looks import OtherDraws, look_for, parts_of, spent_by
from ..core.errors import InputError
from ..core.graph import UNLABELLED, Graph
from ..core.locks import writing_lock
from ..core.writing import check_file, write_file
from .sheets import holds_labels


def has_answers(draw: Draw, record: Path, pool: Graph | None) -> bool:
    """Looked at, or in its sheets, or in the pool that it was drawn from, if that is at hand."""
    if draw.looks or any(map(holds_labels, sheet_paths(draw, record))):
        return True
    if draw.changes:
        return True
    if pool is None or not has_label(pool).any():
        return False
    return bool((answers_in_pool(pool, draw).labels != UNLABELLED).any())


def records_in(folder: Path) -> Iterator[tuple[Path, Draw]]:
    for path in sorted(folder.glob("*.draw.json")):
        try:
            yield path, read_record(path)
        except InputError:
            continue  # a damaged neighbour is no reason to refuse a new draw


def _plan_of(draw: Draw) -> tuple[object, ...]:
    return draw.batches[0].size, draw.precision, draw.require, draw.by


def shares_pool(draw: Draw, other: Draw) -> bool:
    """Whether the other was ever of this draw's present pool."""
    return any(part.pool_sha256 == draw.present_sha256 for part, _ in other.parts())


def other_draws(draw: Draw, record: Path, tries: int) -> OtherDraws:
    """Those in the record's folder. An older one that has labels was looked at, if only by eye."""
    looks, spent = 0, 0.0
    others = sorted(records_in(record.parent), key=lambda found: found[1].ordinal)
    for path, other in others:
        is_copy = other.has_order_of(draw) and _plan_of(other) == _plan_of(draw)
        if is_copy or not shares_pool(draw, other):
            continue
        if other.looks:
            looks += len(other.looks)
            spent += other.price().delta * spent_by(other.looks)
        elif other.ordinal < draw.ordinal and has_answers(other, path, None):
            looks += 1
            spent += other.price().delta / parts_of(looks, tries)
    return OtherDraws(looks, spent)


def check_countable(log: Log) -> None:
    if log.question is None:
        return
    try:
        check_file(log.question.record, overwrite=True)
    except InputError:
        raise InputError(
            f"{log.question.record} must count each look at its labels, and cannot be written; "
            "move it and its sheets to a folder that can"
        ) from None


def counted(log: Log, assume_frozen: bool) -> Log:
    """Enter the log's question in its draw's record, before any answer is known, and charge it."""
    question = log.question
    if question is None:
        return log
    folder = question.record.parent  # a repeated question writes nothing, so it may be read-only
    with writing_lock(folder) if os.access(folder, os.W_OK) else nullcontext():
        draw = read_record(question.record)
        others = other_draws(draw, question.record, log.tries)
        look = look_for(question, log.tries, draw.looks, others)
        is_new = all((x.model, x.rule) != (look.model, look.rule) for x in draw.looks)
        pairs = zip_longest(draw.first_answers, question.answers, fillvalue="-")
        answers = "".join(now if first == "-" else first for first, now in pairs)
        if is_new or answers != draw.first_answers:
            looks = (*draw.looks, look) if is_new else draw.looks
            check_countable(log)
            updated = Draw.of(draw, looks=looks, first_answers=answers)
            write_file(question.record, updated.to_json(), overwrite=True)
    return log.paying_for(look, assume_frozen)


def keep_replaced(earlier: Draw, record: Path) -> Path:
    """A copy of its sheet may be out for labelling. Call it under the writing lock."""
    stem = record.name.removesuffix(".draw.json")
    names = (record.with_name(f"{stem}-replaced-{number}.draw.json") for number in count(1))
    kept = next(path for path in names if not path.exists())
    # The first sheet's name goes to the new draw.
    batches = DrawnBatch.of(earlier.batches[0], sheet=None), *earlier.batches[1:]
    write_file(kept, Draw.of(earlier, batches=batches).to_json(), like=record)
    return kept


def _waiting_record(sheet: Path, record: Path) -> Path:
    return record.with_name(f".pacbound-{sheet.name}-{record.name}.waiting")


def recover(sheet: Path, record: Path) -> None:
    """After a run that was killed between its two files. Call it under the writing lock."""
    waiting = _waiting_record(sheet, record)
    if not waiting.exists():
        return
    if holds_labels(sheet):
        waiting.replace(record)
    else:
        sheet.unlink(missing_ok=True)
        waiting.unlink()


def write_draw(draw: Draw, record: Path, sheet: Path, content: str | bytes) -> None:
    """Both files or neither. Call it under the writing lock."""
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
