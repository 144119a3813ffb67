"""Saving and opening a result's folder: result.json, the model, the predictions and the report."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ..claims.log import Basis
from ..core.errors import InputError
from ..core.graph import Graph
from ..core.migrate import likely_place, read_stored, stamp
from ..core.options import DrawOptions
from ..core.records import AnyRecord, Record, record_from_file
from ..core.writing import PathLike, as_bytes, strict_json, write_folder

if TYPE_CHECKING:
    from ..learn.predictor import Predictor

RESULT, MODEL, REPORT = "result.json", "model.safetensors", "report.html"
PREDICTIONS, SECOND_RANKS = "predictions.csv", "second_ranks.csv"
ANSWER_SETS, WITNESS = "answer_sets.safetensors", "witness.safetensors"
FILES = RESULT, MODEL, REPORT, PREDICTIONS, SECOND_RANKS, ANSWER_SETS, WITNESS
NO_MODEL = "this result holds no model: it is about scores, ranks or a model of your own"


class Origin(Record):
    """The place and the options with which to read a graph again.

    `origin` is empty if the graph came from memory.
    """

    origin: str
    options: dict[str, Any]


class Provenance(Record):
    """The part of a result that tells `verify` where its evidence is."""

    kind: Literal["audit", "certify", "compare", "rank", "train"]
    options: dict[str, Any]
    inputs: dict[str, Origin | None]
    basis: Basis


def provenance_of(kind: str, options: Record, basis: Basis, **inputs: Graph | None) -> Provenance:
    """Return the provenance to save with a result: its options, its inputs' origins and `basis`.

    Default values are saved too, so that a later release with other defaults verifies the same
    result.
    """
    chosen = options.model_dump(mode="json")
    if isinstance(options, DrawOptions) and options.draw:
        # The draw's record holds delta. Paths are absolute, so that `verify` works from any folder.
        del chosen["delta"]
        chosen["draw"] = str(options.draw.resolve())
        chosen["sheets"] = [str(sheet.resolve()) for sheet in options.sheets]
    origins = {
        name: None
        if graph is None
        else Origin(origin=graph.source.origin, options=graph.source.reading)
        for name, graph in inputs.items()
    }
    return Provenance.of(kind=kind, options=chosen, inputs=origins, basis=basis)


class Seal(Record):
    """The checksums of a result's data and files, and the path at which it was saved, if known.

    `caveats` are warnings about a result in an older format, which lacks some later safeguards.
    """

    data_sha256: str | None = None
    model_sha256: str | None = None
    files_sha256: dict[str, str]
    saved_in: str | None = None
    caveats: tuple[str, ...] = ()


def _sha256(content: bytes | str) -> str:
    return hashlib.sha256(as_bytes(content)).hexdigest()


def replaced_files(folder: PathLike) -> list[Path]:
    """Return the paths that saving a result in this folder may replace or remove."""
    return [Path(folder) / name for name in FILES]


def save_folder(
    folder: PathLike,
    result: Mapping[str, Any],
    data_sha256: str,
    predictor: "Predictor | None",
    more_files: Mapping[str, str | bytes],
    overwrite: bool,
) -> None:
    """Write result.json with its checksums, any model and `more_files`, all or none of them."""
    files = dict(more_files)
    if predictor:
        from .model_file import model_bytes

        files[MODEL] = model_bytes(predictor)
    seal = Seal(
        data_sha256=data_sha256,
        model_sha256=_sha256(files[MODEL]) if predictor else None,
        files_sha256={name: _sha256(content) for name, content in more_files.items()},
        saved_in=str(Path(folder).resolve()),
    )
    files[RESULT] = strict_json(
        {**stamp("result"), **result, **seal.model_dump(exclude_defaults=True)}
    )
    # Remove an earlier result's files, which would be mistaken for this one's. If there is no
    # earlier result, files with those names are the user's, and are not removed.
    outdated = FILES if (Path(folder) / RESULT).exists() else ()
    write_folder(folder, files, overwrite, outdated)


@dataclass(frozen=True)
class SavedFolder:
    """A saved result's folder, opened for reading.

    `stored` is result.json as it was saved, and `result` the same in the present format.
    """

    path: Path
    stored: dict[str, Any]
    result: dict[str, Any]
    provenance: Provenance
    seal: Seal

    def record(self, kind: type[AnyRecord], fields: Any) -> AnyRecord:
        """Return saved fields as a record of this kind, or raise an error that they are damaged."""
        return record_from_file(kind, fields, f"{self.path / RESULT} is damaged")

    def present_place(self, path: Path) -> Path:
        """Return the present path of an input, which may have moved along with the result."""
        folder, saved_in = self.path.resolve(), self.seal.saved_in
        if not path.is_absolute():
            return path
        if saved_in is None:
            return likely_place(path, folder)
        try:
            moved_along = (folder / os.path.relpath(path, saved_in)).resolve()
        except ValueError:  # on another drive
            return path
        return moved_along if moved_along.exists() else path

    def is_unchanged(self, name: str) -> bool:
        """Return whether one of the folder's files still has its saved checksum."""
        saved = self.seal.model_sha256 if name == MODEL else self.seal.files_sha256[name]
        try:
            with (self.path / name).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == saved
        except OSError as error:
            raise InputError(f"cannot read {self.path / name}: {error.strerror}") from None

    def changed_files(self) -> list[str]:
        """Return a message for each file, other than the model, that is missing or has changed."""
        changes = []
        for name in FILES:
            if name not in self.seal.files_sha256:
                continue
            if not (self.path / name).is_file():
                changes.append(f"{name} is missing")
            elif not self.is_unchanged(name):
                changes.append(f"{name} has changed: its checksum differs")
        return changes

    def refuse_changed(self, name: str) -> None:
        """Raise an error if the named file's checksum differs from the one in the saved result."""
        if not self.is_unchanged(name):
            raise InputError(
                f"{self.path / name} is not the file that {RESULT} describes: its checksum differs"
            )

    def read_predictor(self) -> "Predictor":
        """Load the folder's model, or raise an error if it is absent, damaged or changed."""
        from .model_file import read_model

        if self.seal.model_sha256 is None:
            raise InputError(NO_MODEL)
        predictor = read_model(self.path / MODEL)  # before the checksum, since its errors say more
        self.refuse_changed(MODEL)
        return predictor


def open_folder(folder: PathLike) -> SavedFolder:
    """Read a folder's saved result, or raise an error if it is missing or damaged."""
    path = Path(folder) / RESULT
    if not path.is_file():
        raise InputError(f"{folder} holds no {RESULT}; name a folder in which a result was saved")
    stored, result = read_stored(path, "result")

    def part(kind: type[AnyRecord]) -> AnyRecord:
        """Return the result's fields as this kind of record, or raise an error if invalid."""
        own = {name: result[name] for name in kind.model_fields if name in result}
        return record_from_file(kind, own, f"{path} is damaged")

    return SavedFolder(Path(folder), stored, result, part(Provenance), part(Seal))
