"""Writing a sheet and its draw's record so that they agree, and so that no label is lost."""

from collections.abc import Iterator
from pathlib import Path

from .._base.errors import InputError
from .._base.writing import write_file
from .._designs.answers import answers_in_pool, has_label
from .._designs.draw import Draw, read_record, sheet_paths
from .._graphs.graph import UNLABELLED, Graph
from .sheets import holds_labels


def has_answers(draw: Draw, record: Path, pool: Graph | None) -> bool:
    """In its sheets, or in the pool that it was drawn from, if that is at hand."""
    if any(map(holds_labels, sheet_paths(draw, record))):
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
        write_file(waiting, draw.to_json())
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
