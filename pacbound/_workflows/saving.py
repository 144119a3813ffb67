"""A result's folder: result.json, and with it the model, the predictions and the report."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.documents import read_stored, stamp
from .._base.errors import InputError
from .._base.writing import PathLike, strict_json, write_folder

if TYPE_CHECKING:
    from .._base.network import models
    from .._graphs.graph import Scores
    from .predictor import Predictor

FORMAT_VERSION = 1
FILES = "result.json", "model.safetensors", "predictions.csv", "report.html"
RESULT, MODEL, PREDICTIONS, REPORT = FILES


def save(
    folder: PathLike,
    result: Mapping[str, Any],
    predictor: "Predictor | None",
    overwrite: bool,
    more_files: Mapping[str, str | bytes] | None = None,
) -> None:
    record, files = {**stamp("result", FORMAT_VERSION), **result}, dict(more_files or {})
    if predictor:
        from .model_file import model_bytes

        files[MODEL] = content = model_bytes(predictor)
        record["model_sha256"] = hashlib.sha256(content).hexdigest()
    files[RESULT] = strict_json(record)
    # An earlier result's files would pass for this one's; a user's files of the same name stay.
    outdated = FILES if (Path(folder) / RESULT).exists() else ()
    write_folder(folder, files, overwrite, outdated)


def read_result(folder: PathLike) -> dict[str, Any]:
    if not (Path(folder) / RESULT).is_file():
        raise InputError(f"{folder} holds no {RESULT}; name a folder that --out wrote")
    return read_stored(Path(folder) / RESULT, "result", FORMAT_VERSION)


def model_is_unchanged(folder: PathLike, result: Mapping[str, Any]) -> bool:
    try:
        with (Path(folder) / MODEL).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == result.get("model_sha256")
    except OSError as error:
        raise InputError(f"cannot read {Path(folder) / MODEL}: {error.strerror}") from None


@dataclass(frozen=True, eq=False)
class Saved:
    """`result` is the stored JSON. An audit's folder holds no model."""

    result: Mapping[str, Any] = field(repr=False)
    _predictor: "Predictor | None"

    @property
    def predictor(self) -> "Predictor":
        if self._predictor is None:
            raise InputError("this folder holds an audit, which has no model of its own")
        return self._predictor

    @property
    def model(self) -> "models.ReED":
        return self.predictor.model

    def score(self, triples: Any, seed: int = 0) -> "Scores":
        """The margin of each (head, relation, tail), by name: above 0 means true."""
        return self.predictor.score(triples, seed)


def load(folder: PathLike) -> Saved:
    """Open what `save` or `--out` wrote."""
    result = read_result(folder)
    if "model_sha256" not in result:
        return Saved(result, None)
    from .model_file import read_model

    is_unchanged = model_is_unchanged(folder, result)
    predictor = read_model(Path(folder) / MODEL)
    if not is_unchanged:
        raise InputError(
            f"{Path(folder) / MODEL} is not the model that {RESULT} describes: its checksum differs"
        )
    return Saved(result, predictor)
