"""Writing tables of triples as CSV for spreadsheets, and protecting files from being replaced."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..claims.classifier import Predictions
from ..claims.labels import has_label
from ..claims.log import Log
from ..claims.ranks import Ranks
from ..core.errors import InputError
from ..core.graph import TRUE, Graph, subset
from ..core.migrate import NEWEST
from ..core.spreadsheet import sheet_text
from ..core.writing import PathLike
from ..readers.filled_sheets import read_filled_sheet
from ..readers.headers import FORMAT_COLUMN
from ..readers.rank_tables import CHECKSUM_COLUMN
from ..readers.read_options import NAME_ROLES, ReadOptions
from ..readers.text_file import opening_of

# Without a byte-order mark, Excel reads UTF-8 in the local code page.
EXCEL_MARK = "\ufeff"
LABEL_WORDS = ("no", "yes", "unsure", "")  # indexed by the labels 0, 1, −2 and −1


def csv_sheet(columns: Mapping[str, Any]) -> str:
    """Return the columns as CSV, with the byte-order mark that Excel needs."""
    return EXCEL_MARK + sheet_text(columns)


def triples_sheet(graph: Graph, columns: Mapping[str, Any]) -> str:
    """Return CSV with a row per triple: its names, these columns and the format's version."""
    vocabularies = graph.entities, graph.relations, graph.entities
    names = [_words(x, ids) for x, ids in zip(vocabularies, graph.triples.T, strict=True)]
    version = np.full(len(graph), NEWEST["sheet"])
    return csv_sheet(
        {**dict(zip(NAME_ROLES, names, strict=True)), **columns, FORMAT_COLUMN: version}
    )


def _words(choices: Sequence[str], chosen: NDArray[Any]) -> pa.Array:
    """Return a column with the word from `choices` at each index in `chosen`.

    A negative index counts from the end.
    """
    places = chosen.astype(np.int64) % len(choices)
    return pa.DictionaryArray.from_arrays(places, pa.array(choices, pa.string()))


def holds_labels(path: Path) -> bool:
    """Return whether a file may hold labels that somebody has filled in.

    A file that cannot be read as a sheet is taken to hold some, unless it is empty or has only one
    line.
    """
    if not path.is_file():
        return False
    try:
        table = read_filled_sheet(path, ReadOptions())
    except InputError:
        return path.stat().st_size > 0 and len(opening_of(path).splitlines()) != 1
    return bool(has_label(table).any() or table.source.question)


def is_filled_sheet(path: Path) -> bool:
    """Return whether a file is a sheet that may hold labels, and so must not be replaced.

    A report, a picture, or pacbound's own table of predictions or ranks does not count.
    """
    if path.suffix.lower() not in (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"):
        return False
    is_our_table = re.search(r"prediction,part|_rank,pacbound_format", opening_of(path))
    return not is_our_table and holds_labels(path)


def prediction_sheet(log: Log, predictions: Predictions) -> str:
    """Return CSV with each triple's prediction, its part of the split, its label and any score.

    Background rows are left out: they are from outside the pool, and the model only learnt from
    them.
    """
    pool, split = log.pool, log.split
    margins, parts = predictions.margins, np.zeros(len(pool))
    parts[split.checked], parts[split.unseen] = 1, 2
    columns: dict[str, Any] = {
        "prediction": _words(("undecided", "accept", "reject"), np.sign(np.nan_to_num(margins))),
        "part": _words(("support", "checked", "unseen"), parts),
        "label": _words(LABEL_WORDS, pool.labels),
    }
    if predictions.scores is not None:
        columns["score"] = predictions.scores
    if predictions.is_confident is not None:
        columns["in_confident_subset"] = _words(("no", "yes"), predictions.is_confident)
    if len(log.background):
        own = np.setdiff1d(np.arange(len(pool)), log.background)
        pool, columns = subset(pool, own), {name: x.take(own) for name, x in columns.items()}
    return triples_sheet(pool, columns)


def accepted_sheet(facts: Graph) -> str:
    """Return CSV of the accepted facts, with a column `basis` that says "labelled" or "model"."""
    bases = _words(("model", "labelled"), facts.labels == TRUE)
    return triples_sheet(facts, {"basis": bases})


def rank_sheet(facts: Graph, ranks: Mapping[str, Ranks]) -> str:
    """Return CSV of the facts' ranks, in the form that `rank --ranks` and `compare --ranks` read.

    An infinite rank is written as an empty cell.
    """
    columns = {f"{side}_rank": own.filtered for side, own in ranks.items()}
    columns |= {f"{side}_fixed_rank": x.fixed for side, x in ranks.items() if x.fixed is not None}
    cells = {name: pa.array(x, mask=np.isinf(x)) for name, x in columns.items()}
    if checksum := next(iter(ranks.values())).training_checksum:
        cells = {CHECKSUM_COLUMN: np.full(len(facts), checksum), **cells}
    return triples_sheet(facts, cells)


def refuse_inputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Raise an error if an output is the same file as one of the inputs."""
    existing = [Path(path) for path in inputs if Path(path).exists()]
    for output in map(Path, outputs):
        if output.exists() and any(output.samefile(path) for path in existing):
            raise InputError(f"{output} is an input, and is never replaced; choose another name")


def protect(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Raise an error if an output would replace an input, a draw's record or a filled sheet.

    These files are never replaced, not even with `overwrite`.
    """
    paths = [Path(path) for path in outputs]
    refuse_inputs(paths, inputs)
    for path in paths:
        if path.is_file() and (path.name.endswith(".draw.json") or is_filled_sheet(path)):
            raise InputError(
                f"{path} holds a draw or its labels, and is never replaced; choose another name"
            )
