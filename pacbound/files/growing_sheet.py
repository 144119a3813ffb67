"""The sheet that `label` fills in. The file is the only store of its labels.

A person may edit it, or restore an older record, at any time. So it is read again before each
change, and every row and label that it holds is written back.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..claims.labels import Labels, read_sheet, sheet_rows
from ..core.errors import InputError, shown
from ..core.graph import UNLABELLED, Graph, subset
from ..core.locks import writing_lock
from ..core.merging import joined
from ..core.writing import write_file
from ..readers.headers import FORMAT_COLUMN
from ..readers.keyed import rows_in
from ..readers.read_options import NAME_ROLES
from .label_sheets import label_columns
from .sheets import LABEL_WORDS, csv_sheet

_OWN_COLUMNS = (*NAME_ROLES, "label", FORMAT_COLUMN)
_WORDS = "yes, no, unsure or empty"


def sheet_content(triples: Graph, labels: Labels) -> str:
    """Return the text of a sheet with these triples and labels."""
    words = [LABEL_WORDS[label] for label in labels.tolist()]
    return csv_sheet({**label_columns(triples, {}, {}), "label": words})


def _refuse_other_content(path: Path, triples: int) -> None:
    """Raise an error if rewriting the sheet would lose something that a person added to it.

    That is an extra column, a cell under no heading, or more rows than the number of `triples`.
    """
    (_, header), *rows = rows_in(path)
    names = [name.strip() for name in header]
    lost = []
    if "label" in names:  # otherwise a spreadsheet has put each row into one cell
        lost += [f"its column {shown(name)}" for name in names if name not in (*_OWN_COLUMNS, "")]
        lost += [
            f"the cell {shown(cell)} on line {line}"
            for line, cells in rows
            for place, cell in enumerate(cells)
            if cell.strip() and not any(names[place : place + 1])
        ]
    if len(rows) > triples:
        lost.append("its rows that repeat a triple or hold none")
    if lost:
        raise InputError(
            f"{path} is written anew after each answer, and would lose {lost[0]}; keep that in a "
            "copy, and remove it here"
        )


@dataclass(frozen=True, eq=False)
class GrowingSheet:
    """A sheet and the triples that have been drawn for it so far. It may hold others too."""

    path: Path
    drawn: Graph

    def update(self, answers: Mapping[int, int], expected: int = UNLABELLED) -> Labels:
        """Save answers, add a blank row for each new triple, and return the drawn triples' labels.

        `answers` are keyed by places among the drawn triples. An answer is saved only where the
        sheet still has the `expected` label.
        """
        with writing_lock(self.path.resolve().parent):
            try:
                found = read_sheet(self.path, self.drawn)
            except InputError as error:  # drop its remedy, a flag that `label` does not have
                cause = str(error).partition("; ")[0]
                raise InputError(f"{cause}; correct the sheet, whose labels are {_WORDS}") from None
            _refuse_other_content(self.path, len(found))
            places = sheet_rows(found, self.drawn, np.ones(len(self.drawn), bool))
            missing = np.setdiff1d(np.arange(len(self.drawn)), places)
            places = np.append(places, missing)
            before = np.append(found.labels, np.full(len(missing), UNLABELLED, np.int8))
            after = before.copy()
            for row, place in enumerate(places.tolist()):
                if place in answers and before[row] == expected:
                    after[row] = answers[place]
            if len(missing) or (after != before).any():
                triples = joined(found.name, [found, subset(self.drawn, missing)])
                write_file(self.path, sheet_content(triples, after), overwrite=True)
        labels = np.full(len(self.drawn), UNLABELLED, np.int8)
        is_answered = (places >= 0) & (after != UNLABELLED)
        labels[places[is_answered]] = after[is_answered]
        return labels
