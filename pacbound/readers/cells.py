"""Parse cells that hold labels or scores, in the many ways in which people spell them."""

import contextlib
import math
import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from ..core.errors import InputError, option, shown
from ..core.graph import FALSE, TRUE, UNLABELLED, UNSURE, Ids
from .read_options import MEANINGS, ReadOptions

_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>")
_DOUBTS = "unsure,not sure,uncertain,unclear,unknown,maybe,idk,no idea,cant tell,cannot tell"
_SPELLINGS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "correct"), TRUE),
    **dict.fromkeys(("0", "-1", "false", "f", "no", "n", "incorrect", "wrong"), FALSE),
    **dict.fromkeys(_MISSING, UNLABELLED),
    **dict.fromkeys(("?", "dont know", "do not know", *_DOUBTS.split(",")), UNSURE),
}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, group in ((".", ","), (",", "."))
}
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def _plain(text: str) -> str:
    """Strip and lower-case a cell, and undo typographic characters and a leading apostrophe."""
    return text.strip().lower().replace("\u2212", "-").replace("\xa0", " ").removeprefix("'")


def _spelling(text: str) -> str:
    """Normalise a label for lookup, so that "I don't know" is "dont know" and "+1.0" is "1"."""
    plain = re.sub(r"^i(?: am|['’]m)? |(?<=n)['’](?=t )|(?<=\?)\?+$", "", _plain(text))
    return re.sub(r"^\+?(-?[01])(?:[.,]0+)?$", r"\1", plain)


def is_label(text: str) -> bool:
    """Return whether the text is a known spelling of true, false, unsure or no label."""
    return _spelling(text) in _SPELLINGS


def is_verdict(text: str) -> bool:
    """Return whether the text is a known spelling of true or false."""
    return _SPELLINGS.get(_spelling(text)) in (TRUE, FALSE)


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[+-]?(?:[.,]*\d[\d.,]*(?:e[+-]?\d+)?|inf)", _plain(text)))


def distinct_cells(cells: pa.Array, lines: Ids) -> tuple[list[tuple[str, int]], Ids]:
    """Return the distinct texts, each with its first line, and each cell's index among them."""
    encoded = cells.dictionary_encode()
    places = encoded.indices.to_numpy()
    first_lines = lines[np.unique(places, return_index=True)[1]].tolist()
    return list(zip(encoded.dictionary.to_pylist(), first_lines, strict=True)), places


class LabelColumn:
    """A parser for a column of labels, which it reads one chunk at a time.

    `negates` is for a column in which yes means that the triple is false. There, "not" is read as
    yes. `spellings` collects the normalised spellings that have been seen.
    """

    def __init__(self, source: object, options: ReadOptions, negates: bool = False) -> None:
        self.source, self.spellings = source, set[str]()
        self.given = ({"not": "true"} if negates else {}) | (options.labels or {})
        self.first_lines: dict[str, int] = {}

    def read(self, cells: pa.Array, lines: Ids) -> NDArray[np.int8]:
        distinct, places = distinct_cells(cells, lines)
        return np.array([self._meaning(text, line) for text, line in distinct], np.int8)[places]

    def _meaning(self, text: str, line: int) -> int:
        """Return the label that a cell stands for, trying the user's own spellings first.

        Raise an error for an unknown spelling, or if both 0 and -1 are used without a given
        meaning, since one of them may then not mean false.
        """
        self.spellings.add(spelling := _spelling(text))
        if meaning := self.given.get(text.strip().lower()) or self.given.get(spelling):
            return MEANINGS[meaning]
        if spelling not in _SPELLINGS:
            raise InputError(
                f"line {line} of {self.source} has the label {shown(text)}; a label is 1/0, 1/-1, "
                "true/false, yes/no, unsure or empty. Give other spellings a meaning with "
                f"{option('labels', 'right=true,wrong=false')}, or the columns' roles with "
                f"{option('columns')}"
            )
        self.first_lines.setdefault(spelling, line)
        if {"0", "-1"} <= self.first_lines.keys():
            raise InputError(
                f"{self.source} has the labels 0 (line {self.first_lines['0']}) and -1 (line "
                f"{self.first_lines['-1']}), so one may not mean false; say what each means, "
                f"as in {option('labels', '0=unsure,-1=false')}"
            )
        return _SPELLINGS[spelling]


class ScoreColumn:
    """A parser for a column of numbers, which it reads one chunk at a time.

    Unless the options name the decimal mark, a comma is read as one. Call `finish` after the last
    chunk: it raises an error if the commas might be thousands separators instead.

    `options` is None for a file for which the user cannot give reading options.
    """

    def __init__(self, source: object, options: ReadOptions | None) -> None:
        self.source, self.takes_options = source, options is not None
        self.mark = {"point": ".", "comma": ",", None: ""}[options.decimal if options else None]
        self.first_comma: tuple[int, str] | None = None
        self.has_points = self.comma_is_decimal = False

    def read(self, cells: pa.Array, lines: Ids) -> NDArray[np.float64]:
        self.has_points |= bool(compute.any(compute.match_substring(cells, ".")).as_py())
        if self.mark != ",":
            with contextlib.suppress(pa.ArrowInvalid):
                return np.array(cells.cast(pa.float64()))
        return np.fromiter(map(self._number, cells.to_pylist(), lines), np.float64, len(cells))

    def _number(self, cell: str, line: int) -> float:
        """Parse one cell, giving NaN for a missing value, and record how it uses commas."""
        text = _plain(cell)
        if text in _MISSING:
            return math.nan
        if self.mark and _GROUPED[self.mark].fullmatch(text):
            text = re.sub(rf"[^\d+\-{self.mark}]", "", text)
        if not self.mark and "," in text:
            self.first_comma = self.first_comma or (line, cell)
            self.comma_is_decimal |= not _COULD_BE_THOUSANDS.fullmatch(text)
        forbidden = {".": "_,", ",": "_.", "": "_"}[self.mark]
        with contextlib.suppress(ValueError):
            if not any(character in text for character in forbidden):
                return float(text.replace(",", "."))
        remedy = "mend it"
        if any(pattern.fullmatch(text) for pattern in _GROUPED.values()):
            remedy = self._decimal_mark_advice()
        elif self.takes_options:
            remedy += f", or give the columns' roles with {option('columns')}"
        raise InputError(
            f"line {line} of {self.source} has {shown(cell)} where a plain number belongs; {remedy}"
        )

    def _decimal_mark_advice(self) -> str:
        """Return the advice for an error about an ambiguous decimal mark."""
        if not self.takes_options:
            return "write every number with a decimal point and no other mark"
        marks = f"{option('decimal', 'point')} or {option('decimal', 'comma')}"
        return f"name the decimal mark with {marks}"

    def finish(self) -> None:
        """Raise an error if the commas that were read could be thousands separators."""
        if self.first_comma and (self.has_points or not self.comma_is_decimal):
            line, cell = self.first_comma
            raise InputError(
                f"line {line} of {self.source} has the number {shown(cell)}, whose comma may mark "
                f"decimals or thousands; {self._decimal_mark_advice()}"
            )
