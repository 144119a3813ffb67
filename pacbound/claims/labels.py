"""Read and combine the labels of a draw. Only labels that were filled in for that draw count."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError, inside, option, shown
from ..core.graph import (
    FALSE,
    TRUE,
    UNLABELLED,
    UNSURE,
    Graph,
    Ids,
    Mask,
    locate,
    noted,
    subset,
    where,
    with_source,
)
from ..core.merging import renamed
from ..core.numbers import share_text
from ..core.spreadsheet import unguard
from ..readers.filled_sheets import KEEP_HEADER, read_filled_sheet
from ..readers.read_options import options_from
from ..readers.regular import LEFT_OUT
from .draw import Draw

# A row per file and a column per drawn triple: TRUE, FALSE, or anything else for no answer.
Votes = NDArray[np.int8]
Labels = NDArray[np.int8]
_MOST_LISTED = 100


def joint_labels(votes: Votes) -> NDArray[np.int8]:
    """Combine the votes of several files into one label per triple.

    One file's yes or no settles what another left unsure. A triple with both a yes and a no, or
    with neither, is unsure.
    """
    says_yes, says_no = (votes == TRUE).any(axis=0), (votes == FALSE).any(axis=0)
    return np.select([says_yes == says_no, says_yes], [UNSURE, TRUE], FALSE).astype(np.int8)


def fleiss_kappa(yes: Ids, no: Ids) -> float | None:
    """Return Fleiss' kappa from each triple's counts of yes and no, or None if all votes are equal.

    Each triple must have at least two votes.
    """
    total = yes + no
    agreement = np.mean((yes * (yes - 1) + no * (no - 1)) / (total * (total - 1)))
    share = yes.sum() / total.sum()
    by_chance = share**2 + (1 - share) ** 2
    return None if by_chance == 1 else float((agreement - by_chance) / (1 - by_chance))


def agreement_notes(drawn: Graph, votes: Votes, files: Sequence[str]) -> list[str]:
    """Return notes on how well the files' labels agree, and on the triples where they do not."""
    yes, no = (votes == TRUE).sum(axis=0), (votes == FALSE).sum(axis=0)
    is_shared, torn = yes + no > 1, np.flatnonzero((yes > 0) & (no > 0))
    if not (shared := int(is_shared.sum())):
        return []
    kappa = fleiss_kappa(yes[is_shared], no[is_shared])
    notes = [
        f"{shared:,} triples have a yes or no in several files. The agreement is "
        f"{share_text(1 - len(torn) / shared)}"
        + ("" if kappa is None else f", and Fleiss' kappa {kappa:.2f}")
        + (f"; the {len(torn):,} on which they disagree count as unsure." if len(torn) else ".")
    ]
    for column in torn[:_MOST_LISTED].tolist():
        sides = (
            f"{word} in {', '.join(np.array(files)[votes[:, column] == label])}"
            for word, label in (("yes", TRUE), ("no", FALSE))
        )
        notes.append(
            f"They disagree on {shown(drawn.names([column])[0], 200)}: {'; '.join(sides)}."
        )
    if len(torn) > _MOST_LISTED:
        notes.append(
            f"{len(torn) - _MOST_LISTED:,} more disagreements are unsure in predictions.csv."
        )
    return notes


_LETTERS = {TRUE: "y", FALSE: "n"}


def refuse_doubtful_labels(table: Graph, remedy: str) -> None:
    """Raise an error if a table has no header and a last column of 1s, which may not be labels."""
    if table.source.labels_are_doubtful:
        raise InputError(
            f"{table.name} has no header, and its last column is 1 in every row: that may be a "
            f"score or a sheet's format number, and not a label; {remedy}"
        )


