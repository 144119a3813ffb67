"""The sheet to label and the table of predictions, as CSV that a spreadsheet opens."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._base.errors import InputError
from .._base.sheets import SHEET_VERSION, sheet_text
from .._designs.answers import has_label
from .._graphs.graph import FALSE, TRUE, UNLABELLED, UNSURE, Graph, Ids, Mask, Scores
from .._graphs.splits import Split
from .._readers.headers import FORMAT_COLUMN
from .._readers.options import NAME_ROLES
from .._readers.reading import read_graph
from .._readers.text_file import opening_of

# Without a byte-order mark, Excel reads UTF-8 in the local code page.
EXCEL_MARK = "\ufeff"
_WORDS = {TRUE: "yes", FALSE: "no", UNLABELLED: "", UNSURE: "unsure"}


def label_sheet(pool: Graph, rows: Ids) -> str:
    """Scores are left out, so that they cannot sway whoever labels."""
    cells = ([*triple, "", SHEET_VERSION] for triple in pool.names(rows))
    return EXCEL_MARK + sheet_text([*NAME_ROLES, "label", FORMAT_COLUMN], cells)


def holds_labels(path: Path) -> bool:
    """Whether somebody's work may be in it. A table that no longer reads may well hold some."""
    if not path.is_file():
        return False
    try:
        table = read_graph(path)
    except InputError:
        return path.stat().st_size > 0 and len(opening_of(path).splitlines()) != 1
    return bool(has_label(table).any())


def is_filled_sheet(path: Path) -> bool:
    """Unlike a report, a picture or a table of predictions or ranks, which may be replaced."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return False
    is_our_table = re.search(r"prediction,part|_rank,pacbound_format", opening_of(path))
    return not is_our_table and holds_labels(path)


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry per triple of the pool. A margin above 0 accepts, and 0 or NaN is undecided."""

    margins: Scores
    scores: Scores | None
    is_confident: Mask | None = None

    def confidence(self, accepts_all: bool) -> Scores:
        """By which confident subsets are cut: the margin's size, or in a list the score itself."""
        return self.scores if accepts_all and self.scores is not None else np.abs(self.margins)


def prediction_sheet(pool: Graph, split: Split, predictions: Predictions) -> str:
    margins = predictions.margins
    parts = np.full(len(pool), "support", object)
    parts[split.checked], parts[split.unseen] = "checked", "unseen"
    columns = {
        "prediction": np.select([margins > 0, margins < 0], ["accept", "reject"], "undecided"),
        "part": parts,
        "label": np.array([_WORDS[label] for label in pool.labels.tolist()], object),
    }
    if predictions.scores is not None:
        columns["score"] = predictions.scores
    if predictions.is_confident is not None:
        columns["in_confident_subset"] = np.where(predictions.is_confident, "yes", "no")
    rows = zip(pool.names(), *(column.tolist() for column in columns.values()), strict=True)
    cells = ([*triple, *rest, SHEET_VERSION] for triple, *rest in rows)
    return EXCEL_MARK + sheet_text([*NAME_ROLES, *columns, FORMAT_COLUMN], cells)


def accepted_sheet(pool: Graph, rows: Ids) -> str:
    """`basis` says whether a fact rests on a label or on the model."""
    bases = np.where(pool.labels[rows] == TRUE, "labelled", "model").tolist()
    cells = ([*triple, x, SHEET_VERSION] for triple, x in zip(pool.names(rows), bases, strict=True))
    return EXCEL_MARK + sheet_text([*NAME_ROLES, "basis", FORMAT_COLUMN], cells)
