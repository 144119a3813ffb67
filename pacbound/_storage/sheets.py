"""Tables of triples as CSV that a spreadsheet opens, and whether a file holds labels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._base.errors import InputError
from .._base.sheets import SHEET_VERSION, sheet_text
from .._designs.answers import has_label
from .._graphs.graph import TRUE, Graph, Ids, Mask, Scores, subset
from .._graphs.splits import Split
from .._readers.filled_sheets import read_filled_sheet
from .._readers.headers import FORMAT_COLUMN
from .._readers.options import NAME_ROLES, ReadOptions
from .._readers.text_file import opening_of

# Without a byte-order mark, Excel reads UTF-8 in the local code page.
EXCEL_MARK = "\ufeff"
_LABELS = ("no", "yes", "unsure", "")  # by their numbers: 0, 1, −2 and −1


def csv_sheet(columns: Mapping[str, Any]) -> str:
    return EXCEL_MARK + sheet_text(columns)


def triples_sheet(graph: Graph, columns: Mapping[str, Any]) -> str:
    """A row per triple: its names, these columns and the format's version."""
    vocabularies = graph.entities, graph.relations, graph.entities
    names = [_words(x, ids) for x, ids in zip(vocabularies, graph.triples.T, strict=True)]
    version = np.full(len(graph), SHEET_VERSION)
    return csv_sheet(
        {**dict(zip(NAME_ROLES, names, strict=True)), **columns, FORMAT_COLUMN: version}
    )


def _words(choices: Sequence[str], chosen: NDArray[Any]) -> pa.Array:
    """A negative choice counts from the end."""
    places = chosen.astype(np.int64) % len(choices)
    return pa.DictionaryArray.from_arrays(places, pa.array(choices, pa.string()))


def holds_labels(path: Path) -> bool:
    """Whether somebody's work may be in it. A table that no longer reads may well hold some."""
    if not path.is_file():
        return False
    try:
        table = read_filled_sheet(path, ReadOptions())
    except InputError:
        return path.stat().st_size > 0 and len(opening_of(path).splitlines()) != 1
    return bool(has_label(table).any())


def is_filled_sheet(path: Path) -> bool:
    """Unlike a report, a picture or a table of predictions or ranks, which may be replaced."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"):
        return False
    is_our_table = re.search(r"prediction,part|_rank,pacbound_format", opening_of(path))
    return not is_our_table and holds_labels(path)


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry per triple of the pool. A margin above 0 accepts, and 0 or NaN is undecided."""

    margins: Scores
    scores: Scores | None
    is_confident: Mask | None = None
    lower_is_better: bool = False

    def confidence(self, accepts_all: bool) -> Scores:
        """By which confident subsets are cut: the margin's size, or in a list the score itself."""
        if not accepts_all or self.scores is None:
            return np.abs(self.margins)
        return -self.scores if self.lower_is_better else self.scores

    def stated_cutoff(self, cutoff: float, accepts_all: bool) -> float:
        """From a level of `confidence` to the user's own scale."""
        is_negated = accepts_all and self.scores is not None and self.lower_is_better
        return -cutoff if is_negated else cutoff


def prediction_sheet(pool: Graph, split: Split, predictions: Predictions) -> str:
    margins, parts = predictions.margins, np.zeros(len(pool))
    parts[split.checked], parts[split.unseen] = 1, 2
    columns: dict[str, Any] = {
        "prediction": _words(("undecided", "accept", "reject"), np.sign(np.nan_to_num(margins))),
        "part": _words(("support", "checked", "unseen"), parts),
        "label": _words(_LABELS, pool.labels),
    }
    if predictions.scores is not None:
        columns["score"] = predictions.scores
    if predictions.is_confident is not None:
        columns["in_confident_subset"] = _words(("no", "yes"), predictions.is_confident)
    return triples_sheet(pool, columns)


def accepted_sheet(pool: Graph, rows: Ids) -> str:
    """`basis` says whether a fact rests on a label or on the model."""
    bases = _words(("model", "labelled"), pool.labels[rows] == TRUE)
    return triples_sheet(subset(pool, rows), {"basis": bases})