def read_sheet(path: Path, data: Graph, reading: Sequence[str] = ()) -> Graph:
    """Read a filled sheet, and raise an error if it has no label column.

    The sheet is taken to spell its labels as `data` does, unless `reading` says otherwise.
    """
    with inside("sheet_reading"):
        options = options_from(reading, labels=data.source.reading.get("labels"))
        sheet = read_filled_sheet(path, options)
    if not sheet.source.has_labels:
        raise InputError(
            sheet.source.question or f"{sheet.name} has no label column; {KEEP_HEADER}"
        )
    refuse_doubtful_labels(sheet, KEEP_HEADER)
    return sheet


def has_label(table: Graph) -> Mask:
    """Return which rows were really given a label.

    A table without a label column reads as all true, but none of its rows counts as labelled here.
    """
    return (table.labels != UNLABELLED) & table.source.has_labels


def answers_in_pool(pool: Graph, draw: Draw) -> Graph:
    """Return the pool with only those of its own labels that were filled in for the draw.

    The label column may hold something else, such as an automatic judge's verdicts. Two signs give
    that away: the labels were there before the draw, or many are on triples that were not drawn.
    """
    is_drawn, labelled, before = draw.is_drawn(), has_label(pool), draw.was_labelled()
    was_replaced = (before & ~is_drawn).any() and not (labelled & ~is_drawn).any()
    is_new = labelled if was_replaced else labelled & ~before
    inside, outside = int((is_new & is_drawn).sum()), int((is_new & ~is_drawn).sum())
    follows_draw = outside <= inside and 2 * outside < int((~is_drawn).sum())
    counts = is_new & follows_draw
    answers = replace(
        pool, labels=np.where(counts, pool.labels, UNLABELLED).astype(np.int8), notes=()
    )
    if unused := int((labelled & ~counts).sum()):
        note = (
            f"{unused:,} labels in {pool.name} go unused: they were there before the draw, or "
            "were given also to triples that were not drawn."
        )
        return noted(answers, note)
    return answers


def _normalised_names(triple: Sequence[str]) -> tuple[str, ...]:
    """Return a triple's names with normalised spaces and Unicode, and no leading apostrophes."""
    names = (unicodedata.normalize("NFC", name) for name in triple)
    return tuple(" ".join(name.strip().lstrip("'").split()) for name in names)


def sheet_rows(sheet: Graph, pool: Graph, is_drawn: Mask) -> Ids:
    """Return the position in the pool of each row of a sheet, or −1 if it is not there.

    A row whose spelling was slightly changed is still found, if it matches exactly one drawn
    triple.
    """
    rows = locate(sheet, pool)
    if (rows < 0).any():  # a sheet that lost its format column still has its apostrophes
        rows = np.where(rows >= 0, rows, locate(renamed(sheet, unguard, unguard), pool))
    if len(lost := np.flatnonzero(rows < 0)):
        alike: dict[tuple[str, ...], int] = {}
        for row, triple in zip(
            np.flatnonzero(is_drawn).tolist(), pool.names(is_drawn), strict=True
        ):
            alike[_normalised_names(triple)] = -1 if _normalised_names(triple) in alike else row
        rows[lost] = [alike.get(_normalised_names(triple), -1) for triple in sheet.names(lost)]
    return rows


def _refuse_unfilled(pool: Graph, sheets: Sequence[Graph], is_drawn: Mask, came_back: Mask) -> None:
    """Raise an error if no label came back for the draw, or for the drawn triples of some sheet.

    A blank sheet is accepted if labels for its triples came from another file.
    """
    for sheet in sheets:
        rows = sheet_rows(sheet, pool, is_drawn)
        rows = rows[(rows >= 0) & is_drawn[rows]]
        if len(rows) and not came_back[rows].any():
            if sheet.source.question:
                raise InputError(f"the label column is empty, and {sheet.source.question}")
            raise InputError(
                f"{sheet.name} has no label at all; fill in the labels with yes, no or unsure and "
                f"save it under that name, or pass the filled copy with {option('sheets')}"
                + _on_own_labels(pool)
            )
    if came_back.any():
        return
    if sheets:
        raise InputError(
            f"{sheets[0].name} has no label for any drawn triple, so it seems to belong to "
            "another draw; pass the record that was written with it. One that was replaced is "
            "kept beside the new one, with -replaced in its name"
        )
    raise InputError(
        f"the sheet that the draw names is not beside its record; pass it with {option('sheets')}"
        + _on_own_labels(pool)
    )


