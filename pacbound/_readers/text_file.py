"""From a file's bytes to its lines: unpacking, encodings and size limits."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, cast

from .._base import limits
from .._base.documents import evident_encoding
from .._base.errors import InputError
from .._base.spelling import option

_BLOCK = 2**18  # under the limit on a line, so that only a line across blocks can exceed it
_ALWAYS_UNPACKED = 2**26
_OPENING_LINES = 20
_FOREIGN = {
    b"PK\x03\x04": "a zip archive or a workbook; save the table as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the table as CSV",
    b"PAR1\x15": "a Parquet file; load it with pandas and pass the data frame, or save it as CSV",
    b"\xfd7zXZ": "packed with xz; unpack it, or pack it with gzip",
    b"BZh91AY": "packed with bzip2; unpack it, or pack it with gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it, or pack it with gzip",
}


def _open(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if is_packed else path.open("rb")


@dataclass(frozen=True)
class TextFile:
    """A file that has been decoded once from end to end, and is within the limits."""

    path: Path
    encoding: str
    has_quotes: bool
    notes: tuple[str, ...] = ()

    def lines(self) -> Iterator[str]:
        """With their endings, which may be LF, CRLF or CR."""
        with io.TextIOWrapper(_open(self.path), self.encoding, newline="") as file:
            for line in file:
                # Files that were joined end to end have a byte-order mark at each seam.
                yield line.lstrip("\ufeff")


class _Undecodable(Exception):
    def __init__(self, line: int, after_accents: bool) -> None:
        self.line, self.after_accents = line, after_accents


def _blocks(path: Path) -> Iterator[bytes]:
    packed = path.stat().st_size
    allowed = max(_ALWAYS_UNPACKED, limits.UNPACKED_RATIO * packed)
    allowed, size = min(allowed, limits.UNPACKED_BYTES), 0
    with _open(path) as file:
        for block in iter(partial(file.read, _BLOCK), b""):
            size += len(block)
            if max(size, packed) > allowed:
                raise InputError(
                    f"{path} holds over {allowed:,} bytes, past the limit of "
                    f"{limits.UNPACKED_BYTES >> 30} GiB or {limits.UNPACKED_RATIO} times its "
                    "packed size; unpack or split it"
                )
            yield block
    yield b""


def _line_ends(text: str) -> int:
    return text.count("\n") or text.count("\r")


def _survey(path: Path, encoding: str) -> TextFile:
    decoder = codecs.getincrementaldecoder(encoding)()
    line, length, has_quotes, has_accents = 1, 0, False, False
    for block in _blocks(path):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            readable = error.object.decode(encoding, "ignore")
            before = error.object[: error.start].decode(encoding, "ignore")
            accents = has_accents or not readable.isascii()
            raise _Undecodable(line + _line_ends(before), accents) from None
        except UnicodeError:
            raise _Undecodable(line, True) from None
        ends = [place for place in (text.find("\n"), text.find("\r")) if place >= 0]
        if "\0" in text:
            raise InputError(
                f"line {line + _line_ends(text[: text.index(chr(0))])} of {path} holds a zero "
                f"byte, so it is not text; if it is, give its {option('encoding')}"
            )
        if length + min(ends, default=len(text)) > limits.LINE_CHARACTERS:
            raise InputError(
                f"line {line} of {path} is longer than the limit of "
                f"{limits.LINE_CHARACTERS:,} characters; a file needs one triple per line"
            )
        last_end = max(text.rfind("\n"), text.rfind("\r"))
        length = len(text) - last_end - 1 if ends else length + len(text)
        line += _line_ends(text)
        has_quotes, has_accents = has_quotes or '"' in text, has_accents or not text.isascii()
        if line > limits.ROWS:
            raise InputError(f"{path} has over {limits.ROWS:,} lines, the limit; split it")
    return TextFile(path, encoding, has_quotes)


def _decoded(path: Path, given: str | None) -> TextFile:
    start = next(_blocks(path))
    for mark, what in _FOREIGN.items():
        if start.startswith(mark):
            raise InputError(f"{path} is {what}")
    stated = given or evident_encoding(start)
    try:
        return _survey(path, stated or "utf-8")
    except _Undecodable as failure:
        problem = InputError(
            f"line {failure.line} of {path} is not valid {stated or 'utf-8'}; the file may be cut "
            f"short or mix encodings. Mend the line, or give the file's {option('encoding')}"
        )
        if stated or failure.after_accents:
            raise problem from None
    try:
        found = _survey(path, "cp1252")
    except _Undecodable:
        raise problem from None
    note = f"{path} is not UTF-8 and was read as Windows-1252; --encoding chooses another."
    return TextFile(path, "cp1252", found.has_quotes, (note,))


def open_text(path: Path, encoding: str | None = None) -> TextFile:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a plain file; save the table to a file and name that")
        return _decoded(path, encoding)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged or cut-short gzip file: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def opening_of(path: Path) -> str:
    """In lower case, the lines in which a header may stand; nothing for what is no text file."""
    try:
        return "".join(islice(open_text(path).lines(), _OPENING_LINES)).lower()
    except InputError:
        return ""
