"""Decode a text file and read its lines, within the limits on their length and number."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import pyarrow as pa
from pyarrow import compute

from ..core import limits
from ..core.documents import encoding_of
from ..core.errors import InputError, option
from .stored import Stored

# This is no more than the limit on a line's length, so only a block's last line can exceed that
# limit.
_BLOCK_CHARACTERS = 1_000_000
_MARK = re.compile("(?<![^\r\n])\ufeff+")
_OPENING_LINES = 20


def line_ends(text: str) -> int:
    """Count the line endings in a text, where CR LF counts as one."""
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


@dataclass(frozen=True)
class TextFile:
    """A text file whose encoding is known, with any notes on how it was decoded."""

    stored: Stored
    encoding: str
    has_quotes: bool
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.stored.name

    def blocks(self, skip_lines: int = 0, newline: str | None = None) -> Iterator[tuple[int, str]]:
        """Yield the text in blocks of whole lines, each with the number of its first line.

        Line endings become line feeds, unless `newline` is "". Raise an error if the lines are too
        long or too many.
        """
        with self.stored.open() as raw, io.TextIOWrapper(raw, self.encoding, None, newline) as file:
            last = sum(1 for _ in islice(file, min(skip_lines, limits.ROWS)))
            while text := file.read(_BLOCK_CHARACTERS) + file.readline(limits.LINE_CHARACTERS + 2):
                text += "" if text.endswith(("\n", "\r")) else "\n"
                first, last = last + 1, last + line_ends(text)
                lines = text.rstrip("\r\n")
                if len(lines) - max(map(lines.rfind, "\r\n")) > limits.LINE_CHARACTERS + 1:
                    raise InputError(
                        f"line {last} of {self.name} is longer than the limit of "
                        f"{limits.LINE_CHARACTERS:,} characters; a file needs one triple per line"
                    )
                if last > limits.ROWS:
                    raise InputError(f"{self.name} has over {limits.ROWS:,} lines; split it")
                # Files that were joined end to end have a byte-order mark at each seam.
                yield first, _MARK.sub("", text) if "\ufeff" in text else text

    @cached_property
    def opening(self) -> str:
        """The text of the first block, from which the format is detected."""
        return next((text for _, text in self.blocks()), "")

    def text(self) -> str:
        """Read the whole file and return its decoded text."""
        return "".join(text for _, text in self.blocks())

    def lines(self, matching: str, skip_lines: int = 0) -> Iterator[str]:
        """Yield the lines in which the regular expression `matching` finds a match."""
        for _, text in self.blocks(skip_lines):
            lines = compute.split_pattern(pa.array([text.strip("\n")]), "\n").values
            yield from (
                x.as_py() for x in lines.filter(compute.match_substring_regex(lines, matching))
            )


def open_text(stored: Stored, given: str | None = None, takes_options: bool = True) -> TextFile:
    """Detect the file's encoding unless it is `given`, and check that the file is valid text.

    `takes_options` says whether an error may advise the user to pass the encoding.
    """
    remedy = f"give the file's {option('encoding')}" if takes_options else "save it as UTF-8"
    content = stored.content()
    encoding = given or encoding_of(content)
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InputError(f"{stored.name} declares an unknown encoding; {remedy}") from None
    except UnicodeError as error:
        before = content[: getattr(error, "start", 0)].decode(encoding, "ignore")
        raise InputError(
            f"line {line_ends(before) + 1} of {stored.name} is not valid {encoding}; the file may "
            f"be cut short or mix encodings. Mend the line, or {remedy}"
        ) from None
    if "\0" in text:
        raise InputError(
            f"line {line_ends(text[: text.index(chr(0))]) + 1} of {stored.name} holds a zero "
            f"byte, so it is not text; if it is, {remedy}"
        )
    is_windows = not given and encoding.endswith("1252") and not content.isascii()
    note = f"{stored.name} is not UTF-8 and was read as Windows-1252; --encoding chooses another."
    return TextFile(stored, encoding, '"' in text, (note,) if is_windows else ())


def opening_of(path: Path) -> str:
    """Return the first non-empty lines, where a header may be, in lower case.

    Return "" if the file cannot be read as text.
    """
    try:
        return "\n".join(islice(open_text(Stored(path)).lines("."), _OPENING_LINES)).lower()
    except InputError:
        return ""