def _on_own_labels(pool: Graph) -> str:
    """Return a sentence for an error message, on why any labels in the pool do not count."""
    if not has_label(pool).any():
        return ""
    return f". The labels in {pool.name} were not filled in for this draw, so they do not count"


def with_answers(
    pool: Graph, draw: Draw, sheets: Sequence[Graph], other_answers: Sequence[Graph], kept: Labels
) -> Graph:
    """Return the pool with labels on the drawn rows alone, combined from the sheets and tables.

    A drawn triple whose label is blank or missing becomes unsure. `kept` supplies labels for the
    rows on which no sheet or table has a yes or a no.
    """
    is_drawn, came_back = draw.is_drawn(), kept != UNLABELLED
    tables = [table for table in (*other_answers, *sheets) if (table.labels != UNLABELLED).any()]
    # The index of each drawn row of the pool among the drawn rows.
    places, notes = np.cumsum(is_drawn) - 1, []
    votes = np.full((len(tables), int(is_drawn.sum())), UNSURE, np.int8)
    for own, table in zip(votes, tables, strict=True):
        rows = sheet_rows(table, pool, is_drawn)
        in_draw, answered = (rows >= 0) & is_drawn[rows], table.labels > UNLABELLED
        came_back[rows[in_draw & (table.labels != UNLABELLED)]] = True
        yes, no = (places[rows[in_draw & (table.labels == label)]] for label in (TRUE, FALSE))
        own[yes], own[no], own[np.intersect1d(yes, no)] = TRUE, FALSE, UNSURE
        if len(stray := np.flatnonzero(answered & ~in_draw)):
            notes.append(
                f"{len(stray):,} labels are for triples that were not drawn, and go unused; the "
                f"first is on {where(table, int(stray[0]))}."
            )
    _refuse_unfilled(pool, sheets, is_drawn, came_back)
    notes += [note for sheet in sheets for note in sheet.notes if note.startswith(LEFT_OUT)]
    labels = np.full(len(pool), UNLABELLED, np.int8)
    labels[is_drawn] = joint_labels(votes)
    is_silent = is_drawn & (kept != UNLABELLED)
    is_silent[is_drawn] &= (votes < FALSE).all(axis=0)
    labels[is_silent] = kept[is_silent]
    notes += agreement_notes(subset(pool, is_drawn), votes, [table.name for table in tables])
    return noted(with_source(replace(pool, labels=labels), has_labels=True), *notes)


def answers_of(pool: Graph, draw: Draw) -> str:
    """Return the drawn triples' labels as letters, in the format of `Draw.first_answers`."""
    return "".join(_LETTERS.get(label, "-") for label in pool.labels[draw.rows()].tolist())


def first_answers_in(draw: Draw, wanted: Mask) -> Labels:
    """Return the labels that the record holds for the `wanted` rows, and UNLABELLED for the others.

    A deleted row's label may have been deleted with it. The record still has that label if a result
    was computed from it.
    """
    labels = np.full(len(wanted), UNLABELLED, np.int8)
    if wanted.any():
        for label, letter in _LETTERS.items():
            pairs = zip(draw.rows().tolist(), draw.first_answers, strict=False)
            labels[[row for row, answer in pairs if answer == letter and wanted[row]]] = label
    return labels


def reversed_rows(pool: Graph, draw: Draw) -> Ids:
    """Return the rows whose label went from yes to no, or the reverse, after a result used it."""
    then_and_now = zip(draw.first_answers, answers_of(pool, draw), strict=False)
    return draw.rows()[[i for i, pair in enumerate(then_and_now) if set(pair) == {"y", "n"}]]
