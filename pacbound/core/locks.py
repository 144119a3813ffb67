"""File locks that keep two runs from writing in the same place.

A lock file lies beside the files that it guards, so that every job and user finds the same one. It
is removed on release, and the system frees the lock if its holder is killed.
"""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout

from .errors import InputError

_PATIENCE_SECONDS = 300
_locked_folders: ContextVar[frozenset[Path]] = ContextVar("locked_folders", default=frozenset())


def _acquire(path: Path, timeout: float) -> FileLock:
    """Lock the file at `path`, and start again if its last holder removed it meanwhile."""
    while True:
        lock = FileLock(path, mode=0o666)
        with open(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666), "rb") as opened:
            lock.acquire(timeout)
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(opened.fileno()), path.stat()):
                    return lock
        lock.release()


@contextlib.contextmanager
def _holding(path: Path, guarded: Path, timeout: float) -> Iterator[None]:
    """Hold the lock file at `path`, then remove it. `guarded` is what an error names as in use."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = _acquire(path, timeout)
    except Timeout:
        raise InputError(f"another run is using {guarded}; end that one first") from None
    except OSError as error:
        raise InputError(
            f"cannot write in {path.parent}: {error.strerror}; choose another place"
        ) from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            path.unlink()
        lock.release()


@contextlib.contextmanager
def writing_lock(folder: Path) -> Iterator[None]:
    """Wait until no other run is writing in the folder, and keep others out. Calls may nest."""
    folder, locked = folder.resolve(), _locked_folders.get()
    if folder in locked:
        yield
        return
    with _holding(folder / ".pacbound-lock", folder, _PATIENCE_SECONDS):
        token = _locked_folders.set(locked | {folder})
        try:
            yield
        finally:
            _locked_folders.reset(token)


def sole_use_of(path: Path) -> contextlib.AbstractContextManager[None]:
    """Reserve a file for a long job. Raise an error at once if another run has reserved it."""
    place = path.resolve()
    return _holding(place.with_name(f".pacbound-{place.name}.lock"), path, timeout=0)
