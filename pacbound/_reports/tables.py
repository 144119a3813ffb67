"""The sheet to label and the table of predictions, as CSV that a spreadsheet opens."""

import numpy as np

from .._base.sheets import SHEET_VERSION, sheet_text
from .._graphs.columns import FORMAT_COLUMN
from .._graphs.graph import FALSE, TRUE, UNLABELLED, UNSURE, Graph, Ids, Mask, Scores
from .._graphs.options import NAME_ROLES
from .._graphs.splits import Split

# Without a byte-order mark, Excel reads UTF-8 in the local code page.
_MARK = "\ufeff"
_WORDS = {TRUE: "yes", FALSE: "no", UNLABELLED: "", UNSURE: "unsure"}


def label_sheet(pool: Graph, rows: Ids) -> str:
    """Scores are left out, so that they cannot sway whoever labels."""
    cells = ([*triple, "", SHEET_VERSION] for triple in pool.names(rows))
    return _MARK + sheet_text([*NAME_ROLES, "label", FORMAT_COLUMN], cells)


def prediction_sheet(
    pool: Graph, split: Split, margins: Scores, scores: Scores | None, confident: Mask | None
) -> str:
    parts = np.full(len(pool), "support", object)
    parts[split.checked], parts[split.unseen] = "checked", "unseen"
    columns = {
        "prediction": np.select([margins > 0, margins < 0], ["accept", "reject"], "undecided"),
        "part": parts,
        "label": np.array([_WORDS[label] for label in pool.labels.tolist()], object),
    }
    if scores is not None:
        columns["score"] = scores
    if confident is not None:
        columns["in_confident_subset"] = np.where(confident, "yes", "no")
    rows = zip(pool.names(), *(column.tolist() for column in columns.values()), strict=True)
    cells = ([*triple, *rest, SHEET_VERSION] for triple, *rest in rows)
    return _MARK + sheet_text([*NAME_ROLES, *columns, FORMAT_COLUMN], cells)
