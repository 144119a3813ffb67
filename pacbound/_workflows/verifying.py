"""Recomputing a saved certificate from the saved model and the data."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.errors import InputError
from .._base.writing import PathLike
from .._graphs.graph import Graph
from .._graphs.reading import read_graph
from .._reports.statements import statement
from .auditing import AuditOptions, audit_task, audited
from .outcome import Result, data_fingerprint
from .saving import MODEL, RESULT, model_is_unchanged, read_result

# Wording may improve between releases, so only numbers and flags are compared.
_COMPARED = ("sizes", "certificate", "observed", "breakdown", "subset", "threshold")


@dataclass(frozen=True)
class Verification:
    """`statement` is that of the recomputed certificate, if model and data are unchanged."""

    differences: tuple[str, ...]
    statement: str | None = None


def _differences(saved: Any, fresh: Any, name: str) -> Iterator[str]:
    if isinstance(saved, dict) and isinstance(fresh, dict):
        for key in saved.keys() | ({"unseen_limit", "proven", "delta"} & fresh.keys()):
            yield from _differences(saved.get(key), fresh.get(key), f"{name}.{key}")
    elif isinstance(saved, list) and isinstance(fresh, list):
        if not all(isinstance(item, str) for item in saved + fresh):
            yield from _differences(len(saved), len(fresh), f"the length of {name}")
            for i, pair in enumerate(zip(saved, fresh, strict=False)):
                yield from _differences(pair[0], pair[1], f"{name}.{i}")
    elif isinstance(saved, float) and isinstance(fresh, float):
        if not math.isclose(saved, fresh, rel_tol=1e-8, abs_tol=1e-12):
            yield f"{name} is saved as {saved}, but comes to {fresh}"
    elif saved != fresh and not (isinstance(saved, str) and isinstance(fresh, str)):
        yield f"{name} is saved as {str(saved)[:80]}, but comes to {str(fresh)[:80]}"


def _read_again(source: Mapping[str, Any], moved: PathLike | None, flag: str) -> Graph:
    origin = moved or source["origin"]
    if not origin or (Path(origin).is_absolute() and not Path(origin).exists()):
        was = f"is no longer at {origin}" if origin else "came from memory"
        raise InputError(f"the data {was}; name its file with {flag}")
    return read_graph(origin, source["options"])


def _recomputed(folder: Path, saved: dict[str, Any], moved: Mapping[str, Any]) -> Result | str:
    """The fresh result, or what has changed."""
    inputs, changed = saved["inputs"], "the data have changed: triples, labels or scores differ"
    options = {
        **saved["options"],
        **{key: moved[key] for key in ("draw", "sheets") if moved.get(key)},
    }
    graph = _read_again(inputs["data"], moved.get("data"), "--data")
    if saved["kind"] == "audit":
        audit_options = AuditOptions.of(options)
        task = audit_task(graph, audit_options)
        is_same = data_fingerprint(task) == saved["data_sha256"]
        return audited(task, audit_options, inputs) if is_same else changed
    from .certifying import certify_task, judged
    from .model_file import read_model
    from .settings import CertifyOptions

    if not model_is_unchanged(folder, saved):
        return f"the model has changed: the checksum of {MODEL} differs"
    chosen, predictor = CertifyOptions.of(options), read_model(folder / MODEL)
    source = inputs["unlabelled"]
    candidates = source and _read_again(source, moved.get("unlabelled"), "--unlabelled")
    task = certify_task(graph, candidates, chosen)
    if data_fingerprint(task) != saved["data_sha256"]:
        return changed
    task = task.over(predictor.entities, predictor.relations)
    margins = predictor._exact.margins(task.pool.triples)
    return judged(task, predictor, margins, chosen, {"kind": "certify", "options": options})


def verify(folder: PathLike, **moved: Any) -> Verification:
    """`moved` may give new places for data, unlabelled, draw and sheets."""
    saved = read_result(folder)
    if saved.get("kind") == "train":
        raise InputError(f"{folder} holds a training run, which has no certificate; use certify")
    try:
        fresh = _recomputed(Path(folder), saved, moved)
        if isinstance(fresh, str):
            return Verification((fresh,))
        record = json.loads(json.dumps(fresh.to_dict()))
        found = [x for key in _COMPARED for x in _differences(saved[key], record[key], key)]
        if saved["version"] == fresh.version and saved["statement"] != statement(saved):
            found.append("the saved statement is not the one that the saved numbers give")
    except (KeyError, TypeError, AttributeError, AssertionError) as error:
        raise InputError(f"{Path(folder) / RESULT} is damaged: {error!r}") from None
    return Verification(tuple(sorted(found)), fresh.statement)
