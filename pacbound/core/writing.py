"""Writes that happen whole or not at all, and never replace a result unasked."""

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Collection, Mapping
from pathlib import Path

from .errors import InputError, option
from .locks import writing_lock

PathLike = str | os.PathLike[str]
_DRAFT = ".pacbound-"


def strict_json(record: object) -> str:
    return json.dumps(record, indent=1, allow_nan=False) + "\n"


def _prepare_folder(folder: Path) -> None:
    """Check that files can be written in a folder, and remove the drafts of killed runs.

    A folder that does not exist yet is not made. Its nearest ancestor is checked instead.
    """
    existing = next(place for place in (folder, *folder.parents) if place.exists())
    with writing_lock(existing):
        for draft in existing.glob(_DRAFT + "[0-9a-f]" * 32):
            with contextlib.suppress(OSError):  # a folder of drafts, or another user's
                draft.unlink()


def check_file(path: PathLike, overwrite: bool) -> Path:
    """Refuse an unusable output now, before any long work."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file; name a file to write")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or pass {option('overwrite', True)}")
    _prepare_folder(path.resolve().parent)
    return path


def check_folder(path: PathLike, overwrite: bool) -> Path:
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; name a folder to write")
    _prepare_folder(path.resolve())
    if not path.exists():
        return path
    with writing_lock(path):
        for drafts in path.glob(f"{_DRAFT}*/"):  # left by a killed run, since we hold the lock
            _undo(path, drafts)
        is_empty = all(entry.name.startswith(_DRAFT) for entry in path.glob("*"))
    if not (is_empty or overwrite):
        raise InputError(
            f"{path} is not empty; choose another folder, or pass {option('overwrite', True)}"
        )
    return path


def as_bytes(content: bytes | str) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def _write_draft(draft: Path, content: bytes | str, target: Path) -> None:
    """Write a new file through to the disk, with the permissions of any file that it replaces."""
    with draft.open("xb") as file:
        if target.is_file():
            if hasattr(os, "chown"):
                with contextlib.suppress(PermissionError):  # the writer is not in that group
                    os.chown(draft, -1, target.stat().st_gid)
            shutil.copymode(target, draft)
        file.write(as_bytes(content))
        file.flush()
        os.fsync(file.fileno())


def _failure(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {error.strerror}; earlier results are unchanged")


def write_file(
    path: PathLike, content: bytes | str, overwrite: bool = False, like: Path | None = None
) -> None:
    """Write the whole file or nothing. It gets the permissions of `like`, or keeps its own."""
    target = Path(path).resolve()
    with writing_lock(target.parent):
        check_file(path, overwrite)
        draft = target.with_name(f"{_DRAFT}{uuid.uuid4().hex}")
        try:
            _write_draft(draft, content, like or target)
            draft.replace(target)
        except OSError as error:
            raise _failure(Path(path), error) from None
        finally:
            draft.unlink(missing_ok=True)


def _undo(folder: Path, drafts: Path) -> None:
    """Take back an unfinished `write_folder`, and remove its drafts.

    `placing` has an empty file for each new one whose move into the folder may have begun. It goes
    when all are in place, and from then on there is nothing to take back.
    """
    if (drafts / "placing").exists():
        for mark in (drafts / "placing").iterdir():
            if not (drafts / "new" / mark.name).exists():
                (folder / mark.name).unlink(missing_ok=True)
            mark.unlink()
        for earlier in (drafts / "earlier").iterdir():
            earlier.replace(folder / earlier.name)
    shutil.rmtree(drafts, ignore_errors=True)


def write_folder(
    path: PathLike,
    files: Mapping[str, bytes | str],
    overwrite: bool = False,
    outdated: Collection[str] = (),
) -> None:
    """Write all the files or none. Of the folder's other files, only `outdated` ones go.

    Everything is on the disk before the first rename. A failure undoes the renames, and after a
    kill the next run does.
    """
    folder = check_folder(path, overwrite)
    is_new, drafts = not folder.exists(), folder / f"{_DRAFT}{uuid.uuid4().hex}"
    with writing_lock(folder):
        check_folder(folder, overwrite)  # another run may have filled it meanwhile
        try:
            for part in ("new", "earlier", "placing"):
                (drafts / part).mkdir(parents=True)
            for name, content in files.items():
                _write_draft(drafts / "new" / name, content, folder / name)
            for name in {*files, *outdated}:
                if (folder / name).is_file():
                    (folder / name).replace(drafts / "earlier" / name)
            for name in files:
                (drafts / "placing" / name).touch()
                (drafts / "new" / name).replace(folder / name)
            (drafts / "placing").rename(drafts / "placed")
        except BaseException as error:
            _undo(folder, drafts)
            if is_new and not overwrite:  # otherwise another run's result may be in it by now
                shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, OSError):
                raise _failure(folder, error) from None
            raise
        shutil.rmtree(drafts, ignore_errors=True)
