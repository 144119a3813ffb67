"""Writes that happen whole or not at all, and never replace a result unasked."""

import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Collection, Mapping
from pathlib import Path

from .errors import InputError
from .spelling import option

PathLike = str | os.PathLike[str]


def strict_json(record: object) -> str:
    return json.dumps(record, indent=1, allow_nan=False) + "\n"


def _check_parent(path: Path) -> None:
    ancestor = next(parent for parent in path.absolute().parents if parent.exists())
    try:
        with tempfile.TemporaryFile(dir=ancestor):
            pass
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place") from None


def check_file(path: PathLike, overwrite: bool) -> Path:
    """Refuse an unusable output now, before any long work."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file; name a file to write")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or pass {option('overwrite', True)}")
    _check_parent(path)
    return path


def check_folder(path: PathLike, overwrite: bool) -> Path:
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; name a folder to write")
    if path.exists() and any(path.iterdir()) and not overwrite:
        raise InputError(
            f"{path} is not empty; choose another folder, or pass {option('overwrite', True)}"
        )
    _check_parent(path / "file")
    return path


def _write_synced(path: Path, content: bytes | str) -> None:
    with path.open("xb") as file:
        file.write(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )
        file.flush()
        os.fsync(file.fileno())


def _failure(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {error.strerror}; earlier results are unchanged")


def write_file(path: PathLike, content: bytes | str, overwrite: bool = False) -> None:
    target = check_file(path, overwrite).resolve()
    draft = target.with_name(f".pacbound-{uuid.uuid4().hex}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _write_synced(draft, content)
        draft.replace(target)
    except OSError as error:
        raise _failure(Path(path), error) from None
    finally:
        draft.unlink(missing_ok=True)


def write_folder(
    path: PathLike,
    files: Mapping[str, bytes | str],
    overwrite: bool = False,
    outdated: Collection[str] = (),
) -> None:
    """Write all the files or none. Of the folder's other files, only `outdated` ones go.

    Everything is on the disk before the first rename, and a failed rename undoes the others.
    """
    folder = check_folder(path, overwrite)
    is_new = not folder.exists()
    drafts = folder / f".pacbound-{uuid.uuid4().hex}"
    moves: list[tuple[Path, Path]] = []
    try:
        (drafts / "earlier").mkdir(parents=True)
        for name, content in files.items():
            _write_synced(drafts / name, content)
        earlier = [name for name in {*files, *outdated} if (folder / name).is_file()]
        planned = [(folder / name, drafts / "earlier" / name) for name in earlier]
        for source, target in planned + [(drafts / name, folder / name) for name in files]:
            moves.append((source, target))
            source.replace(target)
    except BaseException as error:
        for source, target in reversed(moves):
            if not source.exists():
                target.replace(source)
        shutil.rmtree(folder if is_new else drafts, ignore_errors=True)
        if isinstance(error, OSError):
            raise _failure(folder, error) from None
        raise
    shutil.rmtree(drafts, ignore_errors=True)
