"""Recomputing a saved certificate from the saved model and the data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.errors import InputError
from .._base.records import Record
from .._base.spelling import option
from .._base.version import VERSION
from .._base.writing import PathLike
from .._designs.audited import audit_task
from .._designs.task import Task, data_fingerprint
from .._graphs.graph import Graph
from .._methods.observing import sizes_of
from .._readers.options import ReadOptions
from .._readers.reading import read_graph
from .._reports.statements import statement
from .._storage.folder import MODEL, SavedFolder, open_folder
from .._storage.results import (
    AuditRecord,
    Certified,
    CertifyRecord,
    Options,
    Origin,
    TrainRecord,
)
from .audit import run_audit
from .outcome import with_statement

_COMPARED = {"sizes", "certificate", "observed", "breakdown", "subset", "threshold"}


class Moved(Record):
    """New places for a result's inputs."""

    data: str | None = None
    unlabelled: str | None = None
    draw: Path | None = None
    sheets: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Verification:
    """`statement` is that of the recomputed certificate, if model and data are unchanged."""

    differences: tuple[str, ...]
    statement: str | None = None


class _Changed(Exception):
    """An input is not what it was, so there is nothing to recompute."""


def _is_wording(value: Any) -> bool:
    return isinstance(value, str) or (
        isinstance(value, tuple) and all(isinstance(item, str) for item in value)
    )


def _differences(saved: Any, fresh: Any, name: str) -> Iterator[str]:
    """Wording may improve between releases, so only numbers and flags are compared."""
    if _is_wording(saved) and _is_wording(fresh):
        return
    if isinstance(saved, dict) and isinstance(fresh, dict):
        for key in saved:
            yield from _differences(saved[key], fresh.get(key), f"{name}.{key}")
    elif isinstance(saved, tuple) and isinstance(fresh, tuple):
        yield from _differences(len(saved), len(fresh), f"the length of {name}")
        for place, (old, new) in enumerate(zip(saved, fresh, strict=False)):
            yield from _differences(old, new, f"{name}.{place}")
    elif isinstance(saved, float) and isinstance(fresh, float):
        if not math.isclose(saved, fresh, rel_tol=1e-8, abs_tol=1e-12):
            yield f"{name} is saved as {saved}, but comes to {fresh}"
    elif saved != fresh:
        yield f"{name} is saved as {str(saved)[:80]}, but comes to {str(fresh)[:80]}"


def _read_again(saved: Origin, new_place: str | None, name: str) -> Graph:
    origin = new_place or saved.origin
    if not origin or (Path(origin).is_absolute() and not Path(origin).exists()):
        was = f"is no longer at {origin}" if origin else "came from memory"
        raise InputError(f"the data {was}; name its file with {option(name)}")
    return read_graph(origin, ReadOptions.of(saved.options))


def _with_moved_draw(options: Options, moved: Moved) -> Options:
    places = moved.model_dump(include={"draw", "sheets"}, exclude_defaults=True)
    return type(options).of(options, **places)


def _check_data(task: Task, saved: SavedFolder) -> None:
    if data_fingerprint(task) != saved.checksums.data_sha256:
        raise _Changed("the data have changed: triples, labels or scores differ")


def _audit_again(saved: SavedFolder, record: AuditRecord, moved: Moved) -> Certified:
    options = _with_moved_draw(record.options, moved)
    task = audit_task(_read_again(record.inputs.data, moved.data, "data"), options)
    _check_data(task, saved)
    return run_audit(task, options, record.inputs).record


def _certify_again(saved: SavedFolder, record: CertifyRecord, moved: Moved) -> Certified:
    from .certify import certify_task, judge  # an audit verifies without torch

    graph, candidates = _read_again(record.inputs.data, moved.data, "data"), None
    if not saved.model_is_unchanged():
        raise _Changed(f"the model has changed: the checksum of {MODEL} differs")
    predictor = saved.read_predictor()
    if record.inputs.unlabelled:
        candidates = _read_again(record.inputs.unlabelled, moved.unlabelled, "unlabelled")
    task = certify_task(graph, candidates, _with_moved_draw(record.options, moved))
    _check_data(task, saved)
    task = task.over(predictor.entities, predictor.relations)
    task, finding, certificate = judge(task, predictor, record.options.method)
    fresh = {
        "sizes": sizes_of(task),
        "certificate": certificate,
        "observed": finding.observed,
        "breakdown": finding.breakdown,
        "subset": None,
        "threshold": None,
    }
    return with_statement(record.model_copy(update=fresh))


def verify(folder: PathLike, moved: Moved) -> Verification:
    saved = open_folder(folder)
    record = saved.record
    if isinstance(record, TrainRecord):
        raise InputError(f"{folder} holds a training run, which has no certificate; use certify")
    try:
        if isinstance(record, AuditRecord):
            fresh = _audit_again(saved, record, moved)
        else:
            fresh = _certify_again(saved, record, moved)
    except _Changed as change:
        return Verification((str(change),))
    before, now = record.model_dump(include=_COMPARED), fresh.model_dump(include=_COMPARED)
    found = [text for key in before for text in _differences(before[key], now[key], key)]
    if record.version == VERSION and record.statement != statement(record):
        found.append("the saved statement is not the one that the saved numbers give")
    return Verification(tuple(sorted(found)), fresh.statement)
