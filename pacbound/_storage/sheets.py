"""The sheet to label and the table of predictions, as CSV that a spreadsheet opens."""

from dataclasses import dataclass

import numpy as np

from .._base.sheets import SHEET_VERSION, sheet_text
from .._graphs.graph import FALSE, TRUE, UNLABELLED, UNSURE, Graph, Ids, Mask, Scores
from .._graphs.splits import Split
from .._readers.columns import FORMAT_COLUMN
from .._readers.options import NAME_ROLES

# Without a byte-order mark, Excel reads UTF-8 in the local code page.
_MARK = "\ufeff"
_WORDS = {TRUE: "yes", FALSE: "no", UNLABELLED: "", UNSURE: "unsure"}


def label_sheet(pool: Graph, rows: Ids) -> str:
    """Scores are left out, so that they cannot sway whoever labels."""
    cells = ([*triple, "", SHEET_VERSION] for triple in pool.names(rows))
    return _MARK + sheet_text([*NAME_ROLES, "label", FORMAT_COLUMN], cells)


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry per triple of the pool. A margin above 0 accepts, and 0 or NaN is undecided."""

    margins: Scores
    scores: Scores | None
    is_confident: Mask | None = None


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
    return _MARK + sheet_text([*NAME_ROLES, *columns, FORMAT_COLUMN], cells)
