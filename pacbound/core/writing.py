"""Atomic writes of files and folders, which replace an existing result only on request.

Content first goes to a temporary file, called a draft, which is then renamed into place.
"""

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
    """Return a record as indented JSON. Raise an error if it holds NaN or infinity."""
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
    """Return the path of an output file, or raise an error if it may not be written.

    Call this before any long work, so that a bad path fails early.
    """
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file; name a file to write")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or pass {option('overwrite', True)}")
    _prepare_folder(path.resolve().parent)
    return path


def check_folder(path: PathLike, overwrite: bool) -> Path:
    """Return the path of an output folder, or raise an error if it may not be written.

    This also rolls back any write that a killed run left unfinished there.
    """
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
    """Return bytes unchanged, and text as UTF-8 with what cannot be encoded escaped."""
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def _write_draft(draft: Path, content: bytes | str, target: Path) -> None:
    """Write a new file and sync it to disk, with the permissions of `target` if that exists."""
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
    """Return, without raising it, the error that says why the path could not be written."""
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
    """Roll back an unfinished `write_folder`, and remove its drafts.

    The subfolder `placing` holds an empty marker for each new file whose move into the folder may
    have begun. It is renamed once all files are in place, and from then on there is nothing to roll
    back.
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
    """Write all the files or none. Remove the `outdated` files, and leave any others alone.

    All content is on disk before the first rename. A failure undoes the renames. If the process is
    killed, the next run undoes them.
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
