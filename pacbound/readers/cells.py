"""Parse cells that hold labels or scores, in the many ways in which people spell them."""

import contextlib
import math
import re
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from ..core.errors import InputError, option, shown
from ..core.graph import FALSE, TRUE, UNLABELLED, UNSURE, Ids, Scores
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
    name: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+(?:[{mark}]\d*)?")
    for name, mark, group in (("point", ".", ","), ("comma", ",", "."))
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
    """Return whether the text looks like a number or "inf", with points or commas as separators."""
    return bool(re.fullmatch(r"[+-]?(?:[.,]*\d[\d.,]*(?:e[+-]?\d+)?|inf)", _plain(text)))


def distinct_cells(cells: pa.Array, lines: Ids) -> tuple[list[tuple[str, int]], Ids]:
    """Return the distinct texts, each with its first line, and each cell's index among them."""
    distinct = cells.unique()
    places = compute.index_in(cells, distinct).to_numpy()
    first_lines = lines[np.unique(places, return_index=True)[1]].tolist()
    return list(zip(distinct.to_pylist(), first_lines, strict=True)), places


def spellings_in(cells: pa.Array) -> set[str]:
    """Return the distinct labels in a column, each in its normal spelling."""
    return {*map(_spelling, cells.unique().to_pylist())}


def read_labels(
    cells: pa.Array, lines: Ids, source: object, given: Mapping[str, str]
) -> NDArray[np.int8]:
    """Return the label that each cell stands for, trying the `given` spellings first.

    Raise an error for an unknown spelling, or if both 0 and -1 are used without a given meaning,
    since one of them may then not mean false.
    """
    distinct, places = distinct_cells(cells, lines)
    meanings, first_lines = [], dict[str, int]()
    for text, line in distinct:
        spelling = _spelling(text)
        if meaning := given.get(text.strip().lower()) or given.get(spelling):
            meanings.append(MEANINGS[meaning])
        elif spelling in _SPELLINGS:
            meanings.append(_SPELLINGS[spelling])
            first_lines.setdefault(spelling, line)
        else:
            raise InputError(
                f"line {line} of {source} has the label {shown(text)}; a label is 1/0, 1/-1, "
                "true/false, yes/no, unsure or empty. Give other spellings a meaning with "
                f"{option('labels', 'right=true,wrong=false')}, or the columns' roles with "
                f"{option('columns')}"
            )
    if {"0", "-1"} <= first_lines.keys():
        raise InputError(
            f"{source} has the labels 0 (line {first_lines['0']}) and -1 (line "
            f"{first_lines['-1']}), so one may not mean false; say what each means, as in "
            f"{option('labels', '0=unsure,-1=false')}"
        )
    return np.array(meanings, np.int8)[places]


def _number(cell: str, decimal: str | None) -> float | None:
    """Return the number in a cell, NaN for a missing value, or None for any other text.

    `decimal` names the decimal mark, if it is known. Only then may digits be grouped.
    """
    text = _plain(cell)
    if text in _MISSING:
        return math.nan
    other_mark = {"point": ",", "comma": ".", None: "_"}[decimal]
    if decimal and _GROUPED[decimal].fullmatch(text):
        text = text.replace(other_mark, "").replace(" ", "")
    try:
        return None if {other_mark, "_"} & {*text} else float(text.replace(",", "."))
    except ValueError:
        return None


def read_numbers(
    cells: pa.Array, lines: Ids, source: object, options: ReadOptions | None
) -> Scores:
    """Return a column of numbers, with NaN for each missing value.

    Unless the options name the decimal mark, a comma is read as one. Raise an error for a cell that
    is no number, or if the commas might separate thousands instead. `options` is None for a file
    for which the user cannot give reading options.
    """
    decimal = options.decimal if options else None
    if decimal != "comma":
        with contextlib.suppress(pa.ArrowInvalid):
            filled = compute.if_else(compute.equal(cells, ""), None, cells)
            return np.array(filled.cast(pa.float64()))
    texts = cells.to_pylist()
    numbers = [_number(text, decimal) for text in texts]
    remedy = "write every number with a decimal point and no other mark"
    if options:
        marks = f"{option('decimal', 'point')} or {option('decimal', 'comma')}"
        remedy = f"name the decimal mark with {marks}"
    if None in numbers:
        row = numbers.index(None)
        if not any(pattern.fullmatch(_plain(texts[row])) for pattern in _GROUPED.values()):
            remedy = (
                f"mend it, or give the columns' roles with {option('columns')}"
                if options
                else "mend it"
            )
        raise InputError(
            f"line {lines[row]} of {source} has {shown(texts[row])} where a plain number belongs; "
            + remedy
        )
    commas = [] if decimal else [row for row, text in enumerate(texts) if "," in text]
    may_be_thousands = all(_COULD_BE_THOUSANDS.fullmatch(_plain(texts[row])) for row in commas)
    if commas and (may_be_thousands or any("." in text for text in texts)):
        raise InputError(
            f"line {lines[commas[0]]} of {source} has the number {shown(texts[commas[0]])}, whose "
            f"comma may mark decimals or thousands; {remedy}"
        )
    return np.array(numbers)
