"""Open files on disk, whether they are plain, compressed, or in a folder or zip archive."""

import bz2
import gzip
import lzma
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ..core import limits
from ..core.errors import InputError

_BLOCK_BYTES, _ALWAYS_UNPACKED = 2**22, 2**26
_PACKINGS: dict[bytes, tuple[str, Callable[[IO[bytes]], Any]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh[1-9]1AY": ("bzip2", bz2.open),
    rb"\xfd7zXZ": ("xz", lzma.open),
}
_DAMAGE = (EOFError, OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def without_packing(name: str) -> str:
    """Return a file name in lower case, without any .gz, .bz2 or .xz at its end."""
    return re.sub(r"\.(gz|bz2|xz)$", "", name.lower())


def allowed_bytes(packed: int) -> int:
    """Return the most bytes that a file of `packed` bytes may hold once it is unpacked."""
    return min(max(_ALWAYS_UNPACKED, limits.UNPACKED_RATIO * packed), limits.UNPACKED_BYTES)


def too_large(name: str, packed: int) -> InputError:
    """Return the error for a file that exceeds the limit on its unpacked size."""
    return InputError(
        f"{name} holds over {allowed_bytes(packed):,} bytes, past the limit of "
        f"{limits.UNPACKED_BYTES >> 30} GiB or {limits.UNPACKED_RATIO} times its packed size; "
        "unpack or split it"
    )


@dataclass(frozen=True)
class Stored:
    """The file at `path`, or the `member` of the zip archive there."""

    path: Path
    member: str | None = None

    @property
    def name(self) -> str:
        """Return the path as text, followed by the member's name if it is in an archive."""
        return str(self.path / self.member if self.member else self.path)

    @property
    def suffix(self) -> str:
        """Return the file's extension, ignoring any suffix for compression."""
        return Path(without_packing(self.name)).suffix

    def _open_packed(self) -> IO[bytes]:
        """Open the file or the archive's member, without undoing any gzip, bzip2 or xz."""
        if self.path.exists() and not self.path.is_file():
            raise InputError(
                f"{self.name} is not a plain file; save the table to one and name that"
            )
        if self.member is None:
            return self.path.open("rb")
        with zipfile.ZipFile(self.path) as archive:
            return archive.open(self.member)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the file, and decompress it if its first bytes show that it is compressed.

        The file's name plays no part in that.
        """
        packing = "zip"
        try:
            with self._open_packed() as file:
                start = file.read(8)
                file.seek(0)
                found = [how for mark, how in _PACKINGS.items() if re.match(mark, start)]
                packing, unpack = found[0] if found else (packing, lambda same: same)
                yield unpack(file)
        except _DAMAGE as error:
            if reason := getattr(error, "strerror", None):
                raise InputError(f"cannot read {self.name}: {reason}") from None
            raise InputError(
                f"{self.name} is a damaged or cut-short {packing} file: {error}"
            ) from None

    def start(self, size: int) -> bytes:
        """Return the first `size` bytes of the decompressed content."""
        with self.open() as file:
            return file.read(size)

    def content(self) -> bytes:
        """Return the whole decompressed content, or raise an error if it is too large.

        The size is measured in a first pass, so that a file past the limit is never held in memory.
        """
        with self.open() as file:
            packed, size = self.path.stat().st_size, 0
            while block := file.read(_BLOCK_BYTES):
                size += len(block)
                if max(size, packed) > allowed_bytes(packed):
                    raise too_large(self.name, packed)
        with self.open() as file:
            return file.read(size)


def _is_hidden(name: str) -> bool:
    """Return whether any part of the path starts with ".", "__" or "~$"."""
    return any(part.startswith((".", "__", "~$")) for part in name.split("/"))


def files_in(path: Path) -> dict[str, Stored] | None:
    """Return the files in a folder or a zip archive by name, or None for any other path.

    A folder's direct subfolders are included, and hidden files are left out. A workbook does not
    count as a zip archive.
    """
    if path.is_dir():
        found = [x for pattern in ("*", "*/*") for x in sorted(path.glob(pattern)) if x.is_file()]
        files = {x.relative_to(path).as_posix(): Stored(x) for x in found}
        return {name: file for name, file in files.items() if not _is_hidden(name)}
    if not path.is_file() or not zipfile.is_zipfile(path):
        return None
    with Stored(path).open() as file, zipfile.ZipFile(file) as archive:
        names = [x for x in archive.namelist() if not x.endswith("/") and not _is_hidden(x)]
    if {"[Content_Types].xml", "mimetype"} & set(names):  # a workbook
        return None
    shared = posixpath.commonpath([posixpath.dirname(x.lstrip("/")) for x in names] or [""])
    return {name.removeprefix(f"{shared}/"): Stored(path, name) for name in sorted(names)}
